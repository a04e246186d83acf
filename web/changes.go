package web

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/change"
	"github.com/paddock/paddock/internal/core"
)

func changePath(id string) string { return "/changes/" + url.PathEscape(id) }

// inbox is one of the lists of changes.
type inbox struct {
	ID, Title string
	Changes   []*wire.StagedChange
	// More leads to the rest of them.
	More string
}

type changesPage struct {
	frame
	Inboxes []inbox
	Paging  paging
	// Narrowed is set if the page has only one of the lists.
	Narrowed bool
}

func showChanges(v *visit) error {
	page := &changesPage{frame: frame{Title: "Changes", Section: "changes"}, Narrowed: v.query("show") != ""}
	for _, kind := range []struct{ id, title, states string }{
		{"halted", "Halted: these need a decision", "Halted"}, {"proposed", "Waiting for approval", "Proposed"},
		{"running", "Under way", "Running,Paused"}, {"finished", "Finished", "Succeeded,Cancelled"},
	} {
		within := core.Page{Limit: 10}
		if v.query("show") == kind.id {
			within = v.page()
		} else if page.Narrowed {
			continue
		}
		list, err := v.Changes.List(v.ctx, v.caller, change.Filter{State: kind.states}, within)
		if err != nil {
			return err
		}
		box := inbox{ID: kind.id, Title: kind.title, Changes: list.Items}
		if page.Narrowed {
			page.Paging = v.paging(list.NextCursor)
		} else if list.NextCursor != "" {
			box.More = "/changes?show=" + kind.id
		}
		if len(box.Changes) > 0 {
			page.Inboxes = append(page.Inboxes, box)
		}
	}
	return v.render(http.StatusOK, "changes", page)
}

// awaited words how many changes wait for an operator, for the navigation. It is empty if none does.
func (v *visit) awaited() string {
	list, err := v.Changes.List(v.ctx, v.caller, change.Filter{State: "Proposed,Halted"}, core.Page{Limit: 9})
	switch {
	case err != nil || len(list.Items) == 0: // a page is worth showing without it
		return ""
	case list.NextCursor != "":
		return "9+"
	}
	return strconv.Itoa(len(list.Items))
}

// changePage is a change's overview, the list of its steps, or one step.
type changePage struct {
	frame
	Change *board
	Tab    string
	Errors []wire.Fault
	// Editable and Operable say what the caller's role allows.
	Editable, Operable bool

	Steps  []step
	States []wire.StepState
	State  string
	Paging paging
}

// holds reports whether the caller has the role in each namespace of the change. The Service also asks for its teams.
func (v *visit) holds(role wire.Role, staged *wire.StagedChange) bool {
	return !slices.ContainsFunc(staged.FleetNamespaces, func(namespace string) bool { return !v.caller.CanWithin(role, namespace) })
}

func (v *visit) changePage(tab string) (*changePage, error) {
	staged, steps, err := v.Changes.Whole(v.ctx, v.caller, v.param("id"))
	if err != nil {
		return nil, err
	}
	return &changePage{
		frame: frame{Title: staged.Title, Section: "changes"}, Change: newBoard(staged, steps), Tab: tab,
		Editable: v.holds(wire.RoleEditor, staged), Operable: v.holds(wire.RoleOperator, staged),
	}, nil
}

// MayApprove reports whether the change waits for an approval that the caller can give.
func (page *changePage) MayApprove() bool {
	given := slices.ContainsFunc(page.Change.Approvals, func(a wire.Approval) bool { return strings.EqualFold(a.By, page.Caller.Name) })
	own := page.Change.ApprovalsNeeded > 0 && strings.EqualFold(page.Change.ProposedBy, page.Caller.Name)
	return page.Operable && page.awaits(wire.WaitsForApproval) && !given && !own
}

// MayBreakGlass reports whether the rollout rules hold the change up, and the caller can set them aside.
func (page *changePage) MayBreakGlass() bool {
	c := page.Change
	bound := c.ApprovalsNeeded > 0 && !c.Begun() || c.Begun() && (page.awaits(wire.WaitsForApproval) || page.awaits(wire.WaitsForWindow))
	return page.Caller.IsAdmin() && bound && !c.State.Finished()
}

// awaits also asks the steps, since a rule may hold up some clusters while others go on.
func (page *changePage) awaits(what wire.WaitsFor) bool {
	c := page.Change
	return !c.State.Finished() && (c.WaitsFor == what || slices.ContainsFunc(c.steps, func(s step) bool { return s.WaitsFor == what }))
}

// MayUndo reports whether there is something to take back now.
func (page *changePage) MayUndo() bool {
	return page.Editable && page.Change.State != wire.ChangeRunning && slices.ContainsFunc(page.Change.steps, func(s step) bool { return s.Written })
}

// MayDecide reports whether the caller may retry or skip steps.
func (page *changePage) MayDecide() bool {
	return page.Operable && page.Change.Begun() && !page.Change.State.Finished()
}

// changeTab makes the handler of one of a change's pages. fill may be nil.
func changeTab(tab string, fill func(*visit, *changePage) error) handler {
	return func(v *visit) error {
		page, err := v.changePage(tab)
		if err == nil && fill != nil {
			err = fill(v, page)
		}
		if err != nil {
			return err
		}
		return v.render(http.StatusOK, "change", page)
	}
}

func fillSteps(v *visit, page *changePage) error {
	page.States, page.State = wire.StepStates(), v.query("state")
	steps := slices.DeleteFunc(slices.Clone(page.Change.steps), func(s step) bool { return page.State != "" && string(s.State) != page.State })
	page.Steps, page.Paging = pageOf(v, steps, pageSize)
	return nil
}

func fillStep(v *visit, page *changePage) error {
	number, _ := strconv.Atoi(v.param("number"))
	if number < 1 || number > len(page.Change.steps) {
		return core.Errorf(wire.CodeNotFound, "The change has no such step.")
	}
	page.Steps = page.Change.steps[number-1 : number]
	return nil
}

// submitCommand takes the buttons that ask nothing first.
func submitCommand(v *visit) (err error) {
	id, options := v.param("id"), change.Options{}
	number, _ := strconv.Atoi(v.field("step")) // the Service has no step 0
	switch v.field("do") {
	case "pause":
		_, err = v.Changes.Pause(v.ctx, v.caller, id, options)
	case "resume":
		_, err = v.Changes.Resume(v.ctx, v.caller, id, options)
	case "retry":
		_, err = v.Changes.Retry(v.ctx, v.caller, id, number, options)
	case "skip":
		_, err = v.Changes.Skip(v.ctx, v.caller, id, number, options)
	default:
		err = core.Errorf(wire.CodeUnreadable, "The form does not say what to do. Open the page again.")
	}
	if err == nil {
		return v.redirect(changePath(id))
	}
	page, missing := v.changePage("overview")
	if missing != nil {
		return missing
	}
	refusal, status := v.refusal(err)
	page.Errors = faultsOf(refusal)
	return v.render(status, "change", page)
}
