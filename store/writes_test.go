package store_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/store"
	"github.com/paddock/paddock/test/testenv"
)

func TestConcurrentWritesOnTwoReplicasLoseNothingAndEventsShowInCommitOrder(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		const writers, each = 8, 20
		replicas := []*store.Store{db.open(), db.open()}
		config := create(t, replicas[0], "team-a/counter")
		var writing sync.WaitGroup
		defer writing.Wait()
		for i := range writers {
			writing.Go(func() {
				for range each {
					if err := replicas[i%2].Write(t.Context(), increment(config.ID)); err != nil {
						t.Error(err)
					}
				}
			})
		}

		// A follower that goes on from the last event it saw must never pass over one.
		following := allEvents
		following.Past = 1
		testenv.Eventually(t, "every event", func() bool {
			for _, event := range must(replicas[1].Events(t.Context(), following)) {
				if following.Past++; event.Sequence != following.Past || event.Generation != following.Past {
					t.Fatalf("event %d, of serial %d, came in place %d", event.Sequence, event.Generation, following.Past)
				}
			}
			return following.Past == 1+writers*each
		})
		equal(t, "serial", get(t, replicas[0], config.ID).Serial, 1+writers*each)
	})
}

// together queues the writes in order while the store is busy, so that they share a transaction.
// A machine that stalls may part them, which no outcome may depend on.
func together(t *testing.T, s *store.Store, writes ...prepare) []error {
	release := occupy(t, s)
	errs := make([]error, len(writes))
	var writing sync.WaitGroup
	for i, write := range writes {
		writing.Go(func() { errs[i] = s.Write(t.Context(), write) })
		testenv.Eventually(t, "the write to queue", func() bool { return s.Queued() == i+1 })
	}
	release()
	writing.Wait()
	return errs
}

// occupy keeps the store's writer busy until release is called, and then lets its group end.
func occupy(t *testing.T, s *store.Store) (release func()) {
	entered, released := make(chan struct{}), make(chan struct{})
	go s.Write(t.Context(), deciding(func(context.Context, machineconfig.Reader) (*machineconfig.Batch, error) { //nolint:errcheck // it writes nothing
		close(entered)
		<-released
		return nil, nil
	}))
	<-entered
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return release
}

func TestAWriteThatFailsDoesNotHarmThoseThatShareItsCommit(t *testing.T) {
	refusal := core.Errorf(wire.CodeInvalid, "refused")
	halfMade := creation(newConfig("team-a/half"))
	halfMade.Saved = append(halfMade.Saved, machineconfig.Saved{})
	for name, failing := range map[string]prepare{
		"refusal": deciding(func(context.Context, machineconfig.Reader) (*machineconfig.Batch, error) {
			return creation(newConfig("team-a/refused")), refusal
		}),
		"panic": deciding(func(context.Context, machineconfig.Reader) (*machineconfig.Batch, error) { panic("a bug") }),
		"name that is taken": deciding(func(context.Context, machineconfig.Reader) (*machineconfig.Batch, error) {
			return creation(newConfig("team-a/before")), nil
		}),
		"malformed batch": giving(halfMade),
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, db database) {
				s, before := db.open(), newConfig("team-a/before")
				errs := together(t, s, giving(creation(before)), increment(before.ID), failing, increment(before.ID), giving(creation(newConfig("team-a/after"))))
				if errs[2] == nil || name == "refusal" && !errors.Is(errs[2], refusal) {
					t.Errorf("the failing write gave %v", errs[2])
				}
				check(t, errors.Join(slices.Delete(errs, 2, 3)...))
				equal(t, "configs", storedIDs(t, s, everything), []string{"team-a/after", "team-a/before"})
				stored := get(t, s, before.ID)
				equal(t, "the first config", []any{stored.UID, stored.Serial}, []any{before.UID, int64(3)})
				equal(t, "events", column[int](t, db.raw(), `SELECT sequence FROM events ORDER BY 1`), []int{1, 2, 3, 4})
			})
		})
	}
}

