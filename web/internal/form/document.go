package form

import (
	"maps"
	"slices"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/machineconfig"
)

// Patch gives the changes as a merge patch.
func (f *Form) Patch() *document.Node { return patchOf(f.Inputs, false) }

// PatchWithout is Patch without some of the inputs.
func (f *Form) PatchWithout(leave func(*Input) bool) *document.Node {
	return patchOf(slices.DeleteFunc(slices.Clone(f.Inputs), leave), false)
}

// MaskedPatch is Patch without the secrets, to be shown.
func (f *Form) MaskedPatch() *document.Node { return patchOf(f.Inputs, true) }

func patchOf(inputs []*Input, masked bool) *document.Node {
	patch := document.NewMap()
	for _, in := range inputs {
		switch {
		case !in.Changed():
		case in.Table == Map:
			patch = patch.With(in.Path, mapNode(mapPatch(in.stored, in.value)))
		case masked && in.Held():
			patch = patch.With(in.Path, document.NewString(drivers.Masked))
		default:
			patch = patch.With(in.Path, in.node())
		}
	}
	return patch
}

// Whole gives every value that is set. A stored secret that is kept is there as its mask.
func (f *Form) Whole() *document.Node {
	whole := document.NewMap()
	for _, in := range f.Inputs {
		switch {
		case !in.value.IsSet():
		case in.Table == Map:
			whole = whole.With(in.Path, mapNode(mapPatch(drivers.Value{}, in.value)))
		default:
			whole = whole.With(in.Path, in.node())
		}
	}
	return whole
}

// ValuesIn undoes Whole.
func ValuesIn(whole *document.Node, inputs []*Input) Values {
	values := Values{}
	for _, in := range inputs {
		node := whole
		for _, key := range in.Path {
			node = node.Get(key)
		}
		if !node.IsNull() {
			values[in.Key()] = in.valueIn(node)
		}
	}
	return values
}

func valueOf(node *document.Node) drivers.Value {
	switch node.Kind {
	case document.Bool:
		on, _ := node.Boolean()
		return drivers.Flag(on)
	case document.List:
		var items []string
		for _, item := range node.Items {
			items = append(items, item.Text)
		}
		return drivers.List(items...)
	case document.Map:
		entries := map[string]string{}
		for _, member := range node.Members {
			entries[member.Key], _ = member.Value.Scalar()
		}
		return MapValue(entries)
	default:
		return drivers.Text(node.Text)
	}
}

func mapNode(entries Values) *document.Node {
	var members []document.Member
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		members = append(members, document.Member{Key: key, Value: machineconfig.NodeOf(entries[key])})
	}
	return document.NewMap(members...)
}
