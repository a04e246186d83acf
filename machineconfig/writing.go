package machineconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode"

	"github.com/paddock/paddock/drivers"
)

// Outcome is the answer to a write.
type Outcome struct {
	Items []*View `json:"items"`
	// Left lists the configs that a write by selector left as they were.
	Left []Left `json:"left,omitempty"`
	// Replayed means that an idempotency key was seen before, and this is the first answer.
	Replayed bool `json:"-"`
}

// Plan sums up the items' plans. It lists changes only for the configs that replace machines.
func (o *Outcome) Plan() *Plan {
	total := newPlan(ActionNone)
	for _, item := range o.Items {
		total.include(item.ConfigID(), item.Plan)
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
	caller  Caller
	options Options
	single  bool
	now     time.Time
	outage  *Obstacle

	batch   Batch
	outcome Outcome
	counts  map[string]map[string]int // configs by namespace and driver, where a quota needs them
	named   map[ID]bool               // the configs that this write creates
}

// write is the one path by which anything that a caller asks for is stored.
func (s *Service) write(ctx context.Context, caller Caller, options Options, op operation) (*Outcome, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	key, err := newReceiptKey(caller, options, op)
	if err != nil {
		return nil, err
	}
	var outcome *Outcome
	prepare := func(ctx context.Context, r Reader) (*Batch, error) {
		var err error
		if outcome, err = key.replay(ctx, r); err != nil || outcome != nil {
			return nil, err
		}
		w, err := s.begin(ctx, r, caller, options)
		if err != nil {
			return nil, err
		}
		w.single = op.single
		if err := op.run(w); err != nil {
			return nil, err
		}
		outcome = &w.outcome
		return &w.batch, key.keep(w)
	}
	if options.DryRun {
		_, err = prepare(ctx, s.store)
	} else {
		err = s.store.Write(ctx, prepare)
	}
	if err != nil {
		return nil, err
	}
	if !options.DryRun && (options.Wait > 0 || outcome.Replayed) {
		s.settle(ctx, caller, outcome, options.Wait, op.single)
	}
	return outcome, nil
}

func (s *Service) writeOne(ctx context.Context, caller Caller, options Options, identity []any, run func(*writing) error) (*View, error) {
	outcome, err := s.write(ctx, caller, options, operation{identity, true, run})
	if err != nil {
		return nil, err
	}
	outcome.Items[0].Replayed = outcome.Replayed
	return outcome.Items[0], nil
}

func (o Options) check() error {
	printable := func(text string, limit int) bool {
		return len(text) <= limit && !slices.ContainsFunc([]rune(text), func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar })
	}
	switch {
	case o.Wait < 0 || o.Wait > MaxWait:
		return Errorf(Unreadable, "wait must be between 0s and 60s.")
	case !printable(o.FieldManager, 128):
		return Errorf(Unreadable, "fieldManager must be up to 128 printable characters.")
	case !printable(o.IdempotencyKey, 255):
		return Errorf(Unreadable, "Idempotency-Key must be up to 255 printable characters.")
	}
	return nil
}

func (s *Service) begin(ctx context.Context, r Reader, caller Caller, options Options) (*writing, error) {
	resources, err := r.Resources(ctx)
	if err != nil {
		return nil, err
	}
	known, err := s.known.of(resources)
	if err != nil {
		return nil, err
	}
	rules, err := s.rulebook(resources, known.catalog)
	if err != nil {
		return nil, fmt.Errorf("load the policies: %w", err)
	}
	return &writing{
		ctx: ctx, reader: r, catalog: known.catalog, rules: rules, caller: caller, options: options, now: Now(), outage: s.outage(known.status),
		outcome: Outcome{Items: []*View{}}, counts: map[string]map[string]int{}, named: map[ID]bool{},
	}, nil
}

func (w *writing) manager() string { return cmp.Or(w.options.FieldManager, w.caller.Name) }

func (w *writing) driverOf(config *Config) *drivers.Driver { return w.catalog.ByName(config.Driver) }

// loadForEdit gives a config that the caller may change, at the generation that it expects.
func (w *writing) loadForEdit(id ID) (*Config, error) {
	config, err := load(w.ctx, w.reader, w.caller, id)
	if err != nil {
		return nil, err
	}
	return config, w.mayEdit(id.Namespace, config)
}

// mayEdit takes nil for a config that is yet to be made.
func (w *writing) mayEdit(namespace string, config *Config) error {
	if err := w.caller.require(Editor, namespace, "Writing"); err != nil {
		return err
	}
	switch {
	case w.options.IfMatch == nil:
		return nil
	case config == nil:
		return Errorf(StaleGeneration, "If-Match names a generation, but this write would create the config. Leave the header out.")
	case !slices.Contains(w.options.IfMatch, config.Generation):
		return Errorf(StaleGeneration, "%s has changed and is now at generation %d. Read it again, then repeat your change.", config.ID, config.Generation)
	}
	return nil
}

// answer adds a config to the outcome.
func (w *writing) answer(config *Config, plan *Plan, warnings []Fault) {
	view := newView(config, w.driverOf(config), w.single)
	view.Plan = plan
	view.Warnings = append(view.Warnings, warnings...)
	w.outcome.Items = append(w.outcome.Items, view)
}

func (w *writing) emit(config *Config, kind EventType) *Event {
	event := config.Event(kind, w.driverOf(config), w.caller.Actor, w.now)
	w.batch.Events = append(w.batch.Events, event)
	return event
}

// refusalOrder ranks the codes that one write may earn together: the earliest is the one to mend first.
var refusalOrder = []Code{
	Forbidden, TooLarge, Invalid, NotFound, StaleGeneration, AmbiguousName, NameTaken, BeingDeleted, FieldConflict,
	PolicyDenied, QuotaExceeded, InUse, RolloutRequired,
}

// refusals gathers what is wrong with each item of a write, to report all of it at once.
type refusals struct {
	code   Code
	faults []Fault
	plan   *Plan
}

// add gives back only an error that is no item's fault. where locates an error that lists no faults.
func (r *refusals) add(err error, where Fault) error {
	refusal, ok := errors.AsType[*Error](err)
	if !ok || !slices.Contains(refusalOrder, refusal.Code) {
		return err
	}
	if r.code == "" || slices.Index(refusalOrder, refusal.Code) < slices.Index(refusalOrder, r.code) {
		r.code = refusal.Code
	}
	if len(refusal.Faults) == 0 {
		where.Detail = refusal.Detail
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
	refusal := Refuse(r.code, r.faults...)
	refusal.Faults = r.faults[:min(len(r.faults), maxListedFaults)]
	if r.code == RolloutRequired {
		refusal.Plan = r.plan
		refusal.Detail = fmt.Sprintf("This would replace %s in %s. Nothing was stored. Send allowRollout=true to consent.",
			count(r.plan.Machines, "machine"), count(len(r.plan.Replaces), "pool"))
	}
	return refusal
}
