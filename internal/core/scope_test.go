package core_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

func TestATeamsGrantCoversItsTeamAndNeverANamespace(t *testing.T) {
	namespaces, teams := rapid.SampledFrom([]string{"a", "b", "*"}), rapid.SampledFrom([]string{"", "books", "payroll"})
	grants := rapid.Custom(func(t *rapid.T) wire.Grant {
		return wire.Grant{Role: rapid.SampledFrom(wire.Roles()).Draw(t, "role"), FleetNamespace: namespaces.Draw(t, "namespace"), Team: teams.Draw(t, "team")}
	})
	rapid.Check(t, func(t *rapid.T) {
		caller := core.Caller{Grants: rapid.SliceOfN(grants, 0, 4).Draw(t, "grants")}
		plain := core.Caller{Grants: slices.DeleteFunc(slices.Clone(caller.Grants), func(g wire.Grant) bool { return g.Team != "" })}
		role, filter := rapid.SampledFrom(wire.Roles()).Draw(t, "role"), namespaces.Draw(t, "filter")
		place := core.Place{Namespace: rapid.SampledFrom([]string{"a", "b"}).Draw(t, "in"), Team: teams.Draw(t, "of")}
		var own core.Caller
		for _, grant := range caller.Grants {
			if grant.Team == place.Team || grant.Team == "" {
				own.Grants = append(own.Grants, wire.Grant{Role: grant.Role, FleetNamespace: grant.FleetNamespace})
			}
		}
		scope, whole, covered := caller.Scope(role), plain.Can(role, place.Namespace), own.Can(role, place.Namespace)
		for name, holds := range map[string]bool{
			"IsAdmin":   caller.IsAdmin() == plain.IsAdmin(),
			"Can":       caller.Can(role, place.Namespace) == whole,
			"Has":       scope.Has(place.Namespace) == whole,
			"CanOver":   caller.CanOver(role, place.Namespace, map[string]string{"team": place.Team}) == covered,
			"RequireAt": (caller.RequireAt(role, place, "This") == nil) == covered,
			"Covers":    scope.Covers(place) == covered,
			"Narrow":    scope.Narrow(filter).Covers(place) == (covered && filter == place.Namespace),
			"Reach":     scope.Reach().Has(place.Namespace) == caller.CanWithin(role, place.Namespace),
		} {
			if !holds {
				t.Errorf("%s is wrong", name)
			}
		}
	})
}
