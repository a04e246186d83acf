package web

import (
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
	// direct is set where a button posts the action, which asks only if it lets values through.
	direct bool
	// proposable is set where the action gives the config new values, as a change can.
	proposable bool
	run        func(*visit, wire.ID, machineconfig.Options) (*wire.MachineConfig, error)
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
		slug: "rollback", title: "Roll back", button: "Roll back", proposable: true,
		intro: "The earlier values are saved as a new revision, under the same checks as any edit.",
		run: func(v *visit, id wire.ID, options machineconfig.Options) (*wire.MachineConfig, error) {
			generation, _ := strconv.ParseInt(v.query("to"), 10, 64) // 0 is the last revision with other values
			return v.Configs.Rollback(v.ctx, v.caller, id, generation, options)
		},
	},
	{
		slug: "resume", title: "Resume this config", button: "Resume", direct: true,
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
	if err := page.showPlan(v, planned); err != nil {
		return nil, err
	}
	page.State = sealState(v, page.binding)
	page.Consent.offerProposal(a.proposable && patchOfPlan(config.Cloud, page.Plan.Changes) != nil)
	// Accepting values that were already waiting makes no revision, but does clear the drift.
	page.Idle = planned.Plan.Action == wire.ActionNone && (a.slug != "accept" || len(config.Status.Drift) == 0)
	return page, nil
}

func (a action) show(v *visit) error { return a.ask(v, 0) }

func (a action) ask(v *visit, why setback) error {
	page, err := a.review(v)
	if err != nil {
		return err
	}
	return page.show(v, why)
}

func (a action) submit(v *visit) error {
	config, err := v.editable()
	if err != nil {
		return err
	}
	if v.r.PostForm.Has(stateField) && !v.proposes() {
		reviewed, err := postedState[binding](v)
		if err != nil {
			return err
		}
		return a.confirm(v, config, &reviewed)
	}
	page, err := a.review(v)
	switch {
	case err != nil:
		return err
	case page.Idle:
		return v.redirect(config.Path)
	case v.proposes() && page.Consent != nil && page.Consent.Proposable:
		patch := patchOfPlan(config.Cloud, page.Plan.Changes)
		return v.handOver(handedOver{Title: a.title + " " + config.Name, Config: config.ConfigID(), Patch: patch, Shown: yamlOf(patch), Override: page.Override})
	case !a.direct || page.Refused || page.Consent != nil || len(page.Plan.Waiting) > 0:
		return page.show(v, 0)
	}
	return a.confirm(v, config, page.binding)
}

func (a action) confirm(v *visit, config *subject, reviewed *binding) error {
	if !reviewed.typed(v) {
		return a.ask(v, mistyped)
	}
	options := reviewed.options(v)
	options.Override = v.field("override") != ""
	done, refused := a.run(v, config.ConfigID(), options)
	switch {
	case refused == nil && a.removes:
		return v.redirect("/?done=" + a.slug)
	case refused == nil && config.Leaving():
		return v.redirect("/")
	case refused == nil:
		return v.redirect(doneWith(done, a.slug))
	case core.AsError(refused).Code == wire.CodePlanChanged:
		return a.ask(v, planChanged)
	}
	page, err := a.review(v)
	if err != nil {
		return err
	}
	refusal, status := v.refusal(refused)
	page.Errors = faultsOf(refusal)
	return v.render(status, "review", page)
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
