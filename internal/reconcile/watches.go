package reconcile

import (
	"context"
	"sync"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/machineconfig"
)

// shelf is one driver's configs in one namespace. With no driver it stands for the whole namespace.
type shelf struct{ namespace, driver string }

// watches follows the shelves that have configs, and the clusters of their namespaces. Nothing is
// watched across namespaces, so that a role in each workspace is enough.
type watches struct {
	ctx          context.Context
	client       *rancher.Client
	installation string
	queue        *queue
	// troubled is called when a watch fails in a new way, or recovers.
	troubled func(shelf, error)

	running sync.WaitGroup
	mu      sync.Mutex
	shelves map[shelf]*watch
}

// watch is the state of one shelf's objects or, for a shelf with no driver, of a namespace's clusters.
type watch struct {
	cache   *objectCache
	restart func()
	stop    context.CancelFunc

	mu     sync.Mutex
	listed bool
	err    error
	usage  machineconfig.Usage
}

// state says whether the watch has a current list, and if it has failed, why.
func (w *watch) state() (listed bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.listed, w.err
}

// pools gives false while the clusters are not being followed.
func (w *watch) pools(ref machineconfig.Ref) ([]machineconfig.Pool, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.usage[ref], w.listed
}

// setState reports whether the state is different, as far as a config's status would show.
func (w *watch) setState(err error) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	changed := w.listed != (err == nil) || err != nil && (w.err == nil || w.err.Error() != err.Error())
	w.listed, w.err = err == nil, err
	return changed
}

// of starts the watches that a config needs, if they are not running.
func (ws *watches) of(namespace string, driver *drivers.Driver) (objects, clusters *watch) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	objects = ws.ensure(shelf{namespace, driver.Name}, func(ctx context.Context, at shelf, w *watch) { ws.followObjects(ctx, at, w, driver) })
	return objects, ws.ensure(shelf{namespace: namespace}, ws.followClusters)
}

func (ws *watches) ensure(at shelf, follow func(context.Context, shelf, *watch)) *watch {
	if w := ws.shelves[at]; w != nil {
		return w
	}
	life, stop := context.WithCancel(ws.ctx)
	restarts := make(chan struct{}, 1)
	w := &watch{cache: newObjectCache(ws.installation), stop: stop, restart: func() { core.Signal(restarts) }}
	ws.shelves[at] = w
	ws.running.Go(func() {
		for life.Err() == nil {
			ctx, cancel := context.WithCancel(life)
			go func() {
				defer cancel()
				select {
				case <-restarts:
				case <-ctx.Done():
				}
			}()
			follow(ctx, at, w)
			cancel()
		}
	})
	return w
}

// resync lists again the shelves that have configs, and stops watching the others.
func (ws *watches) resync(needed map[shelf]bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for at, w := range ws.shelves {
		if needed[at] {
			w.restart()
			continue
		}
		w.stop()
		delete(ws.shelves, at)
		// A config may have arrived since the shelves were counted, and its pass starts the watch again.
		ws.queue.sweep(at)
	}
}

// allUnreachable reports whether there are watches, and none of them is getting an answer.
func (ws *watches) allUnreachable() bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, w := range ws.shelves {
		if _, err := w.state(); rancher.ReasonOf(err) != rancher.Unreachable {
			return false
		}
	}
	return len(ws.shelves) > 0
}

func (ws *watches) sweepFailing() {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for at, w := range ws.shelves {
		if _, err := w.state(); err != nil && at.driver != "" {
			ws.queue.sweep(at)
		}
	}
}

// dropDeleted frees what is held of a config that has no record.
func (ws *watches) dropDeleted(id wire.ID) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for at, w := range ws.shelves {
		if at.namespace == id.Namespace {
			w.cache.dropDeleted(id.Name)
		}
	}
}

func (ws *watches) followObjects(ctx context.Context, at shelf, w *watch, driver *drivers.Driver) {
	id := func(object *machineconfig.Object) wire.ID {
		return wire.ID{Namespace: at.namespace, Name: object.Name}
	}
	ws.client.WatchObjects(ctx, driver, at.namespace, rancher.Events[*machineconfig.Object]{
		Listed: func(objects []*machineconfig.Object) {
			w.cache.replace(objects)
			ws.recovered(at, w)
			ws.queue.sweep(at)
		},
		Changed: func(object *machineconfig.Object) {
			if w.cache.put(object, fromWatch) {
				ws.queue.objectChanged(id(object), object.ResourceVersion)
			}
		},
		Deleted: func(object *machineconfig.Object) {
			w.cache.put(object, fromDeletion)
			ws.queue.add(id(object))
		},
		Failed: func(err error) {
			if w.setState(err) {
				ws.troubled(at, err)
				ws.queue.sweep(at)
			}
		},
	})
}

func (ws *watches) recovered(at shelf, w *watch) {
	_, failure := w.state()
	if w.setState(nil); failure != nil {
		ws.troubled(at, nil)
	}
}

func (ws *watches) followClusters(ctx context.Context, at shelf, w *watch) {
	changed := func(usage machineconfig.Usage) {
		w.mu.Lock()
		before, wasListed := w.usage, w.listed
		w.usage = usage
		w.mu.Unlock()
		if ws.recovered(at, w); !wasListed {
			ws.queue.sweep(at)
			return
		}
		for _, refs := range []machineconfig.Usage{before, usage} {
			for ref := range refs {
				if !samePools(before[ref], usage[ref]) {
					ws.queue.add(wire.ID{Namespace: at.namespace, Name: ref.Name})
				}
			}
		}
	}
	ws.client.WatchUsage(ctx, at.namespace, changed, func(err error) {
		if w.setState(err) {
			ws.troubled(at, err)
		}
	})
}
