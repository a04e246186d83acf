package sandbox_test

import (
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/sandboxtest"
)

// farm is a cluster "prod" in team-a, whose pool "workers" has three machines of the config "a".
type farm struct {
	client
	version   sandbox.ClusterAPI
	originals []string
}

var (
	versions = []sandbox.ClusterAPI{sandbox.V1Beta2, sandbox.V1Beta1}
	brisk    = sandbox.Times{Render: 10 * time.Millisecond, Boot: 10 * time.Millisecond}
	workers  = sandbox.Pool{Name: "workers", Kind: kind, ConfigName: "a", Machines: 3}
)

func newFarm(t *testing.T, rancher *sandbox.Rancher, version sandbox.ClusterAPI) farm {
	t.Helper()
	f := farm{client: client{t, rancher}, version: version}
	f.SetTimes(brisk)
	f.seed("a", object{"apiToken": "s3cret-token"})
	ok(t, f.AddClusters(sandbox.Cluster{Namespace: "team-a", Name: "prod", Pools: []sandbox.Pool{workers}}))
	f.originals = must(f.Truth("team-a", "prod", "workers"))(t).Running
	equal(t, "machines at once", len(f.originals), 3)
	return f
}

func inMemory(t *testing.T, run func(t *testing.T, f farm)) {
	for _, version := range versions {
		t.Run(string(version), func(t *testing.T) {
			run(t, newFarm(t, sandboxtest.Start(t, sandbox.Options{Machines: version}), version))
		})
	}
}

func onBothEngines(t *testing.T, run func(t *testing.T, f farm)) {
	t.Run("memory", func(t *testing.T) { inMemory(t, run) })
	for _, version := range versions {
		t.Run("real/"+string(version), func(t *testing.T) {
			run(t, newFarm(t, sandboxtest.RealWith(t, sandbox.Options{Machines: version}), version))
		})
	}
}

func (f farm) resize(serverType string) {
	f.t.Helper()
	must(f.Patch(kind, "team-a", "a", object{"serverType": serverType}))(f.t)
}

func (f farm) await(condition func(sandbox.Truth) bool) sandbox.Truth {
	f.t.Helper()
	return sandboxtest.AwaitPool(f.t, f.Rancher, "team-a", "prod", "workers", condition)
}

func checkUndoAndRoll(t *testing.T, f farm) {
	f.SetCloud(sandbox.CloudRule{Field: "serverType", Value: "bad", Outcome: sandbox.Refuse})
	f.resize("bad")
	equal(t, "settled after the write", must(f.Truth("team-a", "prod", "workers"))(t).Settled, false)
	f.await(func(truth sandbox.Truth) bool { return truth.Failed >= 2 })
	f.resize("small")
	undone := f.await(sandboxtest.Settled)
	equal(t, "the originals run", slices.Equal(undone.Running, f.originals), true)

	f.resize("large")
	rolled := f.await(sandboxtest.Settled)
	equal(t, "replaced", rolled.Replaced, 3)
	equal(t, "rolls", rolled.Rolls, 3)
	equal(t, "created", rolled.Created, undone.Created+3)
	equal(t, "Machines", len(f.items("machines")), 3)
	equal(t, "driver machines", len(f.items("examplecloudmachines")), 3)
	equal(t, "templates", len(f.items("examplecloudmachinetemplates")), 3)
	equal(t, "sets", len(f.items("machinesets")), map[sandbox.ClusterAPI]int{sandbox.V1Beta2: 1, sandbox.V1Beta1: 2}[f.version])
}

func (f farm) collection(resource string) string {
	if resource[0] == 'm' {
		return local + "/apis/cluster.x-k8s.io/" + string(f.version) + "/namespaces/team-a/" + resource
	}
	return local + "/apis/rke-machine.cattle.io/v1/namespaces/team-a/" + resource
}

func (f farm) items(resource string) (items []object) {
	f.t.Helper()
	for _, item := range f.expect(200, "GET", f.collection(resource), nil).object["items"].([]any) {
		items = append(items, item.(object))
	}
	return items
}
