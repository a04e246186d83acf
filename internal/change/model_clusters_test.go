package change

import (
	"context"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/rancher"
)

// modelClusters lets a change pause the modelled pools.
type modelClusters struct {
	*modelRancher
	judge *judge
	// loseReply makes the next edit seem to fail.
	loseReply bool
}

var errUnreachable = &rancher.Error{Reason: rancher.Unreachable, Message: "Rancher does not answer."}

func (c *modelClusters) MayEdit(context.Context, wire.ID) error { return nil }

func (c *modelClusters) Cluster(_ context.Context, id wire.ID) (*rancher.LiveCluster, error) {
	if c.away {
		return nil, errUnreachable
	}
	live := &rancher.LiveCluster{ID: id, UID: id.Name}
	for _, pool := range c.pools {
		if pool.cluster == id.Name {
			entry := rancher.LivePool{Name: pool.name, Path: pool.name, Paused: pool.paused, PausedBy: pool.pausedBy}
			if c.db.lies.entry != nil {
				c.db.lies.entry(&entry)
			}
			live.Pools = append(live.Pools, entry)
		}
	}
	return live, nil
}

func (c *modelClusters) EditPools(_ context.Context, live *rancher.LiveCluster, ops []rancher.PoolOp) error {
	for _, op := range ops {
		name, field, _ := strings.Cut(op.Path, "/")
		pool := c.pools[slices.IndexFunc(c.pools, func(pool *modelPool) bool { return pool.cluster == live.Name && pool.name == name })]
		if pool.moved = true; field == "paused" {
			c.judge.pausing(pool, op.Op == "add")
			pool.paused = op.Op == "add"
			continue
		}
		pool.pausedBy = ""
		marks, _ := op.Value.(map[string]string)
		for _, mark := range marks {
			pool.pausedBy = mark
		}
	}
	if c.loseReply {
		c.loseReply = false
		return errUnreachable
	}
	return nil
}

// pausing hears that Paddock is about to pause a pool, or to unpause it.
func (j *judge) pausing(pool *modelPool, pause bool) {
	if pool.paused && pool.pausedBy == "" {
		j.object(errOthersPause, "in %s", pool.config)
	}
	if !pause {
		j.note("    UNPAUSE %s/%s", pool.cluster, pool.name)
		return
	}
	j.note("    PAUSE %s/%s", pool.cluster, pool.name)
	for _, change := range j.changes {
		step := change.stepOn(pool.config)
		if step == nil || !step.State.UnderWay() || !j.undisturbed(step) {
			continue
		}
		if pool.quantity > 0 && pool.made == step.made[pool] {
			j.object(errEarlyPause, "in %s", pool.config)
		}
		// It is in time if no old machine has gone yet.
		if step.State == wire.StepRolling && len(step.Pools) == 1 && !slices.ContainsFunc(step.originals, isDeleting) {
			step.canaryHeld = true
		}
	}
}

func isDeleting(m *machine) bool { return m.deleting }

// checkCanary wants every old machine to outlast a held canary that sickens within its soak.
func (j *judge) checkCanary(change *agreed, step *agreedStep) {
	if step.canaryHeld && change.soak() > sickensAfter && strings.HasPrefix(step.fields["image"].String(), sickening) && !j.cured && j.undisturbed(step) {
		if j.tally["a held canary that sickens"]++; slices.ContainsFunc(step.originals, isDeleting) {
			j.object(errCanaryCost, "in %s", step.config)
		}
	}
}
