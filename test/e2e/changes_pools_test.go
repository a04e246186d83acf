package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func poolChange(entries ...object) object {
	return object{"title": "Pools", "pools": entries, "strategy": object{"soak": "0s"}}
}

func gpuPool(config *wire.MachineConfig) object {
	return object{"cluster": "a", "pool": "gpu", "config": config.Name, "machines": 3}
}

// entries gives a cluster's machinePools by name.
func (e *estate) entries(cluster string) (byName map[string]object) {
	e.t.Helper()
	live, err := e.rancher.GetCluster(namespace, cluster)
	e.ok(err)
	encoded, err := json.Marshal(live["spec"].(object)["rkeConfig"].(object)["machinePools"])
	e.ok(err)
	var listed []object
	e.ok(json.Unmarshal(encoded, &listed))
	byName = map[string]object{}
	for _, entry := range listed {
		byName[entry["name"].(string)] = entry
	}
	equal(e.t, "the number of different pools", len(byName), len(listed))
	return byName
}

func TestPoolsAreAddedScaledAndRemovedAndThatIsTakenBack(t *testing.T) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, databaseURL string) {
		e := estateOn(t, databaseURL)
		old := sandbox.Pool{Name: "old", Machines: 2, More: object{"fieldOfALaterRancher": "kept", "labels": object{"a": "b"}}}
		e.cluster("a", "prod", controlPool, old, workerPool(1))
		before, gpu := e.entries("a"), gpuPool(e.Create(ec2("gpu", nil)))
		gpu["labels"], gpu["taints"] = object{"gpu": "a100"}, []object{{"key": "gpu", "effect": "NoSchedule"}}
		proposal := poolChange(object{"cluster": "a", "pool": "old", "remove": true}, object{"cluster": "a", "pool": "workers", "machines": 0}, gpu)

		change := changeIn(e.token("dev", wire.RoleEditor, namespace).Do("POST", "/changes", proposal).Want(201))
		equal(t, "the plan and the first step", []any{change.Plan.Added, change.Plan.Removed, change.Plan.Machines, e.steps(change)[0].Action}, []any{3, 3, 0, wire.ActionAdd})
		equal(t, "the pools before any approval", e.entries("a"), before)
		e.command(change, "approve")
		e.ends(change, wire.ChangeSucceeded)
		after := e.entries("a")
		equal(t, "the machines", []int{len(e.truth("a/gpu").Running), len(e.truth("a/workers").Running), len(after)}, []int{3, 0, 3})
		equal(t, "the new pool", []any{after["gpu"]["workerRole"], after["gpu"]["drainBeforeDelete"], after["gpu"]["labels"]}, []any{true, true, object{"gpu": "a100"}})
		equal(t, "the pool that was not named", after["control"], before["control"])
		added := apptest.Decode[wire.List[wire.Event]](e.Do("GET", "/events?type=pool.added", nil).Want(200)).Items
		equal(t, "the event", []any{len(added), added[0].Actor.Name, added[0].Approvers, added[0].Pool}, []any{1, "dev", []string{"admin"}, "gpu"})
		e.Do("POST", "/changes", poolChange(gpu)).Refused(422, wire.CodeInvalid, "nothing to change")

		e.ends(changeIn(e.Do("POST", "/changes/"+change.ID+"/undo?allowRollout=true", nil).Want(201)), wire.ChangeSucceeded)
		after = e.entries("a")
		delete(after["old"], "machineDeploymentAnnotations")
		equal(t, "the pools after the undo", after, before)
	})
}

func TestAPoolThatDoesNotComeUpIsTakenAwayAgain(t *testing.T) {
	e := startEstate(t)
	e.cluster("a", "prod", workerPool(2))
	before, running := e.entries("a"), e.truth("a/workers").Running
	gpu := gpuPool(e.Create(ec2("gpu", nil)))
	e.rancher.SetCloud(sandbox.CloudRule{Field: "ami", Value: "ami-1", Outcome: sandbox.Refuse, Message: "InsufficientInstanceCapacity"})
	for _, entry := range []object{gpu, {"cluster": "a", "pool": "workers", "machines": 5}} {
		change := e.run(poolChange(entry))
		halted := e.ends(change, wire.ChangeHalted)
		equal(t, "the step, and whether the cloud is quoted", []any{e.states(change)[0], strings.Contains(halted.Message, "InsufficientInstanceCapacity")}, []any{wire.StepUndone, true})
		equal(t, "the pools and the machines", []any{e.entries("a"), e.truth("a/workers").Running}, []any{before, running})
	}
}

