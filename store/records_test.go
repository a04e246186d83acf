package store_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/store"
	"github.com/paddock/paddock/test/testenv"
)

// sample holds one record of each kind, each with the secret where it may have one.
type sample struct {
	*machineconfig.Batch
	receipt  core.Receipt
	resource core.Resource
}

func (s sample) all() []any { return []any{s.Batch, s.receipt, s.resource} }

func everyRecord(id string) sample {
	config := newConfig(id)
	config.Spec["fields.userData"] = drivers.Text("#cloud-config\r\n\ttext: 'ü\"\\ \U0001F40E' \n")
	config.Spec["fields.tags"] = drivers.List("b", "a", "")
	config.Spec["fields.private"] = drivers.Flag(true)
	config.Due = map[machineconfig.Path]machineconfig.Due{"fields.token": {Value: drivers.Text(secret), Serial: 1}}
	config.Consent = &machineconfig.Consent{Serial: 1, Pools: []string{"prod/workers"}}
	config.Terms = []machineconfig.Term{7, 1<<63 - 1}
	now := clock.Now()
	batch := creation(config)
	batch.Events[0].Consented = []wire.PoolUse{{Cluster: "prod", Pool: "workers", Machines: 3}}
	return sample{
		batch,
		core.Receipt{Key: id, Body: []byte(secret), ExpiresAt: now.Add(time.Hour)},
		core.Resource{Kind: "token", Name: id, Body: []byte(`"` + secret + `"`), CreatedAt: now, UpdatedAt: now},
	}
}

func holds(t *testing.T, s *store.Store, batch sample) {
	t.Helper()
	config, event, resource := batch.Saved[0].Config, batch.Events[0], batch.resource
	equal(t, "config", get(t, s, config.ID), config)
	equal(t, "revisions", must(s.Revisions(t.Context(), config.UID, 9, 0)), batch.Revisions)
	equal(t, "events", must(s.Events(t.Context(), core.EventQuery{Scope: everywhere, Name: event.Name, Consented: true})), batch.Events)
	equal(t, "receipt", must(s.Receipt(t.Context(), batch.receipt.Key)).Body, batch.receipt.Body)
	stored, _ := must(s.Resources(t.Context())).Get(resource.Kind, resource.Name)
	equal(t, "resource", stored, resource)
	byTerm := machineconfig.Query{Scope: core.Scope{Namespaces: []string{config.ID.Namespace}}, Unseen: true, Search: config.ID.Name,
		Terms: []machineconfig.TermTest{{AnyOf: config.Terms[1:]}}}
	equal(t, "found by its index", storedIDs(t, s, byTerm), []string{config.ID.String()})
}

func TestEveryRecordReadsBackAfterReopening(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		first, batch := db.open(), everyRecord("team-a/web")
		commit(t, first, batch.all()...)
		check(t, first.Close())
		second := db.open()
		holds(t, second, batch)
		equal(t, "installation", second.Installation(), first.Installation())
	})
}

func TestRemovingAConfigLeavesOnlyItsEvents(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		s, gone, kept := db.open(), everyRecord("team-a/gone"), everyRecord("team-a/kept")
		commit(t, s, gone.all()...)
		commit(t, s, kept.all()...)
		commit(t, s, &machineconfig.Batch{Removed: []*machineconfig.Config{gone.Saved[0].Config}})
		holds(t, s, kept)
		for table, want := range map[string]int{"configs": 1, "revisions": 1, "config_terms": 2, "events": 2} {
			equal(t, table, column[int](t, db.raw(), "SELECT COUNT(*) FROM "+table), []int{want})
		}
	})
}

func TestRevisionsComeNewestFirstUpToAGeneration(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		s, batch := db.open(), &machineconfig.Batch{}
		for generation := range int64(12) {
			batch.Revisions = append(batch.Revisions, &machineconfig.Revision{ConfigUID: "u", Generation: generation + 1})
		}
		commit(t, s, batch)
		equal(t, "revisions", must(s.Revisions(t.Context(), "u", 10, 2)), []*machineconfig.Revision{batch.Revisions[9], batch.Revisions[8]})
	})
}

func TestAChangedResourceShowsAtOnceOnAnotherReplica(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		writer, reader, created := db.open(), db.open(), clock.Now()
		put := func(body []byte, at time.Time) []core.Resource {
			commit(t, writer, core.Resource{Kind: "policy", Name: "p", Body: body, UpdatedAt: at})
			return must(reader.Resources(t.Context())).Of("policy")
		}
		put([]byte("1"), created)
		later := created.Add(time.Minute)
		equal(t, "updated", put([]byte("2"), later), []core.Resource{{Kind: "policy", Name: "p", Body: []byte("2"), CreatedAt: created, UpdatedAt: later}})

		snapshot := must(reader.Resources(t.Context()))
		create(t, writer, "team-a/web")
		if must(reader.Resources(t.Context())) != snapshot {
			t.Error("a write that changed no resource replaced the snapshot")
		}
		equal(t, "deleted", put(nil, later), nil)
	})
}

