package web

import (
	"cmp"
	"net/http"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/bind"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/internal/policy"
	"github.com/paddock/paddock/internal/registry"
	"github.com/paddock/paddock/web/internal/form"
)

func namespacesCell(namespaces []string) adminCell { return adminCell{Text: "all", Tags: namespaces} }

func policyKind(book *policy.Book) *adminKind {
	return keptIn(&adminKind{
		Slug: "policies", Title: "Policies", Noun: "policy", Columns: []string{"Must be true", "Enforcement", "Namespaces"},
		Intro: "A policy is a condition that every write must meet, by whichever way it comes.", Aftermath: "Later writes are no longer held to it.",
		inputs: func(v *visit, _ *document.Node) ([]*form.Input, error) {
			const group = "Policy"
			enforcement := newInput(group, "enforcement", "Enforcement", "What becomes of a write that breaks it.")
			enforcement.Default, enforcement.Allowed = drivers.Text("hard"), []string{"advisory", "soft", "hard"}
			enforcement.Captions = map[string]string{"advisory": "Advisory: warn", "soft": "Soft: refuse, unless overridden", "hard": "Hard: refuse"}
			return []*form.Input{
				nameInput(group), enforcement,
				required(celInput(group, "expression", "Must be true", `CEL over driver, fields, config, old and caller, such as driver != "amazonec2" || fields.encryptEbsVolume.`)),
				newInput(group, "message", "Message", "What someone who breaks it is told."), namespacesInput(v, group),
			}, nil
		},
		try: func(v *visit, body *document.Node) (*wire.Trial, error) {
			tried, err := bind.Read[policy.Policy](body)
			if err != nil {
				return nil, err
			}
			trial, err := book.Try(v.ctx, v.caller, tried)
			if err == nil {
				trial.Cut(pageSize)
			}
			return trial, err
		},
	}, book.Policies, func(_ *visit, entry registry.Entry[policy.Policy]) []adminCell {
		p := entry.Value
		return []adminCell{{Text: p.Expression, Code: true}, {Text: string(p.Enforcement)}, namespacesCell(p.FleetNamespaces)}
	})
}

// A quota's perDriver is one number or a map. The form has an input for each, and calls the number eachDriver.
const perDriver, eachDriver = "maxConfigsPerDriver", "eachDriver"

func quotaKind(book *policy.Book) *adminKind {
	kind := keptIn(&adminKind{
		Slug: "quotas", Title: "Quotas", Noun: "quota", Columns: []string{"In use", "Most configs", "Most for a driver"},
		Intro: "A quota bounds the number of configs in a fleet namespace.", Aftermath: "The namespace may then hold any number of configs.",
		inputs: quotaInputs,
	}, book.Quotas, quotaCells)

	load, save := kind.load, kind.save
	kind.load = func(v *visit, name string) (*document.Node, error) {
		body, err := load(v, name)
		if _, isNumber := body.Get(perDriver).Scalar(); isNumber {
			body = body.With([]string{eachDriver}, body.Get(perDriver)).Without(perDriver)
		}
		return body, err
	}
	kind.save = func(v *visit, page *adminFormPage, name string, body *document.Node) error {
		if each := body.Get(eachDriver); each != nil {
			if body.Get(perDriver) != nil {
				return core.Refuse(wire.CodeInvalid, wire.Fault{Pointer: "/" + eachDriver, Detail: "Give one limit for every driver, or limits by driver, not both."})
			}
			body = body.With([]string{perDriver}, each).Without(eachDriver)
		}
		return save(v, page, name, body)
	}
	return kind
}

func quotaInputs(v *visit, _ *document.Node) ([]*form.Input, error) {
	const group = "Quota"
	name := newInput(group, "name", "Fleet namespace", "The namespace that it bounds.")
	name.Allowed, name.Open = v.namespaces(wire.RoleViewer), true
	most := newInput(group, "maxConfigs", "Most configs", "Empty is no limit.")
	each := newInput(group, eachDriver, "Most for every driver", "One limit that each driver is held to.")
	byDriver := newInput(group, perDriver, "Or limits by driver", "Each a driver, such as amazonec2, and a number.")
	most.Integer, each.Integer, byDriver.Table = true, true, form.Map
	machines := newInput(group, "maxMachines", "Most machines", "No change adds machines past this many.")
	machines.Integer = true
	return []*form.Input{name, most, each, byDriver, machines}, nil
}

