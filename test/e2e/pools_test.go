package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

var briskly = sandbox.Times{Render: 20 * time.Millisecond, Boot: 20 * time.Millisecond, Sicken: 300 * time.Millisecond}

func withMachines(t *testing.T, version sandbox.ClusterAPI) *sandbox.Rancher {
	rancher := sandboxtest.Start(t, sandbox.Options{Machines: version})
	rancher.SetTimes(briskly)
	return rancher
}

// onFleets runs a test on both databases, each with one version of Cluster API.
func onFleets(t *testing.T, test func(*testing.T, *stack)) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, databaseURL string) {
		version := sandbox.V1Beta2
		if databaseURL != "" {
			version = sandbox.V1Beta1
		}
		test(t, startOn(t, databaseURL, withMachines(t, version)))
	})
}

func poolOf(name string, config *wire.MachineConfig, machines int, roles ...sandbox.Role) sandbox.Pool {
	return sandbox.Pool{Name: name, Kind: config.Kind, ConfigName: config.Name, Machines: machines, Roles: roles, Drain: true}
}

// running makes a config, and a cluster whose pool workers is Healthy on it.
func (s *stack) running(cluster string, machines int, fields object) *wire.MachineConfig {
	s.t.Helper()
	config := s.Create(ec2(cluster, fields))
	s.ok(s.rancher.AddClusters(sandbox.Cluster{
		Namespace: namespace, Name: cluster, Labels: map[string]string{"env": cluster}, Pools: []sandbox.Pool{poolOf("workers", config, machines)},
	}))
	return s.awaitMachines(config, wire.HealthHealthy)
}

func (s *stack) awaitMachines(config *wire.MachineConfig, health wire.Health) *wire.MachineConfig {
	s.t.Helper()
	return s.Await(config, "to be "+string(health), func(now *wire.MachineConfig) bool {
		return now.Status.Machines != nil && now.Status.Machines.Health == health && now.Status.OwnerCluster != ""
	})
}

func (s *stack) pool(path string) wire.Pool {
	s.t.Helper()
	return apptest.Decode[wire.Pool](s.Do("GET", "/pools/"+namespace+"/"+path, nil).Want(200))
}

func (s *stack) awaitHealth(path string, health wire.Health, mentions string) (pool wire.Pool) {
	s.t.Helper()
	met := false
	defer func() {
		if !met {
			s.t.Logf("the pool was last %+v", pool)
		}
	}()
	testenv.Eventually(s.t, fmt.Sprint(path, " to be ", health, " ", mentions), func() bool {
		if reply := s.Do("GET", "/pools/"+namespace+"/"+path, nil); reply.Status != 404 {
			pool = apptest.Decode[wire.Pool](reply.Want(200))
		}
		met = pool.Health == health && strings.Contains(pool.Message, mentions)
		return met
	})
	return pool
}

// wantPools compares the clusters and names of the pools that a filter finds.
func (s *stack) wantPools(query, want string) {
	s.t.Helper()
	var names []string
	for _, pool := range apptest.Decode[wire.List[wire.Pool]](s.Do("GET", "/pools?"+query, nil).Want(200)).Items {
		names = append(names, pool.Cluster+"/"+pool.Pool)
	}
	equal(s.t, "the pools of "+query, strings.Join(names, " "), want)
}

func (s *stack) wantConfigs(query, want string) {
	s.t.Helper()
	var names []string
	for _, config := range s.list(query) {
		names = append(names, config.GenerateName)
	}
	equal(s.t, "the configs of "+query, strings.Join(names, " "), want)
}

func (s *stack) poolEvents(config *wire.MachineConfig) []wire.EventType {
	return slices.DeleteFunc(s.events(config), func(kind wire.EventType) bool { return !strings.HasPrefix(string(kind), "pool.") })
}

func (s *stack) roll(config *wire.MachineConfig, ami, query string) *wire.MachineConfig {
	s.t.Helper()
	return s.Do("PATCH", apptest.Path(config)+"?allowRollout=true"+query, ec2Patch(object{"ami": ami})).Want(200).Config()
}

