package change

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// The model lets a seeded die interleave several changes with all that can befall them. PADDOCK_MODEL_SEEDS runs more seeds.
const (
	modelSeeds  = 50
	modelRounds = 120
	// endRounds bounds how long the changes may take to end once the faults are over.
	endRounds = 1500
)

var errNoEnd = errors.New("a change never ended")

func TestChangesKeepTheirPromisesAndEnd(t *testing.T) {
	t.Parallel()
	seeds := modelSeeds
	if more, err := strconv.Atoi(os.Getenv("PADDOCK_MODEL_SEEDS")); err == nil {
		seeds = more
	}
	tally := map[string]int{}
	for seed := range seeds {
		m := newModel(t, seed, lies{})
		if err := m.run(); err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, m.judge.transcript())
		}
		for what, n := range m.judge.tally {
			tally[what] += n
		}
	}
	t.Log(tally)
	for _, what := range []string{
		"Succeeded", "Undone", "Failed", "Stale", "exact undo", "pause", "resume", "retry", "skip", "cancel", "restore", "crash",
		"an outage", "a ban", "an image set by hand", "a direct write", "a new pool", "a pool removed", "a machine that sickens",
		"written: " + failing, "written: " + hanging, "written: " + sickening,
		"under a rule", "in a window after the clocks changed", "two changes at once", "a held canary that sickens",
	} {
		if tally[what] < seeds/10 {
			t.Errorf("%q came up only %d times in %d seeds, so the model hardly tried it", what, tally[what], seeds)
		}
	}
}

type model struct {
	*scene
	die   *rand.Rand
	names []string
	drawn int
}

// eves are the days before the clocks change, in Oslo and in New York.
var eves = []time.Time{
	time.Date(2027, 3, 13, 0, 0, 0, 0, time.UTC), time.Date(2027, 3, 27, 0, 0, 0, 0, time.UTC),
	time.Date(2027, 10, 30, 0, 0, 0, 0, time.UTC), time.Date(2027, 11, 6, 0, 0, 0, 0, time.UTC),
}

func oneOf[T any](die *rand.Rand, all ...T) T { return all[die.IntN(len(all))] }

func newModel(t *testing.T, seed int, lies lies) *model {
	m := &model{die: rand.New(rand.NewPCG(uint64(seed), 0))}
	pools := []string{"spare"}
	for _, cluster := range []string{"staging-1", "prod-1", "prod-2", "prod-3"} {
		for i, name := range []string{"workers", "batch", "etcd"} {
			if i == 0 || m.chance(3) {
				pools = append(pools, m.poolSpec(cluster, name))
			}
		}
	}
	for _, pool := range pools {
		m.names = append(m.names, configOf(pool))
	}
	m.scene = newScene(t, oneOf(m.die, eves...).Add(time.Duration(20*60+m.die.IntN(10*60))*time.Minute), pools...)
	if m.lies = lies; m.chance(3) {
		m.editInRancher(m.someConfig(), "image", "by-hand")
		m.wait(10 * time.Minute)
	}
	if !m.chance(3) {
		m.allowClusters()
	}
	for range m.die.IntN(3) {
		m.addRule()
	}
	return m
}

func (m *model) chance(oneIn int) bool { return m.die.IntN(oneIn) == 0 }
func (m *model) someConfig() string    { return oneOf(m.die, m.names...) }

func (m *model) poolSpec(cluster, name string) string {
	return fmt.Sprintf("%s/%s %d %s", cluster, name, oneOf(m.die, 0, 1, 2, 2, 2, 3), oneOf(m.die, "", "", "", "unavailable"))
}

func (m *model) run() error {
	if err := m.play(); err != nil {
		return err
	}
	return m.end()
}

// play lets the parts act in any order, or not at all, between the things that befall them.
func (m *model) play() error {
	m.proposeOne()
	for round := 0; round < modelRounds && m.judge.violation == nil; round++ {
		acts := []func(){m.reconcile, m.observe, m.look, m.look, m.tryErrands, m.tryErrands, m.decide}
		if m.chance(5) {
			acts = append(acts, m.befall)
		}
		if len(m.unfinished()) < 3 && m.chance(12) {
			acts = append(acts, m.proposeOne)
		}
		m.die.Shuffle(len(acts), func(a, b int) { acts[a], acts[b] = acts[b], acts[a] })
		for _, act := range acts[m.die.IntN(2):] {
			act()
		}
		if m.chance(10) {
			m.pauseARoll()
		}
		if m.away && m.chance(4) {
			m.judge.note("Rancher is back")
			m.setAway(false)
		}
		length := oneOf[time.Duration](m.die, 1, 1, 1, 2, 3, 8) * time.Minute
		if m.chance(8) && !m.wake.IsZero() {
			length = max(length, min(m.wake.Sub(m.db.now), 24*time.Hour)-oneOf(m.die, 0, time.Minute))
		}
		if m.away && m.chance(10) {
			length = 2 * time.Hour // a consent lapses
		}
		m.pass(length)
	}
	return m.judge.violation
}

func (m *model) look() {
	m.mayCrash()
	m.tick()
}