func quotaCells(v *visit, entry registry.Entry[policy.Quota]) []adminCell {
	used, most, byDriver := adminCell{Text: "unknown"}, adminCell{Text: "no limit"}, adminCell{Text: "no limit"}
	if counts, err := v.Configs.Count(v.ctx, v.caller, wire.Filter{FleetNamespace: entry.Name}); err == nil {
		total := 0
		for _, count := range counts {
			total += count.Configs
		}
		used.Text = number(total)
	}
	if limit := entry.Value.MaxConfigs; limit != nil {
		most.Text = number(*limit)
	}
	if limits := entry.Value.MaxConfigsPerDriver; limits != nil {
		byDriver.Text = cmp.Or(limits.Text, byDriver.Text)
		for _, limit := range limits.Members {
			byDriver.Tags = append(byDriver.Tags, limit.Key+": "+limit.Value.Text)
		}
	}
	return []adminCell{used, most, byDriver}
}

func presetKind(presets *policy.Presets) *adminKind {
	return reading(&adminKind{
		Slug: "presets", Title: "Presets", Noun: "preset", Columns: []string{"Driver", "Sets", "Locks", "Namespaces"},
		Intro:     "A preset fills in the form, so that a team gives only a name and perhaps a size.",
		Aftermath: "Configs made from it keep their values and their locks.",
		rows: func(v *visit) (rows []adminRow, _ error) {
			list, err := presets.In(v.ctx, v.caller, "")
			for _, entry := range list {
				p := entry.Value
				cells := []adminCell{{Text: p.Driver}, {Text: count(len(p.Spec), "value")}, {Text: "nothing", Tags: p.Locked}, namespacesCell(p.FleetNamespaces)}
				rows = append(rows, adminRow{ID: entry.Name, Name: entry.Name, Cells: cells})
			}
			return rows, err
		},
		inputs: presetInputs, choose: choosePresetCloud,
		save: func(v *visit, page *adminFormPage, name string, body *document.Node) error {
			// A preset that sets no field still has its driver's block.
			for _, in := range page.Form.Inputs {
				if in.Rancher != "" && body.Get("config").Get(in.Path[1]) == nil {
					body = body.With(in.Path[:2], document.NewMap())
				}
			}
			preset, err := bind.Read[policy.Preset](body)
			if err == nil {
				_, _, err = presets.Put(v.ctx, v.caller, name, preset, false)
			}
			return err
		},
	}, presets)
}

// presetInputs are the driver's own form, in which nothing is required.
func presetInputs(v *visit, stored *document.Node) ([]*form.Input, error) {
	name, _ := stored.Get("driver").Scalar()
	driver, err := v.driver(cmp.Or(name, v.query("driver")))
	if err != nil {
		return nil, err
	}
	// A preset is saved whole, so a value that Rancher's driver has lost needs an input too.
	kept := form.Values{}
	if block := stored.Get("config").Get(driver.Block); block != nil {
		for _, member := range block.Members {
			kept[driver.Block+"."+member.Key] = drivers.Text(drivers.Masked)
		}
	}
	fields := configInputs(driver, kept, nil, true)
	fields = append(fields, typedInput(drivers.TypeBoolean, newInput(settingsGroup, "suspended", "Start suspended", "Nothing is written to Rancher until the config is resumed.")))
	var names []string
	filled := driver.RequestDefaults(nil)
	for _, in := range fields {
		in.Required, in.Path = false, append([]string{"config"}, in.Path...)
		if filled[in.Name].IsSet() {
			in.Default = filled[in.Name]
		}
		if in.Table != form.Map && !in.Unsupported {
			names = append(names, in.Name)
		}
	}
	group := "Preset for " + driver.Title
	locked := newInput(group, "locked", "Locked", "What no one may change: a field's name, labels.<key> or annotations.<key>.")
	return append([]*form.Input{nameInput(group), typedInput(drivers.TypeList, locked, names...), namespacesInput(v, group)}, fields...), nil
}

// choosePresetCloud comes before the form of a new preset, which depends on the driver.
func choosePresetCloud(v *visit) error {
	catalog, err := v.Configs.Catalog(v.ctx)
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "choices", &choicesPage{
		frame: frame{Title: "New preset", Section: "admin"}, Intro: "A preset is for one cloud.", Clouds: cloudChoices(catalog, "/admin/presets/new?driver="),
	})
}
