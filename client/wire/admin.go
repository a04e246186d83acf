package wire

import (
	"encoding/json"
	"time"
)

// The server has types of its own for what this file holds. A test of the client holds each of
// these to the schema of its name in /openapi.json.

// Whoami is the caller.
type Whoami struct {
	Name   string  `json:"name" doc:"The actor in the audit log."`
	ID     string  `json:"id" doc:"For a token, its id."`
	Grants []Grant `json:"grants"`
}

// TokenRequest asks for an API token.
type TokenRequest struct {
	Name   string  `json:"name" doc:"The actor in the audit log. Tokens may share a name, as while one replaces another."`
	Grants []Grant `json:"grants"`
	TTL    string  `json:"ttl,omitempty" example:"720h" doc:"How long it lasts. Unset, it never expires."`
}

// Token is an API token.
type Token struct {
	ID         string     `json:"id"`
	Secret     string     `json:"secret,omitempty" doc:"Given only when the token is made."`
	Name       string     `json:"name"`
	Grants     []Grant    `json:"grants"`
	CreatedAt  time.Time  `json:"createdAt"`
	CreatedBy  string     `json:"createdBy"`
	ExpiresAt  *time.Time `json:"expiresAt,omitempty"`
	Expired    bool       `json:"expired"`
	LastUsedAt *time.Time `json:"lastUsedAt,omitempty" doc:"Right to within a minute."`
}

// Entry is what the server adds to an administrative resource. A write passes over it.
type Entry struct {
	Name      string    `json:"name,omitempty"`
	CreatedAt time.Time `json:"createdAt,omitzero"`
	UpdatedAt time.Time `json:"updatedAt,omitzero"`
}

// BindingRule turns the claims of an OIDC token into grants.
type BindingRule struct {
	Entry
	// Issuers are whose users it is for, each by URL, by name or as main. The default is the main issuer.
	Issuers []string `json:"issuers,omitempty"`
	// Selector is CEL over claims.
	Selector string  `json:"selector"`
	Grants   []Grant `json:"grants"`
}

// Policy is a rule that every write to a config must keep.
type Policy struct {
	Entry
	// Expression is CEL that must be true.
	Expression string `json:"expression"`
	Message    string `json:"message,omitempty"`
	// Enforcement is advisory, soft or hard, which is the default.
	Enforcement string `json:"enforcement,omitempty"`
	// FleetNamespaces is empty for all.
	FleetNamespaces []string `json:"fleetNamespaces,omitempty"`
}

// Document gives the policy as a body, to try it.
func (p Policy) Document() ([]byte, error) { return json.Marshal(p) }

// RolloutRuleEntry is a rollout rule with its name.
type RolloutRuleEntry struct {
	Entry
	RolloutRule
}

// Trial is how the stored configs fare under a policy.
type Trial struct {
	Checked    int         `json:"checked" doc:"How many configs the policy applies to."`
	Broken     int         `json:"broken" doc:"How many of them break it."`
	Violations []Violation `json:"violations"`
	Truncated  bool        `json:"truncated,omitempty" doc:"Violations lists only the first of those that break it."`
}

// Cut keeps the first violations, and notes if there were more. A limit of 0 keeps all.
func (t *Trial) Cut(limit int) {
	if limit > 0 && len(t.Violations) > limit {
		t.Violations, t.Truncated = t.Violations[:limit], true
	}
}

// Violation is a config that breaks a policy.
type Violation struct {
	ID             string `json:"id"`
	FleetNamespace string `json:"fleetNamespace"`
	Name           string `json:"name"`
	Error          string `json:"error,omitempty" doc:"Why the expression could not be evaluated, if it could not."`
}

// Quota bounds the configs of the fleet namespace that it is named after. 0 is a limit, and nil is none.
type Quota struct {
	Entry
	FleetNamespace      string        `json:"fleetNamespace,omitempty"`
	MaxConfigs          *int          `json:"maxConfigs,omitempty"`
	MaxMachines         *int          `json:"maxMachines,omitempty"`
	MaxConfigsPerDriver *DriverLimits `json:"maxConfigsPerDriver,omitempty"`
}

