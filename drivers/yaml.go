package drivers

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/paddock/paddock/client/wire"
)

// Limits on YAML inside a string. They are far beyond any cloud-init text, and bound the
// decoder, whose cost grows with the square of a mapping's keys and with each use of an alias.
const (
	yamlMaxDepth     = 64
	yamlMaxKeys      = 1000
	yamlMaxNodes     = 100_000
	yamlBytesPerNode = 64 // a long scalar counts as many nodes
)

// The parser's errors quote their input, so the line number is all that is taken from them.
var yamlErrorLine = regexp.MustCompile(`^yaml: line (\d+):`)

// yamlRoot parses text that must be a mapping. The root is nil if there are only comments.
func (s subject) yamlRoot(text string) (root *yaml.Node, ok bool) {
	var document, next yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	switch err := decoder.Decode(&document); {
	case errors.Is(err, io.EOF):
		return nil, true
	case err != nil:
		where := ""
		if line := yamlErrorLine.FindStringSubmatch(err.Error()); line != nil {
			where = " near line " + line[1]
		}
		s.fault(wire.CodeInvalidValue, "is not valid YAML%s: check the indentation, and quote values that hold special characters", where)
		return nil, false
	}
	if root = document.Content[0]; root.Kind != yaml.MappingNode {
		s.fault(wire.CodeInvalidValue, "must be a YAML mapping: write key: value lines")
		return nil, false
	}
	if err := decoder.Decode(&next); err == nil && next.Content[0].Tag != "!!null" {
		s.warn(wire.CodeNoEffect, "holds a second YAML document at line %d, which is ignored: merge it into the first", next.Line)
	}
	return root, true
}

// repeatedKeys says what a driver's YAML library does with a key that a mapping has twice.
type repeatedKeys bool

const (
	repeatsFail    repeatedKeys = true
	lastRepeatWins repeatedKeys = false
)

// yamlValue is any decoded part of a YAML document.
type yamlValue struct{ value any }

// yamlMapping decodes text that must be a mapping.
func (s subject) yamlMapping(text string, repeats repeatedKeys) (yamlValue, bool) {
	root, ok := s.yamlRoot(text)
	if root == nil {
		return yamlValue{}, ok
	}
	walk := yamlWalk{subject: s, repeats: repeats}
	if !walk.visit(root, 1) {
		return yamlValue{}, false
	}
	var mapping yamlValue
	if root.Decode(&mapping.value) != nil {
		s.fault(wire.CodeInvalidValue, "is YAML that cannot be decoded: check its !! tags, its aliases and its << merges")
		return yamlValue{}, false
	}
	return mapping, true
}

// yamlWalk visits a document with its aliases expanded, and stops at the first fault.
type yamlWalk struct {
	subject
	repeats repeatedKeys
	nodes   int
}

func (w *yamlWalk) visit(node *yaml.Node, depth int) bool {
	node = unalias(node)
	w.nodes += 1 + len(node.Value)/yamlBytesPerNode
	switch {
	case depth > yamlMaxDepth:
		w.fault(wire.CodeTooLarge, "nests more than %d levels deep at line %d: flatten it", yamlMaxDepth, node.Line)
		return false
	case w.nodes > yamlMaxNodes:
		w.fault(wire.CodeTooLarge, "holds more than %d values once its aliases are expanded: make it smaller", yamlMaxNodes)
		return false
	case node.Kind == yaml.MappingNode && !w.checkKeys(node):
		return false
	}
	return !slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return !w.visit(child, depth+1) })
}

// checkKeys also folds a repeated key into its first use, where the driver lets the last one win.
func (w *yamlWalk) checkKeys(mapping *yaml.Node) bool {
	if len(mapping.Content) > 2*yamlMaxKeys {
		w.fault(wire.CodeTooLarge, "has more than %d keys in the mapping at line %d: make it smaller", yamlMaxKeys, mapping.Line)
		return false
	}
	kept := make([]*yaml.Node, 0, len(mapping.Content))
	position := make(map[string]int, len(mapping.Content)/2)
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, line := unalias(pair[0]), pair[0].Line
		first, repeated := position[key.Value]
		switch {
		case key.Kind != yaml.ScalarNode:
			w.fault(wire.CodeInvalidValue, "has a list or a mapping as a key at line %d: quote any value that starts with {{", line)
			return false
		case repeated && w.repeats == repeatsFail:
			w.fault(wire.CodeInvalidValue, "repeats at line %d the key of line %d: merge the two", line, kept[first].Line)
			return false
		case repeated:
			w.warn(wire.CodeNoEffect, "repeats at line %d the key of line %d, and only the last counts: merge the two", line, kept[first].Line)
			kept[first+1] = pair[1]
		default:
			position[key.Value] = len(kept)
			kept = append(kept, pair...)
		}
	}
	mapping.Content = kept
	return true
}

func unalias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// member gives false if v is no mapping or lacks the key.
func (v yamlValue) member(key string) (member yamlValue, found bool) {
	switch mapping := v.value.(type) {
	case map[string]any:
		member.value, found = mapping[key]
	case map[any]any:
		member.value, found = mapping[key]
	}
	return member, found
}

// at is null where member gives false.
func (v yamlValue) at(key string) yamlValue {
	member, _ := v.member(key)
	return member
}

func (v yamlValue) isNull() bool { return v.value == nil }

func (v yamlValue) isList() bool {
	_, ok := v.value.([]any)
	return ok
}

// items gives none if v is no list.
func (v yamlValue) items() []yamlValue {
	list, _ := v.value.([]any)
	items := make([]yamlValue, len(list))
	for i, item := range list {
		items[i] = yamlValue{item}
	}
	return items
}

func (v yamlValue) text() (string, bool) {
	text, ok := v.value.(string)
	return text, ok
}

func (v yamlValue) number() (float64, bool) {
	if n, ok := v.value.(int); ok {
		return float64(n), true
	}
	n, ok := v.value.(float64)
	return n, ok
}

// members gives a mapping's values in no order, and none if v is no mapping with text for keys.
func (v yamlValue) members() []yamlValue {
	mapping, _ := v.value.(map[string]any)
	members := make([]yamlValue, 0, len(mapping))
	for _, member := range mapping {
		members = append(members, yamlValue{member})
	}
	return members
}

// textBytes is the least that v takes in any style of YAML.
func (v yamlValue) textBytes() int {
	const punctuation = len("- ")
	text, _ := v.text()
	size := len(text)
	mapping, _ := v.value.(map[string]any)
	for key, member := range mapping {
		size += len(key) + punctuation + yamlValue{member}.textBytes()
	}
	for _, item := range v.items() {
		size += punctuation + item.textBytes()
	}
	return size
}
