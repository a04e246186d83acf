package cli

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/document"
)

type setFlags struct {
	Set   []string `sep:"none" placeholder:"PATH=VALUE" help:"Set FIELD, BLOCK.FIELD, labels.KEY or annotations.KEY. Write a list as [a, b]. May be repeated."`
	Unset []string `sep:"none" placeholder:"PATH" help:"Unset what --set could set. May be repeated."`
}

// assignment is one change that a flag asks for.
type assignment struct {
	// flag names it in messages, without the value, which may be a secret.
	flag        string
	path, value string
	unset       bool
	used        bool
}

// transformation is what the flags do to every document.
type transformation struct {
	assignments []*assignment
	namePrefix  string
	// oneDriver means that every FIELD is meant for the document's driver, known to have it or not.
	oneDriver bool
}

func (f *setFlags) transformation() (*transformation, error) {
	t := &transformation{}
	for _, text := range f.Set {
		path, value, found := strings.Cut(text, "=")
		if !found || path == "" {
			return nil, failf(exitUsage, "--set takes PATH=VALUE, as in --set instanceType=m7i.large.")
		}
		t.assignments = append(t.assignments, &assignment{flag: "--set " + path, path: path, value: value})
	}
	for _, path := range f.Unset {
		t.assignments = append(t.assignments, &assignment{flag: "--unset " + path, path: path, unset: true})
	}
	return t, nil
}

func (f *fileFlags) transformation(namespace string) (*transformation, error) {
	t, err := f.setFlags.transformation()
	if err != nil {
		return nil, err
	}
	t.namePrefix = f.NamePrefix
	for _, text := range f.Labels {
		key, value, found := strings.Cut(text, "=")
		if !found || key == "" {
			return nil, failf(exitUsage, "--label takes KEY=VALUE, as in --label team=ledger.")
		}
		t.assignments = append(t.assignments, &assignment{flag: "--label " + key, path: "labels." + key, value: value})
	}
	if namespace != "" {
		t.assignments = append(t.assignments, &assignment{flag: "--namespace", path: "fleetNamespace", value: namespace})
	}
	return t, nil
}

// apply changes a document, and gives what could not be done to it.
func (t *transformation) apply(doc *source) (faults []note) {
	for _, a := range t.assignments {
		if err := a.apply(doc, t.oneDriver); err != nil {
			fault := doc.locate(wire.Fault{Detail: err.Error()})
			fault.Severity, fault.Flag = severityError, a.flag
			faults = append(faults, fault)
		}
	}
	if t.namePrefix != "" {
		doc.prefixNames(t.namePrefix)
	}
	return faults
}

// rename gives a document that is not sent the names that it would have had.
func (t *transformation) rename(doc *source) {
	for _, a := range t.assignments {
		_ = new(*a).apply(doc, false) // on a copy, since this is no use of it
	}
	doc.prefixNames(t.namePrefix)
}

// checkUsed refuses a --set that changed no document: it is most likely misspelt.
func (t *transformation) checkUsed(sources []*source) error {
	for _, a := range t.assignments {
		if a.used {
			continue
		}
		for _, doc := range sources {
			if driver := doc.block().driver; driver != nil && !strings.Contains(a.path, ".") && driver.Suggest(a.path) != "" {
				return failf(exitUsage, "%s fits no document. Did you mean %s?", a.flag, driver.Suggest(a.path))
			}
		}
		return failf(exitUsage, "%s fits no document. Write FIELD, BLOCK.FIELD, labels.KEY or annotations.KEY; paddock explain lists the fields.", a.flag)
	}
	return nil
}

// ownKeys are a request's keys besides its block, with what a manifest's metadata calls each.
var ownKeys = []struct{ request, manifest string }{
	{"name", "name"}, {"generateName", "generateName"}, {"fleetNamespace", "namespace"},
	{"driftPolicy", ""}, {"suspended", ""}, {"preset", ""},
}

