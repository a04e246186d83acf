package change

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

var paddock = wire.Actor{Name: "paddock", Entrance: "reconciler"}

var eventByState = map[wire.ChangeState]wire.EventType{
	wire.ChangeRunning: wire.EventChangeResumed, wire.ChangePaused: wire.EventChangePaused, wire.ChangeHalted: wire.EventChangeHalted,
	wire.ChangeSucceeded: wire.EventChangeSucceeded, wire.ChangeCancelled: wire.EventChangeCancelled,
}

// Save puts what has moved between two Runs, with the event of a new state. It gives nil if nothing has.
func Save(tx *core.Tx, before, after Run, by wire.Actor) *Batch {
	batch := diff(before, after, tx.Now)
	if batch == nil {
		return nil
	}
	tx.Put(batch)
	// Proposing and approving have events of their own.
	if kind, told := eventByState[after.State]; told && after.State != before.State && (after.State != wire.ChangeRunning || before.State != wire.ChangeProposed && before.State != "") {
		after.emit(tx, kind, by, after.Message, after.haltedIn())
	}
	return batch
}

// haltedIn gives the namespace of the step that the change's message may be about.
func (r *Run) haltedIn() string {
	for _, halts := range []func(Step) bool{func(s Step) bool { return s.needsDecision() }, func(s Step) bool { return s.State == wire.StepStale }} {
		if at := slices.IndexFunc(r.Steps, halts); at >= 0 && r.State == wire.ChangeHalted {
			return r.Steps[at].Config.Namespace
		}
	}
	return ""
}

// emit puts an event in each of the change's namespaces. A message about one namespace stays there.
func (r *Run) emit(tx *core.Tx, kind wire.EventType, by wire.Actor, message, about string) {
	for _, namespace := range r.Namespaces {
		event := core.NewEvent(kind, by, r.ID, tx.Now)
		event.FleetNamespace, event.Change, event.Approvers, event.Message = namespace, r.ID, r.approvers(), sentence(r.Title)
		event.Team = r.teamIn(namespace)
		if about == "" || about == namespace {
			event.Message = strings.TrimSpace(event.Message + " " + message)
		}
		for i := range r.Steps {
			if step := &r.Steps[i]; kind == wire.EventChangeApproved && step.Config.Namespace == namespace && (step.Pool == nil || !step.Pool.grows()) {
				event.Consented, event.BreakGlass = append(event.Consented, step.Pools...), r.BreakGlass
			}
		}
		tx.Put(event)
	}
}

var eventByAction = map[wire.Action]wire.EventType{
	wire.ActionAdd: wire.EventPoolAdded, wire.ActionScale: wire.EventPoolScaled, wire.ActionRemove: wire.EventPoolRemoved,
}

// poolEvent records the edit that a step has made to its pool.
func (r *Run) poolEvent(step *Step, now time.Time) *wire.Event {
	edit := step.inEffect()
	event := core.NewEvent(eventByAction[edit.Action], r.writer(), step.Config.Name, now)
	event.FleetNamespace, event.Cluster, event.Pool, event.Change, event.Approvers = edit.FleetNamespace, edit.Cluster, edit.Pool, r.ID, r.approvers()
	event.Team, event.Message = edit.Team, fmt.Sprintf("From %d to %s.", edit.From, core.Count(edit.To, "machine"))
	return event
}

// writer is who the audit log names for a step.
func (c *Change) writer() wire.Actor {
	return wire.Actor{Name: c.Proposer.Name, Entrance: "change", RequestID: c.Proposer.RequestID}
}
