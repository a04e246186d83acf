package client

import (
	"context"

	"github.com/paddock/paddock/client/wire"
)

func (r request) withPoolFilter(filter wire.PoolFilter) request {
	return r.with("fleetNamespace", filter.FleetNamespace).with("cluster", filter.Cluster).with("clusterSelector", filter.ClusterSelector).
		with("role", filter.Role).with("health", filter.Health).with("config", filter.Config).withEach("runs", filter.Runs).with("image", filter.Image)
}

// Pools lists the machine pools that match, with their health, in order of namespace, cluster and name.
func (c *Client) Pools(filter wire.PoolFilter) List[*wire.Pool] {
	return List[*wire.Pool]{c, get("pools").withPoolFilter(filter)}
}

// Pool reads one machine pool, with its last failures.
func (c *Client) Pool(ctx context.Context, id wire.PoolID) (*wire.Pool, error) {
	return fetch[*wire.Pool](ctx, c, get("pools", id.FleetNamespace, id.Cluster, id.Pool))
}

// Machines lists a pool's machines, oldest first. While the pool's health is Unknown they are as last seen.
func (c *Client) Machines(ctx context.Context, id wire.PoolID) ([]wire.Machine, error) {
	return items[wire.Machine](ctx, c, get("pools", id.FleetNamespace, id.Cluster, id.Pool, "machines"))
}

// Inventory counts the machines of the matching pools that really run each value of a field. An
// empty field stands for each driver's image.
func (c *Client) Inventory(ctx context.Context, field string, filter wire.PoolFilter) (wire.Inventory, error) {
	return fetch[wire.Inventory](ctx, c, get("inventory").with("field", field).withPoolFilter(filter))
}
