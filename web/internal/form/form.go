// Package form takes values to a browser's controls and back. What a person leaves alone comes
// back byte for byte, whatever the browser did to it on the way.
package form

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
)

// Values are keyed by Input.Key.
type Values map[string]drivers.Value

// State is what a form remembers between requests. It may hold secrets, so a page carries it sealed.
type State struct {
	// Stored is what the changes will be applied to, with its secrets masked.
	Stored Values
	// Changes were made before the page was drawn. An unset value is a removal.
	Changes Values
}

// Form is a row of inputs with their values and messages.
type Form struct {
	Inputs []*Input
	// Errors and Warnings are those that belong to no one input.
	Errors, Warnings []string

	state State
}

// New fills the inputs from the state.
func New(inputs []*Input, state State) *Form {
	for _, in := range inputs {
		shown, changed := state.Changes[in.Key()]
		if !changed {
			shown = state.Stored[in.Key()]
		}
		in.show(state.Stored[in.Key()], shown)
	}
	return &Form{Inputs: inputs, state: state}
}

// Read takes what a browser sent. An input that it did not send is unchanged.
func (f *Form) Read(posted url.Values) {
	for _, in := range f.Inputs {
		if posted.Has(in.Key()) && !in.Locked {
			in.read(posted)
		}
	}
	// Without JavaScript, the buttons that add and remove rows submit the form.
	if in := f.Input(posted.Get("add")); in != nil && in.Widget == Rows {
		in.Rows = append(in.Rows, in.BlankRow())
	}
}

// Input finds an input by its key, or gives nil.
func (f *Form) Input(key string) *Input {
	if at := slices.IndexFunc(f.Inputs, func(in *Input) bool { return in.Key() == key }); at >= 0 {
		return f.Inputs[at]
	}
	return nil
}

// Changed gives the inputs whose value differs from the stored one.
func (f *Form) Changed() []*Input {
	return slices.DeleteFunc(slices.Clone(f.Inputs), func(in *Input) bool { return !in.Changed() })
}

func (f *Form) changes() Values {
	changes := Values{}
	for _, in := range f.Changed() {
		changes[in.Key()] = in.value
	}
	return changes
}

// State goes with a page that shows the inputs. It takes in the typed secrets, which no input shows.
func (f *Form) State() State {
	changes := Values{}
	maps.Copy(changes, f.state.Changes)
	for _, in := range f.Inputs {
		if in.Widget == Secret || in.Redact != nil {
			delete(changes, in.Key())
			if in.Changed() {
				changes[in.Key()] = in.value
			}
		}
	}
	return State{f.state.Stored, changes}
}

// Folded goes with a page that does not show the inputs. It takes in all that was typed.
func (f *Form) Folded() State { return State{f.state.Stored, f.changes()} }

// Rebased puts the changes on top of newer stored values. A map is merged key by key.
func (f *Form) Rebased(stored Values) State {
	changes := f.changes()
	for _, in := range f.Inputs {
		if in.Changed() && in.Table == Map {
			merged := MapOf(stored[in.Key()])
			for key, value := range mapPatch(in.stored, in.value) {
				if merged[key] = value.String(); !value.IsSet() {
					delete(merged, key)
				}
			}
			changes[in.Key()] = MapValue(merged)
		}
	}
	return State{stored, changes}
}

// Valid reports whether the form has no errors.
func (f *Form) Valid() bool { return len(f.Errors) == 0 && len(f.Faulty()) == 0 }

// Faulty gives the inputs that have errors.
func (f *Form) Faulty() []*Input {
	return slices.DeleteFunc(slices.Clone(f.Inputs), func(in *Input) bool { return len(in.Errors) == 0 })
}

// Refuse puts each fault beside the input that it points to. An input that could not be read
// keeps only its own error, since the fault is then about a value that nobody typed.
func (f *Form) Refuse(faults ...wire.Fault) {
	for _, fault := range faults {
		if in := f.pointedAt(fault.Pointer); in == nil {
			f.Errors = appendNew(f.Errors, fault.Detail)
		} else if !in.unread {
			// The help is right below, and need not be said twice.
			in.Errors = appendNew(in.Errors, strings.TrimSuffix(fault.Detail, " "+in.Description))
		}
	}
}

// Warn puts each warning beside the input that it points to.
func (f *Form) Warn(warnings ...wire.Fault) {
	for _, warning := range warnings {
		if in := f.pointedAt(warning.Pointer); in == nil {
			f.Warnings = appendNew(f.Warnings, warning.Detail)
		} else {
			in.Warnings = appendNew(in.Warnings, warning.Detail)
		}
	}
}

func (f *Form) pointedAt(pointer string) *Input {
	for _, in := range f.Inputs {
		if strings.HasPrefix(pointer+"/", core.Pointer(in.Path...)+"/") {
			return in
		}
	}
	return nil
}

func appendNew(texts []string, text string) []string {
	if slices.Contains(texts, text) {
		return texts
	}
	return append(texts, text)
}

// Group is the inputs under one heading.
type Group struct {
	ID, Title string
	Inputs    []*Input
	// Set counts the inputs that hold a value.
	Set int
	// Attention is true if any input has a message or has been changed.
	Attention bool
}

// Groups gives the inputs by heading, in order.
func (f *Form) Groups() []*Group {
	var groups []*Group
	for _, in := range f.Inputs {
		at := slices.IndexFunc(groups, func(g *Group) bool { return g.Title == in.Group })
		if at < 0 {
			at, groups = len(groups), append(groups, &Group{ID: "group-" + strconv.Itoa(len(groups)), Title: in.Group})
		}
		group := groups[at]
		group.Inputs = append(group.Inputs, in)
		if !in.value.IsEmpty() {
			group.Set++
		}
		group.Attention = group.Attention || len(in.Errors)+len(in.Warnings) > 0 || in.Changed() || in.Choice == Replace || in.hasBlankRow()
	}
	return groups
}
