package machineconfig

import (
	"fmt"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// judge applies the policies, and gives the soft ones that the caller overrode.
func (w *writing) judge(d *draft, next *Config) (overridden []string, err error) {
	var denials []wire.Fault
	for _, verdict := range w.verdicts(d, next) {
		fault := d.req.fault(d.req.blockAt, wire.CodePolicyDenied, "Policy %s: %s", verdict.Policy, verdict.Message)
		switch {
		case verdict.Enforcement == Advisory:
			fault.Code = wire.CodePolicyAdvisory
			d.warnings = append(d.warnings, fault)
		case verdict.Enforcement == Soft && w.options.Override:
			overridden = append(overridden, verdict.Policy)
			fault.Code, fault.Detail = wire.CodePolicyOverridden, fault.Detail+" (overridden)"
			d.warnings = append(d.warnings, fault)
		case verdict.Enforcement == Soft:
			fault.Code = wire.CodeSoftPolicy
			denials = append(denials, fault)
		default:
			denials = append(denials, fault)
		}
	}
	if len(denials) > 0 {
		return nil, core.Refuse(wire.CodePolicyDenied, denials...)
	}
	if len(overridden) > 0 {
		err = w.caller.RequireAt(wire.RoleOperator, next.Place(), "Overriding a policy")
	}
	return overridden, err
}

func (w *writing) verdicts(d *draft, next *Config) []Verdict {
	caller := w.caller
	if w.approved != nil {
		caller.Entrance = w.approved.ProposedAt
	}
	return w.rules.Judge(w.ctx, next.ID.Namespace, func() Review {
		return newReview(caller, d.driver, d.old, next)
	})
}

// countTowardsQuota is exact on any number of replicas, because writes happen one after another.
func (w *writing) countTowardsQuota(d *draft, config *Config) error {
	namespace := config.ID.Namespace
	quota := w.rules.Quota(namespace)
	if quota == nil {
		return nil
	}
	if w.counts[namespace] == nil {
		counts, err := w.reader.Count(w.ctx, Query{Scope: core.Scope{Namespaces: []string{namespace}}})
		if err != nil {
			return fmt.Errorf("count the configs of %s: %w", namespace, err)
		}
		w.counts[namespace] = map[string]int{}
		for _, count := range counts {
			w.counts[namespace][count.Driver] += count.Configs
		}
	}
	byDriver, total := w.counts[namespace], 0
	for _, n := range byDriver {
		total += n
	}
	exceeded := func(limit int, noun string) error {
		return core.Refuse(wire.CodeQuotaExceeded, d.req.fault(d.req.namespace.at, wire.CodeQuotaExceeded,
			"The quota of %s allows %s. Delete one, or ask an administrator to raise it.", namespace, core.Count(limit, noun)))
	}
	if limit := quota.MaxConfigs; limit != nil && total >= *limit {
		return exceeded(*limit, "config")
	}
	if limit, limited := quota.MaxConfigsPerDriver[config.Driver]; limited && byDriver[config.Driver] >= limit {
		return exceeded(limit, config.Driver+" config")
	}
	byDriver[config.Driver]++
	return nil
}
