package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/gofrs/flock"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/fleet"
)

// A fleet at rest causes no write, so no heartbeat says that its verdicts are current. They are for as
// long as the leader lives that reported their namespace in sight, which its lease or its lock shows.

// sights are those of the living leader, by namespace.
type sights map[string]fleet.Sight

func (s sights) of(namespace string) fleet.Sight {
	if sight, reported := s[namespace]; reported {
		return sight
	}
	return fleet.Unwatched
}

func (s sights) health(namespace string, stored wire.Health) wire.Health {
	if s.of(namespace).Reason != "" {
		return wire.HealthUnknown
	}
	return stored
}

// inSight gives the condition that the pool p is in a namespace that the leader can see.
func (r reader) inSight(c *conditions, seen sights) string {
	namespaces := []string{}
	for namespace, sight := range seen {
		if sight.Reason == "" {
			namespaces = append(namespaces, namespace)
		}
	}
	return "(" + r.dialect.among("p.namespace", c.arg(r.dialect.list(namespaces))) + ")"
}

func (r reader) sights(ctx context.Context) (sights, error) {
	query := `SELECT namespace, reason, message, since FROM sights`
	if d, isSQLite := r.dialect.(*sqlite); !isSQLite {
		query += ` WHERE holder = (SELECT holder FROM leases WHERE expires_at > clock_timestamp())`
	} else if watched, err := d.watched(); !watched {
		return nil, unavailable(err)
	}
	seen := sights{}
	_, err := collect(ctx, r.db, func(rows *sql.Rows) (sight fleet.Sight, err error) {
		var since int64
		err = rows.Scan(&sight.Namespace, &sight.Reason, &sight.Message, &since)
		sight.Since = time.UnixMilli(since).UTC()
		seen[sight.Namespace] = sight
		return sight, err
	}, query)
	return seen, err
}

func (d *sqlite) sightLock() *flock.Flock { return flock.New(d.path + ".sight-lock") }

// watched reports whether some process holds the sight lock.
func (d *sqlite) watched() (bool, error) {
	probe := d.sightLock()
	free, err := probe.TryRLock()
	return !free && err == nil, errors.Join(err, probe.Unlock())
}

// BeginWatching voids what earlier leaders reported. Only the leader may call it, and its own reports
// then count until it calls end, loses the lease or dies.
func (s *Store) BeginWatching(ctx context.Context) (end func(), err error) {
	if _, err := s.writes.ExecContext(ctx, `DELETE FROM sights`); err != nil {
		return nil, unavailable(err)
	}
	d, isSQLite := s.dialect.(*sqlite)
	if !isSQLite {
		return func() {}, nil
	}
	lock := d.sightLock()
	_, err = lock.TryLockContext(ctx, 5*time.Millisecond) // a reader may be probing it
	return func() { _ = lock.Unlock() }, err
}

func (t *transaction) putSight(sight fleet.Sight) {
	holder := `(SELECT holder FROM leases)`
	if _, isSQLite := t.dialect.(*sqlite); isSQLite {
		holder = `NULL`
	}
	t.queue(`INSERT INTO sights VALUES ($1, `+holder+`, $2, $3, $4) ON CONFLICT (namespace)
		DO UPDATE SET holder = excluded.holder, reason = excluded.reason, message = excluded.message, since = excluded.since`,
		sight.Namespace, string(sight.Reason), asText(sight.Message), sight.Since.UnixMilli())
	t.notice.Add(fleet.TopicPools, wire.ID{Namespace: sight.Namespace})
}
