package observer

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/fleet"
	"github.com/paddock/paddock/machineconfig"
)

const (
	// linger lets the events of one step of a roll, which come from several watches, share a verdict and a commit.
	linger = 25 * time.Millisecond
	// maxJudged clusters share a commit. Every other write waits for it.
	maxJudged = 32
)

// run judges what is due until ctx ends, or Rancher no longer has the workspace.
func (w *workspace) run(ctx context.Context) {
	ctx, stop := context.WithCancel(ctx)
	defer close(w.done)
	defer w.watching.Wait()
	defer stop()
	// owed are the clusters whose verdicts may be stale, and keep the namespace from being reported in sight.
	var owed map[string]bool
	for {
		next := w.next(ctx)
		var err error
		switch {
		case next.lost.Reason != "":
			owed, err = nil, w.report(ctx, next.lost)
		case next.starting:
		default:
			if owed == nil {
				owed = next.owed
			}
			var done []string
			done, err = w.judge(ctx, next.clusters, next.known)
			for _, name := range done {
				delete(owed, name)
			}
			if next.gone && len(next.clusters) == 0 {
				if err = w.report(ctx, fleet.Cause{Reason: fleet.Unwatched.Reason, Message: fleet.Unwatched.Message}); err == nil {
					return
				}
			} else if err == nil && len(owed) == 0 && !next.gone {
				err = w.report(ctx, fleet.Cause{})
			}
		}
		if err != nil && ctx.Err() == nil {
			w.Log.Warn("cannot record the health of pools", "fleetNamespace", w.name, "cause", err.Error())
			core.Sleep(ctx, core.PollInterval)
			core.Signal(w.wake)
		}
		if len(next.clusters) < maxJudged {
			select {
			case <-w.wake:
			case <-ctx.Done():
			}
			core.Sleep(ctx, linger)
		}
		if ctx.Err() != nil {
			return
		}
	}
}

// turn is what the workspace is to do next.
type turn struct {
	lost     fleet.Cause
	starting bool
	// gone means that Rancher no longer has the workspace, whose pools are then forgotten.
	gone     bool
	known    machineconfig.Known
	clusters []*snapshot
	// owed is all that was due, and is nil once the namespace has been reported in sight.
	owed map[string]bool
}

func (w *workspace) next(ctx context.Context) turn {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.startNeeded(ctx)
	next := turn{known: w.known, gone: w.known.Lacks(w.name)}
	if next.gone {
		w.clusters.replace(nil)
		w.allDue()
	} else if next.lost, next.starting = w.sight(); next.lost.Reason != "" || next.starting {
		return next
	}
	if w.reported == nil || w.reported.Reason != "" {
		next.owed = maps.Clone(w.due.waiting)
	}
	for _, name := range w.due.take(maxJudged) {
		next.clusters = append(next.clusters, w.snapshot(name))
	}
	return next
}

// report stores the namespace's Sight, if it has changed.
func (w *workspace) report(ctx context.Context, lost fleet.Cause) error {
	last := w.reported
	if last != nil && last.Reason == lost.Reason && last.Message == lost.Message {
		return nil
	}
	sight := fleet.Sight{Namespace: w.name, Reason: lost.Reason, Message: lost.Message, Since: w.Store.Now()}
	if last != nil && last.Reason != "" && lost.Reason != "" {
		sight.Since = last.Since
	}
	// A commit that fails may have been carried out, so what is stored is not known until one succeeds.
	w.reported = nil
	err := w.write(ctx, func(_ context.Context, tx *core.Tx) error {
		tx.Put(sight)
		return nil
	})
	if err == nil {
		w.reported = &sight
	}
	return err
}

func (w *workspace) write(ctx context.Context, prepare func(context.Context, *core.Tx) error) error {
	return w.Store.Write(ctx, func(ctx context.Context, tx *core.Tx) error {
		if !w.Leading() {
			return core.ErrNotLeading
		}
		return prepare(ctx, tx)
	})
}

