package fleet

import (
	"context"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
)

// ForConfigs is the machineconfig.Fleet of a store whose readers are each a Reader.
type ForConfigs struct{}

// PoolsOf gives the pools that were last seen to use each config.
func (ForConfigs) PoolsOf(ctx context.Context, r core.Reader, configs ...wire.ID) (map[wire.ID][]machineconfig.PoolState, error) {
	states := map[wire.ID][]machineconfig.PoolState{}
	for _, query := range queriesFor(configs) {
		pools, err := r.(Reader).Pools(ctx, query)
		if err != nil {
			return nil, err
		}
		for _, pool := range pools {
			if !pool.Removed {
				states[pool.ConfigID()] = append(states[pool.ConfigID()], machineconfig.PoolState{
					Cluster: pool.Cluster, ClusterUID: pool.ClusterUID, Name: pool.Pool, Place: pool.Place(),
					Health: pool.Health, Reason: pool.Reason, Message: pool.Message, Since: pool.Since, Counts: pool.Counts, Awaited: pool.Awaited,
					Size: pool.Size, Quantity: pool.Quantity, MaxUnavailable: pool.MaxUnavailable, Drains: pool.Drains,
				})
			}
		}
	}
	return states, nil
}

// EtcdMembers counts the machines in a cluster's etcd pools.
func (ForConfigs) EtcdMembers(ctx context.Context, r core.Reader, namespace, cluster string) (members int, err error) {
	query := In(namespace)
	query.Clusters = []string{cluster}
	pools, err := r.(Reader).Pools(ctx, query)
	for _, pool := range pools {
		if pool.Has(wire.PoolEtcd) {
			members += pool.Size
		}
	}
	return members, err
}

// queriesFor selects the pools of some configs, namespace by namespace.
func queriesFor(configs []wire.ID) []Query {
	var queries []Query
	for _, id := range configs {
		at := slices.IndexFunc(queries, func(query Query) bool { return query.Scope.Has(id.Namespace) })
		if at < 0 {
			at, queries = len(queries), append(queries, In(id.Namespace))
		}
		queries[at].Configs = append(queries[at].Configs, id.Name)
	}
	return queries
}
