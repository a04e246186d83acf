package web

import (
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/textdiff"
)

// difference is one value before and after.
type difference struct {
	Name, Label string
	From, To    drivers.Value
	// Lines is set where both are lists, or texts of several lines.
	Lines []textdiff.Line
}

func newDifference(driver *drivers.Driver, name string, from, to drivers.Value) difference {
	c := difference{Name: name, From: from, To: to, Lines: diffOf(from, to)}
	if field := driver.Field(name); field != nil {
		c.Label = field.Label
	}
	return c
}

func changesOf(driver *drivers.Driver, changes []wire.Change) []difference {
	shown := make([]difference, len(changes))
	for i, c := range changes {
		shown[i] = newDifference(driver, c.Field, c.From, c.To)
	}
	return shown
}

func changesOfDrift(driver *drivers.Driver, drift []wire.Drift) []difference {
	shown := make([]difference, len(drift))
	for i, d := range drift {
		shown[i] = newDifference(driver, d.Field, d.Desired, d.Actual)
	}
	return shown
}

// skipped stands for a run of lines that are the same in both texts.
const skipped textdiff.Kind = "skipped"

// diffOf gives every line that differs, between a few that do not. It gives nil for values that are better seen whole.
func diffOf(from, to drivers.Value) (shown []textdiff.Line) {
	const context = 3
	before, after := linesOf(from), linesOf(to)
	if before == "" || after == "" || before == after || drivers.IsMasked(from) || drivers.IsMasked(to) || !strings.Contains(before+after, "\n") {
		return nil
	}
	lines := textdiff.Lines(before, after)
	near := make([]bool, len(lines))
	for i, line := range lines {
		for j := max(0, i-context); line.Kind != textdiff.Kept && j <= min(i+context, len(lines)-1); j++ {
			near[j] = true
		}
	}
	for i, line := range lines {
		if near[i] {
			shown = append(shown, textdiff.Line{Kind: line.Kind, Text: strings.TrimSuffix(line.Text, "\r")})
		} else if i == 0 || near[i-1] {
			shown = append(shown, textdiff.Line{Kind: skipped, Text: "…"})
		}
	}
	return shown
}

func linesOf(value drivers.Value) string {
	if value.Type() == drivers.TypeList {
		return strings.Join(value.Items(), "\n")
	}
	return value.String()
}

// briefChange is a change as the audit log shows it. A long line loses only what both sides have in common.
func briefChange(c wire.Change) difference {
	brief := difference{Name: c.Field, From: c.From, To: c.To, Lines: diffOf(c.From, c.To)}
	if c.From.Type() != drivers.TypeString || c.To.Type() != drivers.TypeString {
		return brief
	}
	from, to := []rune(c.From.String()), []rune(c.To.String())
	head, tail, most := 0, 0, min(len(from), len(to))
	for head < most && from[head] == to[head] {
		head++
	}
	for head+tail < most && from[len(from)-1-tail] == to[len(to)-1-tail] {
		tail++
	}
	brief.From, brief.To = elide(from, head, tail), elide(to, head, tail)
	return brief
}

// elide shortens the first head and the last tail characters of a text.
func elide(text []rune, head, tail int) drivers.Value {
	const context = 40
	start, end := "", ""
	if tail > 2*context {
		text, end = text[:len(text)-tail+context], "…"
	}
	if head > 2*context {
		text, start = text[head-context:], "…"
	}
	return drivers.Text(start + string(text) + end)
}
