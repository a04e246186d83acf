package e2e

import (
	"database/sql"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/store"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func TestConfigsOutliveTheCleanUpAndTheGarbageCollector(t *testing.T) {
	kube := testenv.StartKube(t)
	s := startOn(t, "", sandboxtest.On(t, kube))
	kube.CollectGarbage(t)
	config := s.Create(ec2("a", nil))
	uid := uidOf(s.live(config))
	s.must(s.rancher.Create(ec2Kind, namespace, "unowned", object{}))
	deleted, err := s.rancher.Cleanup()
	s.ok(err)
	equal(t, "what the clean-up took", deleted, []string{namespace + "/unowned"})

	// Once the collector has taken an object whose owner's UID is wrong, it has looked at ours too.
	stale := []object{{"apiVersion": "v1", "kind": "Namespace", "name": namespace, "uid": "00000000-0000-4000-8000-000000000000"}}
	s.must(s.rancher.Create(ec2Kind, namespace, "stale", object{"metadata": object{"ownerReferences": stale}}))
	testenv.Eventually(t, "the collector", func() bool {
		return !s.exists(&wire.MachineConfig{Kind: ec2Kind, FleetNamespace: namespace, Name: "stale"})
	})
	equal(t, "the object's UID", uidOf(s.live(config)), uid)
}

func TestADeletedObjectIsRestoredWithTheValuesLastSeen(t *testing.T) {
	onBothEngines(t, func(t *testing.T, s *stack) {
		config := s.createInUse("a")
		s.outsideEdit(config, object{"rootSize": "40", "securityGroup": []string{}})
		before := fieldsOf(s.live(config))
		s.ok(s.rancher.AddField(ec2Kind, sandbox.Field{Name: "sshUser", Default: text("a-new-default")}))
		s.AwaitState(config, wire.StateDrifted, "")
		s.awaitWatching(config)

		s.ok(s.rancher.Delete(ec2Kind, namespace, config.Name))
		s.awaitEvent(config, wire.EventRestored)
		equal(t, "the fields", fieldsOf(s.live(config)), before)
		equal(t, "drifted fields", len(s.AwaitState(config, wire.StateDrifted, "").Status.Drift), 2)
	})
}

// awaitWatching returns once the watch has delivered a new change. A change of the kind's schema
// ends its watch a moment later, so it takes changes until they have flowed for a while.
func (s *stack) awaitWatching(config *wire.MachineConfig) {
	s.t.Helper()
	for range 3 {
		s.outsideEdit(config, object{"metadata": object{"annotations": object{"poke": core.NewID()}}})
		version := s.live(config)["metadata"].(object)["resourceVersion"]
		s.Await(config, "to follow Rancher", func(now *wire.MachineConfig) bool { return now.ResourceVersion == version })
	}
}

func TestADeletionThatTheWatchMissedHoldsAConfigInUse(t *testing.T) {
	onBothEngines(t, func(t *testing.T, s *stack) {
		used, unused := s.createInUse("a"), s.Create(ec2("b", nil))
		s.Stop()
		for _, config := range []*wire.MachineConfig{used, unused} {
			s.ok(s.rancher.Delete(ec2Kind, namespace, config.Name))
		}
		s.Restart()
		s.awaitEvent(unused, wire.EventRestored)
		s.AwaitState(used, wire.StateHeld, "not been watching")
		equal(t, "the object in use exists", s.exists(used), false)
		wantState(t, s.act(used, "rollout"), wire.StateReady)
		equal(t, "the ami", s.live(used)["ami"], "ami-1")
	})
}

