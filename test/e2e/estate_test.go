package e2e

import (
	"maps"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

// estate is a server whose Rancher has machines, for the tests of staged changes.
type estate struct {
	*stack
	clock *apptest.Clock
	// configs are by cluster/pool.
	configs map[string]*wire.MachineConfig
}

func estateOn(t *testing.T, databaseURL string) *estate {
	rancher, clock := sandboxtest.Start(t, sandbox.Options{Machines: sandbox.V1Beta2}), &apptest.Clock{}
	rancher.SetTimes(briskly)
	settings := apptest.Settings(t, databaseURL, rancher)
	settings.Clock = clock.Now
	return &estate{&stack{apptest.Start(t, settings), t, rancher}, clock, map[string]*wire.MachineConfig{}}
}

func startEstate(t *testing.T) *estate {
	t.Parallel()
	return estateOn(t, "")
}

func workerPool(machines int) sandbox.Pool { return sandbox.Pool{Name: "workers", Machines: machines} }

var controlPool = sandbox.Pool{Name: "control", Machines: 3, Roles: []sandbox.Role{sandbox.Etcd, sandbox.ControlPlane}}

// cluster makes a healthy cluster, with a config labelled image=ubuntu for each pool.
func (e *estate) cluster(name, env string, pools ...sandbox.Pool) {
	e.t.Helper()
	for i, pool := range pools {
		request := ec2(name+"-"+pool.Name, nil)
		request["labels"] = object{"image": "ubuntu"}
		config := e.Create(request)
		e.configs[name+"/"+pool.Name], pools[i].Kind, pools[i].ConfigName = config, config.Kind, config.Name
	}
	e.ok(e.rancher.AddClusters(sandbox.Cluster{Namespace: namespace, Name: name, Labels: map[string]string{"env": env}, Pools: pools}))
	for _, pool := range pools {
		e.Await(e.configs[name+"/"+pool.Name], "to have healthy machines", func(now *wire.MachineConfig) bool {
			return len(now.Status.UsedBy) > 0 && now.Status.Machines != nil && now.Status.Machines.Health == wire.HealthHealthy
		})
	}
}

func (e *estate) token(name string, role wire.Role, namespace string) apptest.Client {
	e.t.Helper()
	request := object{"name": name, "grants": []wire.Grant{{Role: role, FleetNamespace: namespace}}}
	return e.As(apptest.Decode[struct{ Secret string }](e.Do("POST", "/tokens", request).Want(201)).Secret)
}

// newImage is a proposal without a soak, unless the strategy has one.
func newImage(ami string, strategy object) object {
	all := object{"soak": "0s"}
	maps.Copy(all, strategy)
	return object{"title": "Image " + ami, "select": object{"labelSelector": "image=ubuntu"}, "patch": ec2Patch(object{"ami": ami}), "strategy": all}
}

func changeIn(reply *apptest.Reply) *wire.StagedChange {
	return apptest.Decode[*wire.StagedChange](reply)
}

func (e *estate) run(proposal object) *wire.StagedChange {
	e.t.Helper()
	return changeIn(e.Do("POST", "/changes?allowRollout=true", proposal).Want(201))
}

func (e *estate) command(change *wire.StagedChange, verb string) *wire.StagedChange {
	e.t.Helper()
	return changeIn(e.Do("POST", "/changes/"+change.ID+"/"+verb, nil).Want(200))
}

func (e *estate) steps(change *wire.StagedChange) []wire.Step {
	e.t.Helper()
	return apptest.Decode[wire.List[wire.Step]](e.Do("GET", "/changes/"+change.ID+"/steps", nil).Want(200)).Items
}

func (e *estate) awaitChange(change *wire.StagedChange, what string, condition func(*wire.StagedChange) bool) (now *wire.StagedChange) {
	e.t.Helper()
	defer func() {
		if e.t.Failed() && now != nil {
			e.t.Logf("the change was last %s (%s), with %+v", now.State, now.Message, e.steps(change))
		}
	}()
	testenv.Eventually(e.t, "the change "+what, func() bool {
		now = changeIn(e.Do("GET", "/changes/"+change.ID, nil).Want(200))
		return condition(now)
	})
	return now
}

// ends waits until the change is in the state, with no step under way.
func (e *estate) ends(change *wire.StagedChange, state wire.ChangeState) *wire.StagedChange {
	e.t.Helper()
	return e.awaitChange(change, "to be "+string(state), func(now *wire.StagedChange) bool { return now.State == state && now.Steps.UnderWay() == 0 })
}

func (e *estate) waitsFor(change *wire.StagedChange, what wire.WaitsFor) *wire.StagedChange {
	e.t.Helper()
	return e.awaitChange(change, "to wait for "+string(what), func(now *wire.StagedChange) bool { return now.WaitsFor == what })
}

func (e *estate) states(change *wire.StagedChange) (states []wire.StepState) {
	for _, step := range e.steps(change) {
		states = append(states, step.State)
	}
	return states
}

func (e *estate) truth(key string) sandbox.Truth {
	e.t.Helper()
	cluster, pool, _ := strings.Cut(key, "/")
	truth, err := e.rancher.Truth(namespace, cluster, pool)
	e.ok(err)
	return truth
}

// ami gives what Rancher holds for a pool.
func (e *estate) ami(key string) any { return e.live(e.configs[key])["ami"] }

func (e *estate) changeEvents(change *wire.StagedChange) []wire.EventType {
	return e.events(&wire.MachineConfig{Name: change.ID})
}
