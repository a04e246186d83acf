package form

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/drivers"
)

// Row is one item of a list.
type Row struct {
	Input *Input
	// Index is its place among the input's rows.
	Index int
	// From numbers, from 1, the shown item that the row was drawn from. It is 0 in a new row.
	From   int
	Cells  []Cell
	Locked bool
}

// Cell is one control of a Row.
type Cell struct {
	Column
	// Key names the control in a page.
	Key  string
	Text string
}

// Multiline reports whether the cell needs a text area, to keep its line ends.
func (c Cell) Multiline() bool { return hasLineEnd(c.Text) }

// Options gives a select's values, among them the present one.
func (c Cell) Options() []string { return withValue(c.Allowed, c.Text) }

// BlankRow gives a row to fill in.
func (in *Input) BlankRow() Row { return in.row(0, make([]string, len(in.Table.Columns))) }

// ShownRows gives the rows to draw. An empty list that matters has one to fill in.
func (in *Input) ShownRows() []Row {
	if len(in.Rows) == 0 && !in.Locked && (in.Required || in.Group == drivers.MainGroup) {
		return []Row{in.BlankRow()}
	}
	return in.Rows
}

func (in *Input) row(from int, texts []string) Row {
	row := Row{Input: in, Index: len(in.Rows), From: from, Locked: in.Locked || from > 0 && slices.Contains(in.LockedKeys, texts[0])}
	for i, column := range in.Table.Columns {
		row.Cells = append(row.Cells, Cell{column, in.cellKey(i), texts[i]})
	}
	return row
}

func (in *Input) cellKey(column int) string { return in.Key() + ":" + strconv.Itoa(column) }

func (in *Input) hasBlankRow() bool {
	return slices.ContainsFunc(in.Rows, func(row Row) bool { return row.From == 0 })
}

func (in *Input) showRows() {
	items, _ := in.Table.split(in.shown)
	for i, item := range items {
		cells := in.Table.cells(item)
		for j := range cells {
			cells[j] = asSent(cells[j])
		}
		in.Rows = append(in.Rows, in.row(i+1, cells))
	}
}

func (in *Input) readRows(posted url.Values) {
	shown, _ := in.Table.split(in.shown)
	var items []string
	var fault string
	in.Rows = nil
	for i, from := range posted[in.Key()+":from"] {
		if posted.Get("remove") == in.Key()+":"+strconv.Itoa(i) {
			continue
		}
		texts := make([]string, len(in.Table.Columns))
		for column := range texts {
			if sent := posted[in.cellKey(column)]; i < len(sent) {
				texts[column] = lineFeeds(sent[i])
			}
		}
		old, before := "", make([]string, len(texts))
		number, _ := strconv.Atoi(from)
		if number < 1 || number > len(shown) {
			number = 0
		} else {
			old = shown[number-1]
			before = in.Table.cells(old)
		}
		in.Rows = append(in.Rows, in.row(number, texts))

		switch cells := in.editedCells(before, texts); {
		case number > 0 && slices.Equal(cells, before):
			items = append(items, old)
		case strings.Join(cells, "") != "":
			item, wrong := in.Table.item(cells, old)
			if items = append(items, item); wrong != "" && fault == "" {
				fault = "Row " + strconv.Itoa(len(in.Rows)) + ": " + wrong
			}
		}
	}
	switch stored, ok := in.Table.split(in.stored); {
	case fault != "" || slices.Equal(items, shown):
	case ok && slices.Equal(items, stored): // an earlier change is undone
		in.value = in.stored
	default:
		in.value, fault = in.Table.join(items, in.shown)
	}
	if fault != "" {
		in.refuse(fault)
	}
}

// editedCells gives a row's texts, with each that was left alone exactly as it was before.
func (in *Input) editedCells(before, texts []string) []string {
	cells := slices.Clone(before)
	for i, text := range texts {
		if text != asSent(before[i]) {
			cells[i] = withLineEndsOf(before[i], text)
			in.warnOfBlanks(text)
		}
	}
	return cells
}
