package webhook_test

import (
	"log/slog"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/webhook"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

func redeliver(c apptest.Client, name, id string) *apptest.Reply {
	c.T.Helper()
	return c.Do("POST", "/subscriptions/"+name+"/deliveries/"+id+"/redeliver", nil)
}

func TestAnEventArrivesSignedAndIsRetriedUnchanged(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *apptest.Server) {
		subscriber := newEndpoint(t, 503)
		subscribe(s.Client, "portal", subscriber.url)
		config := store(s.Client, ec2("web"))
		failed := awaitDelivery(s.Client, "portal", "pending")
		equal(t, "the failure", []any{failed.LastStatus, failed.LastError}, []any{503, "The endpoint answered 503."})
		subscriber.answer(204)
		done := awaitDelivery(s.Client, "portal", "delivered")

		arrivals := subscriber.seen()
		equal(t, "the log", []any{done.Attempts, done.LastStatus, done.LastError, done.NextAttemptAt == nil}, []any{len(arrivals), 204, "", true})
		audited := apptest.Decode[wire.List[wire.Event]](s.Do("GET", "/events?name="+config.Name, nil)).Items[0]
		for _, got := range arrivals {
			equal(t, "the event", got.Data, audited)
			equal(t, "the heading", []any{got.Type, got.Timestamp, got.header.Get("webhook-id")}, []any{wire.EventCreated, audited.Time, done.EventID})
			equal(t, "the config", []any{got.Data.Generation, *got.Data.MachineConfigRef}, []any{int64(1), config.MachineConfigRef})
			equal(t, "which secrets sign it", []bool{got.signedWith(secret), got.signedWith(newSecret)}, []bool{true, false})
		}
	})
}

func TestASubscriptionGetsOnlyWhatItAsksForAndWhatWasCommitted(t *testing.T) {
	s := start(t)
	subscriber := newEndpoint(t, 200)
	subscribe(s.Client, "all", subscriber.url)
	subscribe(s.Client, "updates", subscriber.url, "events", []wire.EventType{wire.EventUpdated})
	subscribe(s.Client, "team", subscriber.url, "fleetNamespaces", []string{"team-a"}, "events", []string{"*"})
	subscribe(s.Client, "off", subscriber.url, "disabled", true)

	s.Do("PATCH", apptest.Path(store(s.Client, ec2("web"))), amiPatch("ami-2")).Want(200)
	store(s.Client, with(ec2("web"), "fleetNamespace", "team-a"))
	s.Do("POST", "/machine-configs?dryRun=true", ec2("dry")).Want(200)
	s.Do("POST", "/apply", []object{ec2("good"), {"generateName": "bad"}}).Want(422)
	for name, want := range map[string]int{"all": 3, "updates": 1, "team": 1, "off": 0} {
		equal(t, "the deliveries to "+name, len(deliveries(s.Client, name, "").Items), want)
	}
}

func TestALargeEventLosesOnlyItsLists(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *apptest.Server) {
		subscriber := newEndpoint(t, 200)
		subscribe(s.Client, "portal", subscriber.url)
		config := store(s.Client, with(ec2("web"), "amazonec2Config", with(ec2Block, "securityGroups", slices.Repeat([]string{strings.Repeat("g", 200)}, 200))))
		got := subscriber.await(1)[0]
		equal(t, "the event", []any{got.Truncated, len(got.Data.Changes), got.Data.Name}, []any{true, 0, config.Name})
	})
}

