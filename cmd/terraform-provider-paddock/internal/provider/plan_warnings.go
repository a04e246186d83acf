package provider

import (
	"fmt"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

// A summary that names its config is not folded into "and 3 more similar warnings".

func (p *planning) warnOfRollout(driver *drivers.Driver, plan *wire.Plan) {
	var detail strings.Builder
	detail.WriteString(listPools(plan.Replaces) + "\nThe new machines get:\n")
	for _, change := range plan.Changes {
		if driver == nil || driver.Field(change.Field) != nil || p.current.Fields[change.Field].IsSet() {
			fmt.Fprintf(&detail, "  %s: %s -> %s\n", argumentsOf(driver, []string{change.Field}), show(change.From), show(change.To))
		}
	}
	for _, drift := range plan.Drift {
		fmt.Fprintf(&detail, "  %s: %s, as it was changed in Rancher\n", argumentsOf(driver, []string{drift.Field}), show(drift.Actual))
	}
	for _, warning := range plan.Warnings {
		detail.WriteString("\n" + warning.Detail + "\n")
	}
	p.diags.AddWarning(fmt.Sprintf("Changing %s replaces %s", p.current.ID, machinesOf(plan.Replaces)), detail.String()+"\n"+p.consentAdvice())
}

func show(value wire.Value) string {
	if !value.IsSet() {
		return "the default"
	}
	return fmt.Sprintf("%q", value)
}

func (p *planning) consentAdvice() string {
	if p.config.flag("allow_rollout") {
		return "The apply replaces no machines but these."
	}
	return "The apply refuses to replace machines until the resource has allow_rollout = true."
}

// warnOfUnseenChanges names what Terraform's own diff cannot show, since the state does not hold it.
func (p *planning) warnOfUnseenChanges(driver *drivers.Driver, plan *wire.Plan) {
	var unseen []string
	for f := range fieldsOf(driver) {
		changes := slices.ContainsFunc(plan.Changes, func(c wire.Change) bool { return c.Field == f.Name })
		if changes && f.Sensitive() && p.planned.block.field(f.Argument()).Equal(p.prior.block.field(f.Argument())) {
			unseen = append(unseen, f.Name)
		}
	}
	if len(unseen) > 0 {
		p.diags.AddWarning("The apply changes "+argumentsOf(driver, unseen)+" of "+p.current.ID,
			"Paddock holds another value than the configuration has. The plan cannot show either.")
	}
}

// warnOfStanding says what is amiss that no apply mends.
func (p *planning) warnOfStanding() {
	id, status := p.current.ID, p.current.Status
	commands := " -n " + p.current.FleetNamespace + " " + p.current.Name
	switch status.State {
	case wire.StateDrifted:
		p.diags.AddWarning(id+" was changed in Rancher", status.Message+
			"\n\nTo keep Rancher's values, write them into the block. To undo them, run: paddock rollout"+commands)
	case wire.StateHeld:
		p.diags.AddWarning(id+" is Held", status.Message+"\n\nTo write the waiting values, run: paddock rollout"+commands)
	case wire.StateFailed, wire.StateSuspended, wire.StateDeleting:
		p.diags.AddWarning(id+" is "+string(status.State), status.Message)
	default:
		if p.memory.Unsettled {
			p.diags.AddWarning("The last apply of "+id+" did not finish", "The next apply waits for it again. "+standing(p.current))
		}
	}
}

// warnOfLikelyFaults checks the values that are known while others are not. It only warns, since a
// value that is still missing may excuse another. The dry run before the apply has the last word.
func (p *planning) warnOfLikelyFaults() {
	d, sent := p.config.driver, p.config.fields()
	if d == nil {
		return
	}
	ownFaults := []wire.Code{wire.CodeInvalidValue, wire.CodeOutOfRange, wire.CodePlaceholder}
	for _, fault := range d.Check(sent).Faults {
		if sent[fault.Field].IsSet() && slices.Contains(ownFaults, fault.Code) {
			p.diags.AddAttributeWarning(fieldPath(d, p.config.nameOf(d.Field(fault.Field))), "Paddock is likely to refuse this at the apply", respell(d, fault.Detail))
		}
	}
}

func (p *planning) warnOfDestruction() {
	if len(p.memory.Pools) > 0 {
		p.diags.AddWarning("This config is in use", p.prior.text("id")+" can be deleted only once these pools have let go of it:\n"+listPools(p.memory.Pools))
	}
}

func (p *planning) refuseStalePlan() {
	detail := "It has been deleted."
	if p.current != nil {
		detail = "The config, or the pools that use it, are no longer as the plan saw them."
		if pools := p.current.Status.UsedBy; len(pools) > 0 {
			detail += " The pools are now:\n" + listPools(pools)
		}
	}
	p.diags.AddError("The plan for "+p.prior.text("id")+" is out of date", detail+"\nNothing was stored. Plan again, without -refresh=false.")
}
