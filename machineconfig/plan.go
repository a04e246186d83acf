package machineconfig

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

func poolUses(pools []Pool) []wire.PoolUse {
	uses := make([]wire.PoolUse, len(pools))
	for i, pool := range pools {
		uses[i] = wire.PoolUse{Cluster: pool.Cluster, Pool: pool.Name, Machines: pool.Machines, Roles: pool.Roles}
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
	for _, drift := range part.Drift {
		drift.Config = id.String()
		p.Drift = append(p.Drift, drift)
	}
	p.Creates, p.Warnings = p.Creates || part.Creates, append(p.Warnings, part.Warnings...)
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
		if isField && (config.Observed.ToCreate() || !Stored(driver, name, config.Due[path].Value).Equivalent(seen[name])) {
			paths = append(paths, path)
		}
	}
	return paths
}

// advance gives the config its new Spec and the work that follows from it, and plans that work.
// consent is true if the plan replaces machines that no earlier consent is for.
func advance(d *draft, next *Config, changed []Path, now time.Time) (plan *wire.Plan, consent bool) {
	next.Spec, next.UpdatedAt = d.spec, now
	next.Generation++
	next.Serial++
	plan = newPlan(wire.ActionCreate)
	plan.Changes = changesBetween(d.driver, d.oldSpec(), d.spec)
	pools := next.rolled()
	if d.old == nil {
		addPools(plan, poolUses(pools))
		plan.Creates = len(pools) > 0
		return plan, len(pools) > 0
	}

	plan.Action = wire.ActionUpdate
	for _, path := range changed {
		if path.isSetting() {
			continue
		}
		next.Due[path] = Due{d.spec[path], next.Serial}
		if _, wasDue := d.old.Due[path]; wasDue && path.isField() {
			// Consent was to a set of values, and part of that set may not work without the rest.
			// Should the earlier write have landed after all, the config is held.
			next.Consent = nil
		}
	}
	if len(pools) > 0 && slices.ContainsFunc(disruptions(next, d.driver), func(path Path) bool { return slices.Contains(changed, path) }) {
		planReplacement(plan, next, d.driver)
		d.warnings = append(d.warnings, frozenWarnings(d, pools, changed)...)
		return plan, true
	}
	if slices.ContainsFunc(changed, Path.isSetting) && !d.spec.Suspended() && next.Removal == nil {
		planReleased(d, next, plan, now)
	}
	return plan, false
}

// planReplacement adds to a plan all else that one consent lets through, and the pools that it rolls.
func planReplacement(plan *wire.Plan, config *Config, driver *drivers.Driver) {
	listWaiting(plan, config, driver)
	listRepairs(plan, config, driver)
	listPools(plan, config, driver)
}

// planReleased adds what a change of settings sets off. It needs no consent of its own: it has an
// earlier one, or that of the operator who chose enforce.
func planReleased(d *draft, next *Config, plan *wire.Plan, now time.Time) {
	pools := next.rolled()
	writes := d.old.Spec.Suspended() && next.Consents(pools, now) && (len(pools) == 0 || next.Consent.Create || !next.Observed.ToCreate())
	if writes {
		listWaiting(plan, next, d.driver)
	}
	repairs := listRepairs(plan, next, d.driver)
	switch {
	case len(pools) == 0:
		return
	case repairs:
		d.warnings = append(d.warnings, d.about(driftPolicyPath, wire.CodeReplacesMachines,
			"enforce now repairs the drift, which replaces every machine of %s.", DescribePools(pools)))
	case writes && (len(disruptions(next, d.driver)) > 0 || next.Observed.ToCreate()):
		d.warnings = append(d.warnings, d.about(suspendedPath, wire.CodeReplacesMachines,
			"A change that has consent is now written, which replaces every machine of %s.", DescribePools(pools)))
	default:
		return
	}
	listPools(plan, next, d.driver)
}

