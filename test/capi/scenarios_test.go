package capi

import (
	"net/http"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
)

const (
	oldImage       = "ami-0000000a"
	goodImage      = "ami-0000000b"
	refusedImage   = "ami-0000000c"
	hangingImage   = "ami-0000000d"
	sickeningImage = "ami-0000000e"
	refusal        = "InvalidAMIID.NotFound"
	sickness       = "joined, and is now unhealthy"

	// patience is far more than a roll needs: the real controllers take seconds for each machine.
	patience = 6 * time.Minute
	// A hanging VM is given up on after shortDeadline, which the server's clock skips. No other
	// verdict rests on time, so that a slow machine changes none.
	shortDeadline, never = 5 * time.Minute, 24 * time.Hour
	hung                 = "whose VM exists"
)

// scenario gives two clusters a new image, one after the other.
type scenario struct {
	name, image    string
	size           int
	maxUnavailable string
	// held is what the plan must say of the canary.
	held bool

	state wire.ChangeState
	steps [2]wire.StepState
	// mentions is what the first step must say.
	mentions string
	// runs is the image of every machine at the end, and kept how many of each cluster's are the originals.
	runs string
	kept [2]int
}

var undone = [2]wire.StepState{wire.StepUndone, wire.StepWaiting}

var scenarios = []scenario{
	{
		name: "good", image: goodImage, size: 3, held: true,
		state: wire.ChangeSucceeded, steps: [2]wire.StepState{wire.StepSucceeded, wire.StepSucceeded}, runs: goodImage,
	},
	{
		name: "failing", image: refusedImage, size: 3, held: true,
		state: wire.ChangeHalted, steps: undone, mentions: refusal, runs: oldImage, kept: [2]int{3, 3},
	},
	{
		name: "hanging", image: hangingImage, size: 3, held: true,
		state: wire.ChangeHalted, steps: undone, mentions: hung, runs: oldImage, kept: [2]int{3, 3},
	},
	{
		name: "sickening", image: sickeningImage, size: 3, held: true,
		state: wire.ChangeHalted, steps: undone, mentions: sickness, runs: oldImage, kept: [2]int{3, 3},
	},
	// The loss that a plan warns of. It also shows that these checks can see a machine go.
	{
		name: "failing-unavailable", image: refusedImage, size: 3, maxUnavailable: "1",
		state: wire.ChangeHalted, steps: undone, mentions: refusal, runs: oldImage, kept: [2]int{2, 3},
	},
	// Cluster API ends a roll, paused or not, once a pool has all its new machines. So there is no holding this one.
	{
		name: "sickening-single", image: sickeningImage, size: 1,
		state: wire.ChangeHalted, steps: undone, mentions: sickness, runs: oldImage, kept: [2]int{0, 1},
	},
}

// site is all that differs between the simulator and the real controllers.
type site struct {
	rancher *sandbox.Rancher
	server  *apptest.Server
	clock   *apptest.Clock
	// prepare comes before a cluster is made.
	prepare func(t *testing.T, cluster string)
}

func serve(t *testing.T, rancher *sandbox.Rancher, prepare func(*testing.T, string)) site {
	settings, clock := apptest.Settings(t, "", rancher), &apptest.Clock{}
	settings.Clock = clock.Now
	return site{rancher, apptest.Start(t, settings), clock, prepare}
}

// runScenarios runs them all at once, whatever -parallel says, since they mostly wait.
func runScenarios(t *testing.T, siteFor func(*testing.T, scenario) site) {
	var running sync.WaitGroup
	for _, s := range scenarios {
		running.Go(func() {
			t.Run(s.name, func(t *testing.T) {
				at := siteFor(t, s)
				trial{s, at, t, apptest.Client{T: t, URL: at.server.URL, Token: at.server.Token}}.run()
			})
		})
	}
	running.Wait()
}

type trial struct {
	scenario
	site
	t       *testing.T
	paddock apptest.Client
}

func (r trial) run() {
	originals := map[string][]machine{}
	clusters := []string{r.name + "-a", r.name + "-b"}
	for _, cluster := range clusters {
		r.addCluster(cluster)
	}
	for _, cluster := range clusters {
		originals[cluster] = r.awaitMachines(cluster)
	}

	change, steps := r.runChange()
	// No waiting here: Paddock's verdict must not come before the machines bear it out.
	for i, step := range steps {
		cluster := step.Pools[0].Cluster
		now := machinesOf(r.t, r.rancher, cluster)
		kept := survivors(originals[cluster], now)
		r.t.Logf("%s is %s with %d of %d original machines: %s", cluster, step.State, kept, r.size, step.Message)
		if step.State != r.steps[i] {
			r.t.Errorf("the step of %s is %s, want %s", cluster, step.State, r.steps[i])
		}
		if !allServe(now, r.size, r.runs) || kept != r.kept[i] {
			r.t.Errorf("%s has %+v, want %d serving on %s, and %d of them from %+v", cluster, now, r.size, r.runs, r.kept[i], originals[cluster])
		}
		r.checkRancher(cluster, step)
		r.await(func() (bool, any) { return !paused(r.t, r.rancher, cluster), "a pause in " + cluster })
	}
	if change.State != r.state {
		r.t.Errorf("the change is %s (%s), want %s", change.State, change.Message, r.state)
	}
	if change.Plan.HeldCanary != r.held {
		r.t.Errorf("the plan says that heldCanary is %t, want %t", change.Plan.HeldCanary, r.held)
	}
	if !strings.Contains(steps[0].Message, r.mentions) {
		r.t.Errorf("the first step does not mention %q", r.mentions)
	}
}

