// Package reconcile keeps Rancher in step with the stored configs. A pass over one config observes,
// decides in a pure function, acts, and records once. Every write to Rancher is safe to repeat.
package reconcile

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/machineconfig"
)

const (
	resyncInterval = 15 * time.Minute
	surveyInterval = time.Minute
	// surveyRetry applies while Rancher does not answer, and surveyGap is the least between any two.
	surveyRetry = 5 * time.Second
	surveyGap   = time.Second
)

// Options are what the reconciler needs.
type Options struct {
	Store    machineconfig.Store
	Surveyor *rancher.Surveyor
	// Rancher is nil when none is configured.
	Rancher *rancher.Client
	Gate    machineconfig.Gate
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
	// troubled is set while the last survey has failed.
	troubled    atomic.Bool
	lastCatalog *drivers.Catalog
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
	running.Go(func() { r.runPipeline(ctx) })
	running.Go(func() { repeat(ctx, r.pollNow, r.poll) })
	if r.Rancher != nil {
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

// away reports whether there is no Rancher, or it answers neither the survey nor any watch. A pass could
// then only say so, which Known.explain does for every config at once. So only removals are taken up, as
// some need no Rancher. All else waits in the database for the watch that recovers.
func (r *runner) away() bool {
	return r.Rancher == nil || r.troubled.Load() && r.watches.allUnreachable()
}

func (r *runner) noticed(notice core.Notice) {
	if notice.Unknown {
		core.Signal(r.pollNow)
	}
	if unseen := notice.Changed[machineconfig.TopicUnseen]; len(unseen) > 0 && !r.away() {
		r.queue.add(unseen...)
	}
}

func (r *runner) enqueue(ctx context.Context, query machineconfig.Query) error {
	if r.away() {
		query.State = wire.StateDeleting
	}
	ids, err := r.Store.FindIDs(ctx, query)
	r.queue.add(ids...)
	return err
}

// poll finds the requests whose notice never came.
func (r *runner) poll(ctx context.Context) time.Duration {
	if known, err := r.Surveyor.Known(ctx); err == nil {
		if r.troubled.Store(known.Trouble != ""); known.Trouble == "" && known.Catalog != r.lastCatalog {
			// A new survey may explain a failing watch, as by a driver or workspace that has gone.
			r.lastCatalog = known.Catalog
			r.watches.sweepFailing()
		}
	}
	_ = r.enqueue(ctx, machineconfig.Query{Scope: core.Scope{All: true}, Unseen: true}) // the next poll tries again
	return core.PollInterval
}

func (r *runner) survey(ctx context.Context) time.Duration {
	err := r.Surveyor.Survey(ctx)
	core.Sleep(ctx, surveyGap)
	if err != nil {
		return surveyRetry
	}
	return surveyInterval
}

// resync starts the watches at first, and later has them list again in case one has missed something.
func (r *runner) resync(ctx context.Context) time.Duration {
	counts, err := r.Store.Count(ctx, machineconfig.Query{Scope: core.Scope{All: true}})
	known, knownErr := r.Surveyor.Known(ctx)
	if err != nil || knownErr != nil {
		return core.PollInterval
	}
	needed := map[shelf]bool{}
	for _, count := range counts {
		needed[shelf{count.FleetNamespace, count.Driver}], needed[shelf{namespace: count.FleetNamespace}] = true, true
	}
	r.watches.resync(needed)
	for _, count := range counts {
		r.watches.of(count.FleetNamespace, known.Catalog.ByName(count.Driver))
	}
	return resyncInterval
}

func (r *runner) watchTroubled(at shelf, err error) {
	core.Signal(r.surveyNow)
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
