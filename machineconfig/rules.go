package machineconfig

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

// Rulebook gives the policies, quotas and presets that a snapshot of the resources holds.
// It is called inside every write, so it should remember its last answer.
type Rulebook func(resources *core.Resources, catalog *drivers.Catalog) (Rules, error)

// Rules are an installation's own guard rails.
type Rules interface {
	// Preset gives nil if there is no such preset for the namespace.
	Preset(namespace, name string) *Preset
	// Quota gives nil if the namespace has none.
	Quota(namespace string) *Quota
	// Judge gives the policies that a write breaks. review is called only if any policy applies.
	Judge(ctx context.Context, namespace string, review func() Review) []Verdict
}

// Preset is the part of a request that an administrator has filled in. Its JSON form is stored.
type Preset struct {
	Name   string `json:"name"`
	Driver string `json:"driver,omitempty"`
	Spec   Spec   `json:"spec"`
	Locked []Path `json:"locked,omitempty"`
}

// locks gives each path that may not change, with the lock that holds it: its own, or that of a field
// which chooses the same thing. A nil Preset locks nothing.
func (p *Preset) locks(driver *drivers.Driver) iter.Seq2[Path, Path] {
	return func(yield func(path, locked Path) bool) {
		if p == nil {
			return
		}
		held := slices.Clone(p.Locked)
		for _, locked := range p.Locked {
			if !yield(locked, locked) {
				return
			}
			name, _ := locked.Field()
			for _, rival := range driver.Rivals(name) {
				if path := FieldPath(rival); !slices.Contains(held, path) {
					if held = append(held, path); !yield(path, locked) {
						return
					}
				}
			}
		}
	}
}

// Quota bounds the configs of one namespace. A nil or absent limit is no limit.
type Quota struct {
	MaxConfigs          *int
	MaxConfigsPerDriver map[string]int
}

// Review is a write as policies see it, with secrets and user data masked.
type Review struct {
	Caller core.Caller
	Config *wire.MachineConfig
	// Old is nil for a new config.
	Old *wire.MachineConfig
	// Fields is the block over Rancher's defaults.
	Fields drivers.Values
}

// newReview takes a nil old for a new config.
func newReview(caller core.Caller, driver *drivers.Driver, old, next *Config) Review {
	view := newView(next, driver, false)
	review := Review{Caller: caller, Config: view, Fields: driver.Mask(driver.Effective(view.Fields), false)}
	if old == next {
		review.Old = view
	} else if old != nil {
		review.Old = newView(old, driver, false)
	}
	return review
}

// Enforcement says what breaking a policy leads to.
type Enforcement string

// The levels of enforcement.
const (
	// Advisory gives a warning.
	Advisory Enforcement = "advisory"
	// Soft refuses, unless an operator overrides.
	Soft Enforcement = "soft"
	// Hard refuses.
	Hard Enforcement = "hard"
)

// Verdict is one broken policy.
type Verdict struct {
	Policy      string
	Message     string
	Enforcement Enforcement
}

// ReviewAll shows each config in the scope as policies would see it if an editor saved it again
// unchanged. It leaves out those that are being deleted, and takes an admin.
func (s *Service) ReviewAll(ctx context.Context, caller core.Caller, scope core.Scope, each func(Review)) error {
	if !caller.IsAdmin() {
		return core.Errorf(wire.CodeForbidden, "Trying a policy takes the admin role.")
	}
	catalog, err := s.Catalog(ctx)
	if err != nil {
		return err
	}
	return s.eachConfig(ctx, Query{Scope: scope}, func(config *Config) {
		editor := core.Caller{Actor: caller.Actor, Grants: []wire.Grant{{Role: wire.RoleEditor, FleetNamespace: config.ID.Namespace}}}
		each(newReview(editor, catalog.ByName(config.Driver), config, config))
	})
}

