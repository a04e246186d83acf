package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paddock/paddock/internal/sandbox/provision"
)

type (
	// ClusterAPI is a version of Cluster API.
	ClusterAPI = provision.Version
	// Times are how long a render, a boot and a sickening take.
	Times = provision.Times
	// CloudRule spoils each VM that has some value.
	CloudRule = provision.Rule
	// Outcome is what a CloudRule does.
	Outcome = provision.Outcome
	// Machine is the truth about one machine.
	Machine = provision.Machine
	// NodeHealth is the status of a machine's NodeHealthy condition.
	NodeHealth = provision.Health
)

// The versions of Cluster API, the outcomes of a CloudRule, and the states of a node.
const (
	V1Beta2 = provision.V1Beta2
	V1Beta1 = provision.V1Beta1

	Refuse       = provision.Refuse
	Hang         = provision.Hang
	Sicken       = provision.Sicken
	FailDeletion = provision.FailDeletion

	NodeWell = provision.Well
	NodeSick = provision.Sick
	NodeDead = provision.Dead
)

var errNoMachines = errors.New("this simulator makes no machines: start it with Options.Machines")

// SetTimes changes how long things take, also those under way: a test can hold a render or a boot
// with an hour, and release it with a millisecond. A time that is left out gets its default, which
// is 100 ms to render, 50 ms to boot, and ten boots to sicken.
func (r *Rancher) SetTimes(times Times) {
	r.mustMachines().changeWorld(func(w *provision.World) { w.Times = withDefaults(times) })
}

func withDefaults(times Times) Times {
	times.Render = cmp.Or(times.Render, 100*time.Millisecond)
	times.Boot = cmp.Or(times.Boot, 50*time.Millisecond)
	times.Sicken = cmp.Or(times.Sicken, 10*times.Boot)
	return times
}

// SetCloud replaces the cloud's rules. A VM meets them when its creation or deletion ends.
func (r *Rancher) SetCloud(rules ...CloudRule) {
	r.mustMachines().changeWorld(func(w *provision.World) { w.Rules = slices.Clone(rules) })
}

// Cloud gives the cloud's rules.
func (r *Rancher) Cloud() []CloudRule { return slices.Clone(r.mustMachines().now().Rules) }

func (r *Rancher) mustMachines() *controller {
	if r.machines == nil {
		panic(errNoMachines)
	}
	return r.machines
}

// AddClusters creates provisioning clusters. In a simulator with machines, it returns when they
// are rendered and all their machines run, whatever the times and the cloud's rules. A cluster
// that cannot be rendered is no error here: see Truth.RenderFailure. Clusters of one call race
// for a config that they share.
func (r *Rancher) AddClusters(clusters ...Cluster) error {
	group, ctx := errgroup.WithContext(context.Background())
	group.SetLimit(workers)
	for _, cluster := range clusters {
		group.Go(func() error {
			object, err := r.clusterObject(cluster, r.machines != nil)
			if err != nil {
				return err
			}
			create := func() error {
				return r.engine.callInto(ctx, http.MethodPost, clusterCRD.collection(cluster.Namespace), object, nil)
			}
			if r.machines == nil {
				return create()
			}
			return r.machines.cluster(clusterKey{cluster.Namespace, cluster.Name}).seed(ctx, create)
		})
	}
	return group.Wait()
}

// Truth is what has really happened to a pool, whatever its objects say.
type Truth struct {
	Namespace, Cluster, Pool string
	provision.Tally
	// Settled is false from the write to its config or cluster until it has exactly the machines
	// that those ask for, all healthy, and its objects say so.
	Settled bool
	// Running names the machines in that phase, healthy or not, in order.
	Running  []string
	Machines []Machine
	// RenderFailure is why its cluster's last render failed.
	RenderFailure string
	// Trouble is the error of the simulator's last try at writing the cluster's objects.
	Trouble error
}

// Truth tells of one pool, which its cluster lists or which still has machines.
func (r *Rancher) Truth(namespace, cluster, pool string) (Truth, error) {
	truths, err := r.mustMachines().cluster(clusterKey{namespace, cluster}).truths(context.Background())
	if i := slices.IndexFunc(truths, func(truth Truth) bool { return truth.Pool == pool }); i >= 0 {
		return truths[i], err
	}
	return Truth{}, cmp.Or(err, fmt.Errorf("the cluster %s/%s has no pool %q", namespace, cluster, pool))
}

// Truths tells of every pool, by namespace, cluster and name.
func (r *Rancher) Truths() (all []Truth, err error) {
	for _, c := range r.mustMachines().clustersIn("") {
		truths, err := c.truths(context.Background())
		if err != nil {
			return nil, err
		}
		all = append(all, truths...)
	}
	return all, nil
}

// truths renders afresh, since the watches may not have shown the last write yet.
func (c *cluster) truths(ctx context.Context) (truths []Truth, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	live, found, err := c.read(ctx)
	if err != nil || !found {
		return nil, err
	}
	configs, err := c.readConfigs(ctx, live)
	if err != nil {
		return nil, err
	}
	pools, settled := maps.Clone(c.pools), map[string]bool{}
	for _, entry := range live.Spec.RKEConfig.Pools {
		pools[entry.Name] = c.pools[entry.Name]
	}
	for _, spec := range provision.Render(live, configs).Pools {
		settled[spec.Pool] = pools[spec.Pool].Finished(spec) && c.trouble == nil && c.status.Failure == ""
	}
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		truth := Truth{
			Namespace: c.namespace, Cluster: c.name, Pool: name, Tally: pools[name].Tally, Settled: settled[name],
			Machines: pools[name].Machines(c.version), RenderFailure: c.status.Failure, Trouble: c.trouble,
		}
		for _, machine := range truth.Machines {
			if machine.Phase == "Running" {
				truth.Running = append(truth.Running, machine.Name)
			}
		}
		slices.Sort(truth.Running)
		truths = append(truths, truth)
	}
	return truths, nil
}

// SetNodeHealth sickens, kills or heals the node of a machine that has joined, and returns when its
// objects say so.
func (r *Rancher) SetNodeHealth(namespace, machine string, health NodeHealth) error {
	return r.changeMachine(namespace, machine, func(p provision.Pool) (provision.Pool, bool) {
		return p.WithHealth(machine, health, time.Now())
	})
}

// DeleteMachine deletes a machine as a person would. Its set then makes another.
func (r *Rancher) DeleteMachine(namespace, machine string) error {
	return r.changeMachine(namespace, machine, func(p provision.Pool) (provision.Pool, bool) { return p.Without(machine) })
}

func (r *Rancher) changeMachine(namespace, machine string, change func(provision.Pool) (provision.Pool, bool)) error {
	for _, c := range r.mustMachines().clustersIn(namespace) {
		if c.changePool(change) {
			return c.pass(context.Background())
		}
	}
	return fmt.Errorf("%s has no machine %q, or it has no node yet", namespace, machine)
}