// judge stores the verdicts of some clusters, and names those that are done. The others are due again.
func (w *workspace) judge(ctx context.Context, clusters []*snapshot, known machineconfig.Known) (done []string, err error) {
	if len(clusters) == 0 {
		return nil, nil
	}
	verdicts, err := w.verdicts(ctx, clusters, known)
	if err == nil {
		err = w.record(ctx, verdicts)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for i, cluster := range clusters {
		if err != nil || verdicts[i].overtaken {
			w.due.hurry(cluster.name)
			core.Signal(w.wake)
			continue
		}
		done = append(done, cluster.name)
		for _, failure := range cluster.failures {
			failure.recorded = true
		}
		if w.judged[cluster.name] = verdicts[i].stalls; verdicts[i].pools == 0 {
			delete(w.judged, cluster.name)
			delete(w.failures, cluster.name)
		}
	}
	return done, err
}

// verdict is the outcome for one cluster.
type verdict struct {
	fleet.Batch
	pools int
	// stalls is when the first of its rolling pools does, and is zero if none is rolling.
	stalls time.Time
	// configs are the records that it was made from, with nil for one that Paddock does not manage.
	configs map[wire.ID]*machineconfig.Config
	// overtaken means that one of those has been saved since.
	overtaken bool
}

func (w *workspace) verdicts(ctx context.Context, clusters []*snapshot, known machineconfig.Known) ([]*verdict, error) {
	var names []string
	var ids []wire.ID
	for _, cluster := range clusters {
		names = append(names, cluster.name)
		for _, pool := range cluster.spec.Pools {
			ids = append(ids, wire.ID{Namespace: w.name, Name: pool.Config})
		}
	}
	// The pools are read first, so that a write which has marked one is sure to be in its config.
	records, err := w.Store.PoolRecords(ctx, w.name, names)
	if err != nil {
		return nil, err
	}
	configs, err := w.Store.Configs(ctx, ids...)
	if err != nil {
		return nil, err
	}
	resources, err := w.Store.Resources(ctx)
	if err != nil {
		return nil, err
	}
	stored := map[string][]fleet.Record{}
	for _, record := range records {
		stored[record.Pool.Cluster] = append(stored[record.Pool.Cluster], record)
	}
	verdicts := make([]*verdict, len(clusters))
	for i, cluster := range clusters {
		c := &clusterCase{snapshot: cluster, namespace: w.name, catalog: known.Catalog, configs: configs, resources: resources, digest: w.Store.Digest, now: w.Store.Now()}
		verdicts[i] = c.judge(stored[cluster.name])
	}
	return verdicts, nil
}

// add takes a pool's new record in place of the one before, unless they say the same.
func (v *verdict) add(before, record fleet.Record, now time.Time) {
	pool := record.Pool
	if stalls := pool.Roll.ProgressAt.Add(fleet.StallAfter); pool.Health == wire.HealthRolling && (v.stalls.IsZero() || stalls.Before(v.stalls)) {
		v.stalls = stalls
	}
	v.pools++
	was, _ := json.Marshal(before) // records always encode
	is, _ := json.Marshal(record)
	if bytes.Equal(was, is) && !before.Pool.Awaited {
		return
	}
	v.Saved = append(v.Saved, fleet.Saved{Record: record, Before: before})
	if event := fleet.EventOf(before.Pool, pool, now); event != nil {
		v.Events = append(v.Events, event)
	}
}

// record commits the verdicts together, but for those whose config has changed since it was read. One
// of those could put Healthy back over the mark of a write.
func (w *workspace) record(ctx context.Context, verdicts []*verdict) error {
	verdicts = slices.DeleteFunc(slices.Clone(verdicts), func(v *verdict) bool { return len(v.Saved)+len(v.Removed) == 0 })
	if len(verdicts) == 0 {
		return nil
	}
	var ids []wire.ID
	for _, v := range verdicts {
		ids = slices.AppendSeq(ids, maps.Keys(v.configs))
	}
	return w.write(ctx, func(ctx context.Context, tx *core.Tx) error {
		heads, err := core.ReaderOf[machineconfig.Reader](tx).Heads(ctx, ids...)
		var all fleet.Batch
		for _, v := range verdicts {
			v.overtaken = false
			for id, config := range v.configs {
				head, exists := heads[id]
				v.overtaken = v.overtaken || exists != (config != nil) || exists && (head.UID != config.UID || head.Version != config.Version)
			}
			if !v.overtaken {
				all.Saved, all.Removed, all.Events = append(all.Saved, v.Saved...), append(all.Removed, v.Removed...), append(all.Events, v.Events...)
			}
		}
		tx.Put(&all)
		return err
	})
}
