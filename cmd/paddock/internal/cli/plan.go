package cli

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
)

var actionMarks = map[wire.Action]string{
	wire.ActionCreate: "+", wire.ActionAdopt: "+", wire.ActionDelete: "-", wire.ActionRelease: "-",
}

// printPlans shows the plans that change a value or replace a machine, and reports whether any did.
func printPlans(to *screen, configs []*wire.MachineConfig) (printed bool) {
	var now, later []wire.PoolUse
	for _, config := range configs {
		plan := config.Plan
		if len(plan.Changes) == 0 && len(plan.Replaces) == 0 {
			continue
		}
		printed = true
		printConfigPlan(to, config)
		if config.Suspended {
			later = append(later, plan.Replaces...)
		} else {
			now = append(now, plan.Replaces...)
		}
	}
	if len(now) > 0 {
		to.line("Rancher will replace %s.", machinesInPools(now))
	}
	if len(later) > 0 {
		to.line("Nothing is written while a config is suspended. A resume will replace %s.", machinesInPools(later))
	}
	return printed
}

func printConfigPlan(to *screen, config *wire.MachineConfig) {
	to.line("%s %s %s", cmp.Or(actionMarks[config.Plan.Action], "~"), config.Plan.Action, config.ID)
	printPlan(to, config.Plan)
}

func machinesInPools(pools []wire.PoolUse) string {
	return core.Count(wire.MachinesIn(pools), "machine") + " in " + core.Count(len(pools), "pool")
}

const planIndent = "    "

func printPlan(to *screen, plan *wire.Plan) {
	if plan.Creates {
		to.line("%s! Rancher lacks the object that the pools refer to, and gets it with these values", planIndent)
	}
	printChanges(to, plan.Changes)
	for _, drift := range plan.Drift {
		to.line("%s= %s: %s (changed in Rancher from %s; new machines inherit it)",
			planIndent, fieldOf(drift.Config, drift.Field), shownValue(drift.Actual), shownValue(drift.Desired))
	}
	for _, pool := range plan.Replaces {
		to.line("%s! replaces %s of pool %s in cluster %s%s", planIndent, core.Count(pool.Machines, "machine"), pool.Pool, pool.Cluster, weightyRoles(pool.Roles))
	}
}

// weightyRoles follows a pool's name with its roles, unless it has only workers.
func weightyRoles(roles []wire.PoolRole) string {
	if !slices.ContainsFunc(roles, func(role wire.PoolRole) bool { return role != wire.PoolWorker }) {
		return ""
	}
	return " (" + strings.Join(textsOf(roles), ", ") + ")"
}

// fieldOf names the config too, where a plan is for several.
func fieldOf(config, field string) string { return strings.TrimSpace(config + " " + field) }

func printChanges(to *screen, changes []wire.Change) {
	for _, change := range changes {
		field, remark := fieldOf(change.Config, change.Field), ""
		if change.Waiting {
			remark = " (was waiting)"
		}
		switch {
		case !change.From.IsSet():
			to.line("%s+ %s: %s%s", planIndent, field, shownValue(change.To), remark)
		case !change.To.IsSet():
			to.line("%s- %s: %s%s", planIndent, field, shownValue(change.From), remark)
		default:
			to.line("%s~ %s: %s -> %s%s", planIndent, field, shownValue(change.From), shownValue(change.To), remark)
		}
	}
}

// hideDrawnName takes the random end off a name that a dry run made up: the real write draws another.
func hideDrawnName(config *wire.MachineConfig) {
	pattern := wire.NamePrefix(config.GenerateName) + "*"
	config.Name, config.MachineConfigRef.Name, config.ID = pattern, pattern, config.FleetNamespace+"/"+pattern
}

// shownValue uses quotes only where two values would otherwise look alike.
func shownValue(value drivers.Value) string {
	switch value.Type() {
	case drivers.TypeString:
		return shownText(value.String(), "")
	case drivers.TypeList:
		items := make([]string, len(value.Items()))
		for i, item := range value.Items() {
			items[i] = shownText(item, ",")
		}
		return "[" + strings.Join(items, ", ") + "]"
	case drivers.TypeBoolean:
		return value.String()
	default:
		return "(unset)"
	}
}

func shownText(text, special string) string {
	if text == "" || text != strings.TrimSpace(text) || strings.ContainsAny(text, special) || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
