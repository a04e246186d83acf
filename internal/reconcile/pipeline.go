package reconcile

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/machineconfig"
)

const (
	// While more work is queued, a finished pass waits this long for others to share its commit.
	recordLinger = 100 * time.Millisecond
	maxRecorded  = 128
	// A leader that is stopping has this long to record the passes that had finished.
	recordGrace = 2 * time.Second
)

// runPipeline takes each queued config through three stages until ctx ends. Loading and recording
// are done for many at once, so the workers between them spend their time on Rancher alone.
func (r *runner) runPipeline(ctx context.Context) {
	loaded, finished := make(chan *turn), make(chan *turn, maxRecorded)
	var workers sync.WaitGroup
	for range r.Workers {
		workers.Go(func() {
			for t := range loaded {
				r.work(ctx, t)
				finished <- t
			}
		})
	}
	go func() {
		r.loadQueued(ctx, loaded)
		close(loaded)
		workers.Wait()
		close(finished)
	}()
	recording, stopRecording := context.WithCancel(context.WithoutCancel(ctx))
	defer stopRecording()
	context.AfterFunc(ctx, func() {
		if r.Leading() {
			time.AfterFunc(recordGrace, stopRecording)
		} else {
			stopRecording()
		}
	})
	for first := range finished {
		turns := r.gather(first, finished)
		record(recording, r.Store, turns)
		for _, t := range turns {
			r.conclude(ctx, t)
		}
	}
}

// turn is one config's way through the pipeline.
type turn struct {
	stored *machineconfig.Config
	known  machineconfig.Known
	driver *drivers.Driver

	pass *pass
	// ran is false if the config's watch was not working.
	ran bool
	// trouble is Rancher's, and goes into the config's status. err is Paddock's own.
	trouble, err error
	// batch is nil if there is nothing to record.
	batch *machineconfig.Batch
}

func (r *runner) loadQueued(ctx context.Context, loaded chan<- *turn) {
	for ctx.Err() == nil {
		var ids []wire.ID
		for _, it := range r.queue.take(r.Workers) {
			if it.name == "" {
				r.sweep(ctx, it)
			} else {
				ids = append(ids, it.id())
			}
		}
		for _, t := range r.load(ctx, ids) {
			loaded <- t
		}
	}
}

func (r *runner) sweep(ctx context.Context, it item) {
	err := r.enqueue(ctx, machineconfig.Query{Scope: core.Scope{Namespaces: []string{it.namespace}}, Driver: it.driver})
	if err == nil {
		r.queue.succeeded(it)
	}
	r.release(ctx, it, "", err)
}

// load gives a turn for each config that is stored, and releases the rest. A record that cannot be
// opened fails its whole group, whose retries then part by their jitter.
func (r *runner) load(ctx context.Context, ids []wire.ID) (turns []*turn) {
	if len(ids) == 0 {
		return nil
	}
	configs, err := r.Store.Configs(ctx, ids...)
	// This is read second, so that it knows every driver that the configs were accepted with.
	known, knownErr := r.Surveyor.Known(ctx)
	err = errors.Join(err, knownErr)
	for _, id := range ids {
		switch stored := configs[id]; {
		case err != nil:
			r.release(ctx, itemOf(id), "", err)
		case stored == nil:
			r.watches.dropDeleted(id)
			r.queue.parked(itemOf(id))
			r.release(ctx, itemOf(id), "", nil)
		default:
			turns = append(turns, &turn{stored: stored, known: known, driver: known.Catalog.ByName(stored.Driver)})
		}
	}
	return turns
}

