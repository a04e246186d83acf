package web

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/change"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/web/internal/form"
)

const (
	proposePath = "/changes/new"
	// A bad value is refused once for each config, and a few of those say it all.
	faultsPerInput = 3
)

// proposalPage is the form for a change: of the configs that the list's filters select, or of a write that was handed over.
type proposalPage struct {
	frame
	Form *form.Form
	// Cloud, Configs and Filters describe a selection, and List shows it.
	Cloud   *drivers.Driver
	Configs int
	Filters url.Values
	List    string
	Given   *handedOver

	State                            string
	Submitted, MayOverride, Override bool
}

// selectedClouds counts the selected configs that the caller may edit, by driver.
func (v *visit) selectedClouds() (map[string]int, error) {
	if len(v.filterQuery()) == 0 {
		return nil, core.Errorf(wire.CodeUnreadable, "Filter the list of configs first, then choose Change these.")
	}
	counts, err := v.Configs.Count(v.ctx, v.caller, v.configFilter())
	clouds := map[string]int{}
	for _, c := range counts {
		if v.caller.CanWithin(wire.RoleEditor, c.FleetNamespace) {
			clouds[c.Driver] += c.Configs
		}
	}
	return clouds, err
}

// chooseProposalCloud comes before the form, whose fields are one driver's.
func chooseProposalCloud(v *visit) error {
	clouds, err := v.selectedClouds()
	if err != nil {
		return err
	}
	page := &choicesPage{frame: frame{Title: "Change these configs", Section: "changes"}, Intro: "They are on several clouds, and a change sets the fields of one."}
	for _, name := range slices.Sorted(maps.Keys(clouds)) {
		driver, err := v.driver(name)
		if err != nil {
			return err
		}
		page.Clouds = append(page.Clouds, choice{driver.Title, count(clouds[name], "config"), v.link("driver", name), driver})
	}
	switch len(page.Clouds) {
	case 0:
		return core.Errorf(wire.CodeNotFound, "These filters select no config that you may edit.")
	case 1:
		return v.redirect(page.Clouds[0].Link)
	}
	return v.render(http.StatusOK, "choices", page)
}

// newProposal takes a nil draft for a form that is yet to be filled in.
func (v *visit) newProposal(d *draft) (p *proposalPage, err error) {
	p = &proposalPage{frame: frame{Title: "Propose a change", Section: "changes"}}
	if v.query(givenParam) != "" {
		p.Given, err = v.handedOver()
	} else {
		err = p.selectConfigs(v)
	}
	if err != nil {
		return nil, err
	}
	if d == nil {
		d = &draft{State: form.State{Changes: form.Values{}}}
		if p.Given != nil {
			d.Changes["title"], p.Override, p.MayOverride = drivers.Text(p.Given.Title), p.Given.Override, p.Given.Override
		}
		if v.Simulated { // short enough to watch
			d.Changes["strategy.soak"] = drivers.Text("10s")
		}
	}
	p.Form = form.New(proposalInputs(p.Cloud), d.State)
	return p, nil
}

func (p *proposalPage) selectConfigs(v *visit) (err error) {
	if p.Cloud, err = v.driver(v.query("driver")); err != nil {
		return err
	}
	clouds, err := v.selectedClouds()
	p.Configs, p.Filters, p.List = clouds[p.Cloud.Name], v.filterQuery(), "/?"+v.filterQuery().Encode()
	return err
}

func showProposal(v *visit) error {
	if err := v.require(wire.RoleEditor, ""); err != nil {
		return err
	}
	switch {
	case v.query("driver")+v.query(givenParam) == "":
		return chooseProposalCloud(v)
	case v.query(keptParam) == "":
		return v.redirect(withKeptID(proposePath, v.r.URL.Query()).String())
	}
	d, err := v.keptDraft()
	if err != nil {
		return err
	}
	p, err := v.newProposal(d)
	if err != nil {
		return err
	}
	if d != nil {
		p.read(v)
	}
	return p.show(v, http.StatusOK)
}

