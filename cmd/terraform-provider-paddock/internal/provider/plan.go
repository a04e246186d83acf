package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

// planning is the making of one resource's plan.
type planning struct {
	api   *client.Client
	diags *diag.Diagnostics
	// config has its defaults filled in. planned starts as a copy of it.
	config, planned *model

	// The rest is only for a config that exists.
	prior   *model
	memory  memory
	current *wire.MachineConfig
	intent  intent
}

// ModifyPlan makes the whole plan from the configuration, the state and the server's dry run.
func (r *machineConfig) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	p := &planning{api: r.api, diags: &resp.Diagnostics, prior: modelOf(req.State.Raw)}
	if p.prior != nil {
		p.memory = recall[memory](ctx, req.Private, memoryKey, p.diags)
	}
	if req.Plan.Raw.IsNull() {
		p.warnOfDestruction()
		return
	}
	p.config = withDefaults(modelOf(req.Config.Raw), p.prior)
	if p.planned = p.config.withoutWriteOnly(); p.prior == nil {
		p.create(ctx)
		resp.Plan.Raw = p.planned.raw()
		return
	}
	if !r.ready(p.diags) {
		return
	}
	current, managed, err := r.locate(ctx, p.prior.id(), p.prior.text("kind"))
	if err != nil {
		reportError(p.diags, nil, "Cannot read "+p.prior.text("id"), err)
		return
	}
	if p.current = current; current == nil {
		p.refuseStalePlan()
		return
	}
	for _, name := range []string{"id", "name", "kind", "resource_version", "generation", "last_rollout"} {
		p.planned.object[name] = p.prior.object[name]
	}
	if resp.RequiresReplace = immutableChanges(p.config, p.prior); len(resp.RequiresReplace) > 0 {
		p.replace()
	} else {
		p.update(ctx, managed)
		remember(ctx, resp.Private, intentKey, p.intent, p.diags)
	}
	resp.Plan.Raw = p.planned.raw()
}

func withDefaults(config, prior *model) *model {
	for name, standard := range map[string]string{"fleet_namespace": wire.DefaultNamespace, "drift_policy": string(wire.DriftAuto)} {
		if config.object[name].IsNull() {
			config.set(name, standard)
		}
	}
	for _, name := range []string{"labels", "annotations"} {
		if prior != nil && config.object[name].IsNull() {
			config.object[name] = prior.object[name]
		}
	}
	return config
}

func (p *planning) dryRun() client.WriteOptions {
	return client.WriteOptions{DryRun: true, Override: p.config.flag("override_policies")}
}

// omitted gives the fields whose planned value is for the provider to say.
func (p *planning) omitted() (fields []*drivers.Field) {
	for f := range fieldsOf(p.config.driver) {
		if !p.config.sets(f.Name) {
			fields = append(fields, f)
		}
	}
	return fields
}

func (p *planning) create(ctx context.Context) {
	p.planned.setUnknown("id", "name", "kind", "resource_version", "generation")
	if p.config.driver != nil {
		p.planned.set("kind", p.config.driver.Kind)
	}
	var foreseen *wire.MachineConfig
	if p.api == nil || !p.config.known() {
		p.warnOfLikelyFaults()
	} else {
		var err error
		if foreseen, err = p.api.CreateConfig(ctx, p.config.creation(), p.dryRun()); err != nil {
			reportError(p.diags, p.config, "Cannot plan the config", err)
			return
		}
		reportWarnings(p.diags, p.config, foreseen.Warnings)
		p.planned.set("kind", foreseen.Kind)
	}
	for _, name := range []string{"labels", "annotations"} {
		switch {
		case !p.config.object[name].IsNull():
		case foreseen == nil:
			p.planned.setUnknown(name)
		case name == "labels":
			p.planned.set(name, foreseen.Labels)
		default:
			p.planned.set(name, foreseen.Annotations)
		}
	}
	for _, f := range p.omitted() {
		switch {
		case f.Sensitive():
		case foreseen == nil:
			p.planned.block.setUnknown(f.Argument())
		default:
			p.planned.block.setField(f.Argument(), foreseen.Fields[f.Name])
		}
	}
}