func TestRequestsAreAcceptedDuringAFaultAndSayWhyTheyWait(t *testing.T) {
	t.Parallel()
	for fault, reason := range map[sandbox.Fault]string{
		sandbox.Down: "RancherUnreachable", sandbox.ServerError: "RancherUnreachable", sandbox.Unauthorized: "TokenRefused",
		sandbox.Forbidden: "Forbidden", sandbox.PageNotFound: "", sandbox.Throttle: "Throttled", sandbox.Stall: "Queued",
	} {
		t.Run(string(fault), func(t *testing.T) {
			s := start(t)
			settled, deleted := s.createInUse("settled"), s.Create(ec2("deleted", nil))
			uid := uidOf(s.live(settled))
			s.rancher.SetFault(fault)
			s.rancher.CutWatches()
			s.Do("DELETE", apptest.Path(deleted), nil).Want(202)
			waiting := s.Do("POST", "/machine-configs", ec2("waiting", nil)).Want(201).Config()
			waiting = s.Await(waiting, "to say why it waits", func(now *wire.MachineConfig) bool {
				said := now.Status.Conditions[0].Reason
				return said == reason || reason == "" && said != "Queued"
			})
			wantState(t, waiting, wire.StatePending)
			wantState(t, s.Get(settled), wire.StateReady)
			wantState(t, s.Get(deleted), wire.StateDeleting)

			s.rancher.SetFault(sandbox.Healthy)
			s.AwaitState(waiting, wire.StateReady, "")
			s.awaitGone(deleted)
			equal(t, "the settled config's object", uidOf(s.live(settled)), uid)
			equal(t, "its events", s.events(settled), []wire.EventType{wire.EventCreated, wire.EventReady})
			equal(t, "writes that reached Rancher", len(s.rancher.Journal()), 4)
		})
	}
}

func TestAConfigMadeDuringAKnownOutageSaysSoAtOnceAndRecovers(t *testing.T) {
	s := start(t)
	s.rancher.SetFault(sandbox.Down)
	s.Restart()
	s.AwaitState(s.Do("POST", "/machine-configs", ec2("first", nil)).Want(201).Config(), wire.StatePending, "server error")
	testenv.Eventually(t, "the outage to be known", func() bool { return strings.Contains(string(s.Do("GET", "/rancher", nil).Body), "server error") })
	config := s.Do("POST", "/machine-configs", object{"generateName": "unwatched-kind", "linodeConfig": object{}}).Want(201).Config()
	equal(t, "the reason in the first reply", config.Status.Conditions[0].Reason, wire.ReasonUnreachable)
	s.rancher.SetFault(sandbox.Healthy)
	s.AwaitState(config, wire.StateReady, "")
}

func TestWithoutARancherRequestsAreKeptUntilThereIsOne(t *testing.T) {
	t.Parallel()
	s := startOn(t, "", nil)
	config := s.Do("POST", "/machine-configs", ec2("a", nil)).Want(201).Config()
	mistake := s.Do("POST", "/machine-configs", ec2("b", nil)).Want(201).Config()
	s.AwaitState(config, wire.StatePending, "PADDOCK_RANCHER_URL")
	s.Do("DELETE", apptest.Path(mistake), nil).Want(202)
	s.awaitGone(mistake)

	rancher := sandboxtest.Memory(t)
	s.Settings.RancherURL, s.Settings.RancherToken = rancher.URL+"/v3", rancher.Token()
	s.Restart()
	s.AwaitState(config, wire.StateReady, "")
	s.Stop()
}

func TestAMissingNamespaceIsNamedAndRecovers(t *testing.T) {
	onBothEngines(t, func(t *testing.T, s *stack) {
		request := ec2("a", nil)
		request["fleetNamespace"] = "team-new"
		// Only while Rancher cannot be asked is such a namespace accepted.
		end := s.outage()
		config := s.Do("POST", "/machine-configs", request).Want(201).Config()
		mistake := s.Do("POST", "/machine-configs", request).Want(201).Config()
		end()
		s.AwaitState(config, wire.StatePending, "team-new")
		s.Do("DELETE", apptest.Path(mistake), nil).Want(202)
		s.awaitGone(mistake)
		s.ok(s.rancher.AddNamespace("team-new"))
		s.AwaitState(config, wire.StateReady, "")
	})
}