func TestTheLogIsPagedAndAnyDeliveryCanBeSentAgain(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *apptest.Server) {
		subscriber := newEndpoint(t, 200)
		subscribe(s.Client, "portal", subscriber.url)
		subscribe(s.Client, "other", subscriber.url, "events", []wire.EventType{wire.EventDeleted})
		storeMany(s.Client, 4, "", ec2("web"))
		subscriber.await(4)
		test := apptest.Decode[webhook.Delivery](s.Do("POST", "/subscriptions/portal/test", nil).Want(202))
		awaitDelivery(s.Client, "portal", "delivered")

		var paged []string
		for cursor := ""; cursor != "" || paged == nil; {
			page := deliveries(s.Client, "portal", "?limit=2&cursor="+cursor)
			for _, item := range page.Items {
				paged = append(paged, item.ID)
			}
			cursor = page.NextCursor
		}
		equal(t, "the pages", paged, []string{test.ID, "4", "3", "2", "1"})
		s.Do("GET", "/subscriptions/portal/deliveries?cursor=x", nil).Refused(400, wire.CodeUnreadable, "/cursor")

		redeliver(s.Client, "other", test.ID).Refused(404, wire.CodeNotFound)
		redeliver(s.Client, "portal", "99").Refused(404, wire.CodeNotFound)
		redeliver(s.Client, "portal", "x").Refused(404, wire.CodeNotFound)
		redeliver(s.Client, "portal", test.ID).Want(202)
		equal(t, "the attempts", awaitDelivery(s.Client, "portal", "delivered").Attempts, 2)
		for _, got := range subscriber.await(6)[4:] {
			equal(t, "the test event", []any{got.Type, got.header.Get("webhook-id")}, []any{wire.EventType("subscription.test"), test.EventID})
		}
		var audited []string
		for _, event := range apptest.Decode[wire.List[wire.Event]](s.Do("GET", "/events?name=portal&actor=admin", nil)).Items {
			audited = append(audited, string(event.Type))
		}
		equal(t, "the audit log", audited, []string{"subscription.redelivered", "subscription.test", "subscription.created"})
	})
}

func TestRetryAfterIsHonouredAndARedeliveryDoesNotWaitForIt(t *testing.T) {
	s := start(t)
	subscriber := newEndpoint(t, 0)
	subscriber.answer(429, "Retry-After", "1800")
	subscribe(s.Client, "portal", subscriber.url)
	store(s.Client, ec2("web"))
	waiting := awaitDelivery(s.Client, "portal", "pending")
	if pause := waiting.NextAttemptAt.Sub(*waiting.LastAttemptAt); pause < 30*time.Minute {
		t.Fatalf("the next attempt is after %s", pause)
	}
	subscriber.answer(200)
	redeliver(s.Client, "portal", waiting.ID).Want(202)
	awaitDelivery(s.Client, "portal", "delivered")
}

func TestADeliveryFailsOnceItsRetriesAreSpent(t *testing.T) {
	s := start(t)
	subscribe(s.Client, "portal", newEndpoint(t, 500).url)
	store(s.Client, ec2("web"))
	var last webhook.Delivery
	testenv.Eventually(t, "the delivery to fail", func() bool {
		if last = deliveries(s.Client, "portal", "").Items[0]; last.NextAttemptAt != nil {
			redeliver(s.Client, "portal", last.ID).Want(202)
		}
		return last.State == "failed"
	})
	equal(t, "the attempts and the last status", []int{last.Attempts, last.LastStatus}, []int{18, 500})
}

func TestGoneDisablesASubscriptionUntilItIsEnabled(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *apptest.Server) {
		subscriber := newEndpoint(t, 410)
		subscribe(s.Client, "portal", subscriber.url)
		store(s.Client, ec2("first"))
		failed := awaitDelivery(s.Client, "portal", "failed")
		shown := apptest.Decode[object](s.Do("GET", "/subscriptions/portal", nil))
		equal(t, "the subscription", []any{shown["disabled"], shown["disabledReason"]}, []any{true, "The endpoint answered 410 Gone."})
		store(s.Client, ec2("second"))
		equal(t, "the number of deliveries", len(deliveries(s.Client, "portal", "").Items), 1)
		redeliver(s.Client, "portal", failed.ID).Refused(422, wire.CodeInvalid, "disabled")

		subscriber.answer(200)
		s.Do("PUT", "/subscriptions/portal", with(shown, "disabled", false)).Want(200)
		redeliver(s.Client, "portal", failed.ID).Want(202)
		awaitDelivery(s.Client, "portal", "delivered")
	})
}

