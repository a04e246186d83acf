package store

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
)

func (s *Store) jobDriver(pool *sql.DB) riverdriver.Driver[*sql.Tx] {
	if _, ok := s.dialect.(*sqlite); ok {
		return riversqlite.New(pool)
	}
	return riverdatabasesql.New(pool)
}

// migrateJobs brings River's own tables up to date. The caller holds the schema lock.
func (s *Store) migrateJobs(ctx context.Context) error {
	migrator, err := rivermigrate.New(s.jobDriver(s.writes), &rivermigrate.Config{Logger: s.jobLog()})
	if err == nil {
		_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	if err == nil {
		// This is not a numbered migration, since one of River's may rebuild the table without it.
		_, err = s.writes.ExecContext(ctx, `CREATE INDEX IF NOT EXISTS deliveries_by_queue ON river_job (queue, id)`)
	}
	if err != nil {
		return fmt.Errorf("migrate the delivery queue: %w", err)
	}
	return nil
}

func (s *Store) jobLog() *slog.Logger { return slog.New(warningsOnly{s.log.Handler()}) }

type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}

// Each subscription has a River queue with workers of its own, so that none waits for another.
// An open queue polls the write pool, which with SQLite is one connection, so a queue is open only
// while it has work, and River is not started before its first job.
const (
	workersPerQueue = 16
	fetchCooldown   = 25 * time.Millisecond
	fetchInterval   = 200 * time.Millisecond
	// surveyInterval is how often the read pool is asked which queues have work.
	surveyInterval = time.Second
	// queueLinger is how long a queue without work stays open.
	queueLinger = 5 * time.Second
	stopTimeout = 3 * time.Second
)

// queuesWithWork steps from one queue to the next in River's index, however many jobs each holds.
const queuesWithWork = `
	WITH RECURSIVE found (name) AS (
		SELECT min(queue) FROM river_job WHERE state = 'available'
		UNION ALL
		SELECT (SELECT min(queue) FROM river_job WHERE state = 'available' AND queue > found.name) FROM found WHERE found.name IS NOT NULL
	)
	SELECT name FROM found WHERE name IS NOT NULL
	UNION SELECT queue FROM river_job WHERE state = 'running'`

// queueSet opens and closes the queues of one River client.
type queueSet struct {
	store   *Store
	client  *river.Client[*sql.Tx]
	started bool
	// open holds when each queue last had work. The zero time marks one that must be closed.
	open map[string]time.Time
}

// run works jobs until ctx ends. A job that is then running is cut short and left ready to run again.
func (q *queueSet) run(ctx context.Context, wake <-chan struct{}) {
	survey, failing := time.Tick(surveyInterval), false
	for ctx.Err() == nil {
		err := q.adjust(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			q.store.log.Warn("deliveries are waiting for the database", "cause", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
		case <-wake:
		case <-survey:
		}
	}
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	if q.client.StopAndCancel(stopping) != nil {
		q.store.log.Warn("deliveries did not stop in time, and will resume as after a crash")
	}
}

func (q *queueSet) adjust(ctx context.Context) error {
	if err := q.start(ctx); err != nil || !q.started {
		return err
	}
	busy, err := collect(ctx, q.store.reads, scanOne[string], queuesWithWork)
	if err != nil {
		return err
	}
	now := time.Now()
	for _, name := range busy {
		if last, open := q.open[name]; open && last.IsZero() {
			continue
		} else if !open {
			if err := q.client.Queues().Add(name, river.QueueConfig{MaxWorkers: workersPerQueue}); err != nil {
				// River keeps a queue that it could not start, until it is removed.
				q.open[name] = time.Time{}
				return err
			}
		}
		q.open[name] = now
	}
	for name, last := range q.open {
		if now.Sub(last) > queueLinger {
			q.close(ctx, name)
		}
	}
	return nil
}

// start leaves River alone while there is no job at all, not even one to rescue or to clear away.
func (q *queueSet) start(ctx context.Context) error {
	if q.started {
		return nil
	}
	jobs, err := collect(ctx, q.store.reads, scanOne[int64], `SELECT id FROM river_job LIMIT 1`)
	if len(jobs) == 0 {
		return err
	}
	// Only StopAndCancel tells River that a job was interrupted rather than failed.
	err = q.client.Start(context.WithoutCancel(ctx))
	q.started = err == nil
	return err
}

// close does not wait long for a job that has just begun, since no queue can be opened meanwhile.
func (q *queueSet) close(ctx context.Context, name string) {
	ctx, cancel := context.WithTimeout(ctx, fetchInterval)
	defer cancel()
	if _ = q.client.Queues().Remove(ctx, name); ctx.Err() != nil {
		q.open[name] = time.Time{}
		return
	}
	delete(q.open, name)
}
