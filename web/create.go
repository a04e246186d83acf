package web

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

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
	presets, err := v.Rules.Presets.In(v.ctx, v.caller, "")
	if err != nil {
		return err
	}
	page := &choicesPage{
		frame: frame{Title: "New machine config", Section: "configs"}, Clouds: cloudChoices(catalog, "/new/"),
		Intro: "A machine config is the template for a pool's machines: where they run, their size and their image.",
	}
	for _, preset := range presets {
		if driver := catalog.ByName(preset.Value.Driver); len(v.namespacesFor(preset.Value)) > 0 {
			link := "/new/" + driver.Name + "?preset=" + url.QueryEscape(preset.Name)
			page.Presets = append(page.Presets, choice{preset.Name, cmp.Or(gist(driver, preset.Value.Spec.Fields()), driver.Title), link, driver})
		}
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
	preset     policy.Preset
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
		if c.preset = entry.Value; c.preset.Driver != driver.Name {
			return nil, core.Errorf(wire.CodeNotFound, "The preset %s is not for %s.", presetName, driver.Title)
		}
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
	inputs := configInputs(c.Cloud, state.Stored, c.preset.Locked, v.canSomewhere(wire.RoleOperator))
	c.Form = form.New(append([]*form.Input{name, namespace}, inputs...), state)
}

func showCreate(v *visit) error {
	c, err := v.newCreation(v.query("preset"))
	if err != nil && v.query("clone") != "" && v.query("preset") != "" && core.AsError(err).Code == wire.CodeNotFound {
		return v.redirect(v.link("preset")) // the source has outlived its preset
	}
	if err != nil {
		return err
	}
	changes, namespace := form.Values{}, wire.DefaultNamespace
	var retype []string
	if c.Source != "" {
		var name string
		namespace, name, _ = strings.Cut(c.Source, "/")
		source, err := v.subjectOf(wire.ID{Namespace: namespace, Name: name})
		if err != nil {
			return err
		}
		changes, retype = c.cloneOf(source)
	}
	if !slices.Contains(c.namespaces, namespace) && len(c.namespaces) > 0 {
		namespace = c.namespaces[0]
	}
	changes["fleetNamespace"] = drivers.Text(namespace)
	c.draft.Key = core.NewID()
	c.fill(v, form.State{Stored: c.stored, Changes: changes})
	for _, key := range retype {
		if in := c.Form.Input(key); in != nil {
			in.Choice, c.Retype = form.Replace, append(c.Retype, in.Label)
		}
	}
	return c.show(v, http.StatusOK)
}

// cloneOf gives the changes that lead from the preset to the source, and the keys of the values
// that cannot be read. What the preset locks, and its own secrets, stay the preset's.
func (c *creation) cloneOf(source *subject) (changes form.Values, unreadable []string) {
	changes = form.Values{"generateName": drivers.Text(source.GenerateName + "-copy")}
	values := source.values()
	for _, in := range configInputs(c.Cloud, c.stored, c.preset.Locked, true) {
		key := in.Key()
		value := values[key]
		switch masked := in.Sensitive() && value.String() == drivers.Masked; {
		case in.Locked, c.stored[key].String() == drivers.Masked && !value.IsEmpty():
		case masked:
			unreadable = append(unreadable, key)
		case in.Secret && value.IsEmpty():
			changes[key] = drivers.Value{}
		case key == "driftPolicy" && source.DriftPolicy == wire.DriftEnforce && !source.Operable:
		case len(in.LockedKeys) > 0:
			entries, presets := form.MapOf(value), form.MapOf(c.stored[key])
			for _, locked := range in.LockedKeys {
				delete(entries, locked)
				if text, found := presets[locked]; found {
					entries[locked] = text
				}
			}
			changes[key] = form.MapValue(entries)
		default:
			changes[key] = value
		}
	}
	return changes, unreadable
}

func submitCreate(v *visit) error {
	c, err := v.newCreation(v.query("preset"))
	if err != nil {
		return err
	}
	if c.draft, err = postedState[draft](v); err != nil {
		return err
	}
	c.fill(v, c.draft.State)
	c.read(v)
	if c.Submitted && c.Form.Valid() && !maps.EqualFunc(c.draft.Stored, c.stored, drivers.Value.Equal) {
		c.fill(v, c.Form.Rebased(c.stored))
		c.Form.Errors = []string{"The preset changed while you were typing. Look over its new values, then create the config."}
		return c.show(v, http.StatusConflict)
	}

	options := machineconfig.Options{DryRun: !c.Submitted || !c.Form.Valid(), IdempotencyKey: c.draft.Key, Override: c.Override, Wait: settleWait}
	config, err := v.Configs.Create(v.ctx, v.caller, c.newRequest(c.Form.Patch()), options)
	switch {
	case err == nil && !options.DryRun:
		return v.redirect(pathOf(config) + "?done=created")
	case err != nil && core.AsError(err).Code == wire.CodeKeyReused:
		c.draft.Key = core.NewID()
		err = core.Errorf(wire.CodeKeyReused, "This form has already created a config, with other values. Send it again only if you want a second one.")
	}
	return c.show(v, c.answer(v, c.Form.Input("fleetNamespace").Text, config, err))
}
