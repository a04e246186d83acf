package client

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/paddock/paddock/client/wire"
)

const changesRoute, rulesRoute = "changes", "rollout-rules"

// ProposalOptions are what a proposal takes. The zero value stores it, for an operator to approve.
type ProposalOptions struct {
	// DryRun checks and plans, but stores nothing. The answer has its steps in Preview.
	DryRun bool
	// Approve gives the proposer's own approval too. It takes an operator.
	Approve bool
	// PlanDigest refuses a proposal whose plan has another digest. It is no approval.
	PlanDigest string
	// BreakGlass is a reason to approve the change and set the rollout rules aside. It takes an admin.
	BreakGlass string
	// Override, Force and IdempotencyKey are as in [WriteOptions].
	Override, Force bool
	IdempotencyKey  string
}

// ChangeOptions are what a command to a staged change takes.
type ChangeOptions struct {
	// DryRun gives the change as it would stand, but stores nothing.
	DryRun bool
	// BreakGlass, in ApproveChange alone, is a reason to set the rollout rules aside. It takes an admin.
	BreakGlass string
}

func (c *Client) fetchChange(ctx context.Context, r request) (*wire.StagedChange, error) {
	return fetchValid(ctx, c, r, func(change *wire.StagedChange) bool { return change.State != "" })
}

func (c *Client) propose(ctx context.Context, r request, o ProposalOptions) (*wire.StagedChange, error) {
	return c.fetchChange(ctx, c.write(r, WriteOptions{
		DryRun: o.DryRun, AllowRollout: o.Approve, PlanDigest: o.PlanDigest, BreakGlass: o.BreakGlass, Override: o.Override, Force: o.Force,
		IdempotencyKey: o.IdempotencyKey,
	}))
}

// ProposeChange stores a [wire.ChangeRequest] with its plan, and changes no config. If an unfinished
// change does the same already, it gives that one.
func (c *Client) ProposeChange(ctx context.Context, request Document, options ProposalOptions) (*wire.StagedChange, error) {
	return c.propose(ctx, post(changesRoute).withBody("", request), options)
}

// UndoChange proposes a new change, which takes back the steps of this one that were written.
func (c *Client) UndoChange(ctx context.Context, id string, options ProposalOptions) (*wire.StagedChange, error) {
	return c.propose(ctx, post(changesRoute, id, "undo"), options)
}

// Changes lists staged changes, newest first and without their plans. An empty namespace stands for all, and so does no state.
func (c *Client) Changes(fleetNamespace string, states ...wire.ChangeState) List[*wire.StagedChange] {
	return List[*wire.StagedChange]{c, get(changesRoute).with("fleetNamespace", fleetNamespace).with("state", withCommas(states))}
}

// Change reads one staged change, with its plan.
func (c *Client) Change(ctx context.Context, id string) (*wire.StagedChange, error) {
	return c.fetchChange(ctx, get(changesRoute, id))
}

// Steps lists a change's steps in order of number: all of them, or those in the states.
func (c *Client) Steps(id string, states ...wire.StepState) List[wire.Step] {
	return List[wire.Step]{c, get(changesRoute, id, "steps").with("state", withCommas(states))}
}

func withCommas[T ~string](words []T) (text string) {
	for i, word := range words {
		if i > 0 {
			text += ","
		}
		text += string(word)
	}
	return text
}

func (o ChangeOptions) command(repeat repeatability, id string, more ...string) request {
	return newRequest(http.MethodPost, repeat, append([]string{changesRoute, id}, more...)...).withDryRun(o.DryRun).with("breakGlass", o.BreakGlass)
}

// ApproveChange consents to a change's plan. It runs once it has as many approvals as the rollout rules ask for.
func (c *Client) ApproveChange(ctx context.Context, id string, options ChangeOptions) (*wire.StagedChange, error) {
	return c.fetchChange(ctx, options.command(idempotent, id, "approve"))
}

// PauseChange starts no more steps. Those under way go on to their verdicts.
func (c *Client) PauseChange(ctx context.Context, id string, options ChangeOptions) (*wire.StagedChange, error) {
	return c.fetchChange(ctx, options.command(idempotent, id, "pause"))
}

// ResumeChange lifts a pause, or opens the gate that the change is waiting at. A second call could
// open the next gate, so it is not repeated after a lost reply.
func (c *Client) ResumeChange(ctx context.Context, id string, options ChangeOptions) (*wire.StagedChange, error) {
	return c.fetchChange(ctx, options.command(once, id, "resume"))
}

// CancelChange ends a change, or turns a proposal down. The reason may be empty.
func (c *Client) CancelChange(ctx context.Context, id, reason string, options ChangeOptions) (*wire.StagedChange, error) {
	return c.fetchChange(ctx, options.command(idempotent, id, "cancel").withJSON(map[string]string{"reason": reason}))
}

// RetryStep gives a step another turn. It is not repeated after a lost reply.
func (c *Client) RetryStep(ctx context.Context, id string, number int, options ChangeOptions) (*wire.StagedChange, error) {
	return c.fetchChange(ctx, options.command(once, id, "steps", strconv.Itoa(number), "retry"))
}

// SkipStep lets a change go on without a step. It is not repeated after a lost reply.
func (c *Client) SkipStep(ctx context.Context, id string, number int, options ChangeOptions) (*wire.StagedChange, error) {
	return c.fetchChange(ctx, options.command(once, id, "steps", strconv.Itoa(number), "skip"))
}

// StoppedError is a staged change that is Halted or Cancelled.
type StoppedError struct{ Change *wire.StagedChange }

func (e *StoppedError) Error() string {
	return fmt.Sprintf("%s is %s: %s", e.Change.ID, e.Change.State, e.Change.Message)
}

// AwaitChange follows a change until ctx ends, or it has finished or halted and its last step has a
// verdict. It waits through approvals, windows and pauses, and outlasts a restart of the server.
// It gives the change as last seen, and a [*StoppedError] unless that has Succeeded.
//
// progress, unless nil, is called after each look with the change, and with the error of a look that failed.
func (c *Client) AwaitChange(ctx context.Context, id string, progress func(change *wire.StagedChange, trouble error)) (last *wire.StagedChange, _ error) {
	for {
		began := time.Now()
		now, trouble := c.Change(ctx, id)
		switch {
		case trouble == nil:
			last = now
		case ctx.Err() != nil:
			return last, ctx.Err()
		case last == nil || !Temporary(trouble):
			return last, trouble
		}
		if progress != nil {
			progress(last, trouble)
		}
		switch {
		case last.State == wire.ChangeSucceeded:
			return last, nil
		case (last.State == wire.ChangeHalted || last.State == wire.ChangeCancelled) && last.Steps.UnderWay() == 0:
			return last, &StoppedError{last}
		// A change may run for days, so a large one is asked for less often.
		case !sleep(ctx, min(max(pollPause, 4*time.Since(began)), 10*time.Second)):
			return last, ctx.Err()
		}
	}
}

// RolloutRules limit when, and on whose word, machines are replaced.
func (c *Client) RolloutRules() Collection[wire.RolloutRuleEntry] {
	return CollectionOf[wire.RolloutRuleEntry](c, rulesRoute)
}

// Openings gives the next few spans in which a rollout rule lets steps start.
func (c *Client) Openings(ctx context.Context, rule string) ([]wire.Opening, error) {
	return items[wire.Opening](ctx, c, get(rulesRoute, rule, "openings"))
}