// DriverLimits is a limit for each driver in ByDriver or, if that is nil, the limit Each for every driver.
type DriverLimits struct {
	Each     int
	ByDriver map[string]int
}

// MarshalJSON writes a number or an object.
func (l DriverLimits) MarshalJSON() ([]byte, error) {
	if l.ByDriver != nil {
		return json.Marshal(l.ByDriver)
	}
	return json.Marshal(l.Each)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (l *DriverLimits) UnmarshalJSON(data []byte) error {
	if *l = (DriverLimits{}); json.Unmarshal(data, &l.Each) == nil {
		return nil
	}
	return json.Unmarshal(data, &l.ByDriver)
}

// Preset is part of a request, which a config may start from.
type Preset struct {
	Entry
	// Driver is set by the server.
	Driver string `json:"driver,omitempty"`
	// Config is part of a request, with one driver block. A ConfigRequest encodes as one.
	Config json.RawMessage `json:"config"`
	// Locked is what no request may change: fields, labels.<key>, annotations.<key> and driftPolicy.
	Locked []string `json:"locked,omitempty"`
	// FleetNamespaces is empty for all.
	FleetNamespaces []string `json:"fleetNamespaces,omitempty"`
}

// Receiver takes signed webhooks in.
type Receiver struct {
	Entry
	// Scheme is standard, github, gitlab or port.
	Scheme string `json:"scheme"`
	// Secret and PreviousSecret read as Masked. Sending that back keeps them.
	Secret         string  `json:"secret"`
	PreviousSecret string  `json:"previousSecret,omitempty"`
	Grants         []Grant `json:"grants"`
	// Action is create, apply, patch, delete or change.
	Action        string `json:"action"`
	LabelSelector string `json:"labelSelector,omitempty"`
	// Filter and Mapping are CEL over body and headers.
	Filter       string `json:"filter,omitempty"`
	Mapping      string `json:"mapping,omitempty"`
	AllowRollout bool   `json:"allowRollout,omitempty"`
}

// Subscription sends events out.
type Subscription struct {
	Entry
	URL string `json:"url"`
	// Secret and PreviousSecret read as Masked. Sending that back keeps them.
	Secret         string `json:"secret"`
	PreviousSecret string `json:"previousSecret,omitempty"`
	// Events and FleetNamespaces are empty for all.
	Events          []EventType `json:"events,omitempty"`
	FleetNamespaces []string    `json:"fleetNamespaces,omitempty"`
	Disabled        bool        `json:"disabled,omitempty"`
	// DisabledReason is set by the server.
	DisabledReason string `json:"disabledReason,omitempty"`
}

// DeliveryState is how far a delivery has come.
type DeliveryState string

// The states of a delivery.
const (
	DeliveryPending   DeliveryState = "pending"
	DeliveryDelivered DeliveryState = "delivered"
	DeliveryFailed    DeliveryState = "failed"
)

// Delivery is one event on its way to one subscription.
type Delivery struct {
	ID            string        `json:"id"`
	EventID       string        `json:"eventId"`
	EventType     EventType     `json:"eventType"`
	State         DeliveryState `json:"state"`
	CreatedAt     time.Time     `json:"createdAt"`
	Attempts      int           `json:"attempts"`
	LastAttemptAt *time.Time    `json:"lastAttemptAt"`
	LastStatus    int           `json:"lastStatus"`
	LastError     string        `json:"lastError"`
	NextAttemptAt *time.Time    `json:"nextAttemptAt"`
	// FleetNamespace and Name are those of what the event is about. A test has none.
	FleetNamespace string `json:"fleetNamespace,omitempty"`
	Name           string `json:"name,omitempty"`
}
