package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

var prodWorkers = []wire.PoolUse{{Cluster: "prod", Pool: "workers", Machines: 12, Roles: []wire.PoolRole{wire.PoolWorker}}}

func (s *stack) createInUse(generateName string) *wire.MachineConfig {
	s.t.Helper()
	return s.Use(s.rancher, s.Create(ec2(generateName, nil)), "prod", 12)
}

func (s *stack) addPool(config *wire.MachineConfig, cluster string) {
	s.t.Helper()
	s.ok(s.rancher.PutCluster(config.FleetNamespace, cluster, sandbox.Pool{Name: "workers", Kind: config.Kind, ConfigName: config.Name, Machines: 12}))
}

func TestAFieldChangeInUseNeedsConsent(t *testing.T) {
	onBothEngines(t, func(t *testing.T, s *stack) {
		config := s.createInUse("a")
		equal(t, "usedBy", config.Status.UsedBy, prodWorkers)
		path, change := apptest.Path(config), ec2Patch(object{"ami": "ami-2"})

		equal(t, "the refused plan", s.Do("PATCH", path, change).Refused(409, wire.CodeRolloutRequired, "allowRollout").Plan.Replaces, prodWorkers)
		equal(t, "a dry run's machines", s.patch(config, "&dryRun=true", change).Plan.Machines, 12)
		s.Do("PATCH", path+"?allowRollout=true&consentPools=test/workers", change).Refused(409, wire.CodeRolloutRequired, "more than you consented")
		s.Do("PATCH", path+"?allowRollout=true&consentPools=team-a/prod/workers", change).Refused(409, wire.CodeRolloutRequired, "more than you consented")
		s.Do("DELETE", path+"?allowRollout=true", nil).Refused(409, wire.CodeInUse, "workers", "prod")

		harmless := s.patch(config, "", object{"labels": object{"a": "b"}, "amazonec2Config": object{"rootSize": 16, "kmsKey": "", "openPorts": []string{}}})
		wantState(t, harmless, wire.StateReady)
		equal(t, "what labels and spelt-out defaults replace", len(harmless.Plan.Replaces), 0)

		config = s.patch(config, "&allowRollout=true&consentPools=prod/workers", change)
		wantState(t, config, wire.StateReady)
		equal(t, "the ami", s.live(config)["ami"], "ami-2")
		s.Do("PATCH", path, ec2Patch(object{"ami": "ami-3"})).Refused(409, wire.CodeRolloutRequired)

		s.ok(s.rancher.DeleteCluster(namespace, "prod"))
		s.Await(config, "to be unused", func(now *wire.MachineConfig) bool { return len(now.Status.UsedBy) == 0 })
		s.Do("DELETE", path, nil).Want(202)
		s.awaitGone(config)
	})
}

func TestAnOwnerReferenceOrANamesakeIsNotUse(t *testing.T) {
	s := start(t)
	config, other := s.Create(ec2("a", nil)), s.Create(ec2("b", nil))
	s.ok(s.rancher.PutCluster("team-a", "elsewhere", sandbox.Pool{Name: "p", Kind: ec2Kind, ConfigName: config.Name, Machines: 1}))
	s.ok(s.rancher.PutCluster(namespace, "other-kind", sandbox.Pool{Name: "p", Kind: doKind, ConfigName: config.Name, Machines: 1}))
	s.Use(s.rancher, other, "prod", 1)
	wantState(t, s.patch(config, "", ec2Patch(object{"ami": "ami-2"})), wire.StateReady)
}

func TestAPoolThatTheWatchHasNotShownHoldsTheWrite(t *testing.T) {
	onBothEngines(t, func(t *testing.T, s *stack) {
		edited, deleted := s.Create(ec2("a", nil)), s.Create(ec2("b", nil))
		release := s.rancher.HoldWatches()
		s.addPool(edited, "prod")
		s.addPool(deleted, "test")

		edited = s.patch(edited, "&allowRollout=true", object{"labels": object{"a": "b"}, "amazonec2Config": object{"ami": "ami-2"}})
		wantState(t, edited, wire.StateHeld)
		equal(t, "the ami and the label", []any{s.live(edited)["ami"], metadata(s.live(edited), "labels")["a"]}, []any{"ami-1", "b"})
		s.Do("DELETE", apptest.Path(deleted), nil).Want(202)
		s.AwaitState(deleted, wire.StateDeleting, "cluster test")
		equal(t, "the object in use exists", s.exists(deleted), true)
		release()

		s.Restart()
		wantState(t, s.act(edited, "sync"), wire.StateHeld)
		edited = s.act(edited, "rollout")
		wantState(t, edited, wire.StateReady)
		equal(t, "the rollout's plan", edited.Plan.Changes, []wire.Change{{Field: "ami", From: text("ami-1"), To: text("ami-2"), Waiting: true}})
		equal(t, "the ami", s.live(edited)["ami"], "ami-2")
		equal(t, "a second rollout", s.act(edited, "rollout").Plan.Action, wire.ActionNone)

		s.ok(s.rancher.DeleteCluster(namespace, "test"))
		s.awaitGone(deleted)
	})
}

