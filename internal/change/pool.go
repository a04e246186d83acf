package change

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/fleet"
)

// PoolEdit is what a step does to a worker pool. Its JSON form is the storage format.
type PoolEdit struct {
	wire.PoolEdit
	Action     wire.Action `json:"action"`
	ClusterUID string      `json:"clusterUid"`
	// Team is the cluster's.
	Team string `json:"team,omitempty"`
	// Entry is the pool's in machinePools: the one to add, or the one that an undo of its removal adds.
	Entry json.RawMessage `json:"entry,omitempty"`
	// Basis is a keyed digest of the config that a new pool was approved with.
	Basis string `json:"basis,omitempty"`
}

func (e *PoolEdit) String() string { return "pool " + e.Pool + " of cluster " + e.Cluster }

func (e *PoolEdit) cluster() wire.ID { return wire.ID{Namespace: e.FleetNamespace, Name: e.Cluster} }

func (e *PoolEdit) grows() bool { return e.Action == wire.ActionAdd || e.To > e.From }

func (e *PoolEdit) added() int   { return max(e.To-e.From, 0) }
func (e *PoolEdit) removed() int { return max(e.From-e.To, 0) }

// rank has a cluster gain its machines before it loses any, as its workers go before its control plane.
func (e *PoolEdit) rank() (_ rank, size int) {
	if e.grows() {
		return surgingWorkers, e.added()
	}
	return surgingControl, e.removed()
}

// inverse gives the edit that takes this one back.
func (e *PoolEdit) inverse() *PoolEdit {
	back := *e
	back.From, back.To = e.To, e.From
	back.Action = cmp.Or(map[wire.Action]wire.Action{wire.ActionAdd: wire.ActionRemove, wire.ActionRemove: wire.ActionAdd}[e.Action], e.Action)
	return &back
}

// inEffect gives the step's edit or, while that is being taken back, its inverse.
func (s *Step) inEffect() *PoolEdit {
	if s.State == wire.StepUndoing {
		return s.Pool.inverse()
	}
	return s.Pool
}

// poolBlocker is blocker for a step about a pool.
func (p *planner) poolBlocker(step *Step) Wait {
	edit, config := step.Pool, p.world.Configs[step.Config]
	cluster := p.world.Clusters[edit.cluster()]
	if cluster == nil {
		return Wait{Message: "Paddock does not see cluster " + edit.Cluster + ". If that has gone, skip this step.", For: wire.WaitsForSight}
	}
	if wait := cmp.Or(p.barredByRules(step, cluster), p.barredByCluster(step, cluster)); wait.For != "" || step.Written {
		return wait
	}
	// One pool whose config is missing keeps Rancher from rendering the whole cluster.
	if edit.Action == wire.ActionAdd && !config.Gone && config.State != wire.StateReady && config.State != wire.StateDrifted {
		return Wait{Message: fmt.Sprintf("Waiting for %s, which is %s.", step.Config, config.State), For: wire.WaitsForConfig}
	}
	if room, limited := p.world.Room[edit.FleetNamespace]; limited && edit.added() > max(room, 0) {
		return Wait{Message: overQuota(edit.FleetNamespace, room), For: wire.WaitsForQuota}
	}
	return Wait{}
}

func overQuota(namespace string, room int) string {
	return fmt.Sprintf("The quota of %s leaves room for %s. Take some away, or ask an admin to raise maxMachines.", namespace, core.Count(max(room, 0), "more machine"))
}

// judgePool is judge for a step about a pool.
func (p *planner) judgePool(step *Step) {
	edit, now := step.inEffect(), p.world.Now
	cluster := p.world.Clusters[edit.cluster()]
	if cluster == nil || cluster.UID != edit.ClusterUID {
		if step.Errand == "" {
			p.giveUp(step, "The cluster has been deleted.")
		}
		return
	}
	pools := slices.DeleteFunc(slices.Clone(cluster.Pools), func(pool *fleet.Pool) bool { return pool.Pool != edit.Pool })
	if blind := p.blindness(Config{Landed: true}, cluster.Pools, nil); blind != "" {
		step.Wait = Wait{Message: blind + ", so no clock runs.", For: wire.WaitsForSight}
		return
	}
	if step.For == wire.WaitsForSight {
		step.ClockAt = now
	}
	shown := edit.shownBy(pools)
	step.Seen = step.Errand == "" && (step.Seen || shown)
	finished := len(pools) == 0
	if edit.Action != wire.ActionRemove {
		finished = !finished && pools[0].Health == wire.HealthHealthy
	}
	switch {
	case step.Errand != "":
		step.Wait = Wait{Message: cmp.Or(step.undoing(), "Waiting for Rancher to take the edit."), For: wire.WaitsForMachine}
	case !shown && step.Seen:
		p.giveUp(step, "Someone else has changed the pool since.")
	case !shown:
		p.await(step, nil)
	case !finished:
		p.await(step, pools)
	case step.State == wire.StepUndoing:
		step.end(wire.StepUndone, step.Failure+" The new machines have been taken away again.", now)
	case edit.Action == wire.ActionRemove:
		step.Proved = true
		step.end(wire.StepSucceeded, "The pool and its machines have gone.", now)
	default:
		p.soak(step, pools)
	}
}

// shownBy reports whether what is seen of the pool, if anything, has the edit.
func (e *PoolEdit) shownBy(seen []*fleet.Pool) bool {
	if listed := len(seen) > 0 && !seen[0].Removed; !listed || e.Action == wire.ActionRemove {
		return !listed && e.Action == wire.ActionRemove
	}
	return seen[0].Quantity == e.To
}
