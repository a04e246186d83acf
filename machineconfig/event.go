package machineconfig

import (
	"crypto/rand"
	"strings"
	"time"

	"github.com/paddock/paddock/drivers"
)

// EventType names what happened. Those of administrative resources are "<kind>.<verb>".
type EventType string

// What happens to configs.
const (
	EventCreated   EventType = "machineconfig.created"
	EventUpdated   EventType = "machineconfig.updated"
	EventConsented EventType = "machineconfig.consented"
	EventDeleting  EventType = "machineconfig.deleting"
	EventAdopted   EventType = "machineconfig.adopted"
	EventReady     EventType = "machineconfig.ready"
	EventHeld      EventType = "machineconfig.held"
	EventDrifted   EventType = "machineconfig.drifted"
	EventRepaired  EventType = "machineconfig.repaired"
	EventRestored  EventType = "machineconfig.restored"
	EventFailed    EventType = "machineconfig.failed"
	EventReleased  EventType = "machineconfig.released"
	EventDeleted   EventType = "machineconfig.deleted"
)

// EventTypes lists what happens to configs.
func EventTypes() []EventType {
	return []EventType{
		EventCreated, EventUpdated, EventConsented, EventDeleting, EventAdopted, EventReady, EventHeld,
		EventDrifted, EventRepaired, EventRestored, EventFailed, EventReleased, EventDeleted,
	}
}

// Event is one entry of the audit log. It holds no secret.
type Event struct {
	ID string `json:"id"`
	// Sequence is set by the store, and rises in the order of commits.
	Sequence int64     `json:"sequence" doc:"Rises in the order of commits."`
	Type     EventType `json:"type"`
	Time     time.Time `json:"time"`
	Actor
	// FleetNamespace is empty in an administrative event, which only admins see.
	FleetNamespace   string     `json:"fleetNamespace,omitempty"`
	Name             string     `json:"name" doc:"Of the config, or of the administrative resource."`
	Generation       int64      `json:"generation,omitempty"`
	MachineConfigRef *ConfigRef `json:"machineConfigRef,omitempty"`
	State            State      `json:"state,omitempty"`
	Message          string     `json:"message,omitempty"`
	Changes          []Change   `json:"changes,omitempty"`
	Consented        []PoolUse  `json:"consented,omitempty" doc:"The pools whose replacement the actor allowed."`
	Overridden       []string   `json:"overridden,omitempty" doc:"The soft policies that the actor overrode."`
}

// NewEvent makes an event about anything that has a name.
func NewEvent(kind EventType, by Actor, name string, now time.Time) *Event {
	return &Event{ID: "evt_" + NewID(), Type: kind, Time: now, Actor: by, Name: name}
}

// Event makes an event about the config as it stands.
func (c *Config) Event(kind EventType, driver *drivers.Driver, by Actor, now time.Time) *Event {
	event := NewEvent(kind, by, c.ID.Name, now)
	event.FleetNamespace = c.ID.Namespace
	event.Generation = c.Generation
	event.MachineConfigRef = &ConfigRef{APIVersion, driver.Kind, c.ID.Name}
	if kind != EventDeleted && kind != EventReleased {
		standing := c.standing()
		event.State, event.Message = standing.State, standing.Message
	}
	return event
}

// NewID gives a random identifier that is valid in labels, names and URLs.
func NewID() string { return strings.ToLower(rand.Text()) }

// EventQuery selects events. Every part that is set must match.
type EventQuery struct {
	Scope Scope
	// Administrative includes the events that belong to no namespace.
	Administrative bool
	Name           string
	Type           EventType
	Actor          string
	Entrance       string
	RequestID      string
	Since, Until   time.Time
	// Oldest gives the oldest events first, and otherwise the newest come first.
	Oldest bool
	// Past is a sequence number to go on from, in either direction.
	Past  int64
	Limit int
}

// Revision is a config's Spec at one generation. Its JSON form is the storage format.
type Revision struct {
	ConfigUID  string    `json:"configUid"`
	Generation int64     `json:"generation"`
	Time       time.Time `json:"time"`
	By         Actor     `json:"by"`
	Cause      string    `json:"cause"`
	Spec       Spec      `json:"spec"`
}
