package provider

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/paddock/paddock/client/wire"
)

const rancherResource = "rancher2_machine_config_v2"

// MoveState only translates, since it runs while planning. The apply adopts.
func (*machineConfig) MoveState(context.Context) []resource.StateMover {
	return []resource.StateMover{{StateMover: func(ctx context.Context, req resource.MoveStateRequest, resp *resource.MoveStateResponse) {
		if req.SourceTypeName != rancherResource {
			return
		}
		state, err := translate(req.SourceRawState)
		if err != nil {
			resp.Diagnostics.AddError("Cannot move the "+rancherResource, err.Error()+". Import the config instead.")
			return
		}
		resp.TargetState.Raw = state.raw()
		remember(ctx, resp.TargetPrivate, memoryKey, memory{Arriving: true}, &resp.Diagnostics)
	}}}
}

// translate reads the state of any release of the rancher2 provider, whose attributes have the names and types
// of ours. It leaves the labels and annotations to the refresh, since those hold Rancher's own bookkeeping too.
func translate(source *tfprotov6.RawState) (*model, error) {
	old, err := readState(source)
	if err != nil {
		return nil, err
	}
	state := blankModel()
	if old.driver == nil || old.text("name") == "" || old.text("fleet_namespace") == "" {
		return nil, errors.New("its state lacks a name, a namespace or a driver block")
	}
	for _, name := range []string{"generate_name", "fleet_namespace", "name", "resource_version", "timeouts"} {
		state.object[name] = old.object[name]
	}
	state.set("id", wire.ID{Namespace: old.text("fleet_namespace"), Name: old.text("name")}.String())
	state.set("kind", old.driver.Kind)
	state.driver, state.block = old.driver, old.block
	return state, nil
}
