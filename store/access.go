package store

import (
	"context"
	"database/sql"
	"time"
)

// SaveTokenUse records a use of a token, unless a later one is known.
func (s *Store) SaveTokenUse(ctx context.Context, id string, at time.Time) error {
	_, err := s.writes.ExecContext(ctx, `INSERT INTO token_uses (token_id, used_at) VALUES ($1, $2)
		ON CONFLICT (token_id) DO UPDATE SET used_at = excluded.used_at WHERE token_uses.used_at < excluded.used_at`, id, at.UnixMilli())
	return unavailable(err)
}

// TokenUses gives the last recorded use of each token, by its id.
func (s *Store) TokenUses(ctx context.Context) (map[string]time.Time, error) {
	uses := map[string]time.Time{}
	_, err := collect(ctx, s.reads, func(rows *sql.Rows) (id string, err error) {
		var at int64
		err = rows.Scan(&id, &at)
		uses[id] = time.UnixMilli(at).UTC()
		return id, err
	}, `SELECT token_id, used_at FROM token_uses`)
	return uses, err
}

// SaveSession stores a new session or sign-in code. It is sealed, so that the right to write to the
// database is not enough to forge one.
func (s *Store) SaveSession(ctx context.Context, id string, body []byte, expires time.Time) error {
	_, err := s.writes.ExecContext(ctx, `INSERT INTO sessions (id, expires_at, sealed) VALUES ($1, $2, $3)`,
		id, expires.UnixMilli(), s.keys.Seal(body, sessionContext(id)))
	return unavailable(err)
}

// Session gives nil for an id that is unknown or has expired.
func (s *Store) Session(ctx context.Context, id string) ([]byte, error) {
	return s.session(ctx, s.reads, `SELECT sealed FROM sessions WHERE id = $1 AND expires_at > $2`, id)
}

// TakeSession is Session, and deletes the row. Of several callers at once, only one gets it.
func (s *Store) TakeSession(ctx context.Context, id string) ([]byte, error) {
	return s.session(ctx, s.writes, `DELETE FROM sessions WHERE id = $1 AND expires_at > $2 RETURNING sealed`, id)
}

func (s *Store) session(ctx context.Context, db querier, query, id string) ([]byte, error) {
	found, err := collect(ctx, db, scanOne[[]byte], query, id, time.Now().UnixMilli())
	if err != nil || len(found) == 0 {
		return nil, err
	}
	// A session that cannot be opened is over, so that its holder can sign in again.
	if body, err := s.keys.Open(found[0], sessionContext(id)); err == nil {
		return body, nil
	}
	return nil, nil
}

// PruneAccess deletes expired sessions, and the uses of tokens that are gone.
func (s *Store) PruneAccess(ctx context.Context, now time.Time) error {
	err := s.deleteInChunks(ctx, `DELETE FROM sessions WHERE id IN (SELECT id FROM sessions WHERE expires_at < $1 LIMIT $2)`, now)
	if err != nil {
		return err
	}
	_, err = s.writes.ExecContext(ctx, `DELETE FROM token_uses WHERE token_id NOT IN (SELECT name FROM resources WHERE kind = 'token')`)
	return unavailable(err)
}

func sessionContext(id string) string { return "sessions/" + id }
