package access

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/paddock/paddock/internal/core"
)

const (
	// useInterval is how often, at most, a replica records the use of one token.
	useInterval = time.Minute
	saveTimeout = 5 * time.Second
)

// uses gathers when tokens were used. They are saved in the background, so that a read never waits for a write.
type uses struct {
	mu             sync.Mutex
	noted, unsaved map[string]time.Time
	due            chan struct{}
}

func newUses() *uses {
	return &uses{noted: map[string]time.Time{}, unsaved: map[string]time.Time{}, due: make(chan struct{}, 1)}
}

func (u *uses) note(id string, now time.Time) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if now.Sub(u.noted[id]) >= useInterval {
		u.noted[id], u.unsaved[id] = now, now
		core.Signal(u.due)
	}
}

// latest gives the later of a saved use and the one that this replica last noted.
func (u *uses) latest(id string, saved time.Time) time.Time {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.noted[id].After(saved) {
		return u.noted[id]
	}
	return saved
}

func (u *uses) forget(now time.Time) {
	u.mu.Lock()
	defer u.mu.Unlock()
	maps.DeleteFunc(u.noted, func(_ string, at time.Time) bool { return now.Sub(at) >= useInterval })
}

// saveUses outlasts ctx a little, so that a server that stops saves its last ones. What it fails to
// save is tried again the next time.
func (t *Tokens) saveUses(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
	defer cancel()
	u := t.uses
	u.mu.Lock()
	unsaved := maps.Clone(u.unsaved)
	u.mu.Unlock()
	for id, at := range unsaved {
		if err := t.store.SaveTokenUse(ctx, id, at); err != nil {
			return err
		}
		u.mu.Lock()
		if u.unsaved[id].Equal(at) {
			delete(u.unsaved, id)
		}
		u.mu.Unlock()
	}
	return nil
}
