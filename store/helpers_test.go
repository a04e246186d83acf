package store_test

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/seal"
	"github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/store"
	"github.com/paddock/paddock/test/testenv"
)

// TestMain fixes the seed, which -rapid.seed still overrides.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	testenv.Main(m)
}

const secret = "planted-secret"

var (
	everywhere = core.Scope{All: true}
	everything = machineconfig.Query{Scope: everywhere}
	allEvents  = core.EventQuery{Scope: everywhere, Administrative: true, Oldest: true}
)

// database is one database, which a test may open many times.
type database struct {
	t        *testing.T
	url, dir string
	key      string
	route    store.Router
}

func newDatabase(t *testing.T, url string) database {
	return database{t: t, url: url, dir: t.TempDir(), key: seal.GenerateKey()}
}

func onBoth(t *testing.T, run func(*testing.T, database)) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, url string) { run(t, newDatabase(t, url)) })
}

func (d database) withKeys(keys ...string) database {
	d.key = strings.Join(keys, ",")
	return d
}

func (d database) options() store.Options {
	return store.Options{URL: d.url, Dir: d.dir, Keys: must(seal.ParseKeys(d.key)), Route: d.route}
}

// open gives a store that is closed when the test ends, if not before.
func (d database) open() *store.Store {
	d.t.Helper()
	s, err := store.Open(d.t.Context(), d.options())
	if err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(func() { _ = s.Close() })
	return s
}

func (d database) refusesToOpen(mentions string) {
	d.t.Helper()
	s, err := store.Open(d.t.Context(), d.options())
	if err == nil {
		_ = s.Close()
	}
	wantError(d.t, err, mentions)
}

// raw goes behind the store's back.
func (d database) raw() *sql.DB {
	driver, source := "pgx", d.url
	if d.url == "" {
		driver, source = "sqlite", filepath.Join(d.dir, store.SQLiteFile)+"?_pragma=busy_timeout(30000)"
	}
	db := must(sql.Open(driver, source))
	d.t.Cleanup(func() { _ = db.Close() })
	return db
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, mentions string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), mentions) {
		t.Fatalf("got the error %v, want one that mentions %q", err, mentions)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func column[T any](t *testing.T, db *sql.DB, query string) []T {
	t.Helper()
	rows := must(db.Query(query))
	defer rows.Close()
	var values []T
	for rows.Next() {
		var value T
		check(t, rows.Scan(&value))
		values = append(values, value)
	}
	check(t, rows.Err())
	return values
}

func idOf(text string) wire.ID {
	namespace, name, _ := strings.Cut(text, "/")
	return wire.ID{Namespace: namespace, Name: name}
}

func newConfig(id string) *machineconfig.Config {
	now := clock.Now()
	return &machineconfig.Config{
		ID: idOf(id), UID: core.NewID(), GenerateName: "web", Driver: "linode", CreatedAt: now, UpdatedAt: now,
		Generation: 1, Serial: 1, Version: 1,
		Spec: machineconfig.Spec{machineconfig.FieldPath("token"): drivers.Text(secret)},
	}
}

func eventAbout(id wire.ID) *wire.Event {
	event := core.NewEvent(wire.EventCreated, wire.Actor{Name: "admin", Entrance: "api"}, id.Name, clock.Now())
	event.FleetNamespace = id.Namespace
	return event
}

// creation is what the Service writes for a new config.
func creation(config *machineconfig.Config) *machineconfig.Batch {
	return &machineconfig.Batch{
		Saved:     []machineconfig.Saved{{Config: config, Index: &machineconfig.Index{Search: config.ID.String(), Add: config.Terms}}},
		Revisions: []*machineconfig.Revision{{ConfigUID: config.UID, Generation: 1, Time: config.CreatedAt, Cause: "create", Spec: config.Spec}},
		Events:    []*wire.Event{eventAbout(config.ID)},
	}
}

var clock core.Clock

type prepare = func(context.Context, *core.Tx) error

func giving(records ...any) prepare {
	return func(_ context.Context, tx *core.Tx) error {
		tx.Put(records...)
		return nil
	}
}

// deciding writes the batch that follows from a read of the configs.
func deciding(decide func(context.Context, machineconfig.Reader) (*machineconfig.Batch, error)) prepare {
	return func(ctx context.Context, tx *core.Tx) error {
		batch, err := decide(ctx, core.ReaderOf[machineconfig.Reader](tx))
		if batch != nil {
			tx.Put(batch)
		}
		return err
	}
}

func commit(t *testing.T, s *store.Store, records ...any) {
	t.Helper()
	check(t, core.Commit(t.Context(), s, records...))
}

func create(t *testing.T, s *store.Store, id string) *machineconfig.Config {
	t.Helper()
	config := newConfig(id)
	commit(t, s, creation(config))
	return config
}

// increment reads a config and saves it with the next serial, so a lost update shows in the total.
func increment(id wire.ID) prepare {
	return deciding(func(ctx context.Context, r machineconfig.Reader) (*machineconfig.Batch, error) {
		configs, err := r.Configs(ctx, id)
		if err != nil {
			return nil, err
		}
		configs[id].Serial++
		batch := &machineconfig.Batch{Events: []*wire.Event{eventAbout(id)}}
		batch.Events[0].Generation = configs[id].Serial
		batch.Save(configs[id], clock.Now())
		return batch, nil
	})
}

func get(t *testing.T, s *store.Store, id wire.ID) *machineconfig.Config {
	return must(s.Configs(t.Context(), id))[id]
}

func storedIDs(t *testing.T, s *store.Store, query machineconfig.Query) []string {
	var ids []string
	for _, id := range must(s.FindIDs(t.Context(), query)) {
		ids = append(ids, id.String())
	}
	return ids
}

func wantUnavailable(t *testing.T, err error) {
	t.Helper()
	if err == nil || core.AsError(err).Code != wire.CodeUnavailable {
		t.Fatalf("got the error %v, want one that is Unavailable", err)
	}
}

func (d database) tables() []string {
	if d.url == "" {
		return column[string](d.t, d.raw(), `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY 1`)
	}
	return column[string](d.t, d.raw(), `SELECT tablename FROM pg_tables WHERE schemaname = current_schema() ORDER BY tablename COLLATE "C"`)
}
