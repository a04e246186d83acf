// Package reconcile keeps Rancher in step with the stored configs. A pass over one config observes,
// decides in a pure function, acts, and records once. Every write to Rancher is safe to repeat.
package reconcile

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/machineconfig"
)

const (
	// pollInterval bounds the delay that a lost notice causes.
	pollInterval      = time.Second
	unhurriedInterval = 50 * time.Millisecond
	resyncInterval    = 15 * time.Minute
	surveyInterval    = time.Minute
	// surveyRetry applies while Rancher does not answer, and surveyGap is the least between any two.
	surveyRetry = 5 * time.Second
	surveyGap   = time.Second
)

// Options are what the reconciler needs.
type Options struct {
	Store   machineconfig.Store
	Configs *machineconfig.Service
	// Rancher is nil when none is configured.
	Rancher *rancher.Client
	Workers int
	// Leading is asked before every write to Rancher.
	Leading func() bool
	Log     *slog.Logger
}

type runner struct {
	Options
	remote  remote
	queue   *queue
	watches *watches
	// surveyNow and pollNow bring the next survey or poll forward.
	surveyNow, pollNow chan struct{}
	lastCatalog        *drivers.Catalog
}

// Run reconciles until ctx ends.
func Run(ctx context.Context, options Options) {
	r := &runner{Options: options, queue: newQueue(), surveyNow: make(chan struct{}, 1), pollNow: make(chan struct{}, 1)}
	r.remote = &verifyingClient{Client: r.Rancher}
	r.watches = &watches{
		ctx: ctx, client: r.Rancher, installation: r.Store.Installation(), queue: r.queue, troubled: r.watchTroubled, shelves: map[shelf]*watch{},
	}
	defer r.watches.running.Wait()
	defer r.Store.Subscribe(r.noticed)()

	var running sync.WaitGroup
	for range r.Workers {
		running.Go(func() { r.work(ctx) })
	}
	running.Go(func() { repeat(ctx, r.pollNow, r.poll) })
	running.Go(func() { repeat(ctx, nil, r.tick) })
	if r.Rancher != nil {
		running.Go(func() { repeat(ctx, nil, r.releaseUnhurried) })
		running.Go(func() { repeat(ctx, r.surveyNow, r.survey) })
		running.Go(func() { repeat(ctx, nil, r.resync) })
	}
	<-ctx.Done()
	r.queue.ShutDown()
	running.Wait()
}

// repeat calls do, which says when it is next due, until ctx ends.
func repeat(ctx context.Context, sooner <-chan struct{}, do func(context.Context) time.Duration) {
	for ctx.Err() == nil {
		select {
		case <-time.After(do(ctx)):
		case <-sooner:
		case <-ctx.Done():
		}
	}
}

func (r *runner) noticed(notice machineconfig.Notice) {
	if notice.Unknown {
		machineconfig.Signal(r.pollNow)
	}
	for _, id := range notice.Unseen {
		r.queue.add(id)
	}
	for _, id := range notice.Stalled {
		// A pass could only say what the config says already, and the watch will wake it when it recovers.
		if r.Rancher != nil && !r.watches.unreachable(id.Namespace) {
			r.queue.add(id)
		}
	}
}

// poll finds the requests whose notice never came.
func (r *runner) poll(ctx context.Context) time.Duration {
	if r.enqueue(ctx, machineconfig.Query{Scope: machineconfig.Scope{All: true}, Unseen: true}) != nil {
		return pollInterval
	}
	return resyncInterval
}

// tick asks for a poll, but not during an outage, when it would only go over the backlog again.
func (r *runner) tick(ctx context.Context) time.Duration {
	known, catalog, err := r.Configs.Known(ctx)
	if err != nil || known.Trouble != "" {
		return pollInterval
	}
	machineconfig.Signal(r.pollNow)
	if catalog != r.lastCatalog {
		// A new survey may explain a failing watch, as by a driver or workspace that has gone.
		r.lastCatalog = catalog
		r.watches.sweepFailing()
	}
	return pollInterval
}

func (r *runner) releaseUnhurried(context.Context) time.Duration {
	if r.queue.releaseIfIdle() {
		return unhurriedInterval
	}
	return pollInterval
}

func (r *runner) enqueue(ctx context.Context, query machineconfig.Query) error {
	ids, err := r.Store.FindIDs(ctx, query)
	for _, id := range ids {
		r.queue.add(id)
	}
	return err
}

func (r *runner) survey(ctx context.Context) time.Duration {
	err := r.Configs.Survey(ctx)
	select {
	case <-time.After(surveyGap):
	case <-ctx.Done():
	}
	if err != nil {
		return surveyRetry
	}
	return surveyInterval
}

