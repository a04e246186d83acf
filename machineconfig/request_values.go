package machineconfig

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

// readValue records what the document says of one path, which it may say under several spellings.
func (r *request) readValue(path Path, kind drivers.Type, node *document.Node, at place) {
	value, fix := valueOf(kind, node)
	earlier := r.values[path]
	switch {
	case fix != "":
		r.unread[path] = true
		r.refuse(at, wire.CodeWrongType, "%s %s.", path, fix)
	case !earlier.IsSet():
		r.values[path], r.places[path] = value, at
	case value.IsSet() && !value.Equal(earlier):
		r.refuse(at, wire.CodeDuplicate, "%s is also given at %s, with another value. Keep one spelling.", path, r.places[path].pointer)
	}
}

// valueOf types a node as its field asks. Where it cannot, it says what to write, quoting nothing.
func valueOf(kind drivers.Type, node *document.Node) (value drivers.Value, fix string) {
	if node.IsNull() {
		return drivers.Value{}, ""
	}
	text, isScalar := node.Scalar()
	switch {
	case kind == drivers.TypeString && isScalar:
		return drivers.Text(text), ""
	case kind == drivers.TypeString && node.Kind == document.List:
		return drivers.Value{}, "must be one string, not a list"
	case kind == drivers.TypeString:
		return drivers.Value{}, "must be a string. Put a document in quotes, or in a YAML block that starts with |"
	case isScalar && text == "":
		return drivers.Value{}, ""
	case kind == drivers.TypeBoolean:
		if on, ok := node.Boolean(); ok {
			return drivers.Flag(on), ""
		}
		return drivers.Value{}, "must be true or false"
	default:
		return listOf(node)
	}
}

func listOf(node *document.Node) (drivers.Value, string) {
	if node.Kind != document.List {
		return drivers.Value{}, `must be a list of strings, such as ["a", "b"]`
	}
	items := make([]string, len(node.Items))
	for i, item := range node.Items {
		text, ok := item.Scalar()
		if !ok {
			return drivers.Value{}, "must hold only strings. Remove the item that is null, a list or an object"
		}
		items[i] = text
	}
	return drivers.List(items...), ""
}

// readMetadata reads labels or annotations.
func (r *request) readMetadata(section string, node *document.Node, at place) {
	name := strings.TrimSuffix(section, ".")
	if node.IsNull() {
		r.nulled[section] = at
		return
	}
	if node.Kind != document.Map {
		r.refuse(at, wire.CodeWrongType, "%s must be an object of strings.", name)
		return
	}
	for _, member := range node.Members {
		if r.full() {
			return
		}
		key, at := member.Key, at.member(member)
		qualified := key
		if section == inAnnotations {
			qualified = strings.ToLower(key)
		}
		switch {
		case reserved(key) && r.copied, isBookkeeping(key) && member.Value.Kind == document.List:
		case key != "" && !r.filledIn("A key in "+name, word{key, at}):
		case reserved(key):
			r.refuse(at, wire.CodeReserved, "The key %s is reserved. Remove it from %s.", core.Quote(key), name)
		case len(validation.IsQualifiedName(qualified)) > 0:
			r.refuse(at, wire.CodeInvalidValue, "%s is not a valid key in %s. Use up to 63 letters, digits, dashes, dots and underscores, after an optional prefix such as example.com/.", core.Quote(key), name)
		default:
			path := Path(section + key)
			r.readValue(path, drivers.TypeString, member.Value, at)
			value := word{r.values[path].String(), at}
			if section == inLabels && r.filledIn(string(path), value) && len(validation.IsValidLabelValue(value.text)) > 0 {
				r.refuse(at, wire.CodeInvalidValue, "The label %s has a value that Kubernetes refuses. Use up to 63 letters, digits, dashes, dots and underscores, or make it an annotation.", core.Quote(key))
			}
		}
	}
}

const placeholderDetail = "%s holds %s, which a template prints for a value that it lacks. Give the template that value."

// filledIn reports whether a word is worth checking further. It refuses what a template left in it.
func (r *request) filledIn(name string, w word) bool {
	placeholder := drivers.Placeholder(w.text)
	if placeholder != "" {
		r.refuse(w.at, wire.CodePlaceholder, placeholderDetail, name, placeholder)
	}
	return w.text != "" && placeholder == ""
}

// checkAnnotations refuses what a template left in a value. Kubernetes takes such an annotation,
// so a stored config may have one, and keeps it.
func (d *draft) checkAnnotations() {
	for _, path := range slices.Sorted(maps.Keys(d.req.values)) {
		value := d.req.values[path]
		if !strings.HasPrefix(string(path), inAnnotations) || value.Equal(d.oldSpec()[path]) {
			continue
		}
		if placeholder := drivers.Placeholder(value.String()); placeholder != "" && len(d.faults) < maxFaults {
			d.faults = append(d.faults, d.about(path, wire.CodePlaceholder, placeholderDetail, path, placeholder))
		}
	}
}
