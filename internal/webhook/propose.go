package webhook

import (
	"context"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/change"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

// Proposed is the staged change that a call has proposed.
type Proposed struct {
	ID      string             `json:"id"`
	State   wire.ChangeState   `json:"state"`
	Message string             `json:"message"`
	Summary wire.ChangeSummary `json:"summary"`
}

// propose carries out the action change.
func (s *Service) propose(ctx context.Context, caller core.Caller, receiver *Receiver, asked request, options change.Options) (*Answer, error) {
	body, err := asked.one()
	if err != nil {
		return nil, err
	}
	options.Selector = receiver.LabelSelector
	proposal, err := s.options.Changes.Propose(ctx, caller, body, options)
	if err != nil {
		// A pipeline that announces an image which already runs everywhere has not failed.
		if refusal := core.AsError(err); slices.ContainsFunc(refusal.Faults, func(f wire.Fault) bool { return f.Code == wire.CodeNothingToChange }) {
			return newAnswer(Ignored, refusal.Summary()), nil
		}
		return nil, err
	}
	return answerTo(proposal), nil
}

// order carries out a create that asks for a pool too.
func (s *Service) order(ctx context.Context, caller core.Caller, body *document.Node, options change.Options) (*Answer, error) {
	ordered, err := s.options.Changes.Order(ctx, caller, body, options)
	if err != nil {
		return nil, err
	}
	answer := answerTo(ordered.Proposal)
	answer.Items = append(answer.Items, writtenOf(ordered.Config))
	return answer, nil
}

func answerTo(proposal *change.Proposal) *Answer {
	answer := newAnswer(Accepted, "The change "+proposal.ID+" is "+string(proposal.State)+".")
	answer.Change = &Proposed{proposal.ID, proposal.State, proposal.Message, proposal.Summary}
	if proposal.Existing || proposal.Replayed {
		answer.Result, answer.Detail = Repeated, "This was proposed before. "+answer.Detail
	}
	if !proposal.Existing {
		answer.Action = Change
	}
	return answer
}
