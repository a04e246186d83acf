// Package store holds all of Paddock's SQL. One Store serves PostgreSQL and SQLite; what differs
// between them is behind the dialect.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/seal"
	"github.com/paddock/paddock/migrations"
)

// Options say which database to open.
type Options struct {
	// URL is a postgres:// URL. When it is empty the database is a SQLite file in Dir.
	URL   string
	Dir   string
	Keys  *seal.Keyring
	Log   *slog.Logger
	Clock core.Clock
	// Route, unless nil, says who is to hear of each event. Opening a restored database already makes some.
	Route Router
}

// Store is an open database. It implements core.Store, and each service's reader.
type Store struct {
	reader
	// writes is the pool for transactions, and reads for all else. With SQLite it has one connection.
	writes, reads *sql.DB
	log           *slog.Logger
	installation  string
	// placeSQL is the dialect's, and foundRestored means that opening carried out a restore's effects.
	placeSQL      string
	foundRestored bool

	jobs     chan *job
	dispatch *dispatcher
	hub      hub

	stop    context.CancelFunc
	stopped <-chan struct{}
	running sync.WaitGroup
}

// dialect is all that differs between the databases.
type dialect interface {
	// name is also the folder of the migrations.
	name() string
	// lockSchema keeps other processes from migrating until unlock is called.
	lockSchema(ctx context.Context) (unlock func(), err error)
	// lockClause ends the SELECT that each write begins with.
	lockClause() string
	// among gives the condition that a column is in the list held by a parameter.
	among(column, parameter string) string
	// numbers gives a table with the column "value", of the list of integers held by a parameter.
	numbers(parameter string) string
	// insertRows gives the statements that insert rows, whose values follow one another.
	insertRows(set *rowSet, values []any) []statement
	// list makes a parameter of a []string or []int64.
	list(items any) any
	// execAll runs statements in order, as quickly as the database allows.
	execAll(ctx context.Context, conn *sql.Conn, tx *sql.Tx, statements []statement) error
	// announce gives the statements that tell other replicas of a commit.
	announce(notice core.Notice) []statement
	// listen passes on other replicas' notices until ctx ends.
	listen(ctx context.Context, publish func(core.Notice))
	// placeSQL gives an expression, over the table origin, for the JSON of the database's place.
	placeSQL(ctx context.Context) (string, error)
	// committed is told how far each commit has brought the audit log.
	committed(lastEvent int64)
	// lease gives the lease that makes one process the leader.
	lease() lease
	close() error
}

// Open opens the database and brings its schema up to date. It refuses a schema that is newer than
// this program, and keys that cannot open what is stored.
func Open(ctx context.Context, options Options) (*Store, error) {
	s := &Store{log: options.Log, jobs: make(chan *job, maxGroup)}
	if s.log == nil {
		s.log = slog.New(slog.DiscardHandler)
	}
	open := s.openSQLite
	if options.URL != "" {
		open = s.openPostgres
	}
	dialect, err := open(ctx, options)
	if err != nil {
		return nil, err
	}
	s.reader = reader{db: s.reads, dialect: dialect, keys: options.Keys, clock: options.Clock, cache: &resourceCache{}, search: &searchIndex{turn: make(chan struct{}, 1)}}
	if options.URL == "" {
		s.db = &preparing{db: s.reads, prepared: map[string]*sql.Stmt{}}
	}
	if s.dispatch, err = s.newDispatcher(options.Route); err == nil {
		err = s.prepare(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, dialect.close())
	}

	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stop, s.stopped = stop, background.Done()
	s.running.Go(func() { s.runWrites(background) })
	s.running.Go(func() { dialect.listen(background, s.hub.publish) })
	return s, nil
}

func (s *Store) prepare(ctx context.Context) error {
	unlock, err := s.dialect.lockSchema(ctx)
	if err != nil {
		return fmt.Errorf("open the %s database: %w", s.dialect.name(), err)
	}
	defer unlock()
	if err := s.migrate(ctx); err != nil {
		return err
	}
	_, err = s.writes.ExecContext(ctx, `INSERT INTO installation (singleton, id, resources_version, last_event) VALUES (1, $1, 0, 0) ON CONFLICT DO NOTHING`, core.NewID())
	if err == nil {
		err = s.writes.QueryRowContext(ctx, `SELECT id FROM installation`).Scan(&s.installation)
	}
	if err != nil {
		return fmt.Errorf("read the installation's id: %w", err)
	}
	if err := s.checkKeys(ctx); err != nil {
		return err
	}
	return s.noticeRestore(ctx)
}

func (s *Store) migrate(ctx context.Context) error {
	files, err := fs.Sub(migrations.Files, s.dialect.name())
	if err != nil {
		return err
	}
	gooseDialect := map[string]goose.Dialect{"postgres": goose.DialectPostgres, "sqlite": goose.DialectSQLite3}[s.dialect.name()]
	provider, err := goose.NewProvider(gooseDialect, s.writes, files)
	if err != nil {
		return fmt.Errorf("read the migrations: %w", err)
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return fmt.Errorf("read the database's schema version: %w", err)
	}
	if stored > known {
		return fmt.Errorf("the database has schema version %d, and this Paddock knows only up to %d: run the newer Paddock that wrote it, or restore a backup", stored, known)
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate the database: %w", err)
	}
	return s.migrateJobs(ctx)
}

// checkKeys stops a wrong key before it can seal anything beside values that it cannot open.
func (s *Store) checkKeys(ctx context.Context) error {
	needed, err := collect(ctx, s.reads, scanOne[string], `SELECT id FROM sealing_keys ORDER BY id`)
	if err != nil {
		return err
	}
	held := s.keys.IDs()
	if missing := slices.DeleteFunc(needed, func(id string) bool { return slices.Contains(held, id) }); len(missing) > 0 {
		return fmt.Errorf("wrong encryption key: the database is encrypted with key id %s, and PADDOCK_ENCRYPTION_KEY holds %s: add the key that it was written with",
			strings.Join(missing, ", "), strings.Join(held, ", "))
	}
	_, err = s.writes.ExecContext(ctx, `INSERT INTO sealing_keys VALUES ($1) ON CONFLICT DO NOTHING`, held[0])
	return err
}

// Close finishes the write in progress and closes the database.
func (s *Store) Close() error {
	s.stop()
	s.running.Wait()
	return s.dialect.close()
}

// Installation tells this database's objects in Rancher from those of any other Paddock.
func (s *Store) Installation() string { return s.installation }

// Digest stands for data that may hold a secret. It is the same on every replica.
func (s *Store) Digest(data []byte) string { return s.keys.Digest(data) }

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	_, err := collect(ctx, s.reads, scanOne[string], `SELECT id FROM installation`)
	return err
}

// readInstallation reads columns of the table's one row.
func readInstallation[T any](ctx context.Context, db querier, scan func(*sql.Rows) (T, error), columns string) (row T, err error) {
	rows, err := collect(ctx, db, scan, `SELECT `+columns+` FROM installation`)
	if err != nil {
		return row, err
	}
	if len(rows) == 0 {
		return row, unavailable(errors.New("the installation table is empty"))
	}
	return rows[0], nil
}

// unavailable is what callers learn of a database that fails. The cause is for the log.
func unavailable(cause error) error {
	if cause == nil {
		return nil
	}
	return &core.Error{
		Code: wire.CodeUnavailable, Detail: "Paddock's database does not answer. Try again shortly.",
		RetryAfter: 2 * time.Second, Cause: cause,
	}
}
