package core

import (
	"context"
	"time"

	"github.com/paddock/paddock/client/wire"
)

// Store is the database. Its writes happen one after another, on every replica together, so
// whatever a write has read still holds when it commits.
type Store interface {
	Reader
	// Write calls prepare and, unless that fails, durably commits all that it has put.
	// It may call prepare more than once, so prepare must have no other effect.
	Write(ctx context.Context, prepare func(ctx context.Context, tx *Tx) error) error
	// Subscribe calls notify after each commit on any replica until cancel is called. Notices
	// only make things fast: one may be lost. notify must not block.
	Subscribe(notify func(Notice)) (cancel func())
	// Installation tells this database's objects in Rancher from those of any other Paddock.
	Installation() string
	// Digest stands for data that may hold a secret. It is the same on every replica.
	Digest(data []byte) string
	// Now is the time by the clock that every service goes by.
	Now() time.Time
}

// Reader reads the records that every service shares. It checks no permission.
type Reader interface {
	Events(ctx context.Context, query EventQuery) ([]*wire.Event, error)
	// Receipt gives nil for a key that is unknown or has expired.
	Receipt(ctx context.Context, key string) (*Receipt, error)
	// Resources gives the current snapshot, which stays the same pointer until one changes.
	Resources(ctx context.Context) (*Resources, error)
}

// Tx is one write. A service that is handed another's Tx joins it: both commit, or neither.
// Its reads do not see what has been put, so one Tx changes each record at most once.
type Tx struct {
	Reader
	Now time.Time

	records []any
}

// Put adds records to commit: a *wire.Event, a Receipt, a Resource, or a service's own batch.
func (tx *Tx) Put(records ...any) { tx.records = append(tx.records, records...) }

// Records gives what has been put, in order.
func (tx *Tx) Records() []any { return tx.records }

// ReaderOf gives the transaction as the reader R, which a service declares for its own records.
// The store asserts at compile time that it is each of them.
func ReaderOf[R any](tx *Tx) R { return tx.Reader.(R) }

// Commit stores records that depend on nothing that is stored.
func Commit(ctx context.Context, store Store, records ...any) error {
	return store.Write(ctx, func(_ context.Context, tx *Tx) error {
		tx.Put(records...)
		return nil
	})
}

// Topic names a way in which records change. Each service declares its own.
type Topic string

// Notice says what a commit changed.
type Notice struct {
	Changed map[Topic][]wire.ID `json:"changed,omitempty"`
	Events  bool                `json:"events,omitempty"`
	// Unknown means that anything may have changed.
	Unknown bool `json:"unknown,omitempty"`
}

// Add notes that a record has changed.
func (n *Notice) Add(topic Topic, id wire.ID) {
	if n.Changed == nil {
		n.Changed = map[Topic][]wire.ID{}
	}
	n.Changed[topic] = append(n.Changed[topic], id)
}
