package machineconfig

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

// Staged is what a write would do, worked out and checked in full, for another service to perform bit by bit.
type Staged struct {
	Items []StagedItem
	// Unchanged counts the configs that were reached and already have the values.
	Unchanged int
	// Left counts the edits that StageAgain left out.
	Left   int
	Digest string
}

// StagedItem is one config's share of a Staged write.
type StagedItem struct {
	Edit     *Edit
	Plan     *wire.Plan
	Warnings []wire.Fault
	// Dropped means that every pool froze the driver's schema before the changed fields existed.
	Dropped bool
}

// staging gathers the edits of a dry run. Its methods do nothing on a nil staging.
type staging struct {
	items []StagedItem
	// admin may change what a preset locks.
	admin bool
}

func (s *staging) unlock(d *draft) {
	if s != nil && s.admin {
		d.faults = slices.DeleteFunc(d.faults, func(fault wire.Fault) bool { return fault.Code == wire.CodeLocked })
	}
}

func (s *staging) note(d *draft, next *Config, plan *wire.Plan) {
	if s != nil {
		edit := editBetween(d.old, next)
		edit.Rolls = len(plan.Replaces) > 0
		s.items = append(s.items, StagedItem{Edit: edit, Plan: plan, Dropped: edit.Rolls && !reachesMachines(next, d.driver)})
	}
}

func reachesMachines(config *Config, driver *drivers.Driver) bool {
	return slices.ContainsFunc(disruptions(config, driver), func(path Path) bool {
		return slices.ContainsFunc(config.rolled(), func(pool Pool) bool { return !pool.ignores(driver.Field(path.String())) })
	})
}

func (s *Service) stage(ctx context.Context, caller core.Caller, options Options, run func(*writing) error) (*Staged, error) {
	var gathered *staging
	options = Options{DryRun: true, Override: options.Override, Force: options.Force, FieldManager: EditManager}
	outcome, err := s.write(ctx, caller, options, operation{run: func(w *writing) error {
		gathered = &staging{admin: caller.IsAdmin()}
		w.staging = gathered
		return run(w)
	}})
	if err != nil {
		return nil, err
	}
	changed := slices.DeleteFunc(slices.Clone(outcome.Items), func(view *wire.MachineConfig) bool { return view.Plan.Action == wire.ActionNone })
	var faults []wire.Fault
	for i, view := range changed {
		item := &gathered.items[i]
		item.Warnings = view.Warnings
		for path := range item.Edit.Set {
			if path.isSetting() && len(faults) == 0 && item.Edit.New == nil {
				faults = append(faults, wire.Fault{Code: wire.CodeUnsupported, Detail: fmt.Sprintf("A change cannot set %s, as it would for %s. Set that directly.", path, view.ID)})
			}
		}
	}
	if len(faults) > 0 {
		return nil, core.Refuse(wire.CodeInvalid, faults...)
	}
	return &Staged{Items: gathered.items, Unchanged: len(outcome.Items) - len(changed), Digest: outcome.Digest}, nil
}

// StageApply is Apply, staged. It stores nothing and takes an editor.
func (s *Service) StageApply(ctx context.Context, caller core.Caller, documents []document.Document, options Options) (*Staged, error) {
	requests, err := s.readAll(ctx, documents)
	if err != nil {
		return nil, err
	}
	op, err := s.applying(ctx, caller, documents, requests, Options{})
	if err != nil {
		return nil, err
	}
	return s.stage(ctx, caller, options, op.run)
}

// StagePatch stages a merge patch of every config that the filter matches, that the caller may edit, that
// has the patch's driver and that is wanted. Unlike in PatchMatching, one that refuses it refuses all.
func (s *Service) StagePatch(ctx context.Context, caller core.Caller, filter wire.Filter, wanted func(wire.ID) bool, patch *document.Node, options Options) (*Staged, error) {
	req, err := s.readOne(ctx, patch)
	if err != nil {
		return nil, err
	}
	if faults := req.ownFaults(); len(faults) > 0 {
		return nil, core.Refuse(wire.CodeInvalid, faults...)
	}
	return s.stage(ctx, caller, options, func(w *writing) error {
		configs, err := w.matching(filter)
		if err != nil {
			return err
		}
		configs = slices.DeleteFunc(configs, func(config *Config) bool {
			return config.Removal != nil || req.driver != nil && req.driver.Name != config.Driver || !wanted(config.ID)
		})
		return allOrNone(configs, func(config *Config) error { return w.edit(config, req, merging) })
	})
}

// StageAgain plans edits afresh, such as those that Perform gave back. It leaves out each whose config
// has gone, or no longer has the values that the edit takes back.
func (s *Service) StageAgain(ctx context.Context, caller core.Caller, edits []*Edit, options Options) (*Staged, error) {
	ids, byID := make([]wire.ID, len(edits)), make(map[wire.ID]*Edit, len(edits))
	for i, edit := range edits {
		ids[i], byID[edit.ID] = edit.ID, edit
	}
	slices.SortFunc(ids, func(a, b wire.ID) int { return cmp.Compare(a.String(), b.String()) })
	staged, err := s.stage(ctx, caller, options, func(w *writing) error {
		stored, err := w.reader.Configs(w.ctx, ids...)
		if err != nil {
			return err
		}
		var configs []*Config
		for _, id := range ids {
			if config := stored[id]; config != nil && config.visibleTo(caller) && config.Removal == nil && byID[id].Intact(config) {
				configs = append(configs, config)
			}
		}
		return allOrNone(configs, func(config *Config) error {
			d := draftOf(config, w.driverOf(config), byID[config.ID].over(config.Spec))
			d.checkLocks()
			w.staging.unlock(d)
			return cmp.Or(w.mayEdit(config.ID.Namespace, config), w.reviseTo(d, config.Clone(), "update"))
		})
	})
	if err == nil {
		staged.Left = len(edits) - len(staged.Items) - staged.Unchanged
	}
	return staged, err
}

// allOrNone gives the faults of all the configs, each with the id of its own.
func allOrNone(configs []*Config, write func(*Config) error) error {
	var refused refusals
	for _, config := range configs {
		listed := len(refused.faults)
		if err := refused.add(write(config), wire.Fault{}); err != nil {
			return err
		}
		for i := listed; i < len(refused.faults); i++ {
			refused.faults[i].Detail = config.ID.String() + ": " + refused.faults[i].Detail
		}
	}
	return refused.err()
}
