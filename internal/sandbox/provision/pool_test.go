package provision

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// trial runs one pool of three machines on a clock of its own. The image "good" is what they
// start with, and an image that is named after an Outcome has it.
type trial struct {
	*testing.T
	pool      Pool
	world     World
	originals []string
	// check sees every state that the pool passes through.
	check func()
}

func image(name string) *Template {
	return &Template{Name: "prod-workers-" + name, Config: ConfigRef{Kind: "ExamplecloudConfig"}, Values: Object{"image": name}}
}

func newTrial(t *testing.T, version Version) *trial {
	r := &trial{T: t, check: func() {}, world: World{
		Version: version, Now: time.Unix(1e9, 0), Times: Times{Render: 2 * time.Second, Boot: time.Minute, Sicken: 10 * time.Minute},
	}}
	for _, outcome := range []Outcome{Refuse, Hang, Sicken, FailDeletion} {
		r.world.Rules = append(r.world.Rules, Rule{Field: "image", Value: string(outcome), Outcome: outcome})
	}
	r.pool = Running(Spec{
		Deployment: "prod-workers", Template: image("good"), Quantity: 3, MaxSurge: intstr.FromInt32(1), Labels: map[string]string{},
	}, r.world.Now)
	r.originals = r.running()
	return r
}

func (r *trial) edit(change func(*Spec)) {
	spec := r.pool.Spec
	change(&spec)
	r.pool = r.pool.Rendered(spec, r.world.Now)
}

func (r *trial) roll(to string) { r.edit(func(s *Spec) { s.Template = image(to) }) }
func (r *trial) pause(on bool)  { r.edit(func(s *Spec) { s.Paused = on }) }
func (r *trial) allowOneDown()  { r.edit(func(s *Spec) { s.MaxUnavailable = intstr.FromInt32(1) }) }

func (r *trial) setHealth(name string, health Health) {
	var found bool
	if r.pool, found = r.pool.WithHealth(name, health, r.world.Now); !found {
		r.Fatalf("%s has not joined", name)
	}
}

// runUntil stops at the first state that meets the condition, or after a day.
func (r *trial) runUntil(condition func() bool) (met bool) {
	for end := r.world.Now.Add(24 * time.Hour); !condition(); r.check() {
		if next := r.pool.Step(r.world); !next.Equal(r.pool) {
			r.pool = next
		} else if due := r.pool.Due(r.world.Times); due.IsZero() || due.After(end) {
			return false
		} else {
			r.world.Now = due
		}
	}
	return true
}

func (r *trial) run() { r.runUntil(func() bool { return false }) }

func (r *trial) reach(what string, condition func() bool) {
	r.Helper()
	if !r.runUntil(condition) {
		r.Fatalf("never saw %s: %+v", what, r.pool.Machines(r.world.Version))
	}
}

func (r *trial) running() (names []string) {
	for _, m := range r.pool.Machines(r.world.Version) {
		if m.Phase == "Running" {
			names = append(names, m.Name)
		}
	}
	return names
}

func (r *trial) kept() int {
	return len(slices.DeleteFunc(r.running(), func(name string) bool { return !slices.Contains(r.originals, name) }))
}

