package cli

import (
	"slices"
	"strconv"
	"time"

	"github.com/paddock/paddock/client/wire"
)

type subscriptionCommands struct {
	collectionCommands
	Deliveries listDeliveries   `cmd:"" help:"List a subscription's deliveries, newest first."`
	Redeliver  redeliver        `cmd:"" help:"Send a delivery again now."`
	Test       testSubscription `cmd:"" help:"Send a test event, and show how the first attempt went."`
}

var deliveryLayout = layout[wire.Delivery]{
	[]string{"ID", "EVENT", "STATE", "ATTEMPTS", "STATUS", "AGE", "ERROR"},
	func(d wire.Delivery) []string {
		return []string{d.ID, string(d.EventType), string(d.State), strconv.Itoa(d.Attempts), strconv.Itoa(d.LastStatus), age(d.CreatedAt), textCell(d.LastError)}
	},
	func(d wire.Delivery) string { return d.ID },
}

type listDeliveries struct {
	oneEntry
	Limit  uint   `default:"100" help:"Show the newest so many; 0 is all."`
	Cursor string `help:"Go on where an earlier --limit stopped."`
	outputFlags
}

func (c *listDeliveries) Run(s *session) error {
	list, err := s.api.Deliveries(c.Name).Take(s.ctx, c.Cursor, c.Limit)
	if err != nil {
		return err
	}
	return newPrinter(s, c.outputFlags, deliveryLayout).list(list)
}

type redeliver struct {
	oneEntry
	ID string `arg:"" help:"The delivery's id."`
	outputFlags
}

func (c *redeliver) Run(s *session) error {
	delivery, err := s.api.Redeliver(s.ctx, c.Name, c.ID)
	if err != nil {
		return err
	}
	return newPrinter(s, c.outputFlags, deliveryLayout).stream(delivery)
}

type testSubscription struct {
	oneEntry
	Wait    bool          `default:"true" negatable:"" help:"Wait for the first attempt. This is the default."`
	Timeout time.Duration `default:"1m" help:"How long to wait; 0 is no limit."`
	outputFlags
}

func (c *testSubscription) Run(s *session) error {
	delivery, err := s.api.TestSubscription(s.ctx, c.Name)
	if err != nil {
		return err
	}
	var outcome error
	if c.Wait {
		delivery, outcome = c.await(s, delivery)
	}
	if err := newPrinter(s, c.outputFlags, deliveryLayout).stream(delivery); err != nil {
		return err
	}
	return outcome
}

// await gives the delivery as it last stood, also with an error.
func (c *testSubscription) await(s *session, delivery wire.Delivery) (wire.Delivery, error) {
	const pollPause = 500 * time.Millisecond
	for start := time.Now(); ; {
		switch {
		case delivery.State == wire.DeliveryDelivered:
			return delivery, nil
		case delivery.State == wire.DeliveryFailed || delivery.LastError != "":
			return delivery, failf(exitStuck, "The test event was not delivered. %s", delivery.LastError)
		case c.Timeout > 0 && time.Since(start) > c.Timeout:
			return delivery, failf(exitTimeout, "The test event is queued, but no attempt had ended after %s.", c.Timeout)
		}
		time.Sleep(pollPause)
		newest, err := s.api.Deliveries(c.Name).Take(s.ctx, "", wire.MaxLimit)
		if err != nil {
			return delivery, err
		}
		if at := slices.IndexFunc(newest.Items, func(other wire.Delivery) bool { return other.ID == delivery.ID }); at >= 0 {
			delivery = newest.Items[at]
		}
	}
}
