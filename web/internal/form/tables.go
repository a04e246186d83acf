package form

import (
	"maps"
	"slices"
	"strings"

	"github.com/paddock/paddock/drivers"
)

// Table is a way to take a value apart into rows, and to put it together again.
type Table struct {
	// Noun is what one row is called.
	Noun    string
	Columns []Column

	// split gives a value's items, or false if rows cannot hold it.
	split func(drivers.Value) ([]string, bool)
	cells func(item string) []string
	// item makes an item, from old unless that is empty. It and join may give a fault instead.
	item func(cells []string, old string) (string, string)
	join func(items []string, old drivers.Value) (drivers.Value, string)
	// records is set in a Table of Records.
	records bool
}

// Column describes one cell of each row.
type Column struct {
	Label, Example string
	// Allowed makes the cell a select.
	Allowed []string
	// Long cells get more room.
	Number, Long bool

	// Member is its key in an object. There a literal goes without quotes, and Words are a list.
	Member         string
	Words, literal bool
}

var (
	oneColumn   = []Column{{Label: "Value"}}
	keyAndValue = []Column{{Label: "Key"}, {Label: "Value"}}

	list      = &Table{"item", oneColumn, splitList, wholeItem, wholeCell, joinList, false}
	commaList = &Table{"item", oneColumn, splitCommas(1), wholeItem, wholeCell, joinCommas, false}
	keyValues = Pairs("pair", keyAndValue...)

	commaPairs = &Table{"pair", keyAndValue, splitCommas(2), cutAt(","), func(cells []string, _ string) (string, string) {
		if strings.Contains(cells[0]+cells[1], ",") {
			return "", "the driver splits at commas, so neither a key nor a value can hold one."
		}
		return pairOf(cells, ",")
	}, joinCommas, false}

	// Map edits a MapValue, which a document holds as an object.
	Map = &Table{"pair", keyAndValue, splitList, cutAt("="), keyValues.item, joinMap, false}
)

// Pairs edits a list whose items are each first=second.
func Pairs(noun string, columns ...Column) *Table {
	item := func(cells []string, _ string) (string, string) { return pairOf(cells, "=") }
	return &Table{noun, columns, splitList, cutAt("="), item, joinList, false}
}

// Tuples edits a list whose items are each a cell for every column, parted by "=".
func Tuples(noun string, columns ...Column) *Table {
	cells := func(item string) []string {
		return append(strings.Split(item, "="), make([]string, len(columns))...)[:len(columns)]
	}
	item := func(cells []string, _ string) (string, string) {
		if slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, "=") }) {
			return "", "no box can hold =. Remove it."
		}
		return pairOf([]string{cells[0], strings.Join(cells[1:], "=")}, "=")
	}
	return &Table{noun, columns, splitList, cells, item, joinList, false}
}

func tableOf(field *drivers.Field) *Table {
	switch {
	case field.Control == drivers.ControlKeyValues:
		return keyValues
	case field.Type == drivers.TypeList:
		return list
	}
	return map[drivers.Control]*Table{
		drivers.ControlCommaList: commaList, drivers.ControlCommaPairs: commaPairs,
		drivers.ControlHarvesterDisks: harvesterDisks, drivers.ControlHarvesterNetworks: harvesterNetworks,
	}[field.Control]
}

func splitList(value drivers.Value) ([]string, bool) { return value.Items(), true }

func splitCommas(perItem int) func(drivers.Value) ([]string, bool) {
	return func(value drivers.Value) (items []string, ok bool) {
		if value.IsEmpty() {
			return nil, true
		}
		words := strings.Split(value.String(), ",")
		for chunk := range slices.Chunk(words, perItem) {
			items = append(items, strings.Join(chunk, ","))
		}
		return items, len(words)%perItem == 0
	}
}

func wholeItem(item string) []string { return []string{item} }

func wholeCell(cells []string, _ string) (string, string) { return cells[0], "" }

func cutAt(separator string) func(string) []string {
	return func(item string) []string {
		key, value, _ := strings.Cut(item, separator)
		return []string{key, value}
	}
}

func pairOf(cells []string, separator string) (string, string) {
	switch {
	case cells[0] == "":
		return "", "fill in the first box, or remove the row."
	case strings.Contains(cells[0], separator):
		return "", "the first box cannot hold " + separator + ". Put what follows it in the second."
	}
	return cells[0] + separator + cells[1], ""
}

func joinList(items []string, _ drivers.Value) (drivers.Value, string) {
	if len(items) == 0 {
		return drivers.Value{}, ""
	}
	return drivers.List(items...), ""
}

func joinCommas(items []string, _ drivers.Value) (drivers.Value, string) {
	if len(items) == 0 {
		return drivers.Value{}, ""
	}
	return drivers.Text(strings.Join(items, ",")), ""
}

func joinMap(items []string, _ drivers.Value) (drivers.Value, string) {
	entries := MapOf(drivers.List(items...))
	if len(entries) < len(items) {
		return drivers.Value{}, "Two rows have the same key. Remove one."
	}
	return MapValue(entries), ""
}

// MapValue holds a map, whose keys have no "=", as one value.
func MapValue(entries map[string]string) drivers.Value {
	var items []string
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		items = append(items, key+"="+entries[key])
	}
	value, _ := joinList(items, drivers.Value{})
	return value
}

// MapOf undoes MapValue.
func MapOf(value drivers.Value) map[string]string {
	entries := map[string]string{}
	for _, item := range value.Items() {
		key, text, _ := strings.Cut(item, "=")
		entries[key] = text
	}
	return entries
}

// mapPatch gives the keys that differ, with an unset value for each that has gone.
func mapPatch(before, after drivers.Value) Values {
	old, patch := MapOf(before), Values{}
	for key := range old {
		patch[key] = drivers.Value{}
	}
	for key, text := range MapOf(after) {
		patch[key] = drivers.Text(text)
		if was, found := old[key]; found && was == text {
			delete(patch, key)
		}
	}
	return patch
}
