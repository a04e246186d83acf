package machineconfig

import (
	"maps"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

func poolUses(pools []Pool) []wire.PoolUse {
	uses := make([]wire.PoolUse, len(pools))
	for i, pool := range pools {
		uses[i] = wire.PoolUse{Cluster: pool.Cluster, Pool: pool.Name, Machines: pool.Machines}
	}
	return uses
}

func newPlan(action wire.Action) *wire.Plan {
	return &wire.Plan{Action: action, Changes: []wire.Change{}, Replaces: []wire.PoolUse{}}
}

func addPools(p *wire.Plan, pools []wire.PoolUse) {
	for _, pool := range pools {
		p.Replaces = append(p.Replaces, pool)
		p.Machines += pool.Machines
	}
}

// include adds one config's plan to a plan for several.
func include(p *wire.Plan, id wire.ID, part *wire.Plan) {
	if p.Action == wire.ActionNone {
		p.Action = part.Action
	} else if part.Action != wire.ActionNone && part.Action != p.Action {
		p.Action = wire.ActionUpdate
	}
	if len(part.Replaces) == 0 {
		return
	}
	for _, change := range part.Changes {
		change.Config = id.String()
		p.Changes = append(p.Changes, change)
	}
	pools := slices.Clone(part.Replaces)
	for i := range pools {
		pools[i].FleetNamespace = id.Namespace
	}
	addPools(p, pools)
}

func change(driver *drivers.Driver, path Path, from, to drivers.Value) wire.Change {
	return wire.Change{Field: path.String(), From: mask(driver, path, from), To: mask(driver, path, to)}
}

func changesBetween(driver *drivers.Driver, before, after Spec) []wire.Change {
	changes := []wire.Change{}
	for _, path := range changedPaths(before, after) {
		from, to := before[path], after[path]
		switch path {
		case driftPolicyPath:
			from, to = drivers.Text(string(before.DriftPolicy())), drivers.Text(string(after.DriftPolicy()))
		case suspendedPath:
			from, to = drivers.Flag(before.Suspended()), drivers.Flag(after.Suspended())
		}
		changes = append(changes, change(driver, path, from, to))
	}
	return changes
}

// disruptions lists the due fields whose writing would change what Rancher holds, as far as is
// known. Spelling out a default, or agreeing with a drifted value, replaces no machine.
func disruptions(config *Config, driver *drivers.Driver) []Path {
	seen := config.Observed.Seen()
	var paths []Path
	for _, path := range slices.Sorted(maps.Keys(config.Due)) {
		name, isField := path.Field()
		if isField && (!config.Observed.Exists() || !Stored(driver, name, config.Due[path].Value).Equivalent(seen[name])) {
			paths = append(paths, path)
		}
	}
	return paths
}

// planReplacement adds to a plan the pools that it rolls, and every other due field that the same
// consent would let through. That includes any that Rancher seems to hold already, as it may not.
func planReplacement(plan *wire.Plan, config *Config, driver *drivers.Driver) {
	seen, due := config.Observed.Seen(), config.DueFields()
	for _, name := range slices.Sorted(maps.Keys(due)) {
		if !slices.ContainsFunc(plan.Changes, func(c wire.Change) bool { return c.Field == name }) {
			plan.Changes = append(plan.Changes, change(driver, FieldPath(name), seen[name], due[name]))
		}
	}
	addPools(plan, poolUses(config.Observed.Pools))
}

// frozenWarnings names the changed fields that a pool will ignore, because they are newer than it.
func frozenWarnings(d *draft, pools []Pool, changed []Path) []wire.Fault {
	var warnings []wire.Fault
	for _, path := range changed {
		name, isField := path.Field()
		field := d.driver.Field(name)
		for _, pool := range pools {
			if isField && field != nil && len(pool.Schema) > 0 && !slices.Contains(pool.Schema, field.Rancher) {
				warnings = append(warnings, d.about(path, wire.CodeFrozenSchema,
					"%s has no effect on pool %s of cluster %s, which froze the driver's schema before this field existed. Make a new pool to use it.",
					name, pool.Name, pool.Cluster))
			}
		}
	}
	return warnings
}
