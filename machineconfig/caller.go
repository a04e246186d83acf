package machineconfig

import "slices"

// Role is a level of access. Each includes the ones before it.
type Role string

// The roles.
const (
	// Viewer reads.
	Viewer Role = "viewer"
	// Editor writes.
	Editor Role = "editor"
	// Operator consents to rollouts, adopts, releases, keeps names and overrides soft policies.
	Operator Role = "operator"
	// Admin manages Paddock itself, and is valid only with AllNamespaces.
	Admin Role = "admin"
)

// Roles lists the roles from least to most.
func Roles() []Role { return []Role{Viewer, Editor, Operator, Admin} }

// AllNamespaces in a Grant stands for every fleet namespace.
const AllNamespaces = "*"

// Grant gives a role in a fleet namespace.
type Grant struct {
	Role           Role   `json:"role" enum:"viewer,editor,operator,admin"`
	FleetNamespace string `json:"fleetNamespace" doc:"A fleet namespace, or * for all."`
}

// Actor is who did something, as the audit log records it.
type Actor struct {
	Name      string `json:"actor"`
	Entrance  string `json:"entrance" doc:"api, web, webhook, command or reconciler."`
	RequestID string `json:"requestId,omitempty"`
}

// Caller is an authenticated party making one request.
type Caller struct {
	Actor
	// ID tells apart callers that share a name. It scopes idempotency keys and rate limits.
	ID     string
	Grants []Grant
}

// Can reports whether the caller holds the role, or a higher one, in the namespace.
func (c Caller) Can(role Role, namespace string) bool {
	return slices.ContainsFunc(c.Grants, func(grant Grant) bool {
		return grant.includes(role) && (grant.FleetNamespace == AllNamespaces || grant.FleetNamespace == namespace)
	})
}

// IsAdmin reports whether the caller may manage Paddock itself.
func (c Caller) IsAdmin() bool { return c.Can(Admin, AllNamespaces) }

// Scope gives the namespaces in which the caller holds the role.
func (c Caller) Scope(role Role) Scope {
	var scope Scope
	for _, grant := range c.Grants {
		switch {
		case !grant.includes(role):
		case grant.FleetNamespace == AllNamespaces:
			return Scope{All: true}
		case !scope.Has(grant.FleetNamespace):
			scope.Namespaces = append(scope.Namespaces, grant.FleetNamespace)
		}
	}
	return scope
}

func (g Grant) includes(role Role) bool {
	return slices.Index(Roles(), g.Role) >= slices.Index(Roles(), role)
}

// require says what is refused, as in "Adopting".
func (c Caller) require(role Role, namespace, what string) error {
	if c.Can(role, namespace) {
		return nil
	}
	return Errorf(Forbidden, "%s takes the %s role in %s.", what, role, namespace)
}

// Scope is a set of fleet namespaces. The zero Scope is empty.
type Scope struct {
	All        bool
	Namespaces []string
}

// Has reports whether the namespace is in the scope.
func (s Scope) Has(namespace string) bool { return s.All || slices.Contains(s.Namespaces, namespace) }

// narrow applies an optional filter.
func (s Scope) narrow(namespace string) Scope {
	switch {
	case namespace == "":
		return s
	case s.Has(namespace):
		return Scope{Namespaces: []string{namespace}}
	default:
		return Scope{}
	}
}
