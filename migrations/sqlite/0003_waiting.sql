-- +goose Up
-- When the config came to have something to write to Rancher. NULL while it has nothing.
ALTER TABLE configs ADD COLUMN waiting_since BIGINT;
CREATE INDEX configs_waiting ON configs (waiting_since) WHERE waiting_since IS NOT NULL;
