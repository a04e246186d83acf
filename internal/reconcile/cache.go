package reconcile

import (
	"sync"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/paddock/paddock/machineconfig"
)

// objectCache holds the latest known state of this installation's objects of one kind in one
// namespace. What it lacks may still exist.
type objectCache struct {
	installation string

	mu      sync.Mutex
	entries map[string]entry
}

type entry struct {
	object *machineconfig.Object
	// deleted makes object the final state of one that the watch saw go.
	deleted bool
	// doubted means that a restore may have landed since, unseen.
	doubted bool
}

func newObjectCache(installation string) *objectCache {
	return &objectCache{installation: installation, entries: map[string]entry{}}
}

// older is also true of different versions that cannot be compared, which sends a pass to Rancher.
func older(version, than string) bool {
	if version == than || than == "" {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err != nil || order < 0
}

// get gives at most one of the two.
func (c *objectCache) get(name string) (live, last *machineconfig.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if found := c.entries[name]; found.deleted {
		return nil, found.object
	}
	return c.entries[name].object, nil
}

// put gives what the cache held before, and whether the object was news.
func (c *objectCache) put(object *machineconfig.Object) (before *machineconfig.Object, news bool) {
	return c.store(entry{object: object})
}

func (c *objectCache) putDeleted(object *machineconfig.Object) {
	c.store(entry{object: object, deleted: true})
}

// store ignores what is stale: the watch and the replies to writes race each other.
func (c *objectCache) store(next entry) (before *machineconfig.Object, news bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := next.object.Name
	held := c.entries[name]
	if held.object != nil {
		order, err := resourceversion.CompareResourceVersion(next.object.ResourceVersion, held.object.ResourceVersion)
		if err == nil && (order < 0 || order == 0 && !next.deleted) {
			return held.object, false
		}
	}
	if next.object.Marks.Installation == c.installation {
		c.entries[name] = next
	} else {
		delete(c.entries, name)
	}
	return held.object, true
}

// replace takes a new list. An object that it lacks was deleted unseen, so nothing is kept of it.
// What the watch did see go is kept, since it is what lets a config in use be restored.
func (c *objectCache) replace(objects []*machineconfig.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entries := make(map[string]entry, len(objects))
	for name, held := range c.entries {
		if held.deleted && !held.doubted {
			entries[name] = held
		}
	}
	for _, object := range objects {
		delete(entries, object.Name)
		if object.Marks.Installation == c.installation {
			entries[object.Name] = entry{object: object}
		}
	}
	c.entries = entries
}

// doubt notes a create that got no answer. If the watch then has a gap, a later object may have
// come and gone in it, and the final state held here proves nothing any more.
func (c *objectCache) doubt(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if held := c.entries[name]; held.deleted {
		held.doubted = true
		c.entries[name] = held
	}
}

// dropDeleted frees the final state of an object that no config needs.
func (c *objectCache) dropDeleted(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[name].deleted {
		delete(c.entries, name)
	}
}
