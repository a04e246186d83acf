package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/paddock/paddock/client/wire"
)

// poolsSource is the data source paddock_pools.
type poolsSource struct{ connection }

type poolItem struct {
	FleetNamespace string            `tfsdk:"fleet_namespace"`
	Cluster        string            `tfsdk:"cluster"`
	Pool           string            `tfsdk:"pool"`
	ClusterLabels  map[string]string `tfsdk:"cluster_labels"`
	Roles          []wire.PoolRole   `tfsdk:"roles"`
	Config         string            `tfsdk:"config"`
	Driver         string            `tfsdk:"driver"`
	Image          string            `tfsdk:"image"`
	Managed        bool              `tfsdk:"managed"`
	Paused         bool              `tfsdk:"paused"`
	Health         wire.Health       `tfsdk:"health"`
	Reason         wire.HealthReason `tfsdk:"reason"`
	Message        string            `tfsdk:"message"`
	Desired        int               `tfsdk:"desired"`
	Ready          int               `tfsdk:"ready"`
	UpToDate       int               `tfsdk:"up_to_date"`
	Failed         int               `tfsdk:"failed"`
}

func (*poolsSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_pools"
}

func (*poolsSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	filter := func(description string) schema.Attribute {
		return schema.StringAttribute{Optional: true, Description: description}
	}
	count := func(description string) schema.Attribute {
		return schema.Int64Attribute{Computed: true, Description: description}
	}
	resp.Schema = schema.Schema{
		Description: "Lists machine pools with their health. Every filter that is set must match.",
		Attributes: map[string]schema.Attribute{
			"fleet_namespace":  filter("A Fleet workspace."),
			"cluster":          filter("A cluster's name."),
			"cluster_selector": filter("A selector over the clusters' labels, such as `env=prod`."),
			"role":             filter("`etcd`, `controlPlane` or `worker`."),
			"health":           filter("One health, or several parted by commas, such as `Failing,Stalled`."),
			"config":           filter("A config's name or id."),
			"runs": schema.ListAttribute{ElementType: types.StringType, Optional: true,
				Description: "Values that some machine of the pool really has, each like `ami=ami-1`."},
			"pools": schema.ListNestedAttribute{Computed: true, Description: "The pools, in order of namespace, cluster and name.",
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"fleet_namespace": output("The Fleet workspace."),
					"cluster":         output("The cluster's name."),
					"pool":            output("The pool's name."),
					"cluster_labels":  schema.MapAttribute{ElementType: types.StringType, Computed: true, Description: "The cluster's labels."},
					"roles":           schema.ListAttribute{ElementType: types.StringType, Computed: true, Description: "Any of `etcd`, `controlPlane` and `worker`."},
					"config":          output("The name of its machine config."),
					"driver":          output("That config's driver."),
					"image":           output("The image that the config names."),
					"managed":         schema.BoolAttribute{Computed: true, Description: "Whether Paddock manages the config."},
					"paused":          schema.BoolAttribute{Computed: true, Description: "Whether the pool is paused."},
					"health":          output("`Unknown`, `Blocked`, `Failing`, `Stalled`, `Rolling`, `Degraded` or `Healthy`."),
					"reason":          output("Why, as a stable word."),
					"message":         output("Why, for people."),
					"desired":         count("The machines that it should have."),
					"ready":           count("Those with a healthy node."),
					"up_to_date":      count("Those that have joined and have the config's values."),
					"failed":          count("The VMs with the config's values that the cloud has refused."),
				}}},
		},
	}
}

func (s *poolsSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	if !s.ready(&resp.Diagnostics) {
		return
	}
	data := objectOf(req.Config.Raw)
	filter := wire.PoolFilter{
		FleetNamespace: data.text("fleet_namespace"), Cluster: data.text("cluster"), ClusterSelector: data.text("cluster_selector"),
		Role: data.text("role"), Health: data.text("health"), Config: data.text("config"), Runs: data.field("runs").Items(),
	}
	items := []poolItem{}
	for pool, err := range s.api.Pools(filter).All(ctx) {
		if err != nil {
			reportError(&resp.Diagnostics, nil, "Cannot list the pools", err)
			return
		}
		items = append(items, poolItem{
			FleetNamespace: pool.FleetNamespace, Cluster: pool.Cluster, Pool: pool.Pool, ClusterLabels: pool.ClusterLabels, Roles: pool.Roles,
			Config: pool.Config, Driver: pool.Driver, Image: pool.Image, Managed: pool.Managed, Paused: pool.Paused,
			Health: pool.Health, Reason: pool.Reason, Message: pool.Message,
			Desired: pool.Machines.Desired, Ready: pool.Machines.Ready, UpToDate: pool.Machines.UpToDate, Failed: pool.Machines.Failed,
		})
	}
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("pools"), items)...)
}
