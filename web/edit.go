package web

import (
	"net/http"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/web/internal/form"
)

// edit is the form for a stored config. It sends a merge patch of only what was changed.
type edit struct{ editorPage }

func newEdit(config *subject, d draft) *edit {
	inputs := configInputs(config.Cloud, d.Stored, config.LockedFields, config.Operable)
	return &edit{editorPage{frame: frame{Title: "Edit " + config.Name}, Form: form.New(inputs, d.State), Cloud: config.Cloud, Config: config, draft: d}}
}

func showEdit(v *visit) error {
	config, err := v.editable()
	if err != nil {
		return err
	}
	e := newEdit(config, draft{State: form.State{Stored: config.values()}, Generation: config.Generation})
	e.Form.Warn(config.Warnings...)
	return e.show(v, http.StatusOK)
}

// submitEdit takes the form, to check or review it, and the review, to save it or to go back.
func submitEdit(v *visit) error {
	config, err := v.editable()
	if err != nil {
		return err
	}
	d, err := postedState[draft](v)
	if err != nil {
		return err
	}
	e := newEdit(config, d)
	e.read(v)
	// Only a review has a key.
	if d.Key != "" && e.Submitted {
		return e.save(v)
	}
	return e.review(v, "")
}

func (e *edit) patch(v *visit, options machineconfig.Options) (*wire.MachineConfig, error) {
	options.Override = e.Override
	return v.Configs.MergePatch(v.ctx, v.caller, e.Config.ConfigID(), e.Form.Patch(), options)
}

// review shows what saving would do, or the form again if that was not asked for or cannot be.
// trouble says why a review is being shown for the second time.
func (e *edit) review(v *visit, trouble string) error {
	e.draft.Key, e.draft.Consent = "", nil
	if e.Submitted && e.Form.Valid() && e.draft.Generation != e.Config.Generation {
		return e.rebase(v)
	}
	planned, err := e.patch(v, machineconfig.Options{DryRun: true})
	status := e.answer(v, e.Config.FleetNamespace, planned, err)
	switch {
	case !e.Submitted || !e.Form.Valid():
		return e.show(v, status)
	case planned.Plan.Action == wire.ActionNone:
		return v.redirect(e.Config.Path + "?done=unchanged")
	}

	page := v.newReview(e.Config, "Review your changes", "Save changes")
	page.showPlan(v, planned)
	page.Override = e.Override
	// A plan masks user data, but this editor has just seen both texts.
	for i, c := range page.Changes {
		if in := e.Form.Input(e.Cloud.Block + "." + c.Name); in != nil && in.UserData && in.Widget != form.Secret && in.Changed() {
			page.Changes[i] = newChange(e.Cloud, c.Name, in.Stored(), in.Value())
		}
	}
	page.State = sealState(v, draft{e.Form.Folded(), core.NewID(), e.draft.Generation, page.Consent})
	if trouble != "" {
		page.Errors = []wire.Fault{{Detail: trouble}}
		return v.render(http.StatusConflict, "review", page)
	}
	return v.render(http.StatusOK, "review", page)
}

func (e *edit) save(v *visit) error {
	options := machineconfig.Options{IfMatch: []int64{e.draft.Generation}, IdempotencyKey: e.draft.Key, Wait: settleWait}
	if !e.draft.Consent.give(v, &options) {
		return e.review(v, e.draft.Consent.Error)
	}
	_, err := e.patch(v, options)
	if err == nil {
		return v.redirect(e.Config.Path + "?done=saved")
	}
	switch core.AsError(err).Code {
	case wire.CodeRolloutRequired:
		return e.review(v, planMoved)
	case wire.CodeStaleGeneration:
		return e.rebase(v)
	}
	e.draft.Key = ""
	return e.show(v, e.answer(v, e.Config.FleetNamespace, nil, err))
}

// rebase shows a stale form again: what was typed, on top of what others have saved meanwhile.
func (e *edit) rebase(v *visit) error {
	config, err := v.editable()
	if err != nil {
		return err
	}
	revisions, err := v.Configs.Revisions(v.ctx, v.caller, config.ConfigID(), core.Page{Limit: pageSize})
	if err != nil {
		return err
	}
	next := newEdit(config, draft{State: e.Form.Rebased(config.values()), Generation: config.Generation})
	next.Override, next.MayOverride = e.Override, e.MayOverride
	for _, item := range slices.Backward(revisions.Items) {
		if item.Generation <= e.draft.Generation {
			continue
		}
		next.Meanwhile = append(next.Meanwhile, revision{item, changesOf(config.Cloud, item.Changes)})
		for _, c := range item.Changes {
			if in := next.Form.Input(config.Block + "." + c.Field); in != nil && in.Changed() {
				next.Form.Warn(overwrites(config.Cloud, c.Field, item.Name))
			}
		}
	}
	return next.show(v, http.StatusPreconditionFailed)
}

func overwrites(driver *drivers.Driver, field, actor string) wire.Fault {
	return wire.Fault{Pointer: core.Pointer(driver.Block, field), Detail: actor + " changed this too. Saving replaces their value with yours."}
}
