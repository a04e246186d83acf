package change

import (
	"slices"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/fleet"
)

// World is all that the planner knows besides the change itself.
type World struct {
	Now time.Time
	// Away means that Rancher does not answer, which is all that a step without pools can go by.
	Away  bool
	Rules Rules
	// Clusters holds at least those of the steps that are waiting or under way, as far as they are seen.
	Clusters map[wire.ID]*fleet.Cluster
	// Configs holds those of the steps that are waiting or under way.
	Configs map[wire.ID]Config
	// Busy gives the other change that has a step under way in a cluster.
	Busy map[wire.ID]string
	// Room is how many more machines a namespace's quota allows. It may leave out those where no step would add any.
	Room map[string]int
}

// Config is how a step's config stands.
type Config struct {
	Gone  bool
	State wire.State
	// The rest is known only for a step that is under way, or one of whose pools is not seen.
	Message string
	// Pools are the keys of those that use it.
	Pools []string
	// Landed means that Rancher holds what the step last wrote, and Intact that nobody has changed that.
	Landed, Intact bool
}

// poolsOf gives those of a step's pools that are seen, and the others.
func (w *World) poolsOf(step *Step) (seen []*fleet.Pool, unseen []wire.PoolUse) {
	for _, use := range step.Pools {
		var pools []*fleet.Pool
		if cluster := w.Clusters[wire.ID{Namespace: step.Config.Namespace, Name: use.Cluster}]; cluster != nil {
			pools = cluster.Pools
		}
		at := slices.IndexFunc(pools, func(p *fleet.Pool) bool { return p.Pool == use.Pool && p.Config == step.Config.Name && !p.Removed })
		if at < 0 {
			unseen = append(unseen, use)
		} else {
			seen = append(seen, pools[at])
		}
	}
	return seen, unseen
}

// lags reports whether one of the pools still uses the config, so that it is only the watch that lacks it.
func (c Config) lags(unseen []wire.PoolUse) bool {
	return slices.ContainsFunc(unseen, func(use wire.PoolUse) bool { return slices.Contains(c.Pools, use.Key()) })
}

func describe(pool *fleet.Pool) string { return "pool " + pool.Pool + " of cluster " + pool.Cluster }
