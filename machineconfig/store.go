package machineconfig

import (
	"context"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
)

// Store is a database that holds configs.
type Store interface {
	core.Store
	Reader
	// Seal encodes and encrypts a batch before its write's turn, and gives the record to put in its place.
	Seal(batch *Batch) (record any, _ error)
}

// What a commit's notice says of configs.
const (
	// TopicSaved lists every config that was saved or removed.
	TopicSaved core.Topic = "saved"
	// TopicUnseen lists those that the reconciler has yet to look at.
	TopicUnseen core.Topic = "unseen"
)

// Reader reads configs. It checks no permission.
type Reader interface {
	// Configs leaves out the ids that it does not have.
	Configs(ctx context.Context, ids ...wire.ID) (map[wire.ID]*Config, error)
	// Heads is Configs without decrypting the records.
	Heads(ctx context.Context, ids ...wire.ID) (map[wire.ID]Head, error)
	// Find gives matching configs in order of id.
	Find(ctx context.Context, query Query) ([]*Config, error)
	// FindIDs is Find without reading the records.
	FindIDs(ctx context.Context, query Query) ([]wire.ID, error)
	Count(ctx context.Context, query Query) ([]Count, error)
	// Revisions gives a config's revisions up to a generation, newest first.
	Revisions(ctx context.Context, uid string, upTo int64, limit int) ([]*Revision, error)
}

// Head is enough of a config to tell whether it has changed or settled.
type Head struct {
	UID     string
	Version int64
	State   wire.State
}

// Query selects configs. Every part that is set must match.
type Query struct {
	Scope  core.Scope
	Driver string
	State  wire.State
	Terms  []TermTest
	// Cluster, unless empty, must be one in the Scope. Terms say whether it uses the config.
	Cluster string
	// ClusterTerms must all hold for the cluster of some pool that uses the config.
	ClusterTerms []TermTest
	// Healths are those that the worst of its pools may have.
	Healths []wire.Health
	// Search is lower-case text to find in a config's name, labels and values, set or in effect.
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
	FleetNamespace string     `json:"fleetNamespace"`
	Driver         string     `json:"driver"`
	State          wire.State `json:"state"`
	Configs        int        `json:"configs"`
}

// Batch is what one write does to configs, to be put in a core.Tx.
type Batch struct {
	Saved     []Saved
	Removed   []*Config
	Revisions []*Revision
	Events    []*wire.Event
}

// Saved is a config to store. It is new if its Version is 1.
type Saved struct {
	Config *Config
	// Index is nil when nothing that filters see has changed.
	Index *Index
}

// Save adds a config whose values have not changed, in its Spec or in Rancher, bringing its conditions up to date.
func (b *Batch) Save(config *Config, now time.Time) { b.save(config, nil, now) }

// SaveObserved is Save for a config of which Rancher may have been seen to hold other values.
func (b *Batch) SaveObserved(config *Config, driver *drivers.Driver, now time.Time) {
	b.save(config, changedIndex(config, driver), now)
}

// Reindex adds a config whose index is out of date, changing nothing else, and reports whether it was.
func (b *Batch) Reindex(config *Config, catalog *drivers.Catalog) bool {
	driver := catalog.ByName(config.Driver)
	if driver == nil {
		return false
	}
	index := changedIndex(config, driver)
	if index != nil {
		config.Version++
		b.Saved = append(b.Saved, Saved{config, index})
	}
	return index != nil
}

func (b *Batch) save(config *Config, index *Index, now time.Time) {
	config.Version++
	config.refreshConditions(now)
	b.Saved = append(b.Saved, Saved{config, index})
}