func TestConsentCoversOnlyThePoolsInItsPlan(t *testing.T) {
	s := start(t)
	config := s.createInUse("a")
	s.patch(config, "&allowRollout=true", object{"suspended": true, "amazonec2Config": object{"ami": "ami-2"}})
	s.Use(s.rancher, config, "late", 2)
	config = s.patch(config, "", object{"suspended": false})
	wantState(t, config, wire.StateHeld)

	// Taking a held change back replaces nothing, so it needs no consent.
	writes := s.writesDuring(func() { wantState(t, s.patch(config, "", ec2Patch(object{"ami": "ami-1"})), wire.StateReady) })
	equal(t, "writes", writes, 0)
}

func TestNoAnswerAboutClustersLeavesTheWritePending(t *testing.T) {
	s := start(t)
	config := s.Create(ec2("a", nil))
	s.rancher.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/clusters") {
			http.NotFound(w, r)
			return
		}
		next.ServeHTTP(w, r)
	})
	s.Do("PATCH", apptest.Path(config), ec2Patch(object{"ami": "ami-2"})).Want(200)
	s.AwaitState(config, wire.StatePending, "clusters")
	equal(t, "the ami", s.live(config)["ami"], "ami-1")
	s.rancher.Intercept(nil)
	s.awaitLive(config, "ami", "ami-2")
}

func TestALostReplyDoesNotLetAConsentBeSpentTwice(t *testing.T) {
	s := start(t)
	config := s.createInUse("a")
	s.rancher.Settle()
	release := s.rancher.HoldWatches()
	defer release()
	s.rancher.SetFault(sandbox.LoseReplies)
	s.Do("PATCH", apptest.Path(config)+"?allowRollout=true", ec2Patch(object{"ami": "ami-2"})).Want(200)
	s.awaitLive(config, "ami", "ami-2")
	s.Stop()
	s.outsideEdit(config, object{"ami": "ami-by-hand"})
	s.rancher.SetFault(sandbox.Healthy)
	s.Restart()
	equal(t, "the drift", s.AwaitState(config, wire.StateDrifted, "").Status.Drift, []wire.Drift{{Field: "ami", Desired: text("ami-2"), Actual: text("ami-by-hand")}})
}

func TestCreatingANameThatAPoolRefersToNeedsConsent(t *testing.T) {
	s := start(t)
	manifest := "{apiVersion: rke-machine-config.cattle.io/v1, kind: DigitaloceanConfig, metadata: {name: wanted}}"
	s.ok(s.rancher.PutCluster(namespace, "prod", sandbox.Pool{Name: "workers", Kind: doKind, ConfigName: "wanted", Machines: 12}))
	equal(t, "machines", s.Do("POST", "/apply?keepNames=true", manifest).Refused(409, wire.CodeRolloutRequired).Plan.Machines, 12)

	s.rancher.SetFault(sandbox.Down)
	config := s.Do("POST", "/apply?keepNames=true", manifest).Want(200).Configs()[0]
	s.rancher.SetFault(sandbox.Healthy)
	s.AwaitState(config, wire.StateHeld, "already refers")
	equal(t, "the object exists", s.exists(config), false)
	planned := s.patch(config, "&dryRun=true", object{"digitaloceanConfig": object{"size": "s-4vcpu-8gb"}})
	equal(t, "that the plan is for the whole object", planned.Plan.Creates, true)
	wantState(t, s.act(config, "rollout"), wire.StateReady)
}

func TestAFieldThatAPoolFrozeOutIsWarnedOf(t *testing.T) {
	s := start(t)
	config := s.Create(ec2("a", nil))
	s.ok(s.rancher.PutCluster(namespace, "old", sandbox.Pool{Name: "p", Kind: ec2Kind, ConfigName: config.Name, Machines: 1, FrozenFields: []string{"ami", "securityGroup"}}))
	testenv.Eventually(t, "the pool", func() bool { return len(s.Get(config).Status.UsedBy) == 1 })
	warnings := s.patch(config, "&allowRollout=true", ec2Patch(object{"securityGroups": []string{"x"}, "httpTokens": "required"})).Warnings
	equal(t, "warnings", len(warnings), 1)
	equal(t, "what it is about", warnings[0].Pointer, "/amazonec2Config/httpTokens")
}
