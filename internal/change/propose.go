package change

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/internal/fleet"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/machineconfig"
)

// Proposal is the answer to a proposal.
type Proposal struct {
	*wire.StagedChange
	// Existing means that an unfinished change does this already, and Replayed that an idempotency key was seen before.
	Existing, Replayed bool
}

// receipt is what an idempotency key remembers. Its JSON form is stored.
type receipt struct {
	ID       string `json:"id"`
	Existing bool   `json:"existing,omitempty"`
}

// source is where the steps of a proposal come from.
type source struct {
	// change has all but what follows from its steps.
	change Change
	// identity tells what is asked for from any other request.
	identity any
	draft    func(context.Context, World) (*drafted, error)
}

func (from source) key(caller core.Caller, options Options) (core.ReceiptKey[receipt], error) {
	if options.DryRun {
		options.IdempotencyKey = ""
	}
	return core.NewReceiptKey[receipt](caller, options.IdempotencyKey, []any{"propose", from.identity})
}

func (o Options) staging() machineconfig.Options {
	return machineconfig.Options{Override: o.Override, Force: o.Force}
}

// Propose checks every config as a write would, and stores the plan. It changes no config, and takes an editor.
func (s *Service) Propose(ctx context.Context, caller core.Caller, body *document.Node, options Options) (*Proposal, error) {
	if caller.Scope(wire.RoleEditor).Empty() {
		return nil, core.Errorf(wire.CodeForbidden, "Proposing a change takes the editor role.")
	}
	req, err := readRequest(body, options.Selector)
	if err != nil {
		return nil, err
	}
	return s.propose(ctx, caller, options, source{
		change:   Change{Title: req.title, Reason: req.reason, NotBefore: req.notBefore, Strategy: req.strategy},
		identity: []any{req.selected, req.patch, body.Get("documents"), req.pools, req.notBefore, req.strategy},
		draft: func(ctx context.Context, world World) (*drafted, error) {
			switch err := req.strategy.checkWaves(world.Clusters); {
			case err != nil:
				return nil, err
			case req.pools != nil:
				wishes := make([]poolWish, len(req.pools))
				for i, pool := range req.pools {
					wishes[i].PoolRequest = pool
				}
				return s.draftPools(ctx, caller, wishes, world)
			case req.selected == nil:
				return draftOf(s.configs.StageApply(ctx, caller, req.documents, options.staging()))
			}
			name, used := strings.TrimSpace(req.selected.Name), usedAs(req.selected.Role, world.Clusters)
			wanted := func(id wire.ID) bool { return used(id) && (name == "" || name == id.Name) }
			staged, err := s.configs.StagePatch(ctx, caller, filterOf(*req.selected), wanted, req.patch, options.staging())
			return draftOf(staged, within("/patch", err))
		},
	})
}

// usedAs tells the configs that a pool with the role uses. The empty role is any config's.
func usedAs(role wire.PoolRole, clusters map[wire.ID]*fleet.Cluster) func(wire.ID) bool {
	used := map[wire.ID]bool{}
	for _, cluster := range clusters {
		for _, pool := range cluster.Pools {
			used[pool.ConfigID()] = used[pool.ConfigID()] || pool.Has(role)
		}
	}
	return func(id wire.ID) bool { return role == "" || used[id] }
}

