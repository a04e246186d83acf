package web

import (
	"net/http"
	"strconv"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/machineconfig"
)

// settleWait lets the page after a write usually show the outcome, even without JavaScript.
const settleWait = time.Second

// action is a write that takes no form. Its page shows a dry run, and asks.
type action struct {
	slug, title, intro, button string
	// removes is set where the config's own page is about to go.
	removes bool
	// resumes is set where the write only lets through what already has consent. An editor may
	// then do it, and is asked only if machines would be replaced.
	resumes bool
	run     func(*visit, wire.ID, machineconfig.Options) (*wire.MachineConfig, error)
}

var actions = []action{
	{
		slug: "rollout", title: "Write Paddock's values to Rancher", button: "Write to Rancher",
		intro: "This repairs any drift, and lets through any change that is waiting for consent.",
		run: func(v *visit, id wire.ID, options machineconfig.Options) (*wire.MachineConfig, error) {
			return v.Configs.Rollout(v.ctx, v.caller, id, options)
		},
	},
	{
		slug: "accept", title: "Accept Rancher's values", button: "Accept",
		intro: "Rancher's values become a new revision. Rancher already holds them, so nothing is written to it.",
		run: func(v *visit, id wire.ID, options machineconfig.Options) (*wire.MachineConfig, error) {
			return v.Configs.AcceptDrift(v.ctx, v.caller, id, options)
		},
	},
	{
		slug: "rollback", title: "Roll back", button: "Roll back",
		intro: "The earlier values are saved as a new revision, under the same checks as any edit.",
		run: func(v *visit, id wire.ID, options machineconfig.Options) (*wire.MachineConfig, error) {
			generation, _ := strconv.ParseInt(v.query("to"), 10, 64) // the Service refuses 0
			return v.Configs.Rollback(v.ctx, v.caller, id, generation, options)
		},
	},
	{
		slug: "resume", title: "Resume this config", button: "Resume", resumes: true,
		intro: "Paddock writes to Rancher again, beginning with whatever has been waiting.",
		run: func(v *visit, id wire.ID, options machineconfig.Options) (*wire.MachineConfig, error) {
			return setSuspended(v, id, false, options)
		},
	},
	{
		slug: "delete", title: "Delete this config", button: "Delete", removes: true,
		intro: "It is deleted from Rancher and from Paddock, with its history. This cannot be undone.",
		run: func(v *visit, id wire.ID, options machineconfig.Options) (*wire.MachineConfig, error) {
			return v.Configs.Delete(v.ctx, v.caller, id, options)
		},
	},
	{
		slug: "release", title: "Release this config", button: "Release", removes: true,
		intro: "Paddock forgets it and its history. It stays in Rancher as it is, and can be adopted again.",
		run: func(v *visit, id wire.ID, options machineconfig.Options) (*wire.MachineConfig, error) {
			options.Orphan = true
			return v.Configs.Delete(v.ctx, v.caller, id, options)
		},
	},
}

// reviewPage shows what a write to one config would do, and asks whether to go on.
type reviewPage struct {
	frame
	Config        *subject
	Intro, Button string
	Changes       []change
	Consent       *consent
	Warnings      []wire.Fault
	Errors        []wire.Fault
	// Refused leaves nothing to confirm, and Idle nothing to do.
	Refused, Idle, Removes bool
	// Override says that the write sets soft policies aside.
	Override bool
	// State is the sealed form of an edit. Seen is the fingerprint of an action.
	State, Seen string
}

func (v *visit) newReview(config *subject, title, button string) *reviewPage {
	return &reviewPage{frame: frame{Title: title, Section: "configs"}, Config: config, Button: button}
}

func (page *reviewPage) showPlan(v *visit, planned *wire.MachineConfig) {
	page.Changes, page.Warnings = changesOf(page.Config.Cloud, planned.Plan.Changes), warningsOf(planned)
	page.Consent = v.consentTo(planned.Plan, planned.FleetNamespace)
}

// review tries the action, and with an operator's override if only that would let it through.
func (a action) review(v *visit) (*reviewPage, error) {
	config, err := v.editable()
	if err != nil {
		return nil, err
	}
	page := v.newReview(config, a.title, a.button)
	page.Intro, page.Removes = a.intro, a.removes
	planned, err := a.run(v, config.ConfigID(), machineconfig.Options{DryRun: true})
	if err != nil && config.Operable && overridable(core.AsError(err)) {
		page.Override = true
		planned, err = a.run(v, config.ConfigID(), machineconfig.Options{DryRun: true, Override: true})
	}
	if err != nil {
		refusal, _ := v.refusal(err)
		page.Errors, page.Refused = faultsOf(refusal), true
		return page, nil
	}
	page.showPlan(v, planned)
	page.Seen = fingerprint(planned)
	// Accepting values that were already waiting makes no revision, but does clear the drift.
	page.Idle = planned.Plan.Action == wire.ActionNone && (a.slug != "accept" || len(config.Status.Drift) == 0)
	if a.resumes && page.Consent != nil {
		page.Consent.Allowed = true
	}
	return page, nil
}

func (a action) show(v *visit) error {
	page, err := a.review(v)
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "review", page)
}

func (a action) submit(v *visit) error {
	page, err := a.review(v)
	if err != nil {
		return err
	}
	options := machineconfig.Options{Wait: settleWait, IfMatch: []int64{page.Config.Generation}, Override: v.field("override") != ""}
	switch {
	case page.Refused:
		return v.render(http.StatusConflict, "review", page)
	case page.Idle:
		return v.redirect(page.Config.Path)
	case a.resumes && page.Consent == nil: // there is nothing to ask
	case a.resumes && v.field("seen") == "":
		return v.render(http.StatusOK, "review", page)
	case page.Seen != v.field("seen"):
		page.Errors = []wire.Fault{{Detail: planMoved}}
		return v.render(http.StatusConflict, "review", page)
	case !page.Consent.give(v, &options):
		return v.render(http.StatusUnprocessableEntity, "review", page)
	}
	if _, err := a.run(v, page.Config.ConfigID(), options); err != nil {
		refusal, status := v.refusal(err)
		page.Errors = faultsOf(refusal)
		return v.render(status, "review", page)
	}
	switch {
	case a.removes:
		return v.redirect("/?done=" + a.slug)
	case page.Config.Leaving():
		return v.redirect("/")
	}
	return v.redirect(page.Config.Path + "?done=" + a.slug)
}

func setSuspended(v *visit, id wire.ID, on bool, options machineconfig.Options) (*wire.MachineConfig, error) {
	return v.Configs.MergePatch(v.ctx, v.caller, id, document.NewMap(document.Member{Key: "suspended", Value: document.NewBool(on)}), options)
}

// suspend is the emergency brake, so it asks nothing.
func suspend(v *visit) error {
	config, err := setSuspended(v, v.configID(), true, machineconfig.Options{})
	if err != nil {
		return err
	}
	return v.redirect(pathOf(config))
}

func retry(v *visit) error {
	config, err := v.Configs.Sync(v.ctx, v.caller, v.configID(), machineconfig.Options{Wait: settleWait})
	if err != nil {
		return err
	}
	return v.redirect(pathOf(config) + "?done=retry")
}
