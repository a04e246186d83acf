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

// Can reports whether the caller holds the role, or a higher one, in the namespace.
func (c Caller) Can(role wire.Role, namespace string) bool {
	return slices.ContainsFunc(c.Grants, func(grant wire.Grant) bool {
		return includes(grant, role) && (grant.FleetNamespace == wire.AllNamespaces || grant.FleetNamespace == namespace)
	})
}

// IsAdmin reports whether the caller may manage Paddock itself.
func (c Caller) IsAdmin() bool { return c.Can(wire.RoleAdmin, wire.AllNamespaces) }

// Scope gives the namespaces in which the caller holds the role.
func (c Caller) Scope(role wire.Role) Scope {
	var scope Scope
	for _, grant := range c.Grants {
		switch {
		case !includes(grant, role):
		case grant.FleetNamespace == wire.AllNamespaces:
			return Scope{All: true}
		case !scope.Has(grant.FleetNamespace):
			scope.Namespaces = append(scope.Namespaces, grant.FleetNamespace)
		}
	}
	return scope
}

func includes(g wire.Grant, role wire.Role) bool {
	return slices.Index(wire.Roles(), g.Role) >= slices.Index(wire.Roles(), role)
}

// Require refuses a caller who lacks the role. what says what is refused, as in "Adopting".
func (c Caller) Require(role wire.Role, namespace, what string) error {
	if c.Can(role, namespace) {
		return nil
	}
	return Errorf(wire.CodeForbidden, "%s takes the %s role in %s.", what, role, namespace)
}

// Scope is a set of fleet namespaces. The zero Scope is empty.
type Scope struct {
	All        bool
	Namespaces []string
}

// Has reports whether the namespace is in the scope.
func (s Scope) Has(namespace string) bool { return s.All || slices.Contains(s.Namespaces, namespace) }

// Narrow applies an optional filter.
func (s Scope) Narrow(namespace string) Scope {
	switch {
	case namespace == "":
		return s
	case s.Has(namespace):
		return Scope{Namespaces: []string{namespace}}
	default:
		return Scope{}
	}
}
