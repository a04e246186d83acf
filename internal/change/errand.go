package change

import (
	"fmt"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/rancher"
)

// Errand is an edit of a cluster. That cannot share a commit with its step, so the step first records that
// it is due, and the leader then runs it until it knows the outcome. Running one twice does no harm.
type Errand string

const (
	errandEdit    Errand = "edit"   // make the step's PoolEdit
	errandRevert  Errand = "revert" // take that back
	errandPause   Errand = "pause"
	errandUnpause Errand = "unpause"
	errandDisown  Errand = "disown" // leave the pause to an operator
)

func (e Errand) endsHold() bool { return e == errandUnpause || e == errandDisown }

// mark is how a step signs what it does to a pool.
func (s *Step) mark() string { return fmt.Sprintf("%s/%d", s.Change, s.Number) }

// Ops gives what the step's errand has yet to do to its cluster, which is nothing once it is done. If it
// cannot be done, why says so.
func (s *Step) Ops(live *rancher.LiveCluster) (ops []rancher.PoolOp, why string) {
	if s.Pool != nil {
		return s.editOps(live)
	}
	for _, use := range s.Pools {
		switch pool := live.Pool(use.Pool); {
		case pool == nil:
		case s.Errand == errandPause && !pool.Paused:
			ops = append(ops, pool.Pause(s.mark())...)
		case s.Errand == errandUnpause && pool.PausedBy == s.mark():
			ops = append(ops, pool.Unpause()...)
		case s.Errand == errandDisown && pool.PausedBy == s.mark():
			ops = append(ops, pool.Disown())
		}
	}
	return ops, ""
}

func (s *Step) editOps(live *rancher.LiveCluster) (_ []rancher.PoolOp, why string) {
	edit := s.inEffect()
	pool := live.Pool(edit.Pool)
	done := map[wire.Action]bool{
		wire.ActionAdd:    pool != nil && pool.AddedBy == s.mark(),
		wire.ActionScale:  pool != nil && pool.Machines == edit.To && pool.Config == s.Config.Name,
		wire.ActionRemove: pool == nil,
	}
	if done[edit.Action] && live.UID == edit.ClusterUID {
		return nil, ""
	}
	// A pool that never came up is no worker to lose.
	if fault := edit.obstacleIn(live, s.Config.Name); fault != nil && (s.Errand == errandEdit || fault.Code != wire.CodeLastWorkers) {
		return nil, fault.Detail
	}
	switch edit.Action {
	case wire.ActionAdd:
		return live.Add(edit.Entry, s.mark()), ""
	case wire.ActionScale:
		return pool.Scale(edit.To), ""
	default:
		return pool.Remove(), ""
	}
}

// Outcome is what came of an errand. The zero Outcome is success.
type Outcome struct {
	// Stale says how the cluster is not as it was approved, and Refusal why Rancher will not take the edit.
	Stale, Refusal string
}

// Ran takes note of an errand's outcome.
func (r *Run) Ran(number int, outcome Outcome, now time.Time) {
	step, trouble := &r.Steps[number-1], outcome.Stale+outcome.Refusal
	errand := step.Errand
	step.Errand = ""
	switch {
	case errand.endsHold(), errand == errandPause && trouble != "":
		step.Canary = "" // without its pause, the step still has its soak
	case errand == errandPause:
	case trouble == "":
		step.Written, step.Seen, step.ClockAt = errand == errandEdit, false, now
	default:
		step.notWritten(outcome, now)
	}
	r.settle(now)
}

// notWritten ends a step whose write, or whose undo, was not made.
func (s *Step) notWritten(outcome Outcome, now time.Time) {
	switch {
	case s.State == wire.StepUndoing:
		s.end(wire.StepFailed, s.Failure+" It was not undone. "+outcome.Stale+outcome.Refusal, now)
	case outcome.Refusal == "":
		s.StartedAt = time.Time{}
		s.end(wire.StepStale, outcome.Stale+" It was not written.", now)
	default:
		s.Failure, s.StartedAt = "The write was refused: "+outcome.Refusal, time.Time{}
		s.end(wire.StepFailed, s.Failure, now)
	}
}
