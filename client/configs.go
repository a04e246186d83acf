package client

import (
	"context"
	"net/http"

	"github.com/paddock/paddock/client/wire"
)

const configsRoute = "machine-configs"

func configRequest(method string, repeat repeatability, id wire.ID, more ...string) request {
	return newRequest(method, repeat, append([]string{configsRoute, id.Namespace, id.Name}, more...)...)
}

func (r request) withFilter(filter wire.Filter) request {
	return r.with("fleetNamespace", filter.FleetNamespace).with("driver", filter.Driver).with("state", filter.State).
		with("labelSelector", filter.LabelSelector).withEach("field", filter.Fields).with("q", filter.Search).
		with("cluster", filter.Cluster).with("clusterSelector", filter.ClusterSelector).with("inUse", filter.InUse).
		with("health", filter.Health).with("preset", filter.Preset)
}

// Configs lists the configs that match, in order of id.
func (c *Client) Configs(filter wire.Filter) List[*wire.MachineConfig] {
	return List[*wire.MachineConfig]{c, get(configsRoute).withFilter(filter)}
}

// Config reads one config.
func (c *Client) Config(ctx context.Context, id wire.ID) (*wire.MachineConfig, error) {
	return fetch[*wire.MachineConfig](ctx, c, configRequest(http.MethodGet, harmless, id))
}

// Revisions lists a config's history, newest first.
func (c *Client) Revisions(id wire.ID) List[wire.Revision] {
	return List[wire.Revision]{c, configRequest(http.MethodGet, harmless, id, "revisions")}
}

func planned(config *wire.MachineConfig) bool { return config != nil && config.Plan != nil }

// writeConfig gives the config with its plan.
func (c *Client) writeConfig(ctx context.Context, r request, options WriteOptions) (*wire.MachineConfig, error) {
	return fetchValid(ctx, c, c.write(r, options), planned)
}

// CreateConfig stores a new config, under a name of the server's choosing. Like every write, it
// gives the config with the Plan that was carried out.
func (c *Client) CreateConfig(ctx context.Context, request Document, options WriteOptions) (*wire.MachineConfig, error) {
	return c.writeConfig(ctx, post(configsRoute).withBody("", request), options)
}

// ReplaceConfig sets the whole of a config's block, labels and annotations, and so unsets any that the request leaves out.
func (c *Client) ReplaceConfig(ctx context.Context, id wire.ID, request Document, options WriteOptions) (*wire.MachineConfig, error) {
	return c.writeConfig(ctx, configRequest(http.MethodPut, idempotent, id).withBody("", request), options)
}

// MergePatch changes what the patch names, and unsets what it makes null.
func (c *Client) MergePatch(ctx context.Context, id wire.ID, patch Document, options WriteOptions) (*wire.MachineConfig, error) {
	return c.writeConfig(ctx, configRequest(http.MethodPatch, idempotent, id).withBody("application/merge-patch+json", patch), options)
}

// ApplyPatch sets all that one field manager wants, and unsets what it alone wanted before.
func (c *Client) ApplyPatch(ctx context.Context, id wire.ID, patch Document, options WriteOptions) (*wire.MachineConfig, error) {
	return c.writeConfig(ctx, configRequest(http.MethodPatch, idempotent, id).withBody("application/apply-patch+yaml", patch), options)
}

// Suspend stops all writes to Rancher for a config.
func (c *Client) Suspend(ctx context.Context, id wire.ID, options WriteOptions) (*wire.MachineConfig, error) {
	return c.MergePatch(ctx, id, wire.ConfigPatch{Suspended: new(true)}, options)
}

// Resume lifts a suspension. A change that already has consent is then written, and may replace
// machines: a dry run shows it.
func (c *Client) Resume(ctx context.Context, id wire.ID, options WriteOptions) (*wire.MachineConfig, error) {
	return c.MergePatch(ctx, id, wire.ConfigPatch{Suspended: new(false)}, options)
}

// Rollback writes an earlier generation as a new one. Generation 0 is the last whose values differ.
func (c *Client) Rollback(ctx context.Context, id wire.ID, generation int64, options WriteOptions) (*wire.MachineConfig, error) {
	r := configRequest(http.MethodPost, idempotent, id, "rollback")
	if generation != 0 {
		r = r.withJSON(map[string]int64{"generation": generation})
	}
	return c.writeConfig(ctx, r, options)
}

// Rollout writes the desired values of a Held or Drifted config now. The call itself is consent to
// replacing machines; a PlanDigest limits it to a plan that was seen.
func (c *Client) Rollout(ctx context.Context, id wire.ID, options WriteOptions) (*wire.MachineConfig, error) {
	return c.writeConfig(ctx, configRequest(http.MethodPost, idempotent, id, "rollout"), options)
}

// AcceptDrift takes Rancher's values as a new revision.
func (c *Client) AcceptDrift(ctx context.Context, id wire.ID, options WriteOptions) (*wire.MachineConfig, error) {
	return c.writeConfig(ctx, configRequest(http.MethodPost, idempotent, id, "accept-drift"), options)
}

// Sync has the server try a config again now.
func (c *Client) Sync(ctx context.Context, id wire.ID, options WriteOptions) (*wire.MachineConfig, error) {
	return c.writeConfig(ctx, configRequest(http.MethodPost, idempotent, id, "sync"), options)
}

// DeleteConfig asks for an unused config to be deleted. It is Deleting until Rancher no longer has
// the object, and the deletion may yet lapse or be called off: [Client.Await] tells.
func (c *Client) DeleteConfig(ctx context.Context, id wire.ID, options WriteOptions) (*wire.MachineConfig, error) {
	return c.writeConfig(ctx, configRequest(http.MethodDelete, idempotent, id), options)
}

// ReleaseConfig lets go of a config, in use or not, and leaves its object in Rancher. It takes an operator.
func (c *Client) ReleaseConfig(ctx context.Context, id wire.ID, options WriteOptions) (*wire.MachineConfig, error) {
	return c.writeConfig(ctx, configRequest(http.MethodDelete, idempotent, id).withFlag("orphan", true), options)
}
