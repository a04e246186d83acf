package webhook

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/registry"
	"github.com/paddock/paddock/store"
)

// Delivery is one entry of a subscription's log.
type Delivery struct {
	store.Delivery
	FleetNamespace string `json:"fleetNamespace,omitempty" doc:"That of the config."`
	Name           string `json:"name,omitempty" doc:"The config that the event is about. A test has none."`
}

const (
	testEvent        wire.EventType = "subscription.test"
	redeliveredEvent wire.EventType = "subscription.redelivered"
)

// maxPayloadBytes is the size that Standard Webhooks advises staying under.
const maxPayloadBytes = 20_000

// payload is the body of a delivery.
type payload struct {
	Type      wire.EventType `json:"type"`
	Timestamp time.Time      `json:"timestamp"`
	Data      wire.Event     `json:"data"`
	// Truncated says that Data lacks its lists, which the audit log has in full.
	Truncated bool `json:"truncated,omitempty"`
}

func encodeEvent(event *wire.Event) (string, error) {
	body := payload{Type: event.Type, Timestamp: event.Time, Data: *event}
	encoded, err := json.Marshal(body)
	if len(encoded) > maxPayloadBytes {
		body.Data.Changes, body.Data.Consented, body.Truncated = nil, nil, true
		encoded, err = json.Marshal(body)
	}
	return string(encoded), err
}

// queueOf is a storage format. It holds the time of creation, so that a new subscription under an
// old name is not sent what was meant for the old one.
func queueOf(entry registry.Entry[Subscription]) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%d", entry.Name, entry.CreatedAt.UnixMilli()))
	return fmt.Sprintf("%x", sum[:12])
}

func messageFor(entry registry.Entry[Subscription], event *wire.Event, body string) store.Message {
	return store.Message{Queue: queueOf(entry), Subscription: entry.Name, EventID: event.ID, EventType: event.Type, Body: body}
}

// NewRouter gives the store.Router that tells each subscription of the events that it wants.
func NewRouter() store.Router {
	stored := registry.New(nil, registry.Kind[Subscription]{Name: subscriptionKind}) // it only decodes
	return func(resources *core.Resources, events []*wire.Event) ([]store.Message, error) {
		subscriptions, err := stored.All(resources)
		if err != nil {
			return nil, err
		}
		return messagesFor(subscriptions, events)
	}
}

func messagesFor(subscriptions []registry.Entry[Subscription], events []*wire.Event) (_ []store.Message, err error) {
	var messages []store.Message
	for _, event := range events {
		body := ""
		for _, entry := range subscriptions {
			if !entry.Value.wants(event) {
				continue
			}
			if body == "" {
				if body, err = encodeEvent(event); err != nil {
					return nil, err
				}
			}
			messages = append(messages, messageFor(entry, event, body))
		}
	}
	return messages, nil
}

// Deliveries gives a subscription's log, newest first. It takes an admin.
func (s *Service) Deliveries(ctx context.Context, caller core.Caller, name string, page core.Page) (*wire.List[*Delivery], error) {
	entry, err := s.Subscriptions.Get(ctx, caller, name)
	if err != nil {
		return nil, err
	}
	before, err := strconv.ParseInt(page.Cursor, 10, 64)
	if page.Cursor != "" && (err != nil || before < 1) {
		return nil, core.Refuse(wire.CodeUnreadable, wire.Fault{Pointer: "/cursor", Detail: "cursor must be the nextCursor of an earlier page."})
	}
	limit := min(cmp.Or(max(page.Limit, 0), wire.DefaultLimit), wire.MaxLimit)
	found, err := s.outbox.List(ctx, queueOf(entry), before, limit+1)
	if err != nil {
		return nil, err
	}
	list := &wire.List[*Delivery]{}
	if len(found) > limit {
		found, list.NextCursor = found[:limit], found[limit-1].ID
	}
	list.Items, err = s.withConfigs(ctx, found...)
	return list, err
}

// withConfigs names each delivery's config from the audit log, where its event was stored at the same moment.
func (s *Service) withConfigs(ctx context.Context, found ...*store.Delivery) ([]*Delivery, error) {
	const margin = time.Minute
	deliveries, events := make([]*Delivery, len(found)), map[string]*wire.Event{}
	for i, delivery := range found {
		if events[delivery.EventID] == nil && delivery.EventType != testEvent {
			near, err := s.options.Store.Events(ctx, core.EventQuery{
				Scope: core.Scope{All: true}, Type: delivery.EventType, Since: delivery.CreatedAt.Add(-margin), Until: delivery.CreatedAt.Add(margin),
			})
			if err != nil {
				return nil, err
			}
			for _, event := range near {
				events[event.ID] = event
			}
		}
		event := cmp.Or(events[delivery.EventID], &wire.Event{})
		deliveries[i] = &Delivery{*delivery, event.FleetNamespace, event.Name}
	}
	return deliveries, nil
}

// Redeliver sends a delivery again now, whatever its state. It takes an admin.
func (s *Service) Redeliver(ctx context.Context, caller core.Caller, name, id string) (*Delivery, error) {
	entry, err := s.enabled(ctx, caller, name)
	if err != nil {
		return nil, err
	}
	number, _ := strconv.ParseInt(id, 10, 64) // anything else gives a number that no delivery has
	delivery, err := s.outbox.Get(ctx, queueOf(entry), number)
	if err != nil {
		return nil, err
	} else if delivery == nil {
		return nil, core.Errorf(wire.CodeNotFound, "The subscription %s has no delivery %.80q. Finished ones are kept for 7 days.", name, id)
	}
	if _, err := s.audit(ctx, caller, redeliveredEvent, name, fmt.Sprintf("Asked to send delivery %s, of %s, again.", delivery.ID, delivery.EventID)); err != nil {
		return nil, err
	}
	if delivery, err = s.outbox.Retry(ctx, number); err != nil {
		return nil, err
	}
	named, err := s.withConfigs(ctx, delivery)
	if err != nil {
		return nil, err
	}
	return named[0], nil
}

// SendTest queues a subscription.test event for one subscription, whatever its filters. It takes an admin.
func (s *Service) SendTest(ctx context.Context, caller core.Caller, name string) (*Delivery, error) {
	entry, err := s.enabled(ctx, caller, name)
	if err != nil {
		return nil, err
	}
	event, err := s.audit(ctx, caller, testEvent, name, "This is a test. Nothing has changed.")
	if err != nil {
		return nil, err
	}
	body, err := encodeEvent(event)
	if err != nil {
		return nil, err
	}
	delivery, err := s.outbox.Add(ctx, messageFor(entry, event, body))
	if err != nil {
		return nil, err
	}
	return &Delivery{Delivery: *delivery}, nil
}

func (s *Service) enabled(ctx context.Context, caller core.Caller, name string) (registry.Entry[Subscription], error) {
	entry, err := s.Subscriptions.Get(ctx, caller, name)
	if err == nil && entry.Value.Disabled {
		err = core.Errorf(wire.CodeInvalid, "The subscription %s is disabled. Enable it first.", name)
	}
	return entry, err
}

// audit comes before the sending that it records, so that nothing is sent without an entry.
func (s *Service) audit(ctx context.Context, caller core.Caller, kind wire.EventType, name, message string) (*wire.Event, error) {
	event := core.NewEvent(kind, caller.Actor, name, s.options.Store.Now())
	event.Message = message
	return event, core.Commit(ctx, s.options.Store, event)
}
