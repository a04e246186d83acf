package machineconfig

import (
	"maps"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
)

// newView leaves Warnings empty. Every View that leaves the package is made here.
func newView(config *Config, driver *drivers.Driver, showUserData bool) *wire.MachineConfig {
	view := &wire.MachineConfig{
		ID: config.ID.String(), Name: config.ID.Name, GenerateName: config.GenerateName, FleetNamespace: config.ID.Namespace,
		Driver: driver.Name, Kind: driver.Kind, MachineConfigRef: wire.ConfigRef{APIVersion: wire.APIVersion, Kind: driver.Kind, Name: config.ID.Name},
		Labels: config.Spec.Labels(), Annotations: config.Spec.Annotations(),
		Block: driver.Block, Fields: driver.Mask(config.Spec.Fields(), showUserData),
		Preset: config.presetName(), DriftPolicy: config.Spec.DriftPolicy(), Suspended: config.Spec.Suspended(),
		Generation: config.Generation, ResourceVersion: config.Observed.ResourceVersion,
		CreatedAt: config.CreatedAt, UpdatedAt: config.UpdatedAt, ManagedFields: managedFields(config.Managers),
		Warnings: []wire.Fault{}, Status: newStatus(config, driver),
	}
	for path := range config.Preset.locks(driver) {
		view.LockedFields = append(view.LockedFields, path.String())
	}
	return view
}

func newStatus(config *Config, driver *drivers.Driver) wire.Status {
	standing, observed := config.standing(), &config.Observed
	effective := observed.Seen()
	maps.DeleteFunc(effective, func(_ string, value drivers.Value) bool {
		return value.IsEmpty() && value.Type() != drivers.TypeBoolean
	})
	return wire.Status{
		State: standing.State, Reason: standing.Reason, Message: standing.Message, ObservedGeneration: observed.Generation,
		Conditions: config.Conditions, Effective: driver.Mask(effective, false), UsedBy: poolUses(observed.Pools),
		Drift: driftOf(config, driver), OwnerCluster: observed.Owner.Name,
	}
}

func driftOf(config *Config, driver *drivers.Driver) []wire.Drift {
	drift := []wire.Drift{}
	for _, name := range slices.Sorted(maps.Keys(config.Observed.Drift)) {
		drift = append(drift, wire.Drift{
			Field: name, Desired: driver.MaskValue(name, config.Observed.Baseline[name]), Actual: driver.MaskValue(name, config.Observed.Drift[name]),
		})
	}
	return drift
}

// DriftChanges gives the config's drift, masked, as changes from the baseline.
func (c *Config) DriftChanges(driver *drivers.Driver) []wire.Change {
	var changes []wire.Change
	for _, drift := range driftOf(c, driver) {
		changes = append(changes, wire.Change{Field: drift.Field, From: drift.Desired, To: drift.Actual})
	}
	return changes
}

// readView gives a stored config with its warnings. A fault that it was adopted with is one too.
func readView(config *Config, driver *drivers.Driver, showUserData bool) *wire.MachineConfig {
	view := newView(config, driver, showUserData)
	view.Warnings = standingWarnings(config.Spec, driver)
	return view
}

func standingWarnings(spec Spec, driver *drivers.Driver) []wire.Fault {
	report := inspect(driver, spec.Fields(), false)
	warnings := []wire.Fault{}
	for _, finding := range slices.Concat(report.Faults, report.Warnings) {
		warnings = append(warnings, wire.Fault{Pointer: core.Pointer(driver.Block, finding.Field), Code: finding.Code, Detail: finding.Detail})
	}
	return warnings
}
