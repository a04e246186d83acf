package fleet

import (
	"context"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
)

// TopicPools lists the configs whose pools have changed. An id without a name stands for its whole
// namespace, whose Sight has changed. A leader's death changes health too, and sends no notice.
const TopicPools = machineconfig.TopicPools

// Store is a database that holds pools.
type Store interface {
	core.Store
	Reader
}

// Reader reads pools, also as core.ReaderOf a transaction. It checks no permission.
type Reader interface {
	// Pools gives matching pools in order of id, each as it stands now: see Pool.Await and Pool.Under.
	Pools(ctx context.Context, query Query) ([]*Pool, error)
	// CountPools counts matching pools by their health as it stands now.
	CountPools(ctx context.Context, query Query) (map[wire.Health]int, error)
	// PoolMachines gives a pool's machines, oldest first.
	PoolMachines(ctx context.Context, id wire.PoolID) ([]wire.Machine, error)
	// PoolVariants gives what runs in each matching pool.
	PoolVariants(ctx context.Context, query Query) ([]Running, error)
}

// Query selects pools. Every part that is set must match.
type Query struct {
	Scope core.Scope
	// Clusters and Configs are names, in any namespace of the Scope.
	Clusters []string
	Configs  []string
	Pool     string
	Healths  []wire.Health
	Terms    []machineconfig.TermTest
	// After is the Path of an id.
	After string
	// Limit is unbounded when 0.
	Limit int
}

// In selects the pools of a namespace.
func In(namespace string) Query { return Query{Scope: core.Scope{Namespaces: []string{namespace}}} }

// Variant is the machines of a pool that were made with the same masked values. A VM counts once the cloud has made it.
type Variant struct {
	Machines int            `json:"machines"`
	Image    string         `json:"image,omitempty"`
	Values   drivers.Values `json:"values"`
}

// Running is what runs in one pool.
type Running struct {
	ID       wire.PoolID
	Driver   string
	Unknown  bool
	Variants []Variant
}

// Cluster is a provisioning cluster that has machine pools.
type Cluster struct {
	Namespace, Name, UID string
	Labels               map[string]string
	Pools                []*Pool
}

// ClustersOf groups pools that are in order of id.
func ClustersOf(pools []*Pool) []*Cluster {
	var clusters []*Cluster
	var last *Cluster
	for _, pool := range pools {
		if last == nil || last.Namespace != pool.FleetNamespace || last.Name != pool.Cluster {
			last = &Cluster{Namespace: pool.FleetNamespace, Name: pool.Cluster, UID: pool.ClusterUID, Labels: pool.ClusterLabels}
			clusters = append(clusters, last)
		}
		last.Pools = append(last.Pools, pool)
	}
	return clusters
}

// Batch is what one write does to pools, to be put in a core.Tx.
type Batch struct {
	Saved []Saved
	// Removed are records as they are stored.
	Removed []Record
	Events  []*wire.Event
}

// Saved is a record to store in place of Before, which has no Pool if there was none.
type Saved struct {
	Record
	Before Record
}
