package machineconfig

import (
	"context"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/document"
)

// Rulebook gives the policies, quotas and presets that a snapshot of the resources holds.
// It is called inside every write, so it should remember its last answer.
type Rulebook func(resources *Resources, catalog *drivers.Catalog) (Rules, error)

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

// Quota bounds the configs of one namespace. A nil or absent limit is no limit.
type Quota struct {
	MaxConfigs          *int
	MaxConfigsPerDriver map[string]int
}

// Review is a write as policies see it, with secrets and user data masked.
type Review struct {
	Caller Caller
	Config *View
	// Old is nil for a new config.
	Old *View
	// Fields is the block over Rancher's defaults.
	Fields drivers.Values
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

// ReadPreset reads a preset's part of a request, and the names of its locked fields. "(secret)"
// keeps a value of the old preset, which may be nil. Faults point into config and locked.
func ReadPreset(catalog *drivers.Catalog, name string, config *document.Node, locked []string, old *Preset) (*Preset, []Fault) {
	req := readRequest(catalog, config, 0)
	d := newDraft(req, req.driver, nil)
	for _, own := range []word{req.name, req.generateName, req.namespace, req.preset} {
		if own.text != "" {
			d.refuse(own.at, "This belongs to each request. Remove it from the preset.")
		}
	}
	preset := &Preset{Name: name, Spec: d.spec}
	if req.driver == nil && len(d.faults) == 0 {
		d.refuse(req.blockAt, "A preset takes exactly one driver block, such as amazonec2Config.")
	}
	if req.driver != nil {
		preset.Driver = req.driver.Name
		if old != nil && old.Driver == preset.Driver {
			d.preset = &Preset{Spec: old.Spec}
		}
		d.overlay()
		d.check(false)
		d.dropFaultsOfAbsence()
	}
	faults := d.faults
	for i := range faults {
		faults[i].Pointer = "/config" + faults[i].Pointer
	}
	if req.driver == nil {
		return nil, faults
	}
	for _, spelling := range locked {
		if path, ok := lockPath(req.driver, spelling); ok {
			preset.Locked = append(preset.Locked, path)
		} else {
			faults = append(faults, Fault{Pointer: "/locked", Detail: unknownField(req.driver, spelling)})
		}
	}
	return preset, faults
}

// dropFaultsOfAbsence keeps the faults that no later request could mend by adding fields.
func (d *draft) dropFaultsOfAbsence() {
	fields := d.spec.Fields()
	mendable := map[string]bool{}
	for _, finding := range d.driver.Check(fields).Faults {
		mendable[finding.Detail] = fields[finding.Field].IsEmpty()
	}
	kept := d.faults[:0]
	for _, fault := range d.faults {
		if !mendable[fault.Detail] {
			kept = append(kept, fault)
		}
	}
	d.faults = kept
}

func lockPath(driver *drivers.Driver, spelling string) (Path, bool) {
	if field := driver.Lookup(spelling); field != nil {
		return FieldPath(field.Name), true
	}
	path := Path(spelling)
	_, isLabel := path.Label()
	_, isAnnotation := path.Annotation()
	return path, isLabel || isAnnotation || path.isSetting()
}

type noRules struct{}

func (noRules) Preset(string, string) *Preset                          { return nil }
func (noRules) Quota(string) *Quota                                    { return nil }
func (noRules) Judge(context.Context, string, func() Review) []Verdict { return nil }
