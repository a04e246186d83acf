package document

import (
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
)

// Document is one config of a file.
type Document struct {
	// Index counts configs and skipped items from 1, in file order. Empty documents are left out.
	Index int
	// Node is a map.
	Node *Node
	// Manifest tells a Rancher manifest from a request.
	Manifest bool
}

// Skipped is an object of another kind, such as a Helm chart's Cluster.
type Skipped = wire.Skipped

// collector unwraps lists and sorts what they hold.
type collector struct {
	*builder
	count     int
	documents []Document
	skipped   []Skipped
	errs      []error
}

// collect takes a value, and the list object that it came in, if any.
func (c *collector) collect(n, list *Node) *Error {
	items, wrapper := unwrap(n)
	if !wrapper {
		return c.add(n, list)
	}
	c.errs = append(c.errs, c.faultsAround(n, items)...)
	if n.Kind == Map {
		list = n
	}
	for _, item := range items.Items {
		if err := c.collect(item, list); err != nil {
			return err
		}
	}
	return nil
}

// faultsAround gives a wrapper's own faults. Those of its items belong to their documents.
func (c *collector) faultsAround(wrapper, items *Node) []error {
	if len(c.faults) == 0 {
		return nil
	}
	shell := &Node{Members: slices.DeleteFunc(slices.Clone(wrapper.Members), func(m Member) bool { return m.Value == items })}
	for _, n := range []*Node{wrapper, items} {
		c.moveFaults(n, shell)
	}
	return c.faultsIn(shell, c.count+1)
}

func (c *collector) add(n, list *Node) *Error {
	if c.count == MaxDocuments {
		return tooManyDocuments(n.Line)
	}
	c.count++
	faults := c.faultsIn(n, c.count)
	c.errs = append(c.errs, faults...)
	if n.Kind != Map {
		if len(faults) == 0 {
			c.errs = append(c.errs, &Error{Document: c.count, Line: n.Line,
				Detail: "this is a lone value, not a config: write a request or a manifest, as keys with values"})
		}
		return nil
	}
	n = withRancherType(withTypeOf(list, n))
	manifest := IsManifest(n)
	switch apiVersion, kind, typed := otherKind(n); {
	case !manifest && typed:
		c.skipped = append(c.skipped, Skipped{Document: c.count, Line: n.Line, APIVersion: apiVersion, Kind: kind, Name: textOf(n.Get("metadata"), "name")})
	case expandedBytes(n) > maxDocumentBytes:
		err := configTooLarge(n.Line)
		err.Document = c.count
		c.errs = append(c.errs, err)
	default:
		c.documents = append(c.documents, Document{Index: c.count, Node: n, Manifest: manifest})
	}
	return nil
}

// unwrap gives the list that a value only wraps. Null wraps nothing.
func unwrap(n *Node) (items *Node, wrapper bool) {
	if n.Kind != Map {
		return n, n.Kind == List || n.Kind == Null
	}
	kind := textOf(n, "kind")
	untyped := kind == "" && !slices.ContainsFunc(n.Members, belongsToConfig)
	if untyped || strings.HasSuffix(kind, "List") {
		items = n.Get("items")
	}
	if untyped && items == nil {
		items = n.Get("data")
	}
	return items, items != nil && (items.Kind == List || items.Kind == Null)
}

// belongsToConfig keeps a config with a stray items or data from being read as a list, and lost.
func belongsToConfig(m Member) bool {
	key := fold(m.Key)
	return key == "generatename" || key == "name" || key == "metadata" || strings.HasSuffix(key, "config")
}

// withTypeOf fills in the kind and apiVersion that the items of a typed list may leave out.
func withTypeOf(list, item *Node) *Node {
	kind, isList := strings.CutSuffix(textOf(list, "kind"), "List")
	if !isList || kind == "" {
		return item
	}
	if textOf(item, "kind") == "" {
		item = item.With([]string{"kind"}, &Node{Kind: String, Text: kind, Line: list.Get("kind").Line})
	}
	if textOf(item, "apiVersion") == "" && textOf(list, "apiVersion") != "" {
		item = item.With([]string{"apiVersion"}, list.Get("apiVersion"))
	}
	return item
}

func textOf(n *Node, key string) string {
	text, _ := n.Get(key).Scalar()
	return strings.TrimSpace(text)
}
