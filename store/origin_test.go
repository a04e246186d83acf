package store_test

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/change"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/store"
	"github.com/paddock/paddock/test/testenv"
)

var consented = idOf("team-a/consented")

// withConsent leaves a closed database in which a consent waits.
func (d database) withConsent() database {
	s, config := d.open(), newConfig(consented.String())
	config.Consent = &machineconfig.Consent{Serial: 1}
	commit(d.t, s, creation(config))
	check(d.t, s.Close())
	return d
}

// goOn has the database take a write that no earlier copy holds.
func (d database) goOn() {
	s := d.open()
	create(d.t, s, "team-a/later")
	check(d.t, s.Close())
}

func restores(t *testing.T, s *store.Store) (messages []string) {
	for _, event := range must(s.Events(t.Context(), core.EventQuery{Scope: everywhere, Administrative: true, Type: "database.restored"})) {
		messages = append(messages, event.Message)
	}
	return messages
}

// countsAsRestored also checks that the next start does not, with an empty sign for a database that never does.
func (d database) countsAsRestored(sign string) {
	d.t.Helper()
	for range 2 {
		s := d.open()
		messages, withdrawn := restores(d.t, s), get(d.t, s, consented).Consent == nil
		if sign == "" && (withdrawn || len(messages) > 0) || sign != "" && (!withdrawn || len(messages) != 1 || !strings.Contains(messages[0], sign)) {
			d.t.Fatalf("withdrawn: %t, with the events %q; want the sign %q", withdrawn, messages, sign)
		}
		check(d.t, s.Close())
	}
}

func filesOf(t *testing.T, dir string) map[string][]byte {
	files := map[string][]byte{}
	for _, entry := range must(os.ReadDir(dir)) {
		files[entry.Name()] = must(os.ReadFile(filepath.Join(dir, entry.Name())))
	}
	return files
}

func writeFiles(t *testing.T, dir string, files map[string][]byte) {
	for name, content := range files {
		check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
}

func TestACopyOfASQLiteFileIsNoticedAndAMoveIsNot(t *testing.T) {
	for name, c := range map[string]struct {
		sign    string
		restore func(db *database, copied map[string][]byte)
	}{
		"a restart": {"", func(*database, map[string][]byte) {}},
		"a moved folder with new modes": {"", func(db *database, _ map[string][]byte) {
			moved := filepath.Join(db.t.TempDir(), "moved")
			check(db.t, errors.Join(os.Rename(db.dir, moved), os.Chmod(filepath.Join(moved, store.SQLiteFile), 0o660)))
			db.dir = moved
		}},
		"another folder": {"it has another", func(db *database, copied map[string][]byte) {
			db.dir = db.t.TempDir()
			writeFiles(db.t, db.dir, copied)
		}},
		"the folder made again": {"it has another", func(db *database, copied map[string][]byte) {
			check(db.t, errors.Join(os.RemoveAll(db.dir), os.Mkdir(db.dir, 0o700)))
			writeFiles(db.t, db.dir, copied)
		}},
		"the file written over": {"lacks events", func(db *database, copied map[string][]byte) {
			writeFiles(db.t, db.dir, map[string][]byte{store.SQLiteFile: copied[store.SQLiteFile]})
		}},
		"every file written over": {"lacks events", func(db *database, copied map[string][]byte) { writeFiles(db.t, db.dir, copied) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := newDatabase(t, "").withConsent()
			copied := filesOf(t, db.dir)
			db.goOn()
			c.restore(&db, copied)
			db.countsAsRestored(c.sign)
		})
	}
}

func TestABackupPutInAKilledServersFolderOpensWhole(t *testing.T) {
	t.Parallel()
	db, backup := newDatabase(t, "").withConsent(), filepath.Join(t.TempDir(), "backup")
	check(t, store.Backup(t.Context(), db.dir, backup))
	fill(t, db.open(), 20)
	killed := newDatabase(t, "").withKeys(db.key)
	writeFiles(t, killed.dir, filesOf(t, db.dir))
	writeFiles(t, killed.dir, map[string][]byte{store.SQLiteFile: must(os.ReadFile(backup))})
	killed.countsAsRestored("it is a backup")
	equal(t, "configs", storedIDs(t, killed.open(), everything), []string{consented.String()})
	equal(t, "integrity", column[string](t, killed.raw(), `PRAGMA integrity_check`), []string{"ok"})
}

func TestAPostgreSQLDatabaseIsNoticedHoweverItWasRestored(t *testing.T) {
	for name, c := range map[string]struct {
		sign    string
		restore func(db *database, restore func(string, ...string))
	}{
		"upkeep": {"", func(db *database, _ func(string, ...string)) {
			for _, statement := range []string{`VACUUM (FULL, FREEZE) origin, configs`, `REINDEX TABLE CONCURRENTLY configs`, `CLUSTER configs USING configs_pkey`} {
				must(db.raw().Exec(statement))
			}
		}},
		"into a new database": {"database id", func(db *database, restore func(string, ...string)) {
			db.url = testenv.PostgresURL(db.t)
			restore(db.url)
		}},
		"into the same database": {"table identity", func(db *database, restore func(string, ...string)) { restore(db.url, "--clean") }},
		"into the same tables": {"writing transaction", func(db *database, restore func(string, ...string)) {
			must(db.raw().Exec(`TRUNCATE ` + strings.Join(db.tables(), ", ")))
			restore(db.url, "--data-only")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := newDatabase(t, testenv.PostgresURL(t)).withConsent()
			restore := testenv.Dump(t, db.url)
			db.goOn()
			c.restore(&db, restore)
			db.countsAsRestored(c.sign)
		})
	}
}

func TestARoleWithoutPrivilegesNoticesANewTimelineAndADumpButNoCrash(t *testing.T) {
	t.Parallel()
	server := testenv.StartPostgres(t, true)
	admin := newDatabase(t, server.URL).raw()
	must(admin.Exec(`CREATE ROLE plain LOGIN PASSWORD 'plain'; GRANT CREATE ON SCHEMA public TO plain`))
	address := must(url.Parse(server.URL))
	address.User = url.UserPassword("plain", "plain")
	db := newDatabase(t, address.String()).withConsent()
	must(admin.Exec(`REVOKE EXECUTE ON FUNCTION pg_control_system, pg_control_checkpoint FROM PUBLIC`))
	restore := testenv.Dump(t, db.url)
	server.Crash()
	server.Start()
	db.countsAsRestored("")

	server.Promote()
	db.countsAsRestored("another timeline")

	must(newDatabase(t, server.URL).raw().Exec(`REVOKE EXECUTE ON FUNCTION pg_walfile_name FROM PUBLIC`))
	restore(db.url, "--clean", "--no-privileges")
	db.countsAsRestored("table identity")
}

func TestARestoreThatWasInterruptedIsFinishedAndUsesNoSequenceAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		s := db.withConsent().open()
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		s.Subscribe(func(notice core.Notice) {
			if !notice.Unknown {
				interrupt()
			}
		})
		wantError(t, s.MarkRestored(ctx), "mark the database as restored")
		check(t, s.Close())
		db.countsAsRestored("it was marked so")
		if events := must(db.open().Events(t.Context(), allEvents)); events[1].Sequence < 1e12 {
			t.Errorf("the event after the restore has the number %d", events[1].Sequence)
		}
	})
}