func (m *model) tryErrands() {
	if m.clusters != nil {
		m.mayCrash()
		m.clusters.loseReply = m.chance(8)
		m.runErrands()
	}
}

func (m *model) mayCrash() {
	if m.chance(5) {
		m.db.crash = oneOf(m.die, commitLost, answerLost, preparedTwice)
	}
}

// tolerate lets Paddock refuse a request, but not fail at it.
func (m *model) tolerate(err error) {
	if err != nil && core.AsError(err).Cause != nil {
		m.must(err)
	}
}

func (m *model) unfinished() (runs []Run) {
	for _, change := range m.db.changes {
		if !change.State.Finished() || change.Counts.UnderWay()+change.Owed > 0 {
			runs = append(runs, Run{*change, m.db.steps[change.ID]})
		}
	}
	return runs
}

func (m *model) proposeOne() {
	m.drawn++
	// Most keep clear of the others' configs, so that they run side by side.
	claims, _ := m.db.Claims(m.t.Context())
	overlaps, share := m.chance(5), oneOf(m.die, 2, 3, 10)
	chosen := slices.DeleteFunc(slices.Clone(m.names), func(name string) bool { return m.chance(share) || claims[configID(name)] != "" && !overlaps })
	var strategy, rest string
	if !m.chance(3) {
		strategy = fmt.Sprintf("maxConcurrent: %d, soak: %s, deadline: %s, maxFailedMachines: %d, onFailure: %s,", 1+m.die.IntN(2),
			oneOf(m.die, "0s", "2m", "10m"), oneOf(m.die, "10m", "30m"), 1+m.die.IntN(3), oneOf(m.die, "undo", "undo", "undo", "halt"))
	}
	if m.chance(2) {
		strategy += "waves: [{name: staging, clusterSelector: env=staging}, {name: prod, clusterSelector: env=prod, " + oneOf(m.die, "", "maxConcurrent: 1", "gate: manual") + "}]"
	}
	if m.chance(8) {
		rest = "notBefore: " + m.db.now.Add(20*time.Minute).Format(time.RFC3339) + ", "
	}
	image := fmt.Sprint(oneOf(m.die, "good", "good", "good", "good", failing, hanging, sickening, sickening), "-", m.drawn)
	body := asking("self in (none,"+strings.Join(append(chosen, "nothing"), ",")+")", image, rest+"strategy: {"+strategy+"}")
	by, options := operator, Options{Approve: true}
	if m.chance(4) {
		by, options = editor, Options{}
	}
	_, err := m.propose(by, body, options)
	m.tolerate(err)
}

// decide is what people do about a change: mostly what it is waiting for, and sometimes anything.
func (m *model) decide() {
	if len(m.db.changes) == 0 || !m.chance(3) {
		return
	}
	run := m.get(oneOf(m.die, m.db.changes...).ID)
	if unfinished := m.unfinished(); len(unfinished) > 0 && !m.chance(6) {
		run = oneOf(m.die, unfinished...)
	}
	stepCommand := oneOf(m.die, "retry", "skip") + " "
	switch inTheWay := slices.IndexFunc(run.Steps, awaitsDecision); {
	case m.chance(8):
		m.tolerate(m.command(operator, run.ID, oneOf(m.die, "pause", "pause", "resume", "cancel", fmt.Sprint(stepCommand, 1+m.die.IntN(len(run.Steps))))))
	case run.For == wire.WaitsForApproval && m.chance(10):
		m.tolerate(m.approve(admin, run.ID, Options{BreakGlass: "an emergency"}))
	case run.For == wire.WaitsForApproval:
		m.tolerate(m.approve(oneOf(m.die, callerOf("OPERATOR", wire.RoleOperator), second, third), run.ID, Options{}))
	case run.State != wire.ChangeRunning && m.chance(8):
		m.tolerate(m.undo(operator, run.ID, Options{Approve: m.chance(2)}))
	case run.State == wire.ChangePaused:
		m.tolerate(m.command(operator, run.ID, "resume"))
	case inTheWay >= 0:
		m.tolerate(m.command(operator, run.ID, fmt.Sprint(stepCommand, inTheWay+1)))
	}
}

func awaitsDecision(step Step) bool {
	return step.State == wire.StepFailed || step.State == wire.StepUndone || step.State == wire.StepStale
}

// addRule keeps one cluster's windows in one zone, so that they always leave an opening.
func (m *model) addRule() {
	window := func(zone string) []wire.Window {
		return []wire.Window{{Start: oneOf(m.die, "01:30", "02:30", "23:00"), Duration: oneOf(m.die, "45m", "3h", "6h"), TimeZone: zone}}
	}
	from := m.db.now.Add(time.Duration(m.die.IntN(40)) * time.Minute)
	rules := map[string]wire.RolloutRule{
		"oslo":     {ClusterSelector: "env=prod", Windows: window("Europe/Oslo")},
		"new-york": {ClusterSelector: "env=staging", Windows: window("America/New_York")},
		"freeze":   {Freezes: []wire.Freeze{{From: from.Format(time.RFC3339), Until: from.Add(time.Hour).Format(time.RFC3339)}}},
		"approval": {ClusterSelector: "env=prod", Approvals: 1 + m.die.IntN(2)},
	}
	name := oneOf(m.die, slices.Sorted(maps.Keys(rules))...)
	m.judge.note("the rule %s is %+v", name, rules[name])
	m.rule(name, rules[name])
}