// Undo proposes to take back the steps of a change that were written. It takes an editor.
func (s *Service) Undo(ctx context.Context, caller core.Caller, id string, options Options) (*Proposal, error) {
	run, err := findRun(ctx, s.store, caller, id)
	if err != nil {
		return nil, err
	}
	if err := run.require(caller, wire.RoleEditor, "Undoing a change"); err != nil {
		return nil, err
	}
	if run.State == wire.ChangeRunning {
		return nil, core.Errorf(wire.CodeWrongState, "The change is still Running. Pause or cancel it first.")
	}
	var written []int
	var wishes []poolWish
	for _, step := range run.stepsWhere(func(step *Step) bool { return step.Written && step.Action != wire.ActionCreate }) {
		if written = append(written, step.Number); step.Pool != nil {
			id := step.Pool.PoolID
			wishes = append(wishes, poolWish{PoolRequest: wire.PoolRequest{FleetNamespace: id.FleetNamespace, Cluster: id.Cluster, Pool: id.Pool, Config: step.Config.Name}, back: step.Pool.inverse()})
		}
	}
	// Undoing a failed undo would write the bad values again, and a gate has nothing new to wait for.
	undo := Change{Title: core.Clip("Undo: "+run.Title, maxTitle), Undoes: run.ID, Strategy: run.Strategy}
	undo.Strategy.OnFailure, undo.Strategy.HoldCanary, undo.Strategy.Waves = wire.OnFailureHalt, false, slices.Clone(run.Strategy.Waves)
	for i := range undo.Strategy.Waves {
		undo.Strategy.Waves[i].Gate = ""
	}
	return s.propose(ctx, caller, options, source{undo, []any{"undo", run.ID, written}, func(ctx context.Context, world World) (*drafted, error) {
		if len(wishes) > 0 {
			return s.draftPools(ctx, caller, wishes, world)
		}
		edits, err := s.store.StepEdits(ctx, run.ID, written...)
		if err != nil {
			return nil, err
		}
		return draftOf(s.configs.StageAgain(ctx, caller, slices.Collect(maps.Values(edits)), options.staging()))
	}})
}

func (s *Service) propose(ctx context.Context, caller core.Caller, options Options, from source) (*Proposal, error) {
	key, err := from.key(caller, options)
	if err = cmp.Or(err, machineconfig.CheckBreakGlass(caller, options.BreakGlass)); err != nil {
		return nil, err
	}
	if first, err := replay(ctx, s.store, caller, key); first != nil || err != nil {
		return first, err
	}
	run, edits, empty, err := s.draft(ctx, caller, options, from)
	if err != nil {
		return nil, err
	}
	var proposal *Proposal
	err = s.transact(ctx, options.DryRun, func(ctx context.Context, tx *core.Tx) (err error) {
		r := core.ReaderOf[Sources](tx)
		if proposal, err = replay(ctx, r, caller, key); proposal != nil || err != nil {
			return err
		}
		before, err := doing(ctx, r, caller, run.Request)
		existing, after := before.ID != "", before.Clone()
		if err != nil || !existing && empty != nil {
			return cmp.Or(err, empty)
		}
		if !existing {
			after = run.Clone()
			after.emit(tx, wire.EventChangeProposed, caller.Actor, after.Reason, "")
		}
		if options.PlanDigest != "" && options.PlanDigest != after.Digest {
			return machineconfig.PlanChanged(after.view().Plan)
		}
		if err := s.approveOwn(ctx, tx, caller, &after, options); err != nil {
			return err
		}
		if batch := Save(tx, before, after, caller.Actor); !existing {
			batch.Edits = edits
		}
		if proposal = (&Proposal{StagedChange: after.view(), Existing: existing}); options.DryRun && !existing {
			proposal.ID, proposal.Preview = "", after.stepViews(after.Steps, nil)
		}
		return key.Keep(tx, &receipt{after.ID, existing}, options.KeepKey)
	})
	if err == nil && options.Reveal {
		err = s.reveal(ctx, proposal.Preview, func(...int) (map[int]*machineconfig.Edit, error) { return edits, nil })
	}
	if err != nil {
		return nil, err
	}
	return proposal, nil
}

func replay(ctx context.Context, r Sources, caller core.Caller, key core.ReceiptKey[receipt]) (*Proposal, error) {
	first, err := key.Replay(ctx, r)
	if first == nil {
		return nil, err
	}
	run, err := findRun(ctx, r, caller, first.ID)
	if err != nil {
		return nil, err
	}
	return &Proposal{run.view(), first.Existing, true}, nil
}

