package webhook

import (
	"cmp"
	"fmt"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/machineconfig"
)

// Result says what became of a verified call.
type Result string

// The results.
const (
	Accepted Result = "accepted"
	Repeated Result = "repeated"
	Ignored  Result = "ignored"
)

// Answer is the reply to a sender. Senders keep replies in their logs, so it holds no user data.
type Answer struct {
	Result  Result             `json:"result" enum:"accepted,repeated,ignored" doc:"A repeat lists what the first call did."`
	Detail  string             `json:"detail"`
	Items   []Written          `json:"items"`
	Left    []wire.Left        `json:"left" doc:"The matching configs that were left as they were, and why."`
	Skipped []document.Skipped `json:"skipped,omitempty" doc:"In an apply, the documents of other kinds."`
	Change  *Proposed          `json:"change,omitempty" doc:"For the action change, and a create with a pool."`
	// Action is empty if the call made nothing.
	Action Action `json:"-"`
}

// Written is a config that a call has reached.
type Written struct {
	ID               string         `json:"id"`
	Name             string         `json:"name"`
	FleetNamespace   string         `json:"fleetNamespace"`
	Generation       int64          `json:"generation"`
	MachineConfigRef wire.ConfigRef `json:"machineConfigRef"`
	State            wire.State     `json:"state"`
	Message          string         `json:"message,omitempty"`
	Plan             *wire.Plan     `json:"plan"`
	Warnings         []wire.Fault   `json:"warnings,omitempty"`
}

func newAnswer(result Result, detail string) *Answer {
	return &Answer{Result: result, Detail: detail, Items: []Written{}, Left: []wire.Left{}}
}

func writtenOf(view *wire.MachineConfig) Written {
	return Written{
		view.ID, view.Name, view.FleetNamespace, view.Generation, view.MachineConfigRef,
		view.Status.State, view.Status.Message, cmp.Or(view.Plan, &wire.Plan{Action: wire.ActionNone}), view.Warnings,
	}
}

func answerOf(action Action, outcome *machineconfig.Outcome) *Answer {
	answer, changed := newAnswer(Accepted, ""), 0
	answer.Action, answer.Left = action, append(answer.Left, outcome.Left...)
	for _, view := range outcome.Items {
		answer.Items = append(answer.Items, writtenOf(view))
		if view.Plan.Action != wire.ActionNone {
			changed++
		}
	}
	answer.Detail = fmt.Sprintf("%d changed, %d needed no change, %d left.", changed, len(answer.Items)-changed, len(answer.Left))
	if len(answer.Items)+len(answer.Left) == 0 {
		answer.Detail = "No config matches."
	}
	if outcome.Replayed {
		answer.Result, answer.Detail = Repeated, "This delivery was received before, so nothing was changed now. The first time: "+answer.Detail
	}
	return answer
}