func (a *assignment) apply(doc *source, oneDriver bool) error {
	path := strings.TrimPrefix(a.path, "metadata.")
	if section, key, _ := strings.Cut(path, "."); key != "" && (section == "labels" || section == "annotations") {
		a.put(doc, append(doc.metadataPath(), section), key, func(other string) bool { return other == key }, a.scalar())
		return nil
	}
	for _, own := range ownKeys {
		if !sameSpelling(path, own.request) && (own.manifest == "" || a.path != "metadata."+own.manifest) {
			continue
		}
		key := own.request
		if doc.Manifest {
			key = own.manifest
		}
		if key == "" {
			return fmt.Errorf("a manifest cannot hold %s: set it afterwards with paddock patch", own.request)
		}
		a.put(doc, doc.metadataPath(), key, func(other string) bool { return sameSpelling(other, key) }, a.scalar())
		return nil
	}
	return a.applyToField(doc, oneDriver)
}

// scalar is the value as typed. Being bare lets yes and no be booleans where the field is one.
func (a *assignment) scalar() *document.Node {
	if a.unset {
		return &document.Node{}
	}
	return &document.Node{Kind: document.String, Text: a.value, Bare: true}
}

// put sets every spelling of a key that the map at a path has, or else adds the key.
func (a *assignment) put(doc *source, path []string, key string, isSpelling func(string) bool, value *document.Node) {
	a.used = true
	doc.record(value, a.flag)
	doc.Node = editMap(doc.Node, path, func(parent *document.Node) *document.Node {
		keys := slices.DeleteFunc(keysOf(parent), func(other string) bool { return !isSpelling(other) })
		if len(keys) == 0 {
			keys = []string{key}
		}
		for _, key := range keys {
			parent = parent.With([]string{key}, value)
		}
		return parent
	})
}

func (d *source) record(value *document.Node, flag string) {
	if d.madeBy == nil {
		d.madeBy = map[*document.Node]string{}
	}
	d.madeBy[value] = flag
}

// editMap changes the map at a path, making it if it is absent. A value of another shape is left
// for the server to refuse: replacing it would drop what the user wrote.
func editMap(node *document.Node, path []string, edit func(*document.Node) *document.Node) *document.Node {
	switch {
	case !node.IsNull() && node.Kind == document.List && len(node.Items) == 1:
		// Terraform writes a block as a list of one.
		return &document.Node{Kind: document.List, Line: node.Line, Items: []*document.Node{editMap(node.Items[0], path, edit)}}
	case !node.IsNull() && node.Kind != document.Map:
		return node
	case len(path) == 0:
		return edit(node)
	default:
		return node.With(path[:1], editMap(node.Get(path[0]), path[1:], edit))
	}
}

func keysOf(node *document.Node) (keys []string) {
	if node != nil {
		for _, member := range node.Members {
			keys = append(keys, member.Key)
		}
	}
	return keys
}

// sameSpelling equates camelCase and snake_case.
func sameSpelling(a, b string) bool {
	return strings.EqualFold(strings.ReplaceAll(a, "_", ""), strings.ReplaceAll(b, "_", ""))
}

func (d *source) metadataPath() []string {
	if d.Manifest {
		return []string{"metadata"}
	}
	return nil
}

func (d *source) metadata() *document.Node {
	if d.Manifest {
		return d.Node.Get("metadata")
	}
	return d.Node
}

func (d *source) labels() labels.Set {
	set, node := labels.Set{}, d.metadata().Get("labels")
	for _, key := range keysOf(node) {
		if value, ok := node.Get(key).Scalar(); ok {
			set[key] = value
		}
	}
	return set
}

// prefixNames changes name too, or a copy of a stored config would be written over its original.
func (d *source) prefixNames(prefix string) {
	for _, key := range keysOf(d.metadata()) {
		text, _ := d.metadata().Get(key).Scalar()
		if text == "" || key != "name" && !sameSpelling(key, "generateName") {
			continue
		}
		value := document.NewString(prefix + text)
		if rest, found := strings.CutPrefix(text, "nc-"); found && d.Manifest && key != "name" {
			value.Text = "nc-" + prefix + rest
		}
		d.record(value, "--name-prefix")
		d.Node = d.Node.With(append(d.metadataPath(), key), value)
	}
}
