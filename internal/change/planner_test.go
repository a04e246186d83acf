package change

import (
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
)

const (
	stagingThenProd = "strategy: {waves: [{name: staging, clusterSelector: env=staging}, {name: prod, clusterSelector: env=prod}]}"
	// longEnough is more than any of these changes needs, unless it is waiting for something.
	longEnough = 3 * time.Hour
)

// story is a rule of the planner, played in a scene with some pools. ends is how the last change then stands.
type story struct {
	rule, pools string
	play        func(*scene)
	ends        string
}

func tell(t *testing.T, stories []story) {
	t.Parallel()
	for _, c := range stories {
		t.Run(c.rule, func(t *testing.T) {
			s := newScene(t, monday, strings.Split(c.pools, ", ")...)
			c.play(s)
			s.wait(longEnough)
			s.expect(c.ends)
		})
	}
}

func TestTheOrderOfSteps(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ rule, pools, rest, want string }{
		{"the smallest pool goes first", "a/workers 3, b/workers 1, c/workers 2", "", "b-workers c-workers a-workers"},
		{"one that surges goes before one that does not", "a/workers 1 unavailable, b/workers 3", "", "b-workers a-workers"},
		{"an empty pool is no canary", "a/workers 0, b/workers 2", "", "b-workers a-workers"},
		{"workers go before etcd", "a/etcd 1, a/workers 3, a/batch 3 unavailable", "", "a-workers a-batch a-etcd"},
		{"unused configs go last", "a, b/etcd 3", "", "b-etcd a"},
		{"waves go in order, and then the rest", "lab/workers 1, prod/workers 1, staging/workers 3", stagingThenProd, "staging-workers prod-workers lab-workers"},
		{
			"a config is in the first wave that matches", "lab/workers 1, prod/workers 3",
			"strategy: {waves: [{name: first, clusterSelector: env=prod}, {name: any, clusterSelector: env}]}", "prod-workers lab-workers",
		},
	} {
		s := newScene(t, monday, strings.Split(c.pools, ", ")...)
		s.begin(everything, "good", c.rest)
		if s.wait(longEnough); strings.Join(s.judge.order, " ") != c.want {
			t.Errorf("%s: the writes were %v, want %s", c.rule, s.judge.order, c.want)
		}
	}
}

