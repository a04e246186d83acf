package core

import (
	"cmp"
	"slices"

	"github.com/paddock/paddock/client/wire"
)

// Place is where a thing belongs. Only a grant for the whole namespace covers one without a Team.
// Its JSON form is a storage format.
type Place struct {
	Namespace string `json:"namespace"`
	Team      string `json:"team,omitempty"`
}

// PlaceOf gives the place of a config or a cluster with these labels.
func PlaceOf(namespace string, labels map[string]string) Place {
	return Place{namespace, labels[wire.TeamLabel]}
}

// SortPlaces sorts the places, and leaves out those that are repeated.
func SortPlaces(places []Place) []Place {
	slices.SortFunc(places, func(a, b Place) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Team, b.Team))
	})
	return slices.Compact(places)
}

func (p Place) in(namespace string) bool {
	return p.Namespace == wire.AllNamespaces || p.Namespace == namespace
}

func (p Place) covers(other Place) bool {
	return p.in(other.Namespace) && (p.Team == "" || p.Team == other.Team)
}

// Scope is a set of whole fleet namespaces, and of teams' parts of others. The zero Scope is empty.
type Scope struct {
	All        bool
	Namespaces []string
	// Teams are apart from the rest, so that code which knows nothing of them reaches less and never more.
	// Their namespace may be wire.AllNamespaces.
	Teams []Place
}

// ScopeOf gives all that grants for the places would cover.
func ScopeOf(places ...Place) Scope {
	var scope Scope
	for _, place := range places {
		switch {
		case place.Team != "":
			scope.Teams = append(scope.Teams, place)
		case place.Namespace == wire.AllNamespaces:
			return Scope{All: true}
		case !scope.Has(place.Namespace):
			scope.Namespaces = append(scope.Namespaces, place.Namespace)
		}
	}
	scope.Teams = SortPlaces(slices.DeleteFunc(scope.Teams, func(team Place) bool { return scope.Has(team.Namespace) }))
	return scope
}

// Empty reports whether the scope covers nothing.
func (s Scope) Empty() bool { return !s.All && len(s.Namespaces)+len(s.Teams) == 0 }

// Has reports whether the whole namespace is in the scope.
func (s Scope) Has(namespace string) bool { return s.All || slices.Contains(s.Namespaces, namespace) }

// Covers reports whether the place is in the scope.
func (s Scope) Covers(place Place) bool {
	return s.Has(place.Namespace) || slices.ContainsFunc(s.Teams, func(team Place) bool { return team.covers(place) })
}

// TeamsIn names, in order, the teams whose part of the namespace is in the scope.
func (s Scope) TeamsIn(namespace string) (names []string) {
	for _, team := range s.Teams {
		if team.in(namespace) {
			names = append(names, team.Team)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Reach gives, whole, each namespace that the scope has any part of.
func (s Scope) Reach() Scope { return s.ReachOf(func(string) bool { return true }) }

// ReachOf is Reach that counts only the parts of some teams.
func (s Scope) ReachOf(counts func(team string) bool) Scope {
	reach := Scope{All: s.All, Namespaces: slices.Clip(s.Namespaces)}
	for _, team := range s.Teams {
		switch {
		case !counts(team.Team), reach.Has(team.Namespace):
		case team.Namespace == wire.AllNamespaces:
			return Scope{All: true}
		default:
			reach.Namespaces = append(reach.Namespaces, team.Namespace)
		}
	}
	return reach
}

// Narrow applies an optional filter.
func (s Scope) Narrow(namespace string) Scope {
	switch {
	case namespace == "":
		return s
	case s.Has(namespace):
		return Scope{Namespaces: []string{namespace}}
	case namespace == wire.AllNamespaces:
		return Scope{} // as a filter it names no namespace, and in Teams it would stand for all
	}
	var narrowed Scope
	for _, team := range s.TeamsIn(namespace) {
		narrowed.Teams = append(narrowed.Teams, Place{namespace, team})
	}
	return narrowed
}
