package change

import (
	"cmp"
	"context"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
)

// Service is the only way in to changes for every entrance. Its refusals are *core.Error values.
type Service struct {
	Rules *Rulebook
	// Clusters is nil where no Rancher is configured, and MaxMachines where no quota is.
	Clusters    Clusters
	MaxMachines func(*core.Resources) (map[string]int, error)

	store    Store
	configs  *machineconfig.Service
	surveyor machineconfig.Surveyor
	drain    *core.Drain
}

// NewService makes a Service.
func NewService(store Store, configs *machineconfig.Service, surveyor machineconfig.Surveyor, rules *Rulebook, drain *core.Drain) *Service {
	return &Service{Rules: rules, store: store, configs: configs, surveyor: surveyor, drain: drain}
}

// Options are what a request about a change takes.
type Options struct {
	// DryRun stores nothing.
	DryRun bool
	// Reveal shows user data in the steps of a dry run, which a page may and a log must not.
	Reveal bool
	// Approve makes a proposal its proposer's approval too.
	Approve bool
	// StandingConsent is Approve for a caller that sees no plan. It approves only a change that lets no waiting value through.
	StandingConsent bool
	// Selector, unless empty, is a label selector that narrows whatever a proposal selects.
	Selector string
	// PlanDigest, unless empty, refuses a proposal whose plan is not the one that was reviewed.
	PlanDigest string
	// Override, Force, BreakGlass, IdempotencyKey and KeepKey are as in machineconfig.Options.
	Override, Force bool
	BreakGlass      string
	IdempotencyKey  string
	KeepKey         time.Duration
}

// find gives a change if the caller may read all of it. To anyone else it does not exist.
func find(ctx context.Context, r Reader, caller core.Caller, id string) (*Change, error) {
	if id != "" && core.Storable(id) {
		changes, err := r.Changes(ctx, Query{ID: id})
		if err != nil {
			return nil, err
		}
		if len(changes) == 1 && changes[0].may(caller, wire.RoleViewer) {
			return changes[0], nil
		}
	}
	return nil, core.Errorf(wire.CodeNotFound, "There is no change %s.", core.Quote(id))
}

func findRun(ctx context.Context, r Reader, caller core.Caller, id string) (Run, error) {
	change, err := find(ctx, r, caller, id)
	if err != nil {
		return Run{}, err
	}
	return loadRun(ctx, r, change)
}

