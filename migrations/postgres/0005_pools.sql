-- +goose Up
-- What the leader has seen of machine pools. None of it is sealed, so it holds only masked values.
CREATE TABLE pools (
    id         TEXT COLLATE "C" PRIMARY KEY, -- namespace/cluster/pool
    namespace  TEXT COLLATE "C" NOT NULL,
    cluster    TEXT COLLATE "C" NOT NULL,
    config     TEXT COLLATE "C" NOT NULL,
    driver     TEXT    NOT NULL,
    removed    BOOLEAN NOT NULL, -- the cluster no longer has it, and its machines are going
    health     TEXT    NOT NULL,
    serial     BIGINT  NOT NULL, -- of the config, as the verdict saw it
    awaited_at BIGINT,           -- when a later write was committed that replaces its machines
    body       TEXT    NOT NULL,
    variants   TEXT    NOT NULL, -- the values that its machines run
    machines   TEXT    NOT NULL
);
CREATE INDEX pools_by_config ON pools (config, namespace, removed, health);
CREATE INDEX pools_by_cluster ON pools (cluster, id);
CREATE INDEX pools_by_health ON pools (health, id, namespace);

-- Hashes of each pool's roles, running values and cluster labels, for filters.
CREATE TABLE pool_terms (
    term    BIGINT NOT NULL,
    pool_id TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (term, pool_id)
);

-- Whether the leader can see a namespace. A row counts only while the leader that wrote it lives.
CREATE TABLE sights (
    namespace TEXT PRIMARY KEY,
    holder    TEXT,            -- of the lease; SQLite uses a lock file instead
    reason    TEXT   NOT NULL, -- empty while it can
    message   TEXT   NOT NULL,
    since     BIGINT NOT NULL
);
