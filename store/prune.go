package store

import (
	"context"
	"time"
)

// pruneChunk keeps each deletion short, since with SQLite it holds up every write.
const pruneChunk = 2000

// Prune deletes expired idempotency keys, and the events older than keepEvents unless that is 0.
func (s *Store) Prune(ctx context.Context, now time.Time, keepEvents time.Duration) error {
	err := s.deleteInChunks(ctx, `DELETE FROM receipts WHERE expires_at < $1 AND id IN (SELECT id FROM receipts WHERE expires_at < $1 LIMIT $2)`, now)
	if err != nil || keepEvents == 0 {
		return err
	}
	return s.deleteInChunks(ctx, `DELETE FROM events WHERE time < $1 AND sequence IN (SELECT sequence FROM events ORDER BY sequence LIMIT $2)`, now.Add(-keepEvents))
}

func (s *Store) deleteInChunks(ctx context.Context, statement string, before time.Time) error {
	for {
		result, err := s.writes.ExecContext(ctx, statement, before.UnixMilli(), pruneChunk)
		if err != nil {
			return unavailable(err)
		}
		if deleted, err := result.RowsAffected(); err != nil || deleted < pruneChunk {
			return err
		}
	}
}