// ReadPreset reads a preset's part of a request, and the names of its locked fields. "(secret)"
// keeps a value of the old preset, which may be nil. Faults point into config and locked.
func (s *Service) ReadPreset(ctx context.Context, name string, config *document.Node, locked []string, old *Preset) (*Preset, error) {
	const needsBlock = "config must be part of a request, with exactly one driver block such as amazonec2Config. The block may be {}."
	if config.IsNull() || config.Kind != document.Map {
		return nil, core.Refuse(wire.CodeInvalid, wire.Fault{Pointer: "/config", Detail: needsBlock})
	}
	req, err := s.readOne(ctx, config)
	if err != nil {
		return nil, err
	}
	d := draftPreset(req, old)
	if d.driver == nil && len(d.faults) == 0 {
		d.refuse(req.blockAt, wire.CodeRequired, needsBlock)
	}
	for i := range d.faults {
		d.faults[i].Pointer = "/config" + d.faults[i].Pointer
	}
	if d.driver == nil {
		return nil, d.refusal()
	}
	preset := &Preset{Name: name, Driver: d.driver.Name, Spec: d.spec, Locked: d.readLocks(locked)}
	return preset, d.refusal()
}

func draftPreset(req *request, old *Preset) *draft {
	d := newDraft(req, req.driver, nil)
	for _, own := range []word{req.name, req.generateName, req.namespace, req.preset} {
		if own.text != "" {
			d.refuse(own.at, wire.CodeUnknownMember, "%s belongs to each request. Remove it from the preset's config.", own.at.pointer[1:])
		}
	}
	if d.driver == nil {
		return d
	}
	if old != nil && old.Driver == d.driver.Name {
		d.preset = &Preset{Spec: old.Spec}
	}
	d.overlay()
	d.check(false)
	d.dropFaultsOfAbsence()
	return d
}

// dropFaultsOfAbsence drops the faults that a request may yet mend: a field is missing, or needs one that is.
func (d *draft) dropFaultsOfAbsence() {
	d.faults = slices.DeleteFunc(d.faults, func(fault wire.Fault) bool {
		return fault.Code == wire.CodeRequired || fault.Code == wire.CodeNeedsField
	})
}

func (d *draft) readLocks(spellings []string) []Path {
	var locked []Path
	for i, spelling := range spellings[:min(len(spellings), maxLocks+1)] {
		path, fault := d.lockPath(spelling)
		switch {
		case i == maxLocks:
			d.refuse(place{pointer: "/locked"}, wire.CodeTooLarge, "locked may list up to %d fields.", maxLocks)
		case fault != "":
			d.refuse(place{pointer: core.Pointer("locked", strconv.Itoa(i))}, wire.CodeInvalidValue, "%s", fault)
		case !slices.Contains(locked, path):
			locked = append(locked, path)
		}
	}
	return locked
}

const maxLocks = 500

// lockPath takes a field's name, alone or after its block's, labels.<key>, annotations.<key> or driftPolicy.
func (d *draft) lockPath(spelling string) (path Path, fault string) {
	path = Path(spelling)
	if field := d.driver.Lookup(strings.TrimPrefix(spelling, d.driver.Block+".")); field != nil {
		if path = FieldPath(field.Name); field.Required && !field.Unsupported && d.spec[path].IsEmpty() {
			return "", field.Name + " is required, so no request could use a preset that locks it without a value. Set it in config, or unlock it."
		}
		return path, ""
	}
	switch section, key, _ := strings.Cut(spelling, "."); {
	case path == driftPolicyPath:
		return path, ""
	case path == suspendedPath:
		return "", "suspended cannot be locked, since suspending must always be possible. Remove it."
	case section+"." != inLabels && section+"." != inAnnotations:
		return "", unknownField(d.driver, spelling)
	case len(validation.IsQualifiedName(strings.ToLower(key))) > 0:
		return "", core.Quote(spelling) + " names no key. Lock each one by its key, as in " + section + ".team."
	default:
		return path, ""
	}
}

type noRules struct{}

func (noRules) Preset(string, string) *Preset                          { return nil }
func (noRules) Quota(string) *Quota                                    { return nil }
func (noRules) Judge(context.Context, string, func() Review) []Verdict { return nil }
