package change

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/fleet"
)

// The name of an image begins with what becomes of its VMs. Any other works.
const (
	failing   = "fails"
	hanging   = "hangs"
	sickening = "sickens"

	sickensAfter = 4 * time.Minute
)

func neverReady(image string) bool {
	return strings.HasPrefix(image, failing) || strings.HasPrefix(image, hanging)
}

// object is a config as Rancher holds it. Equal values give the same template.
type object struct {
	values   drivers.Values
	template string
}

func newObject(values drivers.Values) object {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !values[name].IsEmpty() {
			parts = append(parts, name+"="+values[name].String())
		}
	}
	return object{values, strings.Join(parts, " ")}
}

func (o object) image() string { return o.values["image"].String() }

func (o object) with(name string, value drivers.Value) object {
	values := maps.Clone(o.values)
	values[name] = value
	return newObject(values)
}

// modelPool is a MachineDeployment with Cluster API's rolling update, on a cloud that takes a minute for each thing.
type modelPool struct {
	cluster, name, config string
	role                  wire.PoolRole
	quantity, unavailable int
	// pausedBy is Paddock's mark.
	paused   bool
	pausedBy string

	current  *machineSet
	sets     []*machineSet
	machines []*machine
	made     int
	failures []fleet.FailedVM
	// flaky is how many VMs will fail whatever their image, and undrainable keeps joined machines from going.
	flaky       int
	undrainable bool
	// lost counts the ready machines that were deleted although that left too few.
	lost int

	// moved means that the observer has something to look at. steadySince is when it first could have seen
	// every machine ready on steadyOn, without a gap.
	moved       bool
	steadySince time.Time
	steadyOn    object
}

type machineSet struct {
	object
	replicas int
}

type machine struct {
	name                            string
	set                             *machineSet
	since                           time.Time
	created, joined, sick, deleting bool
}

func (m *machine) ready() bool { return m.joined && !m.sick && !m.deleting }

func (p *modelPool) count(matches func(*machine) bool) (n int) {
	for _, m := range p.machines {
		if matches(m) {
			n++
		}
	}
	return n
}

func (p *modelPool) whole() bool {
	return len(p.machines) == p.quantity && p.count(func(m *machine) bool { return m.ready() && m.set == p.current }) == p.quantity
}

// fill gives the pool all its machines at once.
func (p *modelPool) fill(from object, now time.Time) {
	p.move(from, now, false)
	for _, m := range p.machines {
		m.created, m.joined = true, true
	}
}

// move lets the cloud and the controllers act once. A cloud that is cured makes good machines of any image.
func (p *modelPool) move(from object, now time.Time, cured bool) {
	if p.current != nil && p.current.template == from.template && p.whole() && (cured || !strings.HasPrefix(from.image(), sickening)) {
		p.current.replicas = p.quantity
		return
	}
	at := slices.IndexFunc(p.sets, func(set *machineSet) bool { return set.template == from.template })
	if at < 0 {
		at, p.sets = len(p.sets), append(p.sets, &machineSet{object: from})
	}
	p.current, p.moved = p.sets[at], true
	p.machines = slices.DeleteFunc(p.machines, func(m *machine) bool { return m.deleting && now.After(m.since) && (!p.undrainable || !m.joined) })
	for _, m := range p.machines {
		if !m.deleting && now.After(m.since) {
			p.age(m, now, cured)
		}
	}
	if p.paused {
		p.hold()
	} else {
		p.resize()
	}
	for _, set := range p.sets {
		p.keep(set, now)
	}
}

func (p *modelPool) age(m *machine, now time.Time, cured bool) {
	is := func(fate string) bool { return !cured && strings.HasPrefix(m.set.image(), fate) }
	switch {
	case !m.created && (is(failing) || p.flaky > 0):
		m.deleting, m.since, p.flaky = true, now, max(0, p.flaky-1)
		p.failures = append(p.failures, fleet.FailedVM{UID: m.name, Origin: m.origin(), Failure: wire.Failure{
			Time: now, Machine: m.name, Reason: wire.ReasonCreateFailed, Message: "422 You specified an invalid image",
		}})
	case !m.created:
		m.created, m.since = true, now
	case !m.joined && !is(hanging):
		m.joined, m.since = true, now
	case m.joined && is(sickening) && now.Sub(m.since) >= sickensAfter:
		m.sick = true
	}
}

