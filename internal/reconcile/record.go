package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
)

var reconciler = wire.Actor{Name: "paddock", Entrance: "reconciler"}

// batch gives all that the pass has to record, or nil.
func (p *pass) batch(stored *machineconfig.Config, now time.Time) *machineconfig.Batch {
	config, driver := p.config.Clone(), p.world.driver
	var batch machineconfig.Batch
	emit := func(kind wire.EventType, changes []wire.Change) {
		event := config.Event(kind, driver, reconciler, now)
		event.Changes = changes
		batch.Events = append(batch.Events, event)
	}
	if p.forgotten {
		kind := wire.EventDeleted
		if config.Removal.Orphan {
			kind = wire.EventReleased
		}
		batch.Removed = append(batch.Removed, config)
		batch.Events = append(batch.Events, config.Event(kind, driver, config.Removal.By, now))
		return &batch
	}
	if sameRecord(stored, config) {
		return nil
	}

	batch.SaveObserved(config, driver, now)
	if p.kept != "" {
		emit(wire.EventKept, nil)
		batch.Events[0].Message = p.kept + " Delete the config again if it should go."
	}
	if p.restored(stored) {
		emit(wire.EventRestored, nil)
	}
	if len(p.drifted) > 0 {
		emit(wire.EventDrifted, p.drifted)
	}
	if len(p.repaired) > 0 {
		emit(wire.EventRepaired, p.repaired)
	}
	if kind, worthTelling := stateEvents[config.State()]; worthTelling && config.State() != stored.State() {
		emit(kind, nil)
	}
	return &batch
}

func (p *pass) restored(stored *machineconfig.Config) bool {
	return stored.Observed.Exists() && stored.Observed.ObjectUID != p.config.Observed.ObjectUID
}

var stateEvents = map[wire.State]wire.EventType{
	wire.StateReady: wire.EventReady, wire.StateHeld: wire.EventHeld, wire.StateFailed: wire.EventFailed,
}

// sameRecord compares all that a pass may change.
func sameRecord(a, b *machineconfig.Config) bool {
	x, y := &a.Observed, &b.Observed
	return a.Serial == b.Serial && len(a.Due) == len(b.Due) && (a.Consent == nil) == (b.Consent == nil) && a.Removal == b.Removal &&
		x.Serial == y.Serial && x.Generation == y.Generation && x.Written == y.Written && x.Rewound == y.Rewound &&
		x.Missing == y.Missing && x.Owner == y.Owner && x.Repair == y.Repair &&
		x.ObjectUID == y.ObjectUID && x.ResourceVersion == y.ResourceVersion && x.ObjectGeneration == y.ObjectGeneration &&
		maps.EqualFunc(x.Baseline, y.Baseline, drivers.Value.Equal) && maps.EqualFunc(x.Drift, y.Drift, drivers.Value.Equal) &&
		samePools(x.Pools, y.Pools) && (x.Obstacle == y.Obstacle || x.Obstacle != nil && y.Obstacle != nil && *x.Obstacle == *y.Obstacle)
}

func samePools(a, b []machineconfig.Pool) bool {
	return slices.EqualFunc(a, b, func(x, y machineconfig.Pool) bool {
		return x.Cluster == y.Cluster && x.ClusterUID == y.ClusterUID && maps.Equal(x.ClusterLabels, y.ClusterLabels) &&
			x.Name == y.Name && x.Machines == y.Machines && x.Autoscaled == y.Autoscaled && slices.Equal(x.Roles, y.Roles) && slices.Equal(x.Schema, y.Schema)
	})
}

var errOvertaken = errors.New("the config changed during the pass")

// record commits the turns' batches together, and sets the err of each that was not stored. One whose
// config a caller has changed meanwhile is left out. To the next pass that looks like a lost reply,
// from which the marks let it recover.
func record(ctx context.Context, store machineconfig.Store, turns []*turn) {
	turns = slices.DeleteFunc(slices.Clone(turns), func(t *turn) bool { return t.err != nil || t.batch == nil })
	if len(turns) == 0 {
		return
	}
	ids := make([]wire.ID, len(turns))
	for i, t := range turns {
		ids[i] = t.stored.ID
	}
	var heads map[wire.ID]machineconfig.Head
	err := store.Write(ctx, func(ctx context.Context, tx *core.Tx) (err error) {
		if heads, err = core.ReaderOf[machineconfig.Reader](tx).Heads(ctx, ids...); err != nil {
			return err
		}
		var all machineconfig.Batch
		for _, t := range turns {
			if isCurrent(t.stored, heads) {
				all.Saved = append(all.Saved, t.batch.Saved...)
				all.Removed = append(all.Removed, t.batch.Removed...)
				all.Events = append(all.Events, t.batch.Events...)
			}
		}
		tx.Put(&all)
		return nil
	})
	for _, t := range turns {
		if t.err = err; err == nil && !isCurrent(t.stored, heads) {
			t.err = errOvertaken
		}
	}
}

func isCurrent(stored *machineconfig.Config, heads map[wire.ID]machineconfig.Head) bool {
	head := heads[stored.ID]
	return head.UID == stored.UID && head.Version == stored.Version
}

// unchanged gives errOvertaken if the config has been saved since it was read.
func unchanged(ctx context.Context, r machineconfig.Reader, stored *machineconfig.Config) error {
	heads, err := r.Heads(ctx, stored.ID)
	if err == nil && !isCurrent(stored, heads) {
		return errOvertaken
	}
	return err
}
