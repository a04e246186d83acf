// Package observer follows clusters and their machines in Rancher, on the leader, and stores the
// verdicts of fleet.Judge. It only reads from Rancher, and at rest it writes nothing.
package observer

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/fleet"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/machineconfig"
)

// Store is a database that holds configs and pools.
type Store interface {
	machineconfig.Store
	// BeginWatching voids what earlier leaders reported. This one's reports count until it calls end or dies.
	BeginWatching(ctx context.Context) (end func(), err error)
	// PoolRecords gives the pools of some clusters as they were judged.
	PoolRecords(ctx context.Context, namespace string, clusters []string) ([]fleet.Record, error)
	// PoolClusters names the clusters that have stored pools, by namespace.
	PoolClusters(ctx context.Context) (map[string][]string, error)
}

// Options are what the observer needs.
type Options struct {
	Store    Store
	Surveyor *rancher.Surveyor
	Rancher  *rancher.Client
	// Leading is asked within every write.
	Leading func() bool
	Log     *slog.Logger
}

type observer struct {
	Options
	running sync.WaitGroup

	mu         sync.Mutex
	workspaces map[string]*workspace
}

// Run observes until ctx ends.
func Run(ctx context.Context, options Options) {
	o := &observer{Options: options, workspaces: map[string]*workspace{}}
	var stored map[string][]string
	for {
		var err error
		var end func()
		if stored, err = o.Store.PoolClusters(ctx); err == nil {
			end, err = o.Store.BeginWatching(ctx)
		}
		if err == nil {
			// The reports lapse as soon as the watches end, and not only once the last write has.
			defer context.AfterFunc(ctx, end)()
			defer end()
			break
		}
		if !core.Sleep(ctx, core.PollInterval) {
			return
		}
	}
	defer o.running.Wait()

	surveyed := make(chan struct{}, 1)
	defer o.Store.Subscribe(func(notice core.Notice) {
		o.noticed(notice)
		if !notice.Events && len(notice.Changed) == 0 {
			core.Signal(surveyed) // a survey is stored without a topic
		}
	})()
	for poll := time.Tick(core.PollInterval); ; {
		if known, err := o.Surveyor.Known(ctx); err == nil {
			o.follow(ctx, known, stored)
			stored = nil
		}
		select {
		case <-ctx.Done():
			return
		case <-poll:
		case <-surveyed:
		}
	}
}

// follow watches each of Rancher's workspaces, and any other in which pools are stored.
func (o *observer) follow(ctx context.Context, known machineconfig.Known, stored map[string][]string) {
	names := slices.Clone(known.Workspaces)
	if len(names) == 0 {
		names = []string{wire.DefaultNamespace}
	}
	for name := range stored {
		names = append(names, name)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, name := range names {
		if w := o.workspaces[name]; w == nil || w.ended() {
			w = newWorkspace(o.Options, name, known, stored[name])
			o.workspaces[name] = w
			o.running.Go(func() { w.run(ctx) })
		}
	}
	for _, w := range o.workspaces {
		w.tick(known)
	}
}

// noticed has the pools of a config judged again whenever that is saved. The leader's own reconciler
// saves a config after each request, which makes up for any notice that is lost.
func (o *observer) noticed(notice core.Notice) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, id := range notice.Changed[machineconfig.TopicSaved] {
		if w := o.workspaces[id.Namespace]; w != nil {
			w.configSaved(id.Name)
		}
	}
}
