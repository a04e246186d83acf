package policy

import (
	"maps"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/machineconfig"
)

// lostFields are a stored preset's values and locks for fields that Rancher's driver no longer has,
// where a write sends them back as they read. A request's checks would refuse them, so they pass those by.
type lostFields struct {
	driver *drivers.Driver
	values machineconfig.Spec
	locks  []machineconfig.Path
}

func isLost(driver *drivers.Driver, name string) bool {
	field := driver.Field(name)
	return field == nil || field.Unsupported
}

// setAside takes them out of what was sent, and out of the old preset that it is read against.
func setAside(catalog *drivers.Catalog, sent *Preset, old *machineconfig.Preset) (lost lostFields) {
	if old == nil {
		return lost
	}
	driver := catalog.ByName(old.Driver)
	if driver == nil || sent.Config.Get(driver.Block) == nil {
		return lost
	}
	lost = lostFields{driver: driver, values: machineconfig.Spec{}}
	block := sent.Config.Get(driver.Block)
	for path, value := range old.Spec {
		if name, isField := path.Field(); isField && isLost(driver, name) && sameNode(block.Get(name), machineconfig.NodeOf(driver.MaskValue(name, value))) {
			lost.values[path], block = value, block.Without(name)
		}
	}
	sent.Config = sent.Config.With([]string{driver.Block}, block)
	sent.Locked = slices.DeleteFunc(slices.Clone(sent.Locked), func(name string) bool {
		path := machineconfig.FieldPath(name)
		kept := driver.Field(name) == nil && slices.Contains(old.Locked, path)
		if kept && !slices.Contains(lost.locks, path) {
			lost.locks = append(lost.locks, path)
		}
		return kept
	})
	old.Spec = maps.Clone(old.Spec)
	maps.DeleteFunc(old.Spec, func(path machineconfig.Path, _ drivers.Value) bool { return lost.values[path].IsSet() })
	return lost
}

// sameNode goes by text, since a form sends a number or a flag either way.
func sameNode(a, b *document.Node) bool {
	if a.IsNull() || b.IsNull() {
		return false
	}
	aText, aScalar := a.Scalar()
	bText, bScalar := b.Scalar()
	return aText == bText && aScalar == bScalar && slices.EqualFunc(a.Items, b.Items, sameNode)
}

// restore puts them back. What may be a secret does not follow a change of address.
func (l lostFields) restore(next, old *machineconfig.Preset) (faults []wire.Fault) {
	if l.driver == nil {
		return nil
	}
	moved := slices.ContainsFunc(l.driver.Fields, func(field drivers.Field) bool {
		path := machineconfig.FieldPath(field.Name)
		return field.Address && !next.Spec[path].Equivalent(old.Spec[path])
	})
	for _, path := range slices.Sorted(maps.Keys(l.values)) {
		if field := l.driver.Field(path.String()); moved && (field == nil || field.Secret) {
			faults = append(faults, fault(core.Pointer("config", l.driver.Block, path.String()), wire.CodeSecretNeeded,
				"The stored %s would be sent to another address, and Rancher no longer has that field. Remove it.", path))
		}
		next.Spec[path] = l.values[path]
	}
	next.Locked = append(next.Locked, l.locks...)
	return faults
}

// locksLostValue reports whether every request would be refused, for a value that it may not drop.
func (p Preset) locksLostValue(driver *drivers.Driver) bool {
	return slices.ContainsFunc(p.Locked, func(name string) bool {
		field := driver.Field(name)
		return field != nil && field.Unsupported && field.Rancher != "" && !p.Spec[machineconfig.FieldPath(name)].IsEmpty()
	})
}