func TestWhenAStepStarts(t *testing.T) {
	const two = "a/workers 1, b/workers 2"
	tell(t, []story{
		{"the canary runs alone, and then as many as may", two + ", c/workers 2, d/workers 2", func(s *scene) {
			s.begin(everything, "good", "strategy: {maxConcurrent: 2}")
			s.until(1, wire.StepSoaking)
			s.expect("Running for Machines: a-workers Soaking, b-workers Waiting, c-workers Waiting, d-workers Waiting")
			s.until(2, wire.StepRolling)
			s.expect("Running for Machines: a-workers Succeeded, b-workers Rolling, c-workers Rolling, d-workers Waiting")
		}, "Succeeded: a-workers Succeeded, b-workers Succeeded, c-workers Succeeded, d-workers Succeeded"},
		{"an unwell cluster waits, and holds up no other", two, func(s *scene) {
			s.pool("a-workers").machines[0].sick = true
			s.begin(everything, "good", "")
		}, "Running for Health: a-workers Waiting, b-workers Succeeded"},
		{"a blocked canary makes no way for one that risks more", "a/workers 1, b/workers 2 unavailable", func(s *scene) {
			s.pool("a-workers").machines[0].sick = true
			s.begin(everything, "good", "")
		}, "Running for Health: a-workers Waiting, b-workers Waiting"},
		{"a suspended config waits", two, func(s *scene) {
			s.begin(everything, "good", "")
			s.must(s.patch("b-workers", "suspended: true"))
		}, "Running for Resume: a-workers Succeeded, b-workers Waiting"},
		{"nothing starts while Rancher is away", two, func(s *scene) {
			s.begin(everything, "good", "")
			s.setAway(true)
		}, "Running for Sight: a-workers Waiting, b-workers Waiting"},
		{"nor before notBefore", two, func(s *scene) {
			s.begin(everything, "good", "notBefore: 2027-01-09T02:00:00Z")
			s.wait(time.Minute)
			s.says("Sat 9 Jan 2027 02:00 UTC")
		}, "Running for NotBefore: a-workers Waiting, b-workers Waiting"},
		{"a cluster has one step over all changes", "a/workers 1, a/batch 1", func(s *scene) {
			s.begin("self=a-workers", "good", "")
			s.until(1, wire.StepSoaking)
			s.begin("self=a-batch", "good", "")
			s.wait(time.Minute)
			s.expect("Running for Cluster: a-batch Waiting")
		}, "Succeeded: a-batch Succeeded"},
		{"a step runs past the end of its window, and the next waits", two, func(s *scene) {
			s.rule("mornings", windowsOf("daily 09:00 3m UTC"))
			s.begin(everything, "good", "")
		}, "Running for Window: a-workers Succeeded, b-workers Waiting"},
		{"an undo waits for no window", two, func(s *scene) {
			s.rule("mornings", windowsOf("daily 09:00 3m UTC"))
			s.begin(everything, hanging, "")
		}, "Halted: a-workers Undone, b-workers Waiting"},
		{"a rule that comes after the approval binds too", two, func(s *scene) {
			s.begin(everything, "good", "")
			s.until(1, wire.StepRolling)
			s.rule("four-eyes", wire.RolloutRule{Approvals: 1})
		}, "Running for Approval: a-workers Succeeded, b-workers Waiting"},
		{"breaking the glass passes every rule", two, func(s *scene) {
			s.rule("weekends", windowsOf("Sat 02:00 4h UTC"))
			s.begin(everything, "good", "")
			s.refused(s.approve(second, s.id, Options{BreakGlass: "an emergency"}), wire.CodeForbidden)
			s.must(s.approve(admin, s.id, Options{BreakGlass: "an emergency"}))
		}, "Succeeded: a-workers Succeeded, b-workers Succeeded"},
		{"a manual gate waits for a resume", "staging/workers 1, prod/workers 1", func(s *scene) {
			s.begin(everything, "good", strings.Replace(stagingThenProd, "env=prod", "env=prod, gate: manual", 1))
			s.wait(longEnough)
			s.expect("Paused for Gate: staging-workers Succeeded, prod-workers Waiting")
			s.do("resume")
		}, "Succeeded: staging-workers Succeeded, prod-workers Succeeded"},
		{"a wave that has lost its only surging pool asks first", "a/workers 1, b/workers 2 unavailable", func(s *scene) {
			s.begin(everything, "good", "")
			s.do("skip 1")
		}, "Paused for Gate: a-workers Skipped, b-workers Waiting"},
	})
}

func TestAStepThatIsNotAsApprovedIsStale(t *testing.T) {
	var stories []story
	for what, happen := range map[string]func(*scene){
		"its field was written":    func(s *scene) { s.must(s.patch("b-workers", "digitaloceanConfig: {image: other}")) },
		"its pool has grown":       func(s *scene) { s.pool("b-workers").quantity++ },
		"its pool has gone":        func(s *scene) { s.removePool(s.pool("b-workers")) },
		"another pool now uses it": func(s *scene) { s.addPool("b/more 1", "b-workers") },
	} {
		stories = append(stories, story{what, "a/workers 1, b/workers 2, c/workers 3", func(s *scene) {
			s.begin(everything, "good", "")
			happen(s)
		}, "Halted: a-workers Succeeded, b-workers Stale, c-workers Succeeded"})
	}
	tell(t, append(stories, story{"a wave that nothing has proved holds up the next", "staging/workers 1, prod/workers 1", func(s *scene) {
		s.begin(everything, "good", stagingThenProd)
		s.removePool(s.pool("staging-workers"))
	}, "Halted: staging-workers Stale, prod-workers Waiting"}))
}

