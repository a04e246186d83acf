package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite" // registers the driver

	"github.com/paddock/paddock/internal/core"
)

// SQLiteFile is the database's name in the data folder.
const SQLiteFile = "paddock.db"

const sqliteReaders = 8

type sqlite struct {
	writes, reads *sql.DB
	path          string
	// Every process that has the file open shares inUse, and those that seal with one key share sealing.
	inUse, sealing *flock.Flock
	// tally is nil until opening has looked for a restore.
	tally *os.File
}

func sqliteAddress(path string) string {
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	return address.String() + "?_pragma=busy_timeout(30000)"
}

func (s *Store) openSQLite(ctx context.Context, options Options) (dialect, error) {
	path, err := filepath.Abs(filepath.Join(options.Dir, SQLiteFile))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("PADDOCK_DATA_DIR: %w", err)
	}
	// SQLite gives its journal files the mode of the database, so that is made here, for the owner only.
	// An existing file is left unopened: closing it would drop this process's locks on it.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		_ = file.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return nil, fmt.Errorf("PADDOCK_DATA_DIR: %w", err)
	}

	common := sqliteAddress(path)
	if s.writes, err = sql.Open("sqlite", common+"&_txlock=immediate&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=cache_size(-16000)"); err != nil {
		return nil, err
	}
	s.writes.SetMaxOpenConns(1)
	if s.reads, err = sql.Open("sqlite", common+"&_pragma=query_only(1)"); err != nil {
		return nil, errors.Join(err, s.writes.Close())
	}
	s.reads.SetMaxOpenConns(sqliteReaders)
	s.reads.SetMaxIdleConns(sqliteReaders)
	d := &sqlite{writes: s.writes, reads: s.reads, path: path, inUse: flock.New(path + ".use-lock"), sealing: sealingLock(path, options.Keys.IDs()[0])}
	if err := d.enter(ctx); err != nil {
		return nil, errors.Join(err, d.close())
	}
	return d, nil
}

// enter lets the maintenance commands see this process.
func (d *sqlite) enter(ctx context.Context) error {
	// With this lock, no other process that is starting takes the moment alone below for a move.
	unlock, err := d.lockSchema(ctx)
	if err != nil {
		return fmt.Errorf("PADDOCK_DATA_DIR: %w", err)
	}
	defer unlock()
	alone, err := d.inUse.TryLock()
	if alone {
		err = errors.Join(d.dropStaleLog(), d.inUse.Unlock())
	}
	entered := false
	if err == nil {
		entered, err = d.inUse.TryRLock()
	}
	if err != nil {
		return fmt.Errorf("PADDOCK_DATA_DIR: %w", err)
	}
	if _, err := os.Stat(d.path + movedSuffix); err == nil || !entered {
		return fmt.Errorf("%s has been moved to PostgreSQL, or is being moved: set PADDOCK_DATABASE_URL. To go back to it, stop every server on PostgreSQL and delete %s",
			d.path, d.path+movedSuffix)
	}
	return d.sealing.RLock()
}

func sealingLock(path, keyID string) *flock.Flock { return flock.New(path + ".key-" + keyID + "-lock") }

func (d *sqlite) anySealsWith(_ context.Context, keyID string) (bool, error) {
	lock := sealingLock(d.path, keyID)
	free, err := lock.TryLock()
	return !free, errors.Join(err, lock.Unlock())
}

func (*sqlite) name() string { return "sqlite" }

func (d *sqlite) lockSchema(ctx context.Context) (func(), error) {
	lock := flock.New(d.path + ".schema-lock")
	_, err := lock.TryLockContext(ctx, 50*time.Millisecond)
	return func() { _ = lock.Unlock() }, err
}

// lockClause is empty because the transaction has already taken the file's write lock.
func (*sqlite) lockClause() string { return "" }

func (*sqlite) among(column, parameter string) string {
	return column + " IN (SELECT value FROM json_each(" + parameter + "))"
}

func (*sqlite) numbers(parameter string) string { return "json_each(" + parameter + ")" }

func (*sqlite) list(items any) any {
	encoded, _ := json.Marshal(items) // lists of strings and integers always encode
	return string(encoded)
}

func (*sqlite) execAll(ctx context.Context, _ *sql.Conn, tx *sql.Tx, statements []statement) error {
	// Each statement is brief, and a context that can end costs the driver a goroutine for every one.
	// The transaction still ends with ctx, and closes what it has prepared.
	ctx = context.WithoutCancel(ctx)
	prepared := map[string]*sql.Stmt{}
	for _, statement := range statements {
		stmt := prepared[statement.sql]
		if stmt == nil {
			var err error
			if stmt, err = tx.PrepareContext(ctx, statement.sql); err != nil {
				return err
			}
			prepared[statement.sql] = stmt
		}
		if _, err := stmt.ExecContext(ctx, statement.args...); err != nil {
			return err
		}
	}
	return nil
}

// SQLite has no way to tell another process of a commit, so one on the same file learns by polling.
func (*sqlite) announce(core.Notice) []statement          { return nil }
func (*sqlite) listen(context.Context, func(core.Notice)) {}

func (d *sqlite) lease() lease { return fileLease{flock.New(d.path + ".leader-lock")} }

func (d *sqlite) close() error {
	if d.tally != nil {
		_ = d.tally.Close() // nothing in it is buffered
	}
	return errors.Join(d.reads.Close(), d.writes.Close(), d.sealing.Unlock(), d.inUse.Unlock())
}

// fileLease ends with its process, so a restart after a crash need not wait for it to run out.
type fileLease struct{ lock *flock.Flock }

func (l fileLease) take(context.Context) (time.Duration, error) {
	if held, err := l.lock.TryLock(); !held {
		return 0, err
	}
	return 365 * 24 * time.Hour, nil
}

func (l fileLease) release(context.Context) error { return l.lock.Unlock() }
