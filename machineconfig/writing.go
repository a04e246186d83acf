package machineconfig

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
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
	// Digest is that of the whole write's plan.
	Digest string `json:"digest,omitempty"`
	// Places are those of all that the answer shows.
	Places []core.Place `json:"places,omitempty"`
	// Replayed means that an idempotency key was seen before, and this is the first answer.
	Replayed bool `json:"-"`
}

// Plan sums up the items' plans. It lists changes only for the configs that replace machines.
func (o *Outcome) Plan() *wire.Plan {
	total := newPlan(wire.ActionNone)
	total.Digest = o.Digest
	for _, item := range o.Items {
		include(total, item.ConfigID(), item.Plan)
	}
	return sumWarnings(total)
}

// operation is one kind of write with its arguments.
type operation struct {
	// identity tells this write from any other that an idempotency key might be sent with.
	identity []any
	// single is set where the answer is one config, which may then show its user data.
	single bool
	// large is set where it takes so much memory that only a few may run at once.
	large bool
	run   func(w *writing) error
}

// writing is one attempt at a write.
type writing struct {
	ctx      context.Context
	tx       core.Reader
	reader   Reader
	fleet    Fleet
	known    Known
	rules    Rules
	standing []Standing
	gate     func(namespace string, pools []Pool) (Passage, error)
	digest   func([]byte) string
	caller   core.Caller
	options  Options
	offer    offer
	single   bool
	now      time.Time
	ttl      time.Duration

	batch   Batch
	outcome Outcome
	counts  map[string]map[string]int // configs by namespace and driver, where a quota needs them
	drawn   map[wire.ID]bool          // the random names that this write has given
	prints  [][sha256.Size]byte       // of each config's plan
	guesses []guess
	// sent holds the values that the request itself gives for the config in hand.
	sent Spec
	// staging is nil unless the write is only worked out, to be performed later.
	staging *staging
	// approved is nil unless the write is a step of a change, whose roles and consent were settled before.
	approved *Authority
	// forbidden is a refusal that counts only if the plan is the one that was reviewed.
	forbidden error
}

