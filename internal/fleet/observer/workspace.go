package observer

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/fleet"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/machineconfig"
)

// workspace is what is known of one namespace. Nothing is watched across namespaces, so that a role in each is enough.
type workspace struct {
	Options
	name     string
	wake     chan struct{}
	done     chan struct{}
	watching sync.WaitGroup
	// reported is the Sight that is stored. Only run touches it.
	reported *fleet.Sight

	mu    sync.Mutex
	known machineconfig.Known
	// clusters are found by their pools' configs, and the other objects by their cluster.
	clusters *shelf[rancher.Cluster]
	// These two are nil until there is a pool.
	deployments *shelf[rancher.Deployment]
	machines    *shelf[rancher.Machine]
	// kinds has an entry for each kind of config that has come up, which is nil until its watches start.
	kinds  map[string]*kind
	states []*watchState

	// failures holds, by cluster, the failed VMs that still exist or are not yet on record.
	failures map[string][]*failure
	// judged has a key for each cluster with stored pools, and for a rolling one the time when it stalls.
	judged map[string]time.Time
	due    dueList
}

// kind is the objects of one driver.
type kind struct {
	driver *drivers.Driver
	// templates are found by their cluster, and by configKey.
	templates *shelf[rancher.Template]
	vms       *shelf[rancher.VM]
	sources   *shelf[rancher.Source]
}

func configKey(name string) string { return "/" + name }

type failure struct {
	vm     *rancher.VM
	kind   *kind
	reason wire.HealthReason
	words  string
	at     time.Time
	// recorded is set once a verdict that counts it has been stored.
	recorded bool
}

// maxFailures bounds what one cluster can pile up while nothing can be stored.
const maxFailures = 1000

func newWorkspace(options Options, name string, known machineconfig.Known, stored []string) *workspace {
	w := &workspace{
		Options: options, name: name, wake: make(chan struct{}, 1), done: make(chan struct{}), known: known,
		kinds: map[string]*kind{}, failures: map[string][]*failure{}, judged: map[string]time.Time{},
	}
	for _, cluster := range stored {
		w.judged[cluster] = time.Time{}
	}
	w.clusters = newShelf(func(c *rancher.Cluster) string { return c.Name }, configsOf, func(c *rancher.Cluster) {
		for _, pool := range c.Pools {
			w.need(pool.ConfigKind)
		}
		w.due.add(c.Name)
	})
	return w
}