func TestADeactivatedDriverLosesNothing(t *testing.T) {
	onBothEngines(t, func(t *testing.T, s *stack) {
		config := s.createInUse("a")
		before := fieldsOf(s.live(config))
		s.awaitWatching(config)
		s.ok(s.rancher.SetDriverActive(ec2Kind, false))
		later := s.Do("POST", "/machine-configs", ec2("b", nil)).Want(201).Config()
		s.AwaitState(config, wire.StatePending, "amazonec2")
		s.AwaitState(later, wire.StatePending, "amazonec2")

		s.ok(s.rancher.SetDriverActive(ec2Kind, true))
		s.AwaitState(later, wire.StateReady, "")
		s.AwaitState(config, wire.StateReady, "")
		equal(t, "the restored fields", fieldsOf(s.live(config)), before)
	})
}

func TestRestartsExpiredWatchesAndUpgradesWriteNothing(t *testing.T) {
	onBothEngines(t, func(t *testing.T, s *stack) {
		used, unused := s.patch(s.createInUse("a"), "", object{"driftPolicy": "enforce"}), s.Create(ec2("b", nil))
		writes := s.writesDuring(func() {
			s.Restart()
			s.ok(s.rancher.ExpireWatches())
			s.ok(s.rancher.AddField(ec2Kind, sandbox.Field{Name: "placementGroup", Default: text("spread")}))
			s.ok(s.rancher.AddField(ec2Kind, sandbox.Field{Name: "rootSize", Default: text("32")}))
			s.ok(s.rancher.RemoveField(ec2Kind, "retries"))
			s.Restart()
			for _, config := range []*wire.MachineConfig{used, unused} {
				s.Await(config, "to show the new field", func(now *wire.MachineConfig) bool { return now.Status.Effective["placementGroup"].IsSet() })
			}
		}, used, unused)
		equal(t, "writes", writes, 0)
		wantState(t, s.Get(used), wire.StateReady)
		wantState(t, s.Get(unused), wire.StateReady)
	})
}

func TestLostRepliesYieldExactlyOneObject(t *testing.T) {
	onBothEngines(t, func(t *testing.T, s *stack) {
		s.Create(ec2("first", nil))
		// With the watch held too, only the stored name and the marks can tell that a write landed.
		defer s.rancher.HoldWatches()()
		s.rancher.SetFault(sandbox.LoseReplies)
		config := s.Create(ec2("a", nil))
		wantState(t, s.patch(config, "", ec2Patch(object{"ami": "ami-2"})), wire.StateReady)
		objects, err := s.rancher.List(ec2Kind, namespace)
		s.ok(err)
		equal(t, "objects", len(objects), 2)
		s.Do("DELETE", apptest.Path(config), nil).Want(202)
		s.awaitGone(config)
		equal(t, "the object exists", s.exists(config), false)
	})
}

