package change

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// What people may ask of a change. Each is a pure function that changes its Run, or refuses and leaves it be.

func (c *Change) wrongState(what string) error {
	return core.Errorf(wire.CodeWrongState, "The change is %s, so it cannot be %s.", c.State, what)
}

// Approve adds an approval, and lets the change run once it has as many as the rules ask for.
func (r *Run) Approve(by, breakGlass string, world World) error {
	if r.State.Finished() {
		return r.wrongState("approved")
	}
	if r.State == wire.ChangeProposed && !world.Now.Before(r.CreatedAt.Add(proposalLife)) {
		return core.Errorf(wire.CodeWrongState, "The proposal is more than 7 days old, and has lapsed. Propose it again.")
	}
	if !slices.ContainsFunc(r.Approvals, func(given wire.Approval) bool { return strings.EqualFold(given.By, by) }) {
		r.Approvals = append(r.Approvals, wire.Approval{By: by, Time: world.Now})
	}
	r.BreakGlass = cmp.Or(breakGlass, r.BreakGlass)
	r.countApprovals(world)
	if r.State == wire.ChangeProposed && r.approvalsByOthers() >= r.ApprovalsNeeded {
		r.set(wire.ChangeRunning, Wait{Message: "Approved, and about to start."}, world.Now)
	}
	return nil
}

// countApprovals asks the rules how many approvals the change needs. Each step asks again before it starts.
func (r *Run) countApprovals(world World) {
	wait := Wait{Message: "Waiting for an operator's approval.", For: wire.WaitsForApproval}
	r.ApprovalsNeeded = 0
	for i := range r.Steps {
		for _, id := range r.Steps[i].Clusters() {
			if cluster := world.Clusters[id]; cluster != nil && r.BreakGlass == "" {
				if rule := world.Rules.For(id.Namespace, cluster.Labels).strictest(); rule != nil && rule.approvals > r.ApprovalsNeeded {
					r.ApprovalsNeeded, wait.Message = rule.approvals, rule.asksApproval()
				}
			}
		}
	}
	if r.State == wire.ChangeProposed {
		r.Wait = wait
	}
}

// Pause starts nothing more. Steps under way go on to their verdicts.
func (r *Run) Pause(by string, now time.Time) error {
	switch r.State {
	case wire.ChangeRunning, wire.ChangeHalted:
		r.hold("Paused by "+by+".", now)
	case wire.ChangePaused:
	default:
		return r.wrongState("paused")
	}
	return nil
}

// hold pauses the change. One that is Halted stays so, and is Paused once its halt is lifted.
func (r *Run) hold(why string, now time.Time) {
	r.Hold = why
	if r.State != wire.ChangeHalted {
		r.set(wire.ChangePaused, Wait{Message: why, For: wire.WaitsForResume}, now)
	}
}

// Resume lets a paused change run, and opens the gate that it is waiting at.
func (r *Run) Resume(now time.Time) error {
	switch r.State {
	case wire.ChangeRunning:
	case wire.ChangePaused:
		if r.For == wire.WaitsForGate {
			wave := &r.Waves[r.currentWave()]
			wave.Gated, wave.Risky = false, wave.Risky || !wave.Gated
		}
		r.Hold = ""
		r.set(wire.ChangeRunning, Wait{Message: "Resumed."}, now)
	case wire.ChangeHalted:
		return core.Errorf(wire.CodeWrongState, "The change is Halted. Retry or skip the step that is in the way. %s", r.Message)
	default:
		return r.wrongState("resumed")
	}
	return nil
}

// Cancel ends the change, or turns a proposal down. Steps under way go on to their verdicts.
func (r *Run) Cancel(by, reason string, now time.Time) error {
	switch r.State {
	case wire.ChangeSucceeded:
		return r.wrongState("cancelled")
	case wire.ChangeCancelled:
		return nil
	}
	r.set(wire.ChangeCancelled, Wait{Message: strings.TrimSpace("Cancelled by " + by + ". " + sentence(reason))}, now)
	return nil
}

// Retry gives a step another turn under the same approval, with fresh clocks. One whose values are still
// written is not written again.
func (r *Run) Retry(number int, now time.Time) error {
	step, err := r.stepFor(number, "retried", wire.StepFailed, wire.StepUndone, wire.StepStale)
	if err != nil {
		return err
	}
	step.State, step.Wait, step.EndedAt = wire.StepWaiting, Wait{}, time.Time{}
	r.carryOn(now)
	return nil
}

// Skip leaves a step's config as it now is, and lets the change go on without it.
func (r *Run) Skip(number int, by string, now time.Time) error {
	step, err := r.stepFor(number, "skipped", wire.StepFailed, wire.StepUndone, wire.StepStale, wire.StepWaiting)
	if err != nil {
		return err
	}
	step.end(wire.StepSkipped, strings.TrimSpace("Skipped by "+by+". "+step.Failure), now)
	r.carryOn(now)
	return nil
}

func (r *Run) stepFor(number int, what string, states ...wire.StepState) (*Step, error) {
	switch {
	case number < 1 || number > len(r.Steps):
		return nil, core.Errorf(wire.CodeNotFound, "The change has no step %d. Its steps run from 1 to %d.", number, len(r.Steps))
	case r.State.Finished() || r.State == wire.ChangeProposed:
		return nil, core.Errorf(wire.CodeWrongState, "The change is %s, so no step of it can be %s.", r.State, what)
	case !slices.Contains(states, r.Steps[number-1].State):
		return nil, core.Errorf(wire.CodeWrongState, "Step %d is %s, so it cannot be %s.", number, r.Steps[number-1].State, what)
	}
	return &r.Steps[number-1], nil
}

// carryOn lifts a halt, unless another step is in the way too. It also has the planner ask again whatever
// it had asked, but for a manual gate that still stands.
func (r *Run) carryOn(now time.Time) {
	asked := r.currentWave()
	r.recount()
	if r.State == wire.ChangeHalted || r.For == wire.WaitsForGate && (r.currentWave() != asked || !r.Waves[asked].Gated) {
		r.set(wire.ChangeRunning, Wait{Message: "Resumed."}, now)
		if r.Hold != "" {
			r.hold(r.Hold, now)
		}
	}
	r.settle(now)
}

// Restored readies a change that comes from a backup. It may since have gone on, or been called off, so
// nothing more is written for it, not even an undo, until an operator has resumed it.
func (r *Run) Restored(now time.Time) {
	for _, step := range r.stepsWhere(func(step *Step) bool { return step.State.UnderWay() && (step.Written || step.Errand == errandEdit) }) {
		step.State, step.Wait, step.Errand = wire.StepWaiting, Wait{}, ""
		if step.Canary == canaryDue {
			step.Canary = canaryHeld // its pause may have been made since
		}
	}
	r.recount()
	if r.State == wire.ChangeHalted && r.obstacle() == "" {
		r.State = wire.ChangePaused
	}
	if !r.State.Finished() && r.State != wire.ChangeProposed {
		r.hold("The database comes from a backup. Check what has happened since, then resume or cancel.", now)
	}
}