func (m *model) befall() {
	config := m.someConfig()
	m.drawn++
	happenings := map[string]func(){
		"an outage":            func() { m.setAway(true) },
		"a new rule":           m.addRule,
		"a ban":                func() { m.banned[config] = true },
		"a restore":            m.restore,
		"an image set by hand": func() { m.editInRancher(config, "image", fmt.Sprint("by-hand-", m.drawn)) },
		"a size set by hand":   func() { m.editInRancher(config, "size", fmt.Sprint("by-hand-", m.drawn)) },
		"a direct write": func() {
			m.tolerate(m.patch(config, fmt.Sprintf("digitaloceanConfig: {%s: direct-%d}", oneOf(m.die, "image", "size"), m.drawn)))
		},
		"a suspension":          func() { m.tolerate(m.patch(config, "suspended: true")) },
		"the end of all faults": m.heal,
		"a new pool": func() {
			cluster := "prod-1"
			if config != "spare" {
				cluster = config[:strings.LastIndex(config, "-")]
			}
			m.addPool(m.poolSpec(cluster, fmt.Sprint("more", m.drawn)), config)
		},
	}
	if len(m.poolsOn(config)) > 0 {
		maps.Copy(happenings, map[string]func(){
			"a pool removed":     func() { m.removePool(m.pool(config)) },
			"a pause by hand":    func() { m.pool(config).paused = true },
			"an unpause by hand": func() { m.pool(config).paused = false },
			"a pool scaled":      func() { m.pool(config).quantity = m.die.IntN(4) },
			"VMs that fail":      func() { m.pool(config).flaky = 1 + m.die.IntN(2) },
			"a drain that hangs": func() { m.pool(config).undrainable = true },
			"a machine that sickens": func() {
				if machines := m.pool(config).machines; len(machines) > 0 {
					sick := oneOf(m.die, machines...)
					sick.sick = sick.joined
				}
			},
		})
	}
	name := oneOf(m.die, slices.Sorted(maps.Keys(happenings))...)
	if m.chance(6) {
		name = "the end of all faults"
	}
	m.judge.note("%s (%s)", name, config)
	m.judge.tally[name]++
	happenings[name]()
}

// pauseARoll is someone in Rancher who sees a pool's first new machine, and stops the roll.
func (m *model) pauseARoll() {
	for _, pool := range m.pools {
		if len(pool.machines) > pool.quantity && !pool.paused && pool.count(func(m *machine) bool { return m.set == pool.current && m.created }) == 0 {
			m.judge.note("a pause by hand (%s)", pool.config)
			m.disturb(pool.config)
			pool.paused = true
		}
	}
}

func (m *model) heal() {
	m.setAway(false)
	clear(m.banned)
	for _, pool := range m.pools {
		for _, machine := range pool.machines {
			if machine.sick {
				machine.sick = false
				m.disturb(pool.config)
			}
		}
		if pool.paused && pool.pausedBy == "" {
			m.disturb(pool.config)
			pool.paused = false
		}
		pool.flaky, pool.undrainable = 0, false
	}
	for _, config := range m.db.allConfigs() {
		if config.Spec.Suspended() {
			m.must(m.patch(config.ID.Name, "suspended: false"))
		}
	}
}

// end stops the faults, and makes each decision that is asked for: one retry, and then a skip. It cancels nothing.
func (m *model) end() error {
	m.judge.note("the faults are over")
	m.heal()
	m.cured = true
	retried := map[string]bool{}
	for range endRounds {
		unfinished := m.unfinished()
		if len(unfinished) == 0 || m.judge.violation != nil {
			if at := slices.IndexFunc(m.pools, func(pool *modelPool) bool { return pool.paused || pool.pausedBy != "" }); at >= 0 {
				m.judge.object(errPauseLeft, "in %s", m.pools[at].config)
			}
			return m.judge.violation
		}
		for _, run := range unfinished {
			switch inTheWay := slices.IndexFunc(run.Steps, awaitsDecision); {
			case run.For == wire.WaitsForApproval:
				m.tolerate(m.approve(second, run.ID, Options{}))
				m.tolerate(m.approve(third, run.ID, Options{}))
			case run.State == wire.ChangePaused:
				m.tolerate(m.command(operator, run.ID, "resume"))
			case run.State == wire.ChangeHalted && inTheWay >= 0:
				key, verb := fmt.Sprint(run.ID, inTheWay), "retry "
				if retried[key] {
					verb = "skip "
				}
				retried[key] = true
				m.tolerate(m.command(operator, run.ID, fmt.Sprint(verb, inTheWay+1)))
			}
		}
		m.minute(m.db.now.Add(6 * time.Hour))
	}
	return errNoEnd
}
