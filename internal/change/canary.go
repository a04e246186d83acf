package change

import (
	"slices"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/fleet"
)

// One moment of readiness in a new machine deletes an old one. So a wave's first step pauses its pools
// once each has a new machine, soaks that beside all the old ones, and only then lets the roll go on.

// Canary is how far a step has come with that. It is empty before and after.
type Canary string

const (
	canaryDue  Canary = "due"
	canaryHeld Canary = "held" // the pause may be in Rancher, and must be lifted
)

// tendCanary pauses a step's pools when the time has come, and lifts the pause whatever ends the step.
func (p *planner) tendCanary(step *Step) {
	if step.Canary == "" {
		return
	}
	pools, _ := p.world.poolsOf(step)
	rendered := !slices.ContainsFunc(pools, func(pool *fleet.Pool) bool {
		return !current(pool, step) || !pool.Rendered || pool.Health == wire.HealthUnknown
	})
	switch {
	case step.Canary == canaryDue && step.State != wire.StepRolling:
		step.Canary = ""
	case step.Canary == canaryDue:
		// Cluster API makes no new machine in a pool that is paused before it has one.
		if rendered && len(pools) > 0 && !slices.ContainsFunc(pools, lacksNewMachine) {
			step.Canary, step.Errand = canaryHeld, errandPause
		}
	case step.State == wire.StepUndoing:
		// Until Rancher has taken up the old values, lifting the pause would go on with the bad ones.
		if rendered && !slices.Contains(p.Writes, step.Number) {
			step.Errand = errandUnpause
		}
	case step.State == wire.StepWaiting && step.Written:
		// It comes from a backup. If it is never resumed, lifting the pause would let an unproved roll go unwatched.
		if p.State.Finished() {
			step.Errand = errandDisown
		}
	case !step.State.UnderWay():
		step.Errand = errandUnpause
	}
}

func lacksNewMachine(pool *fleet.Pool) bool {
	return pool.Size > 0 && pool.Counts.Starting+pool.Counts.UpToDate == 0
}

// canaryStands reports whether the step holds pools whose new machines have all joined, with nothing amiss.
// They have none left to wait for if the pause came too late, or if someone else has lifted it.
func (p *planner) canaryStands(step *Step, pools []*fleet.Pool) bool {
	return step.Canary == canaryHeld && step.Errand == "" && step.State != wire.StepUndoing && p.fault(step, pools) == "" &&
		!slices.ContainsFunc(pools, func(pool *fleet.Pool) bool {
			return !current(pool, step) || pool.Counts.Starting > 0 || lacksNewMachine(pool)
		})
}

func (p *planner) soakCanary(step *Step, pools []*fleet.Pool) {
	now := p.world.Now
	until := since(step, pools, func(pool *fleet.Pool) time.Time { return pool.Roll.ProgressAt }).Add(p.Strategy.Soak)
	if now.Before(until) && unfinished(pools, step) != nil {
		step.State, step.Wait = wire.StepSoaking, Wait{"The first new machine runs beside all the old ones, and must stay healthy until " + wordedTime(until) + ".", wire.WaitsForSoak, until}
		p.wakeAt(until)
		return
	}
	step.State, step.Wait = wire.StepRolling, Wait{Message: awaitingMachines, For: wire.WaitsForMachine}
	step.Errand, step.ClockAt = errandUnpause, now
	p.wakeAt(now.Add(p.Strategy.Deadline))
}

// holdsCanaries reports whether every wave that replaces machines begins with a step that holds one.
func (r *Run) holdsCanaries() (holds bool) {
	for i := range r.Steps {
		if step := &r.Steps[i]; (i == 0 || r.Steps[i-1].Wave != step.Wave) && step.Pool == nil && len(step.Pools) > 0 {
			if holds = step.MayHold; !holds {
				return false
			}
		}
	}
	return holds
}
