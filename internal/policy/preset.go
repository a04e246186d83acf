package policy

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/internal/registry"
	"github.com/paddock/paddock/machineconfig"
)

// Preset is the part of a request that an admin has filled in, as it is sent and as it is shown.
type Preset struct {
	Driver          string         `json:"driver" required:"false" readOnly:"true"`
	Config          *document.Node `json:"config" doc:"Part of a request, with one driver block. Secrets and user data read as (secret)."`
	Locked          []string       `json:"locked" required:"false" doc:"What no request may change: fields, labels.<key>, annotations.<key> and driftPolicy."`
	FleetNamespaces Namespaces     `json:"fleetNamespaces" required:"false" doc:"Where it may be used. Empty means everywhere. A reader sees only its own."`
	// Spec holds the masked values of Config in a Preset that is shown.
	Spec machineconfig.Spec `json:"-"`
}

// storedPreset is the storage format. It holds secrets, and never leaves the package.
type storedPreset struct {
	Driver          string               `json:"driver"`
	Spec            machineconfig.Spec   `json:"config"`
	Locked          []machineconfig.Path `json:"locked"`
	FleetNamespaces Namespaces           `json:"fleetNamespaces"`
	// Sent is what the check makes the rest from. It is never stored.
	Sent *Preset `json:"sent,omitempty"`
}

func (p *storedPreset) preset(name string) *machineconfig.Preset {
	if p == nil {
		return nil
	}
	return &machineconfig.Preset{Name: name, Driver: p.Driver, Spec: p.Spec, Locked: p.Locked}
}

func (p storedPreset) lockedNames() []string {
	names := make([]string, len(p.Locked))
	for i, path := range p.Locked {
		names[i] = path.String()
	}
	return names
}

func (p storedPreset) describe() string {
	return fmt.Sprintf("It is for %s in %s, and locks [%s].", p.Driver, p.FleetNamespaces.describe(), strings.Join(p.lockedNames(), ", "))
}

// changedValues names the fields, labels and annotations that a write sets, changes or removes.
func changedValues(member string, old, next storedPreset) (names []string) {
	if member != "config" {
		return nil
	}
	either := machineconfig.Spec{}
	maps.Copy(either, old.Spec)
	maps.Copy(either, next.Spec)
	for _, path := range slices.Sorted(maps.Keys(either)) {
		switch before, after := old.Spec[path], next.Spec[path]; {
		case !before.IsSet():
			names = append(names, path.String()+" added")
		case !after.IsSet():
			names = append(names, path.String()+" removed")
		case !before.Equal(after):
			names = append(names, path.String())
		}
	}
	return names
}

// Presets is the collection of presets. What it shows depends on the reader and on the live
// drivers, which say what is secret.
type Presets struct {
	stored  *registry.Collection[storedPreset]
	configs func() *machineconfig.Service
}

func newPresets(store core.Store, lacking registry.Lacking, configs func() *machineconfig.Service) *Presets {
	p := &Presets{configs: configs}
	p.stored = registry.New(store, registry.Kind[storedPreset]{
		Name: "preset", Check: p.check, Describe: storedPreset.describe, Changed: changedValues,
		Lacking: lacking, Namespaces: func(p storedPreset) []registry.Mention { return registry.Listed(p.FleetNamespaces) },
		Readable: func(caller core.Caller, preset storedPreset) bool {
			_, readable := preset.FleetNamespaces.knownIn(preset.Spec.PresetReach(caller, wire.RoleViewer))
			return readable
		},
	})
	return p
}

func (p *Presets) check(ctx context.Context, name string, next, old *storedPreset) error {
	catalog, err := p.configs().Catalog(ctx)
	if err != nil {
		return err
	}
	sent, was := *next.Sent, old.preset(name)
	*next = storedPreset{FleetNamespaces: append(Namespaces{}, sent.FleetNamespaces...)}
	faults, lost := sent.FleetNamespaces.faults(), setAside(catalog, &sent, was)
	preset, err := p.configs().ReadPreset(ctx, name, sent.Config, sent.Locked, was)
	if err != nil {
		if refused := core.AsError(err); refused.Code == wire.CodeInvalid {
			return registry.Refusal(append(refused.Faults, faults...))
		}
		return err
	}
	faults = append(faults, lost.restore(preset, was)...)
	next.Driver, next.Spec, next.Locked = preset.Driver, preset.Spec, preset.Locked
	return registry.Refusal(faults)
}

// MayWrite refuses anyone but an admin.
func (p *Presets) MayWrite(caller core.Caller) error { return p.stored.MayWrite(caller) }