func TestWaitingWritesShareACommitAndSeeOneAnother(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		s := db.open()
		var commits, round atomic.Int32
		defer s.Subscribe(func(notice core.Notice) {
			if len(notice.Changed[machineconfig.TopicSaved]) > 0 {
				commits.Add(1)
			}
		})()
		// Each names its config for the number that it finds, so one that missed another would collide.
		next := deciding(func(ctx context.Context, r machineconfig.Reader) (*machineconfig.Batch, error) {
			ids, err := r.FindIDs(ctx, everything)
			return creation(newConfig(fmt.Sprint("team-a/n", len(ids)))), err
		})
		testenv.Eventually(t, "four writes to take fewer commits", func() bool {
			commits.Store(0)
			check(t, errors.Join(together(t, s, next, next, next, next)...))
			equal(t, "configs", len(storedIDs(t, s, everything)), 4*int(round.Add(1)))
			return commits.Load() < 4
		})
	})
}

func TestARandomNameThatIsTakenIsDrawnAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		s, draws := db.open(), 0
		create(t, s, "team-a/n1")
		check(t, s.Write(t.Context(), deciding(func(context.Context, machineconfig.Reader) (*machineconfig.Batch, error) {
			draws++
			return creation(newConfig(fmt.Sprint("team-a/n", draws))), nil
		})))
		equal(t, "configs", storedIDs(t, s, everything), []string{"team-a/n1", "team-a/n2"})
	})
}

func TestAWriteThatIsGivenUpWhileWaitingIsNeverStored(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		s := db.open()
		release := occupy(t, s)
		ctx, cancel := context.WithCancel(t.Context())
		result := make(chan error)
		go func() { result <- s.Write(ctx, giving(creation(newConfig("team-a/abandoned")))) }()
		testenv.Eventually(t, "the write to queue", func() bool { return s.Queued() == 1 })
		cancel()
		wantUnavailable(t, <-result)
		release()
		create(t, s, "team-a/next")
		equal(t, "configs", storedIDs(t, s, everything), []string{"team-a/next"})
	})
}

func TestAWriteThatHasBegunReportsItsOutcomeThoughItsCallerLeaves(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		s := db.open()
		ctx, cancel := context.WithCancel(t.Context())
		check(t, s.Write(ctx, deciding(func(context.Context, machineconfig.Reader) (*machineconfig.Batch, error) {
			cancel()
			return creation(newConfig("team-a/web")), nil
		})))
		equal(t, "configs", storedIDs(t, s, everything), []string{"team-a/web"})
	})
}

func TestAClosedStoreIsUnavailable(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		s := db.open()
		check(t, s.Close())
		wantUnavailable(t, s.Write(t.Context(), giving(creation(newConfig("team-a/web")))))
		wantUnavailable(t, s.Ping(t.Context()))
	})
}

func TestWritesOfOneConfigInOneTransactionKeepTheirOrder(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		s := db.open()
		twice, removed := newConfig("team-a/twice"), newConfig("team-a/removed")
		removed.Terms = []machineconfig.Term{1}
		saving := func(version int64) prepare {
			next := twice.Clone()
			next.Version = version
			return giving(&machineconfig.Batch{Saved: []machineconfig.Saved{{Config: next}}})
		}
		check(t, errors.Join(together(t, s, giving(creation(twice)), saving(2), saving(3),
			giving(creation(removed)), giving(&machineconfig.Batch{Removed: []*machineconfig.Config{removed}}))...))

		equal(t, "the configs", storedIDs(t, s, everything), []string{"team-a/twice"})
		equal(t, "the version", get(t, s, twice.ID).Version, 3)
		equal(t, "the terms", column[int](t, db.raw(), `SELECT COUNT(*) FROM config_terms`), []int{0})
	})
}

func TestWritesWorkWhereAPoolerHidesTheParametersTypes(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		if db.url != "" {
			db.url += "&default_query_exec_mode=exec"
		}
		s := db.open()
		config := create(t, s, "team-a/web")
		check(t, s.Write(t.Context(), increment(config.ID)))
		equal(t, "the serial", get(t, s, config.ID).Serial, 2)
	})
}
