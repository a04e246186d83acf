package web

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/web/internal/form"
)

// edit is the form for a stored config. It sends a merge patch of only what was changed.
type edit struct{ editorPage }

func newEdit(config *subject, d draft) *edit {
	d.Driver = config.Driver
	inputs := configInputs(config.Cloud, d.Stored, config.LockedFields, config.Operable)
	return &edit{editorPage{frame: frame{Title: "Edit " + config.Name}, Form: form.New(inputs, d.State), Cloud: config.Cloud, Config: config, draft: d}}
}

func showEdit(v *visit) error {
	d, err := v.keptDraft()
	if err != nil {
		return err
	}
	config, err := v.editable()
	switch {
	case d != nil:
		return v.goOnEditing(*d, config, err)
	case err != nil:
		return err
	case v.query(keptParam) == "":
		return v.redirect(withKeptID(v.r.URL.Path, url.Values{}).String())
	}
	e := newEdit(config, draft{State: form.State{Stored: config.values()}, Generation: config.Generation})
	e.Form.Warn(warningsOf(config.MachineConfig)...)
	return e.show(v, http.StatusOK)
}

// submitEdit takes the form, to check or review it, and the review, to save it or to go back.
func submitEdit(v *visit) error {
	config, missing := v.editable()
	if missing != nil && (!isNotFound(missing) || v.live()) {
		return missing
	}
	d, err := postedState[draft](v)
	if err != nil {
		return err
	}
	if !v.live() && v.query(keptParam) != "" {
		if err := v.keep(v.r.URL, v.typing(d)); err != nil {
			return err
		}
	}
	return v.goOnEditing(d, config, missing)
}

func (v *visit) goOnEditing(d draft, config *subject, err error) error {
	if isNotFound(err) {
		return v.startOver(d, withKeptID("/new/"+d.Driver, url.Values{}),
			v.configID().String()+" was deleted while you were editing it. Its values are here with all that you typed, and can make a new config.")
	}
	if err != nil {
		return err
	}
	e := newEdit(config, d)
	switch e.read(v); {
	case d.Review == nil || !e.Submitted:
		return e.review(v, 0)
	case !v.proposes():
		return e.save(v, d.Review)
	case e.stale():
		return e.rebase(v)
	}
	return v.handOver(handedOver{
		Title: "Edit " + config.Name, Config: config.ConfigID(), Patch: e.Form.Patch(), Shown: yamlOf(e.Form.MaskedPatch()), Override: e.Override,
	})
}

func (e *edit) patch(v *visit, options machineconfig.Options) (*wire.MachineConfig, error) {
	options.Override = e.Override
	// The Service counts each value that is sent for a stored secret as a guess, and half a password is none.
	if e.withholds = !e.Submitted || !e.Form.Valid(); e.withholds {
		return v.Configs.MergePatch(v.ctx, v.caller, e.Config.ConfigID(), e.Form.PatchWithout(e.replacesSecret), options)
	}
	return v.Configs.MergePatch(v.ctx, v.caller, e.Config.ConfigID(), e.Form.Patch(), options)
}

func (e *edit) replacesSecret(in *form.Input) bool {
	return in.Held() && (!in.Stored().IsEmpty() || !e.Config.Status.Effective[in.Name].IsEmpty())
}

func (e *edit) stale() bool {
	return e.draft.Generation != e.Config.Generation || !e.draft.Stored.Equal(e.Config.values())
}

// review shows what saving would do, or the form again if that was not asked for or cannot be.
func (e *edit) review(v *visit, why setback) error {
	e.draft.Review = nil
	if e.Submitted && e.Form.Valid() && e.stale() {
		return e.rebase(v)
	}
	planned, err := e.patch(v, machineconfig.Options{DryRun: true})
	status := e.answer(v, e.Config.FleetNamespace, planned, err)
	switch {
	case !e.Submitted || !e.Form.Valid():
		return e.show(v, status)
	case planned.Plan.Action == wire.ActionNone:
		return e.finish(v, e.Config.Path+"?done=unchanged")
	}
	page := v.newReview(e.Config, "Review your changes", "Save changes")
	if err := page.showPlan(v, planned); err != nil {
		return err
	}
	page.Override, page.OfForm = e.Override, true
	page.Consent.offerProposal(len(page.Plan.Changes) > 0)
	page.State = sealState(v, draft{State: e.Form.Folded(), Driver: e.draft.Driver, Generation: e.draft.Generation, Review: page.binding})
	return page.show(v, why)
}

func (e *edit) save(v *visit, reviewed *binding) error {
	if !reviewed.typed(v) {
		return e.review(v, mistyped)
	}
	options := reviewed.options(v)
	options.IfMatch = []int64{e.draft.Generation}
	saved, err := e.patch(v, options)
	if err == nil {
		return e.finish(v, doneWith(saved, "saved"))
	}
	switch core.AsError(err).Code {
	case wire.CodePlanChanged, wire.CodeChangeRequired:
		return e.review(v, planChanged)
	case wire.CodeStaleGeneration:
		return e.rebase(v)
	}
	e.draft.Review = nil
	return e.show(v, e.answer(v, e.Config.FleetNamespace, nil, err))
}

func (e *edit) finish(v *visit, next string) error {
	_, _ = v.Shelf.TakeSession(v.ctx, v.shelfID(v.r.URL)) // or else it expires
	return v.redirect(next)
}

// rebase shows a stale form again: what was typed, merged with what others have saved meanwhile.
func (e *edit) rebase(v *visit) error {
	config, err := v.editable()
	if err != nil {
		return err
	}
	revisions, _, err := v.revisions(config, core.Page{Limit: pageSize})
	if err != nil {
		return err
	}
	revisions = slices.DeleteFunc(revisions, func(r revision) bool { return r.Generation <= e.draft.Generation })
	slices.Reverse(revisions)
	// Two secrets look alike, so only the history tells that one has changed.
	var touched []string
	for _, r := range revisions {
		for _, c := range r.Changes {
			touched = append(touched, config.Block+"."+c.Name)
		}
	}
	next := newEdit(config, draft{State: e.Form.Rebased(config.values(), touched...), Generation: config.Generation})
	next.Override, next.MayOverride, next.Meanwhile = e.Override, e.MayOverride, revisions
	return next.show(v, http.StatusPreconditionFailed)
}
