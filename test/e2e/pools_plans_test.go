package e2e

import (
	"slices"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func startWithMachines(t *testing.T) *stack {
	t.Parallel()
	return startOn(t, "", withMachines(t, sandbox.V1Beta2))
}

func (s *stack) planToResize(config *wire.MachineConfig) *wire.Plan {
	s.t.Helper()
	return s.Do("PATCH", apptest.Path(config)+"?dryRun=true", ec2Patch(object{"instanceType": "m7i.large"})).Want(200).Config().Plan
}

func warningsOf(plan *wire.Plan) (codes []wire.Code) {
	for _, warning := range plan.Warnings {
		codes = append(codes, warning.Code)
	}
	slices.Sort(codes)
	return codes
}

func TestAPlanWarnsWhereARollIsDangerous(t *testing.T) {
	s := startWithMachines(t)
	safe, first, second := s.running("safe", 2, nil), s.Create(ec2("first", nil)), s.Create(ec2("second", nil))
	equal(t, "the warnings of a safe roll", warningsOf(s.planToResize(safe)), nil)

	hasty := poolOf("workers", first, 2)
	hasty.Drain, hasty.MaxUnavailable = false, "50%"
	s.ok(s.rancher.AddClusters(sandbox.Cluster{Namespace: namespace, Name: "risky", Pools: []sandbox.Pool{
		poolOf("etcd-a", first, 1, sandbox.Etcd), poolOf("etcd-b", second, 1, sandbox.Etcd), hasty,
	}}))
	s.awaitMachines(first, wire.HealthHealthy)
	s.awaitMachines(second, wire.HealthHealthy)
	equal(t, "one config's warnings", warningsOf(s.planToResize(first)), []wire.Code{wire.CodeFewEtcdMembers, wire.CodeMaxUnavailable, wire.CodeNoDrain})

	both := []object{ec2("first", object{"ami": "ami-2"}), ec2("second", object{"ami": "ami-2"})}
	equal(t, "both configs' warnings", warningsOf(s.Do("POST", "/apply", both).Refused(409, wire.CodeRolloutRequired).Plan),
		[]wire.Code{wire.CodeFewEtcdMembers, wire.CodeMaxUnavailable, wire.CodeNoDrain, wire.CodeSeveralEtcdPools})
}

func TestAPlanCountsRealMachinesAndHoldsStillDuringARoll(t *testing.T) {
	s := startWithMachines(t)
	config := s.running("prod", 3, nil)
	digest := s.planToResize(config).Digest
	s.roll(config, "ami-2", "")
	s.AwaitState(config, wire.StateReady, "")
	for health := wire.HealthRolling; health != wire.HealthHealthy; health = s.pool("prod/workers").Health {
		equal(t, "the digest during a roll", s.planToResize(config).Digest, digest)
	}

	// Rancher cannot render this, so the pool stays at three machines.
	s.ok(s.rancher.PutCluster(namespace, "prod", poolOf("workers", config, 9), sandbox.Pool{Name: "lost", Kind: config.Kind, ConfigName: "nc-gone"}))
	s.awaitHealth("prod/workers", wire.HealthBlocked, "nc-gone")
	s.Await(config, "to be asked for 9", func(now *wire.MachineConfig) bool { return now.Status.UsedBy[0].Machines == 9 })
	plan := s.planToResize(config)
	equal(t, "the machines", plan.Machines, 3)
	equal(t, "the warnings", warningsOf(plan), []wire.Code{wire.CodePoolUnwell})
}

func TestAConfigBelongsToTheFirstClusterThatUsedIt(t *testing.T) {
	test := func(t *testing.T, s *stack) {
		config := s.running("prod", 1, nil)
		s.ok(s.rancher.PutCluster(namespace, "late", poolOf("workers", config, 5)))
		s.awaitHealth("late/workers", wire.HealthBlocked, "belongs to cluster prod. Give that pool a config of its own.")
		s.Await(config, "to be named twice", func(now *wire.MachineConfig) bool { return len(now.Status.UsedBy) == 2 })
		plan := s.planToResize(config)
		equal(t, "the plan", []any{len(plan.Replaces), plan.Machines, warningsOf(plan)}, []any{1, 1, []wire.Code{wire.CodeOtherCluster}})
		wantState(t, s.roll(config, "ami-2", "&consentPools=prod/workers&waitFor=machines"), wire.StateReady)
		equal(t, "the owner's pool", s.pool("prod/workers").Health, wire.HealthHealthy)

		// With the owner's pool gone, nothing but the restored reference keeps the config from the second cluster.
		s.ok(s.rancher.PutCluster(namespace, "prod", poolOf("other", s.Create(ec2("other", nil)), 1)))
		s.Await(config, "to be named once", func(now *wire.MachineConfig) bool { return len(now.Status.UsedBy) == 1 })
		s.ok(s.rancher.Delete(config.Kind, namespace, config.Name))
		s.awaitEvent(config, wire.EventRestored)
		equal(t, "the owner", s.Get(config).Status.OwnerCluster, "prod")
		s.awaitHealth("late/workers", wire.HealthBlocked, "belongs to cluster prod")
		wantState(t, s.patch(config, "", ec2Patch(object{"ami": "ami-3"})), wire.StateReady)
	}
	t.Run("memory", func(t *testing.T) { test(t, startOn(t, "", withMachines(t, sandbox.V1Beta2))) })
	t.Run("kube-apiserver", func(t *testing.T) {
		test(t, startOn(t, "", sandboxtest.RealWith(t, sandbox.Options{Machines: sandbox.V1Beta2})))
	})
}

func TestTheReleasedRoleWorksAsBeforeAndNamesTheMissingRule(t *testing.T) {
	s := startWithMachines(t)
	s.rancher.Forbid(sandbox.MachineAccess...)
	config := s.Use(s.rancher, s.Create(ec2("prod", nil)), "prod", 2)
	pool := s.awaitHealth("prod/workers", wire.HealthUnknown, "machinedeployments.cluster.x-k8s.io in the namespace fleet-default")
	equal(t, "the reason", pool.Reason, wire.ReasonNotAllowed)
	written := s.roll(config, "ami-2", "&waitFor=machines")
	wantState(t, written, wire.StateReady)
	equal(t, "the plan's machines", written.Plan.Machines, 2)
	equal(t, "the condition", written.Status.Conditions[4].Status, "Unknown")
	s.wantConfigs("clusterSelector=!env&health=Unknown", "prod")

	s.rancher.Forbid(sandbox.MachineAccess[1])
	s.Restart()
	s.awaitHealth("prod/workers", wire.HealthUnknown, "amazonec2machinetemplates.rke-machine.cattle.io")
	s.rancher.Forbid()
	s.awaitHealth("prod/workers", wire.HealthHealthy, "")
}

func TestHealthIsUnknownWheneverNobodyWatches(t *testing.T) {
	onFleets(t, func(t *testing.T, s *stack) {
		config := s.running("prod", 1, nil)
		events := s.poolEvents(config)
		unknown := func(s *stack) {
			t.Helper()
			equal(t, "the pool", s.pool("prod/workers").Health, wire.HealthUnknown)
			equal(t, "the config", s.Get(config).Status.Machines.Health, wire.HealthUnknown)
			s.wantPools("health=Healthy", "")
			s.wantPools("health=Unknown", "prod/workers")
			s.wantConfigs("health=Healthy", "")
			s.wantConfigs("health=Unknown", "prod")
		}
		s.rancher.SetFault(sandbox.Down)
		s.rancher.CutWatches()
		s.awaitHealth("prod/workers", wire.HealthUnknown, "server error")
		unknown(s)
		s.rancher.SetFault(sandbox.Healthy)
		s.awaitHealth("prod/workers", wire.HealthHealthy, "")

		// A stalled Rancher gives the next leader nothing to report, so the last one's verdict is all that is stored.
		follower := &stack{apptest.Start(t, s.Settings), t, s.rancher}
		equal(t, "the pool on another replica", follower.pool("prod/workers").Health, wire.HealthHealthy)
		s.rancher.SetFault(sandbox.Stall)
		s.Stop()
		unknown(follower)
		follower.Restart()
		unknown(follower)
		s.rancher.SetFault(sandbox.Healthy)
		follower.awaitHealth("prod/workers", wire.HealthHealthy, "")
		equal(t, "the events", follower.poolEvents(config), events)
	})
}

func TestAKilledLeaderLeavesNoHealthyPool(t *testing.T) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, databaseURL string) {
		rancher := withMachines(t, sandbox.V1Beta2)
		leader := apptest.StartProcess(t, apptest.Settings(t, databaseURL, rancher))
		leader.Use(rancher, leader.Create(ec2("prod", nil)), "prod", 1)
		settings := leader.Settings
		settings.Listen = "127.0.0.1:0"
		s := &stack{apptest.Start(t, settings), t, rancher}
		s.awaitHealth("prod/workers", wire.HealthHealthy, "")
		rancher.SetFault(sandbox.Stall)
		leader.Kill()
		s.awaitHealth("prod/workers", wire.HealthUnknown, "yet to catch up")
	})
}