func TestALostReplyDoublesNoPool(t *testing.T) {
	e := startEstate(t)
	e.cluster("a", "prod", workerPool(1))
	change := changeIn(e.Do("POST", "/changes", poolChange(gpuPool(e.Create(ec2("gpu", nil))))).Want(201))
	e.ok(e.rancher.EditPool(namespace, "a", "workers", object{"labels": object{"someone": "else"}}))
	e.rancher.SetFault(sandbox.LoseReplies)
	e.command(change, "approve")
	e.ends(change, wire.ChangeSucceeded)
	entries := e.entries("a")
	equal(t, "the pools, and the other's edit", []any{len(entries), entries["workers"]["labels"]}, []any{2, object{"someone": "else"}})
}

func TestAnEditWhoseReplyIsLostIsNotTakenForRefused(t *testing.T) {
	e := startEstate(t)
	e.cluster("a", "prod", workerPool(1))
	change := changeIn(e.Do("POST", "/changes", poolChange(gpuPool(e.Create(ec2("gpu", nil))))).Want(201))
	var refusedReads atomic.Int32
	e.rancher.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodPatch || !strings.HasSuffix(r.URL.Path, "/clusters/a") {
			if next.ServeHTTP(w, r); r.URL.Query().Get("fieldSelector") == "metadata.name=a" && e.entries("a")["gpu"] != nil {
				refusedReads.Add(1)
			}
			return
		}
		next.ServeHTTP(httptest.NewRecorder(), r)
		e.rancher.SetFault(sandbox.Forbidden)
		w.WriteHeader(http.StatusBadGateway)
	})
	e.command(change, "approve")
	testenv.Eventually(t, "a read of the cluster to be refused", func() bool { return refusedReads.Load() > 0 })
	e.rancher.Forbid(sandbox.Access{Verb: "patch", Resource: "clusters"})
	e.rancher.SetFault(sandbox.Healthy)
	e.ends(change, wire.ChangeSucceeded)
}

func TestNeitherAnothersEditNorAStopInTheMiddleDoublesOrTouchesAPool(t *testing.T) {
	e := startEstate(t)
	e.cluster("a", "prod", sandbox.Pool{Name: "first", Machines: 1}, workerPool(1))
	change := changeIn(e.Do("POST", "/changes", poolChange(gpuPool(e.Create(ec2("gpu", nil))))).Want(201))
	var patches atomic.Int32
	landed := make(chan struct{})
	e.rancher.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodPatch || !strings.HasSuffix(r.URL.Path, "/clusters/a") {
			next.ServeHTTP(w, r)
			return
		}
		if patches.Add(1) == 1 { // between Paddock's read and its write, every pool moves up
			workers := e.configs["a/workers"]
			if err := e.rancher.PutCluster(namespace, "a", sandbox.Pool{Name: "workers", Kind: workers.Kind, ConfigName: workers.Name, Machines: 2}); err != nil {
				t.Error(err)
			}
			next.ServeHTTP(w, r)
			return
		}
		reply := httptest.NewRecorder()
		if next.ServeHTTP(reply, r); reply.Code != http.StatusOK {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		close(landed)
		<-r.Context().Done()
	})
	e.command(change, "approve")
	<-landed
	e.Restart()
	e.ends(change, wire.ChangeSucceeded)
	entries := e.entries("a")
	equal(t, "the pools", []any{len(entries), entries["workers"]["quantity"], entries["gpu"]["quantity"]}, []any{2, 2.0, 3.0})
}

func TestAFailingPoolCanBeRemoved(t *testing.T) {
	e := startEstate(t)
	e.cluster("a", "prod", sandbox.Pool{Name: "bad", Machines: 1}, workerPool(1))
	e.rancher.SetCloud(sandbox.CloudRule{Field: "ami", Value: "ami-bad", Outcome: sandbox.Refuse})
	bad := e.patch(e.configs["a/bad"], "&allowRollout=true", ec2Patch(object{"ami": "ami-bad"}))
	e.Await(bad, "to fail again and again", func(now *wire.MachineConfig) bool { return now.Status.Machines.Failed > 2 })
	e.ends(e.run(poolChange(object{"cluster": "a", "pool": "bad", "remove": true})), wire.ChangeSucceeded)
	equal(t, "the number of pools", len(e.entries("a")), 1)
}

