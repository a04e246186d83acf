package machineconfig

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// settle brings an outcome's items up to date, waiting for each to settle. The write has been
// committed, so nothing here may fail it: on any error the items stay as they were.
func (s *Service) settle(ctx context.Context, caller core.Caller, outcome *Outcome, options Options, showUserData bool) {
	began := time.Now()
	mayWait := func(item *wire.MachineConfig) bool {
		return caller.CanOver(wire.RoleEditor, item.FleetNamespace, item.Labels)
	}
	var ids []wire.ID
	for _, item := range outcome.Items {
		if !item.Status.State.Settled() && mayWait(item) {
			ids = append(ids, item.ConfigID())
		}
	}
	s.awaitEach(ctx, TopicSaved, ids, options.Wait, func(ids []wire.ID) ([]wire.ID, error) {
		heads, err := s.store.Heads(ctx, ids...)
		return slices.DeleteFunc(slices.Clone(ids), func(id wire.ID) bool { head, exists := heads[id]; return exists && !head.State.Settled() }), err
	})
	s.refresh(ctx, caller, outcome, ids, showUserData)
	if options.WaitForMachines {
		items := slices.DeleteFunc(slices.Clone(outcome.Items), func(item *wire.MachineConfig) bool { return !mayWait(item) })
		s.refresh(ctx, caller, outcome, s.awaitMachines(ctx, items, options.Wait-time.Since(began)), showUserData)
	}
}

func (s *Service) refresh(ctx context.Context, caller core.Caller, outcome *Outcome, ids []wire.ID, showUserData bool) {
	if len(ids) == 0 {
		return
	}
	configs, err := s.store.Configs(ctx, ids...)
	known, knownErr := s.known(ctx)
	if err != nil || knownErr != nil {
		return
	}
	for i, item := range outcome.Items {
		config := configs[item.ConfigID()]
		if config != nil && config.visibleTo(caller) && config.CreatedAt.Equal(item.CreatedAt) && (!outcome.Replayed || config.Generation == item.Generation) {
			outcome.Items[i] = known.explain(newView(config.seenBy(caller), known.Catalog.ByName(config.Driver), showUserData))
			outcome.Items[i].Plan, outcome.Items[i].Warnings = item.Plan, item.Warnings
		}
	}
}

// awaitEach returns once over has given back each of the configs, or else when the time is up. It asks
// again about those that the topic names.
func (s *Service) awaitEach(ctx context.Context, topic core.Topic, ids []wire.ID, wait time.Duration, over func([]wire.ID) ([]wire.ID, error)) {
	if len(ids) == 0 {
		return
	}
	changes := s.watchConfigs(topic, ids)
	defer changes.stop()
	deadline, poll := time.After(wait), time.Tick(core.PollInterval)
	for {
		if settled, err := over(ids); err == nil && changes.forget(settled) == 0 {
			return
		}
		select {
		case <-changes.ready:
			ids = changes.take(false)
		case <-poll:
			ids = changes.take(true)
		case <-deadline:
			return
		case <-s.drain.Begun():
			return
		case <-ctx.Done():
			return
		}
	}
}

// configWatch gathers which of some configs a topic has named.
type configWatch struct {
	ready chan struct{}
	stop  func()

	mu      sync.Mutex
	changed map[wire.ID]bool // has a key for every config that is watched
}

func (s *Service) watchConfigs(topic core.Topic, ids []wire.ID) *configWatch {
	w := &configWatch{ready: make(chan struct{}, 1), changed: make(map[wire.ID]bool, len(ids))}
	for _, id := range ids {
		w.changed[id] = false
	}
	w.stop = s.store.Subscribe(func(notice core.Notice) {
		w.mu.Lock()
		defer w.mu.Unlock()
		saved := notice.Changed[topic]
		if notice.Unknown {
			saved = ids
		}
		for _, id := range saved {
			if _, watched := w.changed[id]; watched {
				w.changed[id] = true
				core.Signal(w.ready)
			}
		}
	})
	return w
}

// forget stops watching some configs, and gives how many are left.
func (w *configWatch) forget(ids []wire.ID) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, id := range ids {
		delete(w.changed, id)
	}
	return len(w.changed)
}

// take gives the configs that have been named since it was last called, or all that are watched.
func (w *configWatch) take(all bool) []wire.ID {
	w.mu.Lock()
	defer w.mu.Unlock()
	var ids []wire.ID
	for id, changed := range w.changed {
		if changed || all {
			ids, w.changed[id] = append(ids, id), false
		}
	}
	return ids
}
