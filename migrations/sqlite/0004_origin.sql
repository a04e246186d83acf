-- +goose Up
-- One row, which says where this database was last served. A restore or a copy brings it elsewhere.
CREATE TABLE origin (
    id       TEXT    NOT NULL, -- new each time that the row is written
    place    TEXT    NOT NULL, -- JSON
    restored BOOLEAN NOT NULL  -- a restore is known of, and its effects are yet to be carried out in full
);
