package change

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

// pointersOf gives where a refusal finds fault, as in "/title /select".
func pointersOf(err error) string {
	if err == nil {
		return ""
	}
	var pointers []string
	for _, fault := range core.AsError(err).Faults {
		pointers = append(pointers, fault.Pointer)
	}
	return strings.Join(pointers, " ")
}

func withStrategy(strategy string) string {
	return asking(everything, "good", "strategy: {"+strategy+"}")
}

// badProposals gives each the places of its faults.
var badProposals = map[string]string{
	"{}": "/title /patch /select",
	"{title: a, select: {}, patch: {labels: {a: b}}}":                   "/select",
	"{title: a, select: {labelSelector: ' '}, patch: {labels: {a: b}}}": "/select",
	"{title: a, select: {role: master}, patch: {labels: {a: b}}}":       "/select/role",
	asking("nobody", "good", ""):                                        "/select",
	asking(everything, "good", "documents: []"):                         "/documents",
	asking(everything, "good", "notBefore: tomorrow"):                   "/notBefore",
	asking(everything, "good", "notBefore: 9999-12-31T23:59:59-01:00"):  "/notBefore",

	withStrategy("maxConcurrent: 0"):                    "/strategy/maxConcurrent",
	withStrategy("maxConcurrent: 1001"):                 "/strategy/maxConcurrent",
	withStrategy("maxFailedMachines: -1"):               "/strategy/maxFailedMachines",
	withStrategy("soak: '5', deadline: 0s"):             "/strategy/soak /strategy/deadline",
	withStrategy("soak: -1m, deadline: 169h"):           "/strategy/soak /strategy/deadline",
	withStrategy("onFailure: ignore"):                   "/strategy/onFailure",
	withStrategy("waves: [{clusterSelector: env}]"):     "/strategy/waves/0/name",
	withStrategy("waves: [{name: a}, {name: a}]"):       "/strategy/waves/1/name",
	withStrategy("waves: [{name: unused}]"):             "/strategy/waves/0/name",
	withStrategy("waves: [{name: a, gate: automatic}]"): "/strategy/waves/0/gate",

	withStrategy("waves: [" + strings.Repeat("{name: a}, ", 21) + "]"):                             "/strategy/waves",
	withStrategy("waves: [{name: a, clusterSelector: 'env in prod'}]"):                             "/strategy/waves/0/clusterSelector",
	withStrategy("waves: [{name: a, clusterSelector: env=stagng}]"):                                "/strategy/waves/0/clusterSelector",
	withStrategy("waves: [{name: a, clusterSelector: env}, {name: b, clusterSelector: env=prod}]"): "/strategy/waves/1/clusterSelector",
}

func TestABadProposalIsRefusedAtEachFault(t *testing.T) {
	t.Parallel()
	s := newScene(t, monday, "staging/workers 1", "prod/workers 1")
	for body, want := range badProposals {
		if _, err := s.propose(operator, body, Options{Approve: true}); pointersOf(err) != want || len(s.db.changes) > 0 {
			t.Fatalf("%s gives faults at %q and stores %d changes, want %q and none: %v", body, pointersOf(err), len(s.db.changes), want, err)
		}
	}
}

func TestTheDefaultStrategy(t *testing.T) {
	t.Parallel()
	var found faults
	got := readStrategy(wire.Strategy{}, &found).view()
	want := wire.Strategy{MaxConcurrent: 5, Soak: "5m", Deadline: "30m", MaxFailedMachines: 2, OnFailure: wire.OnFailureUndo, HoldCanary: new(true)}
	if len(found) > 0 || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v with the faults %v, want %+v", got, found, want)
	}
}

func TestABadRuleIsRefusedAtEachFault(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		rule wire.RolloutRule
		want string
	}{
		{wire.RolloutRule{ClusterSelector: "env=prod"}, ""},
		{wire.RolloutRule{ClusterSelector: "=", Approvals: 11}, "/clusterSelector /approvals"},
		{wire.RolloutRule{FleetNamespaces: []string{"Team A"}, Approvals: 1}, "/fleetNamespaces/0"},
		{windowsOf("Sat,Caturday 02:00 4h UTC"), "/windows/0/days/1"},
		{windowsOf("daily 24:00 30s UTC"), "/windows/0/duration /windows/0/start"},
		{windowsOf("daily 02:00 4h Europe/Olso", "daily 02:00 4h Local"), "/windows/0/timeZone /windows/1/timeZone"},
		{wire.RolloutRule{Windows: []wire.Window{{Start: "02:00"}}}, "/windows/0/duration /windows/0/timeZone"},
		{frozen(wire.RolloutRule{}, monday, monday), "/freezes/0/until"},
		{wire.RolloutRule{Freezes: []wire.Freeze{{From: "2027-01-04", Until: "2027-01-05T00:00:00Z"}}}, "/freezes/0/from"},
	} {
		if _, err := newRule("rule", c.rule); err == nil || pointersOf(err) != c.want {
			t.Errorf("%+v gives %v at %q, want a refusal at %q", c.rule, err, pointersOf(err), c.want)
		}
	}
}

// Whatever is accepted can be stored, and its strategy reads the same from the way that it is shown.
func FuzzReadRequest(f *testing.F) {
	for body := range badProposals {
		f.Add(body)
	}
	f.Add(asking(everything, "good", "notBefore: 2027-01-09T02:00:00+01:00, "+stagingThenProd))
	f.Add(withStrategy("soak: 0s, deadline: 1h0m10.5s, onFailure: halt"))
	f.Fuzz(func(t *testing.T, text string) {
		body, err := document.ReadOne([]byte(text))
		if err != nil {
			return
		}
		req, err := readRequest(body, "")
		if err != nil {
			return
		}
		var found faults
		kept := stored(Change{Title: req.title, NotBefore: req.notBefore, Strategy: req.strategy})
		again := readStrategy(kept.Strategy.view(), &found)
		if len(found) > 0 || !reflect.DeepEqual(again, kept.Strategy) || kept.Title != req.title || !kept.NotBefore.Equal(req.notBefore) {
			t.Errorf("%+v is kept as %+v, and shown as %+v: %v", req, kept, again, found)
		}
	})
}

// A window that is accepted opens within about a week, and is open just where its openings say.
func FuzzWindow(f *testing.F) {
	f.Add("Sun", "02:30", "45m", "Europe/Oslo", uint32(instant("2027-03-27 12:00").Unix()))
	f.Add("friday", " 0:00", "168h", "Pacific/Apia", uint32(instant("2011-12-29 12:00").Unix()))
	f.Add("Sat", "25:00", "1d", "../UTC", uint32(0))
	f.Fuzz(func(t *testing.T, day, start, length, zone string, seconds uint32) {
		rule, err := newRule("rule", wire.RolloutRule{Windows: []wire.Window{{Days: []string{day}, Start: start, Duration: length, TimeZone: zone}}})
		if err != nil {
			return
		}
		rules, now := Rules{rule}, time.Unix(int64(seconds), 0)
		openings := rules.Openings(now, 1)
		if len(openings) == 0 || openings[0].From.Sub(now) > 8*24*time.Hour {
			t.Fatalf("from %s, the openings are %v", now, openings)
		}
		open := func(at time.Time) bool { return rules.closedBy(at) == nil }
		from, until := openings[0].From, openings[0].Until
		if !open(from) || from.After(now) && open(from.Add(-1)) || !until.IsZero() && (open(until) || !open(until.Add(-1))) {
			t.Errorf("from %s, it is not open just for %v", now, openings[0])
		}
	})
}
