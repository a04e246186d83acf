package sandbox

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/paddock/paddock/internal/sandbox/provision"
)

// cluster is the controller's record of one provisioning cluster. One pass at a time holds mu.
type cluster struct {
	*controller
	clusterKey
	engine engine

	mu      sync.Mutex
	seeding bool
	life
}

// life is what goes when the cluster is deleted.
type life struct {
	uid types.UID
	// unrenderedSince is when the first write was seen that no render has covered.
	unrenderedSince time.Time
	pools           map[string]provision.Pool
	// unpublished are the pools whose objects are behind.
	unpublished       map[string]bool
	objects           map[provision.Ref]*published
	schemas           map[string]string // by pool
	named             map[provision.ConfigRef]bool
	status, statusNow provision.ClusterStatus // as it should be, and as it was last written
	trouble           error
}

func newLife() life {
	return life{
		pools: map[string]provision.Pool{}, unpublished: map[string]bool{}, objects: map[provision.Ref]*published{},
		schemas: map[string]string{}, named: map[provision.ConfigRef]bool{},
	}
}

// pass does what is due, and puts the cluster on the queue for what will be.
func (c *cluster) pass(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.trouble = c.catchUp(ctx); c.trouble == nil {
		c.trouble = c.move(ctx)
	}
	if c.trouble != nil {
		c.queue.AddAfter(c.clusterKey, retryDelay)
		return c.trouble
	}
	times := c.now().Times
	var due time.Time
	if !c.unrenderedSince.IsZero() {
		due = c.unrenderedSince.Add(times.Render)
	}
	for _, pool := range c.pools {
		due = provision.Earliest(due, pool.Due(times))
	}
	if !due.IsZero() {
		c.queue.AddAfter(c.clusterKey, time.Until(due))
	}
	return nil
}

// catchUp notices a write at once, which makes observedGeneration current, but renders it later.
func (c *cluster) catchUp(ctx context.Context) error {
	stirred := c.takeStir(c.clusterKey)
	since, world := cmp.Or(c.unrenderedSince, stirred), c.now()
	due := !since.IsZero() && world.Now.Sub(since) >= world.Times.Render
	if c.unrenderedSince = since; stirred.IsZero() && !due && c.trouble == nil {
		return nil
	}
	live, found, err := c.identify(ctx)
	if err != nil || !found {
		return err
	}
	if c.unrenderedSince = since; !due {
		return nil
	}
	if err := c.render(ctx, live, func(pool provision.Pool, spec provision.Spec) provision.Pool { return pool.Rendered(spec, time.Now()) }); err != nil {
		return err
	}
	c.unrenderedSince = time.Time{}
	return nil
}

// identify reads the cluster, and clears away an earlier one of its name.
func (c *cluster) identify(ctx context.Context) (live provision.Cluster, found bool, err error) {
	if live, found, err = c.read(ctx); err != nil {
		return live, false, err
	}
	if !found || c.uid != live.Metadata.UID {
		if err := c.collect(ctx); err != nil {
			return live, false, err
		}
		c.life = newLife()
	}
	c.uid, c.status.Generation = live.Metadata.UID, live.Metadata.Generation
	return live, found, nil
}

// seed holds the lock from before the cluster exists, so that no pass boots its machines first.
func (c *cluster) seed(ctx context.Context, create func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := create(); err != nil {
		return err
	}
	if err := await(ctx, func(ctx context.Context) (bool, error) {
		live, found, err := c.identify(ctx)
		if found {
			err = c.render(ctx, live, func(_ provision.Pool, spec provision.Spec) provision.Pool { return provision.Running(spec, time.Now()) })
		}
		return !isRace(err), err
	}); err != nil {
		return err
	}
	c.seeding = true
	defer func() { c.seeding = false }()
	return c.move(ctx)
}

// move steps each pool until it has to wait, and shows every state on the way.
func (c *cluster) move(ctx context.Context) error {
	// One instant for all steps, or a slow engine would never get to the end of a failing pool.
	world := c.now()
	c.status.Updating = false
	provisioned := c.status.Rendered && c.status.Failure == ""
	for _, name := range slices.Sorted(maps.Keys(c.pools)) {
		for moved := true; moved; moved = c.setPool(name, c.pools[name].Step(world)) {
			if err := c.publish(ctx, name); err != nil {
				return err
			}
		}
		pool := c.pools[name]
		c.status.Updating = c.status.Updating || pool.Updating()
		provisioned = provisioned && pool.Finished(pool.Spec)
		if pool.Gone() {
			delete(c.pools, name)
		}
	}
	c.status.Ready = c.status.Ready || provisioned
	if c.status == c.statusNow {
		return nil
	}
	patch := Object{"status": c.status.Object(c.namespace)}
	if err := c.engine.callInto(ctx, http.MethodPatch, clusterCRD.uri(c.namespace, c.name)+"/status", patch, nil); err != nil {
		return err
	}
	c.statusNow = c.status
	return nil
}

func (c *cluster) setPool(name string, pool provision.Pool) (changed bool) {
	if changed = !pool.Equal(c.pools[name]); changed {
		c.pools[name], c.unpublished[name] = pool, true
	}
	return changed
}

// changePool applies a change to the first pool that takes it.
func (c *cluster) changePool(change func(provision.Pool) (provision.Pool, bool)) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, pool := range c.pools {
		if changed, ok := change(pool); ok {
			c.setPool(name, changed)
			return true
		}
	}
	return false
}
