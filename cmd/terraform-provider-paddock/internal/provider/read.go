package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
)

func (r *machineConfig) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state, known := modelOf(req.State.Raw), recall[memory](ctx, req.Private, memoryKey, diags)
	if !r.ready(diags) || diags.HasError() {
		return
	}
	config, managed, err := r.locate(ctx, state.id(), state.text("kind"))
	switch {
	case err != nil:
		reportError(diags, nil, "Cannot read "+state.text("id"), err)
		return
	case config == nil && len(known.Pools) > 0:
		// A config that is hidden from the token answers like one that has gone.
		diags.AddError("Cannot find "+state.text("id"), "It was last seen in use, and making another would replace the machines of:\n"+listPools(known.Pools)+
			"\nCheck that the token's grants still cover it. If it has been deleted, take it out of the state with state rm.")
		return
	case config == nil:
		resp.State.RemoveResource(ctx)
		return
	case state.object["generate_name"].IsNull() && catalog.ByKind(config.Kind) == nil:
		diags.AddError("Cannot import "+config.ID, "The provider has no block for the driver "+config.Driver+". Manage this config with the paddock client.")
		return
	case !managed:
		known.Arriving = true
		state.set("generation", nil)
	}
	if state.follow(config); !managed {
		state.set("generation", nil)
	}
	machines := config.Status.Machines
	if config.Status.State == wire.StateReady && (machines == nil || machines.Settled && machines.Health == wire.HealthHealthy) {
		known.Unsettled = false
	}
	known.see(config)
	resp.State.Raw = state.raw()
	remember(ctx, resp.Private, memoryKey, known, diags)
}

// locate gives a config, or for an object that only Rancher has, the config that adopting it would make.
// It gives nil only if Rancher lacks the object too: Terraform then makes another, to which it moves the pools.
func (r *machineConfig) locate(ctx context.Context, id wire.ID, kind string) (config *wire.MachineConfig, managed bool, err error) {
	if config, err = r.api.Config(ctx, id); !client.HasCode(err, wire.CodeNotFound) {
		return config, true, err
	}
	if kind == "" {
		if kind, err = r.kindInRancher(ctx, id); kind == "" {
			return nil, false, err
		}
	}
	adopted, err := r.api.Adopt(ctx, identify(id, kind), client.WriteOptions{DryRun: true})
	switch {
	case err == nil:
		return adopted.Items[0], false, nil
	case hasFault(err, wire.CodeUnknownObject):
		return nil, false, nil
	case client.HasCode(err, wire.CodeForbidden):
		// Who may not adopt can still learn that there is nothing to adopt.
		if kind, trouble := r.kindInRancher(ctx, id); kind == "" && trouble == nil {
			return nil, false, nil
		}
	}
	return nil, false, err
}

func identify(id wire.ID, kind string) []wire.Identity {
	return []wire.Identity{{FleetNamespace: id.Namespace, Kind: kind, Name: id.Name}}
}

// kindInRancher gives "" if Rancher has no unmanaged object of that name.
func (r *machineConfig) kindInRancher(ctx context.Context, id wire.ID) (string, error) {
	unmanaged, err := r.api.Unmanaged(ctx, id.Namespace, "")
	named := slices.DeleteFunc(unmanaged.Items, func(item wire.Unmanaged) bool { return item.ID() != id })
	switch {
	case err != nil:
		return "", err
	case len(named) > 1:
		return "", fmt.Errorf("both a %s and a %s have this name: take one over with paddock adopt first", named[0].Kind, named[1].Kind)
	case len(named) == 1:
		return named[0].Kind, nil
	case len(unmanaged.Warnings) > 0:
		return "", errors.New(unmanaged.Warnings[0].Detail)
	default:
		return "", nil
	}
}

// ImportState leaves the rest to Read, and any adoption to the next apply.
func (*machineConfig) ImportState(_ context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	id := req.ID
	if !strings.Contains(id, "/") {
		id = wire.DefaultNamespace + "/" + id
	}
	if parts := strings.Split(id, "/"); len(parts) != 2 || slices.Contains(parts, "") {
		resp.Diagnostics.AddError("Invalid id", "The id must read like fleet-default/nc-workers-x7k2p.")
		return
	}
	state := blankModel()
	state.set("id", id)
	resp.State.Raw = state.raw()
}
