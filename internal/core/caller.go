package core

import (
	"slices"

	"github.com/paddock/paddock/client/wire"
)

// Caller is an authenticated party making one request.
type Caller struct {
	wire.Actor
	// ID tells apart callers that share a name. It scopes idempotency keys and rate limits.
	ID     string
	Grants []wire.Grant
}

// Can reports whether the caller holds the role, or a higher one, in the whole namespace. A team's
// grant never does, so a check that knows nothing of teams lets none through.
func (c Caller) Can(role wire.Role, namespace string) bool {
	return c.CanAt(role, Place{Namespace: namespace})
}

// CanOver reports whether the caller holds the role over a config or a cluster with these labels.
func (c Caller) CanOver(role wire.Role, namespace string, labels map[string]string) bool {
	return c.CanAt(role, PlaceOf(namespace, labels))
}

// CanAt is CanOver for a Place that has been recorded.
func (c Caller) CanAt(role wire.Role, place Place) bool {
	return slices.ContainsFunc(c.Grants, func(grant wire.Grant) bool { return includes(grant, role) && placeOfGrant(grant).covers(place) })
}

// CanWithin reports whether the caller holds the role over any part of the namespace. It suits what
// all of a namespace's teams share, and a first refusal before the thing in question is known.
func (c Caller) CanWithin(role wire.Role, namespace string) bool {
	return slices.ContainsFunc(c.Grants, func(grant wire.Grant) bool { return includes(grant, role) && placeOfGrant(grant).in(namespace) })
}

// IsAdmin reports whether the caller may manage Paddock itself.
func (c Caller) IsAdmin() bool { return c.Can(wire.RoleAdmin, wire.AllNamespaces) }

// Scope gives all that the caller holds the role over.
func (c Caller) Scope(role wire.Role) Scope {
	var places []Place
	for _, grant := range c.Grants {
		if includes(grant, role) {
			places = append(places, placeOfGrant(grant))
		}
	}
	return ScopeOf(places...)
}

func placeOfGrant(g wire.Grant) Place { return Place{g.FleetNamespace, g.Team} }

func includes(g wire.Grant, role wire.Role) bool {
	return slices.Index(wire.Roles(), g.Role) >= slices.Index(wire.Roles(), role)
}

// Require refuses a caller who lacks the role in the whole namespace. what says what is refused, as in "Adopting".
func (c Caller) Require(role wire.Role, namespace, what string) error {
	return c.RequireAt(role, Place{Namespace: namespace}, what)
}

// RequireWithin refuses a caller who holds the role over no part of the namespace.
func (c Caller) RequireWithin(role wire.Role, namespace, what string) error {
	if c.CanWithin(role, namespace) {
		return nil
	}
	return Errorf(wire.CodeForbidden, "%s takes the %s role in %s.", what, role, namespace)
}

// RequireAt refuses a caller who lacks the role at the place. It names no team that the caller cannot see.
func (c Caller) RequireAt(role wire.Role, place Place, what string) error {
	switch {
	case c.CanAt(role, place):
		return nil
	case !c.CanWithin(role, place.Namespace):
		return c.RequireWithin(role, place.Namespace, what)
	case place.Team != "" && c.CanAt(wire.RoleViewer, place):
		return Errorf(wire.CodeForbidden, "%s takes the %s role for team %s in %s.", what, role, place.Team, place.Namespace)
	default:
		return Errorf(wire.CodeForbidden, "%s takes the %s role in %s beyond your teams.", what, role, place.Namespace)
	}
}