func TestHowAStepEnds(t *testing.T) {
	const one = "a/workers 2"
	ended := func(s *scene, words, config, image string) {
		s.t.Helper()
		s.wait(longEnough)
		s.says(words)
		s.holds(config, image)
	}
	tell(t, []story{
		{"fewer failed VMs than the limit are forgiven", one, func(s *scene) {
			s.pool("a-workers").flaky = 1
			s.begin(everything, "good", "")
		}, "Succeeded: a-workers Succeeded"},
		{"as many as the limit are not", one, func(s *scene) {
			s.pool("a-workers").flaky = 1
			s.begin(everything, "good", "strategy: {maxFailedMachines: 1}")
			ended(s, "422 You specified an invalid image", "a-workers", "old")
		}, "Halted: a-workers Undone"},
		{"the deadline runs from the last progress", "a/workers 9", func(s *scene) {
			s.begin(everything, "good", "strategy: {deadline: 5m}")
		}, "Succeeded: a-workers Succeeded"},
		{"onFailure halt leaves the values", one, func(s *scene) {
			s.begin(everything, failing, "strategy: {onFailure: halt}")
			ended(s, "onFailure is halt", "a-workers", failing)
		}, "Halted: a-workers Failed"},
		{"an undo puts back what Rancher held, though that was drift", one, func(s *scene) {
			s.editInRancher("a-workers", "image", "by-hand")
			s.wait(time.Hour)
			s.begin(everything, failing, "")
			ended(s, "The old values are back", "a-workers", "by-hand")
		}, "Halted: a-workers Undone"},
		{"nothing is undone once a new etcd member has joined", "a/etcd 3", func(s *scene) {
			s.begin(everything, sickening, "")
			ended(s, "a new etcd member has joined", "a-etcd", sickening)
		}, "Halted: a-etcd Failed"},
		{"until then it is", "a/etcd 3", func(s *scene) { s.begin(everything, hanging, "") }, "Halted: a-etcd Undone"},
		{"nor where a deletion is stuck", one, func(s *scene) {
			s.pool("a-workers").undrainable = true
			s.begin(everything, "good", "")
			ended(s, "the deletion of a-workers-1", "a-workers", "good")
		}, "Halted: a-workers Failed"},
		{"nor over someone else's write", one, func(s *scene) {
			s.begin(everything, hanging, "")
			s.until(1, wire.StepRolling)
			s.must(s.patch("a-workers", "digitaloceanConfig: {image: other}"))
			ended(s, "Someone else has changed", "a-workers", "other")
		}, "Halted: a-workers Failed"},
		{"an undo that stalls names the machine", one, func(s *scene) {
			s.begin(everything, hanging, "")
			s.until(1, wire.StepRolling)
			s.pool("a-workers").machines[1].sick = true
			ended(s, "The old machine a-workers-2 is not ready", "a-workers", "old")
		}, "Halted: a-workers Failed"},
		{"no deadline passes out of sight", one, func(s *scene) {
			s.begin(everything, hanging, "")
			s.until(1, wire.StepRolling)
			s.setAway(true)
			s.wait(longEnough)
			s.setAway(false)
			s.wait(20 * time.Minute)
			s.expect("Running for Machines: a-workers Rolling")
		}, "Halted: a-workers Undone"},
		{"and a soak begins anew", one, func(s *scene) {
			s.begin(everything, "good", "")
			s.until(1, wire.StepSoaking)
			s.setAway(true)
			s.wait(longEnough)
			s.setAway(false)
			s.wait(4 * time.Minute)
			s.expect("Running for Machines: a-workers Soaking")
		}, "Succeeded: a-workers Succeeded"},
		{"a write that is refused halts those that were to start beside it", "a/workers 1, b/workers 2, c/workers 3, d/workers 4", func(s *scene) {
			s.begin(everything, "good", "")
			s.banned["c-workers"] = true
			ended(s, "It is banned.", "d-workers", "old")
		}, "Halted: a-workers Succeeded, b-workers Succeeded, c-workers Failed, d-workers Waiting"},
		{"steps under way go on after a failure, and no other starts", "a/workers 1, b/workers 2, c/workers 3, d/workers 4", func(s *scene) {
			s.pool("b-workers").flaky = 2
			s.begin(everything, "good", "strategy: {maxConcurrent: 2}")
		}, "Halted: a-workers Succeeded, b-workers Undone, c-workers Succeeded, d-workers Waiting"},
	})
}
