package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/document"
)

type rolloutRuleCommands struct {
	collectionCommands
	Openings listOpenings `cmd:"" help:"List the next times at which a rule lets steps start."`
}

type listOpenings struct {
	oneEntry
	outputFlags
}

var openingLayout = layout[wire.Opening]{
	[]string{"FROM", "UNTIL"},
	func(opening wire.Opening) []string {
		return []string{timestamp(opening.From), timeOr(opening.Until, "-")}
	},
	func(opening wire.Opening) string { return timestamp(opening.From) },
}

func (c *listOpenings) Run(s *session) error {
	openings, err := s.api.Openings(s.ctx, c.Name)
	if err != nil {
		return err
	}
	return newPrinter(s, c.outputFlags, openingLayout).list(wire.List[wire.Opening]{Items: openings})
}

func windowsCell(windows *document.Node) string {
	return eachCell(windows, "always", func(w *document.Node) string {
		return fmt.Sprintf("%s %s for %s (%s)", cellOr("daily")(w.Get("days")), cell(w.Get("start")), cell(w.Get("duration")), cell(w.Get("timeZone")))
	})
}

func freezesCell(freezes *document.Node) string {
	return eachCell(freezes, "-", func(f *document.Node) string { return cell(f.Get("from")) + " to " + cell(f.Get("until")) })
}

func eachCell(list *document.Node, none string, show func(*document.Node) string) string {
	var parts []string
	for _, item := range cmp.Or(list, document.NewList()).Items {
		parts = append(parts, show(item))
	}
	return cmp.Or(strings.Join(parts, "; "), none)
}
