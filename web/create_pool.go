package web

import (
	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/change"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/web/internal/form"
)

// poolInputs gives none to a caller who has no cluster.
func poolInputs(v *visit) []*form.Input {
	pools, err := v.Fleet.List(v.ctx, v.caller, wire.PoolFilter{}, core.Page{Limit: 1000})
	if err != nil {
		pools = &wire.List[*wire.Pool]{NextCursor: "unknown"}
	}
	var clusters []string
	for _, pool := range pools.Items {
		if v.caller.CanOver(wire.RoleEditor, pool.FleetNamespace, pool.ClusterLabels) {
			clusters = append(clusters, pool.Cluster)
		}
	}
	if len(clusters) == 0 && pools.NextCursor == "" {
		return nil
	}
	const group = "Machines in a cluster"
	cluster := newInput(group, "cluster", "Cluster", "Choose one to ask for a worker pool of this config too. An operator approves it. Without one, only the config is made.")
	name := newInput(group, "pool", "Pool name", "New in that cluster, such as gpu.")
	machines := newInput(group, "machines", "Machines", "How many the pool is to have.")
	cluster.Allowed, cluster.Open, machines.Integer = sortedSet(clusters), pools.NextCursor != "", true
	inputs := []*form.Input{cluster, name, machines}
	for _, in := range inputs {
		in.Path = []string{change.OrderKey, in.Name}
	}
	return inputs
}

// create makes the config, and proposes its pool if the form asks for one. It gives the page to go on to.
func (c *creation) create(v *visit, options machineconfig.Options) (_ *wire.MachineConfig, next string, _ error) {
	request := c.newRequest(c.Form.Patch())
	if request.Get(change.OrderKey) == nil {
		config, err := v.Configs.Create(v.ctx, v.caller, request, options)
		if err != nil {
			return nil, "", err
		}
		return config, pathOf(config) + "?done=created", nil
	}
	ordered, err := v.Changes.Order(v.ctx, v.caller, request,
		change.Options{DryRun: options.DryRun, IdempotencyKey: options.IdempotencyKey, Override: options.Override})
	if err != nil {
		return nil, "", err
	}
	return ordered.Config, changePath(ordered.ID) + "?done=proposed", nil
}