func TestARotatedTokenFileIsPickedUp(t *testing.T) {
	t.Parallel()
	rancher := sandboxtest.Memory(t)
	settings := apptest.Settings(t, "", rancher)
	settings.RancherToken, settings.RancherTokenFile = "", filepath.Join(t.TempDir(), "token")
	writeToken := func() {
		if err := os.WriteFile(settings.RancherTokenFile, []byte(rancher.Token()+"\r\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	writeToken()
	s := apptest.Start(t, settings)
	s.Create(ec2("a", nil))
	rancher.SetToken("token-new:rotated")
	config := s.Do("POST", "/machine-configs", ec2("b", nil)).Want(201).Config()
	s.AwaitState(config, wire.StatePending, "token")
	writeToken()
	s.AwaitState(config, wire.StateReady, "")
}

func TestAValueThatRancherDropsFailsTheConfig(t *testing.T) {
	onBothEngines(t, func(t *testing.T, s *stack) {
		s.Create(ec2("first", nil))
		// Paddock still believes in the field when it accepts the request.
		request := ec2("a", object{"httpTokens": "required"})
		request["suspended"] = true
		config := s.Do("POST", "/machine-configs", request).Want(201).Config()
		s.ok(s.rancher.RemoveField(ec2Kind, "httpTokens"))
		s.patch(config, "", object{"suspended": false})
		s.AwaitState(config, wire.StateFailed, "httpTokens")
		equal(t, "further writes", s.writesDuring(func() {
			s.Restart()
			s.outsideEdit(config, object{"metadata": object{"labels": object{"a": "b"}}})
			s.awaitWatching(config)
		}), 0)

		s.ok(s.rancher.AddField(ec2Kind, sandbox.Field{Name: "httpTokens"}))
		before := len(s.events(config))
		wantState(t, s.act(config, "sync"), wire.StateReady)
		equal(t, "httpTokens", s.live(config)["httpTokens"], "required")
		s.act(config, "sync")
		equal(t, "the events of both syncs", s.events(config)[before:], []wire.EventType{wire.EventUpdated, wire.EventReady, wire.EventReady})
	})
}

func answerStatus(w http.ResponseWriter, code int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(object{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "message": message})
}

func TestARefusalFailsTheConfigWithoutQuotingItsSecret(t *testing.T) {
	s := start(t)
	s.rancher.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodPost {
			next.ServeHTTP(w, r)
			return
		}
		answerStatus(w, http.StatusBadRequest, `admission webhook "guard" denied the request: planted-secret is weak`)
	})
	config := s.Do("POST", "/machine-configs?wait=60s", ec2("a", object{"secretKey": "planted-secret"})).Want(201).Config()
	wantState(t, config, wire.StateFailed)
	wantState(t, s.act(config, "sync"), wire.StateFailed)
	wantAbsent(t, "the status, events or log", config.Status.Message+string(s.Do("GET", "/events", nil).Body)+s.Log.String(), "planted-secret")
	s.rancher.Intercept(nil)
	wantState(t, s.act(config, "sync"), wire.StateReady)
}

func TestAnotherObjectUnderOurNameIsNeverTouched(t *testing.T) {
	s := start(t)
	config := s.patch(s.Create(ec2("a", nil)), "", object{"suspended": true})
	s.ok(s.rancher.Delete(ec2Kind, namespace, config.Name))
	s.must(s.rancher.Create(ec2Kind, namespace, config.Name, object{"ami": "theirs"}))
	writes := s.writesDuring(func() {
		s.patch(config, "", object{"suspended": false, "amazonec2Config": object{"ami": "ami-2"}})
		s.AwaitState(config, wire.StateFailed, "adopt")
		s.Do("DELETE", apptest.Path(config), nil).Want(202)
		s.awaitGone(config)
	})
	equal(t, "the ami", s.live(config)["ami"], "theirs")
	for _, write := range s.rancher.Journal()[1 : 1+writes] {
		equal(t, "the status of a write to it", write.Status, http.StatusConflict)
	}
}

func TestADeletionWaitsForFinalizers(t *testing.T) {
	s := start(t)
	config := s.Create(ec2("a", nil))
	s.outsideEdit(config, object{"metadata": object{"finalizers": []string{"example.test/hold"}}})
	s.Do("DELETE", apptest.Path(config), nil).Want(202)
	s.AwaitState(config, wire.StateDeleting, "finalizers")
	s.outsideEdit(config, object{"metadata": object{"finalizers": nil}})
	s.awaitGone(config)
}

func TestADamagedRecordHoldsUpNoOtherConfig(t *testing.T) {
	s := start(t)
	s.rancher.SetFault(sandbox.Down)
	var configs []*wire.MachineConfig
	for _, name := range []string{"a", "b", "c"} {
		configs = append(configs, s.Do("POST", "/machine-configs", ec2(name, nil)).Want(201).Config())
	}
	s.Stop()
	db, err := sql.Open("sqlite", filepath.Join(s.Settings.DataDir, store.SQLiteFile))
	s.ok(err)
	s.must(db.Exec(`UPDATE configs SET sealed = 'damaged' WHERE id = $1`, configs[1].ID))
	s.ok(db.Close())

	s.rancher.SetFault(sandbox.Healthy)
	s.Restart()
	s.AwaitState(configs[0], wire.StateReady, "")
	s.AwaitState(configs[2], wire.StateReady, "")
}
