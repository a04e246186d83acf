package change

import (
	"fmt"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/fleet"
)

// summary gives the change as a list shows it.
func (c *Change) summary() *wire.StagedChange {
	view := &wire.StagedChange{
		ID: c.ID, Title: c.Title, Reason: c.Reason, FleetNamespaces: c.Namespaces,
		State: c.State, Message: c.Message, WaitsFor: c.For, WaitsUntil: c.Until,
		ProposedBy: c.Proposer.Name, Approvals: append([]wire.Approval{}, c.Approvals...), ApprovalsNeeded: c.ApprovalsNeeded,
		BreakGlass: c.BreakGlass, Undoes: c.Undoes, NotBefore: c.NotBefore, Strategy: c.Strategy.view(), Steps: c.Counts, Summary: c.Summary,
		CreatedAt: c.CreatedAt, UpdatedAt: c.UpdatedAt, EndedAt: c.EndedAt,
	}
	for _, wave := range c.Waves {
		status := wire.WaveStatus{Name: wave.Name, Steps: wave.Counts, OpensAt: wave.OpensAt}
		if wave.Gated {
			status.Gate = wire.GateManual
		}
		view.Waves = append(view.Waves, status)
	}
	return view
}

// view adds the plan, which is the sum of the steps' own.
func (r *Run) view() *wire.StagedChange {
	view := r.summary()
	plan := &wire.Plan{Action: wire.ActionUpdate, Changes: []wire.Change{}, Replaces: []wire.PoolUse{}, Digest: r.Digest}
	plan.Machines, plan.Added, plan.Removed, plan.HeldCanary = r.Summary.Machines, r.Summary.Added, r.Summary.Removed, r.holdsCanaries()
	for i := range r.Steps {
		step := &r.Steps[i]
		for _, change := range step.Changes {
			change.Config = step.Config.String()
			plan.Changes = append(plan.Changes, change)
		}
		for _, drift := range step.Drift {
			drift.Config = step.Config.String()
			plan.Drift = append(plan.Drift, drift)
		}
		for _, pool := range step.replaces() {
			pool.FleetNamespace = step.Config.Namespace
			plan.Replaces = append(plan.Replaces, pool)
		}
	}
	plan.Warnings, view.Plan = append(slices.Clone(r.Warnings), r.stepWarnings()...), plan
	return view
}

// stepWarnings gives the first of each kind, and how many more steps have one. Each step lists its own.
func (r *Run) stepWarnings() (warnings []wire.Fault) {
	type kind struct {
		code    wire.Code
		pointer string
	}
	var kinds []kind
	steps := map[kind][]int{}
	for i := range r.Steps {
		for _, warning := range r.Steps[i].Warnings {
			key := kind{warning.Code, warning.Pointer}
			if len(steps[key]) == 0 {
				warning.Detail = r.Steps[i].Config.String() + ": " + warning.Detail
				kinds, warnings = append(kinds, key), append(warnings, warning)
			}
			if seen := steps[key]; len(seen) == 0 || seen[len(seen)-1] != i {
				steps[key] = append(seen, i)
			}
		}
	}
	for i, key := range kinds {
		if more := len(steps[key]) - 1; more > 0 {
			warnings[i].Detail += fmt.Sprintf(" (And %s.)", core.Count(more, "more step"))
		}
	}
	return warnings
}

// showsPools reports whether how the step's pools stand now says anything about the step.
func (s *Step) showsPools() bool { return s.State.UnderWay() || s.State == wire.StepFailed }

func (r *Run) stepViews(steps []Step, clusters map[wire.ID]*fleet.Cluster) []wire.Step {
	world, views := World{Clusters: clusters}, make([]wire.Step, len(steps))
	for i, step := range steps {
		views[i] = wire.Step{
			Number: step.Number, Config: step.Config.String(), Wave: r.Waves[step.Wave].Name, State: step.State,
			Message: step.Message, WaitsFor: step.For, WaitsUntil: step.Until, Written: step.Written, Action: step.Action,
			Changes: step.Changes, Drift: step.Drift, Pools: make([]wire.StepPool, len(step.Pools)), Warnings: step.Warnings,
			StartedAt: step.StartedAt, EndedAt: step.EndedAt,
		}
		if step.Pool != nil {
			views[i].Pool = &step.Pool.PoolEdit
		}
		seen, _ := world.poolsOf(&step)
		for j, use := range step.Pools {
			shown := &views[i].Pools[j]
			shown.PoolUse, shown.FleetNamespace = use, step.Config.Namespace
			for _, pool := range seen {
				if step.showsPools() && pool.Cluster == use.Cluster && pool.Pool == use.Pool {
					shown.Health, shown.Progress = pool.Health, &pool.Counts
				}
			}
		}
	}
	return views
}

// viewFor keeps the plan's digest from a viewer, whose dry run would have the same one if it guessed a proposed secret.
func (r *Run) viewFor(caller core.Caller) *wire.StagedChange {
	view := r.view()
	if !r.may(caller, wire.RoleEditor) {
		view.Plan.Digest = ""
	}
	return view
}
