package sandbox_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

// condition gives one of an object's conditions, or nil.
func condition(o object, conditionType string) object {
	status, _ := o["status"].(object)
	conditions, _ := status["conditions"].([]any)
	for _, c := range conditions {
		if c.(object)["type"] == conditionType {
			return c.(object)
		}
	}
	return nil
}

func (f farm) get(resource, name string) object {
	f.t.Helper()
	return f.expect(200, "GET", f.collection(resource)+"/"+name, nil).object
}

func (f farm) cluster(name string) object {
	f.t.Helper()
	return must(f.GetCluster("team-a", name))(f.t)
}

func (f farm) awaitRenderFailure(cluster, words string) {
	f.t.Helper()
	testenv.Eventually(f.t, "the render to fail with "+words, func() bool {
		c := condition(f.cluster(cluster), "RKECluster")
		return c["status"] == "False" && c["reason"] == "Error" && strings.Contains(at(c, "message"), words)
	})
}

func TestWithoutTheOptionTheKindsOfMachinesDoNotExist(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		testenv.Eventually(t, "discovery", func() bool {
			return must(send(c.request(t.Context(), "GET", local+"/apis/cluster.x-k8s.io", nil)))(t).code == 404
		})
		c.expect(404, "GET", local+"/apis/cluster.x-k8s.io/v1beta2/namespaces/team-a/machines", nil)
	})
}

// The checks share one start, which takes seconds on a real engine.
func TestMachinesOnBothEngines(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f farm) {
		checkDiscovery(t, f)
		checkForbidding(t, f)
		checkUndoAndRoll(t, f)
		checkGuardedEdits(t, f)
		checkLongNames(t, f)
		checkDeletion(t, f)
	})
}

func checkDiscovery(t *testing.T, f farm) {
	group := local + "/apis/cluster.x-k8s.io"
	equal(t, "preferred version", at(f.expect(200, "GET", group, nil).object, "preferredVersion", "version"), string(f.version))
	f.expect(200, "GET", group+"/"+string(f.version), nil, `"machinedeployments"`, `"machinedeployments/status"`, `"machinesets"`, `"machines"`)
	f.expect(404, "GET", group+"/v1alpha4", nil)
	f.expect(200, "GET", local+"/apis/rke-machine.cattle.io/v1", nil, `"Amazonec2MachineTemplate"`, `"amazonec2machines"`)
	f.expect(200, "GET", local+"/apis", nil, `"provisioning.cattle.io/v1"`)
}

func checkForbidding(_ *testing.T, f farm) {
	f.Forbid(sandbox.MachineAccess...)
	defer f.Forbid()
	f.expect(403, "GET", f.collection("machines"), nil, `cannot list resource "machines" in API group "cluster.x-k8s.io" in the namespace "team-a"`)
	f.expect(403, "GET", f.collection("examplecloudmachines")+"?watch=true", nil, "cannot watch")
	f.expect(200, "GET", local+"/apis/cluster.x-k8s.io", nil)
	f.expect(200, "GET", configs, nil)
	f.expect(200, "GET", clusters, nil)
}

const clusters = local + "/apis/provisioning.cattle.io/v1/namespaces/team-a/clusters"

func checkGuardedEdits(t *testing.T, f farm) {
	scale := func(pool string) int {
		request := f.request(t.Context(), "PATCH", clusters+"/prod", nil)
		patch := fmt.Sprintf(`[{"op": "test", "path": "/spec/rkeConfig/machinePools/0/name", "value": %q},
			{"op": "replace", "path": "/spec/rkeConfig/machinePools/0/quantity", "value": 4}]`, pool)
		request.Body, request.ContentLength = io.NopCloser(strings.NewReader(patch)), int64(len(patch))
		request.Header.Set("Content-Type", "application/json-patch+json")
		return must(send(request))(t).code
	}
	equal(t, "a failed test", scale("other"), 422)
	equal(t, "a passed test", scale("workers"), 200)
	equal(t, "machines", len(f.await(sandboxtest.Settled).Running), 4)
	deployment := f.get("machinedeployments", "prod-workers")
	equal(t, "generation", at(deployment, "metadata", "generation"), "5")
	equal(t, "observedGeneration", at(deployment, "status", "observedGeneration"), "5")
	equal(t, "available", at(deployment, "status", "availableReplicas"), "4")
}

