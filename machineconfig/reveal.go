package machineconfig

import (
	"cmp"
	"context"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

// Drift, history and plans mask user data, since they end up in logs. The methods here put it back,
// in place, under the rule of Get: an editor sees user data, and nobody sees a secret.

// RevealDrift unmasks the user data in a config's status.drift.
func (s *Service) RevealDrift(ctx context.Context, caller core.Caller, view *wire.MachineConfig) error {
	if len(view.Status.Drift) == 0 {
		return nil
	}
	return s.reveal(ctx, caller, []*wire.MachineConfig{view}, func(_ int, config *Config, driver *drivers.Driver) error {
		revealDrift(view.Status.Drift, config, driver)
		return nil
	})
}

// RevealRevisions unmasks the user data in a page of a config's Revisions.
func (s *Service) RevealRevisions(ctx context.Context, caller core.Caller, view *wire.MachineConfig, page []wire.Revision) error {
	if len(page) == 0 {
		return nil
	}
	return s.reveal(ctx, caller, []*wire.MachineConfig{view}, func(_ int, config *Config, driver *drivers.Driver) error {
		revisions, err := s.store.Revisions(ctx, config.UID, page[0].Generation, len(page)+1)
		specs := map[int64]Spec{}
		for _, revision := range revisions {
			specs[revision.Generation] = revision.Spec
		}
		for _, revision := range page {
			for i := range revision.Changes {
				c := &revision.Changes[i]
				unmask(driver, c.Field, &c.From, specs[revision.Generation-1][FieldPath(c.Field)])
				unmask(driver, c.Field, &c.To, specs[revision.Generation][FieldPath(c.Field)])
			}
		}
		return err
	})
}

// RevealPlan unmasks the user data in the plan of a dry run on one config.
func (s *Service) RevealPlan(ctx context.Context, caller core.Caller, planned *wire.MachineConfig) error {
	return s.reveal(ctx, caller, []*wire.MachineConfig{planned}, func(_ int, config *Config, driver *drivers.Driver) error {
		revealPlan(planned.Plan, config, driver, planned.Fields)
		return nil
	})
}

// RevealApply unmasks the user data in the plans that a dry run of the documents has for stored configs.
func (s *Service) RevealApply(ctx context.Context, caller core.Caller, documents []document.Document, planned *Outcome) error {
	catalog, err := s.Catalog(ctx)
	if err != nil {
		return err
	}
	return s.reveal(ctx, caller, planned.Items, func(i int, config *Config, driver *drivers.Driver) error {
		revealPlan(planned.Items[i].Plan, config, driver, readDocument(catalog, documents[i]).values.Fields())
		return nil
	})
}

// reveal visits the stored config of each view that the caller may edit.
func (s *Service) reveal(ctx context.Context, caller core.Caller, views []*wire.MachineConfig, visit func(int, *Config, *drivers.Driver) error) error {
	var ids []wire.ID
	for _, view := range views {
		if caller.CanOver(wire.RoleEditor, view.FleetNamespace, view.Labels) && (view.Plan == nil || view.Plan.Action == wire.ActionUpdate) {
			ids = append(ids, view.ConfigID())
		}
	}
	configs, err := s.store.Configs(ctx, ids...)
	if err != nil {
		return err
	}
	catalog, err := s.Catalog(ctx)
	for i, view := range views {
		if config := configs[view.ConfigID()]; config != nil && err == nil {
			err = visit(i, config, catalog.ByName(config.Driver))
		}
	}
	return err
}

func revealDrift(drift []wire.Drift, config *Config, driver *drivers.Driver) {
	for i := range drift {
		d := &drift[i]
		unmask(driver, d.Field, &d.Desired, config.Observed.Baseline[d.Field])
		unmask(driver, d.Field, &d.Actual, config.Observed.Drift[d.Field])
	}
}

// revealPlan takes each side of a change from where planning took it. sent holds the request's own values.
func revealPlan(plan *wire.Plan, config *Config, driver *drivers.Driver, sent drivers.Values) {
	revealDrift(plan.Drift, config, driver)
	seen, whole := config.Observed.Seen(), config.WholeObject()
	for i := range plan.Changes {
		c := &plan.Changes[i]
		from, to := config.Spec[FieldPath(c.Field)], sent[c.Field]
		_, drifted := config.Observed.Drift[c.Field]
		if c.Waiting || drifted && len(plan.Replaces) > 0 && !plan.Creates {
			from = seen[c.Field]
		}
		switch due, isDue := config.Due[FieldPath(c.Field)]; {
		case !c.Waiting:
		case isDue:
			to = due.Value
		case !config.Observed.ToCreate():
			to = config.Observed.Baseline[c.Field]
		case drifted:
			to = drivers.Value{} // a repair makes the object without the drift, and an edit with it
		default:
			to = whole[c.Field]
		}
		unmask(driver, c.Field, &c.From, from)
		unmask(driver, c.Field, &c.To, to)
	}
}

func unmask(driver *drivers.Driver, name string, shown *drivers.Value, value drivers.Value) {
	if drivers.IsMasked(*shown) && !value.IsEmpty() {
		*shown = driver.Mask(drivers.Values{name: value}, true)[name]
	}
}

// RevealEdit unmasks the user data in the changes that an edit was staged with, for a caller who may edit
// its config. reversed means that the edit is the one which takes those back.
func (s *Service) RevealEdit(ctx context.Context, edit *Edit, reversed bool, changes []wire.Change) error {
	configs, err := s.store.Configs(ctx, edit.ID)
	config := cmp.Or(edit.New, configs[edit.ID])
	if config == nil {
		return err
	}
	catalog, err := s.Catalog(ctx)
	if err != nil {
		return err
	}
	driver, from, to := catalog.ByName(config.Driver), edit.Before, edit.Set
	if reversed {
		from, to = to, from
	}
	for i := range changes {
		c := &changes[i]
		unmask(driver, c.Field, &c.From, from[FieldPath(c.Field)])
		unmask(driver, c.Field, &c.To, to[FieldPath(c.Field)])
	}
	return nil
}
