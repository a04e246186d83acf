package client

import (
	"context"
	"net/http"

	"github.com/paddock/paddock/client/wire"
)

// Collection is one kind of administrative resource, whose entries are kept by name.
type Collection[T any] struct {
	client *Client
	route  string
}

// CollectionOf gives the collection at a route, such as "policies", with a type of the caller's own for its entries.
func CollectionOf[T any](c *Client, route string) Collection[T] { return Collection[T]{c, route} }

// BindingRules turn OIDC claims into grants.
func (c *Client) BindingRules() Collection[wire.BindingRule] {
	return CollectionOf[wire.BindingRule](c, "binding-rules")
}

// Policies are the rules that writes must keep.
func (c *Client) Policies() Collection[wire.Policy] { return CollectionOf[wire.Policy](c, "policies") }

// Quotas are each named after their fleet namespace.
func (c *Client) Quotas() Collection[wire.Quota] { return CollectionOf[wire.Quota](c, "quotas") }

// Presets are parts of requests, with locked fields.
func (c *Client) Presets() Collection[wire.Preset] { return CollectionOf[wire.Preset](c, "presets") }

// Receivers take signed webhooks in.
func (c *Client) Receivers() Collection[wire.Receiver] {
	return CollectionOf[wire.Receiver](c, "receivers")
}

// Subscriptions send events out.
func (c *Client) Subscriptions() Collection[wire.Subscription] {
	return CollectionOf[wire.Subscription](c, "subscriptions")
}

// List gives every entry that the caller may read.
func (k Collection[T]) List(ctx context.Context) ([]T, error) { return k.ListIn(ctx, "") }

// ListIn gives the entries that may be used in a fleet namespace. Only presets can be listed so.
func (k Collection[T]) ListIn(ctx context.Context, fleetNamespace string) ([]T, error) {
	return items[T](ctx, k.client, get(k.route).with("fleetNamespace", fleetNamespace))
}

// Get reads one entry. Its secrets read as [wire.Masked], which a Put takes to mean the stored ones.
func (k Collection[T]) Get(ctx context.Context, name string) (T, error) {
	return fetch[T](ctx, k.client, get(k.route, name))
}

// Put creates or replaces an entry.
func (k Collection[T]) Put(ctx context.Context, name string, entry T, options AdminOptions) (T, error) {
	return k.PutDocument(ctx, name, encoded{entry}, options)
}

// PutDocument is Put for an entry that is already JSON or YAML.
func (k Collection[T]) PutDocument(ctx context.Context, name string, entry Document, options AdminOptions) (T, error) {
	return fetch[T](ctx, k.client, newRequest(http.MethodPut, idempotent, k.route, name).withBody("", entry).withDryRun(options.DryRun))
}

// Delete removes an entry.
func (k Collection[T]) Delete(ctx context.Context, name string, options AdminOptions) error {
	return k.client.send(ctx, newRequest(http.MethodDelete, removal, k.route, name).withDryRun(options.DryRun), func([]byte) bool { return true })
}
