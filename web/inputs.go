package web

import (
	"cmp"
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
	for _, field := range driver.Fields {
		in := &form.Input{Field: field, Path: []string{driver.Block, field.Name}, Locked: slices.Contains(locked, field.Name)}
		in.Default = driver.MaskValue(field.Name, field.Default)
		in.Description = cmp.Or(rowsHelp[in.Control], strings.Replace(in.Description, ", separated by commas", "", 1))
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
	return valuesOf(s.Block, s.Fields, s.Labels, s.Annotations, s.DriftPolicy)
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
		if !driver.Applies(&in.Field, block) {
			var conditions []string
			for _, condition := range in.AppliesWhen {
				conditions = append(conditions, condition.String())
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
