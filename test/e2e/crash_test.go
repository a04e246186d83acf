//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func TestAKillAtAnyPointOfAWriteHasItsEffectOnce(t *testing.T) {
	t.Parallel()
	rancher := sandboxtest.Memory(t)
	server := apptest.StartProcess(t, apptest.Settings(t, "", rancher))

	// killDuring sends a request, and kills the server when Rancher gets the write that follows from it.
	killDuring := func(method string, carriedOut bool, request func()) {
		reached, killed := make(chan struct{}), make(chan struct{})
		var first atomic.Bool
		rancher.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method != method || first.Swap(true) {
				next.ServeHTTP(w, r)
				return
			}
			if carriedOut {
				next.ServeHTTP(httptest.NewRecorder(), r)
			}
			close(reached)
			<-killed
			panic(http.ErrAbortHandler)
		})
		release := rancher.HoldWatches()
		request()
		<-reached
		server.Kill()
		close(killed)
		release()
		server.Restart()
	}

	for _, carriedOut := range []bool{false, true} {
		before := len(rancher.Journal())
		var config *wire.MachineConfig
		killDuring("POST", carriedOut, func() { config = server.Do("POST", "/machine-configs", ec2("a", nil)).Want(201).Config() })
		server.AwaitState(config, wire.StateReady, "")
		rancher.Settle()
		killDuring("PATCH", carriedOut, func() { server.Do("PATCH", apptest.Path(config), ec2Patch(object{"ami": "ami-2"})).Want(200) })
		equal(t, "the ami", server.AwaitState(config, wire.StateReady, "").Status.Effective["ami"], text("ami-2"))
		killDuring("DELETE", carriedOut, func() { server.Do("DELETE", apptest.Path(config), nil).Want(202) })
		testenv.Eventually(t, "the deletion", func() bool { return server.Do("GET", apptest.Path(config), nil).Status == 404 })

		var landed []string
		for _, write := range rancher.Journal()[before:] {
			if write.Status < 300 {
				landed = append(landed, write.Method)
			}
		}
		equal(t, "the writes that landed", landed, []string{"POST", "PATCH", "DELETE"})
	}
}

func TestKillsUnderLoadLoseAndDuplicateNothing(t *testing.T) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, databaseURL string) {
		rancher := sandboxtest.Memory(t)
		server := apptest.StartProcess(t, apptest.Settings(t, databaseURL, rancher))
		const clients, each, kills = 4, 50, 3
		var answered atomic.Int32
		var all sync.WaitGroup
		for client := range clients {
			all.Go(func() {
				for i := range each {
					name := fmt.Sprintf("c%d-%d", client, i)
					testenv.Eventually(t, "an answer", func() bool {
						reply, err := server.Try("POST", "/machine-configs", ec2(name, nil), "Idempotency-Key", name)
						return err == nil && reply.Status == 201
					})
					answered.Add(1)
				}
			})
		}
		for kill := range kills {
			testenv.Eventually(t, "some load", func() bool { return answered.Load() > int32(kill*40+10) })
			server.Kill()
			server.Restart()
		}
		all.Wait()

		var configs []*wire.MachineConfig
		testenv.Eventually(t, "all to be Ready", func() bool {
			configs = server.Do("GET", "/machine-configs?limit=1000&state=Ready", nil).Want(200).Configs()
			return len(configs) >= clients*each
		})
		equal(t, "stored configs", len(server.Do("GET", "/machine-configs?limit=1000", nil).Configs()), clients*each)
		objects, err := rancher.List(ec2Kind, namespace)
		if err != nil {
			t.Fatal(err)
		}
		requests := map[string]bool{}
		for _, live := range objects {
			name := live["metadata"].(object)["name"].(string)
			requests[name[:strings.LastIndex(name, "-")]] = true
		}
		equal(t, "objects, and the requests that they stand for", []int{len(objects), len(requests)}, []int{clients * each, clients * each})
	})
}

func TestARepairIsAuditedThoughTheServerDiesBeforeItsReply(t *testing.T) {
	t.Parallel()
	rancher := sandboxtest.Memory(t)
	server := apptest.StartProcess(t, apptest.Settings(t, "", rancher))
	config := server.Create(ec2("a", nil))
	rancher.Settle()
	repaired, killed := make(chan struct{}), make(chan struct{})
	rancher.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != "PATCH" {
			next.ServeHTTP(w, r)
			return
		}
		next.ServeHTTP(httptest.NewRecorder(), r)
		close(repaired)
		<-killed
	})
	if _, err := rancher.Patch(ec2Kind, namespace, config.Name, object{"ami": "ami-2"}); err != nil {
		t.Fatal(err)
	}
	<-repaired
	server.Kill()
	close(killed)
	server.Restart()

	events := func(kind wire.EventType) []wire.Event {
		return apptest.Decode[wire.List[wire.Event]](server.Do("GET", "/events?type="+string(kind), nil).Want(200)).Items
	}
	testenv.Eventually(t, "the repair's event", func() bool { return len(events(wire.EventRepaired)) > 0 })
	server.Do("POST", apptest.Path(config)+"/sync?wait=60s", nil).Want(200)
	equal(t, "the events of each kind", []int{len(events(wire.EventDrifted)), len(events(wire.EventRepaired))}, []int{1, 1})
	equal(t, "the repair", events(wire.EventRepaired)[0].Changes, []wire.Change{{Field: "ami", From: text("ami-2"), To: text("ami-1")}})
}
