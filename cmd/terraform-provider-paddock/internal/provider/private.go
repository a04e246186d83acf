package provider

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/paddock/paddock/client/wire"
)

// memory is what the state holds of a config besides its attributes. Its JSON form is stored.
type memory struct {
	// Arriving means that the next apply takes the config over, and keeps the fields that the configuration leaves out.
	Arriving bool `json:"arriving,omitempty"`
	// Kept names those fields, such as the ones that the rancher2 provider filled in with defaults of its own.
	Kept []string `json:"kept,omitempty"`
	// Unsettled means that the last apply stored its write but did not see it succeed, so the next one waits again.
	Unsettled bool `json:"unsettled,omitempty"`
	// Basis and Pools are from the last refresh. An apply starts from the state that its plan did.
	Basis string         `json:"basis,omitempty"`
	Pools []wire.PoolUse `json:"pools,omitempty"`
}

func (m *memory) see(config *wire.MachineConfig) {
	m.Basis, m.Pools = basisOf(config), config.Status.UsedBy
}

// basisOf stands for what a plan's replacements follow from, besides the configuration.
func basisOf(config *wire.MachineConfig) string {
	encoded, _ := json.Marshal([]any{config.Generation, config.Status.UsedBy, config.Status.Drift}) // they came as JSON
	return fmt.Sprintf("%x", sha256.Sum256(encoded))
}

// intent is what a plan hands to its apply. Terraform plans each resource again just before applying it,
// and stops unless last_rollout is as it was shown. So this digest is that of the plan that was shown.
type intent struct {
	Adopt bool `json:"adopt,omitempty"`
	// Arguments are those that the block set once ignore_changes was applied, which it is not for an apply.
	Arguments []string `json:"arguments,omitempty"`
	// Carried are the stored values that stay, although the configuration does not have them.
	Carried wire.Values `json:"carried,omitempty"`
	// Digest and Pools are empty unless the write replaces machines.
	Digest string         `json:"digest,omitempty"`
	Pools  []wire.PoolUse `json:"pools,omitempty"`
}

const (
	memoryKey = "memory"
	intentKey = "intent"
)

// private is the framework's private state, whose type it does not export.
type private interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

func recall[T any](ctx context.Context, from private, key string, diags *diag.Diagnostics) (value T) {
	data, more := from.GetKey(ctx, key)
	if diags.Append(more...); len(data) == 0 {
		return value
	}
	if err := json.Unmarshal(data, &value); err != nil {
		diags.AddError("Cannot read the state", "Remove the resource from the state, and import it again: "+err.Error())
	}
	return value
}

func remember(ctx context.Context, in private, key string, value any, diags *diag.Diagnostics) {
	data, _ := json.Marshal(value) // memory and intent always encode
	diags.Append(in.SetKey(ctx, key, data)...)
}
