package webhook

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// keepSighting is how long a call that verifies for ever is known for a repeat.
const keepSighting = 3650 * day

// once runs a call whose scheme signs no time. The write's own receipt holds the whole answer, and
// so is kept only for a while. After that a sighting, which holds only a time, tells a repeat. It
// is stored first, so that no crash leaves a change without one.
func (s *Service) once(ctx context.Context, receiver, deliveryKey string, keepAnswer time.Duration, do func() (*Answer, error)) (*Answer, error) {
	sum := sha256.Sum256([]byte(receiver + "\x00" + deliveryKey))
	key := "sighting-" + hex.EncodeToString(sum[:])
	var first time.Time
	var isNew bool
	err := s.options.Store.Write(ctx, func(ctx context.Context, tx *core.Tx) error {
		sighting, err := tx.Receipt(ctx, key)
		if err != nil {
			return err
		}
		if isNew = sighting == nil; !isNew {
			return first.UnmarshalJSON(sighting.Body)
		}
		first = tx.Now
		body, err := first.MarshalJSON()
		tx.Put(core.Receipt{Key: key, Body: body, ExpiresAt: first.Add(keepSighting)})
		return err
	})
	if err != nil {
		return nil, err
	}
	// The hour is for a receipt that would expire between this look and the write's own.
	if s.options.Store.Now().Sub(first) > keepAnswer-time.Hour {
		return newAnswer(Repeated, fmt.Sprintf("This delivery was received on %s, so nothing was changed now.", first.Format(time.DateOnly))), nil
	}
	answer, err := do()
	if err != nil && isNew && changedNothing(core.AsError(err)) {
		if err := core.Commit(ctx, s.options.Store, core.Receipt{Key: key, Body: []byte("null"), ExpiresAt: first.Add(-day)}); err != nil {
			s.options.Log.Warn("could not forget a refused call", "receiver", receiver, "cause", err)
		}
	}
	return answer, err
}

// changedNothing is false where the write may have been stored, now or earlier.
func changedNothing(refusal *core.Error) bool {
	return refusal.Cause == nil && refusal.Code != wire.CodeKeyReused
}
