package change

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/internal/fleet"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

const awaitingMachines = "Waiting for its machines."

// judge moves a step that is under way on to its verdict, if it has one.
func (p *planner) judge(step *Step) {
	config := p.world.Configs[step.Config]
	pools, unseen := p.world.poolsOf(step)
	unknown := slices.IndexFunc(pools, func(pool *fleet.Pool) bool { return pool.Health == wire.HealthUnknown })
	switch {
	case config.Gone:
		p.giveUp(step, "The config has been deleted.")
	case !config.Intact:
		p.giveUp(step, "Someone else has changed the config's values since they were written.")
	case unknown >= 0:
		p.lostSight(step, "The health of "+describe(pools[unknown])+" is Unknown, so no clock runs.")
	case config.lags(unseen):
		p.lostSight(step, "Paddock cannot see one of its pools, so no clock runs.")
	case !config.Landed && (config.State == wire.StateFailed || config.State == wire.StateHeld):
		p.fail(step, pools, "The values did not reach Rancher. "+config.Message)
	case config.Landed && !slices.ContainsFunc(pools, func(pool *fleet.Pool) bool { return !current(pool, step) || pool.Health != wire.HealthHealthy }):
		p.soak(step, pools)
	case len(pools) == 0:
		step.Wait = Wait{Message: "Waiting for Rancher to take the values.", For: wire.WaitsForMachine}
	default:
		p.await(step, pools)
	}
}

// current reports whether the pool's verdict is about what the step last wrote.
func current(pool *fleet.Pool, step *Step) bool { return !pool.Awaited && pool.Serial >= step.Serial }

func failedMachines(pools []*fleet.Pool, step *Step) (failed int) {
	for _, pool := range pools {
		if current(pool, step) {
			failed += pool.Counts.Failed
		}
	}
	return failed
}

