//go:build unix

package app_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func leads(p *apptest.Process) bool { return scrape(p.Client)["paddock_leader"] == 1 }

// leaderFirst waits for a leader, and moves it to the front.
func leaderFirst(t testing.TB, replicas []*apptest.Process) {
	t.Helper()
	testenv.Eventually(t, "a leader", func() bool {
		at := slices.IndexFunc(replicas, leads)
		if at >= 0 {
			replicas[0], replicas[at] = replicas[at], replicas[0]
		}
		return at >= 0
	})
}

func startPair(t testing.TB, databaseURL string) (leader, follower *apptest.Process, rancher *sandbox.Rancher) {
	rancher = sandboxtest.Memory(t)
	replicas := apptest.StartProcesses(t, apptest.Settings(t, databaseURL, rancher), 2)
	leaderFirst(t, replicas)
	return replicas[0], replicas[1], rancher
}

func wantObjects(t *testing.T, rancher *sandbox.Rancher, want int) {
	t.Helper()
	if objects := must(rancher.List(dropletKind, "")); len(objects) != want {
		t.Errorf("Rancher has %d objects, want %d", len(objects), want)
	}
}

func TestAnAcceptedWriteOutlivesItsProcess(t *testing.T) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, databaseURL string) {
		server := apptest.StartProcess(t, apptest.Settings(t, databaseURL, nil))
		config := accept(server.Client, "web")
		server.Kill()
		server.Restart()
		server.Get(config)
	})
}

func TestEveryReplicaServesRequestsAndWaitsWhileOneReconciles(t *testing.T) {
	t.Parallel()
	rancher := sandboxtest.Memory(t)
	replicas := apptest.StartProcesses(t, apptest.Settings(t, testenv.PostgresURL(t), rancher), 3)
	for i, replica := range replicas {
		next, key := replicas[(i+1)%3], fmt.Sprint("key-", i)
		config := replica.Do("POST", "/machine-configs?wait=60s", droplet("web"), "Idempotency-Key", key)
		wantCreated(t, config, wire.StateReady)
		repeated := next.Do("POST", "/machine-configs", droplet("web"), "Idempotency-Key", key).Want(http.StatusCreated).Config()
		if repeated.ID != next.Get(config.Config()).ID {
			t.Errorf("repeated on another replica, the create of %s made %s", config.Config().ID, repeated.ID)
		}
	}
	wantObjects(t, rancher, 3)
	if writes := rancher.Stats().Writes; writes != 3 {
		t.Errorf("Rancher was sent %d writes, want 3", writes)
	}
	leaderFirst(t, replicas)
	if slices.ContainsFunc(replicas[1:], leads) {
		t.Error("two replicas lead")
	}
}

func isCreate(r *http.Request) bool { return r.Method == http.MethodPost }

func TestAnotherReplicaFinishesWhatAKilledLeaderBegan(t *testing.T) {
	t.Parallel()
	databaseURL := testenv.PostgresURL(t)
	leader, follower, rancher := startPair(t, databaseURL)
	awaitArrival, release := holdFirst(t, rancher, isCreate)
	waiting := waitingCreate(t, follower.Client, "web")
	awaitArrival()
	leader.Kill()
	// The database's clock bounds the takeover, however busy this machine is. Replicas ask twice a second.
	if left := leaseLeft(t, databaseURL); left > 9*time.Second {
		t.Errorf("the dead leader's lease lasts another %s", left)
	}
	release()
	wantCreated(t, <-waiting, wire.StateReady)
	wantObjects(t, rancher, 1)
}

// leaseLeft gives how long the lease still lasts.
func leaseLeft(t *testing.T, databaseURL string) (left time.Duration) {
	conn := must(pgx.Connect(t.Context(), databaseURL))
	defer conn.Close(t.Context())
	check(t, conn.QueryRow(t.Context(), `SELECT expires_at - clock_timestamp() FROM leases`).Scan(&left))
	return left
}