func TestReadersThatAskAtOnceShareOneSnapshot(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		writer, reader := db.open(), db.open()
		for round := range byte(20) {
			commit(t, writer, core.Resource{Kind: "policy", Name: "p", Body: []byte{round}, UpdatedAt: clock.Now()})
			snapshots := make(chan *core.Resources, 8)
			for range cap(snapshots) {
				go func() { snapshots <- must(reader.Resources(t.Context())) }()
			}
			distinct := map[*core.Resources]bool{}
			for range cap(snapshots) {
				distinct[<-snapshots] = true
			}
			equal(t, "snapshots of one version", len(distinct), 1)
		}
	})
}

func TestAResourceOfAFailedWriteIsNeverSeen(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		db.route = func(*core.Resources, []*wire.Event) ([]store.Message, error) {
			return nil, errors.New("the router failed")
		}
		s := db.open()
		wantUnavailable(t, s.Write(t.Context(), giving(everyRecord("team-a/web").all()...)))
		equal(t, "resources", must(s.Resources(t.Context())).Of("token"), nil)
		equal(t, "configs", storedIDs(t, s, everything), nil)
	})
}

func TestAnEventWithTextThatPostgreSQLRefusesIsStored(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		s, event := db.open(), eventAbout(idOf("team-a/web"))
		event.Actor.Name = "nul\x00 and \xff"
		commit(t, s, &machineconfig.Batch{Events: []*wire.Event{event}})
		equal(t, "actor", must(s.Events(t.Context(), allEvents))[0].Actor.Name, "nul\x00 and \uFFFD")
	})
}

func TestAValueCopiedToAnotherRowDoesNotOpen(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		s := db.open()
		create(t, s, "team-a/theirs")
		mine := create(t, s, "team-b/mine")
		must(db.raw().Exec(`UPDATE configs SET sealed = (SELECT sealed FROM configs WHERE id = 'team-a/theirs') WHERE id = 'team-b/mine'`))
		_, err := s.Configs(t.Context(), mine.ID)
		wantError(t, err, "belongs to another record")
	})
}

func TestSQLiteFilesAreTheOwnersAndHoldNoPlainSecret(t *testing.T) {
	t.Parallel()
	db := newDatabase(t, "")
	commit(t, db.open(), everyRecord("team-a/findable").all()...)
	var stored []byte
	for _, file := range must(os.ReadDir(db.dir)) {
		if mode := must(file.Info()).Mode(); mode.Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has the mode %s", file.Name(), mode)
		}
		stored = append(stored, must(os.ReadFile(filepath.Join(db.dir, file.Name())))...)
	}
	wantOnlyNames(t, stored)
}

func TestPostgreSQLRowsHoldNoPlainSecret(t *testing.T) {
	t.Parallel()
	db := newDatabase(t, testenv.PostgresURL(t))
	commit(t, db.open(), everyRecord("team-a/findable").all()...)
	raw := db.raw()
	raw.SetMaxOpenConns(1)
	must(raw.Exec(`SET bytea_output = escape`))
	var stored []byte
	for _, table := range db.tables() {
		stored = fmt.Append(stored, column[string](t, raw, "SELECT t::text FROM "+table+" t"))
	}
	wantOnlyNames(t, stored)
}

func wantOnlyNames(t *testing.T, stored []byte) {
	t.Helper()
	if !bytes.Contains(stored, []byte("team-a/findable")) {
		t.Fatal("the search missed the records")
	}
	if bytes.Contains(stored, []byte(secret)) || bytes.Contains(stored, []byte("cloud-config")) {
		t.Error("a secret is stored as plain text")
	}
}

func TestPruningDeletesOnlyWhatHasExpired(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		s, now, records := db.open(), clock.Now(), []any{}
		const old = 2100 // more than one chunk
		for i := range old + 1 {
			event, expires := eventAbout(idOf("team-a/web")), now.Add(time.Hour)
			if i < old {
				event.Time, expires = now.Add(-3*time.Hour), now.Add(-time.Second)
			}
			records = append(records, event, core.Receipt{Key: fmt.Sprint(i), Body: []byte("{}"), ExpiresAt: expires})
		}
		commit(t, s, records...)
		equal(t, "an expired receipt", must(s.Receipt(t.Context(), "0")), nil)

		check(t, s.Prune(t.Context(), now, 0))
		equal(t, "receipts", column[string](t, db.raw(), `SELECT id FROM receipts`), []string{fmt.Sprint(old)})
		equal(t, "events without a retention", len(must(s.Events(t.Context(), allEvents))), old+1)
		check(t, s.Prune(t.Context(), now, 2*time.Hour))
		equal(t, "events", must(s.Events(t.Context(), allEvents)), []*wire.Event{records[2*old].(*wire.Event)})

		check(t, s.Prune(t.Context(), now.Add(9*time.Hour), time.Hour))
		create(t, s, "team-a/next")
		equal(t, "the sequence once all events are gone", must(s.Events(t.Context(), allEvents))[0].Sequence, old+2)
	})
}

func TestOneStalledReadDoesNotStallEveryRequest(t *testing.T) {
	onBoth(t, func(t *testing.T, d database) {
		s := d.open()
		s.StallSharedRead(t.Context())
		check(t, core.Commit(t.Context(), s, core.Resource{Kind: "token", Name: "new", Body: []byte("{}")}))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if resources, err := s.Resources(ctx); err != nil || len(resources.Of("token")) != 1 {
			t.Errorf("the read gave %v, %v", resources, err)
		}
	})
}
