package client_test

import (
	"strings"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/sandboxtest"
)

// running gives a config whose two machines, of the pool "workers" in a cluster of its own, are healthy.
func (w *world) running(cluster string) *wire.MachineConfig {
	config := w.create(cluster)
	succeeds(w.t, w.rancher.AddClusters(sandbox.Cluster{
		Namespace: config.FleetNamespace, Name: cluster, Labels: map[string]string{"env": cluster},
		Pools: []sandbox.Pool{{Name: "workers", Kind: config.Kind, ConfigName: config.Name, Machines: 2}},
	}))
	return w.server.Await(config, "to be Healthy", func(now *wire.MachineConfig) bool {
		return now.Status.Machines != nil && now.Status.Machines.Health == wire.HealthHealthy
	})
}

func tourFleet(t *testing.T, w *world) {
	ctx, config := t.Context(), w.running("staging")
	rolled := must(w.MergePatch(ctx, config.ConfigID(), resize("c-8"), client.WriteOptions{AllowRollout: true, WaitForMachines: true}))(t)
	equal(t, "the machines that are up to date", rolled.Status.Machines.UpToDate, 2)

	filter := wire.PoolFilter{
		FleetNamespace: config.FleetNamespace, Cluster: "staging", ClusterSelector: "env=staging", Role: "worker", Health: "Healthy",
		Config: config.Name, Runs: []string{"size=c-8", "region=ams3"},
	}
	id := must(w.Pools(filter).Take(ctx, "", 0))(t).Items[0].PoolID
	equal(t, "the pool's config", must(w.Pool(ctx, id))(t).Config, config.Name)
	equal(t, "the number of machines", len(must(w.Machines(ctx, id))(t)), 2)
	equal(t, "the sizes", must(w.Inventory(ctx, "size", filter))(t).Items, []wire.InventoryItem{{Value: "c-8", Machines: 2, Pools: 1, Clusters: 1}})
}

func TestAwaitGivesTheCloudsWordsAndOutlastsTheFailureThatARollbackEnds(t *testing.T) {
	w := startWith(t, sandboxtest.Start(t, sandbox.Options{Machines: sandbox.V1Beta2}))
	ctx, id := t.Context(), w.running("prod").ConfigID()
	consent, machines := client.WriteOptions{AllowRollout: true}, client.AwaitOptions{Machines: true}
	w.rancher.SetCloud(sandbox.CloudRule{Field: "size", Value: "c-32", Outcome: sandbox.Refuse, Message: "This size is sold out"})

	bad := must(w.MergePatch(ctx, id, resize("c-32"), consent))(t)
	if stuck := failsWith[*client.StuckError](t, w.Await(ctx, []*wire.MachineConfig{bad}, machines)); !strings.Contains(stuck.Error(), "This size is sold out") {
		t.Errorf("the error lacks the cloud's words: %v", stuck)
	}
	back := must(w.Rollback(ctx, id, 0, consent))(t)
	succeeds(t, w.Await(ctx, []*wire.MachineConfig{back}, machines))
	equal(t, "the health", back.Status.Machines.Health, wire.HealthHealthy)
}
