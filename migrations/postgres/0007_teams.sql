-- +goose Up
-- The team that an event's subject had at the time. Only a grant for the whole namespace reads one without.
ALTER TABLE events ADD COLUMN team TEXT COLLATE "C" NOT NULL DEFAULT '';
CREATE INDEX events_by_team ON events (team, sequence) WHERE team <> '';

-- What each change touches. It is listed for those whose grants cover all of its rows.
CREATE TABLE change_places (
    change_id TEXT COLLATE "C" NOT NULL,
    namespace TEXT NOT NULL,
    team      TEXT NOT NULL,
    PRIMARY KEY (change_id, namespace, team)
);
INSERT INTO change_places SELECT DISTINCT change_id, split_part(config_id, '/', 1), '' FROM change_steps;
