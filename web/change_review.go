package web

import (
	"net/http"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/change"
	"github.com/paddock/paddock/internal/core"
)

// changeReview shows a whole change, and asks whether to propose, approve or cancel it.
type changeReview struct {
	frame
	// Ask is propose, approve or cancel.
	Ask string
	// Change is nil if there is none to show.
	Change *board
	// Back is where declining leads. Without it, that is the form.
	Back, State string
	Errors      []wire.Fault
	// MayApprove offers to approve a proposal at once.
	MayApprove bool
	// Override says that the proposal sets soft policies aside.
	Override bool
	// Reason is why the change is cancelled, or the rollout rules are set aside.
	Reason string
}

func (v *visit) reviewOfProposal(title string, planned *wire.StagedChange) *changeReview {
	return &changeReview{
		frame: frame{Title: title, Section: "changes"}, Ask: "propose", Change: newBoard(planned, planned.Preview),
		MayApprove: planned.ApprovalsNeeded == 0 && v.holds(wire.RoleOperator, planned),
	}
}

func (page *changeReview) show(v *visit, why setback) error {
	status, faults := why.mark(nil)
	page.Errors = faults
	return v.render(status, "change-review", page)
}

func (page *changeReview) refuse(v *visit, err error) error {
	refusal, status := v.refusal(err)
	page.Errors = faultsOf(refusal)
	return v.render(status, "change-review", page)
}

// proposing gives the options that hold a proposal to its review.
func (b *binding) proposing(v *visit) change.Options {
	return change.Options{PlanDigest: b.Digest, IdempotencyKey: b.Key, Approve: v.field("do") == "approve"}
}

func (v *visit) goToProposal(proposal *change.Proposal) error {
	switch {
	case proposal.Existing:
		return v.redirect(changePath(proposal.ID) + "?done=existing")
	case proposal.State == wire.ChangeProposed:
		return v.redirect(changePath(proposal.ID) + "?done=proposed")
	}
	return v.redirect(changePath(proposal.ID))
}

// verdict is a page that approves or cancels a change. A change cannot be edited, so its id binds the answer.
type verdict struct {
	slug, title string
	role        wire.Role
	give        func(v *visit, id, reason string) (*wire.StagedChange, error)
}

var verdicts = []verdict{
	{"approve", "Approve this change", wire.RoleOperator, func(v *visit, id, reason string) (*wire.StagedChange, error) {
		return v.Changes.Approve(v.ctx, v.caller, id, change.Options{BreakGlass: reason})
	}},
	{"cancel", "Cancel this change", wire.RoleEditor, func(v *visit, id, reason string) (*wire.StagedChange, error) {
		return v.Changes.Cancel(v.ctx, v.caller, id, reason, change.Options{})
	}},
}

func (d verdict) serve(v *visit) error {
	staged, steps, err := v.Changes.Whole(v.ctx, v.caller, v.param("id"))
	if err != nil {
		return err
	}
	if !v.holds(d.role, staged) {
		return core.Errorf(wire.CodeForbidden, "This takes the %s role in each namespace of the change.", d.role)
	}
	page := &changeReview{
		frame: frame{Title: d.title, Section: "changes"}, Ask: d.slug, Change: newBoard(staged, steps),
		Back: changePath(staged.ID), Reason: strings.TrimSpace(v.field("reason")),
	}
	if v.r.Method == http.MethodGet {
		return page.show(v, 0)
	}
	if _, err := d.give(v, staged.ID, page.Reason); err != nil {
		return page.refuse(v, err)
	}
	return v.redirect(page.Back)
}

func showUndo(v *visit) error { return v.askUndo(0, nil) }

// askUndo shows the proposal that takes a change back, with the error of an attempt to make it.
func (v *visit) askUndo(why setback, failed error) error {
	const title = "Take this change back"
	planned, err := v.Changes.Undo(v.ctx, v.caller, v.param("id"), change.Options{DryRun: true, Reveal: true})
	switch {
	case isNotFound(err):
		return err
	case err != nil:
		return (&changeReview{frame: frame{Title: title, Section: "changes"}, Back: changePath(v.param("id"))}).refuse(v, err)
	case planned.Existing:
		return v.goToProposal(planned)
	}
	page := v.reviewOfProposal(title, planned.StagedChange)
	if page.Back, page.State = changePath(v.param("id")), sealState(v, bindingTo(planned.Plan)); failed != nil {
		return page.refuse(v, failed)
	}
	return page.show(v, why)
}

func submitUndo(v *visit) error {
	reviewed, err := postedState[binding](v)
	if err != nil {
		return err
	}
	proposal, err := v.Changes.Undo(v.ctx, v.caller, v.param("id"), reviewed.proposing(v))
	switch {
	case err == nil:
		return v.goToProposal(proposal)
	case core.AsError(err).Code == wire.CodePlanChanged:
		return v.askUndo(planChanged, nil)
	}
	return v.askUndo(0, err)
}
