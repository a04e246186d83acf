package core

import (
	"context"
	"strconv"
	"time"

	"github.com/paddock/paddock/client/wire"
)

// Audit reads the audit log for callers.
type Audit struct {
	store Store
	drain *Drain
}

// NewAudit makes an Audit.
func NewAudit(store Store, drain *Drain) *Audit { return &Audit{store, drain} }

func eventQuery(f wire.EventFilter, caller Caller) (EventQuery, error) {
	for _, text := range []string{f.FleetNamespace, f.Name, f.Type, f.Actor, f.Entrance, f.RequestID} {
		if !Storable(text) {
			return EventQuery{}, Errorf(wire.CodeUnreadable, "Each filter must be up to 500 bytes of UTF-8 text without NUL.")
		}
	}
	return EventQuery{
		Scope: caller.Scope(wire.RoleViewer).Narrow(f.FleetNamespace), Administrative: caller.IsAdmin() && f.FleetNamespace == "",
		Name: f.Name, Type: wire.EventType(f.Type), Actor: f.Actor, Entrance: f.Entrance, RequestID: f.RequestID,
		Since: f.Since, Until: f.Until, Consented: f.Consented,
	}, nil
}

// read leaves out of a team's events whatever may name a cluster outside it.
func (a *Audit) read(ctx context.Context, query EventQuery) ([]*wire.Event, error) {
	events, err := a.store.Events(ctx, query)
	for _, event := range events {
		if event.Shared && !query.Scope.Has(event.FleetNamespace) {
			event.Message, event.Consented = "", nil
		}
	}
	return events, err
}

// Events gives the part of the audit log that the caller may read, newest first.
func (a *Audit) Events(ctx context.Context, caller Caller, filter wire.EventFilter, page Page) (*wire.List[*wire.Event], error) {
	query, err := eventQuery(filter, caller)
	if err != nil {
		return nil, err
	}
	limit, before, err := page.OpenNumbered()
	if err != nil {
		return nil, err
	}
	query.Past, query.Limit = before, limit+1
	events, err := a.read(ctx, query)
	if err != nil {
		return nil, err
	}
	return PageOf(events, limit, func(event *wire.Event) string { return strconv.FormatInt(event.Sequence, 10) }), nil
}

// EventsAfter gives the next events after a sequence number that the caller may read, oldest first.
// If there are none yet it waits for some, for at most wait. Sequence numbers rise in the order of
// commits, so a reader that goes on from the last one it got skips nothing.
func (a *Audit) EventsAfter(ctx context.Context, caller Caller, filter wire.EventFilter, after int64, wait time.Duration) ([]*wire.Event, error) {
	query, err := eventQuery(filter, caller)
	if err != nil {
		return nil, err
	}
	query.Oldest, query.Past, query.Limit = true, after, wire.DefaultLimit
	committed := make(chan struct{}, 1)
	defer a.store.Subscribe(func(notice Notice) {
		if notice.Events || notice.Unknown {
			Signal(committed)
		}
	})()
	deadline, poll := time.After(wait), time.Tick(PollInterval)
	for {
		if events, err := a.read(ctx, query); err != nil || len(events) > 0 {
			return events, err
		}
		select {
		case <-committed:
		case <-poll:
		case <-deadline:
			return nil, nil
		case <-a.drain.Begun():
			return nil, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// LastSequence gives the sequence number to follow the events from now on.
func (a *Audit) LastSequence(ctx context.Context, caller Caller) (int64, error) {
	latest, err := a.Events(ctx, caller, wire.EventFilter{}, Page{Limit: 1})
	if err != nil || len(latest.Items) == 0 {
		return 0, err
	}
	return latest.Items[0].Sequence, nil
}
