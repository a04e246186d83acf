package machineconfig

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
)

// editMode says what becomes of the paths that a request leaves out.
type editMode int

const (
	// replacing unsets them, as PUT does.
	replacing editMode = iota
	// filing is replacing that keeps what others hold by an apply patch, since a file may be stale.
	filing
	// merging keeps them, as a merge patch does.
	merging
	// applying unsets those that the request's manager alone had set.
	applying
)

// draft is a config's next Spec, with all that is wrong with it. Making one does no I/O.
type draft struct {
	req    *request
	driver *drivers.Driver
	// old is nil for a new config.
	old    *Config
	preset *Preset
	spec   Spec
	// borrowed gives, for each value that the caller did not send, the Spec that it comes from.
	borrowed map[Path]Spec

	faults, warnings []wire.Fault
}

func newDraft(req *request, driver *drivers.Driver, old *Config) *draft {
	d := &draft{
		req: req, driver: driver, old: old, spec: Spec{}, borrowed: map[Path]Spec{},
		faults: slices.Clone(req.faults), warnings: slices.Clone(req.warnings),
	}
	if old != nil {
		d.preset = old.Preset
	}
	return d
}

// draftOf makes a draft from a Spec that no document spells out.
func draftOf(old *Config, driver *drivers.Driver, spec Spec) *draft {
	d := newDraft(newRequest(nil, 0), driver, old)
	d.spec = spec
	return d
}

// draftNew makes the draft of a new config. Its driver is nil if the request names none.
func draftNew(catalog *drivers.Catalog, req *request, preset *Preset) *draft {
	d := newDraft(req, req.driver, nil)
	if req.generateName.text == "" && !d.faultAt(req.generateName.at) && !d.faultAt(place{}) {
		d.refuse(req.generateName.at, wire.CodeRequired, "generateName is required: a short name, such as prod-workers, that Paddock makes the config's name from.")
	}
	if preset != nil {
		d.preset = preset
		d.driver = cmp.Or(catalog.ByName(preset.Driver), req.driver)
		if req.driver != nil && req.driver.Name != d.driver.Name {
			d.refuse(req.blockAt, wire.CodeConflictingFields, "The preset %s is for %s. Use that block, or another preset.", preset.Name, d.driver.Block)
			return d
		}
		d.borrow(preset.Spec, everyPath)
	}
	if d.driver == nil {
		if req.blocks == 0 && req.preset.text == "" && !d.faultAt(place{}) {
			d.refuse(req.blockAt, wire.CodeRequired, "A request takes exactly one driver block. Add one of %s.", strings.Join(blockNames(catalog), ", "))
		}
		return d
	}
	d.overlay()
	if !req.manifest {
		for name, value := range d.driver.RequestDefaults(d.spec.Fields()) {
			if path := FieldPath(name); !d.spec[path].IsSet() {
				d.spec[path] = value
			}
		}
	}
	d.check(!req.manifest)
	return d
}

// draftEdit makes the draft of a change to a stored config.
func draftEdit(req *request, driver *drivers.Driver, old *Config, mode editMode, manager string) *draft {
	d := newDraft(req, driver, old)
	if !d.checkIdentity(mode) {
		return d
	}
	switch mode {
	case replacing, filing:
		if d.preset != nil && req.preset.text != "" {
			// A value of the preset's that has been unset stays so, or a PUT of a GET would bring it back.
			d.borrow(d.preset.Spec, func(path Path) bool { return !path.isSetting() && old.Spec[path].IsSet() })
		}
		d.borrow(old.Spec, func(path Path) bool { return path.isSetting() || mode == filing && len(old.holders(path, manager)) > 0 })
	case merging:
		d.borrow(old.Spec, func(path Path) bool {
			section, _, _ := strings.Cut(string(path), ".")
			_, nulled := req.nulled[section+"."]
			return !nulled
		})
	case applying:
		d.borrow(old.Spec, func(path Path) bool { return !slices.Equal(old.Managers[path], []string{manager}) })
	}
	d.overlay()
	if mode != merging && !req.manifest {
		// Falling back to Rancher's own default for one of these would change the machines.
		kept := driver.RequestDefaults(d.spec.Fields())
		d.borrow(old.Spec, func(path Path) bool {
			name, isField := path.Field()
			return isField && kept[name].IsSet() && !d.spec[path].IsSet()
		})
	}
	d.check(!req.manifest)
	return d
}

