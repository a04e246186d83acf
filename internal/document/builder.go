package document

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const nulDetail = "this holds a NUL character, which cannot be stored: remove it"

// builder holds the rules that JSON and YAML share. A fault that reading can go on after is
// kept with its node, because its document and pointer are known only once lists are unwrapped.
type builder struct {
	maxBytes int
	overflow func(line int) *Error

	used       size
	faults     map[*Node][]fault
	faultCount int
	lastFault  fault
}

type fault struct {
	line   int
	detail string
	// member is the key at fault, in a map.
	member *string
}

func bodyBuilder() *builder { return &builder{maxBytes: maxDocumentBytes, overflow: configTooLarge} }

func fileBuilder() *builder { return &builder{maxBytes: MaxApplyBytes, overflow: inputTooLarge} }

// spend counts a value against the limits.
func (b *builder) spend(cost size, line int) *Error {
	b.used.bytes += cost.bytes
	b.used.values += cost.values
	if b.used.bytes > b.maxBytes || b.used.values > maxValues {
		return b.overflow(line)
	}
	if b.faultCount > maxFaults {
		return &Error{Line: b.lastFault.line, Detail: fmt.Sprintf("more than %d faults, the last being: %s", maxFaults, b.lastFault.detail)}
	}
	return nil
}

// admit checks a node before its children are read. Depth counts the lists and maps around it.
func (b *builder) admit(n *Node, depth int) *Error {
	if depth >= MaxDepth && (n.Kind == List || n.Kind == Map) {
		return tooDeep(n.Line)
	}
	if strings.Contains(n.Text, "\x00") {
		b.refuse(n, nulDetail)
	}
	return b.spend(size{bytes: 1 + len(n.Text), values: 1}, n.Line)
}

func (b *builder) refuse(n *Node, detail string) {
	b.record(n, fault{line: n.Line, detail: detail})
}

func (b *builder) record(n *Node, faults ...fault) {
	if b.faults == nil {
		b.faults = map[*Node][]fault{}
	}
	for _, f := range faults {
		b.faults[n] = append(b.faults[n], f)
		b.faultCount++
		b.lastFault = f
	}
}

// moveFaults keeps the faults of a node that is merged or unwrapped, and so is in no document.
func (b *builder) moveFaults(from, to *Node) {
	if faults := b.faults[from]; len(faults) > 0 {
		delete(b.faults, from)
		b.faults[to] = append(b.faults[to], faults...)
	}
}

// mapBuilder adds members to a map and keeps their keys unique.
type mapBuilder struct {
	*builder
	node *Node
	// lines indexes the keys once there are too many to search.
	lines map[string]int
}

func (m *mapBuilder) lineOf(key string) (line int, found bool) {
	const searchable = 32
	members := m.node.Members
	if len(members) <= searchable {
		if i := slices.IndexFunc(members, func(member Member) bool { return member.Key == key }); i >= 0 {
			return members[i].Line, true
		}
		return 0, false
	}
	if m.lines == nil {
		m.lines = map[string]int{}
	}
	for _, member := range members[len(m.lines):] {
		m.lines[member.Key] = member.Line
	}
	line, found = m.lines[key]
	return line, found
}

// add takes a key that was admitted as a node, and gives back all of its cost but its text.
func (m *mapBuilder) add(key, value *Node) {
	m.used.bytes--
	m.used.values--
	if faults := m.faults[key]; len(faults) > 0 {
		m.record(m.node, fault{line: key.Line, detail: "in a key: " + faults[0].detail})
		return
	}
	if first, found := m.lineOf(key.Text); found {
		m.record(m.node, fault{line: key.Line, member: &key.Text, detail: fmt.Sprintf(
			"duplicate key %q, on line %d and line %d: remove one, or put --- between two YAML documents",
			shorten(key.Text), first, key.Line)})
		return
	}
	m.node.Members = append(m.node.Members, Member{Key: key.Text, Line: key.Line, Value: value})
}

// faultsIn gives the faults kept for a document's nodes, in the order of their lines.
func (b *builder) faultsIn(root *Node, document int) []error {
	if len(b.faults) == 0 {
		return nil
	}
	var found []*Error
	var walk func(n *Node, path []string)
	walk = func(n *Node, path []string) {
		for _, f := range b.faults[n] {
			place := path
			if f.member != nil {
				place = append(place, *f.member)
			}
			found = append(found, &Error{Document: document, Line: f.line, Pointer: pointer(place), Detail: f.detail})
		}
		delete(b.faults, n) // An anchor's fault is reported once, however often it is used.
		for i, item := range n.Items {
			walk(item, append(path, strconv.Itoa(i)))
		}
		for _, member := range n.Members {
			walk(member.Value, append(path, member.Key))
		}
	}
	walk(root, make([]string, 0, MaxDepth+1))
	slices.SortStableFunc(found, func(a, b *Error) int { return a.Line - b.Line })
	errs := make([]error, len(found))
	for i, err := range found {
		errs[i] = err
	}
	return errs
}

func pointer(path []string) string {
	var text strings.Builder
	for _, key := range path {
		text.WriteString("/" + pointerEscaper.Replace(shorten(key)))
	}
	return text.String()
}
