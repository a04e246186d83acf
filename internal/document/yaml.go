package document

import (
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// yamlReader turns the library's syntax tree into nodes. The library's own decoding is not
// used: it retypes scalars, and its errors quote them.
type yamlReader struct {
	*builder
	anchors map[*yaml.Node]*anchored
	// deepest is the most lists and maps around any value of the anchor being read.
	deepest int
}

// anchored is read once and shared by its aliases. Its node is nil while it is being read.
type anchored struct {
	node   *Node
	size   size
	height int
}

// readYAML yields each document. Syntax reports that the error is the YAML parser's.
func (b *builder) readYAML(text []byte, yield func(*Node) *Error) (err *Error, syntax bool) {
	r := yamlReader{builder: b, anchors: map[*yaml.Node]*anchored{}}
	source := &yamlSource{text: normalizeHeaders(text)}
	decoder := yaml.NewDecoder(source)
	for range maxTopLevel {
		var tree yaml.Node
		source.marks = 0
		switch err := decoder.Decode(&tree); {
		case errors.Is(err, io.EOF):
			return nil, false
		case source.refusal != nil:
			return source.refusal, false
		case err != nil:
			return describeYAMLError(source.text, err), true
		}
		n, err := r.value(tree.Content[0], 0)
		if err == nil {
			err = yield(n)
		}
		if err != nil {
			return err, false
		}
	}
	return tooManyDocuments(0), false
}

func (r *yamlReader) value(y *yaml.Node, depth int) (*Node, *Error) {
	if y.Kind == yaml.AliasNode {
		return r.alias(y, depth)
	}
	if y.Anchor == "" {
		return r.content(y, depth)
	}
	anchor := &anchored{}
	r.anchors[y] = anchor
	before, outer := r.used, r.deepest
	r.deepest = depth
	n, err := r.content(y, depth)
	*anchor = anchored{n, size{r.used.bytes - before.bytes, r.used.values - before.values}, r.deepest - depth}
	r.deepest = max(r.deepest, outer)
	return n, err
}

func (r *yamlReader) alias(y *yaml.Node, depth int) (*Node, *Error) {
	anchor := r.anchors[y.Alias]
	if anchor == nil || anchor.node == nil {
		return nil, &Error{Line: y.Line, Detail: "a YAML alias is inside its own anchor, so it never ends: move it out"}
	}
	if depth+anchor.height > MaxDepth {
		return nil, tooDeep(y.Line)
	}
	r.deepest = max(r.deepest, depth+anchor.height)
	return anchor.node, r.spend(anchor.size, y.Line)
}

func (r *yamlReader) content(y *yaml.Node, depth int) (*Node, *Error) {
	n := &Node{Line: y.Line}
	switch y.Kind {
	case yaml.MappingNode:
		n.Kind = Map
	case yaml.SequenceNode:
		n.Kind = List
	default:
		r.scalar(n, y)
	}
	if y.Style&yaml.TaggedStyle != 0 {
		r.checkTag(n, y.Tag)
	}
	if err := r.admit(n, depth); err != nil || y.Kind == yaml.ScalarNode {
		return n, err
	}
	r.deepest = max(r.deepest, depth+1)
	if n.Kind == Map {
		return n, r.mapping(n, y, depth+1)
	}
	for _, child := range y.Content {
		item, err := r.value(child, depth+1)
		if err != nil {
			return nil, err
		}
		n.Items = append(n.Items, item)
	}
	return n, nil
}

var helmValue = regexp.MustCompile(`\{\{.*(\.(Values|Release|Chart)\.|include ").*\}\}`)

func (r *yamlReader) scalar(n *Node, y *yaml.Node) {
	n.Kind, n.Text, n.Bare = String, y.Value, y.Style == 0
	switch {
	case y.Tag == "!!null" && isNullWord(y.Value):
		n.Kind, n.Text = Null, ""
		if y.Anchor != "" && y.Value == "" && n.Bare {
			r.refuse(n, "this starts with &, so YAML reads it as an anchor without a value: put it in quotes")
		}
	case y.Tag == "!!bool" && (strings.EqualFold(y.Value, "true") || strings.EqualFold(y.Value, "false")):
		n.Kind = Bool
	case y.Tag == "!!int" || y.Tag == "!!float" || n.Bare && isJSONNumber(y.Value):
		n.Kind = Number
	case n.Bare && strings.Contains(y.Value, "{{") && helmValue.MatchString(y.Value):
		r.refuse(n, helmDetail)
	}
}

func isNullWord(text string) bool {
	return text == "" || text == "~" || strings.EqualFold(text, "null")
}

var tagKinds = map[string]Kind{
	"!!null": Null, "!!str": String, "!!timestamp": String, "!!merge": String,
	"!!int": Number, "!!float": Number, "!!bool": Bool, "!!seq": List, "!!map": Map,
}

func (r *yamlReader) checkTag(n *Node, tag string) {
	switch kind, known := tagKinds[tag]; {
	case tag == "!!binary":
		r.refuse(n, "!!binary values are not supported: write the value as text")
	case !known:
		r.refuse(n, "this starts with !, so YAML reads it as a tag, and not a known one: put the value in quotes, or remove the tag")
	case kind != n.Kind:
		r.refuse(n, "the value does not fit its YAML tag: remove the tag")
	}
}

func (r *yamlReader) mapping(n *Node, y *yaml.Node, depth int) *Error {
	members := mapBuilder{builder: r.builder, node: n}
	var merges []*Node
	for i := 0; i < len(y.Content); i += 2 {
		written := y.Content[i]
		key, err := r.value(written, depth)
		if err != nil {
			return err
		}
		value, err := r.value(y.Content[i+1], depth)
		if err != nil {
			return err
		}
		switch {
		case written.Tag == "!!merge" && written.Value == "<<":
			merges = append(merges, value)
		case key.Kind == Map && written.Style&y.Style&yaml.FlowStyle != 0:
			r.refuse(n, helmDetail)
		case key.Kind == Map || key.Kind == List:
			r.record(n, fault{line: written.Line, detail: "a key is a list or a map: write it as text, in quotes. " +
				"If it is a {{ … }} template, run helm template first"})
		case key.Kind == Null && r.faults[key] == nil:
			r.record(n, fault{line: written.Line, detail: "a key is empty or null: name it, or put it in quotes"})
		case key.Bare && strings.Contains(key.Text, "\u00A0"):
			r.record(n, fault{line: written.Line, detail: "a key or its indentation holds a no-break space: replace it with a plain one"})
		default:
			members.add(key, value)
		}
	}
	for _, merge := range merges {
		members.merge(merge)
	}
	return nil
}

// merge follows <<, where a map's own keys win, and then those of the earlier source.
func (m *mapBuilder) merge(value *Node) {
	sources := []*Node{value}
	if value.Kind == List {
		sources = value.Items
		m.moveFaults(value, m.node)
	}
	for _, source := range sources {
		m.moveFaults(source, m.node)
		if source.Kind != Map {
			m.record(m.node, fault{line: source.Line, detail: "<< merges maps only: give it an alias of a map, or a list of them"})
		}
		for _, member := range source.Members {
			if _, found := m.lineOf(member.Key); !found {
				m.node.Members = append(m.node.Members, member)
			}
		}
	}
}
