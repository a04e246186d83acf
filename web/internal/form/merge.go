package form

import (
	"net/url"
	"slices"
	"strings"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/textdiff"
)

// Conflict is a value that someone else has changed too, in a way that cannot be merged.
type Conflict struct {
	Theirs drivers.Value
	// Choice is "mine" or "theirs" once it has been made.
	Choice string
}

// Rebased merges the changes with newer stored values: a map by key, a list by row and a text by line.
// touched names inputs that are known to have changed, which a mask does not show.
func (f *Form) Rebased(stored Values, touched ...string) State {
	state := State{Stored: stored, Changes: f.changes(), Readable: f.state.Readable, Conflicts: Values{}}
	for _, in := range f.Changed() {
		key := in.Key()
		theirs := stored[key]
		if theirs.Equal(in.stored) && (!drivers.IsMasked(theirs) || !slices.Contains(touched, key)) || theirs.Equivalent(in.value) {
			continue
		}
		if in.Table == Map {
			state.Changes[key], theirs = mergeMaps(in.stored, in.value, theirs)
			if !state.Changes[key].Equal(theirs) {
				state.Conflicts[key] = theirs
			}
		} else if merged, ok := in.merge(theirs); ok {
			state.Changes[key] = merged
		} else {
			state.Conflicts[key] = theirs
		}
	}
	return state
}

// mergeMaps gives two merges, which differ in whose entry wins where both changed one key.
func mergeMaps(base, mine, theirs drivers.Value) (mineWins, theirsWins drivers.Value) {
	patched := func(value drivers.Value, patch Values) drivers.Value {
		entries := MapOf(value)
		for key, text := range patch {
			if entries[key] = text.String(); !text.IsSet() {
				delete(entries, key)
			}
		}
		return MapValue(entries)
	}
	return patched(theirs, mapPatch(base, mine)), patched(mine, mapPatch(base, theirs))
}

func (in *Input) merge(theirs drivers.Value) (drivers.Value, bool) {
	switch {
	case in.Widget == Secret || drivers.IsMasked(in.stored) || drivers.IsMasked(theirs):
		return drivers.Value{}, false
	case in.Table != nil:
		return in.Table.merge(in.stored, in.value, theirs)
	case in.Widget == Editor && !in.value.IsEmpty() && !theirs.IsEmpty():
		lines := func(value drivers.Value) []string { return strings.Split(value.String(), "\n") }
		merged, ok := textdiff.Merge(lines(in.stored), lines(in.value), lines(theirs))
		return drivers.Text(strings.Join(merged, "\n")), ok
	}
	return drivers.Value{}, false
}

func (t *Table) merge(base, mine, theirs drivers.Value) (drivers.Value, bool) {
	var sides [3][]string
	// Rows go by their meaning, since a program that rewrites a JSON text changes the blanks of every row.
	items := map[string]string{}
	for i, value := range []drivers.Value{base, mine, theirs} {
		split, ok := t.split(value)
		if !ok {
			return drivers.Value{}, false
		}
		for _, item := range split {
			row := t.identity(item)
			sides[i], items[row] = append(sides[i], row), item
		}
	}
	rows, ok := textdiff.MergeRows(sides[0], sides[1], sides[2])
	merged := make([]string, len(rows))
	for i, row := range rows {
		merged[i] = items[row]
	}
	if !ok || (t == keyValues || t == commaPairs) && t.repeatsKey(merged, sides[1], sides[2]) {
		return drivers.Value{}, false
	}
	value, fault := t.join(merged, theirs)
	return value, fault == ""
}

// identity is the same for two items that mean the same.
func (t *Table) identity(item string) string {
	if t == harvesterDisks || t == harvesterNetworks {
		return canonicalJSON(item)
	}
	return item
}

// repeatsKey finds a key that the merge has more often than either side had.
func (t *Table) repeatsKey(merged, mine, theirs []string) bool {
	counts := func(items []string) map[string]int {
		keys := map[string]int{}
		for _, item := range items {
			keys[t.cells(item)[0]]++
		}
		return keys
	}
	inMine, inTheirs := counts(mine), counts(theirs)
	for key, n := range counts(merged) {
		if n > max(inMine[key], inTheirs[key]) {
			return true
		}
	}
	return false
}

func (in *Input) resolve(posted url.Values) {
	switch in.Conflict.Choice = posted.Get(in.Key() + ":resolve"); in.Conflict.Choice {
	case "mine":
	case "theirs":
		in.value, in.Errors, in.unread = in.Conflict.Theirs, nil, false
	default:
		in.Errors = appendNew(in.Errors, "Choose whose value to keep.")
	}
}
