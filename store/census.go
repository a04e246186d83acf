package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/paddock/paddock/machineconfig"
)

// Census is what the metrics say of the database.
type Census struct {
	Configs map[machineconfig.State]int
	// OldestChange is when the config that has waited longest for Rancher began to. It is zero if none waits.
	OldestChange time.Time
}

// Census reads only indexes, and decrypts nothing.
func (s *Store) Census(ctx context.Context) (census Census, err error) {
	if census.Configs, err = countBy[machineconfig.State](ctx, s.reads, `SELECT state, COUNT(*) FROM configs GROUP BY state`); err != nil {
		return census, err
	}
	census.OldestChange, err = earliest(ctx, s.reads, `SELECT MIN(waiting_since) FROM configs WHERE waiting_since IS NOT NULL`)
	return census, err
}

func countBy[K comparable](ctx context.Context, db querier, query string) (map[K]int, error) {
	counts := map[K]int{}
	_, err := collect(ctx, db, func(rows *sql.Rows) (key K, err error) {
		var count int
		err = rows.Scan(&key, &count)
		counts[key] = count
		return key, err
	}, query)
	return counts, err
}

func earliest(ctx context.Context, db querier, query string) (time.Time, error) {
	times, err := collect(ctx, db, scanOne[sql.NullInt64], query)
	if err != nil || !times[0].Valid {
		return time.Time{}, err
	}
	return time.UnixMilli(times[0].Int64), nil
}