// write is the one path by which anything that a caller asks for is stored.
func (s *Service) write(ctx context.Context, caller core.Caller, options Options, op operation) (*Outcome, error) {
	if err := cmp.Or(options.check(), CheckBreakGlass(caller, options.BreakGlass)); err != nil {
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
	var last attempt
	// A refusal does not fail the transaction, which may have a wrong guess at a secret to keep.
	prepare := func(ctx context.Context, tx *core.Tx) (err error) {
		if last, err = s.attempt(ctx, tx, caller, options, op, key); err != nil {
			return err
		}
		return last.commit(ctx, tx, key)
	}
	leave, err := s.admit(ctx, op)
	if err != nil {
		return nil, err
	}
	defer leave()
	switch {
	case options.DryRun:
		last, err = s.attempt(ctx, &core.Tx{Reader: s.store, Now: s.store.Now()}, caller, options, op, key)
		if err == nil && len(last.guesses) > 0 {
			err = s.store.Write(ctx, func(ctx context.Context, tx *core.Tx) error { return last.commit(ctx, tx, key) })
		}
	case op.single:
		err = s.store.Write(ctx, prepare)
	default:
		last, err = s.commitAhead(ctx, caller, options, op, key)
	}
	leave()
	if err = cmp.Or(err, last.refusal); err != nil {
		return nil, err
	}
	if !options.DryRun && (options.Wait > 0 || last.outcome.Replayed) {
		s.settle(ctx, caller, &last.outcome, options, op.single)
	}
	_ = s.addMachines(ctx, caller, last.outcome.Items...) // the write stands, and health is then Unknown
	return &last.outcome, nil
}

// admit waits until a large write may run. leave may be called more than once.
func (s *Service) admit(ctx context.Context, op operation) (leave func(), _ error) {
	if !op.large {
		return func() {}, nil
	}
	select {
	case s.large <- struct{}{}:
		return sync.OnceFunc(func() { <-s.large }), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// attempt is a write that has been worked out and has yet to be committed.
type attempt struct {
	*writing
	refusal error
	// sealed, unless nil, is the batch as Store.Seal gave it.
	sealed any
}

// attempt gives an error only where Paddock itself has failed.
func (s *Service) attempt(ctx context.Context, tx *core.Tx, caller core.Caller, options Options, op operation, key core.ReceiptKey[Outcome]) (attempt, error) {
	if first, err := key.Replay(ctx, tx); err != nil {
		return attempt{}, err
	} else if first != nil {
		return s.replay(ctx, tx, caller, *first, op.single)
	}
	w, err := s.begin(ctx, tx, caller, options)
	if err != nil {
		return attempt{}, err
	}
	w.single = op.single
	if err = w.conclude(op.run(w)); err != nil && core.AsError(err).Cause != nil {
		return attempt{}, err
	}
	return attempt{writing: w, refusal: err}, nil
}

// commit puts all that the attempt has to store, which for a refusal or a dry run is only its wrong guesses.
func (a *attempt) commit(ctx context.Context, tx *core.Tx, key core.ReceiptKey[Outcome]) error {
	stores := a.refusal == nil && !a.options.DryRun && !a.outcome.Replayed
	limited, err := a.countGuesses(ctx, tx, stores)
	if limited != nil {
		a.refusal = limited
	}
	if err != nil || limited != nil || !stores {
		return err
	}
	tx.Put(cmp.Or[any](a.sealed, &a.batch))
	return key.Keep(tx, &a.outcome, a.options.KeepKey)
}

func (s *Service) writeOne(ctx context.Context, caller core.Caller, options Options, identity []any, run func(*writing) error) (*wire.MachineConfig, error) {
	outcome, err := s.write(ctx, caller, options, operation{identity: identity, single: true, run: run})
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
	standing, err := s.standing(resources)
	w := &writing{
		ctx: ctx, tx: tx.Reader, fleet: s.fleet, reader: core.ReaderOf[Reader](tx), known: known, rules: rules, standing: standing, digest: s.store.Digest,
		caller: caller, options: options, offer: offerOf(options), now: tx.Now, ttl: s.consentTTL,
		outcome: Outcome{Items: []*wire.MachineConfig{}}, counts: map[string]map[string]int{}, drawn: map[wire.ID]bool{},
	}
	if s.gate != nil {
		w.gate = func(namespace string, pools []Pool) (Passage, error) {
			return s.gate(resources, namespace, pools, tx.Now)
		}
	}
	return w, err
}

// expiry is when a consent or a deletion of this write lapses.
func (w *writing) expiry() time.Time { return w.now.Add(w.ttl) }

func (w *writing) manager() string { return cmp.Or(w.options.FieldManager, w.caller.Name) }

func (w *writing) driverOf(config *Config) *drivers.Driver {
	return w.known.Catalog.ByName(config.Driver)
}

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
	if err := w.caller.RequireWithin(wire.RoleEditor, namespace, "Writing"); err != nil {
		return err
	}
	switch {
	case config != nil && !w.caller.CanAt(wire.RoleEditor, config.Place()):
		return w.caller.RequireAt(wire.RoleEditor, config.Place(), "Writing")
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
	w.bind(config, plan)
	w.shows(config)
	view := w.known.explain(newView(config.seenBy(w.caller), w.driverOf(config), w.single && !w.options.blind))
	view.Plan = plan
	view.Warnings = append(view.Warnings, warnings...)
	w.outcome.Items = append(w.outcome.Items, view)
}

// shows notes the places that the outcome tells of, for a replay to be held to.
func (w *writing) shows(config *Config) {
	for _, place := range config.seenBy(w.caller).places() {
		if !slices.Contains(w.outcome.Places, place) {
			w.outcome.Places = append(w.outcome.Places, place)
		}
	}
}

func (w *writing) emit(config *Config, kind wire.EventType) *wire.Event {
	event := config.Event(kind, w.driverOf(config), w.caller.Actor, w.now)
	event.BreakGlass = w.options.BreakGlass
	w.batch.Events = append(w.batch.Events, event)
	return event
}