// listWaiting lists the values that go to Rancher with the next write. That includes any that
// Rancher seems to hold already, as it may not.
func listWaiting(plan *wire.Plan, config *Config, driver *drivers.Driver) {
	from, values := config.Observed.Seen(), config.DueFields()
	if config.Observed.ToCreate() {
		from, plan.Creates = nil, len(config.Observed.Pools) > 0
		for name, value := range config.WholeObject() {
			if config.Spec[FieldPath(name)].IsSet() || !value.Equivalent(Stored(driver, name, drivers.Value{})) {
				values[name] = value
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		list(plan, driver, name, from[name], values[name])
	}
}

// listRepairs lists the drift that is taken back unasked, and reports whether there is any.
func listRepairs(plan *wire.Plan, config *Config, driver *drivers.Driver) (listed bool) {
	if !config.Repairs(config.Observed.Pools) {
		return false
	}
	for _, name := range slices.Sorted(maps.Keys(config.Observed.Drift)) {
		listed = list(plan, driver, name, config.Observed.Drift[name], config.Observed.Baseline[name]) || listed
	}
	return listed
}

func indexOf(plan *wire.Plan, field string) int {
	return slices.IndexFunc(plan.Changes, func(c wire.Change) bool { return c.Field == field })
}

// list adds a value that the request did not set, and reports whether the plan lacked it.
func list(plan *wire.Plan, driver *drivers.Driver, name string, from, to drivers.Value) bool {
	if indexOf(plan, name) >= 0 {
		return false
	}
	waiting := change(driver, FieldPath(name), from, to)
	waiting.Waiting = true
	plan.Changes = append(plan.Changes, waiting)
	return true
}

// listPools lists the pools, and shows each drifted value as overwritten or as inherited.
func listPools(plan *wire.Plan, config *Config, driver *drivers.Driver) {
	addPools(plan, poolUses(config.rolled()))
	for _, drift := range driftOf(config, driver) {
		at := indexOf(plan, drift.Field)
		_, due := config.Due[FieldPath(drift.Field)]
		if at >= 0 && !plan.Creates {
			plan.Changes[at].From = drift.Actual
		} else if !due && len(plan.Replaces) > 0 {
			plan.Drift = append(plan.Drift, drift)
		}
	}
}

// delayWarnings say why values that a write has stored, or let go, do not reach Rancher now.
func delayWarnings(d *draft, next *Config, now time.Time) []wire.Fault {
	waiting := disruptions(next, d.driver)
	switch {
	case len(waiting) == 0:
		return nil
	case next.Spec.Suspended():
		detail := "The config is suspended, so nothing is written to Rancher until it is resumed."
		if next.Consent != nil && now.Before(next.Consent.ExpiresAt) {
			detail += " The consent lapses at " + next.Consent.ExpiresAt.Format(time.RFC3339) + "."
		}
		return []wire.Fault{d.about(suspendedPath, wire.CodeSuspended, "%s", detail)}
	case next.Consent.covers(next.rolled(), now):
		return nil
	}
	names := make([]string, len(waiting))
	for i, path := range waiting {
		names[i] = path.String()
	}
	return []wire.Fault{d.req.fault(d.req.blockAt, wire.CodeHeld, "An operator must still roll out %s.", strings.Join(names, ", "))}
}

func (p Pool) ignores(field *drivers.Field) bool {
	return field != nil && len(p.Schema) > 0 && !slices.Contains(p.Schema, field.Rancher)
}

// frozenWarnings names the changed fields that a pool will ignore, because they are newer than it.
func frozenWarnings(d *draft, pools []Pool, changed []Path) []wire.Fault {
	var warnings []wire.Fault
	for _, path := range changed {
		name, isField := path.Field()
		field := d.driver.Field(name)
		for _, pool := range pools {
			if isField && pool.ignores(field) {
				warnings = append(warnings, d.about(path, wire.CodeFrozenSchema,
					"%s has no effect on pool %s of cluster %s, which froze the driver's schema before this field existed. Make a new pool to use it.",
					name, pool.Name, pool.Cluster))
			}
		}
	}
	return warnings
}
