package wire

import (
	"slices"
	"time"
)

// Credential is one of Rancher's cloud credentials. It never holds a secret.
type Credential struct {
	ID          string `json:"id" example:"cattle-global-data:cc-abcde" doc:"As pools name it."`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Driver      string `json:"driver"`

	Fields       map[string]string `json:"fields" doc:"The fields that are no secret, by Rancher's names."`
	SecretFields []string          `json:"secretFields" doc:"The names of the fields that can only be written."`
	CreatedAt    time.Time         `json:"createdAt,omitzero"`
	ExpiresAt    time.Time         `json:"expiresAt,omitzero" doc:"When a Harvester credential's token ends."`
	LastChange   *CredentialChange `json:"lastChange,omitempty" doc:"The last one made through Paddock."`

	UsedBy       []CredentialUse      `json:"usedBy" doc:"The pools whose new machines get it."`
	OverriddenBy []CredentialOverride `json:"overriddenBy" doc:"The configs of those pools that have values of their own, which win."`

	Changed  []string `json:"changed,omitempty" doc:"In the reply to a write: the fields that it changes."`
	Warnings []Fault  `json:"warnings,omitempty"`
}

// Suspect reports whether some pool's new machines have failed since the credential was changed.
func (c *Credential) Suspect() bool {
	return slices.ContainsFunc(c.UsedBy, func(use CredentialUse) bool { return use.Suspect })
}

// CredentialChange says when a credential was written, and names the fields.
type CredentialChange struct {
	Time      time.Time `json:"time"`
	Fields    []string  `json:"fields"`
	Confirmed bool      `json:"confirmed" doc:"False where Rancher's answer did not arrive, so that the credential may be unchanged."`
}

// CredentialUse is a pool that uses a credential.
type CredentialUse struct {
	PoolID
	Config   string `json:"config"`
	Machines int    `json:"machines"`
	Health   Health `json:"health" enum:"Unknown,Blocked,Failing,Stalled,Rolling,Degraded,Healthy"`
	Suspect  bool   `json:"suspect" doc:"The pool is Failing, and has made no machine since the credential was changed."`
}

// CredentialOverride is a config whose own values keep a credential's from its machines.
type CredentialOverride struct {
	FleetNamespace string   `json:"fleetNamespace"`
	Name           string   `json:"name"`
	Managed        bool     `json:"managed" doc:"Paddock manages the config."`
	Fields         []string `json:"fields"`
}

// CredentialList is all the credentials that a caller may see, in order of id.
type CredentialList struct {
	Items    []*Credential `json:"items"`
	Warnings []Fault       `json:"warnings"`
}

// CredentialPatch changes some fields of a credential, and keeps the others.
type CredentialPatch struct {
	Fields map[string]string `json:"fields" doc:"New values by Rancher's names. None may be blank."`
}

// What happens to credentials. Each write has the first event, and then one of the others unless Paddock is killed.
const (
	EventCredentialUpdating    EventType = "credential.updating"
	EventCredentialUpdated     EventType = "credential.updated"
	EventCredentialRefused     EventType = "credential.refused"
	EventCredentialUnconfirmed EventType = "credential.unconfirmed"
)

// The warnings of a write to a credential.
const (
	CodeUntested   Code = "untested"   // nothing tries the new values until a machine is made
	CodeOverridden Code = "overridden" // a config has its own value for a changed field
)
