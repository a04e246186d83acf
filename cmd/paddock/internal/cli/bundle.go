package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

// fileFlags say which documents to take, and how to change them first.
type fileFlags struct {
	Files     []string `name:"filename" short:"f" sep:"none" placeholder:"FILE" help:"A file, folder, glob, URL, or - for standard input. May be repeated."`
	MoreFiles []string `arg:"" optional:"" name:"file" help:"More files, as a shell makes of -f *.yaml."`
	Recursive bool     `short:"R" help:"Read subfolders too."`
	KeepNames bool     `help:"Keep each document's name, and match by name alone. Takes an operator."`

	Selector   string   `short:"l" placeholder:"SELECTOR" group:"Transforming:" help:"Take only the documents whose labels match."`
	Exclude    string   `placeholder:"SELECTOR" group:"Transforming:" help:"Leave out the documents whose labels match."`
	NamePrefix string   `placeholder:"PREFIX" group:"Transforming:" help:"Put this before each name and generateName."`
	Labels     []string `name:"label" sep:"none" placeholder:"KEY=VALUE" group:"Transforming:" help:"Set a label. May be repeated."`
	setFlags   `group:"Transforming:"`
}

// bundle is the documents of many files, which go to the server as one.
type bundle struct {
	sources []*source
	// faults are those found before anything is sent.
	faults  []note
	skipped []note
	// leftOut are the documents that the selectors do not take.
	leftOut []*source
}

func (f *fileFlags) names() []string { return slices.Concat(f.Files, f.MoreFiles) }

// load gives an error only for wrong flags. What is wrong with files is in the bundle.
func (f *fileFlags) load(s *session) (*bundle, error) {
	names := f.names()
	if len(names) == 0 {
		return nil, failf(exitUsage, "Name what to read with -f: a file, folder, glob, URL, or - for standard input.")
	}
	wanted, err := f.selection()
	if err != nil {
		return nil, err
	}
	changes, err := f.transformation(s.namespace)
	if err != nil {
		return nil, err
	}
	b, seen := &bundle{}, map[string]bool{}
	for _, name := range names {
		files, err := expand(name, f.Recursive)
		if err != nil {
			b.faults = append(b.faults, fileNotes(name, err)...)
		}
		for _, file := range files {
			if !seen[file] {
				seen[file] = true
				b.add(s, file, wanted)
			}
		}
	}
	for _, doc := range b.sources {
		b.faults = append(b.faults, changes.apply(doc)...)
	}
	for _, doc := range b.leftOut {
		changes.rename(doc)
	}
	switch {
	case len(b.faults) > 0:
		return b, nil
	case len(b.sources) > 0:
		return b, changes.checkUsed(b.sources)
	case len(b.leftOut) > 0:
		b.faults = []note{{Severity: severityError, Detail: fmt.Sprintf("The selectors leave out all of the input's %s.", core.Count(len(b.leftOut), "config"))}}
	default:
		// Most likely the first command of a pipe failed.
		b.faults = []note{{Severity: severityError, Detail: "The input holds no machine config."}}
	}
	return b, nil
}

func parseSelector(flag, text string) (labels.Selector, error) {
	selector, err := labels.Parse(text)
	if err != nil {
		return nil, failf(exitUsage, "%s must read like team=ledger, env!=test, tier in (a,b), key or !key, joined by commas.", flag)
	}
	return selector, nil
}

// selection judges a document by the labels that its file gives it.
func (f *fileFlags) selection() (func(*source) bool, error) {
	take, err := parseSelector("--selector", f.Selector)
	if err != nil {
		return nil, err
	}
	leave, err := parseSelector("--exclude", f.Exclude)
	if err != nil {
		return nil, err
	}
	return func(doc *source) bool {
		own := doc.labels()
		return take.Matches(own) && (leave.Empty() || !leave.Matches(own))
	}, nil
}

