package wire

// Role is a level of access. Each includes the ones before it.
type Role string

// The roles.
const (
	// RoleViewer reads.
	RoleViewer Role = "viewer"
	// RoleEditor writes.
	RoleEditor Role = "editor"
	// RoleOperator consents to rollouts, adopts, releases, keeps names and overrides soft policies.
	RoleOperator Role = "operator"
	// RoleAdmin manages Paddock itself, and is valid only with AllNamespaces.
	RoleAdmin Role = "admin"
)

// Roles lists the roles from least to most.
func Roles() []Role { return []Role{RoleViewer, RoleEditor, RoleOperator, RoleAdmin} }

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
