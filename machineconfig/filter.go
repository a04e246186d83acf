package machineconfig

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
)

// Term is the hash of one fact that a filter can ask about, such as a label and its value.
// Hashes keep the index small whatever the values' length. How they are made is a storage format.
type Term int64

// TermTest holds for a config that has any of the terms or, with Not, none of them.
type TermTest struct {
	AnyOf []Term
	Not   bool
}

// Index is the change that a new Spec makes to what filters see.
type Index struct {
	Search    string
	Add, Drop []Term
}

func termOf(parts ...string) Term {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return Term(binary.BigEndian.Uint64(sum[:]) >> 1)
}

func familyTerm(family wire.ID) Term { return termOf("family", family.Namespace, family.Name) }

// Filters see this many items of a list, and search finds text in this much of each value.
const (
	indexedItems   = 100
	searchedLength = 256
)

// reindex brings the config's Terms up to date with its Spec.
func reindex(config *Config, driver *drivers.Driver) *Index {
	terms := []Term{familyTerm(wire.ID{Namespace: config.ID.Namespace, Name: config.GenerateName})}
	words := []string{config.ID.String()}
	for path, value := range config.Spec {
		if key, ok := path.Label(); ok {
			terms = append(terms, termOf("label", key), termOf("label", key, value.String()))
			words = append(words, key+"="+value.String())
		}
		if name, ok := path.Field(); ok {
			value = driver.MaskValue(name, value)
			items := value.Items()
			if value.Type() != drivers.TypeList {
				items = []string{value.String()}
			}
			for _, item := range items[:min(len(items), indexedItems)] {
				terms = append(terms, termOf("field", name, item))
				if value.Type() != drivers.TypeBoolean && item != drivers.Masked {
					words = append(words, core.Clip(item, searchedLength))
				}
			}
		}
	}
	slices.Sort(terms)
	terms = slices.Compact(terms)
	slices.Sort(words)
	// An adopted value may hold a NUL, which PostgreSQL refuses in text.
	search := strings.ReplaceAll(strings.ToLower(strings.Join(words, "\n")), "\x00", " ")
	index := &Index{Search: search, Add: missingFrom(config.Terms, terms), Drop: missingFrom(terms, config.Terms)}
	config.Terms = terms
	return index
}

// missingFrom gives the terms that a sorted list lacks.
func missingFrom(sorted, terms []Term) []Term {
	return slices.DeleteFunc(slices.Clone(terms), func(term Term) bool {
		_, found := slices.BinarySearch(sorted, term)
		return found
	})
}

const maxFilterTests = 50

func queryOf(f wire.Filter, catalog *drivers.Catalog, scope core.Scope) (Query, error) {
	query := Query{Scope: scope.Narrow(f.FleetNamespace), Search: strings.ToLower(strings.TrimSpace(f.Search))}
	var faults []wire.Fault
	refuse := func(parameter, format string, args ...any) {
		faults = append(faults, wire.Fault{Pointer: "/" + parameter, Detail: fmt.Sprintf(format, args...)})
	}
	if f.FleetNamespace != "" && !core.ValidNamespace(f.FleetNamespace) {
		refuse("fleetNamespace", "fleetNamespace %s cannot be a namespace. Leave it out to see all of them.", core.Quote(f.FleetNamespace))
	}
	if driver := catalog.ByName(f.Driver); driver != nil {
		query.Driver = driver.Name
	} else if f.Driver != "" {
		faults = append(faults, wire.Fault{Pointer: "/driver", Code: wire.CodeUnknownDriver, Detail: "driver " + core.Quote(f.Driver) + " is not known."})
	}
	if at := slices.IndexFunc(wire.States(), func(s wire.State) bool { return strings.EqualFold(string(s), f.State) }); at >= 0 {
		query.State = wire.States()[at]
	} else if f.State != "" {
		refuse("state", "state must be Ready, Drifted, Pending, Held, Failed, Suspended or Deleting.")
	}
	if !core.Storable(f.Search) {
		refuse("q", "q must be up to 500 bytes of UTF-8 text without NUL.")
	}
	var ok bool
	if query.Terms, ok = selectorTests(f.LabelSelector); !ok {
		refuse("labelSelector", "labelSelector must read like team=ledger, env!=test, tier in (a,b), key or !key, joined by commas.")
	}
	for _, condition := range f.Fields {
		if test, ok := fieldTest(catalog, condition); ok {
			query.Terms = append(query.Terms, test)
		} else {
			refuse("field", "field must be a driver's field, = and a value, as in field=ami=ami-1.")
		}
	}
	if len(query.Terms) > maxFilterTests {
		refuse("labelSelector", "A filter takes up to %d conditions.", maxFilterTests)
	}
	if len(faults) > 0 {
		return Query{}, core.Refuse(wire.CodeUnreadable, faults...)
	}
	return query, nil
}

// ValidSelector reports whether a Filter would take the label selector.
func ValidSelector(selector string) bool {
	_, ok := selectorTests(selector)
	return ok
}

func selectorTests(selector string) ([]TermTest, bool) {
	requirements, err := labels.ParseToRequirements(selector)
	if err != nil {
		return nil, false
	}
	var tests []TermTest
	for _, requirement := range requirements {
		var test TermTest
		switch operator := requirement.Operator(); operator {
		case selection.Exists, selection.DoesNotExist:
			test = TermTest{[]Term{termOf("label", requirement.Key())}, operator == selection.DoesNotExist}
		case selection.GreaterThan, selection.LessThan:
			return nil, false
		default:
			test.Not = operator == selection.NotEquals || operator == selection.NotIn
			for _, value := range requirement.ValuesUnsorted() {
				test.AnyOf = append(test.AnyOf, termOf("label", requirement.Key(), value))
			}
		}
		tests = append(tests, test)
	}
	return tests, true
}

func fieldTest(catalog *drivers.Catalog, condition string) (TermTest, bool) {
	spelling, value, found := strings.Cut(condition, "=")
	var test TermTest
	for _, driver := range catalog.All() {
		if field := driver.Lookup(spelling); field != nil && !slices.Contains(test.AnyOf, termOf("field", field.Name, value)) {
			test.AnyOf = append(test.AnyOf, termOf("field", field.Name, value))
		}
	}
	return test, found && len(test.AnyOf) > 0
}
