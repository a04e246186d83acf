package machineconfig

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
)

// TermTest holds for a config that has any of the terms or, with Not, none of them.
type TermTest struct {
	AnyOf []Term
	Not   bool
	// OrBundled also counts the terms that a config has through its Bundle.
	OrBundled bool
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
		health, known := core.Named(word, wire.Healths())
		if !known {
			return nil, false
		}
		healths = append(healths, health)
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
	if state, known := core.Named(f.State, wire.States()); known {
		query.State = state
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
		if name := hiddenField(catalog, query.Driver, condition); name != "" {
			refuse("field", "field cannot match %s, which holds a secret or user data and is kept out of every index. Filter by a label or another field.", name)
		} else if test, ok := FieldTest(catalog, condition); ok {
			test.OrBundled = true
			query.Terms = append(query.Terms, test)
		} else {
			refuse("field", "field must be a driver's field, = and a value, as in field=ami=ami-1.")
		}
	}
	if query.ClusterTerms, ok = SelectorTests(f.ClusterSelector); !ok {
		refuse("clusterSelector", "clusterSelector %s", SelectorForm)
	}
	if query.Healths, ok = ParseHealths(f.Health); !ok {
		refuse("health", "health %s", HealthsForm)
	}
	if f.InUse != "" && f.InUse != "true" && f.InUse != "false" {
		refuse("inUse", "inUse must be true or false.")
	}
	if query.Terms = append(query.Terms, useTests(f)...); core.Storable(f.Cluster) {
		query.Cluster = f.Cluster
	}
	if len(query.Terms)+len(query.ClusterTerms) > MaxFilterTests {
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
			test = TermTest{AnyOf: []Term{TermOf("label", requirement.Key())}, Not: operator == selection.DoesNotExist}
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

// hiddenField names the field of a condition that cannot match because it is sensitive: in the chosen
// driver or, if none that has it is chosen, in all that do.
func hiddenField(catalog *drivers.Catalog, chosen, condition string) (name string) {
	spelling, _, _ := strings.Cut(condition, "=")
	candidates := catalog.All()
	if driver := catalog.ByName(chosen); driver != nil && driver.Lookup(spelling) != nil {
		candidates = []*drivers.Driver{driver}
	}
	for _, driver := range candidates {
		if field := driver.Lookup(spelling); field != nil && !field.Sensitive() {
			return ""
		} else if field != nil {
			name = field.Name
		}
	}
	return name
}
