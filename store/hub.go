package store

import (
	"sync"

	"github.com/paddock/paddock/internal/core"
)

// hub passes notices of commits to this process's subscribers.
type hub struct {
	mu          sync.RWMutex
	subscribers map[*func(core.Notice)]struct{}
}

// Subscribe calls notify after each commit on any replica, until cancel is called.
func (s *Store) Subscribe(notify func(core.Notice)) (cancel func()) {
	h := &s.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.subscribers == nil {
		h.subscribers = map[*func(core.Notice)]struct{}{}
	}
	h.subscribers[&notify] = struct{}{}
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.subscribers, &notify)
	}
}

func (h *hub) publish(notice core.Notice) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for notify := range h.subscribers {
		(*notify)(notice)
	}
}
