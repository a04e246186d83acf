package store

import (
	"slices"
	"strconv"
	"strings"
)

// rowSet is one way of writing rows to a table. Rows are held back and inserted together,
// because PostgreSQL takes longer to start a statement than to insert a row.
type rowSet struct {
	table   string
	columns []column
	// onConflict makes the rows updates. Unlike a join, that cannot be given a bad plan.
	onConflict string
}

// column has its type as PostgreSQL names it.
type column struct{ name, kind string }

var (
	configColumns = []column{
		{"id", "text"}, {"uid", "text"}, {"version", "bigint"}, {"namespace", "text"}, {"driver", "text"}, {"state", "text"},
		{"unseen", "boolean"}, {"waiting_since", "bigint"}, {"search", "text"}, {"sealed", "bytea"},
	}
	// A random name that is taken fails, and is drawn again.
	newConfigs = &rowSet{table: "configs", columns: configColumns}
	// A wait keeps its start, and an empty search keeps the stored one.
	changedConfigs = &rowSet{table: "configs", columns: configColumns, onConflict: `
		ON CONFLICT (id) DO UPDATE SET version = excluded.version, state = excluded.state, unseen = excluded.unseen, sealed = excluded.sealed,
		waiting_since = CASE WHEN excluded.waiting_since IS NOT NULL THEN COALESCE(configs.waiting_since, excluded.waiting_since) END,
		search = COALESCE(NULLIF(excluded.search, ''), configs.search)`}
	newTerms     = &rowSet{table: "config_terms", columns: []column{{"term", "bigint"}, {"config_id", "text"}}}
	newRevisions = &rowSet{table: "revisions", columns: []column{{"config_uid", "text"}, {"generation", "bigint"}, {"sealed", "bytea"}}}
	newEvents    = &rowSet{table: "events", columns: []column{
		{"sequence", "bigint"}, {"time", "bigint"}, {"type", "text"}, {"namespace", "text"}, {"name", "text"},
		{"actor", "text"}, {"entrance", "text"}, {"request_id", "text"}, {"body", "text"}, {"consented", "boolean"}, {"team", "text"},
	}}

	rowSets = []*rowSet{newConfigs, changedConfigs, newTerms, newRevisions, newEvents, savedChanges, newPlaces, savedSteps, savedEdits, savedPools, newPoolTerms}
)

// insert holds back a row, whose values are in the order of the set's columns.
func (t *transaction) insert(set *rowSet, values ...any) {
	t.rows[set] = append(t.rows[set], values...)
	t.changed = true
}

// queueRows puts the rows that were held back behind the statements so far.
func (t *transaction) queueRows() {
	for _, set := range rowSets {
		if values := t.rows[set]; len(values) > 0 {
			t.statements = append(t.statements, t.dialect.insertRows(set, values)...)
		}
	}
	clear(t.rows)
}

// insertSQL gives an INSERT whose source has a parameter for each column, each as spell writes it.
func (set *rowSet) insertSQL(source string, spell func(parameter string, c column) string) string {
	names, parameters := make([]string, len(set.columns)), make([]string, len(set.columns))
	for i, c := range set.columns {
		names[i], parameters[i] = c.name, spell("$"+strconv.Itoa(i+1), c)
	}
	return "INSERT INTO " + set.table + " (" + strings.Join(names, ", ") + ") " + source + "(" + strings.Join(parameters, ", ") + ")" + set.onConflict
}

func (*sqlite) insertRows(set *rowSet, values []any) (statements []statement) {
	sql := set.insertSQL("VALUES ", func(parameter string, _ column) string { return parameter })
	for row := range slices.Chunk(values, len(set.columns)) {
		statements = append(statements, newStatement(sql, row...))
	}
	return statements
}

// maxInsertedRows keeps a statement of the largest configs well below PostgreSQL's limit of 1 GB.
const maxInsertedRows = 256

func (*postgres) insertRows(set *rowSet, values []any) (statements []statement) {
	sql := set.insertSQL("SELECT * FROM unnest", func(parameter string, c column) string { return parameter + "::" + c.kind + "[]" })
	width := len(set.columns)
	for rows := range slices.Chunk(values, maxInsertedRows*width) {
		arrays := make([]any, width)
		for i, c := range set.columns {
			arrays[i] = arrayOf[c.kind](rows[i:], width)
		}
		statements = append(statements, statement{sql, arrays, sizeOf(rows)})
	}
	return statements
}

// arrayOf makes typed arrays, which the driver can also send where a pooler hides the parameters' types.
var arrayOf = map[string]func(values []any, step int) any{
	"text": every[string], "bigint": every[int64], "boolean": every[bool], "bytea": every[[]byte],
}

// every takes the first value and each that is a step further on. A nil becomes a NULL.
func every[T any](values []any, step int) any {
	array := make([]*T, 0, len(values)/step+1)
	for i := 0; i < len(values); i += step {
		if values[i] == nil {
			array = append(array, nil)
		} else {
			array = append(array, new(values[i].(T)))
		}
	}
	return array
}
