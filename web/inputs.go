package web

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/web/internal/form"
)

const (
	identityGroup = "Name and place"
	metadataGroup = "Labels and annotations"
	settingsGroup = "Drift"
)

// newInput makes an input for a member of a document that no driver describes.
func newInput(group, name, label, description string) *form.Input {
	return &form.Input{
		Field: drivers.Field{Name: name, Type: drivers.TypeString, Group: group, Label: label, Description: description},
		Path:  []string{name},
	}
}

// configInputs gives the inputs for all that an edit may change. stored is keyed as they are.
func configInputs(driver *drivers.Driver, stored form.Values, locked []string, mayEnforce bool) []*form.Input {
	var inputs []*form.Input
	for _, field := range slices.Concat(driver.Fields, lostFields(driver, stored)) {
		in := &form.Input{Field: field, Path: []string{driver.Block, field.Name}, Locked: slices.Contains(locked, field.Name)}
		in.Default, in.Description = driver.MaskValue(field.Name, field.Default), cmp.Or(rowsHelp[in.Control], in.Description)
		if field.Control == drivers.ControlCommaList {
			in.Description += " Here each can have its own row."
		}
		if field.Rancher != "" && (!field.Unsupported || stored[in.Key()].IsSet()) {
			inputs = append(inputs, in)
		}
	}

	labels := newInput(metadataGroup, "labels", "Labels", "For finding configs, as in team and ledger. Changing them replaces no machine.")
	annotations := newInput(metadataGroup, "annotations", "Annotations", "Longer notes, kept with the config in Rancher.")
	for _, in := range []*form.Input{labels, annotations} {
		in.Table = form.Map
		for _, path := range locked {
			if key, found := strings.CutPrefix(path, in.Name+"."); found {
				in.LockedKeys = append(in.LockedKeys, key)
			}
		}
	}

	drift := newInput(settingsGroup, "driftPolicy", "When it is changed in Rancher", "Undoing a change to a config in use replaces its machines a second time.")
	drift.Default, drift.Allowed, drift.Locked = drivers.Text(string(wire.DriftAuto)), []string{"report"}, slices.Contains(locked, drift.Name)
	drift.Captions = driftCaptions
	if mayEnforce {
		drift.Allowed = append(drift.Allowed, "enforce")
	}
	return append(inputs, labels, annotations, drift)
}

// lostFields stand for the stored values that Rancher's driver has no field for any more. Each is masked, as a secret is.
func lostFields(driver *drivers.Driver, stored form.Values) (fields []drivers.Field) {
	for _, key := range slices.Sorted(maps.Keys(stored)) {
		if name, found := strings.CutPrefix(key, driver.Block+"."); found && driver.Field(name) == nil && !stored[key].IsEmpty() {
			fields = append(fields, drivers.Field{
				Name: name, Rancher: name, Label: name, Type: drivers.TypeString, Group: "No longer in Rancher", Secret: true, Unsupported: true,
				Description: "Rancher's driver had this field when the value was saved.",
			})
		}
	}
	return fields
}

var driftCaptions = map[string]string{"auto": "Undo it unless in use", "report": "Only report it", "enforce": "Always undo it"}

// rowsHelp replaces a table's words where they are about the text that the rows stand for.
var rowsHelp = map[drivers.Control]string{
	drivers.ControlHarvesterDisks:    "Each disk has a size, and either an image to start from or a storage class.",
	drivers.ControlHarvesterNetworks: "One interface for each network, in order.",
	drivers.ControlCommaPairs:        "Given to each machine. Neither a key nor a value can hold a comma.",
}

// valuesOf keys a config's values as configInputs does.
func valuesOf(block string, fields drivers.Values, labels, annotations map[string]string, drift wire.DriftPolicy) form.Values {
	values := form.Values{"labels": form.MapValue(labels), "annotations": form.MapValue(annotations)}
	for name, value := range fields {
		values[block+"."+name] = value
	}
	if drift != wire.DriftAuto {
		values["driftPolicy"] = drivers.Text(string(drift))
	}
	return values
}

func (s *subject) values() form.Values {
	values := valuesOf(s.Block, s.Fields, s.Labels, s.Annotations, s.DriftPolicy)
	// An edit has no input for these, but needs them should the config be deleted meanwhile.
	values["generateName"], values["fleetNamespace"] = drivers.Text(s.GenerateName), drivers.Text(s.FleetNamespace)
	return values
}

// fieldInputs gives a form's inputs for the driver's block, and the block that they now hold.
func fieldInputs(f *form.Form, driver *drivers.Driver) (inputs []*form.Input, block drivers.Values) {
	block = drivers.Values{}
	for _, in := range f.Inputs {
		if slices.Contains(in.Path, driver.Block) {
			if inputs = append(inputs, in); in.Value().IsSet() {
				block[in.Name] = in.Value()
			}
		}
	}
	return inputs, block
}

// markIdle says which inputs the driver would ignore. For a new config, the defaults that Paddock
// fills in count, and are shown in place of Rancher's.
func markIdle(f *form.Form, driver *drivers.Driver, creating bool) drivers.Values {
	inputs, block := fieldInputs(f, driver)
	var filled drivers.Values
	if creating {
		filled = driver.RequestDefaults(block)
	}
	for name, value := range filled {
		if !block[name].IsSet() {
			block[name] = value
		}
	}
	for _, in := range inputs {
		if filled[in.Name].IsSet() {
			in.Default = filled[in.Name]
		}
		in.ReplacedBy = f.Labelled(in.ReplacedBy)
		if !driver.Applies(&in.Field, block) {
			var conditions []string
			for _, condition := range in.AppliesWhen {
				conditions = append(conditions, f.Labelled(condition.String()))
			}
			in.Idle = "Applies only when " + strings.Join(conditions, " and ") + "."
		}
	}
	return block
}

func required(in *form.Input) *form.Input {
	in.Required = true
	return in
}

func nameInput(group string) *form.Input {
	return newInput(group, "name", "Name", "Letters, digits, dashes, dots and underscores. It cannot change later.")
}

func celInput(group, name, label, description string) *form.Input {
	in := newInput(group, name, label, description)
	in.Control = drivers.ControlMultiline
	return in
}

// typedInput makes a switch or a list. A list offers the suggestions.
func typedInput(kind drivers.Type, in *form.Input, suggestions ...string) *form.Input {
	in.Type, in.Allowed, in.Open = kind, suggestions, true
	return in
}

func namespacesInput(v *visit, group string) *form.Input {
	in := newInput(group, "fleetNamespaces", "Fleet namespaces", "Where it applies. With none, everywhere.")
	return typedInput(drivers.TypeList, in, v.namespaces(wire.RoleViewer)...)
}
