//go:build unix

package webhook_test

import (
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/webhook"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func TestReadyReachesSubscribersThatFailedUntilAfterTheServerWasKilled(t *testing.T) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, databaseURL string) {
		rancher := sandboxtest.Memory(t)
		server := apptest.StartProcess(t, settings(t, databaseURL, rancher))
		subscribers := map[string]*endpoint{"failing": newEndpoint(t, 500), "cut-off": newEndpoint(t, hang)}
		for name, subscriber := range subscribers {
			subscribe(server.Client, name, subscriber.url, "events", []wire.EventType{wire.EventReady})
		}
		h := newHook(server.Client, "portal", receiver(webhook.GitHub, webhook.Create))
		config := answer(h.call(ec2("web")), 201).Items[0]
		subscribers["cut-off"].await(1)
		// One delivery is now in the middle of an attempt, and the other is to be waiting for its next.
		testenv.Eventually(t, "a retry to fail", func() bool { return awaitDelivery(server.Client, "failing", "pending").Attempts >= 2 })

		server.Kill()
		server.Restart()
		for _, subscriber := range subscribers {
			subscriber.answer(200)
		}
		equal(t, "the config of a repeat", answer(h.call(ec2("web")), 201).Items[0].ID, config.ID)
		for name, subscriber := range subscribers {
			accepted := func(got arrival) bool { return got.status == 200 }
			// Resuming may take most of the minute that one wait allows, so a busy machine gets a second.
			for patience := time.Now().Add(time.Minute); time.Now().Before(patience) && !slices.ContainsFunc(subscriber.seen(), accepted); {
				time.Sleep(50 * time.Millisecond)
			}
			awaitDelivery(server.Client, name, "delivered")
			arrivals := subscriber.seen()
			first, last := arrivals[0], arrivals[len(arrivals)-1]
			equal(t, "the last request", []any{accepted(last), last.signedWith(secret), last.body}, []any{true, true, first.body})
			equal(t, "its event", []any{last.Type, last.header.Get("webhook-id"), *last.Data.MachineConfigRef}, []any{wire.EventReady, first.Data.ID, config.MachineConfigRef})
			t.Logf("%s: the second request came after %s, and the last after %s", name, arrivals[1].at.Sub(first.at), last.at.Sub(first.at))
		}
		live, err := rancher.List(config.MachineConfigRef.Kind, config.FleetNamespace)
		check(t, err)
		equal(t, "the number of objects in Rancher", len(live), 1)
	})
}
