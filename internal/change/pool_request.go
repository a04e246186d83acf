package change

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

const (
	maxPools        = 200
	maxPoolMachines = 1000
)

var taintEffects = []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}

// readPools finds the faults that need no look at Rancher, and fills in the namespaces.
func readPools(pools []wire.PoolRequest, found *faults) {
	if len(pools) == 0 || len(pools) > maxPools {
		found.add("/pools", wire.CodeOutOfRange, "pools must list from 1 to %d, each as in {cluster: prod, pool: gpu, config: nc-gpu-x7k2p, machines: 3}.", maxPools)
		return
	}
	for i := range pools {
		pool, at := &pools[i], fmt.Sprint("/pools/", i)
		pool.FleetNamespace = cmp.Or(pool.FleetNamespace, wire.DefaultNamespace)
		pool.Config = strings.TrimPrefix(pool.Config, pool.FleetNamespace+"/")
		for field, name := range map[string]string{"cluster": pool.Cluster, "pool": pool.Pool, "fleetNamespace": pool.FleetNamespace} {
			if len(validation.IsDNS1123Subdomain(name)) > 0 {
				found.add(at+"/"+field, wire.CodeInvalidValue, "%s must be a name of lower-case letters, digits and dashes.", field)
			}
		}
		if slices.ContainsFunc(pools[:i], func(other wire.PoolRequest) bool { return idOf(other) == idOf(*pool) }) {
			found.add(at+"/pool", wire.CodeDuplicate, "This pool is listed twice. Keep one.")
		}
		switch {
		case pool.Remove && (pool.Machines != nil || pool.Config != ""):
			found.add(at+"/remove", wire.CodeConflictingFields, "remove takes neither machines nor config. Leave those out, or leave out remove.")
		case pool.Remove:
		case pool.Machines == nil:
			found.add(at+"/machines", wire.CodeRequired, "machines is required: how many the pool is to have. To take it away, send remove: true.")
		case *pool.Machines < 0 || *pool.Machines > maxPoolMachines:
			found.add(at+"/machines", wire.CodeOutOfRange, "machines must be from 0 to %d.", maxPoolMachines)
		}
		checkNewPool(*pool, at, found)
	}
	slices.SortStableFunc(*found, func(a, b wire.Fault) int { return strings.Compare(a.Pointer, b.Pointer) })
}

func idOf(pool wire.PoolRequest) wire.PoolID {
	return wire.PoolID{FleetNamespace: pool.FleetNamespace, Cluster: pool.Cluster, Pool: pool.Pool}
}

func checkNewPool(pool wire.PoolRequest, at string, found *faults) {
	if pool.Config == "" {
		if len(pool.Labels)+len(pool.Taints) > 0 {
			found.add(at+"/config", wire.CodeNeedsField, "labels and taints are only for a new pool, which needs a config.")
		}
		return
	}
	if len(validation.IsDNS1123Subdomain(pool.Config)) > 0 {
		found.add(at+"/config", wire.CodeInvalidValue, "config must be the name of a machine config in %s, such as nc-gpu-x7k2p.", core.Quote(pool.FleetNamespace))
	}
	// Rancher checks this only when a cluster is created.
	if len(pool.Cluster)+1+len(pool.Pool) > validation.DNS1123LabelMaxLength || strings.Contains(pool.Pool, ".") {
		found.add(at+"/pool", wire.CodeInvalidValue, "pool must have no dot, and with its cluster's name up to 62 characters. Choose a shorter one.")
	}
	valid := func(key, value string) bool {
		return len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) == 0
	}
	for _, key := range slices.Sorted(maps.Keys(pool.Labels)) {
		if !valid(key, pool.Labels[key]) {
			found.add(at+"/labels"+core.Pointer(key), wire.CodeInvalidValue, "A label's key and value each take up to 63 letters, digits, dashes, dots or underscores, as in gpu: a100.")
		}
	}
	for i, taint := range pool.Taints {
		if !valid(taint.Key, taint.Value) || !slices.Contains(taintEffects, taint.Effect) {
			found.add(fmt.Sprint(at, "/taints/", i), wire.CodeInvalidValue, "A taint reads like {key: gpu, value: a100, effect: NoSchedule}. The effects are %s.", strings.Join(taintEffects, ", "))
		}
	}
}
