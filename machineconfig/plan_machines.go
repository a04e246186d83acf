package machineconfig

import (
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// safeEtcdMembers is the least that keeps its quorum when one member is lost during a roll.
const safeEtcdMembers = 3

// measure gives a plan the real numbers of machines, and its warnings, as far as the pools have been observed.
func (w *writing) measure(config *Config, plan *wire.Plan) error {
	if len(config.DueFields()) > 0 {
		plan.Warnings = otherClusterWarnings(config)
	}
	if len(plan.Replaces) == 0 {
		return nil
	}
	states, err := w.fleet.PoolsOf(w.ctx, w.tx, config.ID)
	if err != nil {
		return err
	}
	plan.Machines = 0
	counted := map[string]bool{}
	for i, pool := range config.rolled() {
		use := &plan.Replaces[i]
		state, seen := stateOf(states[config.ID], *use)
		if seen = seen && state.ClusterUID == pool.ClusterUID; seen && state.Quantity == pool.Machines {
			use.Machines = state.Size
		}
		if plan.Machines += use.Machines; !seen {
			continue
		}
		if holdsEtcd(*use) && !counted[use.Cluster] {
			members, err := w.fleet.EtcdMembers(w.ctx, w.tx, config.ID.Namespace, use.Cluster)
			if err != nil {
				return err
			}
			counted[use.Cluster], plan.Warnings = true, append(plan.Warnings, etcdWarnings(use.Cluster, members)...)
		}
		plan.Warnings = append(plan.Warnings, poolWarnings(*use, state)...)
	}
	plan.Warnings = append(plan.Warnings, severalEtcdWarnings(plan.Replaces)...)
	return nil
}

func holdsEtcd(use wire.PoolUse) bool {
	return use.Machines > 0 && slices.Contains(use.Roles, wire.PoolEtcd)
}

func etcdWarnings(cluster string, members int) []wire.Fault {
	if members >= safeEtcdMembers {
		return nil
	}
	return []wire.Fault{core.Faultf("", wire.CodeFewEtcdMembers,
		"Cluster %s has %s, so it loses its quorum if a machine fails during the roll. Take a snapshot first, or scale to three.", cluster, core.Count(members, "etcd member"))}
}

func poolWarnings(use wire.PoolUse, state PoolState) (warnings []wire.Fault) {
	pool := "Pool " + use.Pool + " of cluster " + use.Cluster
	if state.Health != wire.HealthHealthy && state.Health != wire.HealthUnknown {
		warnings = append(warnings, core.Faultf("", wire.CodePoolUnwell, "%s is already %s. %s", pool, state.Health, state.Message))
	}
	if use.Machines > 0 && state.MaxUnavailable > 0 {
		warnings = append(warnings, core.Faultf("", wire.CodeMaxUnavailable,
			"%s loses %s before any new one has joined, even if the new ones fail. Set its maxUnavailable to 0 to prevent that.",
			pool, core.Count(min(state.MaxUnavailable, use.Machines), "machine")))
	}
	if use.Machines > 0 && !state.Drains && slices.Contains(use.Roles, wire.PoolWorker) {
		warnings = append(warnings, core.Faultf("", wire.CodeNoDrain, "%s deletes its nodes without draining them. Turn on its drainBeforeDelete first.", pool))
	}
	return warnings
}

// severalEtcdWarnings names the clusters of which more than one etcd pool is among those replaced.
func severalEtcdWarnings(replaces []wire.PoolUse) (warnings []wire.Fault) {
	var clusters []wire.ID
	pools := map[wire.ID][]string{}
	for _, use := range replaces {
		if cluster := (wire.ID{Namespace: use.FleetNamespace, Name: use.Cluster}); holdsEtcd(use) {
			if pools[cluster] = append(pools[cluster], use.Pool); len(pools[cluster]) == 2 {
				clusters = append(clusters, cluster)
			}
		}
	}
	for _, cluster := range clusters {
		warnings = append(warnings, core.Faultf("", wire.CodeSeveralEtcdPools,
			"The etcd pools %s of cluster %s roll at once, and can lose two members together. Roll them one after another.", strings.Join(pools[cluster], ", "), cluster.Name))
	}
	return warnings
}

// sumWarnings completes a plan for several configs, whose etcd pools may meet in one cluster.
func sumWarnings(plan *wire.Plan) *wire.Plan {
	said := map[wire.Fault]bool{}
	plan.Warnings = slices.DeleteFunc(plan.Warnings, func(fault wire.Fault) bool {
		repeated := said[fault]
		said[fault] = true
		return repeated || fault.Code == wire.CodeSeveralEtcdPools
	})
	plan.Warnings = append(plan.Warnings, severalEtcdWarnings(plan.Replaces)...)
	return plan
}

func otherClusterWarnings(config *Config) (warnings []wire.Fault) {
	if len(config.rolled()) == len(config.Observed.Pools) {
		return nil
	}
	if config.shared() {
		return []wire.Fault{core.Faultf("", wire.CodeOtherCluster, "A second cluster names %s, and gets nothing of this. Give its pool a config of its own.", config.ID.Name)}
	}
	for _, pool := range config.Observed.Pools {
		if owner := config.Observed.Owner.Name; pool.Cluster != owner {
			warnings = append(warnings, core.Faultf("", wire.CodeOtherCluster,
				"Pool %s of cluster %s gets nothing of this, because %s belongs to cluster %s. Give that pool a config of its own.", pool.Name, pool.Cluster, config.ID.Name, owner))
		}
	}
	return warnings
}