// Put creates or replaces a preset. It takes an admin. Configs made from it stay as they are.
func (p *Presets) Put(ctx context.Context, caller core.Caller, name string, preset Preset, dryRun bool) (_ registry.Entry[Preset], created bool, _ error) {
	entry, created, err := p.stored.Put(ctx, caller, name, storedPreset{Sent: &preset}, dryRun)
	if err != nil {
		return registry.Entry[Preset]{}, false, err
	}
	shown, err := p.showOne(ctx, caller, entry)
	return shown, created, err
}

// Delete removes a preset. It takes an admin. Configs made from it keep their values and locks.
func (p *Presets) Delete(ctx context.Context, caller core.Caller, name string, dryRun bool) error {
	return p.stored.Delete(ctx, caller, name, dryRun)
}

// Get gives a preset that may be used in a namespace which the caller may read.
func (p *Presets) Get(ctx context.Context, caller core.Caller, name string) (registry.Entry[Preset], error) {
	entry, err := p.stored.Get(ctx, caller, name)
	if err != nil {
		return registry.Entry[Preset]{}, err
	}
	return p.showOne(ctx, caller, entry)
}

// In gives the presets that a request in the namespace may name, if the caller may read it. An
// empty namespace stands for all that the caller may read.
func (p *Presets) In(ctx context.Context, caller core.Caller, namespace string) ([]registry.Entry[Preset], error) {
	entries, err := p.stored.List(ctx, caller)
	if err != nil {
		return nil, err
	}
	if namespace != "" {
		entries = slices.DeleteFunc(entries, func(entry registry.Entry[storedPreset]) bool {
			return !entry.Value.Spec.PresetReach(caller, wire.RoleViewer).Has(namespace) || !entry.Value.FleetNamespaces.scope().Has(namespace)
		})
	}
	return p.show(ctx, caller, entries...)
}

// Usable is In, for the presets that the caller can create a config from as they stand. Each has
// only the namespaces in which the caller can.
func (p *Presets) Usable(ctx context.Context, caller core.Caller, namespace string) ([]registry.Entry[Preset], error) {
	entries, err := p.In(ctx, caller, namespace)
	if err != nil {
		return nil, err
	}
	catalog, err := p.configs().Catalog(ctx)
	if err != nil {
		return nil, err
	}
	usable := entries[:0]
	for _, entry := range entries {
		preset, role := &entry.Value, wire.RoleEditor
		if preset.Spec.DriftPolicy() == wire.DriftEnforce {
			role = wire.RoleOperator
		}
		namespaces, somewhere := preset.FleetNamespaces.within(preset.Spec.PresetReach(caller, role).Narrow(namespace))
		if preset.FleetNamespaces = namespaces; somewhere && !preset.locksLostValue(catalog.ByName(preset.Driver)) {
			usable = append(usable, entry)
		}
	}
	return usable, nil
}

func (p *Presets) showOne(ctx context.Context, caller core.Caller, entry registry.Entry[storedPreset]) (registry.Entry[Preset], error) {
	shown, err := p.show(ctx, caller, entry)
	if err != nil {
		return registry.Entry[Preset]{}, err
	}
	return shown[0], nil
}

func (p *Presets) show(ctx context.Context, caller core.Caller, entries ...registry.Entry[storedPreset]) ([]registry.Entry[Preset], error) {
	catalog, err := p.configs().Catalog(ctx)
	if err != nil {
		return nil, err
	}
	shown := make([]registry.Entry[Preset], len(entries))
	for i, entry := range entries {
		preset := entry.Value.masked(catalog.ByName(entry.Value.Driver))
		preset.FleetNamespaces, _ = entry.Value.FleetNamespaces.knownIn(entry.Value.Spec.PresetReach(caller, wire.RoleViewer))
		shown[i] = registry.Entry[Preset]{Name: entry.Name, Value: preset, CreatedAt: entry.CreatedAt, UpdatedAt: entry.UpdatedAt}
	}
	return shown, nil
}

func (p storedPreset) masked(driver *drivers.Driver) Preset {
	spec, config := machineconfig.Spec{}, document.NewMap(document.Member{Key: driver.Block, Value: document.NewMap()})
	for _, path := range slices.Sorted(maps.Keys(p.Spec)) {
		value, keys := p.Spec[path], strings.SplitN(string(path), ".", 2)
		if name, isField := path.Field(); isField {
			value, keys[0] = driver.MaskValue(name, value), driver.Block
		}
		spec[path], config = value, config.With(keys, machineconfig.NodeOf(value))
	}
	return Preset{Driver: p.Driver, Config: config, Locked: p.lockedNames(), Spec: spec}
}
