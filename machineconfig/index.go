package machineconfig

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
)

// Term is the hash of one fact that a filter can ask about, such as a label and its value.
// Hashes keep the index small whatever the values' length. How they are made is a storage format.
type Term int64

// Index is the change that a save makes to what filters see.
type Index struct {
	Search    string
	Add, Drop []Term
	// Bundle is set if its term is among Add.
	Bundle *Bundle
}

// Bundle is one term that stands for all the values which a config leaves to Rancher's defaults.
// Configs that set the same fields share it, so dozens of defaults cost each of them one entry.
type Bundle struct {
	Term Term
	Of   []Term
}

// indexFormat is raised whenever reindex gives other terms for the same config, which has the stored ones indexed again.
const indexFormat = 3

// Edition changes whenever a config would be indexed, or a value masked, differently.
func Edition(catalog *drivers.Catalog) string {
	sum := sha256.New()
	for _, driver := range catalog.All() {
		for i := range driver.Fields {
			fmt.Fprintln(sum, driver.Name, driver.Fields[i].Name, driver.Fields[i].Sensitive())
		}
	}
	return fmt.Sprintf("%d-%x", indexFormat, sum.Sum(nil)[:8])
}

func hashed(data []byte) Term {
	sum := sha256.Sum256(data)
	return Term(binary.BigEndian.Uint64(sum[:]) >> 1)
}

// TermOf hashes one fact.
func TermOf(parts ...string) Term { return hashed([]byte(strings.Join(parts, "\x00"))) }

// LabelTerms gives the terms that SelectorTests ask about.
func LabelTerms(key, value string) []Term {
	return []Term{TermOf("label", key), TermOf("label", key, value)}
}

// FieldTerms gives the terms of a masked value, which FieldTest asks about.
func FieldTerms(name string, masked drivers.Value) (terms []Term) {
	for _, item := range filteredItems(masked) {
		terms = append(terms, TermOf("field", name, item))
	}
	return terms
}

func filteredItems(value drivers.Value) []string {
	if value.Type() != drivers.TypeList {
		return []string{value.String()}
	}
	return value.Items()[:min(len(value.Items()), indexedItems)]
}

func familyTerm(family wire.ID) Term { return TermOf("family", family.Namespace, family.Name) }

// Filters see this many items of a list, and search finds text in this much of each value.
const (
	indexedItems   = 100
	searchedLength = 256
)

// reindex brings the config's Terms up to date with what it sets, and with what Rancher was seen to hold.
func reindex(config *Config, driver *drivers.Driver) *Index {
	terms := append(useTerms(config), familyTerm(wire.ID{Namespace: config.ID.Namespace, Name: config.GenerateName}))
	words := []string{config.ID.String()}
	addField := func(to *[]Term, name string, value drivers.Value) {
		if field := driver.Field(name); field == nil || field.Sensitive() || !value.IsSet() {
			return
		}
		for _, item := range filteredItems(value) {
			*to = append(*to, TermOf("field", name, item))
			if value.Type() != drivers.TypeBoolean && item != "" {
				words = append(words, core.Clip(item, searchedLength))
			}
		}
	}
	for path, value := range config.Spec {
		if key, ok := path.Label(); ok {
			terms = append(terms, LabelTerms(key, value.String())...)
			words = append(words, key+"="+value.String())
		}
		if name, ok := path.Field(); ok {
			addField(&terms, name, value)
		}
	}
	var defaults []Term
	for name, value := range config.Observed.Baseline {
		if _, drifted := config.Observed.Drift[name]; drifted {
			continue
		}
		if set := config.Spec[FieldPath(name)]; !set.IsSet() {
			addField(&defaults, name, value)
		} else if !set.Equal(value) {
			addField(&terms, name, value)
		}
	}
	for name, value := range config.Observed.Drift {
		addField(&terms, name, value)
	}
	bundle := bundleOf(defaults)
	if bundle != nil {
		terms = append(terms, bundle.Term)
	}

	terms = sortedSet(terms)
	// An adopted value may hold a NUL, which PostgreSQL refuses in text.
	search := strings.ReplaceAll(strings.ToLower(strings.Join(sortedSet(words), "\n")), "\x00", " ")
	index := &Index{Search: search, Add: MissingFrom(config.Terms, terms), Drop: MissingFrom(terms, config.Terms)}
	if bundle != nil && slices.Contains(index.Add, bundle.Term) {
		index.Bundle = bundle
	}
	config.Terms = terms
	return index
}

// changedIndex is reindex, but gives nil if filters see nothing new. The search text is made of the
// same values as the terms, so it changes only when they do.
func changedIndex(config *Config, driver *drivers.Driver) *Index {
	if index := reindex(config, driver); len(index.Add)+len(index.Drop) > 0 {
		return index
	}
	return nil
}

func bundleOf(terms []Term) *Bundle {
	if len(terms) == 0 {
		return nil
	}
	terms = sortedSet(terms)
	data := append(make([]byte, 0, 8*len(terms)+8), "bundle\x00"...)
	for _, term := range terms {
		data = binary.BigEndian.AppendUint64(data, uint64(term))
	}
	return &Bundle{hashed(data), terms}
}

func sortedSet[T Term | string](items []T) []T {
	slices.Sort(items)
	return slices.Compact(items)
}

// MissingFrom gives the terms that a sorted list lacks.
func MissingFrom(sorted, terms []Term) []Term {
	return slices.DeleteFunc(slices.Clone(terms), func(term Term) bool {
		_, found := slices.BinarySearch(sorted, term)
		return found
	})
}
