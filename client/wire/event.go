package wire

import "time"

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
	EventKept      EventType = "machineconfig.kept"
	EventReleased  EventType = "machineconfig.released"
	EventDeleted   EventType = "machineconfig.deleted"
)

// EventTypes lists what happens to configs.
func EventTypes() []EventType {
	return []EventType{
		EventCreated, EventUpdated, EventConsented, EventDeleting, EventAdopted, EventReady, EventHeld,
		EventDrifted, EventRepaired, EventRestored, EventFailed, EventKept, EventReleased, EventDeleted,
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
	FleetNamespace   string         `json:"fleetNamespace,omitempty"`
	Team             string         `json:"team,omitempty" doc:"That of the config, the cluster or the change, at the time."`
	Shared           bool           `json:"shared,omitempty" doc:"A cluster outside the team used the config. A team's grant then shows neither message nor consented."`
	Name             string         `json:"name" doc:"Of the config, also in an event of its pool, or of the administrative resource."`
	Cluster          string         `json:"cluster,omitempty"`
	Pool             string         `json:"pool,omitempty"`
	Health           Health         `json:"health,omitempty"`
	Machines         *MachineCounts `json:"machines,omitempty"`
	Generation       int64          `json:"generation,omitempty"`
	MachineConfigRef *ConfigRef     `json:"machineConfigRef,omitempty"`
	State            State          `json:"state,omitempty"`
	Message          string         `json:"message,omitempty"`
	Changes          []Change       `json:"changes,omitempty"`
	Consented        []PoolUse      `json:"consented,omitempty" doc:"The pools whose replacement the actor allowed."`
	Overridden       []string       `json:"overridden,omitempty" doc:"The soft policies that the actor overrode."`
	BreakGlass       string         `json:"breakGlass,omitempty" doc:"The reason for which an admin set the rollout rules aside."`
	Change           string         `json:"change,omitempty" doc:"The staged change that this is about, or is a step of."`
	Approvers        []string       `json:"approvers,omitempty" doc:"Who approved that change."`
}

// IsConsent reports whether the event records someone's consent.
func (e *Event) IsConsent() bool { return e.Type == EventConsented || len(e.Consented) > 0 }

// EventFilter selects events. Every part that is set must match.
type EventFilter struct {
	FleetNamespace string
	Name           string
	Type           string
	Actor          string
	Entrance       string
	RequestID      string
	Since, Until   time.Time
	// Consented selects every consent, whatever the event's type.
	Consented bool
}
