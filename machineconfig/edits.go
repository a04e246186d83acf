package machineconfig

import (
	"cmp"
	"context"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

// Create stores a new config under a name of Paddock's choosing. It takes an editor.
func (s *Service) Create(ctx context.Context, caller core.Caller, body *document.Node, options Options) (*wire.MachineConfig, error) {
	req, err := s.readOne(ctx, body)
	if err != nil {
		return nil, err
	}
	if req.name.text != "" {
		req.refuse(req.name.at, wire.CodeImmutable, "name is chosen by Paddock. Remove it and set generateName.")
		req.name.text = ""
	}
	caller, options = previewing(caller, options, req.fleetNamespace())
	if err := s.confirmNamespaces(ctx, caller, req); err != nil {
		return nil, err
	}
	return s.writeOne(ctx, caller, options, []any{"create", body}, func(w *writing) error { return w.create(req, "", nil) })
}

// Replace sets a config's block, labels and annotations to the request's. It takes an editor.
func (s *Service) Replace(ctx context.Context, caller core.Caller, id wire.ID, body *document.Node, options Options) (*wire.MachineConfig, error) {
	return s.edit(ctx, caller, id, body, replacing, options)
}

// MergePatch changes what the patch names, and unsets what it makes null. It takes an editor.
func (s *Service) MergePatch(ctx context.Context, caller core.Caller, id wire.ID, patch *document.Node, options Options) (*wire.MachineConfig, error) {
	return s.edit(ctx, caller, id, patch, merging, options)
}

// ApplyPatch sets the fields that one field manager wants, and unsets those that it alone wanted
// before. It takes an editor.
func (s *Service) ApplyPatch(ctx context.Context, caller core.Caller, id wire.ID, patch *document.Node, options Options) (*wire.MachineConfig, error) {
	return s.edit(ctx, caller, id, patch, applying, options)
}

func (s *Service) edit(ctx context.Context, caller core.Caller, id wire.ID, body *document.Node, mode editMode, options Options) (*wire.MachineConfig, error) {
	req, err := s.readOne(ctx, body)
	if err != nil {
		return nil, err
	}
	caller, options = previewing(caller, options, id.Namespace)
	return s.writeOne(ctx, caller, options, []any{"edit", mode, id, body}, func(w *writing) error {
		old, err := w.loadForEdit(id)
		if err != nil {
			return err
		}
		return w.edit(old, req, mode)
	})
}

func (s *Service) readOne(ctx context.Context, body *document.Node) (*request, error) {
	requests, err := s.read(ctx, func(catalog *drivers.Catalog) []*request { return []*request{readRequest(catalog, body, 0)} })
	if err != nil {
		return nil, err
	}
	return requests[0], nil
}

// Rollback writes an earlier generation's block, labels and annotations as a new one, under the
// same checks as any other write. Generation 0 is the last whose values differ. It takes an editor.
func (s *Service) Rollback(ctx context.Context, caller core.Caller, id wire.ID, generation int64, options Options) (*wire.MachineConfig, error) {
	caller, options = previewing(caller, options, id.Namespace)
	config, err := s.writeOne(ctx, caller, options, []any{"rollback", id, generation}, func(w *writing) error {
		old, err := w.loadForEdit(id)
		if err != nil {
			return err
		}
		spec, err := w.earlierSpec(old, generation)
		if err != nil {
			return err
		}
		d := draftOf(old, w.driverOf(old), spec)
		d.check(false)
		return w.reviseTo(d, old.Clone(), "rollback")
	})
	if err == nil && options.blind {
		config.Plan.Digest = "" // a patch that guessed an earlier secret would have the same one
	}
	return config, err
}

// earlierSpec gives a revision's values under the config's present settings: going back must not
// also lift a suspension, or bring back enforce.
func (w *writing) earlierSpec(config *Config, generation int64) (Spec, error) {
	const page = 20
	for upTo := cmp.Or(generation, config.Generation-1); upTo > 0; upTo -= page {
		revisions, err := w.reader.Revisions(w.ctx, config.UID, upTo, page)
		if err != nil {
			return nil, err
		}
		joined := slices.IndexFunc(revisions, func(r *Revision) bool { return r.ofOtherTeam(w.caller, config.ID.Namespace) })
		if joined >= 0 {
			revisions = revisions[:joined]
		}
		for _, revision := range revisions {
			spec := cloneMap(revision.Spec)
			w.keepTeam(config, spec)
			for _, setting := range []Path{driftPolicyPath, suspendedPath} {
				spec.set(setting, config.Spec[setting])
			}
			if revision.Generation == generation || generation == 0 && len(changedPaths(config.Spec, spec)) > 0 {
				return spec, nil
			}
		}
		if generation != 0 || joined >= 0 {
			break
		}
	}
	fault := wire.Fault{Pointer: "/generation", Detail: "generation must be one of this config's revisions, which run from 1 to its current generation."}
	if generation == 0 {
		fault.Detail = config.ID.String() + " has never had other values, so there is nothing to roll back to."
	}
	return nil, core.Refuse(wire.CodeInvalid, fault)
}

// AcceptDrift takes Rancher's values for the drifted fields as a new revision, whatever the
// driver's rules say of them. It takes an editor, and for a config in use under enforce an operator.
func (s *Service) AcceptDrift(ctx context.Context, caller core.Caller, id wire.ID, options Options) (*wire.MachineConfig, error) {
	caller, options = previewing(caller, options, id.Namespace)
	return s.writeOne(ctx, caller, options, []any{"accept-drift", id}, func(w *writing) error {
		old, err := w.loadForMachines(id)
		if err != nil {
			return err
		}
		driver, next := w.driverOf(old), old.Clone()
		d := draftOf(old, driver, cloneMap(old.Spec))
		for name, actual := range old.Observed.Drift {
			if !actual.IsSet() {
				actual = drivers.Empty(old.Observed.Baseline[name].Type())
			}
			// The baseline moves only once Rancher confirms the value. What was last seen may be
			// stale, and then writing it takes consent like any other change.
			d.spec[FieldPath(name)], next.Due[FieldPath(name)] = actual, Due{actual, next.Serial + 1}
		}
		d.checkLocks()
		d.warnings = standingWarnings(d.spec, driver)
		if len(old.Observed.Drift) > 0 && len(changedPaths(old.Spec, d.spec)) == 0 {
			// Rancher was given by hand the very values that were waiting for it.
			if err := w.mayWidenStanding(old, next); err != nil {
				return err
			}
			w.retry(next)
			w.emit(next, wire.EventUpdated).Message = "Accepted the drift, which changed no desired value."
			return nil
		}
		return w.reviseTo(d, next, "accept-drift")
	})
}

// reviseTo stores a draft that no request spells out. The caller takes over what it changes.
func (w *writing) reviseTo(d *draft, next *Config, cause string) error {
	if err := d.refusal(); err != nil {
		return err
	}
	manage(d, next, merging, w.manager())
	return w.revise(d, next, cause)
}
