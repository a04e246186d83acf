package change

import (
	"fmt"
	"slices"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
)

// Decision is what the planner makes of a change.
type Decision struct {
	// Run is the change as it stands once the writes have been made.
	Run
	// Writes are the numbers of the steps whose edits are to be performed: the undos, and then the starts.
	Writes []int
	// Wake, unless zero, is when time alone will call for another decision.
	Wake time.Time
}

// Advance decides all that happens next to a change. It does no I/O, and changes none of its arguments.
func Advance(run Run, world World) Decision {
	p := &planner{Decision: Decision{Run: run.Clone()}, world: world}
	if p.State == wire.ChangeProposed {
		if p.Wake = p.CreatedAt.Add(proposalLife); !world.Now.Before(p.Wake) {
			p.set(wire.ChangeCancelled, Wait{Message: "The proposal was not approved within 7 days, and has lapsed."}, world.Now)
		}
		return p.Decision
	}
	for i := range p.Steps {
		switch step := &p.Steps[i]; {
		case !step.State.UnderWay():
		case step.Pool != nil:
			p.judgePool(step)
		default:
			p.judge(step)
		}
		p.tendCanary(&p.Steps[i])
	}
	if p.settle(world.Now); p.State == wire.ChangeRunning {
		p.startWave()
		p.settle(world.Now)
	}
	return p.Decision
}

type planner struct {
	Decision
	world World
}

// sooner takes the zero time for never.
func sooner(t, than time.Time) bool { return !t.IsZero() && (than.IsZero() || t.Before(than)) }

func (p *planner) wakeAt(t time.Time) {
	if sooner(t, p.Wake) {
		p.Wake = t
	}
}

// write has a step's values written or, if it is Undoing, taken back.
func (p *planner) write(step *Step) {
	switch {
	case step.Pool == nil:
		p.Writes = append(p.Writes, step.Number)
	case step.State == wire.StepUndoing:
		step.Errand = errandRevert
	default:
		step.Errand = errandEdit
	}
}

// settle draws the conclusion from the steps' states: it halts the change, or ends it.
func (r *Run) settle(now time.Time) {
	if r.recount(); r.State.Finished() {
		return
	}
	if obstacle := r.obstacle(); obstacle != "" {
		r.set(wire.ChangeHalted, Wait{Message: obstacle, For: wire.WaitsForDecision}, now)
	} else if r.Counts.Waiting+r.Counts.UnderWay() == 0 {
		message := core.Count(r.Counts.Succeeded, "step") + " succeeded."
		if r.Counts.Skipped > 0 {
			message += fmt.Sprintf(" Skipped: %d.", r.Counts.Skipped)
		}
		r.set(wire.ChangeSucceeded, Wait{Message: message}, now)
	}
}

// obstacle says which step an operator must retry or skip before anything more starts. A stale step
// holds up nothing until the end, unless it leaves a whole wave untried.
func (r *Run) obstacle() string {
	for i := range r.Steps {
		if step := &r.Steps[i]; step.needsDecision() {
			return fmt.Sprintf("%s failed. %s", step, step.Message)
		}
	}
	current := r.currentWave()
	for i := range r.Steps {
		step := &r.Steps[i]
		if step.State == wire.StepStale && step.Wave < current && (current == len(r.Waves) || r.Waves[step.Wave].Counts.Succeeded == 0) {
			return fmt.Sprintf("%s is stale. %s", step, step.Message)
		}
	}
	return ""
}

// currentWave gives the first that has a step still to finish, or else the number of waves.
func (c *Change) currentWave() int {
	for i, wave := range c.Waves {
		if wave.Counts.Waiting+wave.Counts.UnderWay() > 0 {
			return i
		}
	}
	return len(c.Waves)
}

// Wrote takes note of what came of one of the Writes. It reports whether the next may follow.
func (d *Decision) Wrote(number int, done machineconfig.Performed, refusal string, now time.Time) (goOn bool) {
	step := &d.Steps[number-1]
	undo := step.State == wire.StepUndoing
	if done.Stale == "" && refusal == "" {
		step.Serial, step.Written = done.Serial, !undo
	} else {
		step.notWritten(Outcome{done.Stale, refusal}, now)
	}
	if goOn = undo || refusal == ""; !goOn {
		// Whatever was to start beside it now does not.
		for _, later := range d.Writes[slices.Index(d.Writes, number)+1:] {
			d.Steps[later-1].Progress = Progress{State: wire.StepWaiting}
		}
	}
	d.settle(now)
	return goOn
}