func TestAPoolThatHasGrownInPartKeepsItsOldMachines(t *testing.T) {
	e := startEstate(t)
	e.cluster("a", "prod", workerPool(2))
	running := e.truth("a/workers").Running
	proposal := poolChange(object{"cluster": "a", "pool": "workers", "machines": 4})
	proposal["strategy"] = object{"soak": "5m"}
	change := e.run(proposal)
	e.awaitChange(change, "to soak", func(now *wire.StagedChange) bool { return now.Steps.Soaking == 1 })
	added := slices.DeleteFunc(e.truth("a/workers").Running, func(name string) bool { return slices.Contains(running, name) })
	e.ok(e.rancher.SetNodeHealth(namespace, added[0], sandbox.NodeSick))
	e.ends(change, wire.ChangeHalted)
	equal(t, "the step and the machines", []any{e.states(change)[0], len(e.truth("a/workers").Running)}, []any{wire.StepFailed, 4})
}

func TestAPoolStepThatIsNoLongerWhatWasApprovedIsStale(t *testing.T) {
	e := startEstate(t)
	e.cluster("a", "prod", workerPool(1))
	config := e.Create(ec2("gpu", nil))
	change := changeIn(e.Do("POST", "/changes", poolChange(gpuPool(config), object{"cluster": "a", "pool": "workers", "machines": 5})).Want(201))
	e.patch(config, "", ec2Patch(object{"instanceType": "p5.48xlarge"}))
	e.ok(e.rancher.EditPool(namespace, "a", "workers", object{"quantity": 2}))
	e.command(change, "approve")
	e.ends(change, wire.ChangeHalted)
	equal(t, "the steps", e.states(change), []wire.StepState{wire.StepStale, wire.StepStale})
	equal(t, "the pools", []any{len(e.entries("a")), e.entries("a")["workers"]["quantity"]}, []any{1, 2.0})
}

func TestAMistakenPoolIsRefusedAtOnce(t *testing.T) {
	e := startEstate(t)
	e.cluster("a", "prod", controlPool, workerPool(2))
	e.cluster("b", "prod", sandbox.Pool{Name: "auto", Machines: 1, More: object{"autoscalingMinSize": 1, "autoscalingMaxSize": 5}})
	config := e.Create(ec2("gpu", nil))
	with := func(key string, value any) object {
		entry := gpuPool(config)
		entry[key] = value
		return entry
	}
	for says, entry := range map[string]object{
		"/pools/0/cluster":     with("cluster", "c"),
		"/pools/0/pool":        with("pool", "GPU"),
		"up to 62":             with("pool", strings.Repeat("g", 62)),
		"already has a pool":   with("pool", "workers"),
		"/pools/0/machines":    with("machines", -1),
		"/pools/0/remove":      with("remove", true),
		"/pools/0/taints/0":    with("taints", []object{{"key": "gpu", "effect": "Never"}}),
		"/pools/0/labels/a b":  with("labels", object{"a b": "c"}),
		"no machine config":    with("config", "nc-none"),
		"to another cluster":   with("config", e.configs["b/auto"].Name),
		"has no pool":          {"cluster": "a", "pool": "gpu", "machines": 1},
		"Only worker pools":    {"cluster": "a", "pool": "control", "machines": 1},
		"without a worker":     {"cluster": "a", "pool": "workers", "remove": true},
		"Add another pool":     {"cluster": "a", "pool": "workers", "machines": 0},
		"The autoscaler sets":  {"cluster": "b", "pool": "auto", "machines": 3},
		"machines is required": {"cluster": "a", "pool": "workers"},
	} {
		e.Do("POST", "/changes", poolChange(entry)).Refused(422, wire.CodeInvalid, says)
	}
	second := with("cluster", "b")
	e.Do("POST", "/changes", poolChange(gpuPool(config), second)).Refused(422, wire.CodeInvalid, "/pools/1/config")
	_, err := e.rancher.Call("PATCH", "/apis/provisioning.cattle.io/v1/namespaces/"+namespace+"/clusters/b", object{"metadata": object{"annotations": object{"meta.helm.sh/release-name": "b"}}})
	e.ok(err)
	equal(t, "the warning for a cluster of Helm's", changeIn(e.Do("POST", "/changes?dryRun=true", poolChange(second)).Want(200)).Plan.Warnings[0].Code, wire.CodeOtherOwner)
	e.token("stranger", wire.RoleOperator, "team-a").Do("POST", "/changes", poolChange(gpuPool(config))).Refused(403, wire.CodeForbidden)

	e.Do("PUT", "/quotas/"+namespace, object{"maxMachines": 9}).Want(200)
	e.Do("POST", "/changes", poolChange(with("machines", 4))).Refused(422, wire.CodeQuotaExceeded, "3 more machines")
	change := changeIn(e.Do("POST", "/changes", poolChange(gpuPool(config))).Want(201))
	e.Do("PUT", "/quotas/"+namespace, object{"maxMachines": 8}).Want(200)
	e.waitsFor(e.command(change, "approve"), wire.WaitsForQuota)

	e.rancher.Forbid(sandbox.Access{Verb: "patch", Resource: "clusters"})
	e.Do("POST", "/changes", poolChange(with("machines", 1))).Refused(403, wire.CodeForbidden, "rancher-role-clusters.yaml")
	plan := changeIn(e.Do("POST", "/changes?dryRun=true", newImage("ami-2", object{"soak": "5m"})).Want(200)).Plan
	equal(t, "whether the canary is held, and the warning", []any{plan.HeldCanary, plan.Warnings[0].Code}, []any{false, wire.CodeCanaryNotHeld})
}

