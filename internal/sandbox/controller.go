package sandbox

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/util/workqueue"

	"github.com/paddock/paddock/internal/fastjson"
	"github.com/paddock/paddock/internal/sandbox/provision"
)

const (
	workers    = 4
	retryDelay = 100 * time.Millisecond
)

type clusterKey struct{ namespace, name string }

type configKey struct {
	namespace string
	provision.ConfigRef
}

// controller plays the controllers of Rancher and Cluster API. Watches and timers put clusters on
// its queue, so at rest it does nothing.
type controller struct {
	rancher    *Rancher
	version    ClusterAPI
	renderOnly bool
	queue      workqueue.TypedDelayingInterface[clusterKey]
	running    sync.WaitGroup

	mu       sync.Mutex
	world    provision.World
	clusters map[clusterKey]*cluster
	// stirred has, for each cluster, when the first write that no pass has noticed yet was seen.
	stirred map[clusterKey]time.Time
	// users are the clusters that have ever named a config.
	users map[configKey]map[clusterKey]bool
}

func newController(rancher *Rancher, options Options) *controller {
	return &controller{
		rancher: rancher, version: options.Machines, renderOnly: options.RenderOnly,
		world:    provision.World{Version: options.Machines, Times: withDefaults(Times{})},
		clusters: map[clusterKey]*cluster{}, stirred: map[clusterKey]time.Time{}, users: map[configKey]map[clusterKey]bool{},
	}
}

// start runs until the simulator is closed.
func (m *controller) start() {
	ctx := m.rancher.alive
	m.queue = workqueue.NewTypedDelayingQueue[clusterKey]()
	m.running.Go(func() { m.watchClusters(ctx) })
	for _, c := range m.rancher.configCRDs() {
		m.running.Go(func() { m.watchConfigs(ctx, c) })
	}
	for range workers {
		m.running.Go(func() {
			for key, closed := m.queue.Get(); !closed && ctx.Err() == nil; key, closed = m.queue.Get() {
				_ = m.cluster(key).pass(ctx) // it tries again by itself
				m.queue.Done(key)
			}
		})
	}
}

func (m *controller) stop() {
	m.queue.ShutDown()
	m.running.Wait()
}

// notice is what the controller reads of a watch's event.
type notice struct {
	Type   watch.EventType `json:"type"`
	Object stamp           `json:"object"`
}

// follow starts over whenever a watch ends, and is then told of every object again.
func (m *controller) follow(ctx context.Context, c crd, begin func(), see func(notice)) {
	for ctx.Err() == nil {
		if response, err := m.rancher.engine.send(ctx, http.MethodGet, c.collection("")+"?watch=true", http.Header{"Accept": {onlyMetadata}}, nil); err == nil {
			begin()
			for next := fastjson.Stream(response.Body); response.StatusCode == http.StatusOK; {
				var event notice
				if next(&event) != nil || event.Type == watch.Error {
					break
				}
				see(event)
			}
			_ = response.Body.Close()
		}
		select {
		case <-ctx.Done():
		case <-time.After(retryDelay):
		}
	}
}

func (m *controller) watchClusters(ctx context.Context) {
	generations := map[types.UID]int64{}
	m.follow(ctx, clusterCRD, func() {
		// One may have been deleted between two watches.
		for _, c := range m.clustersIn("") {
			m.stir(c.clusterKey)
		}
	}, func(event notice) {
		meta := event.Object.Metadata
		if event.Type == watch.Deleted || generations[meta.UID] != meta.Generation {
			generations[meta.UID] = meta.Generation
			m.stir(clusterKey{meta.Namespace, meta.Name})
		}
	})
}

// watchConfigs ignores deletions, as Rancher does: the next render fails, whenever that is.
func (m *controller) watchConfigs(ctx context.Context, c crd) {
	m.follow(ctx, c, func() {}, func(event notice) {
		if event.Type == watch.Deleted {
			return
		}
		meta := event.Object.Metadata
		m.mu.Lock()
		users := slices.Collect(maps.Keys(m.users[configKey{meta.Namespace, provision.ConfigRef{Kind: c.kind, Name: meta.Name}}]))
		m.mu.Unlock()
		for _, key := range users {
			m.stir(key)
		}
	})
}

func (m *controller) noteUse(key clusterKey, ref provision.ConfigRef) {
	m.mu.Lock()
	defer m.mu.Unlock()
	config := configKey{key.namespace, ref}
	if m.users[config] == nil {
		m.users[config] = map[clusterKey]bool{}
	}
	m.users[config][key] = true
}

func (m *controller) stir(key clusterKey) {
	m.mu.Lock()
	m.stirred[key] = cmp.Or(m.stirred[key], time.Now())
	m.mu.Unlock()
	m.queue.Add(key)
}

func (m *controller) takeStir(key clusterKey) time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer delete(m.stirred, key)
	return m.stirred[key]
}

func (m *controller) now() provision.World {
	m.mu.Lock()
	defer m.mu.Unlock()
	world := m.world
	world.Now = time.Now()
	return world
}

func (m *controller) changeWorld(change func(*provision.World)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.world)
	for key := range m.clusters {
		m.queue.Add(key)
	}
}

// cluster gives the one record for a name, which outlives any cluster of that name.
func (m *controller) cluster(key clusterKey) *cluster {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.clusters[key] == nil {
		m.clusters[key] = &cluster{controller: m, clusterKey: key, engine: m.rancher.engine, life: newLife()}
	}
	return m.clusters[key]
}

// clustersIn spans all namespaces when given none.
func (m *controller) clustersIn(namespace string) []*cluster {
	m.mu.Lock()
	defer m.mu.Unlock()
	found := slices.DeleteFunc(slices.Collect(maps.Values(m.clusters)), func(c *cluster) bool { return namespace != "" && c.namespace != namespace })
	slices.SortFunc(found, func(a, b *cluster) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
	})
	return found
}

// forget lets go of clusters that have been deleted, and leaves their objects to the caller.
func (m *controller) forget(namespace string) {
	for _, c := range m.clustersIn(namespace) {
		c.mu.Lock()
		c.life = newLife()
		c.mu.Unlock()
	}
}
