package store

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/internal/core"
)

type lease interface {
	// take gets or renews the lease, and says how long it is safe to rely on: 0 if another has it.
	take(ctx context.Context) (time.Duration, error)
	release(ctx context.Context) error
}

const (
	leaseRetry   = 500 * time.Millisecond
	leaseRenewal = time.Second
	leaseTimeout = 3 * time.Second
)

// Lead calls work whenever this process is the one leader, until ctx ends. The context of work ends
// when the lease is lost or the database is restored. held tells that sooner, as a process that wakes from a pause must know.
func (s *Store) Lead(ctx context.Context, work func(ctx context.Context, held func() bool)) {
	t := &term{lease: s.dialect.lease()}
	if _, isPostgres := s.dialect.(*postgres); isPostgres {
		work = (&originWatch{store: s}).guard(work)
	}
	for ctx.Err() == nil {
		if t.renew(ctx); t.held() {
			s.log.Info("this replica now reconciles")
			t.serve(ctx, work)
			s.log.Info("this replica no longer reconciles")
			t = &term{lease: s.dialect.lease()} // under a new holder, so that the last term's sights stay void
		}
		core.Sleep(ctx, leaseRetry)
	}
}

type term struct {
	lease lease
	until atomic.Pointer[time.Time]
}

func (t *term) held() bool {
	until := t.until.Load()
	return until != nil && time.Now().Before(*until)
}

// renew leaves the term as it is when the database does not answer, so that a brief outage costs nothing.
func (t *term) renew(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	asked := time.Now()
	if length, err := t.lease.take(ctx); err == nil {
		t.until.Store(new(asked.Add(length)))
	}
}

func (t *term) serve(ctx context.Context, work func(context.Context, func() bool)) {
	leading, resign := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer resign()
		work(leading, t.held)
	}()
	for leading.Err() == nil {
		select {
		case <-leading.Done():
		case <-time.After(leaseRenewal):
			// A lapse ends the term even if the lease could be had again: another may have led meanwhile.
			if t.held() {
				t.renew(leading)
			}
			if !t.held() {
				resign()
			}
		}
	}
	resign()
	<-done
	t.until.Store(nil)
	releasing, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseTimeout)
	defer cancel()
	_ = t.lease.release(releasing) // if this fails, the lease runs out by itself
}