// submitProposal takes the form, to review it, and the review, to propose it or to go back.
func submitProposal(v *visit) error {
	if err := v.require(wire.RoleEditor, ""); err != nil {
		return err
	}
	d, err := postedState[draft](v)
	if err != nil {
		return err
	}
	if err := v.keep(v.r.URL, v.typing(d)); err != nil {
		return err
	}
	p, err := v.newProposal(&d)
	if err != nil {
		return err
	}
	switch p.read(v); {
	case !p.Submitted:
		return p.show(v, http.StatusOK)
	case !p.Form.Valid():
		return p.show(v, http.StatusUnprocessableEntity)
	case d.Review == nil:
		return p.review(v, 0)
	}
	proposal, err := p.send(v, d.Review.proposing(v))
	switch {
	case err == nil:
		return v.goToProposal(proposal)
	case core.AsError(err).Code == wire.CodePlanChanged:
		return p.review(v, planChanged)
	}
	return p.refuse(v, err)
}

func (p *proposalPage) read(v *visit) {
	p.Form.Read(v.r.PostForm)
	p.Submitted, p.Override = v.saving(), v.field("override") != ""
	p.MayOverride = p.Override
}

func (p *proposalPage) send(v *visit, options change.Options) (_ *change.Proposal, err error) {
	body := p.Form.Whole().Without(unsetInput)
	if options.Override = p.Override; p.Given != nil {
		options.Force = p.Given.Force
		body, err = p.Given.complete(body)
	} else {
		body, err = p.complete(body)
	}
	if err != nil {
		return nil, err
	}
	return v.Changes.Propose(v.ctx, v.caller, body, options)
}

// complete adds the selection to a request, and the fields to unset to its patch.
func (p *proposalPage) complete(body *document.Node) (*document.Node, error) {
	for name := range p.Filters {
		value := document.NewString(p.Filters.Get(name))
		if name == "field" {
			value = document.NewList(value)
		}
		body = body.With([]string{"select", name}, value)
	}
	for _, name := range p.Form.Input(unsetInput).Value().Items() {
		if field := p.Cloud.Lookup(name); field == nil || !body.Get("patch").Get(p.Cloud.Block).Get(field.Name).IsNull() {
			return nil, core.Refuse(wire.CodeInvalid, wire.Fault{Pointer: "/" + unsetInput, Detail: core.Quote(name) + " must be one of the driver's fields, and not one that you also set."})
		}
		body = body.With([]string{"patch", p.Cloud.Block, name}, &document.Node{Kind: document.Null})
	}
	if body.Get("patch") == nil {
		return nil, core.Errorf(wire.CodeInvalid, "Fill in at least one field to set.")
	}
	return body, nil
}

func (p *proposalPage) review(v *visit, why setback) error {
	planned, err := p.send(v, change.Options{DryRun: true, Reveal: true})
	switch {
	case err != nil:
		return p.refuse(v, err)
	case planned.Existing:
		return v.goToProposal(planned)
	}
	page := v.reviewOfProposal("Review the change", planned.StagedChange)
	page.State, page.Override = sealState(v, draft{State: p.Form.Folded(), Review: bindingTo(planned.Plan)}), p.Override
	return page.show(v, why)
}

func (p *proposalPage) refuse(v *visit, err error) error {
	refusal, status := v.refusal(err)
	p.Form.Refuse(faultsOf(refusal)...)
	p.Form.Errors = firstFaults(p.Form.Errors)
	for _, in := range p.Form.Inputs {
		in.Errors = firstFaults(in.Errors)
	}
	p.MayOverride = p.Override || overridable(refusal) && v.canSomewhere(wire.RoleOperator)
	return p.show(v, status)
}

func firstFaults(faults []string) []string {
	if len(faults) <= faultsPerInput+1 {
		return faults
	}
	return append(faults[:faultsPerInput], fmt.Sprintf("And %d more.", len(faults)-faultsPerInput))
}

func (p *proposalPage) show(v *visit, status int) error {
	p.State = sealState(v, draft{State: p.Form.State()})
	return v.render(status, "propose", p)
}