// immutableChanges lists the attributes that only another config can give their new values.
func immutableChanges(config, prior *model) (changed path.Paths) {
	for _, name := range []string{"generate_name", "fleet_namespace", "preset"} {
		was, is := prior.text(name), config.text(name)
		if name == "generate_name" {
			was, is = wire.NamePrefix(was), wire.NamePrefix(is)
		}
		if was != is || !config.object[name].IsKnown() {
			changed = append(changed, path.Root(name))
		}
	}
	if config.driver != nil && config.driver.Kind != prior.text("kind") {
		changed = append(changed, path.Root(blockName(config.driver)))
	}
	return changed
}

// replace guards the one way in which Terraform replaces machines past the server: a new config has
// a new name, and the cluster's resource then points its pools at it.
func (p *planning) replace() {
	pools := p.current.Status.UsedBy
	if len(pools) == 0 {
		return
	}
	summary := fmt.Sprintf("Making another config in place of %s replaces %s", p.current.ID, machinesOf(pools))
	detail := listPools(pools) + "\nA new config has a new name, and a pool that is pointed at it gets new machines. "
	switch {
	case p.stale():
		p.refuseStalePlan()
	case p.config.flag("allow_rollout"):
		p.diags.AddWarning(summary, detail+"The resource needs create_before_destroy, since a config in use cannot be deleted.")
	default:
		p.diags.AddError(summary, detail+"Put generate_name, fleet_namespace, preset and the driver back, or set allow_rollout = true and create_before_destroy.")
	}
}

func (p *planning) update(ctx context.Context, managed bool) {
	driver := catalog.ByKind(p.current.Kind)
	p.memory.Arriving = p.memory.Arriving || !managed
	p.intent = intent{Adopt: !managed, Arguments: p.config.arguments(), Carried: carried(driver, p.current.Fields, p.config, p.memory)}
	for name, stored := range map[string]map[string]string{"labels": p.current.Labels, "annotations": p.current.Annotations} {
		if p.config.object[name].IsNull() { // a move that was not refreshed
			p.config.set(name, stored)
			p.planned.set(name, stored)
		}
	}
	if p.prior.driver != nil {
		for _, f := range p.omitted() {
			p.planned.block[f.Argument()] = p.prior.block[f.Argument()]
		}
	}
	writes := p.memory.Arriving || p.memory.Unsettled || slices.ContainsFunc(p.memory.Kept, p.config.sets)
	switch {
	case !managed:
		p.adopt()
	case !p.config.known():
		p.updateUnseen()
		writes = true
	default:
		writes = p.updateByDryRun(ctx, driver) || writes
	}
	p.warnOfStanding()
	if writes {
		p.planned.setUnknown("resource_version", "generation")
	}
}

// carried gives the stored values that a write keeps although it does not set them: those that came with
// the config, and those of fields that this Rancher has and the provider's tables lack.
func carried(driver *drivers.Driver, stored wire.Values, config *model, known memory) wire.Values {
	values := wire.Values{}
	for name, value := range stored {
		switch {
		case driver == nil, config.sets(name):
		case driver.Field(name) == nil:
			values[name] = value
		case known.Arriving || slices.Contains(known.Kept, name):
			values[name] = driver.MaskValue(name, value)
		}
	}
	return values
}