func TestAPoolIsRollingFromTheWriteUntilItsLastOldMachineHasGone(t *testing.T) {
	onFleets(t, func(t *testing.T, s *stack) {
		config := s.running("prod", 3, nil)
		earlier := len(s.poolEvents(config))
		release := s.rancher.HoldWatches()
		s.rancher.SetTimes(sandbox.Times{Render: time.Hour})
		reply := s.roll(config, "ami-2", "")
		equal(t, "the reply's health", reply.Status.Machines.Health, wire.HealthRolling)
		equal(t, "the plan's pools", reply.Plan.Replaces, []wire.PoolUse{{Cluster: "prod", Pool: "workers", Machines: 3, Roles: []wire.PoolRole{wire.PoolWorker}}})
		stillRolling := func() {
			s.wantPools("health=Healthy", "")
			s.wantPools("health=rolling", "prod/workers")
			s.wantConfigs("health=Rolling", "prod")
			equal(t, "the counts", s.pool("prod/workers").Machines, wire.MachineCounts{Desired: 3, Ready: 3, Outdated: 3})
		}
		stillRolling()
		s.AwaitState(config, wire.StateReady, "")
		s.awaitEvent(config, wire.EventPoolRolling)
		stillRolling()
		equal(t, "a wait that ran out", s.roll(config, "ami-2", "&wait=200ms&waitFor=machines").Status.Machines.Settled, false)

		release()
		s.rancher.SetTimes(briskly)
		done := s.roll(config, "ami-2", "&waitFor=machines").Status
		equal(t, "the machines", *done.Machines, wire.MachinesStatus{
			Health: wire.HealthHealthy, Reason: wire.ReasonFinished, MachineCounts: wire.MachineCounts{Desired: 3, Ready: 3, UpToDate: 3}, Settled: true,
		})
		equal(t, "the last condition", done.Conditions[4].Type+done.Conditions[4].Status, "MachinesHealthyTrue")
		truth, err := s.rancher.Truth(namespace, "prod", "workers")
		s.ok(err)
		equal(t, "the machines that were replaced", truth.Replaced, 3)
		equal(t, "the events", s.poolEvents(config)[earlier:], []wire.EventType{wire.EventPoolRolling, wire.EventPoolHealthy})
	})
}

func TestTheCloudsErrorIsKeptAndNoSecretWithIt(t *testing.T) {
	onFleets(t, func(t *testing.T, s *stack) {
		const former, present = "Earlier-Pa55phrase", "tr0ub4dor and three"
		config := s.running("prod", 2, object{"accessKey": "AKIA1", "secretKey": former})
		s.patch(config, "&allowRollout=true&waitFor=machines", ec2Patch(object{"secretKey": present}))
		s.rancher.SetCloud(sandbox.CloudRule{
			Field: "ami", Value: "ami-bad", Outcome: sandbox.Refuse, Message: "InvalidAMIID.NotFound: no ami-bad for {secretKey} nor for " + former,
		})
		failing := s.roll(config, "ami-bad", "&waitFor=machines").Status.Machines
		if failing.Health != wire.HealthFailing || !strings.Contains(failing.Message, "InvalidAMIID.NotFound: no ami-bad for (hidden)") {
			t.Fatalf("the machines are %+v", failing)
		}
		s.Restart()
		s.awaitHealth("prod/workers", wire.HealthFailing, "machines failed: InvalidAMIID.NotFound")
		s.wantPools("runs=ami=ami-bad", "")
		shown := s.Log.String()
		for _, path := range []string{"/pools", "/pools/fleet-default/prod/workers", "/pools/fleet-default/prod/workers/machines", "/inventory?field=secretKey", "/events", "/machine-configs"} {
			shown += string(s.Do("GET", path, nil).Want(200).Body)
		}
		stored, err := s.App.Store.PoolRecords(t.Context(), namespace, []string{"prod"})
		s.ok(err)
		shown += fmt.Sprint(*stored[0].Pool, stored)
		if strings.Contains(shown, "Pa55") || strings.Contains(shown, "tr0ub4dor") {
			t.Errorf("a secret shows: %s", shown)
		}

		undone := s.roll(config, "ami-1", "&waitFor=machines").Status.Machines
		equal(t, "the machines after an undo", undone.MachineCounts, wire.MachineCounts{Desired: 2, Ready: 2, UpToDate: 2})
		if pool := s.pool("prod/workers"); pool.Health != wire.HealthHealthy || len(pool.Failures) < 2 || *pool.LastFailure != pool.Failures[0] {
			t.Errorf("the pool is %+v", pool)
		}
	})
}

func TestAHungMachineStallsItsPoolAndTheOldImageStillRuns(t *testing.T) {
	t.Parallel()
	rancher, clock := withMachines(t, sandbox.V1Beta2), &apptest.Clock{}
	settings := apptest.Settings(t, "", rancher)
	settings.Clock = clock.Now
	s := &stack{apptest.Start(t, settings), t, rancher}
	config := s.running("prod", 3, nil)
	rancher.SetCloud(sandbox.CloudRule{Field: "ami", Value: "ami-2", Outcome: sandbox.Hang})
	s.roll(config, "ami-2", "")
	s.awaitHealth("prod/workers", wire.HealthRolling, "whose VM exists")

	inventory := apptest.Decode[wire.Inventory](s.Do("GET", "/inventory?field=ami", nil).Want(200))
	equal(t, "the inventory", fmt.Sprint(inventory.Items), "[{ami-1 3 1 1} {ami-2 1 1 1}]")
	s.wantPools("runs=ami=ami-1&image=ami-2", "prod/workers")
	machines := apptest.Decode[wire.List[wire.Machine]](s.Do("GET", "/pools/fleet-default/prod/workers/machines", nil).Want(200)).Items
	hung := slices.IndexFunc(machines, func(m wire.Machine) bool { return m.UpToDate })
	equal(t, "an old machine's differences", fmt.Sprint(machines[(hung+1)%4].Differences), "[{ami ami-2 ami-1}]")

	clock.Advance(30 * time.Minute)
	s.awaitHealth("prod/workers", wire.HealthStalled, machines[hung].Name)
	s.roll(config, "ami-1", "&waitFor=machines")
	s.ok(rancher.SetNodeHealth(namespace, machines[(hung+1)%4].Name, sandbox.NodeSick))
	s.awaitHealth("prod/workers", wire.HealthDegraded, machines[(hung+1)%4].Name)
}

