package web

import (
	"strings"

	"github.com/paddock/paddock/client/wire"
)

// bar is a row of coloured parts. It is drawn as SVG, since the pages allow no inline style.
type bar struct {
	Parts []barPart
	Width int
}

type barPart struct {
	Tone, Label string
	Count       int
	// From and Width place it in the bar.
	From, Width int
}

// add leaves out a part that counts nothing.
func (b *bar) add(tone, label string, count, width int) {
	if count > 0 {
		b.Parts = append(b.Parts, barPart{tone, label, count, b.Width, width})
		b.Width += width
	}
}

// Words say what the bar shows.
func (b bar) Words() string {
	words := make([]string, len(b.Parts))
	for i, part := range b.Parts {
		words[i] = number(part.Count) + " " + part.Label
	}
	return strings.Join(words, ", ")
}

// machinesBar shows how far a roll has come.
func machinesBar(counts wire.MachineCounts) (b bar) {
	current := "new"
	if counts.Outdated+counts.Starting+counts.Failed == 0 {
		current = "up to date"
	}
	b.add("good", current, counts.UpToDate, counts.UpToDate)
	b.add("info", "starting", counts.Starting, counts.Starting)
	// VMs fail in a loop, and would soon crowd out those that run.
	b.add("bad", "failed", counts.Failed, min(counts.Failed, max(counts.Desired, 1)))
	b.add("none", "old", counts.Outdated, counts.Outdated)
	b.Width = max(b.Width, counts.Desired)
	return b
}

// stepsBar shows how far a change or a wave has come.
func stepsBar(counts wire.StepCounts) (b bar) {
	for _, state := range []wire.StepState{
		wire.StepSucceeded, wire.StepSkipped, wire.StepSoaking, wire.StepRolling, wire.StepUndoing, wire.StepUndone, wire.StepFailed, wire.StepStale, wire.StepWaiting,
	} {
		word := strings.ToLower(string(state))
		b.add(word, word, *counts.Of(state), *counts.Of(state))
	}
	return b
}
