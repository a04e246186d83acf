package memkube

import (
	"cmp"
	stdjson "encoding/json"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/paddock/paddock/internal/fastjson"
)

// keptChanges is how far back a watch or a paged list can always reach, for each kind.
const keptChanges = 10_000

// object never changes once stored, so it may be read without the lock.
type object struct {
	meta   metav1.ObjectMeta
	fields map[string]any // all but apiVersion, kind and metadata
}

type key struct{ namespace, name string }

func (o *object) key() key { return key{o.meta.Namespace, o.meta.Name} }

func (k key) compare(other key) int {
	return cmp.Or(cmp.Compare(k.namespace, other.namespace), cmp.Compare(k.name, other.name))
}

func (o *object) at(version int64) *object {
	stamped := *o
	stamped.meta.ResourceVersion = strconv.FormatInt(version, 10)
	return &stamped
}

// change has no before for a creation, and no after for a deletion.
type change struct {
	version       int64
	before, after *object
}

// kind holds the objects of one resource under one version of its schema. A changed CRD gets a new kind.
type kind struct {
	resource   schema.GroupVersionResource
	name       string
	namespaced bool
	shape      shape
	validName  validation.ValidateNameFunc
	hasStatus  bool // as a subresource

	objects map[key]*object
	changes []change // every one after horizon
	horizon int64
	changed chan struct{} // closed, and replaced, to wake watches
	retired bool
}

func (e *Engine) addKind(resource schema.GroupVersionResource, name string, namespaced bool) *kind {
	e.kinds[resource] = &kind{
		resource: resource, name: name, namespaced: namespaced,
		shape: shape{Open: true}, validName: validation.NameIsDNSSubdomain,
		objects: map[key]*object{}, horizon: e.version, changed: make(chan struct{}),
	}
	return e.kinds[resource]
}

func (e *Engine) retire(k *kind) {
	delete(e.kinds, k.resource)
	k.retired = true
	k.wake()
}

func (k *kind) wake() {
	close(k.changed)
	k.changed = make(chan struct{})
}

// commit stores a change under the next resourceVersion, and gives the object as stored.
func (e *Engine) commit(k *kind, before, after *object) *object {
	e.version++
	if after == nil {
		delete(k.objects, before.key())
	} else {
		after = after.at(e.version)
		k.objects[after.key()] = after
	}
	k.changes = append(k.changes, change{e.version, before, after})
	if len(k.changes) == 2*keptChanges {
		k.horizon = k.changes[keptChanges-1].version
		k.changes = slices.Clone(k.changes[keptChanges:])
	}
	k.wake()
	if k == e.crds {
		e.followCRD(before, after)
	}
	return after
}

func (k *kind) changesAfter(version int64) ([]change, error) {
	if version < k.horizon {
		return nil, apierrors.NewResourceExpired(fmt.Sprintf("too old resource version: %d (%d)", version, k.horizon))
	}
	return k.changes[sort.Search(len(k.changes), func(i int) bool { return k.changes[i].version > version }):], nil
}

// snapshot gives the selected objects, in order, as they were at a version.
func (k *kind) snapshot(version int64, selected selector) ([]*object, error) {
	later, err := k.changesAfter(version)
	if err != nil {
		return nil, err
	}
	objects := maps.Clone(k.objects)
	for _, c := range slices.Backward(later) {
		objects[cmp.Or(c.before, c.after).key()] = c.before
	}
	found := slices.DeleteFunc(slices.Collect(maps.Values(objects)), func(o *object) bool { return !selected(o) })
	slices.SortFunc(found, func(a, b *object) int { return a.key().compare(b.key()) })
	return found, nil
}

func (k *kind) find(at key) (*object, error) {
	if found := k.objects[at]; found != nil {
		return found, nil
	}
	return nil, apierrors.NewNotFound(k.resource.GroupResource(), at.name)
}

func (k *kind) apiVersion() string { return k.resource.GroupVersion().String() }

func (k *kind) serves(subresource string) bool {
	return subresource == "" || subresource == "status" && k.hasStatus
}

// rawObject is a field whose schema says nothing of its inside. As text it takes a fifth of the
// memory of maps, which tells with tens of thousands of machines.
type rawObject = stdjson.RawMessage

func (k *kind) decode(data []byte) (*object, error) {
	var parts map[string]rawObject
	if err := fastjson.Unmarshal(data, &parts); err != nil {
		return nil, err
	}
	decoded := &object{fields: make(map[string]any, len(parts))}
	for name, part := range parts {
		var value any
		var err error
		switch {
		case name == "metadata":
			err = fastjson.Unmarshal(part, &decoded.meta)
		case k.shape.Properties[name].Open && part[0] == '{':
			decoded.fields[name] = part
		default:
			err = json.Unmarshal(part, &value)
			decoded.fields[name] = value
		}
		if err != nil {
			return nil, err
		}
	}
	if decoded.fields["kind"] != k.name || decoded.fields["apiVersion"] != k.apiVersion() {
		return nil, fmt.Errorf("the object must have kind %s and apiVersion %s", k.name, k.apiVersion())
	}
	delete(decoded.fields, "kind")
	delete(decoded.fields, "apiVersion")
	return decoded, nil
}

// render gives an object as it is read, which is through today's schema whatever was stored.
func (k *kind) render(o *object) map[string]any {
	rendered := k.shape.conform(o.fields)
	rendered["apiVersion"], rendered["kind"], rendered["metadata"] = k.apiVersion(), k.name, &o.meta
	return rendered
}
