package web

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

const (
	// A wave of more clusters than roomyTiles is drawn as squares. Past maxTiles, only those that stand out are.
	roomyTiles, maxTiles = 24, 1000
	maxSettings          = 30
)

// stepStatesByUrgency decide the colour of a cluster that has several steps.
var stepStatesByUrgency = []wire.StepState{
	wire.StepFailed, wire.StepUndoing, wire.StepUndone, wire.StepStale, wire.StepRolling, wire.StepSoaking,
	wire.StepWaiting, wire.StepSucceeded, wire.StepSkipped,
}

// board is a change as the pages draw it: its waves, their clusters, and what it sets.
type board struct {
	*wire.StagedChange
	// Path is empty in a dry run.
	Path     string
	Lanes    []lane
	Warnings []wire.Fault
	Settings []setting
	// Unlisted counts the settings past maxSettings, and Drifted the steps whose new machines inherit drift.
	Unlisted, Drifted int

	steps []step
}

// lane is one wave.
type lane struct {
	wire.WaveStatus
	Selector        string
	Tiles           []*tile
	Dense           bool
	Clusters        int
	Pools, Machines int
	Undrawn         int
}

// tile is the steps of one cluster in one wave. A step that has no cluster has a tile to itself.
type tile struct {
	Name  string
	Steps []step
	// Lead is the step that colours it.
	Lead step
}

type step struct {
	wire.Step
	// Path is that of its own page, and empty in a dry run.
	Path string
}

// setting is one new value, with the steps that set it.
type setting struct {
	difference
	Waiting bool
	Steps   int
	// Various is set if the steps have different values before it.
	Various bool
}

func newBoard(staged *wire.StagedChange, steps []wire.Step) *board {
	b := &board{StagedChange: staged, Warnings: advised(staged.Plan.Warnings)}
	if staged.ID != "" {
		b.Path = changePath(staged.ID)
	}
	for _, s := range steps {
		shown := step{Step: s}
		if b.Path != "" {
			shown.Path = b.Path + "/steps/" + strconv.Itoa(s.Number)
		}
		if b.steps = append(b.steps, shown); len(s.Drift) > 0 {
			b.Drifted++
		}
	}
	for _, wave := range staged.Waves {
		b.Lanes = append(b.Lanes, b.laneOf(wave))
	}
	b.gatherSettings()
	return b
}

func (b *board) laneOf(wave wire.WaveStatus) lane {
	l, tiles := lane{WaveStatus: wave}, map[string]*tile{}
	if at := slices.IndexFunc(b.Strategy.Waves, func(own wire.Wave) bool { return own.Name == wave.Name }); at >= 0 {
		l.Selector = b.Strategy.Waves[at].ClusterSelector
	}
	for _, s := range b.steps {
		if s.Wave != wave.Name {
			continue
		}
		key := s.Config
		if len(s.Pools) > 0 {
			key = s.Pools[0].FleetNamespace + " " + s.Pools[0].Cluster
		}
		t := tiles[key]
		if t == nil {
			t = &tile{Name: cmp.Or(s.Cluster(), s.ConfigName()), Lead: s}
			tiles[key], l.Tiles, l.Clusters = t, append(l.Tiles, t), l.Clusters+min(len(s.Pools), 1)
		}
		if t.Steps = append(t.Steps, s); slices.Index(stepStatesByUrgency, s.State) < slices.Index(stepStatesByUrgency, t.Lead.State) {
			t.Lead = s
		}
		l.Pools, l.Machines = l.Pools+len(s.Pools), l.Machines+s.Machines()
	}
	if l.Dense = len(l.Tiles) > roomyTiles; len(l.Tiles) > maxTiles {
		rest := slices.DeleteFunc(l.Tiles[maxTiles:], func(t *tile) bool { return !t.Lead.State.UnderWay() && !t.Lead.Troubled() })
		l.Tiles, l.Undrawn = l.Tiles[:maxTiles+len(rest)], len(tiles)-maxTiles-len(rest)
	}
	return l
}

func (b *board) gatherSettings() {
	type key struct {
		field, to string
		waiting   bool
	}
	places := map[key]int{}
	for _, s := range b.steps {
		for _, c := range s.Changes {
			k := key{c.Field, linesOf(c.To), c.Waiting}
			at, found := places[k]
			if !found {
				at, places[k] = len(b.Settings), len(b.Settings)
				b.Settings = append(b.Settings, setting{difference: difference{Name: c.Field, From: c.From, To: c.To}, Waiting: c.Waiting})
			}
			b.Settings[at].Steps++
			b.Settings[at].Various = b.Settings[at].Various || !b.Settings[at].From.Equal(c.From)
		}
	}
	b.Settings, b.Unlisted = b.Settings[:min(len(b.Settings), maxSettings)], max(len(b.Settings)-maxSettings, 0)
	for i := range b.Settings {
		if s := &b.Settings[i]; !s.Various {
			s.Lines = diffOf(s.From, s.To)
		}
	}
}

// Begun reports whether the change has been past its proposal.
func (b *board) Begun() bool { return b.State != wire.ChangeProposed }

// first gives a page of the steps that match.
func (b *board) first(matches func(step) bool) (steps []step) {
	for _, s := range b.steps {
		if matches(s) && len(steps) < pageSize {
			steps = append(steps, s)
		}
	}
	return steps
}

// Troubled gives the steps that need a decision.
func (b *board) Troubled() []step { return b.first(step.Troubled) }

// Blocked gives the steps whose turn has come, and that wait for something of their own.
func (b *board) Blocked() []step {
	return b.first(func(s step) bool {
		return b.State == wire.ChangeRunning && s.State == wire.StepWaiting && s.Message != "" && s.Message != b.Message
	})
}

// PoolEdits gives the steps that add, scale or remove a pool.
func (b *board) PoolEdits() []step {
	return slices.DeleteFunc(slices.Clone(b.steps), func(s step) bool { return s.Pool == nil })
}

// UnderWay gives the steps whose machines are being replaced or watched.
func (b *board) UnderWay() []step {
	return b.first(func(s step) bool { return s.State.UnderWay() && !s.Troubled() })
}

// Troubled reports whether the step has failed or gone stale.
func (s step) Troubled() bool {
	return slices.Contains([]wire.StepState{wire.StepFailed, wire.StepUndoing, wire.StepUndone, wire.StepStale}, s.State)
}

func (s step) Cluster() string {
	if len(s.Pools) == 0 {
		return ""
	}
	return s.Pools[0].Cluster
}

func (s step) ConfigName() string { return s.Config[strings.Index(s.Config, "/")+1:] }

// Label names the step within its tile.
func (s step) Label() string {
	var words []string
	if s.Action != wire.ActionUpdate || len(s.Pools) == 0 {
		words = []string{string(s.Action)}
	}
	for _, pool := range s.Pools {
		words = append(words, pool.Pool)
	}
	return strings.Join(words, " ")
}

func (s step) Title() string { return cmp.Or(s.Cluster(), s.ConfigName()) + " / " + s.Label() }

func (s step) Machines() (n int) {
	for _, pool := range s.Pools {
		n += pool.Machines
	}
	return n
}

// Progress is empty unless the step is under way or has failed.
func (s step) Progress() bar {
	var counts wire.MachineCounts
	for _, pool := range s.Pools {
		if pool.Progress != nil {
			counts = counts.Plus(*pool.Progress)
		}
	}
	return machinesBar(counts)
}

func (s step) Plan() planView {
	return viewOfPlan(&drivers.Driver{}, &wire.Plan{Changes: s.Changes, Drift: s.Drift})
}
