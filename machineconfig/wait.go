package machineconfig

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// pollInterval bounds the delay that a lost notice causes.
const pollInterval = time.Second

// settle brings an outcome's items up to date, waiting for each to settle. The write has been
// committed, so nothing here may fail it: on any error the items stay as they last were.
func (s *Service) settle(ctx context.Context, caller Caller, outcome *Outcome, wait time.Duration, showUserData bool) {
	waiting := map[ID]int{}
	for i, item := range outcome.Items {
		if !item.Status.State.Settled() && caller.Can(Editor, item.FleetNamespace) {
			waiting[item.ConfigID()] = i
		}
	}
	changes := s.watchConfigs(slices.Collect(maps.Keys(waiting)))
	defer changes.stop()
	deadline, poll := time.After(wait), time.Tick(pollInterval)

	for ids := changes.all; len(waiting) > 0; {
		ids = slices.DeleteFunc(slices.Clone(ids), func(id ID) bool { _, wanted := waiting[id]; return !wanted })
		configs, err := s.store.Configs(ctx, ids...)
		catalog, catalogErr := s.Catalog(ctx)
		if err != nil || catalogErr != nil {
			ids = nil
		}
		for _, id := range ids {
			config, item := configs[id], &outcome.Items[waiting[id]]
			if config == nil || !config.CreatedAt.Equal((*item).CreatedAt) || outcome.Replayed && config.Generation != (*item).Generation {
				delete(waiting, id)
				continue
			}
			view := newView(config, catalog.ByName(config.Driver), showUserData)
			view.Plan, view.Warnings = (*item).Plan, (*item).Warnings
			if *item = view; view.Status.State.Settled() {
				delete(waiting, id)
			}
		}
		if len(waiting) == 0 {
			return
		}
		select {
		case <-changes.ready:
			ids = changes.take()
		case <-poll:
			ids = changes.all
		case <-deadline:
			return
		case <-s.draining:
			return
		case <-ctx.Done():
			return
		}
	}
}

// configWatch gathers which of some configs have been saved.
type configWatch struct {
	all   []ID
	ready chan struct{}
	stop  func()

	mu      sync.Mutex
	changed map[ID]bool // has a key for every config that is watched
}

func (s *Service) watchConfigs(ids []ID) *configWatch {
	w := &configWatch{all: ids, ready: make(chan struct{}, 1), changed: make(map[ID]bool, len(ids))}
	for _, id := range ids {
		w.changed[id] = false
	}
	w.stop = s.store.Subscribe(func(notice Notice) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if notice.Unknown {
			notice.Configs = ids
		}
		for _, id := range notice.Configs {
			if _, watched := w.changed[id]; watched {
				w.changed[id] = true
				Signal(w.ready)
			}
		}
	})
	return w
}

func (w *configWatch) take() []ID {
	w.mu.Lock()
	defer w.mu.Unlock()
	var ids []ID
	for id, changed := range w.changed {
		if changed {
			ids, w.changed[id] = append(ids, id), false
		}
	}
	return ids
}

// Signal wakes the reader of a channel of capacity 1, without ever blocking.
func Signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
