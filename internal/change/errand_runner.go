package change

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/rancher"
)

// Clusters is the part of Rancher that a change edits itself, and not through a config.
type Clusters interface {
	Cluster(ctx context.Context, id wire.ID) (*rancher.LiveCluster, error)
	EditPools(ctx context.Context, live *rancher.LiveCluster, ops []rancher.PoolOp) error
	MayEdit(ctx context.Context, id wire.ID) error
}

// maxConflicts is how often an errand reads its cluster again at once. Rancher writes to a cluster all through a roll.
const maxConflicts = 5

// RunErrands runs the steps' errands until ctx ends, each beside the others, since a pause cannot wait.
func (s *Service) RunErrands(ctx context.Context, leading func() bool, log *slog.Logger) {
	wake := make(chan struct{}, 1)
	defer s.store.Subscribe(func(notice core.Notice) {
		if len(notice.Changed[TopicChanges]) > 0 {
			core.Signal(wake)
		}
	})()
	var running sync.WaitGroup
	defer running.Wait()
	var busy sync.Map
	for poll := time.Tick(core.PollInterval); s.Clusters != nil && ctx.Err() == nil; {
		due, _ := s.errandsDue(ctx) // the planner's loop logs a database that is away
		for _, step := range due {
			if _, taken := busy.LoadOrStore(step.mark(), true); taken {
				continue
			}
			running.Go(func() {
				defer core.Signal(wake)
				defer busy.Delete(step.mark())
				if err := s.runErrand(ctx, step, leading); err != nil && ctx.Err() == nil {
					log.Warn("cannot edit a cluster's pools", "step", step.mark(), "cause", err.Error())
					core.Sleep(ctx, core.PollInterval)
				}
			})
		}
		select {
		case <-wake:
		case <-poll:
		case <-ctx.Done():
		}
	}
}

func (s *Service) errandsDue(ctx context.Context) (due []*Step, _ error) {
	changes, err := s.store.Changes(ctx, Query{Live: true})
	for _, change := range changes {
		if change.Owed > 0 {
			run, err := loadRun(ctx, s.store, change)
			if err != nil {
				return due, err
			}
			due = append(due, run.stepsWhere(func(step *Step) bool { return step.Errand != "" })...)
		}
	}
	return due, err
}

// runErrand gives an error while the outcome is not known.
func (s *Service) runErrand(ctx context.Context, listed *Step, leading func() bool) (err error) {
	for range maxConflicts {
		if err = s.tryErrand(ctx, listed, leading); rancher.ReasonOf(err) != rancher.Conflict {
			break
		}
	}
	return err
}

func (s *Service) tryErrand(ctx context.Context, listed *Step, leading func() bool) error {
	live, trouble := s.Clusters.Cluster(ctx, listed.Clusters()[0])
	// The step is read after the cluster, so the write's guard also voids an errand that has been overtaken.
	run, err := runOf(ctx, s.store, listed.Change)
	if err != nil {
		return err
	}
	step, outcome := &run.Steps[listed.Number-1], Outcome{}
	if step.Errand == "" {
		return nil
	}
	// Until the cluster has been read, a refusal says nothing of an earlier try whose reply was lost.
	mayGiveUp := trouble == nil && !step.Errand.endsHold()
	if trouble == nil {
		outcome.Stale, trouble = s.edit(ctx, &run, step, live, leading)
	}
	switch reason := rancher.ReasonOf(trouble); {
	case trouble == nil:
	case reason == rancher.NotFound:
		outcome.Stale = "The cluster has been deleted."
	case (reason == rancher.Forbidden || reason == rancher.Refused) && mayGiveUp:
		outcome.Refusal = trouble.Error()
	default:
		return trouble
	}
	return s.store.Write(ctx, func(ctx context.Context, tx *core.Tx) error {
		before, err := runOf(ctx, core.ReaderOf[Reader](tx), run.ID)
		if err != nil || before.Steps[step.Number-1].Errand != step.Errand {
			return err
		}
		after := before.Clone()
		after.Ran(step.Number, outcome, tx.Now)
		if step.Pool != nil && outcome == (Outcome{}) {
			tx.Put(after.poolEvent(step, tx.Now))
		}
		Save(tx, before, after, paddock)
		return nil
	})
}

// edit writes what is left to do, or says why that is no longer what was approved.
func (s *Service) edit(ctx context.Context, run *Run, step *Step, live *rancher.LiveCluster, leading func() bool) (stale string, err error) {
	ops, stale := step.Ops(live)
	if len(ops) > 0 && step.Errand == errandEdit {
		stale, err = s.lapsed(ctx, run, step, live)
	}
	switch {
	case len(ops) == 0 || stale != "" || err != nil:
		return stale, err
	case !leading():
		return "", core.ErrNotLeading
	}
	return "", s.Clusters.EditPools(ctx, live, ops)
}

// lapsed says why an edit that is yet to be made must not be: an outage has outlasted its turn, and
// perhaps its window, the cluster has left the team, or someone has changed the config of a new pool, which took no consent.
func (s *Service) lapsed(ctx context.Context, run *Run, step *Step, live *rancher.LiveCluster) (string, error) {
	if !s.store.Now().Before(step.StartedAt.Add(run.Strategy.Deadline)) {
		return fmt.Sprintf("Rancher did not take the edit within %s.", worded(run.Strategy.Deadline)), nil
	}
	approved := core.ScopeOf(step.Places...)
	if !approved.Covers(core.PlaceOf(step.Config.Namespace, live.Labels)) {
		return "The cluster is now outside the teams that this was approved for.", nil
	}
	if step.Action != wire.ActionAdd {
		return "", nil
	}
	configs, err := s.store.Configs(ctx, step.Config)
	if fault := unfitFor(step.Pool.Cluster, step.Config, configs[step.Config]); fault != nil {
		return fault.Detail, err
	}
	if s.basisOf(configs[step.Config]) != step.Pool.Basis || !approved.Covers(configs[step.Config].Place()) {
		return "Someone has changed the pool's config since.", nil
	}
	return "", nil
}
