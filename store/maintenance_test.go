package store_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/seal"
	"github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/store"
	"github.com/paddock/paddock/test/testenv"
)

func TestMovingAndRotatingKnowEveryTableAndSealedColumn(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		db.open()
		known := store.KnownTables()
		binary := `SELECT name FROM pragma_table_info('%s') WHERE type = 'BLOB' OR name LIKE '%%seal%%'`
		if db.url != "" {
			equal(t, "the tables in store/maintenance.go", slices.Sorted(maps.Keys(known)), db.tables())
			binary = `SELECT column_name FROM information_schema.columns WHERE table_schema = current_schema() AND table_name = '%s'
				AND (data_type = 'bytea' OR column_name LIKE '%%seal%%')`
		}
		for _, table := range db.tables() {
			sealed, listed := known[table]
			if !listed {
				t.Errorf("store/maintenance.go does not list the table %s", table)
			}
			var want []string
			if sealed {
				want = []string{"sealed"}
			}
			if !strings.HasPrefix(table, "river_") {
				equal(t, "the columns of "+table+" that may be encrypted", column[string](t, db.raw(), fmt.Sprintf(binary, table)), want)
			}
		}
	})
}

// A move copies columns by name.
func TestBothDatabasesHaveTheSameColumns(t *testing.T) {
	file, postgres := databasesToMove(t)
	file.open()
	postgres.open()
	inFile, inPostgres := file.raw(), postgres.raw()
	for _, table := range postgres.tables() {
		if table == "leases" || strings.HasPrefix(table, "river_") {
			continue
		}
		equal(t, "the columns of "+table+" in SQLite", column[string](t, inFile, `SELECT name FROM pragma_table_info('`+table+`') ORDER BY 1`),
			column[string](t, inPostgres, `SELECT column_name FROM information_schema.columns WHERE table_schema = current_schema()
				AND table_name = '`+table+`' ORDER BY column_name::text COLLATE "C"`))
	}
}

// filled is a row in every table.
type filled struct {
	records []sample
	used    time.Time
}

func fill(t *testing.T, s *store.Store, configs int) filled {
	f := filled{used: clock.Now()}
	for i := range configs {
		f.records = append(f.records, everyRecord(fmt.Sprintf("team-a/n%03d", i)))
		commit(t, s, f.records[i].all()...)
	}
	check(t, s.SaveSession(t.Context(), "browser", []byte(secret), f.used.Add(time.Hour)))
	check(t, s.SaveTokenUse(t.Context(), "token", f.used))
	return f
}

func (f filled) isIn(t *testing.T, s *store.Store) {
	t.Helper()
	for _, batch := range f.records {
		holds(t, s, batch)
	}
	equal(t, "session", string(must(s.Session(t.Context(), "browser"))), secret)
	equal(t, "token uses", must(s.TokenUses(t.Context())), map[string]time.Time{"token": f.used})
}

func (f filled) isInRestored(t *testing.T, s *store.Store) {
	t.Helper()
	for _, batch := range f.records {
		want := batch.Saved[0].Config
		got := get(t, s, want.ID)
		want.Consent, want.Version, want.Conditions = nil, 2, got.Conditions
		want.Renumber(max(got.Serial-1, want.CreatedAt.UnixMilli()))
	}
	f.isIn(t, s)
}

// keepIncrementing writes until stop is called, which gives the number of writes that were acknowledged.
func keepIncrementing(t *testing.T, s *store.Store, ids ...wire.ID) (stop func() int64) {
	ctx, cancel := context.WithCancel(t.Context())
	var writing sync.WaitGroup
	var written atomic.Int64
	for _, id := range ids {
		writing.Go(func() {
			for ctx.Err() == nil {
				if err := s.Write(context.WithoutCancel(ctx), increment(id)); err != nil {
					t.Error(err)
					return
				}
				written.Add(1)
				time.Sleep(time.Millisecond) // SQLite gives another process no turn between back-to-back commits
			}
		})
	}
	stop = func() int64 { cancel(); writing.Wait(); return written.Load() }
	t.Cleanup(func() { stop() })
	testenv.Eventually(t, "a write", func() bool { return written.Load() > 0 })
	return stop
}