func TestATerminatedLeaderHandsOverBeforeItHasDrained(t *testing.T) {
	t.Parallel()
	leader, follower, _ := startPair(t, testenv.PostgresURL(t))
	finish := beginCreate(t, leader.Client, "slow")
	leader.Signal(syscall.SIGTERM)
	awaitRefusal(t, leader.Client)
	follower.Create(droplet("meanwhile"))
	if status := finish(); status != http.StatusCreated {
		t.Fatalf("the request in progress was answered %d", status)
	}
	leader.AwaitExit()
	follower.AwaitState(follower.Do("GET", "/machine-configs?q=slow", nil).Configs()[0], wire.StateReady, "")
}

func TestAPausedLeaderWritesNothingWhenItWakes(t *testing.T) {
	t.Parallel()
	leader, follower, rancher := startPair(t, testenv.PostgresURL(t))
	follower.Create(droplet("first"))
	// It is stopped at its last read before a create, which no resourceVersion could make Rancher refuse.
	awaitArrival, release := holdFirst(t, rancher, func(r *http.Request) bool {
		return strings.HasSuffix(r.URL.Path, "/namespaces/"+wire.DefaultNamespace)
	})
	config := accept(follower.Client, "second")
	awaitArrival()
	leader.Pause()
	release()

	follower.AwaitState(config, wire.StateReady, "")
	follower.Do("DELETE", apptest.Path(config)+"?wait=60s", nil).Want(http.StatusAccepted)
	wantObjects(t, rancher, 1)
	before := rancher.Stats().Writes
	leader.Resume()
	testenv.Eventually(t, "it to step down", func() bool { return !leads(leader) })
	rancher.Settle()
	if writes := rancher.Stats().Writes - before; writes != 0 {
		t.Errorf("it sent Rancher %d writes", writes)
	}
	leader.Create(droplet("third"))
	wantObjects(t, rancher, 2)
}

func TestADatabaseRestartGives503sAndThenRecovery(t *testing.T) {
	t.Parallel()
	database := testenv.StartPostgres(t, false)
	leader, follower, rancher := startPair(t, database.URL)
	config := follower.Create(droplet("before"))

	database.Stop()
	for _, replica := range []*apptest.Process{leader, follower} {
		for _, reply := range []*apptest.Reply{replica.Do("GET", apptest.Path(config), nil), replica.Do("POST", "/machine-configs", droplet("during"))} {
			if reply.Refused(http.StatusServiceUnavailable, wire.CodeUnavailable); reply.Header.Get("Retry-After") == "" {
				t.Error("a 503 has no Retry-After")
			}
		}
		alive, _ := fetch(t, replica.URL+"/healthz")
		if ready, _ := fetch(t, replica.URL+"/readyz"); alive != http.StatusOK || ready != http.StatusServiceUnavailable {
			t.Errorf("/healthz answered %d and /readyz %d", alive, ready)
		}
	}
	testenv.Eventually(t, "the metrics to show the outage, and no counts", func() bool {
		series := scrape(leader.Client)
		up, reported := series["paddock_database_up"]
		_, counted := series[`paddock_configs{state="Ready"}`]
		return reported && up == 0 && !counted && series["paddock_leader"] == 0
	})

	database.Start()
	for _, replica := range []*apptest.Process{leader, follower} {
		replica.AwaitReady()
		replica.Create(droplet("after"))
	}
	wantObjects(t, rancher, 3)
}

// BenchmarkTakeover times a create on a follower, from a signal to the leader until the config is Ready.
func BenchmarkTakeover(b *testing.B) {
	for name, signal := range map[string]syscall.Signal{"SIGKILL": syscall.SIGKILL, "SIGTERM": syscall.SIGTERM} {
		b.Run(name, func(b *testing.B) {
			leader, follower, _ := startPair(b, testenv.PostgresURL(b))
			var slowest time.Duration
			for b.Loop() {
				began := time.Now()
				leader.Signal(signal)
				testenv.Eventually(b, "the takeover", func() bool { return leads(follower) })
				follower.Create(droplet("web"))
				slowest = max(slowest, time.Since(began))
				b.StopTimer()
				leader.Kill()
				leader.Restart()
				leader, follower = follower, leader
				b.StartTimer()
			}
			b.ReportMetric(slowest.Seconds(), "slowest-s")
		})
	}
}
