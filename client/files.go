package client

import (
	"context"
	"slices"

	"github.com/paddock/paddock/client/wire"
)

func allPlanned(configs []*wire.MachineConfig) bool {
	return !slices.ContainsFunc(configs, func(config *wire.MachineConfig) bool { return !planned(config) })
}

// Apply creates or replaces a config for each document of a file, all or none. The file may hold
// any mix of requests and Rancher manifests. The digest to consent with is that of the result's own Plan.
func (c *Client) Apply(ctx context.Context, file Document, options WriteOptions) (*wire.ApplyResult, error) {
	return fetchValid(ctx, c, c.write(post("apply").withBody("", file), options), func(result *wire.ApplyResult) bool {
		return result.Plan != nil && allPlanned(result.Items)
	})
}

// Export gives the configs that match as Rancher manifests in YAML, with secrets masked.
func (c *Client) Export(ctx context.Context, filter wire.Filter) (manifests []byte, err error) {
	err = c.send(ctx, get("export").withFilter(filter), func(body []byte) bool {
		manifests = body
		return true
	})
	return manifests, err
}

// Unmanaged lists what Rancher has and Paddock does not manage. An empty namespace or driver stands for all.
func (c *Client) Unmanaged(ctx context.Context, fleetNamespace, driver string) (wire.UnmanagedList, error) {
	return fetch[wire.UnmanagedList](ctx, c, get("unmanaged").with("fleetNamespace", fleetNamespace).with("driver", driver))
}

// Adopt takes over objects that Rancher has without changing a field, all or none. It takes an operator.
func (c *Client) Adopt(ctx context.Context, objects []wire.Identity, options WriteOptions) (*wire.AdoptResult, error) {
	r := post("adopt").withJSON(wire.AdoptRequest{Items: append([]wire.Identity{}, objects...)})
	return fetchValid(ctx, c, c.write(r, options), func(result *wire.AdoptResult) bool { return allPlanned(result.Items) })
}
