package store_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/store"
)

var tables = drivers.NewCatalog(nil)

const exposedTerm machineconfig.Term = 99

// exposing is a creation by a release that took stackscriptData for a plain field.
func exposing(id string) *machineconfig.Batch {
	config, data := newConfig(id), drivers.Text(`{"password": "`+secret+`"}`)
	config.Spec = machineconfig.Spec{"fields.stackscriptData": data, "fields.region": drivers.Text("eu-west")}
	config.Observed.Baseline = drivers.Values{"stackscriptData": data, "region": drivers.Text("eu-west"), "image": drivers.Text("linode/retired")}
	config.Terms = []machineconfig.Term{exposedTerm}
	batch := creation(config)
	batch.Saved[0].Index.Search += "\n" + data.String()
	batch.Events[0].MachineConfigRef = &wire.ConfigRef{Kind: "LinodeConfig", Name: config.ID.Name}
	batch.Events[0].Changes = []wire.Change{{Field: "region", To: drivers.Text("eu-west")}, {Field: "stackscriptData", To: data}, {Field: "labels.team", To: drivers.Text("ledger")}}
	return batch
}

func toOneQueue(_ *core.Resources, events []*wire.Event) (messages []store.Message, _ error) {
	for _, event := range events {
		messages = append(messages, store.Message{Queue: "q", EventID: event.ID, Body: string(must(json.Marshal(map[string]any{"type": event.Type, "data": event})))})
	}
	return messages, nil
}

func wantNothingExposed(t *testing.T, db database, s *store.Store, configs int) {
	t.Helper()
	for query, kept := range map[string]string{
		`SELECT search FROM configs`: "linode/retired", `SELECT body FROM events`: "ledger", `SELECT args ->> 'body' FROM river_job`: "eu-west",
	} {
		texts := column[string](t, db.raw(), query)
		equal(t, "rows of "+query, len(texts), configs)
		for _, text := range texts {
			if strings.Contains(text, secret) || !strings.Contains(text, kept) {
				t.Fatalf("%s gives %s", query, text)
			}
		}
	}
	equal(t, "found by the secret", storedIDs(t, s, search(secret)), nil)
	equal(t, "found by its term", storedIDs(t, s, machineconfig.Query{Scope: everywhere, Terms: []machineconfig.TermTest{{AnyOf: []machineconfig.Term{exposedTerm}}}}), nil)
	equal(t, "found by a default", len(storedIDs(t, s, search("retired"))), configs)
}

func TestAnUpgradeMasksAndIndexesWhatIsStoredHoweverItIsRun(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		const configs = 210 // more than one chunk
		db.route = toOneQueue
		s := db.open()
		outbox := must(s.NewOutbox(nil))
		var batches []any
		for i := range configs {
			batches = append(batches, exposing(fmt.Sprintf("team-a/n%03d", i)))
		}
		commit(t, s, batches...)
		equal(t, "found before", len(storedIDs(t, s, search(secret))), configs)
		deliveries := must(outbox.List(t.Context(), "q", 0, 1000))

		interrupted := db.open()
		ctx, interrupt := context.WithCancel(t.Context())
		commits := 0
		stop := interrupted.Subscribe(func(notice core.Notice) {
			if !notice.Unknown {
				if commits++; commits == 2 {
					interrupt()
				}
			}
		})
		wantError(t, interrupted.Upgrade(ctx, tables), "index and mask")
		stop()
		interrupt()
		var replicas sync.WaitGroup
		for _, replica := range []*store.Store{db.open(), db.open()} {
			replicas.Go(func() {
				if err := replica.Upgrade(t.Context(), tables); err != nil {
					t.Error(err)
				}
			})
		}
		replicas.Wait()

		wantNothingExposed(t, db, s, configs)
		equal(t, "deliveries", must(outbox.List(t.Context(), "q", 0, 1000)), deliveries)
		want := batches[0].(*machineconfig.Batch).Saved[0].Config
		got := get(t, s, want.ID)
		want.Terms, want.Version = got.Terms, 2
		equal(t, "the config", got, want)
		equal(t, "bundles", column[int](t, db.raw(), `SELECT COUNT(DISTINCT bundle) FROM bundled_terms`), []int{1})
	})
}

func TestAnUpgradeRunsAgainOnlyForOtherDriversOrAfterAnotherReleasesWrite(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		db.route = toOneQueue
		s, ctx := db.open(), t.Context()
		check(t, s.Upgrade(ctx, tables))
		commit(t, s, exposing("team-a/first"))
		check(t, s.Upgrade(ctx, tables))
		equal(t, "saves while all is up to date", get(t, s, idOf("team-a/first")).Version, 1)

		// The first release does not know this column, and leaves it behind as it adds events.
		must(db.raw().Exec(`UPDATE installation SET last_writer = ''`))
		commit(t, s, exposing("team-a/second"))
		check(t, s.Upgrade(ctx, tables))
		wantNothingExposed(t, db, s, 2)

		check(t, s.Upgrade(ctx, drivers.NewCatalog([]drivers.Schema{{RancherName: "linode", Active: true, Fields: map[string]drivers.SchemaField{
			"region": {Type: drivers.TypeString, Password: true},
		}}})))
		equal(t, "found by what Rancher now calls a password", storedIDs(t, s, search("eu-west")), nil)
		equal(t, "its change", must(s.Events(ctx, allEvents))[0].Changes[0].To, drivers.Text(drivers.Masked))
	})
}

func TestAnUpgradeMasksTheStepsOfStagedChanges(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		s, config := db.open(), exposing("team-a/web")
		staged := stagedChange("chg_a", wire.ChangeRunning, wire.StepWaiting)
		staged.Steps[0].Changes = config.Events[0].Changes
		commit(t, s, config, staged)
		check(t, s.Upgrade(t.Context(), tables))
		staged.Steps[0].Changes[1].To = drivers.Text(drivers.Masked)
		equal(t, "steps", must(s.Steps(t.Context(), "chg_a")), staged.Steps)
	})
}

func TestAnUpgradeLeavesNoMaskedValueInASQLiteFile(t *testing.T) {
	t.Parallel()
	db := newDatabase(t, "")
	s := db.open()
	must(s.NewOutbox(nil))
	commit(t, s, exposing("team-a/pruned"))
	check(t, s.Prune(t.Context(), time.Now().Add(time.Hour), time.Minute))
	commit(t, s, exposing("team-a/kept"))
	check(t, s.Upgrade(t.Context(), tables))
	check(t, s.Close())
	for _, file := range must(filepath.Glob(filepath.Join(db.dir, "*"))) {
		if bytes.Contains(must(os.ReadFile(file)), []byte(secret)) {
			t.Errorf("%s still holds it", file)
		}
	}
}