func TestABackupOfARunningStoreIsOneMomentOfIt(t *testing.T) {
	t.Parallel()
	db, restored := newDatabase(t, ""), newDatabase(t, "")
	s := db.open()
	content, counter := fill(t, s, 3), create(t, s, "team-b/counter")
	stop := keepIncrementing(t, s, counter.ID)
	target := filepath.Join(restored.dir, store.SQLiteFile)
	check(t, store.Backup(t.Context(), db.dir, target))
	stop()

	equal(t, "files", len(must(os.ReadDir(restored.dir))), 1)
	equal(t, "mode", must(os.Stat(target)).Mode().Perm(), 0o600)
	wantError(t, store.Backup(t.Context(), db.dir, target), "a backup replaces nothing")
	copied := restored.withKeys(db.key).open()
	content.isInRestored(t, copied)
	equal(t, "installation", copied.Installation(), s.Installation())
	events := must(copied.Events(t.Context(), core.EventQuery{Scope: everywhere, Name: "counter"}))
	if saves := get(t, copied, counter.ID).Version - 1; saves < 2 || saves != int64(len(events)) { // the restore is one more
		t.Errorf("the backup has %d saves and %d events", saves, len(events))
	}
}

func TestMarkingARestoreReachesEveryConfigAndKeepsReleases(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		s, batch := db.open(), &machineconfig.Batch{}
		for i := range 501 { // more than one chunk
			config := newConfig(fmt.Sprintf("team-a/n%03d", i))
			config.Observed.ObjectUID, config.Consent, config.Removal = "uid", &machineconfig.Consent{}, &machineconfig.Removal{Orphan: i == 0}
			batch.Saved = append(batch.Saved, creation(config).Saved...)
		}
		commit(t, s, batch)
		check(t, s.MarkRestored(t.Context()))
		for i, config := range must(s.Find(t.Context(), everything)) {
			if config.Consent != nil || !config.Observed.Rewound || (config.Removal != nil) != (i == 0) {
				t.Fatalf("%s is %+v", config.ID, config)
			}
		}
	})
}

func TestAFailedBackupLeavesNoFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	wantError(t, store.Backup(t.Context(), dir, filepath.Join(dir, "copy")), store.SQLiteFile)
	equal(t, "files", len(must(os.ReadDir(dir))), 0)
}

func TestRotationWhileServingLosesNoWriteAndFreesTheOldKey(t *testing.T) {
	onBoth(t, func(t *testing.T, old database) {
		before := old.open()
		content := fill(t, before, 110) // more than one chunk
		counters := []wire.ID{create(t, before, "team-b/a").ID, create(t, before, "team-b/b").ID}
		check(t, before.Close())
		key := seal.GenerateKey()
		both, rotated := old.withKeys(key, old.key), old.withKeys(key)
		stop := keepIncrementing(t, both.open(), counters...)
		rotated.refusesToOpen("wrong encryption key")

		rotator := both.open()
		rotation := rotate(t, rotator)
		written := stop()
		equal(t, "retired", rotation.Retired, old.options().Keys.IDs())
		after := rotated.open()
		content.isIn(t, after)
		equal(t, "serials", get(t, after, counters[0]).Serial+get(t, after, counters[1]).Serial, 2+written)
		equal(t, "sealed again by a second run", rotate(t, rotator).Resealed, 0)
		old.refusesToOpen("wrong encryption key")
	})
}

// rotate allows for PostgreSQL taking a moment to see that a closed store has gone.
func rotate(t *testing.T, s *store.Store) (rotation store.Rotation) {
	t.Helper()
	testenv.Eventually(t, "the rotation", func() bool {
		var err error
		if rotation, err = s.RotateKey(t.Context()); err != nil {
			wantError(t, err, "still encrypts")
		}
		return err == nil
	})
	return rotation
}