// checkLongNames follows the references from a Machine to its config, as a watcher has to.
func checkLongNames(t *testing.T, f farm) {
	long := strings.Repeat("long-", 11) + "name"
	f.seed("b", object{"apiToken": "s3cret-token"})
	ok(t, f.PutCluster("team-a", long, sandbox.Pool{Name: "control", Kind: kind, ConfigName: "b", Machines: 1, Roles: []sandbox.Role{sandbox.Etcd, sandbox.ControlPlane}}))
	name := sandboxtest.AwaitPool(t, f.Rancher, "team-a", long, "control", sandboxtest.Settled).Running[0]

	machine := f.get("machines", name)
	label := func(o object, name string) string { return at(o, "metadata", "labels", name) }
	equal(t, "pool", label(machine, "rke.cattle.io/rke-machine-pool-name"), "control")
	equal(t, "roles", label(machine, "rke.cattle.io/etcd-role")+" "+label(machine, "rke.cattle.io/worker-role"), "true absent")
	equal(t, "node", at(machine, "status", "nodeRef", "name")+" "+at(condition(machine, "NodeHealthy"), "status"), name+" True")
	driver := f.get("examplecloudmachines", at(machine, "spec", "infrastructureRef", "name"))
	deployment := f.get("machinedeployments", label(machine, "cluster.x-k8s.io/deployment-name"))
	set := f.get("machinesets", label(machine, "cluster.x-k8s.io/set-name"))
	template := f.get("examplecloudmachinetemplates", at(driver, "metadata", "annotations", "cluster.x-k8s.io/cloned-from-name"))
	for _, o := range []object{machine, driver, deployment, set, template} {
		equal(t, "length of the name of the "+at(o, "kind"), len(at(o, "metadata", "name")), 63)
	}
	for _, o := range []object{deployment, set} {
		equal(t, "template", at(o, "spec", "template", "spec", "infrastructureRef", "name"), at(template, "metadata", "name"))
	}
	equal(t, "the deployment's own pool label", label(deployment, "rke.cattle.io/rke-machine-pool-name"), "absent")
	equal(t, "config", at(template, "metadata", "annotations", "rke.cattle.io/cloned-from-name"), "b")
	equal(t, "secrets", at(template, "spec", "template", "spec", "apiToken")+" "+at(driver, "spec", "apiToken"), "s3cret-token s3cret-token")
	packed := must(base64.RawStdEncoding.DecodeString(at(template, "metadata", "annotations", "objectset.rio.cattle.io/applied")))(t)
	equal(t, "the compressed secret", bytes.Contains(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(packed)))(t)))(t), []byte("s3cret-token")), true)
	ok(t, f.DeleteCluster("team-a", long))
}

func checkDeletion(t *testing.T, f farm) {
	ok(t, f.DeleteCluster("team-a", "prod"))
	testenv.Eventually(t, "the configs to follow their clusters", func() bool { return len(must(f.List(kind, "team-a"))(t)) == 0 })
	for _, resource := range []string{"machinedeployments", "machinesets", "machines", "examplecloudmachines", "examplecloudmachinetemplates"} {
		equal(t, resource, len(f.items(resource)), 0)
	}
}

