package reconcile

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	mc "github.com/paddock/paddock/machineconfig"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
)

var errNoConsent = errors.New("a field of a config in use changed without consent")

// grant is a plan that the operator agreed to, less the values that have been written since.
type grant struct {
	values drivers.Values
	// clusters are the UIDs of those that the plan named.
	clusters []string
	until    time.Time
}

// review is what an operator has been shown.
type review struct {
	patch string
	plan  *wire.Plan
	pools []mc.Pool
}

// reviewOrConfirm makes a dry run, and some steps later the write that is bound to it.
func (m *model) reviewOrConfirm() {
	send := func(patch string, options mc.Options) (*wire.MachineConfig, error) {
		return m.service.MergePatch(m.t.Context(), operator, m.rancher.id, parse(m.t, patch), options)
	}
	shown := m.review
	if m.review = nil; shown == nil {
		patch := m.somePatch()
		view, err := send(patch, mc.Options{DryRun: true})
		if err != nil {
			m.t.Fatal(err)
		}
		m.note("review %s", patch)
		m.review = &review{patch, view.Plan, m.stored().Observed.Pools}
		return
	}
	view, err := send(shown.patch, mc.Options{PlanDigest: shown.plan.Digest})
	m.note("confirm %s: %v", shown.patch, err)
	switch {
	case err != nil && core.AsError(err).Code != wire.CodePlanChanged:
		m.t.Fatal(err)
	case err != nil:
	case !reflect.DeepEqual(bound(*view.Plan), bound(*shown.plan)):
		m.violation = fmt.Errorf("%w: %+v was reviewed, and %+v stored", errNoConsent, shown.plan, view.Plan)
	default:
		m.grant(shown.plan, shown.pools)
	}
}

// bound gives what a digest binds, which is all of a plan but its warnings.
func bound(plan wire.Plan) wire.Plan {
	plan.Warnings = nil
	return plan
}

func (m *model) accepted(view *wire.MachineConfig, err error) {
	if err == nil {
		m.grant(view.Plan, m.stored().Observed.Pools)
	} else if core.AsError(err).Code != wire.CodeRolloutRequired {
		m.t.Fatal(err)
	}
}

// grant takes note of a plan that the operator was shown, while Paddock knew of the pools.
func (m *model) grant(plan *wire.Plan, pools []mc.Pool) {
	given := &grant{values: drivers.Values{}, until: m.db.Now().Add(mc.DefaultConsentTTL)}
	for _, name := range modelFields {
		if plan.Creates {
			given.values[name] = mc.Stored(m.driver, name, drivers.Value{})
		}
	}
	for _, change := range plan.Changes {
		given.values[change.Field] = mc.Stored(m.driver, change.Field, change.To)
		for _, earlier := range m.grants {
			if !earlier.values[change.Field].Equal(given.values[change.Field]) {
				m.outdated = append(m.outdated, func() { delete(earlier.values, change.Field) })
			}
		}
	}
	for _, pool := range pools {
		if slices.ContainsFunc(plan.Replaces, func(use wire.PoolUse) bool { return use.Cluster == pool.Cluster }) {
			given.clusters = append(given.clusters, pool.ClusterUID)
		}
	}
	m.note("  plan %v for %v, creates=%t", plan.Changes, given.clusters, plan.Creates)
	m.grants = append(m.grants, given)
}

func (g *grant) stands(pools []mc.Pool, now time.Time) bool {
	return now.Before(g.until) && !slices.ContainsFunc(pools, func(pool mc.Pool) bool { return !slices.Contains(g.clusters, pool.ClusterUID) })
}

// judge holds one of Paddock's writes against the grants, and spends those that it uses.
func (m *model) judge(changed drivers.Values, creating bool) {
	r := m.rancher
	m.note("  wrote %v, creating=%v, pools %v", changed, creating, r.clusters)
	for name, value := range changed {
		covered := len(r.reached()) == 0 || creating && m.asJustAccepted(name, value)
		for _, g := range m.grants {
			if allowed, listed := g.values[name]; listed && allowed.Equivalent(value) {
				covered = covered || g.stands(r.reached(), m.db.Now())
				delete(g.values, name)
			}
		}
		before := r.held[name][:len(r.held[name])-1]
		if !covered && (!m.enforcing || creating || !slices.ContainsFunc(before, value.Equivalent)) {
			m.violation = fmt.Errorf("%w: %s became %q", errNoConsent, name, value)
		}
	}
	if len(changed) > 0 && len(r.clusters) > 0 {
		m.guardedWrites++
	}
}

// asJustAccepted reports whether a field first reaches Rancher at once, with the value that the config was
// accepted with. Whoever has since put its name in a pool has asked for just that.
func (m *model) asJustAccepted(name string, value drivers.Value) bool {
	accepted := drivers.Values{"size": drivers.Text("a")}
	return len(m.rancher.held[name]) == 1 && m.db.Now().Equal(m.began) && mc.Stored(m.driver, name, accepted[name]).Equivalent(value)
}