// heldEstate boots slowly enough for a pause to arrive before the first new machine has joined.
func heldEstate(t *testing.T) (e *estate, before map[string]object, running []string) {
	e = startEstate(t)
	e.cluster("a", "prod", workerPool(3))
	e.rancher.SetTimes(sandbox.Times{Render: 20 * time.Millisecond, Boot: 2 * time.Second, Sicken: time.Hour})
	return e, e.entries("a"), e.truth("a/workers").Running
}

func (e *estate) holdCanary(strategy object) *wire.StagedChange {
	e.t.Helper()
	change := e.run(newImage("ami-2", strategy))
	e.awaitChange(change, "to soak its canary", func(now *wire.StagedChange) bool { return now.Steps.Soaking == 1 })
	e.rancher.SetTimes(briskly)
	pool := apptest.Decode[wire.Pool](e.Do("GET", "/pools/"+namespace+"/a/workers", nil).Want(200))
	equal(e.t, "the plan and the held pool", []any{change.Plan.HeldCanary, pool.Health, pool.Reason, pool.Machines.Ready}, []any{true, wire.HealthRolling, wire.ReasonCanaryHeld, 4})
	return change
}

func TestAHeldCanaryThatSickensCostsNoMachine(t *testing.T) {
	for onFailure, ends := range map[string]wire.StepState{"undo": wire.StepUndone, "halt": wire.StepFailed} {
		t.Run(onFailure, func(t *testing.T) {
			e, before, running := heldEstate(t)
			change := e.holdCanary(object{"soak": "5m", "onFailure": onFailure})
			e.Restart()
			for _, name := range e.truth("a/workers").Running {
				if !strings.Contains(strings.Join(running, " "), name) {
					e.ok(e.rancher.SetNodeHealth(namespace, name, sandbox.NodeSick))
				}
			}
			e.ends(change, wire.ChangeHalted)
			testenv.Eventually(t, "the pause to be lifted", func() bool { return e.entries("a")["workers"]["paused"] == nil })
			equal(t, "the step and the pools", []any{e.states(change)[0], e.entries("a")}, []any{ends, before})
			for _, name := range running {
				equal(t, "whether "+name+" still runs", strings.Contains(strings.Join(e.truth("a/workers").Running, " "), name), true)
			}
		})
	}
}

func TestAHeldCanaryThatStaysHealthyLetsTheRollGoOn(t *testing.T) {
	e, before, _ := heldEstate(t)
	change := e.holdCanary(object{"soak": "5m"})
	e.clock.Advance(5 * time.Minute)
	sandboxtest.AwaitPool(t, e.rancher, namespace, "a", "workers", sandboxtest.Settled)
	e.awaitChange(change, "to succeed", func(now *wire.StagedChange) bool {
		if now.Steps.Soaking == 1 {
			e.clock.Advance(time.Minute)
		}
		return now.State == wire.ChangeSucceeded
	})
	equal(t, "the pools and the rolls", []any{e.entries("a"), e.truth("a/workers").Rolls}, []any{before, 1})
	equal(t, "the events that call it blocked", len(apptest.Decode[wire.List[wire.Event]](e.Do("GET", "/events?type=pool.blocked", nil).Want(200)).Items), 0)
}