// resize surges by one. It takes from the old sets what maxUnavailable allows, their unready machines first.
func (p *modelPool) resize() {
	readyIn := func(set *machineSet) int { return p.count(func(m *machine) bool { return m.set == set && m.ready() }) }
	wanted, occupied := 0, 0
	p.current.replicas = min(p.current.replicas, p.quantity)
	for _, set := range p.sets {
		wanted, occupied = wanted+set.replicas, occupied+max(set.replicas, p.count(func(m *machine) bool { return m.set == set }))
	}
	more := max(0, min(p.quantity+1-occupied, p.quantity-p.current.replicas))
	p.current.replicas += more
	spare := wanted + more - (p.quantity - p.unavailable) - max(0, p.current.replicas-readyIn(p.current))
	for _, keep := range []func(*machineSet) int{readyIn, func(*machineSet) int { return 0 }} {
		for _, set := range p.sets {
			if fewer := min(spare, set.replicas-keep(set)); set != p.current && fewer > 0 {
				set.replicas, spare = set.replicas-fewer, spare-fewer
			}
		}
	}
}

// hold sizes the sets of a paused pool. Even then, a roll ends once the current set is full and ready.
func (p *modelPool) hold() {
	active := slices.DeleteFunc(slices.Clone(p.sets), func(set *machineSet) bool { return set.replicas == 0 })
	switch {
	case len(active) == 1:
		active[0].replicas = p.quantity
	case p.current.replicas == p.quantity && p.count(func(m *machine) bool { return m.set == p.current && m.ready() }) == p.quantity:
		for _, set := range active {
			set.replicas = 0
		}
		p.current.replicas = p.quantity
	}
}

// keep brings a set to its number of machines.
func (p *modelPool) keep(set *machineSet, now time.Time) {
	has := p.count(func(m *machine) bool { return m.set == set && !m.deleting })
	for ; has < set.replicas; has++ {
		p.made++
		p.machines = append(p.machines, &machine{name: fmt.Sprintf("%s-%s-%d", p.cluster, p.name, p.made), set: set, since: now})
	}
	for _, ready := range []bool{false, true} {
		for _, m := range p.machines {
			if has > set.replicas && m.set == set && !m.deleting && m.ready() == ready {
				if m.deleting, m.since, has = true, now, has-1; ready && p.count((*machine).ready) < p.quantity {
					p.lost++
				}
			}
		}
	}
}

func (m *machine) origin() fleet.Origin {
	return fleet.Origin{Template: m.set.template, Driver: ocean, Values: m.set.values}
}

func (m *machine) member() fleet.Member {
	member := fleet.Member{Machine: fleet.Machine{Name: m.name, UID: m.name, NodeHealthy: m.joined && !m.sick}, Origin: m.origin(), Created: m.created}
	if m.joined {
		member.Node = m.name
	}
	if m.deleting {
		member.DeletingSince = m.since
	}
	return member
}

// These are the outcomes of Cluster API's own controllers, with three machines.
func TestModelledMachinesEndAsRealOnesDo(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, image                 string
		unavailable                 int
		oneUnready                  bool
		pauseAfter, undoAfter, kept int
		stalls                      bool
	}{
		{name: "a healthy roll", image: "good", kept: 0},
		{name: "VMs fail, undo", image: failing, undoAfter: 9, kept: 3},
		{name: "a VM never joins, undo", image: hanging, undoAfter: 9, kept: 3},
		{name: "one joins, undo", image: "good", undoAfter: 3, kept: 2},
		{name: "maxUnavailable 1, VMs fail, undo", image: failing, unavailable: 1, undoAfter: 9, kept: 2},
		{name: "one original unready, undo", image: failing, oneUnready: true, undoAfter: 9, kept: 3, stalls: true},
		{name: "one original unready, a healthy roll", image: "good", oneUnready: true, kept: 0},
		{name: "paused while the first VM boots; it sickens, undo", image: sickening, pauseAfter: 1, undoAfter: 9, kept: 3},
	} {
		pool, old := &modelPool{quantity: 3, unavailable: c.unavailable}, newObject(drivers.Values{"image": drivers.Text("old")})
		pool.fill(old, monday)
		originals := slices.Clone(pool.machines)
		originals[1].sick = c.oneUnready
		for minute := 1; minute <= 30; minute++ {
			from := old.with("image", drivers.Text(c.image))
			if c.undoAfter > 0 && minute > c.undoAfter {
				from = old
			}
			pool.paused = c.pauseAfter > 0 && minute > c.pauseAfter
			pool.move(from, monday.Add(time.Duration(minute)*time.Minute), false)
		}
		kept, stalls := pool.count(func(m *machine) bool { return slices.Contains(originals, m) }), len(pool.machines) > 3
		if kept != c.kept || stalls != c.stalls || pool.whole() == c.stalls {
			t.Errorf("%s: kept %d originals and stalls is %t, want %d and %t", c.name, kept, stalls, c.kept, c.stalls)
		}
	}
}
