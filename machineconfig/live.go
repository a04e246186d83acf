package machineconfig

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
)

const liveReadConcurrency = 8

// shelf is one driver's configs in one namespace: what Rancher lists in one call.
type shelf struct {
	namespace string
	driver    *drivers.Driver
}

type shelfKey struct{ namespace, driver string }

func (s shelf) key() shelfKey { return shelfKey{s.namespace, s.driver.Name} }

// liveState is what Rancher held on some shelves a moment ago.
type liveState struct {
	objects map[shelfKey]map[string]*Object
	usage   map[string]Usage
	// troubles says why a shelf, or with no driver a namespace's clusters, could not be read.
	troubles map[shelfKey]error
}

// readLive reads each shelf, and each namespace's usage, once.
func (s *Service) readLive(ctx context.Context, shelves []shelf) *liveState {
	live := &liveState{objects: map[shelfKey]map[string]*Object{}, usage: map[string]Usage{}, troubles: map[shelfKey]error{}}
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(liveReadConcurrency)
	begun := map[shelfKey]bool{}
	once := func(key shelfKey, read func() (keep func(), err error)) {
		if begun[key] {
			return
		}
		begun[key] = true
		group.Go(func() error {
			keep, err := func() {}, error(core.Errorf(wire.CodeUnavailable, NoRancher))
			if s.upstream != nil {
				keep, err = read()
			}
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				live.troubles[key] = err
			} else {
				keep()
			}
			return nil
		})
	}
	for _, shelf := range shelves {
		once(shelfKey{namespace: shelf.namespace}, func() (func(), error) {
			usage, err := s.upstream.Usage(ctx, shelf.namespace)
			return func() { live.usage[shelf.namespace] = usage }, err
		})
		once(shelf.key(), func() (func(), error) {
			objects, err := s.upstream.Objects(ctx, shelf.driver, shelf.namespace)
			byName := make(map[string]*Object, len(objects))
			for _, object := range objects {
				byName[object.Name] = object
			}
			return func() { live.objects[shelf.key()] = byName }, err
		})
	}
	_ = group.Wait() // each read keeps its own error
	return live
}

// trouble says why a shelf's objects or their usage are unknown.
func (l *liveState) trouble(s shelf) error {
	if err := l.troubles[shelfKey{namespace: s.namespace}]; err != nil {
		return err
	}
	return l.troubles[s.key()]
}

func (l *liveState) object(driver *drivers.Driver, id wire.ID) *Object {
	return l.objects[shelfKey{id.Namespace, driver.Name}][id.Name]
}

func (l *liveState) pools(driver *drivers.Driver, id wire.ID) []Pool {
	return l.usage[id.Namespace][Ref{driver.Kind, id.Name}]
}
