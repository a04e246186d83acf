package web

import (
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/web/internal/form"
)

// change is one value before and after.
type change struct {
	Name, Label string
	From, To    drivers.Value
	// Before and After are set for texts of several lines.
	Before, After *excerpt
}

// excerpt is the lines of a text that differ from another's, between a few that do not.
type excerpt struct{ Above, Differs, Below string }

func newChange(driver *drivers.Driver, name string, from, to drivers.Value) change {
	c := change{Name: name, From: from, To: to}
	if field := driver.Field(name); field != nil {
		c.Label = field.Label
	}
	before, after := form.Lines(from.String()), form.Lines(to.String())
	if len(before) > 1 && len(after) > 1 {
		head, tail := form.Shared(before, after)
		if head < max(len(before), len(after)) {
			c.Before, c.After = excerptOf(before, head, tail), excerptOf(after, head, tail)
		}
	}
	return c
}

func excerptOf(lines []string, head, tail int) *excerpt {
	const context = 3
	end := len(lines) - tail
	e := &excerpt{
		strings.Join(lines[max(0, head-context):head], ""), strings.Join(lines[head:end], ""), strings.Join(lines[end:end+min(tail, context)], ""),
	}
	if head > context {
		e.Above = "…\n" + e.Above
	}
	if tail > context {
		e.Below += "…"
	}
	return e
}

func changesOf(driver *drivers.Driver, changes []wire.Change) []change {
	shown := make([]change, len(changes))
	for i, c := range changes {
		shown[i] = newChange(driver, c.Field, c.From, c.To)
	}
	return shown
}