func (b *bundle) add(s *session, name string, wanted func(*source) bool) {
	file := shownName(name)
	var documents []document.Document
	var skipped []document.Skipped
	data, err := s.read(name, document.MaxApplyBytes)
	if err == nil {
		documents, skipped, err = document.ReadAll(data)
	}
	if err != nil {
		b.faults = append(b.faults, fileNotes(file, err)...)
	}
	starts := map[int]int{}
	for _, doc := range documents {
		starts[doc.Node.Line]++
	}
	for _, doc := range documents {
		if next := (&source{Document: doc, file: file, sharesLine: starts[doc.Node.Line] > 1}); wanted(next) {
			b.sources = append(b.sources, next)
		} else {
			b.leftOut = append(b.leftOut, next)
		}
	}
	for _, other := range skipped {
		b.skipped = append(b.skipped, note{Severity: severitySkipped, File: file, Line: other.Line,
			Detail: fmt.Sprintf("%s %q is no machine config.", other.Kind, other.Name)})
	}
}

// documents numbers the documents as the server will.
func (b *bundle) documents() []document.Document {
	documents := make([]document.Document, len(b.sources))
	for i, doc := range b.sources {
		documents[i] = doc.Document
		documents[i].Index = i + 1
	}
	return documents
}

func (b *bundle) names() map[wire.ID]bool {
	names := map[wire.ID]bool{}
	for _, doc := range b.sources {
		id := doc.identity()
		names[wire.ID{Namespace: id.namespace, Name: id.name}] = true
	}
	return names
}

// files names the input, for a title.
func (b *bundle) files() string {
	first := b.sources[0].file
	if slices.ContainsFunc(b.sources, func(doc *source) bool { return doc.file != first }) {
		return first + " and more"
	}
	return first
}

func nodesOf(sources []*source) []*document.Node {
	nodes := make([]*document.Node, len(sources))
	for i, doc := range sources {
		nodes[i] = doc.Node
	}
	return nodes
}

// encode writes YAML, since JSON cannot say that a yes stood without quotes.
func encode(sources ...*source) (client.Raw, error) {
	var body bytes.Buffer
	if err := document.WriteYAML(&body, nodesOf(sources)...); err != nil {
		return nil, failf(exitUsage, "A flag's value is not valid UTF-8.")
	}
	return body.Bytes(), nil
}

func (b *bundle) locate(fault wire.Fault) note {
	if fault.Document < 1 || fault.Document > len(b.sources) {
		return nowhere(fault)
	}
	doc := b.sources[fault.Document-1]
	if fault.Code == wire.CodeDuplicate {
		// The server numbers the documents of all the files together, which the user does not.
		if twin := slices.IndexFunc(b.sources[:fault.Document-1], doc.isTwinOf); twin >= 0 {
			fault.Detail += fmt.Sprintf(" Document %d is at %s.", twin+1, b.sources[twin].locate(wire.Fault{}).place())
		}
	}
	return doc.locate(fault)
}

// isTwinOf reports whether two documents seem to stand for one config.
func (d *source) isTwinOf(other *source) bool {
	own, its := d.identity(), other.identity()
	if own.name != "" && its.name != "" {
		return own.namespace == its.namespace && own.name == its.name
	}
	return own.namespace == its.namespace && own.generateName == its.generateName
}

type identity struct{ namespace, name, generateName string }

func (d *source) identity() identity {
	text := func(spellings ...string) string {
		for _, key := range keysOf(d.metadata()) {
			if slices.ContainsFunc(spellings, func(spelling string) bool { return sameSpelling(key, spelling) }) {
				value, _ := d.metadata().Get(key).Scalar()
				return value
			}
		}
		return ""
	}
	id := identity{cmp.Or(text("fleetNamespace", "namespace"), wire.DefaultNamespace), text("name"), strings.TrimSuffix(text("generateName"), "-")}
	if d.Manifest {
		id.generateName = strings.TrimPrefix(id.generateName, "nc-")
	}
	return id
}