func (r *trial) want(what string, got, want any) {
	r.Helper()
	if got != want {
		r.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (r *trial) keepsRetrying() {
	r.Helper()
	failed := r.pool.Tally.Failed
	r.reach("more failures", func() bool { return r.pool.Tally.Failed >= failed+3 })
}

func (r *trial) holdCanary(image string) {
	r.roll(image)
	r.reach("a new machine", func() bool { return r.pool.Tally.Created == 4 })
	r.pause(true)
	r.run()
	r.want("running beside the canary", len(r.running()), 4)
}

func (r *trial) stallUndo() {
	r.roll("refuse")
	r.keepsRetrying()
	r.setHealth(r.originals[0], Sick)
	r.roll("good")
	r.keepsRetrying()
}

// Through "the canary is released", these are the outcomes of Cluster API 1.13's own controllers.
func TestRollsEndAsClusterAPIEndsThem(t *testing.T) {
	for name, test := range map[string]struct {
		steps    func(*trial)
		kept     int
		finished bool
	}{
		"a healthy roll": {func(r *trial) {
			r.roll("new")
			r.run()
			r.want("tally", r.pool.Tally, Tally{Created: 6, Replaced: 3, Rolls: 1})
		}, 0, true},
		"VMs fail, undo": {func(r *trial) { r.roll("refuse"); r.keepsRetrying(); r.roll("good") }, 3, true},
		"a VM never joins, undo": {func(r *trial) {
			r.roll("hang")
			r.run()
			r.want("created", r.pool.Tally.Created, 4)
			r.roll("good")
		}, 3, true},
		"one joins, undo": {func(r *trial) {
			r.roll("new")
			r.reach("its predecessor go", func() bool { return r.kept() == 2 })
			r.roll("good")
		}, 2, true},
		"maxUnavailable 1, VMs fail, undo": {func(r *trial) {
			r.allowOneDown()
			r.roll("refuse")
			r.reach("one deleted", func() bool { return r.kept() == 2 })
			r.want("failures by then", r.pool.Tally.Failed, 0)
			r.keepsRetrying()
			r.roll("good")
		}, 2, true},
		"one original unready, undo":         {func(r *trial) { r.stallUndo() }, 3, false},
		"one original unready, undo, paused": {func(r *trial) { r.stallUndo(); r.pause(true); r.keepsRetrying() }, 3, false},
		"one original unready, healthy roll": {func(r *trial) {
			r.setHealth(r.originals[1], Sick)
			r.roll("new")
			r.reach("one go", func() bool { return r.kept() == 2 })
			r.want("the sick one runs", slices.Contains(r.running(), r.originals[1]), false)
			r.want("running by then", len(r.running()), 3)
		}, 0, true},
		"paused, then changed": {func(r *trial) {
			r.pause(true)
			r.run()
			r.roll("new")
			r.edit(func(s *Spec) { s.Quantity = 5 })
			r.run()
			// Older releases scale from the old template.
			r.want("created", r.pool.Tally.Created, map[Version]int{V1Beta2: 3, V1Beta1: 5}[r.world.Version])
		}, 3, false},
		"paused while failing, undo": {func(r *trial) {
			r.roll("refuse")
			r.keepsRetrying()
			r.pause(true)
			r.keepsRetrying()
			r.roll("good")
		}, 3, true},
		"the canary sickens, undo": {func(r *trial) { r.holdCanary("sicken"); r.roll("good") }, 3, true},
		"the canary is released":   {func(r *trial) { r.holdCanary("new"); r.pause(false) }, 0, true},

		"healing ends a stalled undo":   {func(r *trial) { r.stallUndo(); r.setHealth(r.originals[0], Well) }, 3, true},
		"replacing ends a stalled undo": {func(r *trial) { r.stallUndo(); r.pool, _ = r.pool.Without(r.originals[0]) }, 2, true},
		"maxUnavailable ends a stalled undo": {func(r *trial) {
			r.stallUndo()
			r.allowOneDown()
			r.run()
			r.want("machines", r.pool.census().replicas, 3)
		}, 3, false},
		"undo after the end is a second roll":  {func(r *trial) { r.roll("new"); r.run(); r.roll("good") }, 0, true},
		"an image that sickens costs machines": {func(r *trial) { r.roll("sicken") }, 0, false},
		"a failed deletion holds the surge slot": {func(r *trial) {
			r.world.Rules = append(r.world.Rules, Rule{Field: "image", Value: "good", Outcome: FailDeletion})
			r.roll("new")
			r.run()
			r.want("created", r.pool.Tally.Created, 4)
			r.world.Rules = nil
		}, 0, true},
		"scaling down takes the sick, then the oldest, and not the dead": {func(r *trial) {
			r.setHealth(r.originals[1], Dead)
			r.setHealth(r.originals[2], Sick)
			r.edit(func(s *Spec) { s.Quantity = 1 })
			r.run()
			r.want("left", strings.Join(r.running(), " "), r.originals[1])
			r.want("tally", r.pool.Tally, Tally{Created: 3, Removed: 2})
		}, 1, false},
		"a removed pool loses all its machines together": {func(r *trial) {
			r.pool = r.pool.Erased().Step(r.world)
			r.want("running", len(r.running()), 0)
			r.reach("it go", func() bool { return r.pool.Gone() })
		}, 0, false},
	} {
		for _, version := range []Version{V1Beta2, V1Beta1} {
			t.Run(name+"/"+string(version), func(t *testing.T) {
				r := newTrial(t, version)
				test.steps(r)
				r.run()
				r.want("originals kept", r.kept(), test.kept)
				r.want("finished", r.pool.Finished(r.pool.Spec), test.finished)
				if test.finished {
					r.want("at rest", r.pool.Due(r.world.Times).IsZero(), true)
				}
			})
		}
	}
}

func TestCountsStayGreenForAWhileAfterAChange(t *testing.T) {
	for version, want := range map[Version]string{V1Beta2: "old 3/3 1/4 2/4 3/4 3/3", V1Beta1: "old 1/4 2/4 3/4 3/3"} {
		r := newTrial(t, version)
		r.roll("new")
		var seen []string
		r.runUntil(func() bool {
			status := r.pool.Documents(version)[1].Status
			shown := "old"
			if status != nil {
				upToDate := status[map[Version]string{V1Beta2: "upToDateReplicas", V1Beta1: "updatedReplicas"}[version]]
				shown = strconv.Itoa(upToDate.(int)) + "/" + strconv.Itoa(status["replicas"].(int))
			}
			seen = append(seen, shown)
			return false
		})
		r.want(string(version), strings.Join(slices.Compact(seen), " "), want)
	}
}

func TestAnyRollKeepsToItsLimitsAndAGoodImageEndsIt(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		r := newTrial(t, []Version{V1Beta2, V1Beta1}[seed%2])
		limits := []string{"0", "1", "2", "50%"}
		r.edit(func(s *Spec) {
			s.Quantity = 1 + random.IntN(6)
			s.MaxSurge, s.MaxUnavailable = intstr.Parse(limits[random.IntN(4)]), intstr.Parse(limits[random.IntN(4)])
		})
		r.run()
		surge, unavailable := r.pool.Spec.limits()
		r.check = func() {
			if c := r.pool.census(); c.replicas > c.desired+surge || c.available < c.desired-unavailable {
				t.Fatalf("seed %d: %+v with a surge of %d and %d unavailable", seed, c, surge, unavailable)
			}
		}
		for range 6 {
			r.roll([]string{"good", "new", "refuse", "hang"}[random.IntN(4)])
			steps := random.IntN(40)
			r.runUntil(func() bool { steps--; return steps < 0 })
		}
		r.roll("last")
		r.reach("the end with seed "+strconv.FormatUint(seed, 10), func() bool { return r.pool.Finished(r.pool.Spec) })
	}
}