func configsOf(cluster *rancher.Cluster) (names []string) {
	for _, pool := range cluster.Pools {
		names = append(names, pool.Config)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (w *workspace) ended() bool {
	select {
	case <-w.done:
		return true
	default:
		return false
	}
}

// update changes what is known, and has it judged.
func (w *workspace) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	core.Signal(w.wake)
}

func (w *workspace) configSaved(name string) { w.update(func() { w.usersDue(name) }) }

func (w *workspace) usersDue(config string) {
	for _, cluster := range w.clusters.index[config] {
		w.due.add(cluster.Name)
	}
}

func (w *workspace) allDue() {
	for name := range w.clusters.items {
		w.due.add(name)
	}
	for name := range w.judged {
		w.due.add(name)
	}
}

// tick takes the latest survey, and finds the clusters whose time is up.
func (w *workspace) tick(known machineconfig.Known) {
	now := w.Store.Now()
	w.update(func() {
		if known.Catalog != w.known.Catalog {
			w.allDue()
		}
		w.known = known
		for name, stalls := range w.judged {
			if !stalls.IsZero() && !now.Before(stalls) {
				w.due.add(name)
			}
		}
	})
}

// setState has everything judged again when a watch begins or ends a lasting failure.
func (w *workspace) setState(state *watchState, err error) {
	if state.listed != (err == nil) || rancher.ReasonOf(state.err) != rancher.ReasonOf(err) {
		w.allDue()
	}
	state.listed, state.err = err == nil, err
}

func (w *workspace) need(configKind string) {
	if _, known := w.kinds[configKind]; !known {
		w.kinds[configKind] = nil
	}
}

// start runs a watch, of which the workspace's Sight then takes account.
func start[T any](w *workspace, s *shelf[T], watch func(rancher.Events[T])) {
	w.states = append(w.states, &s.watchState)
	w.watching.Go(func() { watch(s.events(w)) })
}

// startNeeded starts the watches that the pools seen so far call for.
func (w *workspace) startNeeded(ctx context.Context) {
	if len(w.states) == 0 {
		start(w, w.clusters, func(on rancher.Events[rancher.Cluster]) { w.Rancher.WatchClusters(ctx, w.name, on) })
	}
	if w.machines == nil && len(w.kinds)+len(w.judged) > 0 {
		w.deployments = newShelf(func(d *rancher.Deployment) string { return d.Name }, func(d *rancher.Deployment) []string { return []string{d.Cluster} },
			func(d *rancher.Deployment) { w.due.add(d.Cluster) })
		w.machines = newShelf(func(m *rancher.Machine) string { return m.Name }, func(m *rancher.Machine) []string { return []string{m.Cluster} },
			func(m *rancher.Machine) {
				if m.Pool != "" {
					w.need(m.ConfigKind)
					w.due.add(m.Cluster)
				}
			})
		start(w, w.deployments, func(on rancher.Events[rancher.Deployment]) { w.Rancher.WatchDeployments(ctx, w.name, on) })
		start(w, w.machines, func(on rancher.Events[rancher.Machine]) { w.Rancher.WatchMachines(ctx, w.name, on) })
	}
	// A role that may not see machines is spared the further requests.
	if w.machines == nil || !w.machines.listed {
		return
	}
	for name, started := range w.kinds {
		if driver := w.known.Catalog.ByKind(name); started == nil && driver != nil {
			w.kinds[name] = w.startKind(ctx, driver)
		}
	}
}

func (w *workspace) startKind(ctx context.Context, driver *drivers.Driver) *kind {
	k := &kind{driver: driver}
	k.templates = newShelf(func(t *rancher.Template) string { return t.Name }, func(t *rancher.Template) []string { return []string{t.Cluster, configKey(t.Config)} },
		func(t *rancher.Template) {
			w.due.add(t.Cluster)
			w.usersDue(t.Config)
		})
	k.vms = newShelf(func(vm *rancher.VM) string { return vm.Name }, func(*rancher.VM) []string { return nil }, func(vm *rancher.VM) {
		w.due.add(vm.Cluster)
		w.noteFailure(k, vm, wire.ReasonCreateFailed, vm.CreateError)
		w.noteFailure(k, vm, wire.ReasonDeleteFailed, vm.DeleteError)
	})
	k.sources = newShelf(func(s *rancher.Source) string { return s.Name }, func(*rancher.Source) []string { return nil }, func(s *rancher.Source) { w.usersDue(s.Name) })
	start(w, k.templates, func(on rancher.Events[rancher.Template]) { w.Rancher.WatchTemplates(ctx, driver, w.name, on) })
	start(w, k.vms, func(on rancher.Events[rancher.VM]) { w.Rancher.WatchVMs(ctx, driver, w.name, on) })
	start(w, k.sources, func(on rancher.Events[rancher.Source]) { w.Rancher.WatchSources(ctx, driver, w.name, on) })
	return k
}

// noteFailure keeps a failure from the moment of its event, since the VM may be gone before it is judged.
func (w *workspace) noteFailure(k *kind, vm *rancher.VM, reason wire.HealthReason, words string) {
	noted := w.failures[vm.Cluster]
	if words == "" || len(noted) >= maxFailures || slices.ContainsFunc(noted, func(f *failure) bool { return f.vm.UID == vm.UID && f.reason == reason }) {
		return
	}
	w.failures[vm.Cluster] = append(noted, &failure{vm: vm, kind: k, reason: reason, words: words, at: w.Store.Now()})
	w.due.hurry(vm.Cluster)
}

// current reports whether the VM still exists, and still tells of the failure.
func (f *failure) current() bool {
	vm := f.kind.vms.items[f.vm.Name]
	return vm != nil && vm.UID == f.vm.UID && (f.reason == wire.ReasonCreateFailed || vm.DeleteError != "")
}
