package form

import (
	"encoding/json"
	"strings"
	"unicode"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/machineconfig"
)

// Records edits a list of objects, with a column for each member. Its value holds each row as a JSON list of cells.
func Records(noun string, columns ...Column) *Table {
	cells := func(item string) []string {
		texts := make([]string, len(columns))
		_ = json.Unmarshal([]byte(item), &texts) // recordOf made it
		return texts
	}
	return &Table{noun, columns, splitList, cells, func(cells []string, _ string) (string, string) { return recordOf(cells), "" }, joinList, true}
}

func recordOf(cells []string) string {
	text, _ := json.Marshal(cells) // strings always encode
	return string(text)
}

func (in *Input) holdsRecords() bool { return in.Table != nil && in.Table.records }

// node gives the input's value as a document holds it.
func (in *Input) node() *document.Node {
	if !in.holdsRecords() || !in.value.IsSet() {
		return machineconfig.NodeOf(in.value)
	}
	objects := document.NewList()
	for _, item := range in.value.Items() {
		object := document.NewMap()
		for i, text := range in.Table.cells(item) {
			column, value := in.Table.Columns[i], drivers.Text(text)
			if column.Words {
				value = drivers.List(strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })...)
			}
			if !value.IsEmpty() {
				object = object.With([]string{column.Member}, machineconfig.NodeOf(value))
			}
		}
		objects.Items = append(objects.Items, object)
	}
	return objects
}

// valueIn undoes node.
func (in *Input) valueIn(node *document.Node) drivers.Value {
	if !in.holdsRecords() {
		return valueOf(node)
	}
	var items []string
	for _, object := range node.Items {
		cells := make([]string, len(in.Table.Columns))
		for i, column := range in.Table.Columns {
			member := object.Get(column.Member)
			if cells[i], _ = member.Scalar(); column.Words && !member.IsNull() {
				cells[i] = strings.Join(valueOf(member).Items(), ", ")
			}
		}
		items = append(items, recordOf(cells))
	}
	return drivers.List(items...)
}
