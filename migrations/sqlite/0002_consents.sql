-- +goose Up
-- JSON escapes the quotes within a string, so only the event's own member can match.
ALTER TABLE events ADD COLUMN consented BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE events SET consented = TRUE WHERE type = 'machineconfig.consented' OR body LIKE '%"consented":[%';
CREATE INDEX events_consented ON events (sequence) WHERE consented;