func TestOnlyCreateJobKeepsTheWordsOfAFailure(t *testing.T) {
	inMemory(t, func(t *testing.T, f farm) {
		from := at(f.expect(200, "GET", f.collection("examplecloudmachines"), nil).object, "metadata", "resourceVersion")
		events := f.watchOf(f.collection("examplecloudmachines"), "resourceVersion="+from)
		f.SetCloud(sandbox.CloudRule{Field: "serverType", Value: "bad", Outcome: sandbox.Refuse, Message: "no such type for {apiToken}"})
		f.resize("bad")
		var seen []string
		for event := range events.events {
			machine := event["object"].(object)
			says := func(o object, field string) bool {
				return strings.Contains(at(o, field), "no such type for s3cret-token")
			}
			seen = append(seen, fmt.Sprint(event["type"], " job:", says(condition(machine, "CreateJob"), "message"),
				" ready:", says(condition(machine, "Ready"), "message"), " field:", says(machine["status"].(object), "failureMessage")))
			if event["type"] == "DELETED" {
				break
			}
		}
		equal(t, "events", strings.Join(slices.Compact(seen), "\n"), `ADDED job:false ready:false field:false
MODIFIED job:true ready:true field:true
MODIFIED job:true ready:false field:false
DELETED job:true ready:false field:false`)
	})
}

func TestTheRenderLagsWhileTheClusterLooksCurrent(t *testing.T) {
	inMemory(t, func(t *testing.T, f farm) {
		f.SetTimes(sandbox.Times{Render: time.Hour})
		ok(t, f.EditPool("team-a", "prod", "workers", object{"quantity": 1}))
		testenv.Eventually(t, "observedGeneration", func() bool {
			cluster := f.cluster("prod")
			return at(cluster, "status", "observedGeneration") == at(cluster, "metadata", "generation")
		})
		equal(t, "Updated", at(condition(f.cluster("prod"), "Updated"), "status"), "True")
		equal(t, "replicas", at(f.get("machinedeployments", "prod-workers"), "spec", "replicas"), "3")
		f.SetTimes(brisk)
		equal(t, "removed", f.await(sandboxtest.Settled).Removed, 2)
	})
}

func TestAConfigBelongsToTheFirstClusterEvenAfterItsPoolHasGone(t *testing.T) {
	inMemory(t, func(t *testing.T, f farm) {
		equal(t, "owner", strings.Contains(at(f.read("a"), "metadata", "ownerReferences"), `"controller":true,"kind":"Cluster","name":"prod"`), true)
		ok(t, f.PutCluster("team-a", "prod"))
		testenv.Eventually(t, "the pool to go", func() bool { return len(f.items("machinedeployments"))+len(f.items("machines")) == 0 })
		f.seed("b", nil)
		ok(t, f.PutCluster("team-a", "second", sandbox.Pool{Name: "own", Kind: kind, ConfigName: "b", Machines: 1}, workers))
		f.awaitRenderFailure("second", "already owned by cluster prod")
		equal(t, "deployments of either pool", len(f.items("machinedeployments")), 0)
	})
}

func TestAMissingConfigFreezesEveryPoolUntilItIsBack(t *testing.T) {
	inMemory(t, func(t *testing.T, f farm) {
		ok(t, f.PutCluster("team-a", "prod", workers, sandbox.Pool{Name: "more", Kind: kind, ConfigName: "b", Machines: 1}))
		f.resize("large")
		f.awaitRenderFailure("prod", `"b" not found`)
		equal(t, "rolls", must(f.Truth("team-a", "prod", "workers"))(t).Rolls, 0)
		f.seed("b", nil)
		equal(t, "replaced", f.await(sandboxtest.Settled).Replaced, 3)
	})
}