func stagedChange(id string, state wire.ChangeState, step wire.StepState) *change.Batch {
	batch := &change.Batch{
		Change: &change.Change{ID: id, Namespaces: []string{"team-a"}, Waves: []change.Wave{{}}, Standing: change.Standing{State: state}},
		Steps:  []change.Step{{Change: id, Number: 1, Config: idOf("team-a/web"), Progress: change.Progress{State: step, Written: step.UnderWay()}}},
	}
	*batch.Change.Counts.Of(step)++
	return batch
}

func TestARestorePausesChangesAndStopsEveryStepUnderWay(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		s := db.open()
		commit(t, s, stagedChange("running", wire.ChangeRunning, wire.StepRolling), stagedChange("cancelled", wire.ChangeCancelled, wire.StepRolling),
			stagedChange("proposed", wire.ChangeProposed, wire.StepWaiting), stagedChange("succeeded", wire.ChangeSucceeded, wire.StepSucceeded))
		check(t, s.MarkRestored(t.Context()))
		states := map[string]wire.ChangeState{}
		for _, stored := range must(s.Changes(t.Context(), change.Query{})) {
			states[stored.ID] = stored.State
		}
		equal(t, "states", states, map[string]wire.ChangeState{
			"running": wire.ChangePaused, "cancelled": wire.ChangeCancelled, "proposed": wire.ChangeProposed, "succeeded": wire.ChangeSucceeded,
		})
		equal(t, "steps under way", must(s.StepsUnderWay(t.Context())), nil)
		equal(t, "events of pauses", len(must(s.Events(t.Context(), core.EventQuery{Scope: everywhere, Type: wire.EventChangePaused}))), 1)
	})
}

func TestALeaderMayNotActOnADatabaseThatWasRestoredUnderIt(t *testing.T) {
	for name, restore := range map[string]func(database, func(string, ...string)){
		"a dump": func(db database, restore func(string, ...string)) { restore(db.url, "--clean", "--single-transaction") },
		// A snapshot of the volume changes nothing but what the tables hold.
		"a snapshot": func(db database, _ func(string, ...string)) {
			must(db.raw().Exec(`UPDATE installation SET last_event = 1`))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := newDatabase(t, testenv.PostgresURL(t)).withConsent()
			dump, s := testenv.Dump(t, db.url), db.open()
			create(t, s, "team-a/later")
			terms := make(chan func() bool)
			ctx, stop := context.WithCancel(t.Context())
			var leading sync.WaitGroup
			defer leading.Wait()
			defer stop()
			leading.Go(func() {
				s.Lead(ctx, func(ctx context.Context, held func() bool) {
					select {
					case terms <- held:
						<-ctx.Done()
					case <-ctx.Done():
					}
				})
			})
			held := <-terms
			equal(t, "may act before", held(), true)
			restore(db, dump)
			equal(t, "may act just after", held(), false)
			held = <-terms
			equal(t, "the consent as the next term begins", get(t, s, consented).Consent, nil)
			equal(t, "may act then", held(), true)
			equal(t, "restores", len(restores(t, s)), 1)
		})
	}
}
