package cli

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/document"
)

var builtIn = sync.OnceValue(func() *drivers.Catalog { return drivers.NewCatalog(nil) })

// block is where a document keeps its driver's fields.
type block struct {
	// name is the block's key or the manifest's kind. It is empty in a request that has no block.
	name   string
	path   []string
	fields *document.Node
	// driver is nil where only a server knows the driver.
	driver *drivers.Driver
}

func (d *source) block() block {
	if d.Manifest {
		kind, _ := d.Node.Get("kind").Scalar()
		return block{kind, nil, d.Node, builtIn().ByKind(kind)}
	}
	for _, member := range d.Node.Members {
		fields := member.Value
		if !isBlockName(member.Key) || fields.IsNull() || fields.Kind == document.List && len(fields.Items) == 0 {
			continue
		}
		if len(fields.Items) == 1 {
			fields = fields.Items[0]
		}
		return block{member.Key, []string{member.Key}, fields, builtIn().ByBlock(member.Key)}
	}
	return block{}
}

func isBlockName(key string) bool {
	return strings.HasSuffix(key, "Config") || strings.HasSuffix(key, "_config")
}

// driverName gives the driver that a name, block or kind stands for, in any spelling.
func driverName(word string) string {
	name := strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(word, "Config"), "_config"))
	if driver := builtIn().ByName(name); driver != nil {
		return driver.Name
	}
	return name
}

// applyToField takes FIELD to mean every document whose driver has it, and BLOCK.FIELD every
// document of that driver.
func (a *assignment) applyToField(doc *source, oneDriver bool) error {
	named, spelling, qualified := strings.Cut(a.path, ".")
	if !qualified {
		spelling = a.path
	}
	b := doc.block()
	switch {
	case b.name == "" && doc.Node.Get("preset").IsNull():
		return nil
	case b.name == "" && !qualified:
		return errors.New("this request takes its driver from a preset, so name the block too, as in amazonec2Config." + spelling)
	case b.name == "":
		doc.Node = doc.Node.With([]string{driverName(named) + "Config"}, document.NewMap())
		b = doc.block()
	case qualified && driverName(named) != driverName(b.name):
		return nil
	}

	key, isSpelling := spelling, func(other string) bool { return sameSpelling(other, spelling) }
	isList := strings.HasPrefix(a.value, "[")
	written := slices.IndexFunc(keysOf(b.fields), isSpelling)
	switch {
	case b.driver != nil && b.driver.Lookup(spelling) != nil:
		field := b.driver.Lookup(spelling)
		isList, isSpelling = field.Type == drivers.TypeList, func(other string) bool { return b.driver.Lookup(other) == field }
	case written >= 0 && !b.fields.Members[written].Value.IsNull():
		isList = b.fields.Members[written].Value.Kind == document.List
	case written < 0 && !qualified && !oneDriver:
		return nil
	}
	value := a.scalar()
	if isList && !a.unset {
		var err error
		if value, err = parseList(a.value); err != nil {
			return err
		}
	}
	a.put(doc, b.path, key, isSpelling, value)
	return nil
}

// parseList reads [a, b] as YAML does. Any other text is one item, commas and all.
func parseList(text string) (*document.Node, error) {
	switch {
	case text == "":
		return document.NewList(), nil
	case !strings.HasPrefix(text, "["):
		return document.NewList(document.NewString(text)), nil
	}
	list, err := document.ReadOne([]byte(text))
	if err != nil || list.Kind != document.List {
		return nil, errors.New(`the value is no list: write it as [a, b], with quotes around an item that holds a comma`)
	}
	return list, nil
}
