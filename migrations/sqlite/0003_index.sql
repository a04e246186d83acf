-- +goose Up
-- The values that Rancher's defaults give are the same for many configs. Each such set is listed here
-- once, and its bundle is one term of those configs.
CREATE TABLE bundled_terms (
    term   BIGINT NOT NULL,
    bundle BIGINT NOT NULL,
    PRIMARY KEY (term, bundle)
) WITHOUT ROWID;

-- Numbers the commits that change a config's search text without an event about it.
ALTER TABLE installation ADD COLUMN last_reindex BIGINT NOT NULL DEFAULT 0;
ALTER TABLE configs ADD COLUMN reindexed BIGINT;
CREATE INDEX configs_reindexed ON configs (reindexed) WHERE reindexed IS NOT NULL;

-- The edition of the drivers by which all that is stored has been indexed and masked.
ALTER TABLE installation ADD COLUMN upgraded_to TEXT NOT NULL DEFAULT '';
-- The edition of the last writer's own tables, followed by last_event as that writer left it.
ALTER TABLE installation ADD COLUMN last_writer TEXT NOT NULL DEFAULT '';
