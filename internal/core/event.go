package core

import (
	"time"

	"github.com/paddock/paddock/client/wire"
)

// NewEvent makes an event about anything that has a name.
func NewEvent(kind wire.EventType, by wire.Actor, name string, now time.Time) *wire.Event {
	return &wire.Event{ID: "evt_" + NewID(), Type: kind, Time: now, Actor: by, Name: name}
}

// EventQuery selects events. Every part that is set must match.
type EventQuery struct {
	Scope Scope
	// Administrative includes the events that belong to no namespace.
	Administrative bool
	Name           string
	Type           wire.EventType
	Actor          string
	Entrance       string
	RequestID      string
	Since, Until   time.Time
	Consented      bool
	// Oldest gives the oldest events first, and otherwise the newest come first.
	Oldest bool
	// Past is a sequence number to go on from, in either direction.
	Past  int64
	Limit int
}
