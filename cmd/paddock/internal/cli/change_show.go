package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
)

var changeLayout = layout[*wire.StagedChange]{
	[]string{"ID", "TITLE", "STATE", "STEPS", "MACHINES", "PROPOSER", "AGE", "MESSAGE"},
	func(c *wire.StagedChange) []string {
		return []string{
			c.ID, clip(c.Title, 50), string(c.State), outOf(c.Steps.Succeeded, c.Steps.Total), strconv.Itoa(c.Summary.Machines), c.ProposedBy, age(c.CreatedAt), c.Message,
		}
	},
	func(c *wire.StagedChange) string { return c.ID },
}

var stepLayout = layout[wire.Step]{
	[]string{"STEP", "WAVE", "CONFIG", "POOLS", "MACHINES", "STATE", "MESSAGE"},
	func(step wire.Step) []string {
		return []string{strconv.Itoa(step.Number), step.Wave, step.Config, poolsOfStep(step), machinesOfStep(step), string(step.State), step.Message}
	},
	func(step wire.Step) string { return strconv.Itoa(step.Number) },
}

func poolsOfStep(step wire.Step) string {
	names := make([]string, len(step.Pools))
	for i, pool := range step.Pools {
		names[i] = pool.Cluster + "/" + pool.Pool + weightyRoles(pool.Roles)
	}
	return cmp.Or(strings.Join(names, ", "), "-")
}

func machinesOfStep(step wire.Step) string {
	machines := 0
	for _, pool := range step.Pools {
		machines += pool.Machines
	}
	return strconv.Itoa(machines)
}

// showChange prints all that an approver needs to know.
func (s *session) showChange(change *wire.StagedChange, flags outputFlags) error {
	if change.Plan != nil {
		defer s.printNotes(notesOf(severityWarning, change.Plan.Warnings, nowhere))
	}
	if flags.Output == formatName && change.ID == "" {
		return nil
	} else if flags.Output != formatTable {
		return newPrinter(s, flags, changeLayout).stream(change)
	}
	steps := change.Preview
	if change.ID != "" {
		list, err := s.api.Steps(change.ID).Take(s.ctx, "", 0)
		if err != nil {
			return failf(asFailure(err, nowhere).code, "%s is %s, but its steps cannot be read. %s", change.ID, change.State, inWords(err))
		}
		steps = list.Items
	}
	describeChange(s.out, change, steps)
	return nil
}

func describeChange(out *screen, change *wire.StagedChange, steps []wire.Step) {
	var approvers []string
	for _, approval := range change.Approvals {
		approvers = append(approvers, approval.By)
	}
	size, strategy := change.Summary, change.Strategy
	facts(out,
		"ID", change.ID, "Title", change.Title, "Reason", change.Reason, "Undoes", change.Undoes, "State", string(change.State), "Message", change.Message,
		"Proposed", "by "+change.ProposedBy+" at "+timestamp(change.CreatedAt), "Approved by", strings.Join(approvers, ", "), "Break glass", change.BreakGlass,
		"Not before", timeOr(change.NotBefore, ""), "Ended", timeOr(change.EndedAt, ""),
		"Replaces", fmt.Sprintf("%s in %s of %s", count(size.Machines, "machine"), count(size.Pools, "pool"), count(size.Clusters, "cluster")),
		"Pace", fmt.Sprintf("%s at once, each soaked for %s", count(strategy.MaxConcurrent, "step"), strategy.Soak),
		"On failure", fmt.Sprintf("%s, after %s or %s without progress", strategy.OnFailure, count(strategy.MaxFailedMachines, "failed machine"), strategy.Deadline))
	section(out, "Waves", []string{"NAME", "GATE", "OPENS", "STEPS"}, change.Waves, func(wave wire.WaveStatus) []string {
		return []string{wave.Name, cmp.Or(wave.Gate, "-"), timeOr(wave.OpensAt, "-"), shownCounts(wave.Steps)}
	})
	describeValues(out, steps)
	section(out, "Steps", stepLayout.header, steps, stepLayout.row)
}

// describeValues shows once what many steps have in common.
func describeValues(out *screen, steps []wire.Step) {
	var texts []string
	numbers := map[string][]int{}
	for _, step := range steps {
		var text strings.Builder
		lines := &screen{w: &text}
		if step.Action == wire.ActionCreate {
			lines.line("%s+ a new config", planIndent)
		}
		printPlan(lines, &wire.Plan{Changes: step.Changes, Drift: step.Drift})
		if numbers[text.String()] == nil {
			texts = append(texts, text.String())
		}
		numbers[text.String()] = append(numbers[text.String()], step.Number)
	}
	out.line("")
	out.line("Values:")
	for _, text := range texts {
		out.line("  %s:", shownSteps(numbers[text]))
		fmt.Fprint(out, text)
	}
}

// shownSteps writes rising numbers as in "Steps 1-3, 7".
func shownSteps(numbers []int) string {
	var runs []string
	for rest := numbers; len(rest) > 0; {
		length := 1
		for length < len(rest) && rest[length] == rest[0]+length {
			length++
		}
		runs = append(runs, strings.Join(slices.Compact([]string{strconv.Itoa(rest[0]), strconv.Itoa(rest[length-1])}), "-"))
		rest = rest[length:]
	}
	if len(numbers) == 1 {
		return "Step " + runs[0]
	}
	return "Steps " + strings.Join(runs, ", ")
}

func shownCounts(counts wire.StepCounts) string {
	var parts []string
	for _, state := range wire.StepStates() {
		if n := *counts.Of(state); n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", strings.ToLower(string(state))))
		}
	}
	return strings.Join(parts, ", ")
}

func timeOr(t time.Time, none string) string {
	if t.IsZero() {
		return none
	}
	return timestamp(t)
}
