-- +goose Up
CREATE TABLE changes (
    id       TEXT PRIMARY KEY,
    place    TEXT NOT NULL, -- orders them by age
    state    TEXT    NOT NULL,
    live     BOOLEAN NOT NULL, -- the planner has something to decide
    request  TEXT    NOT NULL, -- a keyed digest of what was asked for
    body     TEXT    NOT NULL  -- masked JSON
);
CREATE INDEX changes_by_place ON changes (place);
CREATE INDEX changes_by_state ON changes (state, place);
CREATE INDEX changes_live ON changes (place) WHERE live;

CREATE TABLE change_steps (
    change_id TEXT NOT NULL,
    number    BIGINT  NOT NULL,
    config_id TEXT    NOT NULL,
    under_way BOOLEAN NOT NULL,
    body      TEXT    NOT NULL, -- masked JSON
    PRIMARY KEY (change_id, number)
);
CREATE INDEX change_steps_under_way ON change_steps (change_id) WHERE under_way;

-- What each step writes or, once it has, what takes that back.
CREATE TABLE change_edits (
    change_id TEXT NOT NULL,
    number    BIGINT NOT NULL,
    sealed    BLOB NOT NULL,
    PRIMARY KEY (change_id, number)
);
