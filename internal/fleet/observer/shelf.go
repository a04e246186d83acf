package observer

import (
	"reflect"
	"slices"

	"github.com/paddock/paddock/internal/rancher"
)

// watchState is how one watch stands. One that is neither listed nor failing has only just started.
type watchState struct {
	listed bool
	err    error
}

// shelf holds the objects of one kind in one namespace. Its workspace's lock guards it.
type shelf[T any] struct {
	watchState
	nameOf func(*T) string
	// keysOf gives the keys under which an object is found.
	keysOf func(*T) []string
	// changed hears of an object both as it was and as it is.
	changed func(*T)

	items map[string]*T
	index map[string][]*T
}

func newShelf[T any](nameOf func(*T) string, keysOf func(*T) []string, changed func(*T)) *shelf[T] {
	return &shelf[T]{nameOf: nameOf, keysOf: keysOf, changed: changed, items: map[string]*T{}, index: map[string][]*T{}}
}

// put never changes an object in place, so those that were handed out may be read without the lock.
func (s *shelf[T]) put(item T) {
	name := s.nameOf(&item)
	if reflect.DeepEqual(s.items[name], &item) {
		return // most events are about a status that is not kept
	}
	s.remove(name)
	s.items[name] = &item
	for _, key := range s.keysOf(&item) {
		s.index[key] = append(s.index[key], &item)
	}
	s.changed(&item)
}

func (s *shelf[T]) remove(name string) {
	old := s.items[name]
	if old == nil {
		return
	}
	delete(s.items, name)
	for _, key := range s.keysOf(old) {
		if s.index[key] = slices.DeleteFunc(s.index[key], func(item *T) bool { return item == old }); len(s.index[key]) == 0 {
			delete(s.index, key)
		}
	}
	s.changed(old)
}

func (s *shelf[T]) replace(items []T) {
	listed := make(map[string]bool, len(items))
	for _, item := range items {
		listed[s.nameOf(&item)] = true
		s.put(item)
	}
	for name := range s.items {
		if !listed[name] {
			s.remove(name)
		}
	}
}

// events gives the callbacks that keep the shelf current.
func (s *shelf[T]) events(w *workspace) rancher.Events[T] {
	return rancher.Events[T]{
		Listed: func(items []T) {
			w.update(func() {
				s.replace(items)
				w.setState(&s.watchState, nil)
			})
		},
		Changed: func(item T) { w.update(func() { s.put(item) }) },
		Deleted: func(item T) {
			w.update(func() {
				s.put(item) // its last state may be the only one to tell of a failure
				s.remove(s.nameOf(&item))
			})
		},
		Failed: func(err error) { w.update(func() { w.setState(&s.watchState, err) }) },
	}
}
