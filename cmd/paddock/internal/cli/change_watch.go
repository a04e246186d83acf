package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// watchChange follows a change to its end, and prints how it then stands.
func (s *session) watchChange(id string, timeout time.Duration, flags outputFlags) error {
	ctx, stop := s.waiting(timeout)
	defer stop()
	w := &changeWatch{s: s, ctx: ctx, start: time.Now(), said: map[int]string{}}
	change, err := s.api.AwaitChange(ctx, id, w.show)
	if s.log.status(); change != nil {
		if err := newPrinter(s, flags, changeLayout).stream(change); err != nil {
			return err
		}
	}
	switch _, stopped := errors.AsType[*client.StoppedError](err); {
	case stopped:
		return &failure{code: exitStuck, message: fmt.Sprintf("%s is %s. %s", id, change.State, change.Message), hints: []string{adviceOnChange(change)}}
	case err == nil || ctx.Err() == nil:
		return err
	case errors.Is(ctx.Err(), context.Canceled):
		return failf(exitInterrupted, "Stopped watching, which leaves the change as it is. paddock changes pause %s starts no more steps.", id)
	default:
		return failf(exitTimeout, "%s had not ended after %s. Only the watch has stopped.", id, timeout)
	}
}

// changeWatch prints a line for each turn that a change or a step takes. Under those, a terminal shows how it stands now.
type changeWatch struct {
	s     *session
	ctx   context.Context
	start time.Time
	// counts are as they were when the steps that have ended were last read.
	counts   wire.StepCounts
	underWay []wire.Step
	// said holds the last line about each step by its number, and under 0 that about the change.
	said   map[int]string
	warned bool
}

func (w *changeWatch) show(change *wire.StagedChange, trouble error) {
	if trouble == nil {
		trouble = w.readSteps(change)
	}
	if trouble != nil && !w.warned && w.ctx.Err() == nil {
		w.s.log.line("warning: %s Still trying.", inWords(trouble))
	}
	w.warned = trouble != nil
	if w.say(0, fmt.Sprintf("%s. %s", change.State, change.Message)) && change.State != wire.ChangeRunning {
		w.s.hint(adviceOnChange(change))
	}
	w.s.log.status(drawChange(change, w.underWay, time.Since(w.start))...)
}

func (w *changeWatch) readSteps(change *wire.StagedChange) error {
	first := w.counts.Total == 0
	states := slices.DeleteFunc(wire.StepStates(), func(state wire.StepState) bool {
		return state == wire.StepWaiting || !state.UnderWay() && change.Steps == w.counts
	})
	list, err := w.s.api.Steps(change.ID, states...).Take(w.ctx, "", 0)
	if err != nil {
		return err
	}
	w.counts, w.underWay = change.Steps, nil
	for _, step := range list.Items {
		line := fmt.Sprintf("Step %d (%s) is %s. %s", step.Number, subjectOf(step), step.State, step.Message)
		if first && (step.State == wire.StepSucceeded || step.State == wire.StepSkipped) {
			w.said[step.Number] = line // it is no news
		}
		if w.say(step.Number, line); step.State.UnderWay() {
			w.underWay = append(w.underWay, step)
		}
	}
	return nil
}

func (w *changeWatch) say(number int, line string) (isNew bool) {
	if isNew = w.said[number] != line; isNew {
		w.said[number] = line
		w.s.log.line("%s %s", timestamp(time.Now()), line)
	}
	return isNew
}

func subjectOf(step wire.Step) string {
	if len(step.Pools) == 0 {
		return step.Config
	}
	return step.Pools[0].Cluster + "/" + step.Pools[0].Pool
}

// drawChange gives a headline that can stand alone, a bar for each wave, and one for each step under way.
func drawChange(change *wire.StagedChange, underWay []wire.Step, elapsed time.Duration) []string {
	var rows [][]string
	for _, wave := range change.Waves {
		n, gate := wave.Steps, ""
		if wave.Gate != "" {
			gate = ", behind a gate"
		}
		rows = append(rows, []string{wave.Name, bar(n.Total, n.Succeeded+n.Skipped, n.Rolling+n.Soaking, n.Undoing+n.Undone+n.Failed+n.Stale), shownCounts(n) + gate})
		for _, step := range underWay {
			if step.Wave == wave.Name {
				rows = append(rows, drawStep(step))
			}
		}
	}
	var text strings.Builder
	lines := &screen{w: &text}
	lines.line("%s after %s, %d of %s done: %s", change.State, elapsed.Round(time.Second), change.Steps.Succeeded+change.Steps.Skipped, core.Count(change.Steps.Total, "step"), change.Title)
	lines.table("  ", rows...)
	return strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
}

func drawStep(step wire.Step) []string {
	var machines wire.MachineCounts
	for _, pool := range step.Pools {
		machines = machines.Plus(*cmp.Or(pool.Progress, &wire.MachineCounts{}))
	}
	text := fmt.Sprintf("%s, %s", step.State, shownProgress(machines))
	switch {
	case step.WaitsFor == wire.WaitsForSoak:
		text = fmt.Sprintf("%s, %s to go", step.State, max(0, time.Until(step.WaitsUntil)).Round(time.Second))
	case step.Pool != nil:
		text = fmt.Sprintf("%s, %s machines, %d ready", step.State, machinesOfStep(step), machines.Ready)
	}
	return []string{"  " + subjectOf(step), bar(machines.Desired, machines.UpToDate, machines.Starting, 0), text}
}

// bar rounds so that one in trouble or under way always shows, and only what is done whole fills it.
func bar(total, done, busy, troubled int) string {
	const width = 20
	total = max(total, 1)
	troubled = min(width, (troubled*width+total-1)/total)
	busy = min(width-troubled, (busy*width+total-1)/total)
	done = min(width-troubled-busy, done*width/total)
	return strings.Repeat("█", done) + strings.Repeat("▒", busy) + strings.Repeat("!", troubled) + strings.Repeat("·", width-done-busy-troubled)
}
