package cli

import (
	"encoding/json"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/document"
)

const (
	formatTable = "table"
	formatJSON  = "json"
	formatYAML  = "yaml"
	formatName  = "name"

	formatMarkdown = "markdown"
)

type outputFlags struct {
	Output    string `short:"o" enum:"table,json,yaml,name" default:"table" help:"table, json, yaml or name."`
	NoHeaders bool   `help:"Leave out the table's first line."`
}

// dataFlags are for what has no names to list.
type dataFlags struct {
	Output string `short:"o" enum:"text,json,yaml" default:"text" help:"text, json or yaml."`
}

func isData(format string) bool { return format == formatJSON || format == formatYAML }

// layout says how items of one type are shown.
type layout[T any] struct {
	header []string
	row    func(T) []string
	name   func(T) string
}

// printer prints items of one type, at once or as they come.
type printer[T any] struct {
	layout[T]
	outputFlags
	s       *session
	table   table
	started bool
}

func newPrinter[T any](s *session, flags outputFlags, shape layout[T]) *printer[T] {
	return &printer[T]{layout: shape, outputFlags: flags, s: s, table: table{screen: s.out}}
}

// list prints JSON and YAML as the API gives a list.
func (p *printer[T]) list(list wire.List[T]) error {
	if isData(p.Output) {
		return p.s.printData(p.Output, list)
	}
	if len(list.Items) == 0 && p.Output == formatTable {
		p.s.log.line("Nothing found.")
	}
	err := p.stream(list.Items...)
	if list.NextCursor != "" {
		p.s.log.line("There is more: add --cursor %s", list.NextCursor)
	}
	return err
}

// named prints one object if one was asked for, and otherwise a list, however many were found.
func (p *printer[T]) named(items []T, asked int) error {
	if asked > 1 && isData(p.Output) {
		return p.list(wire.List[T]{Items: append([]T{}, items...)})
	}
	return p.stream(items...)
}

// stream prints JSON and YAML as one document for each item.
func (p *printer[T]) stream(items ...T) error {
	var rows [][]string
	for _, item := range items {
		switch p.Output {
		case formatName:
			p.s.out.line("%s", p.name(item))
		case formatTable:
			if !p.started && !p.NoHeaders {
				rows = append(rows, p.header)
			}
			rows = append(rows, p.row(item))
		default:
			if p.started && p.Output == formatYAML {
				p.s.out.line("---")
			}
			if err := p.s.printData(p.Output, item); err != nil {
				return err
			}
		}
		p.started = true
	}
	p.table.print(rows...)
	return p.s.out.err
}

func (s *session) printData(format string, value any) error {
	if format == formatJSON {
		encoder := json.NewEncoder(s.out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	}
	node, err := nodeOf(value)
	if err != nil {
		return failf(exitTrouble, "This cannot be printed as YAML (%v). Use -o json, or --limit.", err)
	}
	return document.WriteYAML(s.out, node)
}

func nodeOf(value any) (node *document.Node, _ error) {
	data, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(data, &node)
	}
	return node, err
}