// adopt refuses any change of a field, because the server can plan one only for a config that it has.
func (p *planning) adopt() {
	sent := p.config.fields()
	for f := range fieldsOf(p.config.driver) {
		if !p.config.sets(f.Name) || !p.config.block[p.config.nameOf(f)].IsFullyKnown() || f.Rancher == "" {
			continue
		}
		wanted, held := sent[f.Name], p.current.Status.Effective[f.Name]
		switch {
		case !wanted.IsSet(): // a blank, which is right if the object has the default
			held = p.current.Fields[f.Name]
		case drivers.IsMasked(held):
			if held = p.prior.block.field(f.Argument()); held.IsEmpty() {
				continue // the server compares it at the apply, which brings no consent
			}
		}
		if wanted.Equivalent(held) {
			continue
		}
		detail := fmt.Sprintf("Rancher has %q for %s of %s. Write that value and apply, then make the change.", held, f.Argument(), p.current.ID)
		switch {
		case held.IsEmpty():
			detail = fmt.Sprintf("Rancher has no %s for %s, as happens with a few arguments that the rancher2 provider takes but does not pass on. "+
				"Remove it and apply. Adding it afterwards replaces the machines.", f.Argument(), p.current.ID)
		case f.Sensitive():
			detail = fmt.Sprintf("Rancher has another value for %s of %s. Write that value, or leave it out, and apply. Then make the change.", f.Argument(), p.current.ID)
		}
		p.diags.AddAttributeError(fieldPath(p.config.driver, p.config.nameOf(f)), "Adopting changes no field", detail)
	}
	if p.diags.HasError() {
		return
	}
	detail := "The apply adopts " + p.current.ID + ". It writes no field and replaces no machine."
	if kept := argumentsOf(p.config.driver, slices.Sorted(maps.Keys(p.intent.Carried))); kept != "" && p.config.known() {
		detail += " These stay as Rancher has them until the block sets them: " + kept + "."
	}
	p.diags.AddWarning("Paddock adopts this config", detail)
	reportWarnings(p.diags, p.config, p.current.Warnings)
}

// updateUnseen plans with values that only the apply will know. What it shows is then the most that can
// happen, and the apply is held to these pools by the check for a stale plan.
func (p *planning) updateUnseen() {
	for _, f := range p.omitted() {
		if p.prior.driver == nil || !p.planned.block.field(f.Argument()).IsEmpty() {
			p.planned.block.setUnknown(f.Argument())
		}
	}
	p.warnOfLikelyFaults()
	pools := p.current.Status.UsedBy
	switch {
	case len(pools) == 0:
	case p.stale():
		p.refuseStalePlan()
	default:
		p.planned.setUnknown("last_rollout")
		p.diags.AddWarning(fmt.Sprintf("Changing %s replaces up to %s", p.current.ID, machinesOf(pools)),
			listPools(pools)+"\nSome of its values are known only at the apply. "+p.consentAdvice())
	}
}

// updateByDryRun reports whether there is anything to write.
func (p *planning) updateByDryRun(ctx context.Context, driver *drivers.Driver) bool {
	foreseen, err := p.api.ReplaceConfig(ctx, p.current.ConfigID(), p.config.replacement(driver, p.intent.Carried), p.dryRun())
	if err != nil {
		reportError(p.diags, p.config, "Cannot plan "+p.current.ID, err)
		return false
	}
	plan := foreseen.Plan
	for _, f := range p.omitted() {
		changes := slices.ContainsFunc(plan.Changes, func(c wire.Change) bool { return c.Field == f.Name && !c.Waiting })
		switch stored := foreseen.Fields[f.Name]; {
		case !changes, stored.IsEmpty() && p.planned.block.field(f.Argument()).IsEmpty():
		case f.Sensitive():
			p.planned.block.set(f.Argument(), nil)
		default:
			p.planned.block.setField(f.Argument(), stored)
		}
	}
	mayHaveShownRollout := len(p.memory.Pools) > 0 && !maps.EqualFunc(p.planned.fields(), p.prior.fields(), wire.Value.Equal)
	if p.stale() && (len(plan.Replaces) > 0 || mayHaveShownRollout) {
		p.refuseStalePlan()
		return false
	}
	reportWarnings(p.diags, p.config, slices.DeleteFunc(foreseen.Warnings, func(warning wire.Fault) bool {
		return warning.Code == wire.CodeConsentNeeded || slices.Contains(plan.Warnings, warning)
	}))
	p.warnOfUnseenChanges(driver, plan)
	if len(plan.Replaces) > 0 {
		p.intent.Digest, p.intent.Pools = plan.Digest, plan.Replaces
		p.planned.setRollout(plan)
		p.warnOfRollout(driver, plan)
	}
	return plan.Action != wire.ActionNone
}

// stale reports whether the config or its pools have changed since the state was refreshed. In an apply,
// that is since the plan was shown.
func (p *planning) stale() bool { return p.memory.Basis != basisOf(p.current) }
