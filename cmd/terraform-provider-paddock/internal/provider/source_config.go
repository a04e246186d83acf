package provider

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

// configSource is the data source paddock_machine_config.
type configSource struct{ connection }

func (*configSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_machine_config"
}

func output(description string) schema.Attribute {
	return schema.StringAttribute{Computed: true, Description: description}
}

func (*configSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Description: "Reads a config that Paddock manages. It gives no secret and no user data.",
		Attributes: map[string]schema.Attribute{
			"name":            schema.StringAttribute{Required: true, Description: "The config's name."},
			"fleet_namespace": schema.StringAttribute{Optional: true, Computed: true, Description: "The Fleet workspace. The default is `fleet-default`."},

			"id":               output("`<fleet_namespace>/<name>`."),
			"kind":             output("The kind, for a machine pool's `machine_config`."),
			"driver":           output("The driver, such as `amazonec2`."),
			"generate_name":    output("What its name was made from."),
			"preset":           output("The preset that it was made from, or `\"\"`."),
			"drift_policy":     output("`auto`, `report` or `enforce`."),
			"resource_version": output("Rancher's version of the object, as last seen."),
			"state":            output("How the object stands, such as `Ready` or `Drifted`."),
			"message":          output("Why it has that state."),
			"health":           output("The worst health of its pools, or null if none uses it."),
			"owner_cluster":    output("The only cluster that may use it, or `\"\"` if none has yet."),
			"generation":       schema.Int64Attribute{Computed: true, Description: "Paddock's count of revisions."},
			"labels":           schema.MapAttribute{ElementType: types.StringType, Computed: true, Description: "Its labels."},
			"annotations":      schema.MapAttribute{ElementType: types.StringType, Computed: true, Description: "Its annotations."},
			"used_by":          schema.MapAttribute{ElementType: types.Int64Type, Computed: true, Description: "The machines of each pool that uses it, by `<cluster>/<pool>`."},
		},
	}
	fieldTypes := map[drivers.Type]attr.Type{
		drivers.TypeString: types.StringType, drivers.TypeBoolean: types.BoolType, drivers.TypeList: types.ListType{ElemType: types.StringType},
	}
	for _, d := range catalog.All() {
		fields := map[string]attr.Type{}
		for f := range fieldsOf(d) {
			if !f.Sensitive() {
				fields[f.Argument()] = fieldTypes[f.Type]
			}
		}
		resp.Schema.Attributes[blockName(d)] = schema.ListAttribute{ElementType: types.ObjectType{AttrTypes: fields}, Computed: true,
			Description: "For " + d.Title + ", one item with the values that Rancher holds, defaults included. Otherwise empty."}
	}
}

func (s *configSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	if !s.ready(&resp.Diagnostics) {
		return
	}
	data := objectOf(req.Config.Raw)
	id := wire.ID{Namespace: cmp.Or(data.text("fleet_namespace"), wire.DefaultNamespace), Name: data.text("name")}
	config, err := s.api.Config(ctx, id)
	if err != nil {
		reportError(&resp.Diagnostics, nil, "Cannot read "+id.String(), err)
		return
	}
	status, usedBy := config.Status, map[string]tftypes.Value{}
	for _, pool := range status.UsedBy {
		usedBy[pool.Key()] = tftypes.NewValue(tftypes.Number, pool.Machines)
	}
	for name, content := range map[string]any{
		"id": config.ID, "fleet_namespace": config.FleetNamespace, "kind": config.Kind, "driver": config.Driver, "generate_name": config.GenerateName,
		"preset": config.Preset, "drift_policy": string(config.DriftPolicy), "resource_version": config.ResourceVersion, "generation": config.Generation,
		"labels": config.Labels, "annotations": config.Annotations,
		"state": string(status.State), "message": status.Message, "owner_cluster": status.OwnerCluster, "used_by": usedBy,
	} {
		data.set(name, content)
	}
	if status.Machines != nil {
		data.set("health", string(status.Machines.Health))
	}
	for _, d := range catalog.All() {
		blocks := []tftypes.Value{}
		if d.Kind == config.Kind {
			of := data[blockName(d)].Type().(tftypes.List).ElementType.(tftypes.Object)
			block := blankObject(of)
			for f := range fieldsOf(d) {
				if !f.Sensitive() {
					block.setField(f.Argument(), status.Effective[f.Name])
				}
			}
			blocks = append(blocks, block.value(of))
		}
		data.set(blockName(d), blocks)
	}
	resp.State.Raw = data.value(req.Config.Raw.Type())
}
