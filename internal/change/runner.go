package change

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/fleet"
	"github.com/paddock/paddock/machineconfig"
)

// gatherFor lets the notices of a busy fleet gather between two looks.
const gatherFor = 10 * time.Millisecond

// Run carries out the planner's decisions until ctx ends. It keeps nothing in memory, so any leader goes
// on where another stopped. Two at once would do no harm either, since each decides inside its own commit.
func (s *Service) Run(ctx context.Context, log *slog.Logger) {
	var live atomic.Bool
	wake := make(chan struct{}, 1)
	defer s.store.Subscribe(func(notice core.Notice) {
		moved := len(notice.Changed[fleet.TopicPools])+len(notice.Changed[machineconfig.TopicSaved]) > 0
		if len(notice.Changed[TopicChanges]) > 0 || live.Load() && (moved || notice.Unknown) {
			core.Signal(wake)
		}
	})()
	for ctx.Err() == nil {
		live.Store(true)
		look, err := s.Tick(ctx)
		live.Store(look.Watching)
		if err != nil && ctx.Err() == nil {
			log.Warn("cannot advance the changes", "cause", err.Error())
		}
		pause := core.PollInterval
		if !look.Wake.IsZero() {
			pause = min(pause, look.Wake.Sub(s.store.Now()))
		}
		time.Sleep(gatherFor)
		select {
		case <-wake:
		case <-time.After(pause - gatherFor):
		case <-ctx.Done():
		}
	}
}

// Look is what one Tick found.
type Look struct {
	// Watching means that some change goes by pools and configs.
	Watching bool
	// Wake, unless zero, is when time alone will call for another Tick.
	Wake time.Time
}

// Tick advances every change once, the oldest first. One that fails does not hold up the others.
func (s *Service) Tick(ctx context.Context) (look Look, _ error) {
	changes, err := s.store.Changes(ctx, Query{Live: true})
	failures := []error{err}
	for _, change := range slices.Backward(changes) {
		wake, err := s.advance(ctx, change)
		if sooner(wake, look.Wake) {
			look.Wake = wake
		}
		look.Watching, failures = look.Watching || change.State != wire.ChangeProposed, append(failures, err)
	}
	return look, errors.Join(failures...)
}

// advance looks first without holding up other writes, since most looks find nothing to do. If there is
// something it decides again inside the transaction, so that what it does rests on nothing stale.
func (s *Service) advance(ctx context.Context, change *Change) (wake time.Time, _ error) {
	if now := s.store.Now(); change.State == wire.ChangeProposed {
		if decision := Advance(Run{Change: *change}, World{Now: now}); decision.State == change.State {
			return decision.Wake, nil
		}
	} else if before, decision, err := s.decide(ctx, s.store, change, now); err != nil || diff(before, decision.Run, now) == nil {
		return decision.Wake, err
	}
	err := s.store.Write(ctx, func(ctx context.Context, tx *core.Tx) error {
		r := core.ReaderOf[Sources](tx)
		current, err := r.Changes(ctx, Query{ID: change.ID})
		if err != nil {
			return err
		}
		before, decision, err := s.decide(ctx, r, current[0], tx.Now)
		if wake = decision.Wake; err != nil {
			return err
		}
		reversed, err := s.write(ctx, tx, &decision)
		if batch := Save(tx, before, decision.Run, paddock); batch != nil {
			batch.Edits = reversed
		}
		return err
	})
	return wake, err
}

func (s *Service) decide(ctx context.Context, r Sources, change *Change, now time.Time) (Run, Decision, error) {
	run, err := loadRun(ctx, r, change)
	if err != nil {
		return run, Decision{}, err
	}
	world, err := s.observe(ctx, r, &run, now)
	if err != nil {
		return run, Decision{}, err
	}
	return run, Advance(run, world), nil
}

// write performs a decision's edits, and gives the edits that take them back. Each is committed with the
// record of its step, which is why none is written twice.
func (s *Service) write(ctx context.Context, tx *core.Tx, decision *Decision) (map[int]*machineconfig.Edit, error) {
	edits, err := core.ReaderOf[Reader](tx).StepEdits(ctx, decision.ID, decision.Writes...)
	if err != nil {
		return nil, err
	}
	reversed := map[int]*machineconfig.Edit{}
	for _, number := range decision.Writes {
		done, err := s.configs.Perform(ctx, tx, edits[number], machineconfig.Authority{
			Change: decision.ID, Approvers: decision.approvers(), Override: decision.Override, BreakGlass: decision.BreakGlass,
			Proposer: core.Caller{Actor: decision.writer(), Grants: decision.Grants}, ProposedAt: decision.Proposer.Entrance,
			Undo: decision.Steps[number-1].State == wire.StepUndoing,
		})
		refusal := ""
		if err != nil {
			if core.AsError(err).Cause != nil {
				return nil, err
			}
			refusal = core.AsError(err).Summary()
		}
		if done.Reverse != nil {
			reversed[number] = done.Reverse
		}
		if !decision.Wrote(number, done, refusal, tx.Now) {
			break
		}
	}
	return reversed, nil
}
