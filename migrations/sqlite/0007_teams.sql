-- +goose Up
-- The team that an event's subject had at the time. Only a grant for the whole namespace reads one without.
ALTER TABLE events ADD COLUMN team TEXT NOT NULL DEFAULT '';
CREATE INDEX events_by_team ON events (team, sequence) WHERE team <> '';

-- What each change touches. It is listed for those whose grants cover all of its rows.
CREATE TABLE change_places (
    change_id TEXT NOT NULL,
    namespace TEXT NOT NULL,
    team      TEXT NOT NULL,
    PRIMARY KEY (change_id, namespace, team)
) WITHOUT ROWID;
INSERT INTO change_places SELECT DISTINCT change_id, substr(config_id, 1, instr(config_id, '/') - 1), '' FROM change_steps;