func TestASubscriptionsSecretIsKeptRotatedAndNotCarriedToANewURL(t *testing.T) {
	s := start(t)
	subscriber := newEndpoint(t, 200)
	subscribe(s.Client, "portal", subscriber.url+"/in?key=1")
	shown := apptest.Decode[object](s.Do("GET", "/subscriptions/portal", nil))
	equal(t, "what is shown", []any{shown["url"], shown["secret"]}, []any{subscriber.url + "/in?(secret)", "(secret)"})
	equal(t, "what is shown after sending it back", apptest.Decode[object](s.Do("PUT", "/subscriptions/portal", shown).Want(200)), shown)
	for _, moved := range []object{
		with(shown, "url", subscriber.url+"/other"),
		with(shown, "url", subscriber.url+"/other", "secret", newSecret, "previousSecret", "(secret)"),
		with(shown, "url", subscriber.url+"/other?(secret)", "secret", newSecret),
	} {
		s.Do("PUT", "/subscriptions/portal", moved).Refused(422, wire.CodeInvalid, "url", "(secret)")
	}

	s.Do("PUT", "/subscriptions/portal", with(shown, "secret", newSecret, "previousSecret", "(secret)")).Want(200)
	store(s.Client, ec2("web"))
	got := subscriber.await(1)[0]
	equal(t, "the delivery", []any{got.url, got.signedWith(secret), got.signedWith(newSecret)}, []any{"/in?key=1", true, true})
}

func TestWhatIsQueuedFollowsAMendedURLButNotANewSubscriptionOfTheSameName(t *testing.T) {
	s := start(t)
	broken, mended, successor := newEndpoint(t, 500), newEndpoint(t, 500), newEndpoint(t, 200)
	subscribe(s.Client, "portal", broken.url)
	store(s.Client, ec2("web"))
	broken.await(1)
	subscribe(s.Client, "portal", mended.url)
	mended.await(1)

	s.Do("DELETE", "/subscriptions/portal", nil).Want(204)
	subscribe(s.Client, "portal", successor.url)
	equal(t, "the successor's log", len(deliveries(s.Client, "portal", "").Items), 0)
	// A delivery that fails three times outlasts the old one's next retry.
	clock := newEndpoint(t, 500)
	subscribe(s.Client, "clock", clock.url)
	s.Do("POST", "/subscriptions/clock/test", nil).Want(202)
	clock.await(3)
	equal(t, "the requests to the successor", len(successor.seen()), 0)
}

func TestAnEndpointThatHangsWithThousandsQueuedHoldsUpNobody(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *apptest.Server) {
		dead, healthy := newEndpoint(t, hang), newEndpoint(t, 200)
		subscribe(s.Client, "dead", dead.url)
		storeMany(s.Client, 2000, "", ec2("web"))
		dead.await(16)
		subscribe(s.Client, "healthy", healthy.url)
		storeMany(s.Client, 100, "", ec2("late"))
		// Behind the dead endpoint's queue these would take twenty minutes.
		healthy.await(100)

		// What a shutdown cuts off follows the restart.
		s.Stop()
		lacks(t, "the log", s.Log.String(), "did not stop in time")
		dead.answer(200)
		s.Restart()
		testenv.Eventually(t, "every delivery to the endpoint that was dead", func() bool {
			delivered := map[string]bool{}
			for _, got := range dead.seen() {
				if got.status == 200 {
					delivered[got.Data.ID] = true
				}
			}
			return len(delivered) == 2100
		})
	})
}

func TestARedirectIsNotFollowed(t *testing.T) {
	s := start(t)
	subscriber, elsewhere := newEndpoint(t, 0), newEndpoint(t, 200)
	subscriber.answer(307, "Location", elsewhere.url)
	subscribe(s.Client, "portal", subscriber.url)
	store(s.Client, ec2("web"))
	equal(t, "the status", awaitDelivery(s.Client, "portal", "pending").LastStatus, 307)
	equal(t, "the requests that followed it", len(elsewhere.seen()), 0)
}

