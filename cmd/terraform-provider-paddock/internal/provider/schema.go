package provider

import (
	"context"
	"strings"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/paddock/paddock/drivers"
)

var catalog = drivers.NewCatalog(nil)

func blockName(d *drivers.Driver) string { return d.Name + "_config" }

// writeOnlyName is the twin of a sensitive argument that stays out of plans and state.
func writeOnlyName(f *drivers.Field) string { return f.Argument() + "_wo" }

func fieldPath(d *drivers.Driver, argument string) path.Path {
	return path.Root(blockName(d)).AtListIndex(0).AtName(argument)
}

// machineConfig is the resource paddock_machine_config.
type machineConfig struct{ connection }

func (*machineConfig) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_machine_config"
}

func (*machineConfig) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = resourceSchema()
}

var resourceType = sync.OnceValue(func() tftypes.Object {
	return resourceSchema().Type().TerraformType(context.Background()).(tftypes.Object)
})

func blockType(d *drivers.Driver) tftypes.Object {
	return resourceType().AttributeTypes[blockName(d)].(tftypes.List).ElementType.(tftypes.Object)
}

var resourceSchema = sync.OnceValue(func() schema.Schema {
	const replaces = " Changing it makes another config."
	s := schema.Schema{
		Description: "A machine config in Rancher, with the arguments and outputs of `rancher2_machine_config_v2`. It takes one driver block, or a preset, or both.",
		Attributes: map[string]schema.Attribute{
			"generate_name":   schema.StringAttribute{Required: true, Description: "The config is named `nc-<generate_name>-<5 random characters>`." + replaces},
			"fleet_namespace": schema.StringAttribute{Optional: true, Computed: true, Description: "The Fleet workspace. The default is `fleet-default`." + replaces},
			"labels":          schema.MapAttribute{ElementType: types.StringType, Optional: true, Computed: true, Description: "All of its labels. Without the argument they stay as they are."},
			"annotations":     schema.MapAttribute{ElementType: types.StringType, Optional: true, Computed: true, Description: "All of its annotations. Without the argument they stay as they are."},
			"preset":          schema.StringAttribute{Optional: true, Description: "A preset, which supplies the fields that the block leaves out." + replaces},
			"drift_policy": schema.StringAttribute{Optional: true, Computed: true,
				Description: "What Paddock does about an edit in Rancher: `auto`, the default, `report` or `enforce`, which is standing consent to repairs."},
			"allow_rollout":     schema.BoolAttribute{Optional: true, Description: "Lets an apply replace the machines that its plan showed. It takes an operator."},
			"wait_for_machines": schema.BoolAttribute{Optional: true, Description: "An apply that replaces machines lasts until their pools are healthy, or fails with the cloud's error."},
			"override_policies": schema.BoolAttribute{Optional: true, Description: "Sets soft policies aside. It takes an operator, and is audited."},

			"id":               schema.StringAttribute{Computed: true, Description: "`<fleet_namespace>/<name>`, which is also what `import` takes."},
			"name":             schema.StringAttribute{Computed: true, Description: "The name, for a machine pool's `machine_config`."},
			"kind":             schema.StringAttribute{Computed: true, Description: "The kind, for a machine pool's `machine_config`."},
			"resource_version": schema.StringAttribute{Computed: true, Description: "Rancher's version of the object, as last seen."},
			"generation":       schema.Int64Attribute{Computed: true, Description: "Paddock's count of revisions."},
			"last_rollout": schema.ObjectAttribute{Computed: true,
				AttributeTypes: map[string]attr.Type{"digest": types.StringType, "machines": types.Int64Type, "pools": types.MapType{ElemType: types.Int64Type}},
				Description:    "The last plan that replaced machines: its `digest`, its total of `machines`, and the machines in each of its `pools`. An apply is held to it."},
		},
		Blocks: map[string]schema.Block{"timeouts": schema.SingleNestedBlock{
			Description: "How long each step may take, such as `30m`.",
			Attributes: map[string]schema.Attribute{
				"create": schema.StringAttribute{Optional: true, Description: "The default is `3m`."},
				"update": schema.StringAttribute{Optional: true, Description: "The default is `10m`, or `60m` with `wait_for_machines`."},
				"delete": schema.StringAttribute{Optional: true, Description: "The default is `10m`."},
			},
		}},
	}
	for _, d := range catalog.All() {
		s.Blocks[blockName(d)] = driverBlock(d)
	}
	return s
})

// driverBlock requires nothing, since a preset may supply it. Its arguments are computed, so that the
// state can show what a preset or an adoption has set.
func driverBlock(d *drivers.Driver) schema.Block {
	attributes := map[string]schema.Attribute{}
	for f := range fieldsOf(d) {
		attributes[f.Argument()] = argument(f, describe(d, f), false)
		if f.Sensitive() {
			attributes[writeOnlyName(f)] = argument(f, "`"+f.Argument()+"`, kept out of plans and state.", true)
		}
	}
	return schema.ListNestedBlock{Description: "The fields of the " + d.Title + " driver.", NestedObject: schema.NestedBlockObject{Attributes: attributes}}
}

func argument(f *drivers.Field, description string, writeOnly bool) schema.Attribute {
	switch f.Type {
	case drivers.TypeBoolean:
		return schema.BoolAttribute{Optional: true, Computed: !writeOnly, WriteOnly: writeOnly, Sensitive: f.Sensitive(), Description: description}
	case drivers.TypeList:
		return schema.ListAttribute{ElementType: types.StringType, Optional: true, Computed: !writeOnly, WriteOnly: writeOnly, Sensitive: f.Sensitive(), Description: description}
	default:
		return schema.StringAttribute{Optional: true, Computed: !writeOnly, WriteOnly: writeOnly, Sensitive: f.Sensitive(), Description: description}
	}
}

func describe(d *drivers.Driver, f *drivers.Field) string {
	text := respell(d, f.Description)
	if f.Unit != "" {
		text += " In " + f.Unit + "."
	}
	if len(f.Allowed) > 0 && !f.Open {
		text += " One of `" + strings.Join(f.Allowed, "`, `") + "`."
	}
	if successor := d.Field(f.ReplacedBy); successor != nil {
		text += " Deprecated: use `" + successor.Argument() + "`."
	}
	byDefault := f.Default
	if stored, ok := d.RequestDefaults(nil)[f.Name]; ok {
		byDefault = stored
	}
	switch {
	case f.Required:
		text += " Required, unless a preset has it."
	case !byDefault.IsEmpty() && !f.Sensitive():
		text += " The default is `" + byDefault.String() + "`."
	}
	return text
}