func TestRotationKeepsAWriteThatComesBetweenItsReadAndItsWrite(t *testing.T) {
	onBoth(t, func(t *testing.T, old database) {
		before := old.open()
		config := create(t, before, "team-a/web")
		check(t, before.Close())
		s := old.withKeys(seal.GenerateKey(), old.key).open()
		check(t, s.ResealConfigsAround(t.Context(), func() { check(t, s.Write(t.Context(), increment(config.ID))) }))
		equal(t, "serial", get(t, s, config.ID).Serial, 2)
	})
}

func TestRotationIsRefusedWhileAServerSealsWithTheOldKey(t *testing.T) {
	onBoth(t, func(t *testing.T, old database) {
		running := old.open()
		if old.url != "" {
			listen(t, running).awaitLink(t, old.open())
		}
		content := fill(t, running, 1)
		_, err := old.withKeys(seal.GenerateKey(), old.key).open().RotateKey(t.Context())
		wantError(t, err, "still encrypts with key id "+old.options().Keys.IDs()[0])
		content.isIn(t, running)
		content.isIn(t, old.open())
	})
}

func TestAWriteWithARetiredKeyMakesStartUpAskForItAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, old database) {
		key := seal.GenerateKey()
		straggler := old.withKeys(old.key, key).open()
		// This is what a rotation leaves if it cannot see a replica, as when that has lost its connection.
		must(old.raw().Exec(`DELETE FROM sealing_keys`))
		config := create(t, straggler, "team-a/late")
		check(t, straggler.Close())
		old.withKeys(key).refusesToOpen("encrypted with key id " + old.options().Keys.IDs()[0])

		rotate(t, old.withKeys(key, old.key).open())
		equal(t, "config", get(t, old.withKeys(key).open(), config.ID), config)
	})
}

func TestRotationStopsAtADamagedRecordButDropsADamagedSession(t *testing.T) {
	onBoth(t, func(t *testing.T, old database) {
		before, key := old.open(), seal.GenerateKey()
		fill(t, before, 1)
		check(t, before.Close())
		must(old.raw().Exec(`UPDATE sessions SET id = 'moved'`))
		must(old.raw().Exec(`UPDATE receipts SET id = 'moved'`))
		s := old.withKeys(key, old.key).open()
		testenv.Eventually(t, "the damage to be named", func() bool {
			_, err := s.RotateKey(t.Context())
			return strings.Contains(fmt.Sprint(err), "decrypt receipts/moved")
		})
		old.withKeys(key).refusesToOpen("wrong encryption key")

		must(old.raw().Exec(`DELETE FROM receipts`))
		rotate(t, s)
		equal(t, "sessions", column[string](t, old.raw(), `SELECT id FROM sessions`), nil)
	})
}

func move(t *testing.T, from, to database) error {
	source, target := from.open(), to.open()
	_, err := source.MoveTo(t.Context(), target)
	check(t, source.Close())
	check(t, target.Close())
	return err
}

func databasesToMove(t *testing.T) (from, to database) {
	t.Parallel()
	from = newDatabase(t, "")
	return from, newDatabase(t, testenv.PostgresURL(t)).withKeys(from.key)
}

func TestAMoveCarriesEverythingAndRetiresTheFile(t *testing.T) {
	from, to := databasesToMove(t)
	source := from.open()
	content := fill(t, source, 3)
	census := must(source.Census(t.Context()))
	check(t, source.Close())
	check(t, move(t, from, to))

	target := to.open()
	content.isIn(t, target)
	equal(t, "installation", target.Installation(), source.Installation())
	equal(t, "census", must(target.Census(t.Context())), census)
	create(t, target, "team-b/next")
	equal(t, "the next event", must(target.Events(t.Context(), core.EventQuery{Scope: everywhere, Limit: 1}))[0].Sequence, 4)
	to.withKeys(seal.GenerateKey()).refusesToOpen("wrong encryption key")

	from.refusesToOpen("moved to PostgreSQL")
	check(t, os.Remove(filepath.Join(from.dir, store.SQLiteFile+".moved")))
	content.isInRestored(t, from.open())
}

