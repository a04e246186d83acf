package web

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/machineconfig"
)

// consent is the part of a review that says which machines a write replaces.
type consent struct {
	Pools    []wire.PoolUse
	Machines int
	// Clusters are the names to type.
	Clusters []string
	// Allowed is false if the caller is not an operator wherever the pools are.
	Allowed bool
	Error   string
}

// consentTo gives nil for a plan that replaces nothing. namespace is that of a plan for one config.
func (v *visit) consentTo(plan *wire.Plan, namespace string) *consent {
	if len(plan.Replaces) == 0 {
		return nil
	}
	c := &consent{Pools: plan.Replaces, Machines: plan.Machines, Allowed: true}
	for _, pool := range plan.Replaces {
		c.Clusters = append(c.Clusters, pool.Cluster)
		c.Allowed = c.Allowed && v.caller.CanWithin(wire.RoleOperator, namespace+pool.FleetNamespace)
	}
	c.Clusters = sortedSet(c.Clusters)
	return c
}

// give pins a write's consent to the pools that a review showed, if each cluster's name was typed.
// With no pools it consents to none, even for a write that is itself a consent.
func (c *consent) give(v *visit, options *machineconfig.Options) (typed bool) {
	options.ConsentPools = []string{"none"}
	if c == nil {
		return true
	}
	for _, cluster := range c.Clusters {
		if strings.TrimSpace(v.field("confirm:"+cluster)) != cluster {
			c.Error = "Nothing was saved. Type each cluster's name exactly as it is shown."
			return false
		}
	}
	options.AllowRollout, options.ConsentPools = true, nil
	for _, pool := range c.Pools {
		options.ConsentPools = append(options.ConsentPools, pool.Key())
	}
	return true
}

// fingerprint stands for what a review showed, so that its confirmation can tell if that still holds.
func fingerprint(configs ...*wire.MachineConfig) string {
	sum := sha256.New()
	for _, config := range configs {
		id := config.ID
		if config.Plan.Action == wire.ActionCreate { // each dry run draws another name
			id = config.FleetNamespace + "/" + config.GenerateName
		}
		plan, _ := json.Marshal(config.Plan) // a plan always encodes
		fmt.Fprintln(sum, id, config.Generation, string(plan))
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

const planMoved = "Something changed while you were looking, so nothing was done. This is how things stand now."
