// Package form takes values to a browser's controls and back. What a person leaves alone comes
// back byte for byte, whatever the browser did to it on the way.
package form

import (
	"maps"
	"net/url"
	"slices"
	"strconv"

	"github.com/paddock/paddock/drivers"
)

// Values are keyed by Input.Key.
type Values map[string]drivers.Value

// Equal takes an unset value as none.
func (v Values) Equal(other Values) bool {
	for _, key := range slices.Concat(slices.Collect(maps.Keys(v)), slices.Collect(maps.Keys(other))) {
		if !v[key].Equal(other[key]) {
			return false
		}
	}
	return true
}

// State is what a form remembers between requests. It may hold secrets, so a page carries it sealed.
type State struct {
	// Stored is what the changes will be applied to, with its secrets masked.
	Stored Values
	// Changes were made before the page was drawn. An unset value is a removal.
	Changes Values
	// Conflicts holds someone else's value for each input that waits for a choice between the two.
	Conflicts Values `json:",omitempty"`
	// Readable lists user data that is edited as text, although the stored value is masked.
	Readable []string `json:",omitempty"`
}

// Shown gives the values that the inputs are drawn with.
func (s State) Shown() Values {
	shown := Values{}
	maps.Copy(shown, s.Stored)
	maps.Copy(shown, s.Changes)
	return shown
}

// Form is a row of inputs with their values and messages.
type Form struct {
	Inputs []*Input
	// Errors and Warnings are those that belong to no one input.
	Errors, Warnings []string
	// Notices say what the form could not be filled with, and Retype gives the labels of such secrets.
	Notices, Retype []string

	state State
}

// New fills the inputs from the state.
func New(inputs []*Input, state State) *Form {
	shown := state.Shown()
	for _, in := range inputs {
		key := in.Key()
		if in.Locked {
			shown[key] = state.Stored[key]
		} else if theirs, found := state.Conflicts[key]; found {
			in.Conflict = &Conflict{Theirs: theirs}
		}
		in.readable = slices.Contains(state.Readable, key)
		in.show(state.Stored[key], shown[key])
	}
	return &Form{Inputs: inputs, state: state}
}

// Read takes what a browser sent. An input that it did not send is unchanged.
func (f *Form) Read(posted url.Values) {
	for _, in := range f.Inputs {
		if posted.Has(in.Key()) && !in.Locked {
			in.read(posted)
		}
		if in.Conflict != nil {
			in.resolve(posted)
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
		if (in.Widget == Secret || in.Redact != nil) && (in.Conflict == nil || in.Conflict.Choice != "theirs") {
			delete(changes, in.Key())
			if in.Changed() {
				changes[in.Key()] = in.value
			}
		}
	}
	state := f.state
	state.Changes = changes
	return state
}

// Folded goes with a page that does not show the inputs. It takes in all that was typed.
func (f *Form) Folded() State {
	return State{Stored: f.state.Stored, Changes: f.changes(), Readable: f.state.Readable}
}

// Valid reports whether the form has no errors.
func (f *Form) Valid() bool { return len(f.Errors) == 0 && len(f.Faulty()) == 0 }

// Faulty gives the inputs that have errors.
func (f *Form) Faulty() []*Input {
	return slices.DeleteFunc(slices.Clone(f.Inputs), func(in *Input) bool { return len(in.Errors) == 0 })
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
		group.Attention = group.Attention || len(in.Errors)+len(in.Warnings) > 0 || in.Changed() || in.Conflict != nil || in.Choice == Replace || in.hasBlankRow()
	}
	return groups
}
