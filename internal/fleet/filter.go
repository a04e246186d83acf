package fleet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
)

// Terms gives what filters see of a pool, sorted: its cluster's labels, its roles, and the masked values that run in it.
func Terms(pool *Pool, variants []Variant) []machineconfig.Term {
	var terms []machineconfig.Term
	for key, value := range pool.ClusterLabels {
		terms = append(terms, machineconfig.LabelTerms(key, value)...)
	}
	for _, role := range pool.Roles {
		terms = append(terms, roleTerm(role))
	}
	for _, variant := range variants {
		terms = append(terms, imageTerm(variant.Image))
		for name, value := range variant.Values {
			terms = append(terms, machineconfig.FieldTerms(name, value)...)
		}
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}

func roleTerm(role wire.PoolRole) machineconfig.Term {
	return machineconfig.TermOf("role", string(role))
}
func imageTerm(image string) machineconfig.Term { return machineconfig.TermOf("image", image) }

// queryOf reads a filter. Its error lists every part that is wrong.
func queryOf(f wire.PoolFilter, catalog *drivers.Catalog, scope core.Scope) (Query, error) {
	query := Query{Scope: scope.Narrow(f.FleetNamespace)}
	var faults []wire.Fault
	refuse := func(parameter, format string, args ...any) {
		faults = append(faults, wire.Fault{Pointer: "/" + parameter, Detail: fmt.Sprintf(format, args...)})
	}
	require := func(term machineconfig.Term) {
		query.Terms = append(query.Terms, machineconfig.TermTest{AnyOf: []machineconfig.Term{term}})
	}
	if f.FleetNamespace != "" && !core.ValidNamespace(f.FleetNamespace) {
		refuse("fleetNamespace", "fleetNamespace %s cannot be a namespace. Leave it out to see all of them.", core.Quote(f.FleetNamespace))
	}
	if !core.Storable(f.Cluster) {
		refuse("cluster", "cluster must be the name of a cluster.")
	} else if f.Cluster != "" {
		query.Clusters = []string{f.Cluster}
	}
	if namespace, name, isID := strings.Cut(f.Config, "/"); !core.Storable(f.Config) || isID && !core.ValidNamespace(namespace) {
		refuse("config", "config must be the name or the id of a machine config.")
	} else if isID {
		query.Scope, query.Configs = query.Scope.Narrow(namespace), []string{name}
	} else if f.Config != "" {
		query.Configs = []string{f.Config}
	}
	var ok bool
	if query.Healths, ok = machineconfig.ParseHealths(f.Health); !ok {
		refuse("health", "health %s", machineconfig.HealthsForm)
	}
	for _, condition := range f.Runs {
		if test, ok := machineconfig.FieldTest(catalog, condition); ok && strings.Index(condition, "=") < len(condition)-1 {
			query.Terms = append(query.Terms, test)
		} else {
			refuse("runs", "runs must be a driver's field, = and a value, as in runs=ami=ami-1.")
		}
	}
	if f.Image != "" {
		require(imageTerm(f.Image))
	}
	tests, ok := machineconfig.SelectorTests(f.ClusterSelector)
	if query.Terms = append(query.Terms, tests...); !ok {
		refuse("clusterSelector", "clusterSelector %s", machineconfig.SelectorForm)
	}
	if role, known := core.Named(f.Role, wire.PoolRoles()); known {
		require(roleTerm(role))
	} else if f.Role != "" {
		refuse("role", "role must be etcd, controlPlane or worker.")
	}
	if len(query.Terms) > machineconfig.MaxFilterTests {
		refuse("clusterSelector", "A filter takes up to %d conditions.", machineconfig.MaxFilterTests)
	}
	if len(faults) > 0 {
		return Query{}, core.Refuse(wire.CodeUnreadable, faults...)
	}
	return query, nil
}
