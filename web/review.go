package web

import (
	"net/http"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

// planView is all that one config's plan lets through to Rancher.
type planView struct {
	// Changes are the write's own, and Waiting the values that go out with it.
	Changes, Waiting []difference
	// Inherited is the drift that stays, which new machines get.
	Inherited []difference
	Creates   bool
}

func viewOfPlan(driver *drivers.Driver, plan *wire.Plan) planView {
	view := planView{Inherited: changesOfDrift(driver, plan.Drift), Creates: plan.Creates}
	for _, c := range plan.Changes {
		if shown := newDifference(driver, c.Field, c.From, c.To); c.Waiting {
			view.Waiting = append(view.Waiting, shown)
		} else {
			view.Changes = append(view.Changes, shown)
		}
	}
	return view
}

// reviewPage shows what a write to one config would do, and asks whether to go on.
type reviewPage struct {
	frame
	Config           *subject
	Intro, Button    string
	Plan             planView
	Consent          *consent
	Warnings, Errors []wire.Fault
	// Refused leaves nothing to confirm, and Idle nothing to do.
	Refused, Idle, Removes bool
	// Override says that the write sets soft policies aside.
	Override bool
	// OfForm is set in the review of an edit, which leads back to its form.
	OfForm bool
	State  string

	binding *binding
}

func (v *visit) newReview(config *subject, title, button string) *reviewPage {
	return &reviewPage{frame: frame{Title: title, Section: "configs"}, Config: config, Button: button}
}

func (page *reviewPage) showPlan(v *visit, planned *wire.MachineConfig) error {
	err := v.Configs.RevealPlan(v.ctx, v.caller, planned)
	page.Plan, page.Warnings = viewOfPlan(page.Config.Cloud, planned.Plan), warningsOf(planned)
	page.Consent, page.binding = v.consentTo(planned.Plan, planned), bindingTo(planned.Plan)
	if page.Consent == nil {
		page.Warnings = append(page.Warnings, advised(planned.Plan.Warnings)...)
	}
	return err
}

// setback is why a review is shown a second time. The zero setback is the first showing.
type setback int

const (
	mistyped setback = iota + 1
	planChanged
)

// mark says so in the parts of a review, and gives the page's status.
func (s setback) mark(c *consent) (status int, faults []wire.Fault) {
	switch {
	case s == planChanged:
		return http.StatusConflict, []wire.Fault{{
			Code: wire.CodePlanChanged, Detail: "Something changed while you were looking, so nothing was done. This is the plan as it stands now.",
		}}
	case s == mistyped && c != nil:
		c.Mistyped = true
		return http.StatusUnprocessableEntity, nil
	}
	return http.StatusOK, nil
}

func (page *reviewPage) show(v *visit, why setback) error {
	status, faults := why.mark(page.Consent)
	page.Errors = append(faults, page.Errors...)
	return v.render(status, "review", page)
}

// doneWith gives the address of a config's page after a write. notice is said unless the write has to wait.
func doneWith(config *wire.MachineConfig, notice string) string {
	if warns(config, wire.CodeSuspended) {
		notice = "suspended"
	}
	return pathOf(config) + "?done=" + notice
}