// resync starts the watches at first, and later has them list again in case one has missed something.
func (r *runner) resync(ctx context.Context) time.Duration {
	counts, err := r.Store.Count(ctx, machineconfig.Query{Scope: machineconfig.Scope{All: true}})
	catalog, catalogErr := r.Configs.Catalog(ctx)
	if err != nil || catalogErr != nil {
		return pollInterval
	}
	needed := map[shelf]bool{}
	for _, count := range counts {
		needed[shelf{count.FleetNamespace, count.Driver}], needed[shelf{namespace: count.FleetNamespace}] = true, true
	}
	r.watches.resync(needed)
	for _, count := range counts {
		r.watches.of(count.FleetNamespace, catalog.ByName(count.Driver))
	}
	return resyncInterval
}

func (r *runner) watchTroubled(at shelf, err error) {
	machineconfig.Signal(r.surveyNow)
	what := at.driver
	if what == "" {
		what = "clusters"
	}
	if err != nil {
		r.Log.Warn("cannot watch Rancher", "fleetNamespace", at.namespace, "watch", what, "cause", err.Error())
	} else {
		r.Log.Info("watching Rancher again", "fleetNamespace", at.namespace, "watch", what)
	}
}

func (r *runner) work(ctx context.Context) {
	for {
		it, closed := r.queue.Get()
		if closed || ctx.Err() != nil {
			return
		}
		err := r.handle(ctx, it)
		switch {
		case err == nil || ctx.Err() != nil:
		case errors.Is(err, errOvertaken):
			r.queue.Add(it)
		default:
			r.Log.Warn("cannot reconcile", "fleetNamespace", it.namespace, "name", it.name, "cause", err.Error())
			r.queue.retry(it)
		}
		r.queue.Done(it)
	}
}

// handle gives only Paddock's own errors. Rancher's go into the config's status.
func (r *runner) handle(ctx context.Context, it item) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	if it.name == "" {
		if err := r.enqueue(ctx, machineconfig.Query{Scope: machineconfig.Scope{Namespaces: []string{it.namespace}}, Driver: it.driver}); err != nil {
			return err
		}
		r.queue.succeeded(it)
		return nil
	}
	id := machineconfig.ID{Namespace: it.namespace, Name: it.name}
	configs, err := r.Store.Configs(ctx, id)
	if err != nil {
		return err
	}
	if configs[id] == nil {
		r.watches.dropDeleted(id)
		r.queue.parked(it)
		return nil
	}
	return r.reconcile(ctx, it, configs[id])
}

func (r *runner) reconcile(ctx context.Context, it item, stored *machineconfig.Config) error {
	known, catalog, err := r.Configs.Known(ctx)
	if err != nil {
		return err
	}
	p := &pass{
		remote: r.remote, decide: decide, config: stored.Clone(),
		// Reading the clusters may have been slow, and a suspension or release since then must hold.
		mayWrite: func(ctx context.Context) error {
			err := unchanged(ctx, r.Store, stored)
			if err == nil && !r.Leading() {
				return errNotLeading
			}
			return err
		},
		world: world{
			installation: r.Store.Installation(), rancherVersion: known.Version, driver: catalog.ByName(stored.Driver),
			pools: stored.Observed.Pools, resting: r.queue.resting(it),
		},
	}
	ran, trouble := r.attempt(ctx, p)
	if cause, ok := errors.AsType[abandoned](trouble); ok || ctx.Err() != nil {
		return cause.error
	}
	if !ran && trouble == nil {
		return nil // the watch's first list will wake it
	}
	if trouble != nil {
		p.fail(trouble, known)
	}
	batch, err := p.record(ctx, r.Store, stored)
	if err != nil {
		return err
	}
	r.logOutcome(stored, p, batch)

	switch {
	case p.forgotten:
		r.watches.dropDeleted(stored.ID)
		r.queue.succeeded(it)
	case !ran:
		r.queue.parked(it)
	case rancher.ReasonOf(trouble) == rancher.Refused:
		r.queue.retryRefused(it)
	case trouble != nil:
		r.queue.retry(it)
		if known.Trouble == "" && batch != nil {
			machineconfig.Signal(r.surveyNow)
		}
	default:
		r.queue.succeeded(it)
	}
	if len(p.repaired) > 0 || p.restored(stored) {
		r.queue.repaired(it)
	}
	return nil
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
		p.world.pools = pools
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

func (r *runner) logOutcome(stored *machineconfig.Config, p *pass, batch *machineconfig.Batch) {
	if batch == nil {
		return
	}
	for _, event := range batch.Events {
		level := slog.LevelInfo
		if event.Type == machineconfig.EventReady {
			level = slog.LevelDebug
		}
		r.Log.Log(context.Background(), level, string(event.Type), "id", stored.ID.String(), "generation", event.Generation, "message", event.Message)
	}
	if obstacle := p.config.Observed.Obstacle; obstacle != nil && obstacle.State == machineconfig.Pending {
		r.Log.Debug("waiting", "id", stored.ID.String(), "reason", obstacle.Reason, "message", obstacle.Message)
	}
}
