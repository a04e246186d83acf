package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

var changeLayout = layout[*wire.StagedChange]{
	[]string{"ID", "TITLE", "STATE", "STEPS", "MACHINES", "PROPOSER", "AGE", "MESSAGE"},
	func(c *wire.StagedChange) []string {
		return []string{
			c.ID, clip(c.Title, 50), string(c.State), outOf(c.Steps.Succeeded, c.Steps.Total), machinesOfChange(c.Summary), c.ProposedBy, age(c.CreatedAt), c.Message,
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

// machinesOfChange counts those that it replaces, or else those that it adds and removes.
func machinesOfChange(size wire.ChangeSummary) string {
	return cmp.Or(strings.TrimSpace(ifAny(size.Added, fmt.Sprint("+", size.Added))+" "+ifAny(size.Removed, fmt.Sprint("-", size.Removed))), strconv.Itoa(size.Machines))
}

func ifAny(n int, text string) string {
	if n == 0 {
		return ""
	}
	return text
}

func machinesOfStep(step wire.Step) string {
	if edit := step.Pool; edit != nil {
		return fmt.Sprintf("%d -> %d", edit.From, edit.To)
	}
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
	size, strategy, canary := change.Summary, change.Strategy, "not held: an image that joins and sickens later costs machines"
	if change.Plan != nil && change.Plan.HeldCanary {
		canary = "held: each wave soaks one new machine before any old one goes"
	}
	facts(out,
		"ID", change.ID, "Title", change.Title, "Reason", change.Reason, "Undoes", change.Undoes, "State", string(change.State), "Message", change.Message,
		"Proposed", "by "+change.ProposedBy+" at "+timestamp(change.CreatedAt), "Approved by", strings.Join(approvers, ", "), "Break glass", change.BreakGlass,
		"Not before", timeOr(change.NotBefore, ""), "Ended", timeOr(change.EndedAt, ""),
		"Replaces", ifAny(size.Machines, fmt.Sprintf("%s in %s of %s", core.Count(size.Machines, "machine"), core.Count(size.Pools, "pool"), core.Count(size.Clusters, "cluster"))),
		"Adds", ifAny(size.Added, core.Count(size.Added, "machine")), "Removes", ifAny(size.Removed, core.Count(size.Removed, "machine")), "Canary", ifAny(size.Machines, canary),
		"Pace", fmt.Sprintf("%s at once, each soaked for %s", core.Count(strategy.MaxConcurrent, "step"), strategy.Soak),
		"On failure", fmt.Sprintf("%s, after %s or %s without progress", strategy.OnFailure, core.Count(strategy.MaxFailedMachines, "failed machine"), strategy.Deadline))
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
		printStep(&screen{w: &text}, step)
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

func printStep(to *screen, step wire.Step) {
	switch edit := step.Pool; {
	case edit == nil:
		if step.Action == wire.ActionCreate {
			to.line("%s+ a new config", planIndent)
		}
		printPlan(to, &wire.Plan{Changes: step.Changes, Drift: step.Drift})
	case step.Action == wire.ActionRemove:
		to.line("%s- pool %s, whose %s will be deleted", planIndent, subjectOf(step), core.Count(edit.From, "machine"))
	case step.Action == wire.ActionAdd:
		to.line("%s+ pool %s, with %s of %s", planIndent, subjectOf(step), core.Count(edit.To, "machine"), step.Config)
		for _, key := range slices.Sorted(maps.Keys(edit.Labels)) {
			to.line("%s+ label %s=%s", planIndent, key, edit.Labels[key])
		}
		for _, taint := range edit.Taints {
			to.line("%s+ taint %s:%s", planIndent, strings.TrimSuffix(taint.Key+"="+taint.Value, "="), taint.Effect)
		}
	default:
		to.line("%s~ pool %s: %d -> %s", planIndent, subjectOf(step), edit.From, core.Count(edit.To, "machine"))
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
