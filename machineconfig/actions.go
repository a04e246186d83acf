package machineconfig

import (
	"context"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// Rollout is consent to write the desired values now: it lifts a hold and repairs drift. It takes
// an operator if the config is in use, and otherwise an editor.
func (s *Service) Rollout(ctx context.Context, caller core.Caller, id wire.ID, options Options) (*wire.MachineConfig, error) {
	caller, options = previewing(caller, options, id.Namespace)
	return s.writeOne(ctx, caller, options, []any{"rollout", id}, func(w *writing) error {
		old, err := w.loadForMachines(id)
		if err != nil {
			return err
		}
		if old.Removal != nil {
			return beingDeleted(old)
		}
		driver, next := w.driverOf(old), old.Clone()
		next.Serial++
		next.dueDropped()
		for name := range old.Observed.Drift {
			if _, due := next.Due[FieldPath(name)]; !due {
				next.Due[FieldPath(name)] = Due{old.Observed.Baseline[name], next.Serial}
			}
		}
		d, plan := draftOf(old, driver, old.Spec), newPlan(wire.ActionUpdate)
		held := old.Observed.Obstacle != nil && old.Observed.Obstacle.State == wire.StateHeld
		if len(disruptions(next, driver)) == 0 && !held && !old.Observed.ToCreate() {
			w.answer(old, newPlan(wire.ActionNone), standingWarnings(old.Spec, driver))
			return nil
		}
		planReplacement(plan, next, driver)
		if err := w.measure(next, plan); err != nil {
			return err
		}
		if w.offer.given = w.offer.given || !options.DryRun; len(plan.Replaces) > 0 {
			if err := w.takeConsent(d, next, plan); err != nil {
				return err
			}
		}
		if next.Spec.Suspended() {
			d.warnings = append(d.warnings, delayWarnings(d, next, w.now)...)
		}
		w.batch.Save(next, w.now)
		event := w.emit(next, wire.EventConsented)
		event.Changes, event.Consented = plan.Changes, plan.Replaces
		w.answer(next, plan, append(d.warnings, standingWarnings(old.Spec, driver)...))
		return nil
	})
}

// Sync has the reconciler look at a config again now, and offer Rancher any value that it dropped.
// It gives no consent, and takes an editor.
func (s *Service) Sync(ctx context.Context, caller core.Caller, id wire.ID, options Options) (*wire.MachineConfig, error) {
	caller, options = previewing(caller, options, id.Namespace)
	return s.writeOne(ctx, caller, options, []any{"sync", id}, func(w *writing) error {
		old, err := w.loadForMachines(id)
		if err != nil {
			return err
		}
		next := old.Clone()
		w.retry(next)
		if dropped := old.Dropped(); len(dropped) > 0 {
			w.emit(next, wire.EventUpdated).Message = "Asked to write " + strings.Join(dropped, ", ") + " again, which Rancher had dropped."
		}
		return nil
	})
}

func (w *writing) retry(next *Config) {
	next.Serial++
	next.dueDropped()
	w.batch.Save(next, w.now)
	w.answer(next, newPlan(wire.ActionNone), standingWarnings(next.Spec, w.driverOf(next)))
}

func (c *Config) dueDropped() {
	for _, name := range c.Dropped() {
		c.Due[FieldPath(name)] = Due{c.Spec[FieldPath(name)], c.Serial}
	}
}

// Delete removes a config, once Rancher no longer has it. It takes an editor, and is refused for a
// config in use. With Options.Orphan it takes an operator and leaves the object in Rancher.
func (s *Service) Delete(ctx context.Context, caller core.Caller, id wire.ID, options Options) (*wire.MachineConfig, error) {
	caller, options = previewing(caller, options, id.Namespace)
	return s.writeOne(ctx, caller, options, []any{"delete", id}, func(w *writing) error {
		old, err := w.loadForEdit(id)
		if err != nil {
			return err
		}
		return w.remove(old)
	})
}

func (w *writing) remove(old *Config) error {
	orphan, plan := w.options.Orphan, newPlan(wire.ActionDelete)
	if orphan {
		plan.Action = wire.ActionRelease
		if err := w.requireOverMachines(wire.RoleOperator, old, "Releasing a config"); err != nil {
			return err
		}
	} else if err := w.requireOverMachines(wire.RoleEditor, old, "Deleting"); err != nil {
		return err
	}
	switch {
	case old.Removal != nil && old.Removal.Orphan == orphan && !old.Removal.Lapsed(w.now):
		w.answer(old, plan, nil)
		return nil
	case old.Removal != nil && old.Removal.Orphan:
		return core.Errorf(wire.CodeBeingDeleted, "%s is being released, and will stay in Rancher. Adopt it again to delete it.", old.ID)
	// A config that never reached Rancher, or whose name is another's, holds up no pool.
	case !orphan && len(old.Observed.Pools) > 0 && old.Observed.Exists():
		return core.Errorf(wire.CodeInUse, "%s is used by %s. Remove the pool first, or release the config, which leaves it in Rancher.",
			old.ID, describePoolsIn(w.caller.Scope(wire.RoleViewer), old.ID.Namespace, old.Observed.Pools))
	}
	next := old.Clone()
	next.Serial++
	next.Removal = &Removal{orphan, w.caller.Actor, w.expiry()}
	next.UpdatedAt = w.now
	w.batch.Save(next, w.now)
	w.emit(next, wire.EventDeleting).Message = "Asked to " + string(plan.Action) + " it."
	w.answer(next, plan, nil)
	return nil
}
