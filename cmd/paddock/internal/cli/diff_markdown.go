package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// The limits keep a plan within the 65,536 characters of a comment on GitHub.
const mostPlanBytes, mostWarningBytes = 50_000, 10_000

// printMarkdown puts all text of users' in code blocks, where it can be no link, mention or HTML.
func (c *comparison) printMarkdown(to *screen, staged bool) {
	all := slices.Concat(c.changed, c.pruned)
	var counts []string
	for _, action := range []wire.Action{wire.ActionCreate, wire.ActionUpdate, wire.ActionDelete} {
		if n := len(where(all, func(config *wire.MachineConfig) bool { return config.Plan.Action == action })); n > 0 {
			counts = append(counts, fmt.Sprintf("%d to %s", n, action))
		}
	}
	to.line("### Machine configs: %s", cmp.Or(strings.Join(counts, ", "), "no change"))

	var pools []wire.PoolUse
	for _, config := range all {
		pools = append(pools, config.Plan.Replaces...)
	}
	switch {
	case len(pools) > 0 && staged:
		paragraph(to, "**This replaces %s,** as a staged change.", machinesInPools(pools))
	case len(pools) > 0:
		paragraph(to, "**This replaces %s.**", machinesInPools(pools))
	case len(all) > 0:
		paragraph(to, "This replaces no machine.")
	}
	if c.uncompared > 0 {
		paragraph(to, "%s", c.onSecrets())
	}

	// What matters most comes first, in case the rest is cut.
	harmless := where(c.changed, func(config *wire.MachineConfig) bool { return len(config.Plan.Replaces) == 0 })
	var plans strings.Builder
	for _, config := range slices.Concat(replacing(c.changed), c.pruned, harmless) {
		printConfigPlan(&screen{w: &plans}, config)
	}
	var lines, warnings []string
	for line := range strings.Lines(plans.String()) {
		lines = append(lines, markFirst(strings.TrimSuffix(line, "\n")))
	}
	for _, warning := range slices.Concat(c.spared, c.warnings) {
		warnings = append(warnings, "- "+oneLine(warning.String()))
	}
	codeBlock(to, "diff", lines, mostPlanBytes)
	codeBlock(to, "text", warnings, mostWarningBytes)
}

func paragraph(to *screen, format string, args ...any) {
	to.line("")
	to.line(format, args...)
}

// markFirst moves a plan's mark to the first column, where a diff is coloured by it.
func markFirst(line string) string {
	text := strings.TrimLeft(line, " ")
	return strings.Replace(text[:1], "~", "!", 1) + line[:len(line)-len(text)] + text[1:]
}

// codeBlock takes lines that each begin with a mark, so that none can close the block.
func codeBlock(to *screen, language string, lines []string, room int) {
	if len(lines) == 0 {
		return
	}
	paragraph(to, "```%s", language)
	left := 0
	for _, line := range lines {
		if room -= len(line) + 1; room < 0 {
			left++
		} else {
			to.line("%s", line)
		}
	}
	to.line("```")
	if left > 0 {
		paragraph(to, "**Left out for length: %s.** Run `paddock diff` to see all of it.", core.Count(left, "line"))
	}
}
