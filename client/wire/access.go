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

// TeamLabel is the label that says which team a config or a cluster belongs to.
const TeamLabel = "team"

// Grant gives a role in a fleet namespace, or over one team's part of it.
type Grant struct {
	Role           Role   `json:"role" enum:"viewer,editor,operator,admin"`
	FleetNamespace string `json:"fleetNamespace" doc:"A fleet namespace, or * for all."`
	Team           string `json:"team,omitempty" minLength:"1" doc:"Limits the grant to the configs and clusters whose label team has this value."`
}

// String words the grant: "editor in fleet-default for team ledger".
func (g Grant) String() string {
	words := string(g.Role) + " in " + g.FleetNamespace
	if g.Team != "" {
		words += " for team " + g.Team
	}
	return words
}

// Actor is who did something, as the audit log records it.
type Actor struct {
	Name      string `json:"actor"`
	Entrance  string `json:"entrance" doc:"api, web, webhook or command; change for a step of one; reconciler or observer for what Paddock does or sees itself."`
	RequestID string `json:"requestId,omitempty"`
}

// Entrances lists every Actor.Entrance.
func Entrances() []string {
	return []string{"web", "api", "webhook", "command", "change", "reconciler", "observer"}
}
