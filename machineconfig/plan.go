package machineconfig

import (
	"maps"
	"slices"

	"github.com/paddock/paddock/drivers"
)

// Action is what a write does to one config.
type Action string

// The actions.
const (
	ActionNone    Action = "none"
	ActionCreate  Action = "create"
	ActionUpdate  Action = "update"
	ActionDelete  Action = "delete"
	ActionRelease Action = "release"
	ActionAdopt   Action = "adopt"
)

// Plan says what a write does, or in a dry run would do.
type Plan struct {
	Action   Action    `json:"action" enum:"none,create,update,delete,release,adopt"`
	Changes  []Change  `json:"changes"`
	Replaces []PoolUse `json:"replaces" doc:"The pools whose machines Rancher replaces because of this write."`
	Machines int       `json:"machines" doc:"The total of machines in replaces."`
}

// Change is one difference, with secrets and user data masked.
type Change struct {
	Config string        `json:"config,omitempty" doc:"The config's id, in a plan for several."`
	Field  string        `json:"field" doc:"A driver field, labels.<key>, annotations.<key>, driftPolicy or suspended."`
	From   drivers.Value `json:"from"`
	To     drivers.Value `json:"to"`
}

// PoolUse is a machine pool that uses a config.
type PoolUse struct {
	FleetNamespace string `json:"fleetNamespace,omitempty" doc:"Only in a plan for several configs."`
	Cluster        string `json:"cluster"`
	Pool           string `json:"pool"`
	Machines       int    `json:"machines"`
}

// Key names the pool as Options.ConsentPools does.
func (p PoolUse) Key() string {
	if p.FleetNamespace != "" {
		return p.FleetNamespace + "/" + p.Cluster + "/" + p.Pool
	}
	return p.Cluster + "/" + p.Pool
}

func poolUses(pools []Pool) []PoolUse {
	uses := make([]PoolUse, len(pools))
	for i, pool := range pools {
		uses[i] = PoolUse{Cluster: pool.Cluster, Pool: pool.Name, Machines: pool.Machines}
	}
	return uses
}

func newPlan(action Action) *Plan {
	return &Plan{Action: action, Changes: []Change{}, Replaces: []PoolUse{}}
}

func (p *Plan) replace(pools []PoolUse) {
	for _, pool := range pools {
		p.Replaces = append(p.Replaces, pool)
		p.Machines += pool.Machines
	}
}

// include adds one config's plan to a plan for several.
func (p *Plan) include(id ID, part *Plan) {
	if p.Action == ActionNone {
		p.Action = part.Action
	} else if part.Action != ActionNone && part.Action != p.Action {
		p.Action = ActionUpdate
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
	p.replace(pools)
}

func change(driver *drivers.Driver, path Path, from, to drivers.Value) Change {
	return Change{Field: path.String(), From: mask(driver, path, from), To: mask(driver, path, to)}
}

func changesBetween(driver *drivers.Driver, before, after Spec) []Change {
	changes := []Change{}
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
func planReplacement(plan *Plan, config *Config, driver *drivers.Driver) {
	seen, due := config.Observed.Seen(), config.DueFields()
	for _, name := range slices.Sorted(maps.Keys(due)) {
		if !slices.ContainsFunc(plan.Changes, func(c Change) bool { return c.Field == name }) {
			plan.Changes = append(plan.Changes, change(driver, FieldPath(name), seen[name], due[name]))
		}
	}
	plan.replace(poolUses(config.Observed.Pools))
}

// frozenWarnings names the changed fields that a pool will ignore, because they are newer than it.
func frozenWarnings(d *draft, pools []Pool, changed []Path) []Fault {
	var warnings []Fault
	for _, path := range changed {
		name, isField := path.Field()
		field := d.driver.Field(name)
		for _, pool := range pools {
			if isField && field != nil && len(pool.Schema) > 0 && !slices.Contains(pool.Schema, field.Rancher) {
				warnings = append(warnings, d.about(path,
					"%s has no effect on pool %s of cluster %s, which froze the driver's schema before this field existed. Make a new pool to use it.",
					name, pool.Name, pool.Cluster))
			}
		}
	}
	return warnings
}
