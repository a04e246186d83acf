package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/policy"
	"github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/web/internal/form"
)

// choicesPage offers the presets and clouds that a form can start from.
type choicesPage struct {
	frame
	Intro           string
	Presets, Clouds []choice
}

type choice struct {
	Title, Detail, Link string
	Cloud               *drivers.Driver
}

func showChoices(v *visit) error {
	if err := v.require(wire.RoleEditor, ""); err != nil {
		return err
	}
	catalog, err := v.Configs.Catalog(v.ctx)
	if err != nil {
		return err
	}
	presets, err := v.Rules.Presets.Usable(v.ctx, v.caller, "")
	if err != nil {
		return err
	}
	page := &choicesPage{
		frame: frame{Title: "New machine config", Section: "configs"}, Clouds: cloudChoices(catalog, "/new/"),
		Intro: "A machine config is the template for a pool's machines: where they run, their size and their image.",
	}
	for _, preset := range presets {
		driver := catalog.ByName(preset.Value.Driver)
		link := "/new/" + driver.Name + "?preset=" + url.QueryEscape(preset.Name)
		page.Presets = append(page.Presets, choice{preset.Name, cmp.Or(gist(driver, preset.Value.Spec.Fields()), driver.Title), link, driver})
	}
	return v.render(http.StatusOK, "choices", page)
}

func cloudChoices(catalog *drivers.Catalog, linkPrefix string) (choices []choice) {
	for _, driver := range catalog.All() {
		choices = append(choices, choice{Title: driver.Title, Detail: driver.Block, Link: linkPrefix + driver.Name, Cloud: driver})
	}
	return choices
}

func (v *visit) driver(name string) (*drivers.Driver, error) {
	catalog, err := v.Configs.Catalog(v.ctx)
	if err != nil {
		return nil, err
	}
	if driver := catalog.ByName(name); driver != nil {
		return driver, nil
	}
	return nil, core.Errorf(wire.CodeNotFound, "There is no driver %.80q.", name)
}

// namespacesFor gives those in which the caller may create a config from the preset, which may be zero.
func (v *visit) namespacesFor(preset policy.Preset) []string {
	if only := preset.FleetNamespaces; len(only) > 0 && !slices.Contains(only, wire.AllNamespaces) {
		return slices.DeleteFunc(sortedSet(only), func(namespace string) bool { return !v.caller.CanWithin(wire.RoleEditor, namespace) })
	}
	return v.namespaces(wire.RoleEditor)
}

// creation is the form for a new config. It edits the preset's values, or none.
type creation struct {
	editorPage
	preset      policy.Preset
	presetSaved time.Time
	// locked adds to the preset's locks the fields that choose the same things.
	locked     []string
	stored     form.Values
	namespaces []string
}

func (v *visit) newCreation(presetName string) (*creation, error) {
	if err := v.require(wire.RoleEditor, ""); err != nil {
		return nil, err
	}
	driver, err := v.driver(v.param("driver"))
	if err != nil {
		return nil, err
	}
	c := &creation{editorPage: editorPage{frame: frame{Title: "New " + driver.Title + " config"}, Cloud: driver, Preset: presetName, Source: v.query("clone")}}
	if presetName != "" {
		entry, err := v.Rules.Presets.Get(v.ctx, v.caller, presetName)
		if err != nil {
			return nil, err
		}
		if c.preset, c.presetSaved = entry.Value, entry.UpdatedAt; c.preset.Driver != driver.Name {
			return nil, core.Errorf(wire.CodeNotFound, "The preset %s is not for %s.", presetName, driver.Title)
		}
	}
	for _, name := range c.preset.Locked {
		c.locked = append(append(c.locked, name), driver.Rivals(name)...)
	}
	spec := c.preset.Spec
	c.stored, c.namespaces = valuesOf(driver.Block, spec.Fields(), spec.Labels(), spec.Annotations(), spec.DriftPolicy()), v.namespacesFor(c.preset)
	return c, nil
}