// since gives the latest of some times and the start of the step's clocks. Those begin anew after
// any time in which the pools were not seen, since nothing is known of it.
func since(step *Step, pools []*fleet.Pool, of func(*fleet.Pool) time.Time) time.Time {
	times := []time.Time{step.ClockAt}
	for _, pool := range pools {
		times = append(times, pool.WatchedSince, of(pool))
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

func (p *planner) lostSight(step *Step, message string) {
	step.Wait = Wait{Message: strings.TrimSpace(step.undoing() + " " + message), For: wire.WaitsForSight}
}

func (s *Step) undoing() string {
	if s.State != wire.StepUndoing {
		return ""
	}
	return s.Failure + " The old values are being put back."
}

// soak ends a step whose pools are Healthy on its values, once they have been so for long enough.
func (p *planner) soak(step *Step, pools []*fleet.Pool) {
	now := p.world.Now
	if step.State == wire.StepUndoing {
		step.UndoPending = false
		step.end(wire.StepUndone, step.Failure+" The old values are back, and its pools are Healthy.", now)
		return
	}
	if step.For == wire.WaitsForSight {
		step.ClockAt = now
	}
	proves := !step.Dropped && slices.ContainsFunc(pools, func(pool *fleet.Pool) bool { return pool.Counts.UpToDate > 0 })
	until := since(step, pools, func(pool *fleet.Pool) time.Time { return pool.Since }).Add(p.Strategy.Soak)
	switch {
	case proves && now.Before(until):
		step.State, step.Wait = wire.StepSoaking, Wait{"Its pools are Healthy, and must stay so until " + clock(until) + ".", wire.WaitsForSoak, until}
		p.wakeAt(until)
	case proves:
		step.Proved = true
		step.end(wire.StepSucceeded, "Its pools are Healthy on the new values.", now)
	case step.Dropped:
		step.end(wire.StepSucceeded, "Written. The values reach no machine, since its pools froze the driver's schema before these fields existed.", now)
	default:
		step.end(wire.StepSucceeded, "Written. No machine was replaced.", now)
	}
}

// await fails a step whose machines have gone wrong or stand still, and otherwise lets it roll on.
func (p *planner) await(step *Step, pools []*fleet.Pool) {
	if step.For == wire.WaitsForSight {
		step.ClockAt = p.world.Now
	}
	undoing := step.State == wire.StepUndoing
	if cause := p.fault(step, pools); cause != "" && !undoing {
		p.fail(step, pools, cause)
		return
	}
	deadline := since(step, pools, func(pool *fleet.Pool) time.Time { return pool.Roll.ProgressAt }).Add(p.Strategy.Deadline)
	if !p.world.Now.Before(deadline) {
		p.fail(step, pools, p.standstill(step, pools))
		return
	}
	if step.Wait = (Wait{Message: step.undoing(), For: wire.WaitsForMachine}); !undoing {
		step.State, step.Message = wire.StepRolling, awaitingMachines
	}
	p.wakeAt(deadline)
}

// fault words what has gone wrong with a step's new machines, in the cloud's own words where it has any.
func (p *planner) fault(step *Step, pools []*fleet.Pool) string {
	failed := failedMachines(pools, step)
	for _, pool := range pools {
		switch {
		case !current(pool, step):
		case failed-step.FailedBefore >= p.Strategy.MaxFailedMachines && len(pool.Roll.Failures) > 0:
			return fmt.Sprintf("%s failed in %s: %s", core.Count(failed, "new machine"), describe(pool), sentence(pool.Roll.Failures[0].Message))
		case pool.Roll.Sick != "":
			return fmt.Sprintf("The new machine %s of %s joined, and is now unhealthy.", pool.Roll.Sick, describe(pool))
		case pool.Roll.Undeletable != "":
			return fmt.Sprintf("The machine %s of %s cannot be deleted. %s", pool.Roll.Undeletable, describe(pool), sentence(pool.Message))
		}
	}
	return ""
}

func (p *planner) standstill(step *Step, pools []*fleet.Pool) string {
	pool := pools[max(0, slices.IndexFunc(pools, func(pool *fleet.Pool) bool { return !current(pool, step) || pool.Health != wire.HealthHealthy }))]
	why := sentence(pool.Message)
	switch config := p.world.Configs[step.Config]; {
	case !config.Landed:
		why = config.Message
	case step.State == wire.StepUndoing && pool.Roll.UnreadyOld != "":
		why = "The old machine " + pool.Roll.UnreadyOld + " is not ready, which holds up an undo. Heal or replace it."
	}
	return fmt.Sprintf("There was no progress in %s for %s. %s", describe(pool), worded(p.Strategy.Deadline), why)
}

// fail undoes a step where that is asked for and safe.
func (p *planner) fail(step *Step, pools []*fleet.Pool, cause string) {
	if step.State == wire.StepUndoing {
		p.giveUp(step, cause)
		return
	}
	step.Failure = cause
	if why := p.noUndo(step, pools); why != "" {
		step.end(wire.StepFailed, cause+" It was not undone, since "+why+".", p.world.Now)
		return
	}
	step.State, step.ClockAt = wire.StepUndoing, p.world.Now
	step.Wait = Wait{Message: step.undoing(), For: wire.WaitsForMachine}
	p.Writes = append(p.Writes, step.Number)
}

func (p *planner) noUndo(step *Step, pools []*fleet.Pool) string {
	switch {
	case p.Strategy.OnFailure == wire.OnFailureHalt:
		return "onFailure is halt"
	case step.Action == wire.ActionCreate:
		return "the config is new"
	}
	for _, pool := range pools {
		switch roll := pool.Roll; {
		case !current(pool, step):
		case pool.Has(wire.PoolEtcd) && roll.Joined:
			return "a new etcd member has joined, and a second replacement could cost the quorum"
		case roll.Undeletable != "", roll.Deleting != "" && roll.Sick == "" && pool.Counts.Failed == 0:
			return "it is the deletion of " + cmp.Or(roll.Undeletable, roll.Deleting) + " that is stuck"
		}
	}
	return ""
}

// giveUp fails a step with no further write.
func (p *planner) giveUp(step *Step, cause string) {
	if step.State == wire.StepUndoing {
		cause = step.Failure + " The undo did not finish. " + cause
	} else {
		step.Failure = cause
	}
	step.end(wire.StepFailed, cause, p.world.Now)
}

// sentence ends someone else's words with a stop, so that more can follow.
func sentence(words string) string {
	if words = strings.TrimSpace(words); words == "" || strings.HasSuffix(words, ".") {
		return words
	}
	return words + "."
}
