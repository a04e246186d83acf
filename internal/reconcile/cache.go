package reconcile

import (
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/machineconfig"
)

// objectCache holds the latest known state of this installation's objects of one kind in one
// namespace. What it lacks may still exist.
type objectCache struct {
	installation string

	mu      sync.Mutex
	entries map[string]entry
	// common is the fields of the first object held. Objects of a kind differ in few of their dozens
	// of fields, so each entry keeps only those.
	common drivers.Values
}

type entry struct {
	// object lacks its Fields.
	object      *machineconfig.Object
	differences []difference
	from        source
	// doubted means that a restore may have landed since, unseen.
	doubted bool
}

// deleted reports whether object is the final state of one that the watch saw go.
func (e entry) deleted() bool { return e.from == fromDeletion }

// difference has an unset value for a field that the object lacks.
type difference struct {
	name  string
	value drivers.Value
}

func (c *objectCache) pack(object *machineconfig.Object, from source) entry {
	if c.common == nil {
		c.common = object.Fields
	}
	bare := *object
	bare.Fields = nil
	packed := entry{object: &bare, from: from}
	for name, value := range object.Fields {
		if !value.Equal(c.common[name]) {
			packed.differences = append(packed.differences, difference{name, value})
		}
	}
	for name := range c.common {
		if !object.Fields[name].IsSet() {
			packed.differences = append(packed.differences, difference{name: name})
		}
	}
	return packed
}

func (c *objectCache) unpack(packed entry) *machineconfig.Object {
	if packed.object == nil {
		return nil
	}
	object := *packed.object
	object.Fields = make(drivers.Values, len(c.common))
	maps.Copy(object.Fields, c.common)
	for _, d := range packed.differences {
		machineconfig.Put(object.Fields, d.name, d.value)
	}
	return &object
}

func newObjectCache(installation string) *objectCache {
	return &objectCache{installation: installation, entries: map[string]entry{}}
}

// mayBeOlder is also true of different versions that cannot be compared, which sends a pass to Rancher.
func mayBeOlder(version, than string) bool {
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
	found := c.entries[name]
	if found.deleted() {
		return nil, c.unpack(found)
	}
	return c.unpack(found), nil
}

// source is where a copy of an object comes from; a list counts as a reply. Of two copies of one version
// the higher source wins: for some seconds after a driver's upgrade, a watch still prunes by the old schema.
type source int

const (
	fromWatch source = iota
	fromReply
	fromDeletion
)

// put ignores what is stale, since the watch and the replies to writes race each other. It reports
// whether the object was news.
func (c *objectCache) put(object *machineconfig.Object, from source) (news bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := object.Name
	held := c.entries[name]
	if held.object != nil {
		order, err := resourceversion.CompareResourceVersion(object.ResourceVersion, held.object.ResourceVersion)
		if err == nil && (order < 0 || order == 0 && from <= held.from) {
			return false
		}
	}
	if object.Marks.Installation == c.installation {
		c.entries[name] = c.pack(object, from)
	} else {
		delete(c.entries, name)
	}
	return true
}

// replace takes a new list. An object that it lacks was deleted unseen, so nothing is kept of it.
// What the watch did see go is kept, since it is what lets a config in use be restored.
func (c *objectCache) replace(objects []*machineconfig.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entries := make(map[string]entry, len(objects))
	for name, held := range c.entries {
		if held.deleted() && !held.doubted {
			entries[name] = held
		}
	}
	for _, object := range objects {
		delete(entries, object.Name)
		if object.Marks.Installation == c.installation {
			entries[object.Name] = c.pack(object, fromReply)
		}
	}
	c.entries = entries
}

// doubt notes a create that got no answer. If the watch then has a gap, a later object may have
// come and gone in it, and the final state held here proves nothing any more.
func (c *objectCache) doubt(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if held := c.entries[name]; held.deleted() {
		held.doubted = true
		c.entries[name] = held
	}
}

// dropDeleted frees the final state of an object that no config needs.
func (c *objectCache) dropDeleted(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[name].deleted() {
		delete(c.entries, name)
	}
}