func TestValuesThatAreHeldBackDoNotRollAPool(t *testing.T) {
	onFleets(t, func(t *testing.T, s *stack) {
		config := s.running("prod", 1, nil)
		s.patch(config, "", object{"suspended": true})
		equal(t, "health while suspended", s.roll(config, "ami-2", "&waitFor=machines").Status.Machines.Health, wire.HealthHealthy)
		s.rancher.SetTimes(sandbox.Times{Render: time.Hour})
		resumed := s.Do("PATCH", apptest.Path(config), object{"suspended": false}).Want(200).Config()
		equal(t, "health once resumed", resumed.Status.Machines.Health, wire.HealthRolling)
	})
}

func TestPoolsAndConfigsAreFilteredByTheirClusters(t *testing.T) {
	onFleets(t, func(t *testing.T, s *stack) {
		s.Do("PUT", "/presets/small", object{"config": object{"amazonec2Config": object{"instanceType": "t3.small"}}}).Want(200)
		spare := ec2("spare", nil)
		spare["preset"] = "small"
		s.Create(spare)
		prod, _ := s.running("prod", 2, nil), s.running("test", 1, object{"ami": "ami-2"})
		s.must(s.rancher.Create(ec2Kind, namespace, "by-hand", object{"ami": "ami-2", "region": "eu-west-1"}))
		s.ok(s.rancher.PutCluster(namespace, "prod", poolOf("workers", prod, 2), sandbox.Pool{Name: "etcd", Kind: ec2Kind, ConfigName: "by-hand", Machines: 1, Roles: []sandbox.Role{sandbox.Etcd}}))
		equal(t, "managed", []bool{s.awaitHealth("prod/etcd", wire.HealthHealthy, "").Managed, s.pool("prod/workers").Managed}, []bool{false, true})

		for query, want := range map[string]string{
			"": "prod/etcd prod/workers test/workers", "cluster=test": "test/workers", "clusterSelector=env!=test&role=worker": "prod/workers",
			"clusterSelector=env+in+(test,dev)": "test/workers", "role=etcd": "prod/etcd", "config=" + prod.ID: "prod/workers", "config=by-hand": "prod/etcd",
			"runs=ami=ami-2": "prod/etcd test/workers", "runs=ami=ami-2&cluster=prod": "prod/etcd", "health=Failing,Unknown": "", "fleetNamespace=team-a": "",
		} {
			s.wantPools(query, want)
		}
		first := apptest.Decode[wire.List[wire.Pool]](s.Do("GET", "/pools?limit=2", nil).Want(200))
		s.wantPools("cursor="+first.NextCursor, "test/workers")
		for query, want := range map[string]string{
			"cluster=prod": "prod", "clusterSelector=env!=prod": "test", "inUse=true": "prod test", "inUse=false": "spare", "preset=small": "spare",
			"health=Healthy&clusterSelector=env=prod": "prod", "health=Unknown": "",
		} {
			s.wantConfigs(query, want)
		}
		s.Do("GET", "/pools?health=fine&role=boss&runs=ami&clusterSelector=%3D%3D", nil).Refused(400, wire.CodeUnreadable, "/health", "/role", "/runs", "/clusterSelector")
		s.Do("GET", "/inventory?field=colour", nil).Refused(400, wire.CodeUnreadable, "colour")
		s.Do("GET", "/pools/fleet-default/prod/%00", nil).Want(404)

		outsider := apptest.Decode[struct{ Secret string }](s.Do("POST", "/tokens", "{name: other, grants: [{role: operator, fleetNamespace: team-a}]}").Want(201))
		for _, path := range []string{"/pools", "/pools?config=" + prod.ID, "/inventory", "/events"} {
			if body := s.As(outsider.Secret).Do("GET", path, nil).Want(200).Body; !strings.Contains(string(body), `"items":[]`) {
				t.Errorf("another team reads %s", body)
			}
		}

		s.ok(s.rancher.PutCluster(namespace, "prod", poolOf("workers", prod, 2)))
		s.ok(s.rancher.DeleteCluster(namespace, "test"))
		testenv.Eventually(t, "the pools to go", func() bool {
			return len(apptest.Decode[wire.List[wire.Pool]](s.Do("GET", "/pools", nil)).Items) == 1
		})
	})
}
