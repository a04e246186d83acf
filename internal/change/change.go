// Package change runs staged changes: saved plans over many configs, which are written a few at a
// time while their machines are watched. Advance, a pure function, decides all that happens next. The
// Service takes what people ask, and Run carries the decisions out on the leader.
package change

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// proposalLife is how long a proposal waits for its approvals.
const proposalLife = 7 * 24 * time.Hour

// Change is the stored record of a staged change. Its JSON form is the storage format, and is not
// sealed: the values that it writes are in its steps' edits, which are.
type Change struct {
	ID         string   `json:"id"`
	Title      string   `json:"title"`
	Reason     string   `json:"reason,omitempty"`
	Namespaces []string `json:"namespaces"`
	// Places are those of all its steps. Whatever is asked of the change takes a role at each.
	Places []core.Place `json:"places,omitempty"`
	// Request is a keyed digest of what was asked for, and Digest that of its plan.
	Request string `json:"request"`
	Digest  string `json:"digest"`
	Undoes  string `json:"undoes,omitempty"`

	// Proposer and Grants are who policies see as the writer of each step.
	Proposer        wire.Actor      `json:"proposer"`
	Grants          []wire.Grant    `json:"grants"`
	Override        bool            `json:"override,omitempty"`
	Approvals       []wire.Approval `json:"approvals,omitempty"`
	ApprovalsNeeded int             `json:"approvalsNeeded,omitempty"`
	BreakGlass      string          `json:"breakGlass,omitempty"`

	NotBefore time.Time          `json:"notBefore,omitzero"`
	Strategy  Strategy           `json:"strategy"`
	Waves     []Wave             `json:"waves"`
	Summary   wire.ChangeSummary `json:"summary"`
	Warnings  []wire.Fault       `json:"warnings,omitempty"`

	Standing
	CreatedAt time.Time `json:"createdAt"`
	UpdatedAt time.Time `json:"updatedAt"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
}

// Standing is all of a change that the planner moves.
type Standing struct {
	State wire.ChangeState `json:"state"`
	Wait
	// Hold, unless empty, is why the change was paused. It outlasts a halt, and only a resume ends it.
	Hold   string          `json:"hold,omitempty"`
	Counts wire.StepCounts `json:"counts"`
	// Owed counts the steps that have an errand, or a pause to lift.
	Owed int `json:"owed,omitempty"`
}

// Wait says how a change or a step stands, and what it waits for.
type Wait struct {
	Message string        `json:"message,omitempty"`
	For     wire.WaitsFor `json:"waitsFor,omitempty"`
	Until   time.Time     `json:"waitsUntil,omitzero"`
}

// Wave is one of the strategy's waves that has steps, or one of those that follow them.
type Wave struct {
	Name          string `json:"name"`
	MaxConcurrent int    `json:"maxConcurrent"`
	// Gated is true until an operator has opened the wave's manual gate.
	Gated bool `json:"gated,omitempty"`
	// Risky means that an operator has been told that the wave loses machines before any new one is proved.
	Risky   bool            `json:"risky,omitempty"`
	OpensAt time.Time       `json:"opensAt,omitzero"`
	Counts  wire.StepCounts `json:"counts"`
}

// Step is one config of a change, or one pool. Its JSON form is the storage format, and holds only masked values.
type Step struct {
	Change string  `json:"change"`
	Number int     `json:"number"`
	Config wire.ID `json:"config"`
	// Places are those of each config and each cluster that it touches.
	Places []core.Place `json:"places,omitempty"`
	// Wave is an index of the change's Waves.
	Wave     int            `json:"wave"`
	Action   wire.Action    `json:"action"`
	Changes  []wire.Change  `json:"changes"`
	Drift    []wire.Drift   `json:"drift,omitempty"`
	Pools    []wire.PoolUse `json:"pools,omitempty"`
	Warnings []wire.Fault   `json:"warnings,omitempty"`
	// Dropped means that every one of its pools froze the driver's schema before the changed fields existed.
	Dropped bool `json:"dropped,omitempty"`
	// MayHold means that the step pauses its pools for their first new machine, if it is its wave's canary.
	MayHold bool `json:"mayHold,omitempty"`
	// Pool is nil unless the step is about the one of its Pools, and leaves its Config as it is.
	Pool *PoolEdit `json:"pool,omitempty"`
	Progress
}

// Progress is all of a step that changes after its proposal.
type Progress struct {
	State wire.StepState `json:"state"`
	Wait
	// Written means that the config has the new values, so that the step's edit now takes them back.
	// A Waiting step that is Written starts without a write.
	Written bool `json:"written,omitempty"`
	// Serial is the config's after the step's last write.
	Serial int64 `json:"serial,omitempty"`
	// Proved means that the step succeeded on new machines, so that the rest of its wave may follow.
	Proved bool `json:"proved,omitempty"`
	// Failure is why it failed, and FailedBefore counts the failed VMs that a retry forgives.
	Failure      string `json:"failure,omitempty"`
	FailedBefore int    `json:"failedBefore,omitempty"`
	// Errand is the edit of its cluster that is due, and Canary how far it has come with holding one.
	Errand Errand `json:"errand,omitempty"`
	Canary Canary `json:"canary,omitempty"`
	// Seen means that the watch has shown what a step wrote to a pool.
	Seen bool `json:"seen,omitempty"`

	StartedAt time.Time `json:"startedAt,omitzero"`
	// ClockAt is when the deadline and the soak last began anew.
	ClockAt time.Time `json:"clockAt,omitzero"`
	EndedAt time.Time `json:"endedAt,omitzero"`
}

// Run is a change with its steps, in order of number.
type Run struct {
	Change
	Steps []Step
}

// Clone gives a copy in which whatever moves may be changed.
func (r Run) Clone() Run {
	r.Steps, r.Waves, r.Approvals = slices.Clone(r.Steps), slices.Clone(r.Waves), slices.Clone(r.Approvals)
	return r
}

// Live reports whether the planner has anything to decide.
func (c *Change) Live() bool {
	return c.State == wire.ChangeRunning || c.State == wire.ChangeProposed || c.Counts.UnderWay()+c.Owed > 0
}

// approvalsByOthers counts the approvals of operators other than the proposer, who is known by name under any token.
func (c *Change) approvalsByOthers() (n int) {
	for _, approval := range c.Approvals {
		if !strings.EqualFold(approval.By, c.Proposer.Name) {
			n++
		}
	}
	return n
}

func (c *Change) approvers() (names []string) {
	for _, approval := range c.Approvals {
		names = append(names, approval.By)
	}
	return names
}

func (c *Change) set(state wire.ChangeState, wait Wait, now time.Time) {
	if c.State, c.Wait = state, wait; state.Finished() {
		c.EndedAt = now
	}
}

// recount brings the counts up to date with the steps.
func (r *Run) recount() {
	r.Counts, r.Owed = wire.StepCounts{}, 0
	for i := range r.Waves {
		r.Waves[i].Counts = wire.StepCounts{}
	}
	for i := range r.Steps {
		if r.Steps[i].Errand != "" || r.Steps[i].Canary == canaryHeld {
			r.Owed++
		}
		for _, counts := range []*wire.StepCounts{&r.Counts, &r.Waves[r.Steps[i].Wave].Counts} {
			counts.Total++
			*counts.Of(r.Steps[i].State)++
		}
	}
}

// Clusters gives those whose machines the step replaces. A config has only one, but for a mistake in Rancher.
func (s *Step) Clusters() (clusters []wire.ID) {
	for _, pool := range s.Pools {
		if id := (wire.ID{Namespace: s.Config.Namespace, Name: pool.Cluster}); !slices.Contains(clusters, id) {
			clusters = append(clusters, id)
		}
	}
	return clusters
}

func (s *Step) replaces() []wire.PoolUse {
	if s.Pool != nil {
		return nil
	}
	return s.Pools
}

func (s *Step) String() string {
	if s.Pool != nil {
		return fmt.Sprintf("Step %d (%s)", s.Number, s.Pool)
	}
	return fmt.Sprintf("Step %d (%s)", s.Number, s.Config)
}

func (s *Step) end(state wire.StepState, message string, now time.Time) {
	s.State, s.Wait, s.EndedAt = state, Wait{Message: message}, now
}

// needsDecision reports whether the step has failed, and halts its change until it is retried or skipped.
func (s *Step) needsDecision() bool {
	return s.State == wire.StepFailed || s.State == wire.StepUndoing || s.State == wire.StepUndone
}

func wordedTime(t time.Time) string { return t.UTC().Format("Mon 2 Jan 2006 15:04 UTC") }

func (r *Run) stepsWhere(wanted func(*Step) bool) (steps []*Step) {
	for i := range r.Steps {
		if wanted(&r.Steps[i]) {
			steps = append(steps, &r.Steps[i])
		}
	}
	return steps
}