func TestLoopbackIsRefusedWhenSavedAndWhenDialledUnlessAllowed(t *testing.T) {
	s := start(t)
	subscriber := newEndpoint(t, 200)
	subscribe(s.Client, "literal", subscriber.url)
	s.Settings.WebhookAllowedNetworks = ""
	s.Restart()
	s.Do("PUT", "/subscriptions/new", object{"url": subscriber.url, "secret": secret}).Refused(422, wire.CodeInvalid, "PADDOCK_WEBHOOK_ALLOWED_NETWORKS")
	subscribe(s.Client, "named", strings.Replace(subscriber.url, "127.0.0.1", "localhost", 1))
	store(s.Client, ec2("web"))
	for _, name := range []string{"literal", "named"} {
		if got := awaitDelivery(s.Client, name, "pending"); !strings.Contains(got.LastError, "is not a public address") {
			t.Fatalf("%s failed with %q", name, got.LastError)
		}
	}
	equal(t, "the requests that arrived", len(subscriber.seen()), 0)
}

func TestAFailureIsExplainedWithoutTheURL(t *testing.T) {
	s := start(t)
	untrusted := httptest.NewTLSServer(nil)
	t.Cleanup(untrusted.Close)
	failures := map[string][2]string{
		"untrusted": {untrusted.URL, "certificate is not trusted"},
		"plain":     {strings.Replace(newEndpoint(t, 200).url, "http:", "https:", 1), "speaks HTTP"},
		"hanging":   {newEndpoint(t, hang).url, "no answer within 10s"},
	}
	for name, failure := range failures {
		subscribe(s.Client, name, failure[0]+"/hidden-path")
	}
	store(s.Client, ec2("web"))
	for name, failure := range failures {
		got := awaitDelivery(s.Client, name, "pending")
		if lacks(t, "the log", got.LastError+s.Log.String(), "hidden-path"); !strings.Contains(got.LastError, failure[1]) {
			t.Fatalf("%s failed with %q", name, got.LastError)
		}
	}
}

func TestAWrongListOfNetworksStopsTheStart(t *testing.T) {
	wrong := settings(t, "", nil)
	wrong.WebhookAllowedNetworks = "10.0.0.0/8,intranet"
	if _, err := app.Start(t.Context(), wrong, slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), `PADDOCK_WEBHOOK_ALLOWED_NETWORKS: "intranet"`) {
		t.Fatalf("the start gave %v", err)
	}
}

// BenchmarkDeliveries measures from the commit of many events until a subscriber has them all.
func BenchmarkDeliveries(b *testing.B) {
	const events = 2000
	for b.Loop() {
		b.StopTimer()
		s, subscriber := apptest.Start(b, settings(b, "", nil)), newEndpoint(b, 200)
		subscribe(s.Client, "portal", subscriber.url)
		storeMany(s.Client, events, "", ec2("web"))
		b.StartTimer()
		subscriber.await(events)
	}
	b.ReportMetric(float64(events*b.N)/b.Elapsed().Seconds(), "deliveries/s")
}

func TestADeliveryNamesItsConfig(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *apptest.Server) {
		subscribe(s.Client, "portal", newEndpoint(t, 200).url, "events", []string{"machineconfig.created"})
		first, second := store(s.Client, ec2("a")), store(s.Client, with(ec2("b"), "fleetNamespace", "team-a"))
		s.Do("POST", "/subscriptions/portal/test", nil).Want(202)
		log := deliveries(s.Client, "portal", "").Items
		again := apptest.Decode[webhook.Delivery](s.Do("POST", "/subscriptions/portal/deliveries/"+log[2].ID+"/redeliver", nil).Want(202))
		var named []string
		for _, delivery := range append(log, again) {
			named = append(named, delivery.FleetNamespace+"/"+delivery.Name)
		}
		equal(t, "the configs", named, []string{"/", second.ID, first.ID, first.ID})
	})
}
