package machineconfig

import (
	"context"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
)

// A field may have become sensitive since something that shows it was stored.

// MaskEvent masks the values in a stored event that are sensitive now, and reports whether there were any.
func MaskEvent(event *wire.Event, catalog *drivers.Catalog) (changed bool) {
	if event.MachineConfigRef == nil {
		return false
	}
	driver := catalog.ByKind(event.MachineConfigRef.Kind)
	return driver != nil && maskChanges(driver, event.Changes)
}

// maskAgain leaves alone a name that the driver lacks, which may be a label's or a setting's.
func maskAgain(driver *drivers.Driver, name string, values ...*drivers.Value) (changed bool) {
	if driver.Field(name) == nil {
		return false
	}
	for _, value := range values {
		if masked := driver.MaskValue(name, *value); !masked.Equal(*value) {
			*value, changed = masked, true
		}
	}
	return changed
}

func maskChanges(driver *drivers.Driver, changes []wire.Change) (changed bool) {
	for i := range changes {
		changed = maskAgain(driver, changes[i].Field, &changes[i].From, &changes[i].To) || changed
	}
	return changed
}

func maskDrift(driver *drivers.Driver, drift []wire.Drift) (changed bool) {
	for i := range drift {
		changed = maskAgain(driver, drift[i].Field, &drift[i].Desired, &drift[i].Actual) || changed
	}
	return changed
}

// MaskPlan is MaskEvent for a stored plan. If its driver is not known, it masks what any driver would.
func MaskPlan(plan *wire.Plan, catalog *drivers.Catalog, driverName string) (changed bool) {
	for _, driver := range catalog.All() {
		if plan != nil && (driverName == "" || driverName == driver.Name) {
			inChanges, inDrift := maskChanges(driver, plan.Changes), maskDrift(driver, plan.Drift)
			changed = changed || inChanges || inDrift
		}
	}
	return changed
}

// replay gives a receipt's answer, masked as it would be today.
func (s *Service) replay(ctx context.Context, r core.Reader, caller core.Caller, first Outcome, showUserData bool) (attempt, error) {
	known, err := s.surveyor.KnownIn(ctx, r)
	if err != nil {
		return attempt{}, err
	}
	// A receiver or a user keeps its keys when its grants go to another team.
	if scope := caller.Scope(wire.RoleViewer); len(scope.Teams) > 0 && slices.ContainsFunc(first.Places, func(place core.Place) bool { return !scope.Covers(place) }) {
		return attempt{}, core.Errorf(wire.CodeKeyReused, "This Idempotency-Key was used for a request that your grants no longer cover. Use a new key for each new request.")
	}
	for _, view := range first.Items {
		if driver := known.Catalog.ByName(view.Driver); driver != nil {
			view.Fields, view.Status.Effective = driver.Mask(view.Fields, showUserData), driver.Mask(view.Status.Effective, false)
			maskDrift(driver, view.Status.Drift)
			MaskPlan(view.Plan, known.Catalog, driver.Name)
		}
	}
	for _, left := range first.Left {
		MaskPlan(left.Plan, known.Catalog, "")
	}
	first.Replayed = true
	return attempt{writing: &writing{outcome: first}}, nil
}