// checkRancher wants the config to match the machines, and the new image to have reached only steps that started.
func (r trial) checkRancher(cluster string, step wire.Step) {
	config, err := r.rancher.Get("Amazonec2Config", namespace, path.Base(step.Config))
	ok(r.t, err)
	if config["ami"] != r.runs {
		r.t.Errorf("Rancher's config for %s has %v, want %s", cluster, config["ami"], r.runs)
	}
	want := 2
	if step.State == wire.StepWaiting {
		want = 1
	}
	if templates := templatesOf(r.t, r.rancher, cluster); templates != want {
		r.t.Errorf("%s has had %d templates, want %d", cluster, templates, want)
	}
}

// addCluster makes one pool, with a config of its own.
func (r trial) addCluster(name string) {
	config := r.paddock.Create(object{
		"generateName": name, "labels": object{"scenario": r.name},
		"amazonec2Config": object{
			"ami": oldImage, "region": "eu-west-1", "zone": "b", "vpcId": "vpc-1", "subnetId": "subnet-1", "securityGroups": []string{"nodes"},
		},
	})
	r.prepare(r.t, name)
	ok(r.t, r.rancher.AddClusters(sandbox.Cluster{Namespace: namespace, Name: name, Pools: []sandbox.Pool{
		{Name: "workers", Kind: config.Kind, ConfigName: config.Name, Machines: r.size, MaxUnavailable: r.maxUnavailable},
	}}))
}

// awaitMachines gives a new cluster's machines once they serve, and Paddock has seen that.
func (r trial) awaitMachines(cluster string) (machines []machine) {
	r.await(func() (bool, any) {
		machines = machinesOf(r.t, r.rancher, cluster)
		return allServe(machines, r.size, oldImage), machines
	})
	r.await(func() (bool, any) {
		pool, configs := r.pool(cluster), r.paddock.Do("GET", "/machine-configs?cluster="+cluster, nil).Want(http.StatusOK).Configs()
		return pool.Health == wire.HealthHealthy && len(configs) == 1 && len(configs[0].Status.UsedBy) == 1, pool
	})
	return machines
}

// pool is zero until Paddock has seen the cluster.
func (r trial) pool(cluster string) (pool wire.Pool) {
	if seen := apptest.Decode[wire.List[wire.Pool]](r.paddock.Do("GET", "/pools?cluster="+cluster, nil).Want(http.StatusOK)).Items; len(seen) > 0 {
		pool = seen[0]
	}
	return pool
}

// runChange returns when the change has ended or halted, and no step is under way.
func (r trial) runChange() (change wire.StagedChange, steps []wire.Step) {
	soak, deadline := 2*time.Second, never
	switch r.image {
	case sickeningImage:
		soak = never
	case hangingImage:
		deadline = shortDeadline
	}
	uri := "/changes/" + apptest.Decode[wire.StagedChange](r.paddock.Do("POST", "/changes?allowRollout=true", wire.ChangeRequest{
		Title:    "A " + r.name + " image",
		Select:   &wire.Select{LabelSelector: "scenario=" + r.name},
		Patch:    object{"amazonec2Config": object{"ami": r.image}},
		Strategy: &wire.Strategy{Soak: soak.String(), Deadline: deadline.String()},
	}).Want(http.StatusCreated)).ID
	if r.image == hangingImage {
		r.await(func() (bool, any) {
			pool := r.pool(r.name + "-a")
			return strings.Contains(pool.Message, hung), pool
		})
		r.clock.Advance(deadline)
	}
	r.await(func() (bool, any) {
		change = apptest.Decode[wire.StagedChange](r.paddock.Do("GET", uri, nil).Want(http.StatusOK))
		steps = apptest.Decode[wire.List[wire.Step]](r.paddock.Do("GET", uri+"/steps", nil).Want(http.StatusOK)).Items
		return change.State != wire.ChangeRunning && change.Steps.UnderWay() == 0, steps
	})
	if len(steps) != len(r.steps) {
		r.t.Fatalf("the change has the steps %+v, want one for each cluster", steps)
	}
	return change, steps
}

// await is more patient than testenv.Eventually, and shows what it last saw if it gives up.
func (r trial) await(look func() (done bool, seen any)) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(250 * time.Millisecond) {
		done, seen := look()
		if done {
			return
		}
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up after %s, at %+v", patience, seen)
		}
	}
}
