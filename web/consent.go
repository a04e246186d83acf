package web

import (
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
)

// consent is the part of a review that says which machines a write replaces.
type consent struct {
	Pools    []wire.PoolUse
	Machines int
	// Warnings say where the roll is dangerous.
	Warnings []wire.Fault
	// Clusters are the names to type.
	Clusters []string
	// Allowed is false if the Service would ask for an operator, and the caller is none.
	Allowed bool
	// Barred holds the first refusal of a rollout rule. Only an admin is then Allowed, with a reason.
	Barred *wire.Fault
	// Proposable is set if the write can be handed over to a change.
	Proposable bool
	// Later is set if every config is suspended, so that nothing is replaced yet.
	Later bool
	// Mistyped is set if the last answer lacked a cluster's name.
	Mistyped bool
}

// consentTo takes a dry run's plan with the configs that it is for. It gives nil if no machine is replaced.
func (v *visit) consentTo(plan *wire.Plan, configs ...*wire.MachineConfig) *consent {
	if len(plan.Replaces) == 0 {
		return nil
	}
	c := &consent{Pools: plan.Replaces, Machines: plan.Machines, Warnings: advised(plan.Warnings), Clusters: clustersOf(plan), Allowed: true, Later: true}
	for _, config := range configs {
		c.Allowed = c.Allowed && (!warns(config, wire.CodeConsentNeeded) || v.caller.CanOver(wire.RoleOperator, config.FleetNamespace, config.Labels))
		if at := slices.IndexFunc(config.Warnings, isBarred); at >= 0 && c.Barred == nil {
			c.Barred, c.Allowed = new(config.Warnings[at]), c.Allowed && v.caller.IsAdmin()
		}
		c.Later = c.Later && (config.Suspended || len(config.Plan.Replaces) == 0)
	}
	return c
}

// offerProposal does nothing if there is no consent to ask for.
func (c *consent) offerProposal(possible bool) {
	if c != nil {
		c.Proposable = possible
	}
}

func isBarred(warning wire.Fault) bool { return warning.Code == wire.CodeChangeRequired }

func clustersOf(plan *wire.Plan) (names []string) {
	for _, pool := range plan.Replaces {
		names = append(names, pool.Cluster)
	}
	return sortedSet(names)
}

func warns(config *wire.MachineConfig, code wire.Code) bool {
	return slices.ContainsFunc(config.Warnings, func(warning wire.Fault) bool { return warning.Code == code })
}

// binding is what a review carries, sealed, to its confirmation. The Service holds the write to the digest.
type binding struct {
	Digest   string
	Clusters []string
	// Key makes a second click give the first one's answer.
	Key string
}

func bindingTo(plan *wire.Plan) *binding {
	return &binding{plan.Digest, clustersOf(plan), core.NewID()}
}

// typed reports whether the posted form holds each cluster's name.
func (b *binding) typed(v *visit) bool {
	return !slices.ContainsFunc(b.Clusters, func(cluster string) bool { return strings.TrimSpace(v.field("confirm:"+cluster)) != cluster })
}

func (b *binding) options(v *visit) machineconfig.Options {
	return machineconfig.Options{PlanDigest: b.Digest, IdempotencyKey: b.Key, BreakGlass: strings.TrimSpace(v.field("breakGlass")), Wait: settleWait}
}
