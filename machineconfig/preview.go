package machineconfig

import (
	"maps"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

// previewing turns a viewer's dry run into a preview. A viewer has no write of their own to try, so it
// plans an operator's, over only what they may read. It stores nothing, and tells nothing of a secret.
// Any other request, and one that brings a consent, is left as it is.
func previewing(caller core.Caller, options Options, namespaces ...string) (core.Caller, Options) {
	onlyViews := func(namespace string) bool {
		return caller.CanWithin(wire.RoleViewer, namespace) && !caller.CanWithin(wire.RoleEditor, namespace)
	}
	if options.blind = options.DryRun && options.Preview && !offerOf(options).given && slices.ContainsFunc(namespaces, onlyViews); options.blind {
		caller.Grants = slices.Clone(caller.Grants)
		for i := range caller.Grants {
			caller.Grants[i].Role = wire.RoleOperator
		}
	}
	return caller, options
}

// blindfold gives the request of a preview as if it held the very secrets and user data that are stored,
// so that nothing in the answer depends on a guess at one. old and preset may each be nil.
func (w *writing) blindfold(req *request, old *Config, preset *Preset) *request {
	if !w.options.blind {
		return req
	}
	held := func(path Path) (value drivers.Value) {
		if old != nil {
			value = old.heldValue(path)
		}
		if value.IsEmpty() && preset != nil {
			value = preset.Spec[path]
		}
		return value
	}
	blind := *req
	blind.values, blind.strays, blind.warnings = maps.Clone(req.values), slices.Clone(req.strays), slices.Clone(req.warnings)
	warn := func(at place, name string) {
		blind.warnings = append(blind.warnings, req.fault(at, wire.CodeNotCompared, "%s is taken to be unchanged: comparing a secret or user data takes an editor.", name))
	}
	for _, path := range slices.Sorted(maps.Keys(req.values)) {
		name, isField := path.Field()
		if sent := req.values[path]; isField && req.driver.Field(name).Sensitive() && !sent.IsEmpty() && !drivers.IsMasked(sent) && !held(path).IsEmpty() {
			blind.values[path] = held(path)
			warn(req.places[path], name)
		}
	}
	for i, stray := range req.strays {
		if text, _ := stray.node.Scalar(); !stray.node.IsNull() && text != drivers.Masked && !held(FieldPath(stray.key)).IsEmpty() {
			blind.strays[i].node = document.NewString(drivers.Masked)
			warn(stray.at, stray.key)
		}
	}
	return &blind
}
