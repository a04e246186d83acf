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

// TermOf hashes one fact.
func TermOf(parts ...string) Term {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return Term(binary.BigEndian.Uint64(sum[:]) >> 1)
}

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

// reindex brings the config's Terms up to date with its Spec.
func reindex(config *Config, driver *drivers.Driver) *Index {
	terms := []Term{familyTerm(wire.ID{Namespace: config.ID.Namespace, Name: config.GenerateName})}
	words := []string{config.ID.String()}
	for path, value := range config.Spec {
		if key, ok := path.Label(); ok {
			terms = append(terms, LabelTerms(key, value.String())...)
			words = append(words, key+"="+value.String())
		}
		if name, ok := path.Field(); ok {
			value = driver.MaskValue(name, value)
			terms = append(terms, FieldTerms(name, value)...)
			for _, item := range filteredItems(value) {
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

// MaxFilterTests bounds the conditions of one filter.
const MaxFilterTests = 50

// What a filter's parameter must be, worded to follow its name.
const (
	SelectorForm = "must read like team=ledger, env!=test, tier in (a,b), key or !key, joined by commas."
	HealthsForm  = "must be Healthy, Degraded, Rolling, Stalled, Failing, Blocked or Unknown, or several parted by commas."
)

// ParseHealths reads a filter's healths, in any case.
func ParseHealths(list string) (healths []wire.Health, ok bool) {
	if list == "" {
		return nil, true
	}
	for word := range strings.SplitSeq(list, ",") {
		at := slices.IndexFunc(wire.Healths(), func(h wire.Health) bool { return strings.EqualFold(string(h), strings.TrimSpace(word)) })
		if at < 0 {
			return nil, false
		}
		healths = append(healths, wire.Healths()[at])
	}
	slices.Sort(healths)
	return slices.Compact(healths), true
}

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
	if query.Terms, ok = SelectorTests(f.LabelSelector); !ok {
		refuse("labelSelector", "labelSelector %s", SelectorForm)
	}
	for _, condition := range f.Fields {
		if test, ok := FieldTest(catalog, condition); ok {
			query.Terms = append(query.Terms, test)
		} else {
			refuse("field", "field must be a driver's field, = and a value, as in field=ami=ami-1.")
		}
	}
	if len(query.Terms) > MaxFilterTests {
		refuse("labelSelector", "A filter takes up to %d conditions.", MaxFilterTests)
	}
	if len(faults) > 0 {
		return Query{}, core.Refuse(wire.CodeUnreadable, faults...)
	}
	return query, nil
}

// ValidSelector reports whether a Filter would take the label selector.
func ValidSelector(selector string) bool {
	_, ok := SelectorTests(selector)
	return ok
}

// SelectorTests reads a label selector.
func SelectorTests(selector string) ([]TermTest, bool) {
	requirements, err := labels.ParseToRequirements(selector)
	if err != nil {
		return nil, false
	}
	var tests []TermTest
	for _, requirement := range requirements {
		var test TermTest
		switch operator := requirement.Operator(); operator {
		case selection.Exists, selection.DoesNotExist:
			test = TermTest{[]Term{TermOf("label", requirement.Key())}, operator == selection.DoesNotExist}
		case selection.GreaterThan, selection.LessThan:
			return nil, false
		default:
			test.Not = operator == selection.NotEquals || operator == selection.NotIn
			for _, value := range requirement.ValuesUnsorted() {
				test.AnyOf = append(test.AnyOf, TermOf("label", requirement.Key(), value))
			}
		}
		tests = append(tests, test)
	}
	return tests, true
}

// FieldTest reads name=value, for a field of any driver.
func FieldTest(catalog *drivers.Catalog, condition string) (TermTest, bool) {
	spelling, value, found := strings.Cut(condition, "=")
	var test TermTest
	for _, driver := range catalog.All() {
		if field := driver.Lookup(spelling); field != nil && !slices.Contains(test.AnyOf, TermOf("field", field.Name, value)) {
			test.AnyOf = append(test.AnyOf, TermOf("field", field.Name, value))
		}
	}
	return test, found && len(test.AnyOf) > 0
}
