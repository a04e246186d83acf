package webhook

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/paddock/paddock/internal/registry"
	"github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/store"
)

// Delivery is one entry of a subscription's log.
type Delivery = store.Delivery

// testEvent is the type of what SendTest sends.
const testEvent machineconfig.EventType = "subscription.test"

// maxPayloadBytes is the size that Standard Webhooks advises staying under.
const maxPayloadBytes = 20_000

// payload is the body of a delivery.
type payload struct {
	Type      machineconfig.EventType `json:"type"`
	Timestamp time.Time               `json:"timestamp"`
	Data      machineconfig.Event     `json:"data"`
	// Truncated says that Data lacks its lists, which the audit log has in full.
	Truncated bool `json:"truncated,omitempty"`
}

func encodeEvent(event *machineconfig.Event) (string, error) {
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

func messageFor(entry registry.Entry[Subscription], event *machineconfig.Event, body string) store.Message {
	return store.Message{Queue: queueOf(entry), Subscription: entry.Name, EventID: event.ID, EventType: event.Type, Body: body}
}

// route is the outbox's store.Router.
func (s *Service) route(resources *machineconfig.Resources, events []*machineconfig.Event) ([]store.Message, error) {
	subscriptions, err := s.Subscriptions.All(resources)
	if err != nil {
		return nil, err
	}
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
func (s *Service) Deliveries(ctx context.Context, caller machineconfig.Caller, name string, page machineconfig.Page) (*machineconfig.List[*Delivery], error) {
	entry, err := s.Subscriptions.Get(ctx, caller, name)
	if err != nil {
		return nil, err
	}
	before, err := strconv.ParseInt(page.Cursor, 10, 64)
	if page.Cursor != "" && (err != nil || before < 1) {
		return nil, machineconfig.Refuse(machineconfig.Unreadable, machineconfig.Fault{Pointer: "/cursor", Detail: "cursor must be the nextCursor of an earlier page."})
	}
	limit := min(cmp.Or(max(page.Limit, 0), machineconfig.DefaultLimit), machineconfig.MaxLimit)
	items, err := s.outbox.List(ctx, queueOf(entry), before, limit+1)
	if err != nil {
		return nil, err
	}
	if len(items) <= limit {
		return &machineconfig.List[*Delivery]{Items: items}, nil
	}
	return &machineconfig.List[*Delivery]{Items: items[:limit], NextCursor: items[limit-1].ID}, nil
}

// Redeliver sends a delivery again now, whatever its state. It takes an admin.
func (s *Service) Redeliver(ctx context.Context, caller machineconfig.Caller, name, id string) (*Delivery, error) {
	entry, err := s.enabled(ctx, caller, name)
	if err != nil {
		return nil, err
	}
	if number, err := strconv.ParseInt(id, 10, 64); err == nil {
		if delivery, err := s.outbox.Retry(ctx, queueOf(entry), number); err != nil || delivery != nil {
			return delivery, err
		}
	}
	return nil, machineconfig.Errorf(machineconfig.NotFound, "The subscription %s has no delivery %.80q. Finished ones are kept for 7 days.", name, id)
}

// SendTest queues a subscription.test event for one subscription, whatever its filters. It takes an admin.
func (s *Service) SendTest(ctx context.Context, caller machineconfig.Caller, name string) (*Delivery, error) {
	entry, err := s.enabled(ctx, caller, name)
	if err != nil {
		return nil, err
	}
	event := machineconfig.NewEvent(testEvent, caller.Actor, name, machineconfig.Now())
	event.Message = "This is a test. Nothing has changed."
	body, err := encodeEvent(event)
	if err != nil {
		return nil, err
	}
	return s.outbox.Add(ctx, messageFor(entry, event, body))
}

func (s *Service) enabled(ctx context.Context, caller machineconfig.Caller, name string) (registry.Entry[Subscription], error) {
	entry, err := s.Subscriptions.Get(ctx, caller, name)
	if err == nil && entry.Value.Disabled {
		err = machineconfig.Errorf(machineconfig.Invalid, "The subscription %s is disabled. Set disabled to false first.", name)
	}
	return entry, err
}