func (c *creation) fill(v *visit, state form.State) {
	name := newInput(identityGroup, "generateName", "Name", "Lower-case letters, digits and dashes, such as prod-workers. Paddock adds a random ending.")
	namespace := newInput(identityGroup, "fleetNamespace", "Fleet namespace", "The Rancher workspace of the clusters that will use it.")
	name.Required, namespace.Required, namespace.Allowed = true, true, c.namespaces
	// Until Rancher has listed its workspaces, any name may be right.
	rancher, _ := v.Surveyor.Known(v.ctx)
	namespace.Open = len(rancher.Workspaces) == 0 && v.caller.Scope(wire.RoleEditor).Reach().All
	inputs := configInputs(c.Cloud, state.Stored, c.locked, v.canSomewhere(wire.RoleOperator))
	c.Form = form.New(slices.Concat([]*form.Input{name, namespace}, poolInputs(v), inputs), state)
}

func showCreate(v *visit) error {
	d, err := v.keptDraft()
	if err != nil {
		return err
	}
	c, err := v.newCreation(v.query("preset"))
	switch {
	case isNotFound(err) && v.query("clone") != "" && v.query("preset") != "":
		return v.redirect(v.link("preset")) // the source has outlived its preset
	case err != nil:
		return err
	case d != nil:
		return c.goOn(v, *d)
	}
	c.draft.State = form.State{Stored: c.stored, Changes: form.Values{}}
	namespace := c.namespaceNear(wire.DefaultNamespace)
	if c.Source != "" {
		from, name, _ := strings.Cut(c.Source, "/")
		source, err := v.subjectOf(wire.ID{Namespace: from, Name: name})
		if err != nil {
			return err
		}
		namespace = c.namespaceNear(from)
		if c.draft = c.cloneOf(source, v.caller.CanWithin(wire.RoleOperator, namespace)); namespace != from {
			c.draft.Notices = append(c.draft.Notices, "The clone goes to "+namespace+", since you cannot create it in "+from+".")
		}
	}
	c.draft.Changes["fleetNamespace"], c.draft.Driver, c.draft.Key = drivers.Text(namespace), c.Cloud.Name, core.NewID()
	c.fill(v, c.draft.State)
	for _, key := range c.draft.Retype {
		c.Form.Input(key).Choice = form.Replace
	}
	return c.show(v, http.StatusOK)
}

// namespaceNear gives the namespace if the config may go there, and else one where it may.
func (c *creation) namespaceNear(namespace string) string {
	if slices.Contains(c.namespaces, namespace) || len(c.namespaces) == 0 {
		return namespace
	}
	return c.namespaces[0]
}

func submitCreate(v *visit) error {
	c, missing := v.newCreation(v.query("preset"))
	if missing != nil && (!isNotFound(missing) || v.query("preset") == "" || v.live()) {
		return missing
	}
	d, err := postedState[draft](v)
	switch {
	case err != nil:
		return err
	case missing != nil:
		return v.startOver(d, withKeptID(v.r.URL.Path, url.Values{}),
			"The preset "+v.query("preset")+" was deleted while you were typing. Its values are here with yours, and can make a config without it.")
	}
	return c.goOn(v, d)
}

func (c *creation) goOn(v *visit, d draft) error {
	c.draft = d
	c.fill(v, d.State)
	c.read(v)
	if c.Submitted && c.Form.Valid() && !c.draft.Stored.Equal(c.stored) {
		c.fill(v, c.Form.Rebased(c.stored))
		c.Form.Errors = []string{"The preset changed while you were typing. Look over its new values and locks, then create the config."}
		return c.show(v, http.StatusConflict)
	}

	options := machineconfig.Options{DryRun: !c.Submitted || !c.Form.Valid(), IdempotencyKey: c.draft.Key, Override: c.Override, Wait: settleWait}
	config, next, err := c.create(v, options)
	switch {
	case err == nil && !options.DryRun:
		return v.redirect(next)
	case err != nil && core.AsError(err).Code == wire.CodeKeyReused:
		c.draft.Key = core.NewID()
		err = core.Errorf(wire.CodeKeyReused, "This form has already created a config, with other values. Send it again only if you want a second one.")
	}
	return c.show(v, c.answer(v, c.Form.Input("fleetNamespace").Text, config, err))
}