func TestAMoveCarriesDeliveriesAndTheirLog(t *testing.T) {
	from, to := databasesToMove(t)
	const waiting = 520 // more than one page
	var sent sync.Map
	from.route = func(*core.Resources, []*wire.Event) (messages []store.Message, _ error) {
		for i := range waiting {
			messages = append(messages, store.Message{Queue: "q", Body: fmt.Sprint(i)})
		}
		return messages, nil
	}
	outboxOf := func(s *store.Store, outage bool) *store.Outbox {
		return must(s.NewOutbox(func(_ context.Context, message store.Message, progress *store.Progress) (time.Duration, error) {
			sent.Store(message.Body, true)
			progress.Attempts++
			if progress.LastError = ""; outage && message.Body != "delivered" {
				progress.LastStatus, progress.LastError = 500, "refused"
			}
			return map[string]time.Duration{"retried": time.Hour}[message.Body], nil
		}))
	}
	runUntil := func(s *store.Store, outbox *store.Outbox, done func(store.Census) bool) {
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()
		running.Go(func() { outbox.Run(ctx) })
		testenv.Eventually(t, "the deliveries", func() bool { return done(must(s.Census(t.Context()))) })
	}

	source := from.open()
	outbox := outboxOf(source, true)
	for _, body := range []string{"retried", "delivered", "failed"} {
		must(outbox.Add(t.Context(), store.Message{Queue: "q", Body: body}))
	}
	runUntil(source, outbox, func(census store.Census) bool {
		return census.Deliveries[wire.DeliveryDelivered] == 1 && census.Deliveries[wire.DeliveryFailed] == 1 &&
			must(outbox.List(t.Context(), "q", 2, 1))[0].Attempts == 1
	})
	create(t, source, "team-a/web")
	log, census := must(outbox.List(t.Context(), "q", 0, 1000)), must(source.Census(t.Context()))
	equal(t, "pending", census.Deliveries[wire.DeliveryPending], waiting+1)
	equal(t, "oldest", census.OldestDelivery.UnixMilli(), log[len(log)-1].CreatedAt.UnixMilli())
	check(t, source.Close())
	check(t, move(t, from, to))

	target := to.open()
	outbox = outboxOf(target, false)
	equal(t, "log", must(outbox.List(t.Context(), "q", 0, 1000)), log)
	equal(t, "census", must(target.Census(t.Context())), census)
	sent.Clear()
	equal(t, "the next id", must(outbox.Add(t.Context(), store.Message{Queue: "q", Body: "next"})).ID, fmt.Sprint(waiting+4))
	runUntil(target, outbox, func(census store.Census) bool { return census.Deliveries[wire.DeliveryDelivered] == waiting+2 })
	for body, want := range map[string]bool{"0": true, "519": true, "delivered": false, "failed": false, "retried": false} {
		_, got := sent.Load(body)
		equal(t, "whether "+body+" was sent after the move", got, want)
	}
}

func TestAMoveIsRefusedWhileEitherDatabaseIsInUseOrTheTargetHoldsRecords(t *testing.T) {
	from, to := databasesToMove(t)
	running := from.open()
	content := fill(t, running, 1)
	wantError(t, move(t, from, to), "a server is using "+filepath.Join(from.dir, store.SQLiteFile))
	check(t, running.Close())

	target := to.open()
	leader := stand(t, target, new(atomic.Int32))
	testenv.Eventually(t, "it to lead", leader.leading.Load)
	wantError(t, move(t, from, to), "a server is using the PostgreSQL database")
	leader.stop()

	create(t, target, "team-b/theirs")
	wantError(t, move(t, from, to), "already holds configs")
	equal(t, "the target's configs", storedIDs(t, target, everything), []string{"team-b/theirs"})
	equal(t, "the target's installation", to.open().Installation(), target.Installation())
	content.isIn(t, from.open())
}
