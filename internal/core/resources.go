package core

import (
	"cmp"
	"slices"
	"time"
)

// Resource is a small named record that belongs to Paddock itself: a token, a policy, the last
// survey of Rancher. All are stored encrypted.
type Resource struct {
	Kind, Name           string
	Body                 []byte // JSON; nil deletes the resource
	CreatedAt, UpdatedAt time.Time
}

// Resources is an unchanging snapshot of every Resource.
type Resources struct {
	byKind map[string][]Resource
}

// NewResources makes a snapshot.
func NewResources(all []Resource) *Resources {
	byKind := map[string][]Resource{}
	for _, resource := range all {
		byKind[resource.Kind] = append(byKind[resource.Kind], resource)
	}
	for _, list := range byKind {
		slices.SortFunc(list, func(a, b Resource) int { return cmp.Compare(a.Name, b.Name) })
	}
	return &Resources{byKind}
}

// Of lists one kind in order of name.
func (r *Resources) Of(kind string) []Resource { return r.byKind[kind] }

// Get finds one resource.
func (r *Resources) Get(kind, name string) (Resource, bool) {
	list := r.byKind[kind]
	at, found := slices.BinarySearchFunc(list, name, func(r Resource, name string) int { return cmp.Compare(r.Name, name) })
	if !found {
		return Resource{}, false
	}
	return list[at], true
}
