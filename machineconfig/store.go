package machineconfig

import (
	"context"
	"time"
)

// Store is the database. Its writes happen one after another, on every replica together, so
// whatever a write has read still holds when it commits.
type Store interface {
	Reader
	// Write calls prepare, then durably commits the batch that it gives, which may be nil.
	// It may call prepare more than once, so prepare must have no other effect.
	Write(ctx context.Context, prepare func(ctx context.Context, r Reader) (*Batch, error)) error
	// Subscribe calls notify after each commit on any replica until cancel is called. Notices
	// only make things fast: one may be lost. notify must not block.
	Subscribe(notify func(Notice)) (cancel func())
	// Installation tells this database's objects in Rancher from those of any other Paddock.
	Installation() string
}

// Reader is the reading half of a Store. It checks no permission.
type Reader interface {
	// Configs leaves out the ids that it does not have.
	Configs(ctx context.Context, ids ...ID) (map[ID]*Config, error)
	// Heads is Configs without decrypting the records.
	Heads(ctx context.Context, ids ...ID) (map[ID]Head, error)
	// Find gives matching configs in order of id.
	Find(ctx context.Context, query Query) ([]*Config, error)
	// FindIDs is Find without reading the records.
	FindIDs(ctx context.Context, query Query) ([]ID, error)
	Count(ctx context.Context, query Query) ([]Count, error)
	// Revisions gives a config's revisions up to a generation, newest first.
	Revisions(ctx context.Context, uid string, upTo int64, limit int) ([]*Revision, error)
	Events(ctx context.Context, query EventQuery) ([]*Event, error)
	// Receipt gives nil for a key that is unknown or has expired.
	Receipt(ctx context.Context, key string) (*Receipt, error)
	// Resources gives the current snapshot, which stays the same pointer until one changes.
	Resources(ctx context.Context) (*Resources, error)
}

// Head is enough of a config to tell whether it has changed or settled.
type Head struct {
	UID     string
	Version int64
	State   State
}

// Query selects configs. Every part that is set must match.
type Query struct {
	Scope  Scope
	Driver string
	State  State
	Terms  []TermTest
	// Search is lower-case text to find in a config's name, labels and masked values.
	Search string
	// Unseen selects the configs that the reconciler has yet to look at.
	Unseen bool
	// After is an id in its String form.
	After string
	// Limit is unbounded when 0.
	Limit int
}

// Count is the number of configs that share a namespace, driver and state.
type Count struct {
	FleetNamespace string `json:"fleetNamespace"`
	Driver         string `json:"driver"`
	State          State  `json:"state"`
	Configs        int    `json:"configs"`
}

// Receipt is the answer to a write that had an idempotency key.
type Receipt struct {
	Key       string
	Body      []byte
	ExpiresAt time.Time
}

// Notice says what a commit changed.
type Notice struct {
	Configs []ID `json:"configs,omitempty"`
	// Unknown means that anything may have changed.
	Unknown bool `json:"unknown,omitempty"`
	// Unseen are those of Configs that the reconciler has yet to look at.
	Unseen []ID `json:"unseen,omitempty"`
	// Stalled takes the place of Unseen for a config that was made during a known outage of Rancher.
	Stalled []ID `json:"stalled,omitempty"`
	Events  bool `json:"events,omitempty"`
}

// Batch is all that one write commits.
type Batch struct {
	Saved     []Saved
	Removed   []*Config
	Revisions []*Revision
	Events    []*Event
	Receipts  []Receipt
	// Resources are stored, or deleted where Body is nil.
	Resources []Resource
}

// Saved is a config to store. It is new if its Version is 1.
type Saved struct {
	Config *Config
	// Index is nil when the config's Spec has not changed. Otherwise the batch must hold an event
	// about the config, from which every replica's search learns of the change.
	Index *Index
}

// Save adds a config whose Spec has not changed, bringing its conditions up to date.
func (b *Batch) Save(config *Config, now time.Time) { b.save(config, nil, now) }

func (b *Batch) save(config *Config, index *Index, now time.Time) {
	config.Version++
	config.refreshConditions(now)
	b.Saved = append(b.Saved, Saved{config, index})
}

// Now gives the time at the precision that both databases keep.
func Now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }
