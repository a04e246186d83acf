package machineconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
)

// Outcome is the answer to a write.
type Outcome struct {
	Items []*wire.MachineConfig `json:"items"`
	// Left lists the configs that a write by selector left as they were.
	Left []wire.Left `json:"left,omitempty"`
	// Replayed means that an idempotency key was seen before, and this is the first answer.
	Replayed bool `json:"-"`
}

// Plan sums up the items' plans. It lists changes only for the configs that replace machines.
func (o *Outcome) Plan() *wire.Plan {
	total := newPlan(wire.ActionNone)
	for _, item := range o.Items {
		include(total, item.ConfigID(), item.Plan)
	}
	return total
}

// operation is one kind of write with its arguments.
type operation struct {
	// identity tells this write from any other that an idempotency key might be sent with.
	identity []any
	// single is set where the answer is one config, which may then show its user data.
	single bool
	run    func(w *writing) error
}

// writing is one attempt at a write, inside the store's transaction.
type writing struct {
	ctx     context.Context
	reader  Reader
	catalog *drivers.Catalog
	rules   Rules
	caller  core.Caller
	options Options
	single  bool
	now     time.Time
	outage  *Obstacle

	batch   Batch
	outcome Outcome
	counts  map[string]map[string]int // configs by namespace and driver, where a quota needs them
	named   map[wire.ID]bool          // the configs that this write creates
}

// write is the one path by which anything that a caller asks for is stored.
func (s *Service) write(ctx context.Context, caller core.Caller, options Options, op operation) (*Outcome, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	if options.DryRun {
		options.IdempotencyKey = ""
	}
	// Consent, overrides and waits may differ in a retry. What is to be written may not.
	key, err := core.NewReceiptKey[Outcome](caller, options.IdempotencyKey, []any{op.identity, options.KeepNames, options.Orphan})
	if err != nil {
		return nil, err
	}
	var outcome *Outcome
	prepare := func(ctx context.Context, tx *core.Tx) (err error) {
		if outcome, err = key.Replay(ctx, tx); err != nil {
			return err
		} else if outcome != nil {
			outcome.Replayed = true
			return nil
		}
		w, err := s.begin(ctx, tx, caller, options)
		if err != nil {
			return err
		}
		w.single = op.single
		if err := op.run(w); err != nil {
			return err
		}
		if outcome = &w.outcome; !options.DryRun {
			tx.Put(&w.batch)
		}
		return key.Keep(tx, outcome, options.KeepKey)
	}
	switch {
	case options.Within != nil:
		err = prepare(ctx, options.Within)
	case options.DryRun:
		err = prepare(ctx, &core.Tx{Reader: s.store, Now: s.store.Now()})
	default:
		if err = s.store.Write(ctx, prepare); err == nil && (options.Wait > 0 || outcome.Replayed) {
			s.settle(ctx, caller, outcome, options.Wait, op.single)
		}
	}
	if err != nil {
		return nil, err
	}
	return outcome, nil
}

func (s *Service) writeOne(ctx context.Context, caller core.Caller, options Options, identity []any, run func(*writing) error) (*wire.MachineConfig, error) {
	outcome, err := s.write(ctx, caller, options, operation{identity, true, run})
	if err != nil {
		return nil, err
	}
	outcome.Items[0].Replayed = outcome.Replayed
	return outcome.Items[0], nil
}

func (o Options) check() error {
	switch {
	case o.Wait < 0 || o.Wait > wire.MaxWait:
		return core.Errorf(wire.CodeUnreadable, "wait must be between 0s and 60s.")
	case !core.Printable(o.FieldManager, 128):
		return core.Errorf(wire.CodeUnreadable, "fieldManager must be up to 128 printable characters.")
	}
	return nil
}

func (s *Service) begin(ctx context.Context, tx *core.Tx, caller core.Caller, options Options) (*writing, error) {
	resources, err := tx.Resources(ctx)
	if err != nil {
		return nil, err
	}
	known, err := s.surveyor.KnownIn(ctx, tx)
	if err != nil {
		return nil, err
	}
	rules, err := s.rulebook(resources, known.Catalog)
	if err != nil {
		return nil, fmt.Errorf("load the policies: %w", err)
	}
	return &writing{
		ctx: ctx, reader: core.ReaderOf[Reader](tx), catalog: known.Catalog, rules: rules, caller: caller, options: options, now: tx.Now, outage: known.outage(),
		outcome: Outcome{Items: []*wire.MachineConfig{}}, counts: map[string]map[string]int{}, named: map[wire.ID]bool{},
	}, nil
}

func (w *writing) manager() string { return cmp.Or(w.options.FieldManager, w.caller.Name) }

func (w *writing) driverOf(config *Config) *drivers.Driver { return w.catalog.ByName(config.Driver) }

// loadForEdit gives a config that the caller may change, at the generation that it expects.
func (w *writing) loadForEdit(id wire.ID) (*Config, error) {
	config, err := load(w.ctx, w.reader, w.caller, id)
	if err != nil {
		return nil, err
	}
	return config, w.mayEdit(id.Namespace, config)
}

// mayEdit takes nil for a config that is yet to be made.
func (w *writing) mayEdit(namespace string, config *Config) error {
	if err := w.caller.Require(wire.RoleEditor, namespace, "Writing"); err != nil {
		return err
	}
	switch {
	case w.options.IfMatch == nil:
		return nil
	case config == nil:
		return core.Errorf(wire.CodeStaleGeneration, "If-Match names a generation, but this write would create the config. Leave the header out.")
	case !slices.Contains(w.options.IfMatch, config.Generation):
		return core.Errorf(wire.CodeStaleGeneration, "%s has changed and is now at generation %d. Read it again, then repeat your change.", config.ID, config.Generation)
	}
	return nil
}

// answer adds a config to the outcome.
func (w *writing) answer(config *Config, plan *wire.Plan, warnings []wire.Fault) {
	view := newView(config, w.driverOf(config), w.single)
	view.Plan = plan
	view.Warnings = append(view.Warnings, warnings...)
	w.outcome.Items = append(w.outcome.Items, view)
}

func (w *writing) emit(config *Config, kind wire.EventType) *wire.Event {
	event := config.Event(kind, w.driverOf(config), w.caller.Actor, w.now)
	w.batch.Events = append(w.batch.Events, event)
	return event
}

// refusalOrder ranks the codes that one write may earn together: the earliest is the one to mend first.
var refusalOrder = []wire.Code{
	wire.CodeForbidden, wire.CodeTooLarge, wire.CodeInvalid, wire.CodeNotFound, wire.CodeStaleGeneration, wire.CodeAmbiguousName, wire.CodeNameTaken, wire.CodeBeingDeleted, wire.CodeFieldConflict,
	wire.CodePolicyDenied, wire.CodeQuotaExceeded, wire.CodeInUse, wire.CodeRolloutRequired,
}

// refusals gathers what is wrong with each item of a write, to report all of it at once.
type refusals struct {
	code   wire.Code
	faults []wire.Fault
	plan   *wire.Plan
}

// add gives back only an error that is no item's fault. where locates an error that lists no faults.
func (r *refusals) add(err error, where wire.Fault) error {
	refusal, ok := errors.AsType[*core.Error](err)
	if !ok || !slices.Contains(refusalOrder, refusal.Code) {
		return err
	}
	if r.code == "" || slices.Index(refusalOrder, refusal.Code) < slices.Index(refusalOrder, r.code) {
		r.code = refusal.Code
	}
	if len(refusal.Faults) == 0 {
		where.Code, where.Detail = refusal.Code, refusal.Detail
		r.faults = append(r.faults, where)
	}
	r.faults = append(r.faults, refusal.Faults...)
	return nil
}

// maxListedFaults keeps the reply to a huge and wholly wrong file within reason.
const maxListedFaults = 10000

func (r *refusals) err() error {
	if r.code == "" {
		return nil
	}
	refusal := core.Refuse(r.code, r.faults...)
	refusal.Faults = r.faults[:min(len(r.faults), maxListedFaults)]
	if r.code == wire.CodeRolloutRequired {
		refusal.Plan = r.plan
		refusal.Detail = fmt.Sprintf("This would replace %s in %s. Nothing was stored.",
			core.Count(r.plan.Machines, "machine"), core.Count(len(r.plan.Replaces), "pool"))
	}
	return refusal
}
