package cli

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/machineconfig"
)

var actionMarks = map[wire.Action]string{
	wire.ActionCreate: "+", wire.ActionAdopt: "+", wire.ActionDelete: "-", wire.ActionRelease: "-",
}

// printPlans shows the plans that change a value or replace a machine, and reports whether any did.
func printPlans(to *screen, configs []*wire.MachineConfig) (printed bool) {
	machines, pools := 0, 0
	for _, config := range configs {
		plan := config.Plan
		if len(plan.Changes) == 0 && len(plan.Replaces) == 0 {
			continue
		}
		printed = true
		to.line("%s %s %s", cmp.Or(actionMarks[plan.Action], "~"), plan.Action, config.ID)
		printChanges(to, "    ", plan.Changes)
		for _, pool := range plan.Replaces {
			to.line("    ! replaces %s of pool %s in cluster %s", count(pool.Machines, "machine"), pool.Pool, pool.Cluster)
		}
		machines, pools = machines+plan.Machines, pools+len(plan.Replaces)
	}
	if pools > 0 {
		to.line("Rancher will replace %s in %s.", count(machines, "machine"), count(pools, "pool"))
	}
	return printed
}

func printChanges(to *screen, indent string, changes []wire.Change) {
	for _, change := range changes {
		switch {
		case !change.From.IsSet():
			to.line("%s+ %s: %s", indent, change.Field, shownValue(change.To))
		case !change.To.IsSet():
			to.line("%s- %s: %s", indent, change.Field, shownValue(change.From))
		default:
			to.line("%s~ %s: %s -> %s", indent, change.Field, shownValue(change.From), shownValue(change.To))
		}
	}
}

// hideDrawnName takes the random end off a name that a dry run made up: the real write draws another.
func hideDrawnName(config *wire.MachineConfig) {
	drawn, pattern := config.Name, machineconfig.NamePrefix(config.GenerateName)+"*"
	config.Name, config.MachineConfigRef.Name, config.ID = pattern, pattern, config.FleetNamespace+"/"+pattern
	for i := range config.Warnings {
		config.Warnings[i].Detail = strings.ReplaceAll(config.Warnings[i].Detail, drawn, pattern)
	}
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