func TestOnlyValuesInTheFrozenSchemaRoll(t *testing.T) {
	inMemory(t, func(t *testing.T, f farm) {
		ok(t, f.AddField(kind, sandbox.Field{Name: "zone"}))
		ok(t, f.PutCluster("team-a", "prod", workers)) // without its schema, which comes back
		must(f.Patch(kind, "team-a", "a", object{"zone": "b", "networks": []string{}, "metadata": object{"labels": object{"a": "b"}}}))(t)
		ok(t, f.EditPool("team-a", "prod", "workers", object{"quantity": 4, "etcdRole": true}))
		truth := f.await(sandboxtest.Settled)
		equal(t, "rolls", truth.Rolls, 0)
		equal(t, "zone of the new machine", truth.Machines[3].Values["zone"], nil)
		equal(t, "an old machine's new role", at(f.get("machines", f.originals[0]), "metadata", "labels", "rke.cattle.io/etcd-role"), "true")
	})
}

func TestANodeIsSickenedHealedAndReplacedByHand(t *testing.T) {
	inMemory(t, func(t *testing.T, f farm) {
		for _, health := range []sandbox.NodeHealth{sandbox.NodeSick, sandbox.NodeDead, sandbox.NodeWell} {
			ok(t, f.SetNodeHealth("team-a", f.originals[0], health))
			machine := f.get("machines", f.originals[0])
			equal(t, "phase and health", at(machine, "status", "phase")+" "+at(condition(machine, "NodeHealthy"), "status"), "Running "+string(health))
			equal(t, "Ready", condition(machine, "Ready")["status"] == "True", health == sandbox.NodeWell || f.version == sandbox.V1Beta1)
		}
		ok(t, f.DeleteMachine("team-a", f.originals[0]))
		equal(t, "it runs", slices.Contains(f.await(sandboxtest.Settled).Running, f.originals[0]), false)
		equal(t, "an unknown machine is an error", f.DeleteMachine("team-a", "none") != nil, true)
	})
}

func TestAFailedDeletionStaysUntilTheCloudIsMended(t *testing.T) {
	inMemory(t, func(t *testing.T, f farm) {
		f.SetCloud(sandbox.CloudRule{Field: "serverType", Value: "small", Outcome: sandbox.FailDeletion, Message: "termination protection"})
		f.resize("large")
		testenv.Eventually(t, "the failure", func() bool {
			return slices.ContainsFunc(f.items("examplecloudmachines"), func(m object) bool {
				return at(m, "status", "failureReason")+at(m, "status", "failureMessage") == "DeleteErrortermination protection" &&
					at(m, "metadata", "deletionTimestamp") != "absent"
			})
		})
		f.SetCloud()
		equal(t, "replaced", f.await(sandboxtest.Settled).Replaced, 3)
	})
}

func TestAFleetAtRestIsNotWrittenTo(t *testing.T) {
	inMemory(t, func(t *testing.T, f farm) {
		before := f.client.version()
		for range 3 {
			f.SetCloud()
			ok(t, f.SetNodeHealth("team-a", f.originals[0], sandbox.NodeWell)) // returns after a whole pass
		}
		equal(t, "the engine's version", f.client.version(), before)
	})
}

// BenchmarkSeeding makes 2,000 clusters with 6,000 pools and 30,000 machines.
func BenchmarkSeeding(b *testing.B) {
	for b.Loop() {
		rancher := sandboxtest.Start(b, sandbox.Options{Machines: sandbox.V1Beta2})
		fleet := make([]sandbox.Cluster, 2000)
		for i := range fleet {
			fleet[i] = sandbox.Cluster{Namespace: "fleet-default", Name: fmt.Sprint("cluster-", i)}
			for _, pool := range []string{"control", "workers", "batch"} {
				name := fleet[i].Name + "-" + pool
				if _, err := rancher.Create("Amazonec2Config", "fleet-default", name, object{"ami": "ami-1"}); err != nil {
					b.Fatal(err)
				}
				fleet[i].Pools = append(fleet[i].Pools, sandbox.Pool{Name: pool, Kind: "Amazonec2Config", ConfigName: name, Machines: 5})
			}
		}
		if err := rancher.AddClusters(fleet...); err != nil {
			b.Fatal(err)
		}
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(memory.HeapAlloc>>20), "MiB")
	}
}
