package client

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/paddock/paddock/client/wire"
)

// Whoami gives the caller's own name and grants.
func (c *Client) Whoami(ctx context.Context) (wire.Whoami, error) {
	return fetch[wire.Whoami](ctx, c, get("whoami"))
}

func (c *Client) tokens() Collection[wire.Token] { return CollectionOf[wire.Token](c, "tokens") }

// Tokens lists the API tokens, without their secrets.
func (c *Client) Tokens(ctx context.Context) ([]wire.Token, error) { return c.tokens().List(ctx) }

// Token reads one API token, without its secret.
func (c *Client) Token(ctx context.Context, id string) (wire.Token, error) {
	return c.tokens().Get(ctx, id)
}

// CreateToken makes an API token, and gives its secret this once. The server could not give it
// again, so the call is not repeated after a lost reply.
func (c *Client) CreateToken(ctx context.Context, request wire.TokenRequest, options AdminOptions) (wire.Token, error) {
	return fetch[wire.Token](ctx, c, newRequest(http.MethodPost, once, "tokens").withJSON(request).withDryRun(options.DryRun))
}

// RevokeToken ends an API token.
func (c *Client) RevokeToken(ctx context.Context, id string, options AdminOptions) error {
	return c.tokens().Delete(ctx, id, options)
}

// TryPolicy lists the configs that break a policy, and stores nothing. It tries the given policy
// or, with nil, the stored one of that name.
func (c *Client) TryPolicy(ctx context.Context, name string, policy Document) (wire.Trial, error) {
	return fetch[wire.Trial](ctx, c, newRequest(http.MethodPost, harmless, "policies", name, "try").withBody("", policy))
}

// PresetSchema gives the JSON Schema of what a preset leaves to fill in.
func (c *Client) PresetSchema(ctx context.Context, name string) (json.RawMessage, error) {
	return fetch[json.RawMessage](ctx, c, get("presets", name, "schema"))
}

// Deliveries lists a subscription's deliveries, newest first.
func (c *Client) Deliveries(subscription string) List[wire.Delivery] {
	return List[wire.Delivery]{c, get("subscriptions", subscription, "deliveries")}
}

// Redeliver sends a delivery again now. It is not repeated after a lost reply.
func (c *Client) Redeliver(ctx context.Context, subscription, id string) (wire.Delivery, error) {
	return fetch[wire.Delivery](ctx, c, newRequest(http.MethodPost, once, "subscriptions", subscription, "deliveries", id, "redeliver"))
}

// TestSubscription queues a test event. It is not repeated after a lost reply.
func (c *Client) TestSubscription(ctx context.Context, subscription string) (wire.Delivery, error) {
	return fetch[wire.Delivery](ctx, c, newRequest(http.MethodPost, once, "subscriptions", subscription, "test"))
}
