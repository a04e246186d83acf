package e2e

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

// whileVerifying runs begin, and then meanwhile as the reconciler waits to read the clusters.
func (s *stack) whileVerifying(begin, meanwhile func()) {
	reached, gate := make(chan struct{}), make(chan struct{})
	defer close(gate)
	var once sync.Once
	s.rancher.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/clusters") && !r.URL.Query().Has("watch") {
			once.Do(func() { close(reached) })
			<-gate
		}
		next.ServeHTTP(w, r)
	})
	begin()
	<-reached
	meanwhile()
}

// awaitLookedAt returns once the reconciler has dealt with every request so far.
func (s *stack) awaitLookedAt(config *wire.MachineConfig) {
	s.t.Helper()
	testenv.Eventually(s.t, "a pass over "+config.ID, func() bool {
		stored, err := s.App.Store.Configs(s.t.Context(), config.ConfigID())
		return err == nil && !stored[config.ConfigID()].Unseen()
	})
}

func TestSuspendingStopsAWriteThatIsNotYetSent(t *testing.T) {
	s := start(t)
	config := s.createInUse("a")
	s.whileVerifying(
		func() {
			s.Do("PATCH", apptest.Path(config)+"?allowRollout=true", ec2Patch(object{"ami": "ami-2"})).Want(200)
		},
		func() { s.patch(config, "", object{"suspended": true}) })
	s.awaitLookedAt(config)
	equal(t, "the ami", s.live(config)["ami"], "ami-1")

	equal(t, "what resuming replaces", s.patch(config, "", object{"suspended": false}).Plan.Replaces, prodWorkers)
	equal(t, "the ami", s.live(config)["ami"], "ami-2")
}

func TestReleasingStopsADeletionThatIsNotYetSent(t *testing.T) {
	s := start(t)
	s.createInUse("watched")
	config := s.Create(ec2("a", nil))
	s.whileVerifying(
		func() { s.Do("DELETE", apptest.Path(config), nil).Want(202) },
		func() { s.Do("DELETE", apptest.Path(config)+"?orphan=true", nil).Want(202) })
	s.awaitGone(config)
	equal(t, "the released object exists", s.exists(config), true)
}

func TestLeavingEnforceStopsARepairThatIsNotYetSent(t *testing.T) {
	s := start(t)
	config := s.createInUse("a")
	s.outsideEdit(config, object{"ami": "ami-by-hand"})
	s.AwaitState(config, wire.StateDrifted, "")
	equal(t, "the warnings of a rollout's dry run", len(s.Do("POST", apptest.Path(config)+"/rollout?dryRun=true", nil).Config().Warnings), 1)
	s.whileVerifying(func() {
		plan := s.Do("PATCH", apptest.Path(config), object{"driftPolicy": "enforce"}).Want(200).Config().Plan
		equal(t, "what enforce replaces", plan.Replaces, prodWorkers)
	}, func() { s.Do("PATCH", apptest.Path(config), object{"driftPolicy": "report"}).Want(200) })
	s.awaitLookedAt(config)
	equal(t, "the ami", s.live(config)["ami"], "ami-by-hand")
}

func TestConsentDoesNotCoverPartOfItsValues(t *testing.T) {
	s := start(t)
	config := s.createInUse("a")
	s.patch(config, "&allowRollout=true", object{"suspended": true, "amazonec2Config": object{"vpcId": "vpc-2", "subnetId": "subnet-2"}})
	wantState(t, s.patch(config, "", object{"suspended": false, "amazonec2Config": object{"subnetId": "subnet-1"}}), wire.StateHeld)
	equal(t, "the VPC", s.live(config)["vpcId"], "vpc-1")
}

func TestAcceptingDriftThatHasSinceBeenUndoneReplacesNothing(t *testing.T) {
	s := start(t)
	config := s.patch(s.createInUse("a"), "", object{"driftPolicy": "enforce", "suspended": true})
	s.outsideEdit(config, object{"ami": "ami-by-hand"})
	s.Await(config, "to show drift", func(now *wire.MachineConfig) bool { return len(now.Status.Drift) == 1 })
	s.Stop()
	s.outsideEdit(config, object{"ami": "ami-1"})
	s.rancher.SetFault(sandbox.Down)
	s.Restart()
	s.Do("POST", apptest.Path(config)+"/accept-drift", nil).Want(200)
	s.Do("PATCH", apptest.Path(config), object{"suspended": false}).Want(200)
	s.rancher.SetFault(sandbox.Healthy)
	s.AwaitState(config, wire.StateHeld, "ami")
	equal(t, "the ami", s.live(config)["ami"], "ami-1")
}

func TestAnObjectWhoseDeletionAPoolHoldsUpIsStillRestored(t *testing.T) {
	s := start(t)
	config := s.Create(ec2("a", nil))
	release := s.rancher.HoldWatches()
	s.addPool(config, "prod")
	s.Do("DELETE", apptest.Path(config), nil).Want(202)
	s.AwaitState(config, wire.StateDeleting, "cluster prod")
	release()
	s.awaitWatching(config)
	s.ok(s.rancher.Delete(config.Kind, namespace, config.Name))
	s.awaitEvent(config, wire.EventRestored)
	s.AwaitState(config, wire.StateDeleting, "cluster prod")
}

func TestAConfigOfADeletedWorkspaceCanBeReleased(t *testing.T) {
	s := start(t)
	request := ec2("a", nil)
	request["fleetNamespace"] = "team-a"
	config := s.Create(request)
	// A role for one workspace goes with its namespace.
	s.rancher.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.Contains(r.URL.Path, "/namespaces/team-a") {
			next.ServeHTTP(w, r)
			return
		}
		answerStatus(w, http.StatusForbidden, "forbidden")
	})
	s.ok(s.rancher.DeleteNamespace("team-a"))
	s.rancher.CutWatches()
	s.Do("DELETE", apptest.Path(config), nil).Want(202)
	s.AwaitState(config, wire.StateDeleting, "release the config")
	s.Do("DELETE", apptest.Path(config)+"?orphan=true", nil).Want(202)
	s.awaitGone(config)
}
