package machineconfig

import (
	"context"
	"strconv"
	"time"
)

// EventFilter selects events. Every part that is set must match.
type EventFilter struct {
	FleetNamespace string
	Name           string
	Type           string
	Actor          string
	Entrance       string
	RequestID      string
	Since, Until   time.Time
}

func (f EventFilter) query(caller Caller) (EventQuery, error) {
	for _, text := range []string{f.FleetNamespace, f.Name, f.Type, f.Actor, f.Entrance, f.RequestID} {
		if !storable(text) {
			return EventQuery{}, Errorf(Unreadable, "Each filter must be up to 500 bytes of UTF-8 text without NUL.")
		}
	}
	return EventQuery{
		Scope: caller.Scope(Viewer).narrow(f.FleetNamespace), Administrative: caller.IsAdmin() && f.FleetNamespace == "",
		Name: f.Name, Type: EventType(f.Type), Actor: f.Actor, Entrance: f.Entrance, RequestID: f.RequestID,
		Since: f.Since, Until: f.Until,
	}, nil
}

// Events gives the part of the audit log that the caller may read, newest first.
func (s *Service) Events(ctx context.Context, caller Caller, filter EventFilter, page Page) (*List[*Event], error) {
	query, err := filter.query(caller)
	if err != nil {
		return nil, err
	}
	limit, before, err := page.openNumbered()
	if err != nil {
		return nil, err
	}
	query.Past, query.Limit = before, limit+1
	events, err := s.store.Events(ctx, query)
	if err != nil {
		return nil, err
	}
	return pageOf(events, limit, func(event *Event) string { return strconv.FormatInt(event.Sequence, 10) }), nil
}

// EventsAfter gives the next events after a sequence number that the caller may read, oldest first.
// If there are none yet it waits for some, for at most wait. Sequence numbers rise in the order of
// commits, so a reader that goes on from the last one it got skips nothing.
func (s *Service) EventsAfter(ctx context.Context, caller Caller, filter EventFilter, after int64, wait time.Duration) ([]*Event, error) {
	query, err := filter.query(caller)
	if err != nil {
		return nil, err
	}
	query.Oldest, query.Past, query.Limit = true, after, DefaultLimit
	committed := make(chan struct{}, 1)
	defer s.store.Subscribe(func(notice Notice) {
		if notice.Events || notice.Unknown {
			Signal(committed)
		}
	})()
	deadline, poll := time.After(wait), time.Tick(pollInterval)
	for {
		if events, err := s.store.Events(ctx, query); err != nil || len(events) > 0 {
			return events, err
		}
		select {
		case <-committed:
		case <-poll:
		case <-deadline:
			return nil, nil
		case <-s.draining:
			return nil, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// LastSequence gives the sequence number to follow the events from now on.
func (s *Service) LastSequence(ctx context.Context, caller Caller) (int64, error) {
	latest, err := s.Events(ctx, caller, EventFilter{}, Page{Limit: 1})
	if err != nil || len(latest.Items) == 0 {
		return 0, err
	}
	return latest.Items[0].Sequence, nil
}
