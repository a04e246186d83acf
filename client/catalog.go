package client

import (
	"context"
	"encoding/json"

	"github.com/paddock/paddock/client/wire"
)

// Drivers lists the built-in drivers, and any other that Rancher has.
func (c *Client) Drivers(ctx context.Context) ([]wire.DriverSummary, error) {
	return items[wire.DriverSummary](ctx, c, get("drivers"))
}

// DriverSchema gives the JSON Schema of a driver's block.
func (c *Client) DriverSchema(ctx context.Context, driver string) (json.RawMessage, error) {
	return fetch[json.RawMessage](ctx, c, get("drivers", driver, "schema"))
}

// Rancher gives what the server last learned of Rancher.
func (c *Client) Rancher(ctx context.Context) (wire.RancherSummary, error) {
	return fetch[wire.RancherSummary](ctx, c, get("rancher"))
}