// draft works a proposal out. empty is the refusal of one without steps, unless another change is doing it.
func (s *Service) draft(ctx context.Context, caller core.Caller, options Options, from source) (run Run, edits map[int]*machineconfig.Edit, empty, err error) {
	world := World{Now: s.store.Now()}
	if world.Rules, err = s.rulesIn(ctx, s.store); err != nil {
		return
	}
	if world.Clusters, err = clustersIn(ctx, s.store, caller.Scope(wire.RoleViewer)); err != nil {
		return
	}
	staged, err := from.draft(ctx, world)
	if err != nil {
		return
	}
	// The same words reach other configs for a caller with other grants.
	identity := []any{from.identity, caller.Scope(wire.RoleEditor)}
	if staged.setsSecret() {
		// To anyone else, a proposal that repeats this one must not tell that it has guessed the secret.
		identity, staged.digest = append(identity, caller.ID), s.store.Digest([]byte(staged.digest+caller.ID))
	}
	asked, err := core.CanonicalJSON(identity)
	if err != nil {
		return
	}
	change := from.change
	change.ID, change.Request, change.Digest = "chg-"+core.NewID()[:10], s.store.Digest(asked), staged.digest
	change.Proposer, change.Grants, change.Override = caller.Actor, caller.Grants, options.Override
	change.State, change.CreatedAt, change.UpdatedAt, change.BreakGlass = wire.ChangeProposed, world.Now, world.Now, options.BreakGlass
	barred := s.probeHolds(ctx, change.Strategy, staged.steps)
	run, edits, err = arrange(change, staged.steps, world)
	if barred != nil {
		run.warn(wire.CodeCanaryNotHeld, "An image that joins and turns unhealthy later will cost the first pool some machines, since Paddock cannot pause it. %s", barred)
	}
	if staged.left > 0 {
		run.warn(wire.CodeIncomplete, "Left out, since someone else has changed or deleted them: %s.", core.Count(staged.left, "config"))
	}
	return run, edits, emptiness(staged, change.Undoes != ""), err
}

// probePatience bounds what a proposal waits for a Rancher that is slow.
const probePatience = 3 * time.Second

// probeHolds lets the steps hold a canary, but for the namespaces where Rancher says that Paddock may not
// edit clusters. It gives one such refusal. Where Rancher does not answer, the step will try.
func (s *Service) probeHolds(ctx context.Context, strategy Strategy, steps []draftStep) (barred error) {
	if s.Clusters == nil || !strategy.HoldCanary || strategy.Soak == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	allowed := map[string]bool{}
	for _, step := range steps {
		if step.Pool != nil || len(step.Pools) == 0 {
			continue
		}
		namespace := step.Config.Namespace
		if _, asked := allowed[namespace]; !asked {
			err := s.Clusters.MayEdit(ctx, step.Clusters()[0])
			if allowed[namespace] = rancher.ReasonOf(err) != rancher.Forbidden; !allowed[namespace] {
				barred = err
			}
		}
		step.MayHold = allowed[namespace]
	}
	return barred
}

func emptiness(staged *drafted, undo bool) error {
	fault := wire.Fault{Pointer: "/select", Code: wire.CodeNoMatch, Detail: "No config that you may edit is selected and has the driver in question. Check the selection against the list of configs."}
	switch {
	case len(staged.steps) > 0:
		return nil
	case undo:
		fault = wire.Fault{Code: wire.CodeNothingToChange, Detail: "No config still has values that this change wrote, so there is nothing to take back."}
	case staged.unchanged > 0:
		fault = wire.Fault{Code: wire.CodeNothingToChange, Detail: "There is nothing to change: everything is as you ask already."}
	}
	return core.Refuse(wire.CodeInvalid, fault)
}

// doing gives the unfinished change that was proposed by the same request, or the zero Run.
func doing(ctx context.Context, r Reader, caller core.Caller, request string) (Run, error) {
	unfinished := slices.DeleteFunc(wire.ChangeStates(), wire.ChangeState.Finished)
	changes, err := r.Changes(ctx, Query{Request: request, States: unfinished, Limit: 1})
	if len(changes) == 0 || !changes[0].may(caller, wire.RoleEditor) {
		return Run{}, err
	}
	return loadRun(ctx, r, changes[0])
}

// approveOwn gives the proposer's approval, if the request brings it.
func (s *Service) approveOwn(ctx context.Context, tx *core.Tx, caller core.Caller, run *Run, options Options) error {
	waiting := slices.ContainsFunc(run.Steps, func(step Step) bool {
		return slices.ContainsFunc(step.Changes, func(change wire.Change) bool { return change.Waiting })
	})
	// Standing consent never makes a second person, so it is not added to someone else's proposal.
	standing := options.StandingConsent && !waiting && run.may(caller, wire.RoleOperator) && strings.EqualFold(caller.Name, run.Proposer.Name)
	if !options.Approve && !standing && options.BreakGlass == "" {
		return nil
	}
	if err := run.require(caller, wire.RoleOperator, "Approving a change"); err != nil {
		return err
	}
	return s.approve(ctx, tx, caller, run, options.BreakGlass)
}
