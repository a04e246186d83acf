package change

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
)

func TestTheHeldCanary(t *testing.T) {
	const three = "a/workers 3"
	// hold begins a change in a Rancher that lets Paddock edit clusters, and returns once the canary soaks.
	hold := func(s *scene, image, rest string) {
		s.allowClusters()
		s.begin(everything, image, rest)
		s.until(1, wire.StepSoaking)
	}
	leaves := func(s *scene, originals int, paused bool) {
		s.t.Helper()
		s.wait(longEnough)
		pool := s.pools[0]
		if kept := pool.count(func(m *machine) bool { return m.set == pool.sets[0] && m.since.Equal(monday) }); kept != originals || pool.paused != paused || pool.pausedBy != "" {
			s.t.Errorf("%d originals are left and paused is %t (by %q), want %d and %t\n%s", kept, pool.paused, pool.pausedBy, originals, paused, s.judge.transcript())
		}
	}
	tell(t, []story{
		{"one that stays healthy lets the roll go on", three, func(s *scene) {
			hold(s, "good", "")
			leaves(s, 0, false)
		}, "Succeeded: a-workers Succeeded"},
		{"one that sickens costs no machine", three, func(s *scene) {
			hold(s, sickening, "")
			leaves(s, 3, false)
		}, "Halted: a-workers Undone"},
		{"nor beside a smaller pool that no pause could keep", three + ", b/workers 1", func(s *scene) {
			hold(s, sickening, "")
			leaves(s, 3, false)
		}, "Halted: a-workers Undone, b-workers Waiting"},
		{"which also waits while the canary is blocked", three + ", b/workers 1", func(s *scene) {
			s.pool("a-workers").machines[0].sick = true
			s.allowClusters()
			s.begin(everything, sickening, "")
		}, "Running for Health: a-workers Waiting, b-workers Waiting"},
		{"nor if the step only halts", three, func(s *scene) {
			hold(s, sickening, "strategy: {onFailure: halt}")
			leaves(s, 3, false)
		}, "Halted: a-workers Failed"},
		{"nor after a cancel and an outage", three, func(s *scene) {
			hold(s, sickening, "")
			s.do("cancel")
			s.setAway(true)
			s.wait(longEnough)
			s.setAway(false)
			leaves(s, 3, false)
		}, "Cancelled: a-workers Undone"},
		{"nor after a restore", three, func(s *scene) {
			hold(s, sickening, "")
			s.restore()
			s.wait(longEnough)
			s.do("resume")
			leaves(s, 3, false)
		}, "Halted: a-workers Undone"},
		{"someone else's pause is left alone", three, func(s *scene) {
			s.allowClusters()
			s.begin(everything, hanging, "")
			s.wait(time.Minute)
			s.pool("a-workers").paused = true
			leaves(s, 3, true)
		}, "Halted: a-workers Undone"},
	})
}

func TestAPlanSaysWhetherItsCanaryIsHeld(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		pool, rest   string
		held, warned bool
	}{
		{pool: "a/workers 2", held: true},
		{pool: "a/workers 2", rest: "strategy: {holdCanary: false}"},
		{pool: "a/workers 2", rest: "strategy: {soak: 0s}"},
		{pool: "a/workers 2 unavailable"},
		{pool: "a/etcd 3"},
		{pool: "a/workers 1", warned: true},
		{pool: "a/workers 1, b/workers 5", held: true},
	} {
		s := newScene(t, monday, strings.Split(c.pool, ", ")...)
		s.allowClusters()
		proposal, err := s.propose(editor, asking(everything, "good", c.rest), Options{DryRun: true})
		s.must(err)
		warned := slices.ContainsFunc(proposal.Plan.Warnings, func(warning wire.Fault) bool { return warning.Code == wire.CodeCanaryNotHeld })
		if proposal.Plan.HeldCanary != c.held || warned != c.warned {
			t.Errorf("%+v: heldCanary is %t, with the warnings %v", c, proposal.Plan.HeldCanary, proposal.Plan.Warnings)
		}
	}
}
