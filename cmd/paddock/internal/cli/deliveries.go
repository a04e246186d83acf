package cli

import (
	"slices"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/document"
)

type subscriptionCommands struct {
	collectionCommands
	Deliveries listDeliveries   `cmd:"" help:"List a subscription's deliveries, newest first."`
	Redeliver  redeliver        `cmd:"" help:"Send a delivery again now."`
	Test       testSubscription `cmd:"" help:"Send a test event, and show how the first attempt went."`
}

var deliveryLayout = layoutOf([]column{
	{"ID", "id", cell}, {"EVENT", "eventType", cell}, {"STATE", "state", cell}, {"ATTEMPTS", "attempts", cell},
	{"STATUS", "lastStatus", cell}, ageColumn, {"ERROR", "lastError", cell},
})

type listDeliveries struct {
	oneEntry
	Limit  uint   `default:"100" help:"Show the newest so many; 0 is all."`
	Cursor string `help:"Go on where an earlier --limit stopped."`
	outputFlags
}

func (c *listDeliveries) Run(s *session, r *resource) error {
	path, err := r.path(c.Name, "deliveries")
	if err != nil {
		return err
	}
	list, err := fetchList[*document.Node](s, get(path, nil).with("cursor", c.Cursor), c.Limit)
	if err != nil {
		return err
	}
	return newPrinter(s, c.outputFlags, deliveryLayout).list(list)
}

// enqueue has the server queue a delivery. A repeat would send the event once more.
func (r *resource) enqueue(s *session, segments ...string) (*document.Node, error) {
	path, err := r.path(segments...)
	if err != nil {
		return nil, err
	}
	queue := post(path)
	queue.once = true
	return fetch[*document.Node](s, queue)
}

type redeliver struct {
	oneEntry
	ID string `arg:"" help:"The delivery's id."`
	outputFlags
}

func (c *redeliver) Run(s *session, r *resource) error {
	delivery, err := r.enqueue(s, c.Name, "deliveries", c.ID, "redeliver")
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

func (c *testSubscription) Run(s *session, r *resource) error {
	delivery, err := r.enqueue(s, c.Name, "test")
	if err != nil {
		return err
	}
	var outcome error
	if c.Wait {
		delivery, outcome = c.await(s, r, delivery)
	}
	if err := newPrinter(s, c.outputFlags, deliveryLayout).stream(delivery); err != nil {
		return err
	}
	return outcome
}

// await gives the delivery as it last stood, also with an error.
func (c *testSubscription) await(s *session, r *resource, delivery *document.Node) (*document.Node, error) {
	path, err := r.path(c.Name, "deliveries")
	for start, id := time.Now(), cell(delivery.Get("id")); err == nil; {
		reason, _ := delivery.Get("lastError").Scalar()
		switch state := cell(delivery.Get("state")); {
		case state == "delivered":
			return delivery, nil
		case state == "failed" || reason != "":
			return delivery, failf(exitStuck, "The test event was not delivered. %s", reason)
		case c.Timeout > 0 && time.Since(start) > c.Timeout || !s.sleep(pollPause):
			return delivery, failf(exitTimeout, "The test event is queued, but no attempt had ended after %s.", c.Timeout)
		}
		var newest entryList
		newest, err = fetchList[*document.Node](s, get(path, nil), wire.MaxLimit)
		if at := slices.IndexFunc(newest.Items, func(other *document.Node) bool { return cell(other.Get("id")) == id }); at >= 0 {
			delivery = newest.Items[at]
		}
	}
	return delivery, err
}