// checkIdentity refuses a change to what never changes, and reports whether the block can be read.
func (d *draft) checkIdentity(mode editMode) bool {
	req, old := d.req, d.old
	fixed := func(name string, given word, stored string) {
		if given.text != "" && given.text != stored {
			d.refuse(given.at, wire.CodeImmutable, "%s cannot change from %s. Leave it out, or create another config.", name, core.Quote(stored))
		}
	}
	fixed("name", req.name, old.ID.Name)
	fixed("fleetNamespace", req.namespace, old.ID.Namespace)
	fixed("preset", req.preset, old.presetName())
	if !req.manifest {
		fixed("generateName", req.generateName, old.GenerateName)
	}

	nulledAt, nulled := req.nulled[d.driver.Name]
	switch {
	case req.driver != nil && req.driver.Name != old.Driver:
		d.refuse(req.blockAt, wire.CodeImmutable, "The driver cannot change. Use %s, or create another config.", d.driver.Block)
	case req.driver != nil:
		return true
	case req.blocks > 0 || d.faultAt(place{}):
	case mode == merging && nulled:
		d.refuse(nulledAt, wire.CodeImmutable, "%s cannot be removed. Set single fields to null instead.", d.driver.Block)
	case (mode == replacing || mode == filing) && req.preset.text == "":
		d.refuse(place{core.Pointer(d.driver.Block), req.blockAt.line}, wire.CodeRequired, "%s is required. To change only part of a config, send a merge patch.", d.driver.Block)
	default:
		return true
	}
	return false
}

func everyPath(Path) bool { return true }

func (d *draft) borrow(source Spec, wanted func(Path) bool) {
	for path, value := range source {
		if wanted(path) {
			d.spec[path], d.borrowed[path] = value, source
		}
	}
}

// overlay puts the request's own values on the draft.
func (d *draft) overlay() {
	for _, path := range slices.Sorted(maps.Keys(d.req.values)) {
		value := d.req.values[path]
		name, isField := path.Field()
		if isField && drivers.IsMasked(value) && d.driver.Field(name).Sensitive() {
			d.keepMasked(path, d.req.places[path])
			continue
		}
		d.spec.set(path, value)
		delete(d.borrowed, path)
	}
	for _, stray := range d.req.strays {
		path := FieldPath(stray.key)
		text, _ := stray.node.Scalar()
		stored := d.oldSpec()[path]
		sent, _ := valueOf(stored.Type(), stray.node)
		switch {
		case stored.IsSet() && stray.node.IsNull():
			delete(d.spec, path)
		case stored.IsSet() && (text == drivers.Masked || stored.IsEmpty() || sent.Equal(stored)):
			d.keepMasked(path, stray.at)
		default:
			d.refuse(stray.at, wire.CodeUnknownField, "%s", unknownField(d.driver, stray.key))
		}
	}
}

// keepMasked takes "(secret)" to mean the value that was shown that way.
func (d *draft) keepMasked(path Path, at place) {
	source := d.oldSpec()
	if d.old == nil && d.preset != nil {
		source = d.preset.Spec
	}
	if name, _ := path.Field(); source[path].IsEmpty() && d.driver.Field(name) != nil {
		d.req.unread[path] = true
		d.refuse(at, wire.CodeSecretNeeded, "%s is %s, which keeps a stored value, but there is none. Write the real value, or leave it out.", path, drivers.Masked)
		return
	}
	d.spec[path], d.borrowed[path] = source[path], source
}

func unknownField(driver *drivers.Driver, key string) string {
	if nearest := driver.Suggest(key); nearest != "" {
		return core.Quote(key) + " is not a field of " + driver.Block + ". Did you mean " + nearest + "?"
	}
	return core.Quote(key) + " is not a field of " + driver.Block + ". Remove it."
}

func (d *draft) oldSpec() Spec {
	if d.old == nil {
		return nil
	}
	return d.old.Spec
}

func (d *draft) refuse(at place, code wire.Code, format string, args ...any) {
	d.faults = append(d.faults, d.req.fault(at, code, format, args...))
}

func (d *draft) faultAt(at place) bool {
	return slices.ContainsFunc(d.faults, func(fault wire.Fault) bool { return fault.Pointer == at.pointer })
}

// about makes a fault or warning about a path, wherever the request has it.
func (d *draft) about(path Path, code wire.Code, format string, args ...any) wire.Fault {
	return d.req.fault(d.req.placeOf(d.driver, path), code, format, args...)
}

func (c *Config) presetName() string {
	if c.Preset == nil {
		return ""
	}
	return c.Preset.Name
}
