package store_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/seal"
	"github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/store"
	"github.com/paddock/paddock/test/testenv"
)

func TestReplicasThatStartTogetherShareOneInstallation(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		installations := make([]string, 6)
		var starting sync.WaitGroup
		for i := range installations {
			starting.Go(func() {
				s, err := store.Open(t.Context(), db.options())
				if err == nil {
					installations[i], err = s.Installation(), s.Close()
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		starting.Wait()
		equal(t, "installations", slices.Compact(installations), []string{db.open().Installation()})
	})
}

func TestAWrongKeyStopsStartUpAndChangesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		config := create(t, db.open(), "team-a/web")
		db.withKeys(seal.GenerateKey()).refusesToOpen("encrypted with key id " + db.options().Keys.IDs()[0])
		equal(t, "config", get(t, db.open(), config.ID), config)
	})
}

func TestASchemaNewerThanTheProgramStopsStartUp(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		db.open()
		must(db.raw().Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)`))
		db.refusesToOpen("schema version 9999")
	})
}

// notices gathers what a store's subscribers hear.
type notices struct {
	mu    sync.Mutex
	heard []core.Notice
}

func listen(t *testing.T, s *store.Store) *notices {
	n := &notices{}
	t.Cleanup(s.Subscribe(func(notice core.Notice) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.heard = append(n.heard, notice)
	}))
	return n
}

func (n *notices) take() []core.Notice {
	n.mu.Lock()
	defer n.mu.Unlock()
	heard := n.heard
	n.heard = nil
	return heard
}

// awaitLink writes until the listener hears of a write.
func (n *notices) awaitLink(t *testing.T, writer *store.Store) {
	t.Helper()
	n.take()
	testenv.Eventually(t, "a notice from the other replica", func() bool {
		_ = writer.Write(t.Context(), giving(creation(newConfig("probes/"+core.NewID())))) // a failure shows as no notice
		return slices.ContainsFunc(n.take(), func(notice core.Notice) bool {
			return len(notice.Changed[machineconfig.TopicSaved]) > 0 && notice.Changed[machineconfig.TopicSaved][0].Namespace == "probes" && len(notice.Changed[machineconfig.TopicUnseen]) > 0 && notice.Events
		})
	})
}

func TestACommitIsAnnouncedToItsOwnReplicaBeforeWriteReturns(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		s := db.open()
		heard := listen(t, s)
		config := create(t, s, "team-a/web")
		commit(t, s)
		known := slices.DeleteFunc(heard.take(), func(notice core.Notice) bool { return notice.Unknown })
		equal(t, "notices", known, []core.Notice{{Changed: map[core.Topic][]wire.ID{machineconfig.TopicSaved: {config.ID}, machineconfig.TopicUnseen: {config.ID}}, Events: true}})
	})
}

func TestACommitTooLargeToAnnounceWakesOtherReplicasForEverything(t *testing.T) {
	t.Parallel()
	db := newDatabase(t, testenv.PostgresURL(t))
	writer, heard, large := db.open(), listen(t, db.open()), &machineconfig.Batch{}
	heard.awaitLink(t, writer)
	for i := range 400 {
		large.Saved = append(large.Saved, creation(newConfig(fmt.Sprint("team-a/n", i))).Saved...)
	}
	commit(t, writer, large)
	testenv.Eventually(t, "the notice", func() bool {
		return slices.ContainsFunc(heard.take(), func(notice core.Notice) bool { return notice.Unknown })
	})
}

// candidate is a replica that wants to lead.
type candidate struct {
	leading atomic.Bool
	stop    func()
}

func stand(t *testing.T, s *store.Store, leaders *atomic.Int32) *candidate {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	c := &candidate{stop: func() { cancel(); running.Wait() }}
	t.Cleanup(c.stop)
	running.Go(func() {
		s.Lead(ctx, func(ctx context.Context, held func() bool) {
			if leaders.Add(1) > 1 {
				t.Error("two replicas lead at once")
			}
			c.leading.Store(held())
			<-ctx.Done()
			c.leading.Store(false)
			leaders.Add(-1)
		})
	})
	return c
}

func TestOneReplicaLeadsUntilItStops(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		var leaders atomic.Int32
		stores := []*store.Store{db.open(), db.open(), db.open()}
		candidates := []*candidate{stand(t, stores[0], &leaders), stand(t, stores[1], &leaders), stand(t, stores[2], &leaders)}
		for len(candidates) > 0 {
			at := -1
			testenv.Eventually(t, "a leader", func() bool {
				at = slices.IndexFunc(candidates, func(c *candidate) bool { return c.leading.Load() })
				return at >= 0
			})
			candidates[at].stop()
			candidates = slices.Delete(candidates, at, at+1)
		}
		if db.url != "" {
			equal(t, "leases left to run out", column[string](t, db.raw(), `SELECT holder FROM leases`), nil)
		}
	})
}

func TestALeaderWhoseLeaseIsTakenStopsAndLeadsAgainWhenThatRunsOut(t *testing.T) {
	t.Parallel()
	db := newDatabase(t, testenv.PostgresURL(t))
	c := stand(t, db.open(), new(atomic.Int32))
	testenv.Eventually(t, "it to lead", c.leading.Load)
	must(db.raw().Exec(`UPDATE leases SET holder = 'another', expires_at = now() + interval '1 hour'`))
	testenv.Eventually(t, "it to stop", func() bool { return !c.leading.Load() })
	equal(t, "holder", column[string](t, db.raw(), `SELECT holder FROM leases`), []string{"another"})
	must(db.raw().Exec(`UPDATE leases SET expires_at = now()`))
	testenv.Eventually(t, "it to lead again", c.leading.Load)
}

func TestAStoreIsUnavailableWhileItsDatabaseIsDownAndThenRecovers(t *testing.T) {
	t.Parallel()
	server := testenv.StartPostgres(t, true)
	db := newDatabase(t, server.URL)
	s, heard := db.open(), listen(t, db.open())
	c, before := stand(t, s, new(atomic.Int32)), everyRecord("team-a/before")
	testenv.Eventually(t, "it to lead", c.leading.Load)
	commit(t, s, before.all()...)

	server.Crash()
	_, err := s.Find(t.Context(), everything)
	wantUnavailable(t, err)
	_, err = s.Resources(t.Context())
	wantUnavailable(t, err)
	wantUnavailable(t, s.Ping(t.Context()))
	wantUnavailable(t, s.Write(t.Context(), giving(creation(newConfig("team-a/during")))))
	testenv.Eventually(t, "its lease to run out", func() bool { return !c.leading.Load() })

	server.Start()
	heard.awaitLink(t, s)
	testenv.Eventually(t, "it to lead again", c.leading.Load)
	holds(t, s, before)
	equal(t, "the refused write", get(t, s, idOf("team-a/during")), nil)
}
