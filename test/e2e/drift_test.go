package e2e

import (
	"slices"
	"testing"

	"github.com/paddock/paddock/client/wire"
	mc "github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/test/apptest"
)

func TestDriftOfAnUnusedConfigIsRepaired(t *testing.T) {
	onBothEngines(t, func(t *testing.T, s *stack) {
		config := s.Create(ec2("a", nil))
		before := fieldsOf(s.live(config))
		s.outsideEdit(config, object{"ami": "ami-9", "rootSize": "40", "openPort": []string{"22"}, "securityGroup": nil, "monitoring": true})
		s.awaitEvent(config, wire.EventRepaired)
		equal(t, "the fields", fieldsOf(s.live(config)), before)
		equal(t, "the events", s.events(config), []wire.EventType{wire.EventCreated, wire.EventReady, wire.EventDrifted, wire.EventRepaired})
		equal(t, "the generation", s.Get(config).Generation, 1)
	})
}

func TestDriftInUseIsOnlyReportedUntilSomeoneDecides(t *testing.T) {
	onBothEngines(t, func(t *testing.T, s *stack) {
		config := s.createInUse("a")
		s.outsideEdit(config, object{"rootSize": "40"})
		drift := []wire.Drift{{Field: "rootSize", Desired: text("16"), Actual: text("40")}}
		equal(t, "the drift", s.AwaitState(config, wire.StateDrifted, "rootSize").Status.Drift, drift)

		// Writing labels or other fields neither reverts the drift nor absorbs it.
		s.patch(config, "", object{"labels": object{"a": "b"}})
		config = s.patch(config, "&allowRollout=true", ec2Patch(object{"ami": "ami-2"}))
		equal(t, "the drift", config.Status.Drift, drift)
		equal(t, "what Rancher holds", []any{s.live(config)["rootSize"], s.live(config)["ami"]}, []any{"40", "ami-2"})

		config = s.act(config, "rollout")
		wantState(t, config, wire.StateReady)
		equal(t, "what the rollout replaces", config.Plan.Replaces, prodWorkers)
		equal(t, "rootSize", s.live(config)["rootSize"], "16")
		equal(t, "a repaired event", slices.Contains(s.events(config), wire.EventRepaired), true)

		s.outsideEdit(config, object{"rootSize": "50", "zone": "eu-west-1c"})
		s.AwaitState(config, wire.StateDrifted, "rootSize, zone")
		equal(t, "writes to accept drift", s.writesDuring(func() { config = s.act(config, "accept-drift") }, config), 0)
		wantState(t, config, wire.StateReady)
		equal(t, "the accepted rootSize", config.Fields["rootSize"], text("50"))
		equal(t, "the accepted fault, as a warning", config.Warnings[0].Pointer, "/amazonec2Config/zone")
	})
}

func TestAutoRepairsOnceThePoolHasGone(t *testing.T) {
	s := start(t)
	config := s.createInUse("a")
	s.outsideEdit(config, object{"rootSize": "40"})
	s.AwaitState(config, wire.StateDrifted, "")
	s.ok(s.rancher.DeleteCluster(namespace, "prod"))
	s.awaitLive(config, "rootSize", "16")
}

func TestReportNeverRepairs(t *testing.T) {
	s := start(t)
	config := s.patch(s.Create(ec2("a", nil)), "", object{"driftPolicy": "report"})
	s.outsideEdit(config, object{"rootSize": "40"})
	s.AwaitState(config, wire.StateDrifted, "")
	equal(t, "writes", s.writesDuring(s.Restart, config), 0)
	s.outsideEdit(config, object{"rootSize": "16"})
	s.AwaitState(config, wire.StateReady, "")
}

func TestEnforceRestoresTheBaselineButIsNoConsentToNewValues(t *testing.T) {
	s := start(t)
	config := s.patch(s.Create(ec2("a", nil)), "", object{"driftPolicy": "enforce"})
	release := s.rancher.HoldWatches()
	s.addPool(config, "prod")
	wantState(t, s.patch(config, "", ec2Patch(object{"ami": "ami-2"})), wire.StateHeld)
	release()
	for range 2 {
		s.outsideEdit(config, object{"rootSize": "40", "ami": "ami-9"})
		s.awaitLive(config, "rootSize", "16")
		equal(t, "the ami", s.live(config)["ami"], "ami-1")
	}
	wantState(t, s.act(config, "sync"), wire.StateHeld)
}

func TestSuspendedStopsEveryWrite(t *testing.T) {
	s := start(t)
	edited, removed, deleted := s.Create(ec2("a", nil)), s.Create(ec2("b", nil)), s.Create(ec2("c", nil))
	all := []*wire.MachineConfig{edited, removed, deleted}
	equal(t, "writes", s.writesDuring(func() {
		for _, config := range all {
			wantState(t, s.patch(config, "", object{"suspended": true}), wire.StateSuspended)
		}
		s.patch(edited, "", object{"labels": object{"a": "b"}, "amazonec2Config": object{"ami": "ami-2"}})
		s.Do("DELETE", apptest.Path(deleted), nil).Want(202)
		s.ok(s.rancher.Delete(ec2Kind, namespace, removed.Name))
		s.outsideEdit(edited, object{"rootSize": "40"})
		s.Await(edited, "to show drift", func(now *wire.MachineConfig) bool { return len(now.Status.Drift) == 1 })
		for _, config := range all {
			s.awaitLookedAt(config)
		}
	}), 0)
	s.AwaitState(deleted, wire.StateDeleting, "suspended")
	s.AwaitState(removed, wire.StateSuspended, "deleted in Rancher")
	s.Do("PATCH", apptest.Path(deleted), ec2Patch(object{"ami": "ami-2"})).Refused(409, wire.CodeBeingDeleted)

	for _, config := range all {
		s.patch(config, "", object{"suspended": false})
	}
	equal(t, "what Rancher holds", []any{s.live(edited)["ami"], s.live(edited)["rootSize"]}, []any{"ami-2", "16"})
	s.awaitLive(removed, "ami", "ami-1")
	s.awaitGone(deleted)
}

func TestOthersMetadataIsLeftAloneAndOursIsPutBack(t *testing.T) {
	onBothEngines(t, func(t *testing.T, s *stack) {
		config := s.createInUse("a")
		cluster := object{"apiVersion": "provisioning.cattle.io/v1", "kind": "Cluster", "name": "prod", "uid": "u-1", "controller": true}
		s.outsideEdit(config, object{"metadata": object{
			"labels": object{"theirs": "1", mc.InstallationLabel: nil}, "annotations": object{"theirs": "2", mc.UIDAnnotation: nil}, "ownerReferences": []object{cluster},
		}})
		s.patch(config, "", object{"labels": object{"ours": "1"}})
		s.Do("PUT", apptest.Path(config)+"?wait=60s", ec2("a", nil)).Want(200)

		live := s.live(config)
		equal(t, "the labels", metadata(live, "labels"), object{"theirs": "1", mc.InstallationLabel: s.App.Store.Installation()})
		equal(t, "their annotation", metadata(live, "annotations")["theirs"], "2")
		owners := live["metadata"].(object)["ownerReferences"].([]any)
		equal(t, "the first owner", owners[0], any(cluster))
		equal(t, "the second owner", []any{owners[1].(object)["kind"], owners[1].(object)["controller"]}, []any{"Namespace", nil})
	})
}
