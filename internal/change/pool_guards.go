package change

import (
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/machineconfig"
)

// These pure functions say what stands in the way of an edit. They are asked when it is proposed, and
// again of the very cluster that the write is guarded by.

func obstacle(code wire.Code, format string, args ...any) *wire.Fault {
	return new(core.Faultf("", code, format, args...))
}

// obstacleIn gives nil if the edit may be made to the cluster. config is the name of the pool's.
func (e *PoolEdit) obstacleIn(live *rancher.LiveCluster, config string) *wire.Fault {
	pool := live.Pool(e.Pool)
	switch {
	case live.UID != e.ClusterUID || live.Terminating:
		return obstacle(wire.CodeBeingDeleted, "Cluster %s has been deleted.", e.Cluster)
	case e.Action == wire.ActionAdd && pool != nil:
		return obstacle(wire.CodeNameTaken, "Cluster %s already has a pool %s. Choose another name.", e.Cluster, e.Pool)
	case e.Action == wire.ActionAdd:
		return nil
	case pool == nil:
		return obstacle(wire.CodeNotFound, "Cluster %s has no pool %s.", e.Cluster, e.Pool)
	case !slices.Equal(pool.Roles, []wire.PoolRole{wire.PoolWorker}):
		return obstacle(wire.CodeUnsupported, "Only worker pools can be changed, and %s has the roles %v. Change that one in Rancher.", e, pool.Roles)
	case pool.Config != config || pool.Machines != e.From && !pool.Autoscaled:
		return obstacle(wire.CodePlanChanged, "Someone else has changed %s since.", e)
	case e.Action == wire.ActionScale && pool.Autoscaled:
		return obstacle(wire.CodeUnsupported, "The autoscaler sets the size of %s. Change its bounds in Rancher.", e)
	case e.To == 0 && pool.Machines > 0 && workersOf(live) == pool.Machines:
		return obstacle(wire.CodeLastWorkers, "Cluster %s would be left without a worker. Add another pool first, which may be in the same change.", e.Cluster)
	}
	return nil
}

func workersOf(live *rancher.LiveCluster) (machines int) {
	for _, pool := range live.Pools {
		if slices.Contains(pool.Roles, wire.PoolWorker) {
			machines += pool.Machines
		}
	}
	return machines
}

// unfitFor says why a config, which may be nil, cannot be that of a new pool in the cluster.
func unfitFor(cluster string, id wire.ID, config *machineconfig.Config) *wire.Fault {
	if config == nil || config.Removal != nil {
		return obstacle(wire.CodeNotFound, "There is no machine config %s. Create or adopt it first.", id)
	}
	owner := config.Observed.Owner.Name
	if owner != "" && owner != cluster || slices.ContainsFunc(config.Observed.Pools, func(pool machineconfig.Pool) bool { return pool.Cluster != cluster }) {
		return obstacle(wire.CodeOtherCluster, "%s belongs to another cluster, and Rancher could no longer render %s. Clone the config, and use the copy.", id, cluster)
	}
	return nil
}

// credentialFor gives the credential that a new pool must name. That is none if the cluster has one.
func credentialFor(live *rancher.LiveCluster) (string, *wire.Fault) {
	if live.Credential != "" || len(live.Pools) == 0 {
		return "", nil
	}
	first := live.Pools[0].Credential
	if slices.ContainsFunc(live.Pools, func(pool rancher.LivePool) bool { return pool.Credential != first }) {
		return "", obstacle(wire.CodeUnsupported, "Cluster %s has no cloud credential of its own, and its pools share none. Give the cluster one in Rancher.", live.Name)
	}
	return first, nil
}

// after gives the cluster as it is once the edit has been made, as far as obstacleIn can tell.
func (e *PoolEdit) after(live *rancher.LiveCluster) *rancher.LiveCluster {
	next := *live
	next.Pools = slices.DeleteFunc(slices.Clone(live.Pools), func(pool rancher.LivePool) bool { return pool.Name == e.Pool })
	next.Pools = append(next.Pools, rancher.LivePool{Name: e.Pool, Machines: e.To, Roles: []wire.PoolRole{wire.PoolWorker}})
	return &next
}
