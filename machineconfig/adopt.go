package machineconfig

import (
	"context"
	"fmt"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

// Adopt takes over objects that Rancher already has, all or none, without changing a field and
// whatever faults they have. It takes an operator.
func (s *Service) Adopt(ctx context.Context, caller core.Caller, items []wire.Identity, options Options) (*Outcome, error) {
	catalog, err := s.checkIdentities(ctx, caller, items)
	if err != nil {
		return nil, err
	}
	shelves := make([]shelf, len(items))
	ids := make([]wire.ID, len(items))
	for i, item := range items {
		ids[i] = item.ID()
		shelves[i] = shelf{ids[i].Namespace, catalog.ByKind(item.Kind)}
	}
	live := s.readLive(ctx, shelves)
	return s.write(ctx, caller, options, operation{identity: []any{"adopt", items}, run: func(w *writing) error {
		managed, err := w.reader.Configs(w.ctx, ids...)
		if err != nil {
			return err
		}
		var refused refusals
		for i, id := range ids {
			where := wire.Fault{Pointer: fmt.Sprintf("/items/%d", i)}
			if err := s.adopt(w, shelves[i], id, managed, live); err != nil {
				refusal := core.AsError(err)
				for j := range refusal.Faults {
					refusal.Faults[j].Pointer = where.Pointer
				}
				if refused.add(refusal, where) != nil {
					return err
				}
			}
		}
		return refused.err()
	}})
}

func (s *Service) checkIdentities(ctx context.Context, caller core.Caller, items []wire.Identity) (*drivers.Catalog, error) {
	if len(items) == 0 || len(items) > document.MaxDocuments {
		return nil, core.Refuse(wire.CodeInvalid, wire.Fault{Pointer: "/items", Detail: "items must list from 1 to 10,000 objects, each with fleetNamespace, kind and name."})
	}
	for _, item := range items {
		if err := caller.RequireWithin(wire.RoleOperator, core.Clip(item.ID().Namespace, 63), "Adopting"); err != nil {
			return nil, err
		}
	}
	// The live schema says which of an object's values are defaults, and which are secrets.
	if err := s.surveyor.Refresh(ctx); err != nil {
		return nil, err
	}
	catalog, err := s.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	var faults []wire.Fault
	for i, item := range items {
		if catalog.ByKind(item.Kind) == nil {
			faults = append(faults, wire.Fault{Pointer: fmt.Sprintf("/items/%d/kind", i), Code: wire.CodeUnknownDriver,
				Detail: fmt.Sprintf("kind %s is not that of a known node driver. %s", core.Quote(item.Kind), kindHint(catalog, item.Kind))})
		}
		if !validID(item.ID()) {
			faults = append(faults, wire.Fault{Pointer: fmt.Sprintf("/items/%d/name", i), Code: wire.CodeUnknownObject,
				Detail: core.Quote(item.ID().String()) + " cannot be a namespace and name."})
		}
	}
	if len(faults) > 0 {
		return nil, core.Refuse(wire.CodeInvalid, faults...)
	}
	return catalog, nil
}

// adopt adds the new config to managed, so that a later item cannot take its name.
func (s *Service) adopt(w *writing, shelf shelf, id wire.ID, managed map[wire.ID]*Config, live *liveState) error {
	driver := shelf.driver
	if old := managed[id]; old != nil && old.visibleTo(w.caller) {
		switch obstacle := old.Observed.Obstacle; {
		case !w.caller.CanAt(wire.RoleOperator, old.Place()):
			return w.caller.RequireAt(wire.RoleOperator, old.Place(), "Adopting")
		case old.Driver != driver.Name:
			return core.Errorf(wire.CodeNameTaken, "%s is already a %s config, and a name is unique in its namespace across drivers.", id, old.Driver)
		case old.Removal != nil:
			return core.Errorf(wire.CodeBeingDeleted, "%s is being deleted or released. Try again when it has gone from Paddock.", id)
		case obstacle != nil && obstacle.Reason == wire.ReasonNameTaken:
			return core.Errorf(wire.CodeNameTaken, "Paddock has a config %s that is not this object. Release it, then adopt.", id)
		}
		w.answer(old, newPlan(wire.ActionNone), nil)
		return nil
	}
	if err := live.trouble(shelf); err != nil {
		return RancherAway(err)
	}
	object := live.object(driver, id)
	if object == nil || object.Terminating || managed[id] != nil || !object.visibleTo(w.caller) {
		return core.Refuse(wire.CodeInvalid, wire.Fault{Code: wire.CodeUnknownObject, Detail: fmt.Sprintf("Rancher has no %s %s.", driver.Kind, id)})
	}

	d := draftOf(nil, driver, specOf(object, driver))
	config := w.newConfig(id, generateNameOf(object.GenerateName, object.Name), d)
	config.Spec, config.UpdatedAt, config.Generation, config.Serial = d.spec, w.now, 1, 1
	config.Observed = Observed{
		Written: 1, ObjectUID: object.UID, ResourceVersion: object.ResourceVersion, ObjectGeneration: object.Generation,
		Baseline: object.Fields, Pools: live.pools(driver, id), Owner: object.OwnerCluster(),
	}
	if err := w.requireOverMachines(wire.RoleOperator, config, "Adopting"); err != nil {
		return err
	}
	if err := w.countTowardsQuota(d, config); err != nil {
		return err
	}
	warnings := append(s.ownerWarnings(object), standingWarnings(d.spec, driver)...)
	// Refusing would not undo what Rancher already holds, so policies only warn until the first edit.
	for _, verdict := range w.verdicts(d, config) {
		warnings = append(warnings, wire.Fault{Code: wire.CodePolicyAdvisory, Detail: fmt.Sprintf("Policy %s: %s", verdict.Policy, verdict.Message)})
	}
	w.record(d, config, wire.EventAdopted, "adopt")
	w.answer(config, newPlan(wire.ActionAdopt), warnings)
	managed[id] = config
	return nil
}

// specOf gives what a caller would have had to write to get the object: all but Rancher's defaults.
func specOf(object *Object, driver *drivers.Driver) Spec {
	spec := Spec{}
	for name, value := range object.Fields {
		if field := driver.Field(name); field != nil && (!value.Equivalent(field.Default) || field.Required && !value.IsEmpty()) {
			spec[FieldPath(name)] = value
		}
	}
	for section, entries := range map[string]map[string]string{inLabels: object.Labels, inAnnotations: object.Annotations} {
		for key, value := range entries {
			if !reserved(key) {
				spec[Path(section+key)] = drivers.Text(value)
			}
		}
	}
	return spec
}
