package provider

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// server is the framework's, but takes the five calls that come for every config straight to the resource.
// The framework walks each value several times in each call, and copies the block's schema at every
// attribute. With blocks of 50 arguments that is nine tenths of the provider's work, all for defaults
// and plan modifiers that the resource does not have.
type server struct {
	tfprotov6.ProviderServer
	provider *paddock
}

// NewServer makes the provider.
func NewServer() tfprotov6.ProviderServer {
	provider := &paddock{}
	return server{providerserver.NewProtocol6(provider)(), provider}
}

func (s server) resource() *machineConfig { return &machineConfig{s.provider.connection} }

func (s server) ValidateResourceConfig(ctx context.Context, req *tfprotov6.ValidateResourceConfigRequest) (*tfprotov6.ValidateResourceConfigResponse, error) {
	var c codec
	var out resource.ValidateConfigResponse
	in := resource.ValidateConfigRequest{Config: tfsdk.Config(c.decode(req.Config))}
	in.ClientCapabilities.WriteOnlyAttributesAllowed = req.ClientCapabilities != nil && req.ClientCapabilities.WriteOnlyAttributesAllowed
	if c.err == nil {
		s.resource().ValidateConfig(ctx, in, &out)
	}
	return &tfprotov6.ValidateResourceConfigResponse{Diagnostics: encodeDiagnostics(out.Diagnostics)}, c.err
}

// UpgradeResourceState reads the state of a release with other drivers or fields.
func (s server) UpgradeResourceState(ctx context.Context, req *tfprotov6.UpgradeResourceStateRequest) (*tfprotov6.UpgradeResourceStateResponse, error) {
	state, err := readState(req.RawState)
	if err != nil || req.Version != resourceSchema().Version {
		return s.ProviderServer.UpgradeResourceState(ctx, req) // which says what is wrong
	}
	var c codec
	upgraded := c.encode(state.raw())
	return &tfprotov6.UpgradeResourceStateResponse{UpgradedState: upgraded}, c.err
}

func (s server) ReadResource(ctx context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	var c codec
	in := resource.ReadRequest{State: c.decode(req.CurrentState)}
	decodePrivate(ctx, &c, &in.Private, req.Private)
	out := resource.ReadResponse{State: in.State, Private: in.Private}
	if c.err == nil {
		s.resource().Read(ctx, in, &out)
	}
	resp := &tfprotov6.ReadResourceResponse{NewState: c.encode(out.State.Raw), Private: encodePrivate(ctx, out.Private), Diagnostics: encodeDiagnostics(out.Diagnostics)}
	return resp, c.err
}

func (s server) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	var c codec
	in := resource.ModifyPlanRequest{Config: tfsdk.Config(c.decode(req.Config)), State: c.decode(req.PriorState), Plan: tfsdk.Plan(c.decode(req.ProposedNewState))}
	decodePrivate(ctx, &c, &in.Private, req.PriorPrivate)
	out := resource.ModifyPlanResponse{Plan: in.Plan, Private: in.Private}
	if c.err == nil {
		s.resource().ModifyPlan(ctx, in, &out)
	}
	resp := &tfprotov6.PlanResourceChangeResponse{PlannedState: c.encode(out.Plan.Raw), PlannedPrivate: encodePrivate(ctx, out.Private), Diagnostics: encodeDiagnostics(out.Diagnostics)}
	for _, at := range out.RequiresReplace {
		resp.RequiresReplace = append(resp.RequiresReplace, encodePath(at))
	}
	return resp, c.err
}

func (s server) ApplyResourceChange(ctx context.Context, req *tfprotov6.ApplyResourceChangeRequest) (*tfprotov6.ApplyResourceChangeResponse, error) {
	var c codec
	in := resource.UpdateRequest{Config: tfsdk.Config(c.decode(req.Config)), State: c.decode(req.PriorState), Plan: tfsdk.Plan(c.decode(req.PlannedState))}
	decodePrivate(ctx, &c, &in.Private, req.PlannedPrivate)
	out := resource.UpdateResponse{State: in.State, Private: in.Private}
	switch {
	case c.err != nil:
	case in.State.Raw.IsNull():
		created := resource.CreateResponse{State: out.State, Private: out.Private}
		s.resource().Create(ctx, resource.CreateRequest{Config: in.Config, Plan: in.Plan}, &created)
		out.State, out.Diagnostics = created.State, created.Diagnostics
	case in.Plan.Raw.IsNull():
		var deleted resource.DeleteResponse
		s.resource().Delete(ctx, resource.DeleteRequest{State: in.State, Private: in.Private}, &deleted)
		if out.Diagnostics = deleted.Diagnostics; !out.Diagnostics.HasError() {
			out.State.Raw = in.Plan.Raw
		}
	default:
		s.resource().Update(ctx, in, &out)
	}
	resp := &tfprotov6.ApplyResourceChangeResponse{NewState: c.encode(out.State.Raw), Private: encodePrivate(ctx, out.Private), Diagnostics: encodeDiagnostics(out.Diagnostics)}
	return resp, c.err
}

// codec reads and writes the resource's values, and keeps the first error.
type codec struct{ err error }

func (c *codec) note(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *codec) decode(value *tfprotov6.DynamicValue) tfsdk.State {
	state := tfsdk.State{Schema: resourceSchema(), Raw: tftypes.NewValue(resourceType(), nil)}
	if value != nil {
		raw, err := value.Unmarshal(resourceType())
		if c.note(err); err == nil {
			state.Raw = raw
		}
	}
	return state
}

func (c *codec) encode(raw tftypes.Value) *tfprotov6.DynamicValue {
	value, err := tfprotov6.NewDynamicValue(resourceType(), raw)
	c.note(err)
	return &value
}

// decodePrivate reads private state in the framework's form, which is what a move leaves.
func decodePrivate[T any, P interface {
	*T
	private
}](ctx context.Context, c *codec, into *P, data []byte) {
	*into = new(T)
	var keys map[string][]byte
	if len(data) > 0 {
		c.note(json.Unmarshal(data, &keys))
	}
	for _, key := range []string{memoryKey, intentKey} {
		(*into).SetKey(ctx, key, keys[key])
	}
}

func encodePrivate(ctx context.Context, from private) []byte {
	keys := map[string][]byte{}
	for _, key := range []string{memoryKey, intentKey} {
		if value, _ := from.GetKey(ctx, key); len(value) > 0 {
			keys[key] = value
		}
	}
	data, _ := json.Marshal(keys) // bytes always encode
	return data
}

func encodeDiagnostics(diags diag.Diagnostics) (encoded []*tfprotov6.Diagnostic) {
	for _, d := range diags {
		one := &tfprotov6.Diagnostic{Severity: tfprotov6.DiagnosticSeverityError, Summary: d.Summary(), Detail: d.Detail()}
		if d.Severity() == diag.SeverityWarning {
			one.Severity = tfprotov6.DiagnosticSeverityWarning
		}
		if placed, ok := d.(diag.DiagnosticWithPath); ok {
			one.Attribute = encodePath(placed.Path())
		}
		encoded = append(encoded, one)
	}
	return encoded
}

func encodePath(at path.Path) *tftypes.AttributePath {
	encoded := tftypes.NewAttributePath()
	for _, step := range at.Steps() {
		switch step := step.(type) {
		case path.PathStepAttributeName:
			encoded = encoded.WithAttributeName(string(step))
		case path.PathStepElementKeyInt:
			encoded = encoded.WithElementKeyInt(int(step))
		case path.PathStepElementKeyString:
			encoded = encoded.WithElementKeyString(string(step))
		}
	}
	return encoded
}
