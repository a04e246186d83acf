package change

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/fleet"
)

const awaitingMachines = "Waiting for its machines."

// judge moves a step that is under way on to its verdict, if it has one.
func (p *planner) judge(step *Step) {
	config := p.world.Configs[step.Config]
	pools, unseen := p.world.poolsOf(step)
	blind := p.blindness(config, pools, unseen)
	if blind == "" && step.For == wire.WaitsForSight {
		step.ClockAt = p.world.Now
	}
	switch {
	case config.Gone:
		p.giveUp(step, "The config has been deleted.")
	case !config.Intact:
		p.giveUp(step, "Someone else has changed the config's values since they were written.")
	case blind != "":
		step.Wait = Wait{Message: strings.TrimSpace(step.undoing() + " " + blind + ", so no clock runs."), For: wire.WaitsForSight}
	case !config.Landed && (config.State == wire.StateFailed || config.State == wire.StateHeld):
		p.fail(step, pools, "The values did not reach Rancher. "+config.Message, "")
	case config.Landed && p.canaryStands(step, pools):
		p.soakCanary(step, pools)
	case config.Landed && step.Canary != canaryHeld && unfinished(pools, step) == nil:
		p.soak(step, pools)
	default:
		p.await(step, pools)
	}
}

// blindness says why nothing can be told of a step now. It is empty if something can.
func (p *planner) blindness(config Config, pools []*fleet.Pool, unseen []wire.PoolUse) string {
	switch unknown := slices.IndexFunc(pools, func(pool *fleet.Pool) bool { return pool.Health == wire.HealthUnknown }); {
	case unknown >= 0:
		return "The health of " + describe(pools[unknown]) + " is Unknown"
	case config.lags(unseen):
		return "Paddock cannot see one of its pools"
	case len(pools) == 0 && !config.Landed && p.world.Away:
		return "Rancher does not answer"
	}
	return ""
}

// unfinished gives a pool that is not Healthy on what the step last wrote, or nil.
func unfinished(pools []*fleet.Pool, step *Step) *fleet.Pool {
	for _, pool := range pools {
		if !current(pool, step) || pool.Health != wire.HealthHealthy {
			return pool
		}
	}
	return nil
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

func (s *Step) undoing() string {
	if s.State != wire.StepUndoing {
		return ""
	}
	if s.Pool != nil {
		return s.Failure + " The new machines are being taken away again."
	}
	return s.Failure + " The old values are being put back."
}

// soak ends a step whose pools are Healthy on its values, once they have been so for long enough.
func (p *planner) soak(step *Step, pools []*fleet.Pool) {
	now := p.world.Now
	if step.State == wire.StepUndoing {
		step.end(wire.StepUndone, step.Failure+" The old values are back, and its pools are Healthy.", now)
		return
	}
	proves := !step.Dropped && (step.Pool == nil || step.Pool.grows()) && slices.ContainsFunc(pools, func(pool *fleet.Pool) bool { return pool.Counts.UpToDate > 0 })
	until := since(step, pools, func(pool *fleet.Pool) time.Time { return pool.Since }).Add(p.Strategy.Soak)
	switch {
	case proves && now.Before(until):
		step.State, step.Wait = wire.StepSoaking, Wait{"Its pools are Healthy, and must stay so until " + wordedTime(until) + ".", wire.WaitsForSoak, until}
		p.wakeAt(until)
	case step.Pool != nil:
		step.Proved = true
		step.end(wire.StepSucceeded, "The pool is Healthy with "+core.Count(step.Pool.To, "machine")+".", now)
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
	undoing := step.State == wire.StepUndoing
	// A pool may shrink just because its machines fail.
	shrinks := step.Pool != nil && !step.Pool.grows()
	if cause := p.fault(step, pools); cause != "" && !undoing && !shrinks {
		p.fail(step, pools, cause, "")
		return
	}
	deadline := since(step, pools, func(pool *fleet.Pool) time.Time { return pool.Roll.ProgressAt }).Add(p.Strategy.Deadline)
	if !p.world.Now.Before(deadline) {
		p.fail(step, pools, p.standstill(step, pools), stuckDeleting(pools, step))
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
	if config := p.world.Configs[step.Config]; step.Pool == nil && !config.Landed {
		return fmt.Sprintf("The values did not reach Rancher within %s. %s", worded(p.Strategy.Deadline), config.Message)
	}
	pool := unfinished(pools, step)
	if pool == nil {
		return fmt.Sprintf("Rancher did not take up the edit of the pool within %s.", worded(p.Strategy.Deadline))
	}
	why := sentence(pool.Message)
	if step.State == wire.StepUndoing && pool.Roll.UnreadyOld != "" {
		why = "The old machine " + pool.Roll.UnreadyOld + " is not ready, which holds up an undo. Heal or replace it."
	} else if pool.Health == wire.HealthStalled { // its own message says that there was no progress
		return fmt.Sprintf("The deadline of %s has passed in %s. %s", worded(p.Strategy.Deadline), describe(pool), why)
	}
	return fmt.Sprintf("There was no progress in %s for %s. %s", describe(pool), worded(p.Strategy.Deadline), why)
}

// stuckDeleting names the machine whose deletion a pool stands still for. VMs that fail are deleted all the time.
func stuckDeleting(pools []*fleet.Pool, step *Step) string {
	for _, pool := range pools {
		if current(pool, step) && pool.Roll.Deleting != "" && pool.Reason != wire.ReasonCreateFailed {
			return pool.Roll.Deleting
		}
	}
	return ""
}

// fail undoes a step where that is asked for and safe. stuck, unless empty, is a machine that will not go.
func (p *planner) fail(step *Step, pools []*fleet.Pool, cause, stuck string) {
	if step.State == wire.StepUndoing {
		p.giveUp(step, cause)
		return
	}
	step.Failure = cause
	if why := p.noUndo(step, pools, stuck); why != "" {
		step.end(wire.StepFailed, cause+" It was not undone, since "+why+".", p.world.Now)
		return
	}
	step.State, step.ClockAt = wire.StepUndoing, p.world.Now
	step.Wait = Wait{Message: step.undoing(), For: wire.WaitsForMachine}
	p.write(step)
}

func (p *planner) noUndo(step *Step, pools []*fleet.Pool, stuck string) string {
	switch {
	case p.Strategy.OnFailure == wire.OnFailureHalt:
		return "onFailure is halt"
	case step.Action == wire.ActionCreate:
		return "the config is new"
	case step.Pool != nil && !step.Pool.grows():
		return "machines that have gone cannot be brought back"
	case step.Action == wire.ActionScale && len(pools) > 0 && pools[0].Counts.UpToDate > step.Pool.From:
		return "new machines have joined, and Cluster API would delete the oldest in their place"
	}
	for _, pool := range pools {
		switch roll := pool.Roll; {
		case !current(pool, step):
		case pool.Has(wire.PoolEtcd) && roll.Joined:
			return "a new etcd member has joined, and a second replacement could cost the quorum"
		default:
			stuck = cmp.Or(roll.Undeletable, stuck)
		}
	}
	if stuck != "" && step.Pool == nil {
		return "it is the deletion of " + stuck + " that is stuck"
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
