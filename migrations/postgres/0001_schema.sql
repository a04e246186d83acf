-- +goose Up
-- Times are Unix milliseconds. A "sealed" column is encrypted JSON.

-- One row. Every write locks it first, so writes happen one after another.
CREATE TABLE installation (
    singleton         INTEGER PRIMARY KEY CHECK (singleton = 1),
    id                TEXT    NOT NULL,
    resources_version BIGINT  NOT NULL,
    last_event        BIGINT  NOT NULL
);

-- The keys that stored values may be sealed with. Start-up needs all of them.
CREATE TABLE sealing_keys (
    id TEXT PRIMARY KEY
);

CREATE TABLE configs (
    id            TEXT COLLATE "C" PRIMARY KEY, -- namespace/name
    uid           TEXT    NOT NULL,
    version       BIGINT  NOT NULL, -- counts every save
    namespace     TEXT    NOT NULL,
    driver        TEXT    NOT NULL,
    state         TEXT    NOT NULL,
    unseen        BOOLEAN NOT NULL, -- the reconciler has yet to look at the last request
    waiting_since BIGINT,           -- null while nothing is to be written, or the config is suspended
    search        TEXT    NOT NULL, -- masked, lower case
    sealed        BYTEA   NOT NULL
) WITH (toast_tuple_target = 8160); -- encrypted records do not compress, and most fit in a page
CREATE INDEX configs_by_state ON configs (state, id);
CREATE INDEX configs_by_driver ON configs (driver, id);
CREATE INDEX configs_counted ON configs (namespace, driver, state);
CREATE INDEX configs_unseen ON configs (id) WHERE unseen;
CREATE INDEX configs_waiting ON configs (waiting_since) WHERE waiting_since IS NOT NULL;

-- Hashes of each config's labels and masked values, for filters.
CREATE TABLE config_terms (
    term      BIGINT NOT NULL,
    config_id TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (term, config_id)
);

CREATE TABLE revisions (
    config_uid TEXT COLLATE "C" NOT NULL,
    generation BIGINT NOT NULL CHECK (generation > 0),
    sealed     BYTEA  NOT NULL,
    PRIMARY KEY (config_uid, generation)
);

CREATE TABLE events (
    sequence   BIGINT PRIMARY KEY,
    time       BIGINT NOT NULL,
    type       TEXT   NOT NULL,
    namespace  TEXT COLLATE "C" NOT NULL, -- empty for an administrative event
    name       TEXT COLLATE "C" NOT NULL,
    actor      TEXT   NOT NULL,
    entrance   TEXT   NOT NULL,
    request_id TEXT   NOT NULL,
    body       TEXT   NOT NULL -- masked JSON
);
CREATE INDEX events_by_subject ON events (namespace, name, sequence);

-- The answers to writes that had an idempotency key.
CREATE TABLE receipts (
    id         TEXT COLLATE "C" PRIMARY KEY,
    expires_at BIGINT NOT NULL,
    sealed     BYTEA  NOT NULL
);
CREATE INDEX receipts_by_expiry ON receipts (expires_at);

-- Tokens, policies, presets and the like.
CREATE TABLE resources (
    kind       TEXT   NOT NULL,
    name       TEXT   NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    sealed     BYTEA  NOT NULL,
    PRIMARY KEY (kind, name)
);

-- Which replica reconciles. SQLite uses a lock file instead.
CREATE TABLE leases (
    name       TEXT PRIMARY KEY,
    holder     TEXT NOT NULL,
    expires_at TIMESTAMPTZ NOT NULL
);

-- When each token was last used. It is apart from the token, which replicas cache until it changes.
CREATE TABLE token_uses (
    token_id TEXT PRIMARY KEY,
    used_at  BIGINT NOT NULL
);

-- Browser sessions and one-time sign-in codes, under a hash of what the browser holds.
CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL,
    sealed     BYTEA  NOT NULL
);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);