// command changes one Run in one transaction.
func (s *Service) command(ctx context.Context, caller core.Caller, id string, role wire.Role, what string, options Options, do func(context.Context, *core.Tx, *Run) error) (*wire.StagedChange, error) {
	var after Run
	err := s.transact(ctx, options.DryRun, func(ctx context.Context, tx *core.Tx) error {
		before, err := findRun(ctx, core.ReaderOf[Reader](tx), caller, id)
		if err != nil {
			return err
		}
		if err := before.require(caller, role, what); err != nil {
			return err
		}
		after = before.Clone()
		if err := do(ctx, tx, &after); err != nil {
			return err
		}
		if Save(tx, before, after, caller.Actor) != nil {
			after.UpdatedAt = tx.Now
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return after.view(), nil
}

// transact gives a dry run a transaction whose records go nowhere.
func (s *Service) transact(ctx context.Context, dryRun bool, prepare func(context.Context, *core.Tx) error) error {
	if dryRun {
		return prepare(ctx, &core.Tx{Reader: s.store, Now: s.store.Now()})
	}
	return s.store.Write(ctx, prepare)
}

// Approve adds the caller's approval. It takes an operator, and with Options.BreakGlass an admin.
func (s *Service) Approve(ctx context.Context, caller core.Caller, id string, options Options) (*wire.StagedChange, error) {
	if err := machineconfig.CheckBreakGlass(caller, options.BreakGlass); err != nil {
		return nil, err
	}
	return s.command(ctx, caller, id, wire.RoleOperator, "Approving a change", options, func(ctx context.Context, tx *core.Tx, run *Run) error {
		return s.approve(ctx, tx, caller, run, options.BreakGlass)
	})
}

func (s *Service) approve(ctx context.Context, tx *core.Tx, caller core.Caller, run *Run, breakGlass string) (err error) {
	r, before := core.ReaderOf[Sources](tx), run.Change
	world := World{Now: tx.Now}
	if world.Rules, err = s.rulesIn(ctx, r); err != nil {
		return err
	}
	if world.Clusters, err = clustersOf(ctx, r, run.Namespaces, run.stepsWhere(func(*Step) bool { return true })); err != nil {
		return err
	}
	if err := run.Approve(caller.Name, breakGlass, world); err != nil {
		return err
	}
	if before.State == wire.ChangeProposed && run.State == wire.ChangeRunning {
		if err := claim(ctx, tx, caller, run); err != nil {
			return err
		}
	}
	if len(run.Approvals) > len(before.Approvals) || run.BreakGlass != before.BreakGlass || run.State != before.State {
		run.emit(tx, wire.EventChangeApproved, caller.Actor, run.Message, "")
	}
	return nil
}

// claim refuses a change whose configs another holds. An undo ends the change that it takes back.
func claim(ctx context.Context, tx *core.Tx, caller core.Caller, run *Run) error {
	r := core.ReaderOf[Reader](tx)
	claims, err := r.Claims(ctx)
	if err != nil {
		return err
	}
	if run.Undoes != "" {
		// Whoever proposed the undo could have cancelled its source, which the approver need not be able to read.
		source, err := runOf(ctx, r, run.Undoes)
		if err != nil {
			return err
		}
		for _, step := range source.stepsWhere(func(step *Step) bool { return !step.State.UnderWay() }) {
			if claims[step.Config] == source.ID {
				delete(claims, step.Config)
			}
		}
		if ended := source.Clone(); ended.Cancel(caller.Name, "It is taken back by "+run.ID, tx.Now) == nil {
			Save(tx, source, ended, caller.Actor)
		}
	}
	var found faults
	names := map[string]string{}
	for _, step := range run.stepsWhere(func(step *Step) bool { return claims[step.Config] != "" }) {
		other := claims[step.Config]
		if names[other] == "" {
			if _, err := find(ctx, r, caller, other); err == nil {
				names[other] = "the change " + other
			}
			names[other] = cmp.Or(names[other], "another change")
		}
		if found.add("", wire.CodeChangeConflict, "%s is in %s, which has yet to finish. Wait for it, or cancel it.", step.Config, names[other]); len(found) == 100 {
			break
		}
	}
	if len(found) > 0 {
		return core.Refuse(wire.CodeChangeConflict, found...)
	}
	return nil
}

// Pause starts nothing more. It takes an editor.
func (s *Service) Pause(ctx context.Context, caller core.Caller, id string, options Options) (*wire.StagedChange, error) {
	return s.command(ctx, caller, id, wire.RoleEditor, "Pausing a change", options, func(_ context.Context, tx *core.Tx, run *Run) error {
		return run.Pause(caller.Name, tx.Now)
	})
}

// Resume lets a paused change go on, and opens its manual gate. It takes an operator.
func (s *Service) Resume(ctx context.Context, caller core.Caller, id string, options Options) (*wire.StagedChange, error) {
	return s.command(ctx, caller, id, wire.RoleOperator, "Resuming a change", options, func(_ context.Context, tx *core.Tx, run *Run) error {
		return run.Resume(tx.Now)
	})
}

// Cancel ends a change, or turns a proposal down. It takes an editor.
func (s *Service) Cancel(ctx context.Context, caller core.Caller, id, reason string, options Options) (*wire.StagedChange, error) {
	var found faults
	if reason = found.prose("/reason", reason, maxReason); len(found) > 0 {
		return nil, found.err()
	}
	return s.command(ctx, caller, id, wire.RoleEditor, "Cancelling a change", options, func(_ context.Context, tx *core.Tx, run *Run) error {
		return run.Cancel(caller.Name, reason, tx.Now)
	})
}

// Retry gives a step another turn. It takes an operator.
func (s *Service) Retry(ctx context.Context, caller core.Caller, id string, number int, options Options) (*wire.StagedChange, error) {
	return s.decideStep(ctx, caller, id, number, wire.EventChangeRetried, options, func(run *Run, now time.Time) error { return run.Retry(number, now) })
}

// Skip lets a change go on without a step. It takes an operator.
func (s *Service) Skip(ctx context.Context, caller core.Caller, id string, number int, options Options) (*wire.StagedChange, error) {
	return s.decideStep(ctx, caller, id, number, wire.EventChangeSkipped, options, func(run *Run, now time.Time) error { return run.Skip(number, caller.Name, now) })
}

func (s *Service) decideStep(ctx context.Context, caller core.Caller, id string, number int, kind wire.EventType, options Options, do func(*Run, time.Time) error) (*wire.StagedChange, error) {
	return s.command(ctx, caller, id, wire.RoleOperator, "Retrying or skipping a step", options, func(_ context.Context, tx *core.Tx, run *Run) error {
		if err := do(run, tx.Now); err != nil {
			return err
		}
		step := &run.Steps[number-1]
		run.emit(tx, kind, caller.Actor, step.String()+".", step.Config.Namespace)
		return nil
	})
}
