package store

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/internal/coalesce"
	"github.com/paddock/paddock/internal/core"
)

// originWatch lets the leader notice a PostgreSQL database that is restored, or fails over, while it runs.
// A SQLite file that is open cannot be exchanged.
type originWatch struct {
	store *Store
	seen  atomic.Pointer[eventMark]
	reads coalesce.Reads[bool]
}

var errOriginChanged = errors.New("the database has been restored, or has failed over")

// guard has work begin only once the effects of any restore have been carried out, and end at the next.
func (w *originWatch) guard(work func(context.Context, func() bool)) func(context.Context, func() bool) {
	return func(ctx context.Context, held func() bool) {
		id, err := w.settle(ctx)
		if err != nil {
			if ctx.Err() == nil {
				w.store.log.Error("nothing is reconciled until the database is in order", "cause", err)
			}
			core.Sleep(ctx, leaseTimeout)
			return
		}
		ctx, end := context.WithCancelCause(ctx)
		defer end(nil)
		// This is asked after the records that a write to Rancher rests on were read, and before the write.
		unchanged := func() bool {
			read := w.reads.Join(id, func() (bool, error) { return w.isStill(id) })
			if <-read.Done; read.Err == nil && !read.Value {
				end(errOriginChanged)
			}
			return read.Value
		}
		go func() {
			for tick := time.Tick(leaseRenewal); ; unchanged() {
				select {
				case <-ctx.Done():
					return
				case <-tick:
				}
			}
		}()
		work(ctx, func() bool { return held() && unchanged() && held() })
	}
}

func (w *originWatch) mark() eventMark {
	if seen := w.seen.Load(); seen != nil {
		return *seen
	}
	return eventMark{}
}

// settle gives the id of the origin, which is then in order.
func (w *originWatch) settle(ctx context.Context) (string, error) {
	s := w.store
	o, err := s.readOrigin(ctx, s.reads)
	if err == nil && o.signOfRestore(w.mark()) != "" && o.installation == s.installation {
		var unlock func()
		if unlock, err = s.dialect.lockSchema(ctx); err != nil {
			return "", err
		}
		defer unlock()
		// A replica that is starting may have seen to it meanwhile.
		if o, err = s.readOrigin(ctx, s.reads); err == nil && o.signOfRestore(w.mark()) != "" {
			if err = s.markRestored(ctx, o.signOfRestore(w.mark())); err == nil {
				o, err = s.readOrigin(ctx, s.reads)
			}
		}
	}
	if err == nil && o.installation != s.installation {
		err = errors.New("the database is being restored, or is now another installation's: restart Paddock once it is whole")
	}
	return o.id, err
}

func (w *originWatch) isStill(id string) (bool, error) {
	ctx, cancel := context.WithTimeout(context.Background(), leaseTimeout)
	defer cancel()
	o, err := w.store.readOrigin(ctx, w.store.reads)
	if err != nil || o.id != id || o.signOfRestore(w.mark()) != "" {
		return false, err
	}
	w.seen.Store(&eventMark{id, o.lastEvent})
	return true, nil
}
