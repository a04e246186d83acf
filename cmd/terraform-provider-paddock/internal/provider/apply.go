package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
)

const (
	// firstWait is how long the server may hold a write's reply. An interrupt does not cut that call
	// short, or the state could miss a config that was stored.
	firstWait = 3 * time.Second
	// poolLag is how long a deletion allows for Paddock to see that the same apply has removed the pool.
	poolLag = 10 * time.Second

	// fieldManager makes the fields Terraform's, whichever token it runs with.
	fieldManager = "terraform"
)

func writeOptions(m *model, limit time.Duration) client.WriteOptions {
	return client.WriteOptions{Wait: min(firstWait, limit), FieldManager: fieldManager, Override: m.flag("override_policies")}
}

func (r *machineConfig) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	if !r.ready(diags) {
		return
	}
	config, state := withDefaults(modelOf(req.Config.Raw), nil), modelOf(req.Plan.Raw)
	limit := config.timeout("create", 3*time.Minute)
	waiting, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	stored, err := r.api.CreateConfig(context.WithoutCancel(ctx), config.creation(), writeOptions(config, limit))
	if _, lost := errors.AsType[*client.UnknownOutcomeError](err); lost {
		err = fmt.Errorf("%w\n\nLook for a new %s… with paddock get, and import it before the next apply", err, wire.NamePrefix(config.text("generate_name")))
	}
	if err != nil {
		reportError(diags, config, "Cannot create the config", err)
		return
	}
	known := memory{Unsettled: !r.await(waiting, stored, false, diags)}
	known.see(stored)
	state.identify(stored)
	resp.State.Raw = state.raw()
	remember(ctx, resp.Private, memoryKey, known, diags)
}

func (r *machineConfig) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags, state := &resp.Diagnostics, modelOf(req.Plan.Raw)
	known, meant := recall[memory](ctx, req.Private, memoryKey, diags), recall[intent](ctx, req.Private, intentKey, diags)
	diags.Append(resp.Private.SetKey(ctx, intentKey, nil)...)
	switch {
	case !r.ready(diags) || diags.HasError():
		return
	case state.object["generation"].IsKnown(): // the plan changes only the state
		resp.State.Raw = req.Plan.Raw
		return
	case meant.Digest != "" && !state.flag("allow_rollout"):
		diags.AddAttributeError(path.Root("allow_rollout"), fmt.Sprintf("Changing %s replaces %s", state.text("id"), machinesOf(meant.Pools)),
			listPools(meant.Pools)+"\nNothing was stored. To consent, set allow_rollout = true and plan again.")
		return
	}

	limit := state.timeout("update", 10*time.Minute)
	if state.flag("wait_for_machines") {
		limit = state.timeout("update", time.Hour)
	}
	waiting, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if meant.Adopt {
		if _, err := r.api.Adopt(waiting, identify(state.id(), state.text("kind")), client.WriteOptions{}); err != nil {
			reportError(diags, nil, "Cannot adopt "+state.text("id"), err)
			return
		}
	}
	config, driver := configuredAsPlanned(state, modelOf(req.Config.Raw), meant), catalog.ByKind(state.text("kind"))
	options := writeOptions(state, limit)
	options.PlanDigest = meant.Digest
	stored, err := r.api.ReplaceConfig(context.WithoutCancel(ctx), state.id(), config.replacement(driver, meant.Carried), options)
	if err != nil {
		reportError(diags, config, "Cannot change "+state.text("id"), err)
		return
	}

	machines := state.flag("wait_for_machines") && (meant.Digest != "" || known.Unsettled)
	known = memory{Unsettled: !r.await(waiting, stored, machines, diags)}
	for f := range fieldsOf(driver) {
		if meant.Carried[f.Name].IsSet() {
			known.Kept = append(known.Kept, f.Name)
		}
	}
	known.see(stored)
	state.identify(stored)
	resp.State.Raw = state.raw()
	remember(ctx, resp.Private, memoryKey, known, diags)
}

// configuredAsPlanned gives the configuration that the plan was made from. Only the write-only
// values, which no plan holds, come from the one that the apply is given.
func configuredAsPlanned(planned, given *model, meant intent) *model {
	config := planned.clone()
	for f := range fieldsOf(config.driver) {
		if !slices.Contains(meant.Arguments, f.Argument()) {
			config.block.set(f.Argument(), nil)
		}
		if given.driver == config.driver && given.writeOnly(f) {
			config.block[writeOnlyName(f)] = given.block[writeOnlyName(f)]
		}
	}
	return config
}

func (r *machineConfig) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags, state := &resp.Diagnostics, modelOf(req.State.Raw)
	if !r.ready(diags) {
		return
	}
	limit := state.timeout("delete", 10*time.Minute)
	waiting, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if recall[memory](ctx, req.Private, memoryKey, diags).Arriving {
		if _, err := r.api.Adopt(waiting, identify(state.id(), state.text("kind")), client.WriteOptions{}); err != nil && !hasFault(err, wire.CodeUnknownObject) {
			reportError(diags, nil, "Cannot adopt "+state.text("id")+" to delete it", err)
			return
		}
	}
	switch deleting, err := r.deleteOnceUnused(waiting, state.id(), limit); {
	case client.HasCode(err, wire.CodeNotFound):
	case err != nil:
		reportError(diags, nil, "Cannot delete "+state.text("id"), err)
	default:
		r.await(waiting, deleting, false, diags)
	}
}

func (r *machineConfig) deleteOnceUnused(ctx context.Context, id wire.ID, limit time.Duration) (*wire.MachineConfig, error) {
	patience, cancel := context.WithTimeout(ctx, poolLag)
	defer cancel()
	for {
		deleting, err := r.api.DeleteConfig(context.WithoutCancel(ctx), id, client.WriteOptions{Wait: min(firstWait, limit)})
		if !client.HasCode(err, wire.CodeInUse) {
			return deleting, err
		}
		select {
		case <-time.After(poolLag / 20):
		case <-patience.Done():
			return nil, err
		}
	}
}

// await reports whether a stored write has come to what it was meant to.
func (r *machineConfig) await(ctx context.Context, stored *wire.MachineConfig, machines bool, diags *diag.Diagnostics) bool {
	err := r.api.Await(ctx, []*wire.MachineConfig{stored}, client.AwaitOptions{Machines: machines})
	_, stuck := errors.AsType[*client.StuckError](err)
	switch {
	case err == nil:
	case stuck:
		diags.AddError("The write to "+stored.ID+" is stored, but has not succeeded", standing(stored))
	case ctx.Err() != nil:
		diags.AddError("Stopped waiting for "+stored.ID, standing(stored)+"\n\nThe write is stored, and Paddock carries on with it. The timeouts block sets how long an apply waits.")
	default:
		reportError(diags, nil, "Cannot wait for "+stored.ID, err)
	}
	return err == nil
}