func (r *runner) work(ctx context.Context, t *turn) {
	defer func() {
		if cause := recover(); cause != nil {
			t.err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	stored := t.stored
	t.pass = &pass{
		remote: r.remote, decide: decide, now: r.Store.Now, config: stored.Clone(),
		closed: func(ctx context.Context, pools []machineconfig.Pool) (bool, error) {
			resources, err := r.Store.Resources(ctx)
			if err != nil {
				return true, err
			}
			passage, err := r.Gate(resources, stored.ID.Namespace, pools, r.Store.Now())
			return passage.Closed != "", err
		},
		// Reading the clusters may have been slow, and a suspension or release since then must hold.
		mayWrite: func(ctx context.Context) error {
			err := unchanged(ctx, r.Store, stored)
			if err == nil && !r.Leading() {
				return core.ErrNotLeading
			}
			return err
		},
		world: world{
			installation: r.Store.Installation(), rancherVersion: t.known.Version, driver: t.driver,
			pools: stored.Observed.Pools, resting: r.queue.resting(itemOf(stored.ID)),
		},
	}
	t.ran, t.trouble = r.attempt(ctx, t.pass)
	switch cause, gaveUp := errors.AsType[abandoned](t.trouble); {
	case ctx.Err() != nil:
		t.err = ctx.Err()
	case gaveUp:
		t.err = cause.error
	case t.trouble != nil:
		t.pass.fail(t.trouble, t.known)
		fallthrough
	case t.ran:
		t.batch = t.pass.batch(stored, r.Store.Now())
	}
}

// attempt runs the pass if the config's watch is working. While it is not, the watch's own retries
// stand in for those of every config on its shelf, so an outage costs Rancher next to nothing.
func (r *runner) attempt(ctx context.Context, p *pass) (ran bool, trouble error) {
	if r.Rancher == nil {
		return false, errNoRancher
	}
	id, driver := p.config.ID, p.world.driver
	objects, clusters := r.watches.of(id.Namespace, driver)
	p.cache = objects.cache
	if pools, followed := clusters.pools(machineconfig.Ref{Kind: driver.Kind, Name: id.Name}); followed {
		p.world.pools, p.world.poolsWatched = pools, true
	}
	if listed, err := objects.state(); !listed {
		_, last := p.cache.get(id.Name)
		p.noteLast(last)
		return false, err
	}
	watched := p.world.pools
	trouble = p.run(ctx)
	if !samePools(watched, p.world.pools) {
		// The watch is behind Rancher, and might never report a pool that comes and goes in a gap.
		r.queue.addAfter(id, retryCap)
	}
	return true, trouble
}

// gather gives the turns to record together. It waits for more only while the queue has a backlog.
func (r *runner) gather(first *turn, finished <-chan *turn) []*turn {
	turns, deadline := []*turn{first}, time.After(recordLinger)
	for len(turns) < maxRecorded && (len(finished) > 0 || r.queue.Len() > 0) {
		select {
		case t, open := <-finished:
			if !open {
				return turns
			}
			turns = append(turns, t)
		case <-deadline:
			return turns
		}
	}
	return turns
}

// conclude decides when the config is next looked at.
func (r *runner) conclude(ctx context.Context, t *turn) {
	it, p := itemOf(t.stored.ID), t.pass
	if t.err != nil || !t.ran && t.trouble == nil { // the watch's first list wakes what it kept from running
		r.release(ctx, it, "", t.err)
		return
	}
	r.logOutcome(t)
	switch {
	case p.forgotten:
		r.watches.dropDeleted(t.stored.ID)
		r.queue.succeeded(it)
	case !t.ran:
		r.queue.parked(it)
	case rancher.ReasonOf(t.trouble) == rancher.Refused:
		r.queue.retryRefused(it)
	case t.trouble != nil:
		r.queue.retry(it)
		if t.known.Trouble == "" && t.batch != nil {
			core.Signal(r.surveyNow)
		}
	default:
		r.queue.succeeded(it)
	}
	if p.world.closed {
		r.queue.addAfter(t.stored.ID, retryCap)
	}
	if removal := p.config.Removal; removal != nil && !p.forgotten && !removal.Orphan && !removal.Lapsed(r.Store.Now()) {
		r.queue.addAfter(t.stored.ID, removal.ExpiresAt.Sub(r.Store.Now()))
	}
	if len(p.repaired) > 0 || p.restored(t.stored) {
		r.queue.repaired(it)
	}
	r.release(ctx, it, p.config.Observed.ResourceVersion, nil)
}

// release gives an item back to the queue. seen is the version of its object that is now on record.
func (r *runner) release(ctx context.Context, it item, seen string, err error) {
	switch {
	case err == nil || ctx.Err() != nil:
	case errors.Is(err, errOvertaken):
		r.queue.Add(it)
	default:
		r.Log.Warn("cannot reconcile", "fleetNamespace", it.namespace, "name", it.name, "cause", err.Error())
		r.queue.retry(it)
	}
	r.queue.done(it, seen)
}

func (r *runner) logOutcome(t *turn) {
	if t.batch == nil {
		return
	}
	id := t.stored.ID.String()
	for _, event := range t.batch.Events {
		level := slog.LevelInfo
		if event.Type == wire.EventReady {
			level = slog.LevelDebug
		}
		r.Log.Log(context.Background(), level, string(event.Type), "id", id, "generation", event.Generation, "message", event.Message)
	}
	if obstacle := t.pass.config.Observed.Obstacle; obstacle != nil && obstacle.State == wire.StatePending {
		r.Log.Debug("waiting", "id", id, "reason", obstacle.Reason, "message", obstacle.Message)
	}
}
