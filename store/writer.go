package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
)

// Writes happen one after another, which is what makes quotas, idempotency keys and the order of
// events exact. To keep that quick, the writes that are waiting share one transaction and one sync.
const (
	maxGroup = 128
	// A group stops taking in writes after this long, so that its first need not wait for its last.
	groupTime    = 50 * time.Millisecond
	writeTimeout = 2 * time.Minute
	// A write is tried alone this often. That covers a dead connection, and a random name that was taken.
	soloAttempts = 3
)

// job is one call of Write.
type job struct {
	prepare func(context.Context, *core.Tx) error
	// claimed goes to whoever is first: the writer, to run the job, or its caller, to give up on it.
	claimed atomic.Bool
	refusal error
	done    chan error
}

// Write calls prepare and durably commits what it has put. See core.Store.
func (s *Store) Write(ctx context.Context, prepare func(context.Context, *core.Tx) error) error {
	j := &job{prepare: prepare, done: make(chan error, 1)}
	queue, cause := s.jobs, error(nil)
	for cause == nil {
		select {
		case queue <- j:
			queue = nil
		case err := <-j.done:
			return err
		case <-ctx.Done():
			cause = ctx.Err()
		case <-s.stopped:
			cause = errors.New("the store is closed")
		}
	}
	if j.claimed.CompareAndSwap(false, true) {
		return unavailable(cause)
	}
	return <-j.done
}

func (s *Store) runWrites(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-s.jobs:
			if first.claimed.CompareAndSwap(false, true) {
				s.runGroup(context.WithoutCancel(ctx), first)
			}
		}
	}
}

// errUnsure marks a failed commit, which may have been carried out and so must not be tried again.
var errUnsure = errors.New("commit")

func (s *Store) runGroup(ctx context.Context, first *job) {
	group, began := []*job{first}, time.Now()
	err := s.transact(ctx, func(t *transaction) {
		t.run(first)
		for len(group) < maxGroup && time.Since(began) < groupTime && t.failure == nil && len(s.jobs) > 0 {
			if next := <-s.jobs; next.claimed.CompareAndSwap(false, true) {
				group = append(group, next)
				t.run(next)
			}
		}
	})
	for _, j := range group {
		err := err
		for attempt := 0; attempt < soloAttempts && err != nil && !errors.Is(err, errUnsure); attempt++ {
			err = s.transact(ctx, func(t *transaction) { t.run(j) })
		}
		switch {
		case errors.Is(err, errUnsure):
			unsure := core.AsError(unavailable(err))
			unsure.Detail = "Paddock's database failed while committing, so this write may have been stored. Check, or repeat it with the same Idempotency-Key."
			j.done <- unsure
		case err != nil:
			j.done <- unavailable(err)
		default:
			j.done <- j.refusal
		}
	}
}

func (s *Store) transact(ctx context.Context, fill func(*transaction)) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	conn, err := s.writes.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // after a commit there is nothing to roll back

	t := &transaction{
		ctx: ctx, conn: conn, tx: tx, rows: map[*rowSet][]any{},
		unflushed: map[wire.ID]bool{}, reindexed: map[wire.ID]bool{}, bundles: map[machineconfig.Term]bool{},
	}
	t.reader = s.reader
	t.db, t.search = t, nil
	lock := `SELECT resources_version, last_event, last_writer FROM installation` + s.dialect.lockClause()
	if err := tx.QueryRowContext(ctx, lock).Scan(&t.resourcesVersion, &t.lastEvent, &t.lastWriter); err != nil {
		return err
	}
	lastEvent := t.lastEvent
	if fill(t); t.failure != nil || !t.changed {
		return t.failure
	}
	if t.lastWriter != writerMark(lastEvent) {
		t.queue(`UPDATE installation SET upgraded_to = ''`)
	}
	if err := t.finish(s.dispatch); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return fmt.Errorf("%w: %w", errUnsure, err)
	}
	s.dialect.committed(t.lastEvent)
	s.hub.publish(t.notice)
	return nil
}

// transaction holds back its statements until a read could see them, or until it commits.
type transaction struct {
	reader
	ctx  context.Context
	conn *sql.Conn
	tx   *sql.Tx

	resourcesVersion, lastEvent int64
	lastWriter                  string

	// reindexed holds the configs that have a new search text and no event, and bundles those that have been stored.
	reindexed map[wire.ID]bool
	bundles   map[machineconfig.Term]bool

	statements  []statement
	rows        map[*rowSet][]any
	unflushed   map[wire.ID]bool
	events      []*wire.Event
	notice      core.Notice
	changed     bool
	keyRequired bool
	// failure is an error of the database, which spoils the transaction for every job in it.
	failure error
}

func (t *transaction) run(j *job) {
	tx, staging := &core.Tx{Reader: t, Now: t.Now()}, false
	defer func() {
		if cause := recover(); cause != nil {
			j.refusal = fmt.Errorf("panic in a write: %v\n%s", cause, debug.Stack())
			if staging {
				t.failure = j.refusal // some records may be queued, and must not commit
			}
		}
	}()
	if j.refusal = j.prepare(t.ctx, tx); j.refusal == nil {
		staging = true
		t.stage(tx.Records()...)
	}
	if refusal, ok := errors.AsType[*core.Error](j.refusal); ok && refusal.Code == wire.CodeUnavailable && refusal.Cause != nil {
		t.failure = refusal.Cause
	}
}

func (t *transaction) flush() error {
	if t.queueRows(); len(t.statements) > 0 && t.failure == nil {
		t.failure = t.dialect.execAll(t.ctx, t.conn, t.tx, t.statements)
		t.statements = nil
		clear(t.unflushed)
	}
	return t.failure
}

// QueryContext lets every read see the jobs before it.
func (t *transaction) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if err := t.flush(); err != nil {
		return nil, err
	}
	return t.tx.QueryContext(ctx, query, args...)
}

// readerOf skips the flush when it can, since nearly every write begins by reading its own config.
func (t *transaction) readerOf(ids []wire.ID) reader {
	r := t.reader
	if !slices.ContainsFunc(ids, func(id wire.ID) bool { return t.unflushed[id] }) {
		r.db = t.tx
	}
	return r
}

func (t *transaction) Configs(ctx context.Context, ids ...wire.ID) (map[wire.ID]*machineconfig.Config, error) {
	return t.readerOf(ids).Configs(ctx, ids...)
}

func (t *transaction) Heads(ctx context.Context, ids ...wire.ID) (map[wire.ID]machineconfig.Head, error) {
	return t.readerOf(ids).Heads(ctx, ids...)
}

// Resources needs no query while the version that the lock returned is the cached one.
func (t *transaction) Resources(ctx context.Context) (*core.Resources, error) {
	return t.resourcesAt(ctx, t.resourcesVersion)
}

func (t *transaction) finish(dispatch *dispatcher) error {
	t.markReindexed()
	t.queue(`UPDATE installation SET resources_version = $1, last_event = $2, last_writer = $3`, t.resourcesVersion, t.lastEvent, writerMark(t.lastEvent))
	t.statements = append(t.statements, t.dialect.announce(t.notice)...)
	if err := t.flush(); err != nil || dispatch == nil || len(t.events) == 0 {
		return err
	}
	resources, err := t.Resources(t.ctx)
	if err != nil {
		return err
	}
	return dispatch.queue(t.ctx, t.tx, resources, t.events)
}
