-- +goose Up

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
