package document

import (
	"slices"
	"strconv"
)

// NewString makes a string.
func NewString(s string) *Node { return &Node{Kind: String, Text: s} }

// NewBool makes a boolean.
func NewBool(b bool) *Node { return &Node{Kind: Bool, Text: strconv.FormatBool(b)} }

// NewList makes a list.
func NewList(items ...*Node) *Node { return &Node{Kind: List, Items: items} }

// NewMap makes a map. The keys must be unique.
func NewMap(members ...Member) *Node { return &Node{Kind: Map, Members: members} }

// With gives a copy that has the value at the path of keys. A key that exists keeps its place.
// Whatever on the way is not a map becomes one.
func (n *Node) With(path []string, value *Node) *Node {
	if len(path) == 0 {
		return value
	}
	changed := NewMap()
	if n != nil {
		changed.Line, changed.Members = n.Line, slices.Clone(n.Members)
	}
	at := changed.index(path[0])
	if at < 0 {
		at = len(changed.Members)
		changed.Members = append(changed.Members, Member{Key: path[0]})
	}
	member := &changed.Members[at]
	member.Value = member.Value.With(path[1:], value)
	return changed
}

// Without gives a copy of a map that lacks the key, or the node itself if it has no such key.
func (n *Node) Without(key string) *Node {
	at := n.index(key)
	if at < 0 {
		return n
	}
	return &Node{Kind: Map, Line: n.Line, Members: slices.Concat(n.Members[:at], n.Members[at+1:])}
}

func (n *Node) index(key string) int {
	if n == nil {
		return -1
	}
	return slices.IndexFunc(n.Members, func(member Member) bool { return member.Key == key })
}
