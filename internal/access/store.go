package access

import (
	"context"
	"time"

	"github.com/paddock/paddock/internal/core"
)

// Store is the database, with the records that only this package keeps.
type Store interface {
	core.Store
	// SaveTokenUse records a use of a token, unless a later one is known.
	SaveTokenUse(ctx context.Context, id string, at time.Time) error
	TokenUses(ctx context.Context) (map[string]time.Time, error)
	SaveSession(ctx context.Context, id string, body []byte, expires time.Time) error
	// Session gives nil for an id that is unknown or has expired.
	Session(ctx context.Context, id string) ([]byte, error)
	// TakeSession is Session, and deletes it. Of several callers at once, only one gets it.
	TakeSession(ctx context.Context, id string) ([]byte, error)
	// PruneAccess deletes expired sessions, and the uses of tokens that are gone.
	PruneAccess(ctx context.Context, now time.Time) error
}
