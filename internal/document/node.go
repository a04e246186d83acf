// Package document reads what people send: JSON and YAML as they really save it, Rancher
// manifests and lists of them, and Terraform and Pulumi state. It keeps scalars as they were
// written, because only a driver's table knows whether 0.50 is a number.
package document

import "strings"

// Kind is the shape of a Node.
type Kind uint8

// The shapes of JSON, which YAML is read into as well.
const (
	Null Kind = iota
	String
	Number
	Bool
	List
	Map
)

// Node is one value of a document. A nil *Node reads as null. Nodes may be shared, so
// nothing changes one after it is read.
type Node struct {
	Kind Kind
	// Text is a scalar as it was written: "0.50", "0755", "True".
	Text string
	// Bare marks a YAML scalar without quotes, where yes and no may mean booleans.
	Bare bool
	// Line counts from 1, and is 0 in a node that no file holds.
	Line    int
	Items   []*Node
	Members []Member
}

// Member is one entry of a Map. Keys are unique and in the order written.
type Member struct {
	Key   string
	Line  int
	Value *Node
}

// IsNull reports whether the node is null or absent.
func (n *Node) IsNull() bool { return n == nil || n.Kind == Null }

// Get gives a map's value for the key, or nil.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	for _, member := range n.Members {
		if member.Key == key {
			return member.Value
		}
	}
	return nil
}

// Scalar gives the text of a string, number or boolean, and false for anything else.
func (n *Node) Scalar() (string, bool) {
	if n.IsNull() || n.Kind == List || n.Kind == Map {
		return "", false
	}
	return n.Text, true
}

// Boolean reads true and false, quoted or not. Helm and kubectl also read bare yes, no, on and off
// as booleans, so their users write them.
func (n *Node) Boolean() (value, ok bool) {
	text, _ := n.Scalar()
	switch strings.ToLower(text) {
	case "true":
		return true, true
	case "false":
		return false, true
	case "yes", "on":
		return n.Bare, n.Bare
	case "no", "off":
		return false, n.Bare
	default:
		return false, false
	}
}
