package provision

import (
	"cmp"
	"reflect"
	"slices"
	"time"
)

// Pool is a deployment with its sets and machines. Its methods give a new Pool and leave it as it is.
type Pool struct {
	// Spec is the deployment's. Cluster API acts on it a little later.
	Spec  Spec
	Tally Tally

	acting    Spec
	changedAt time.Time // zero once Spec is acted on
	// counts are the deployment's status, and counted is the template that they take for up to date.
	counts      counts
	counted     *Template
	staleSince  time.Time // zero once they follow the machines again
	sets        []set     // oldest first
	named       uint64
	beingErased bool
}

// Tally is what has happened to a pool.
type Tally struct {
	// Created counts every machine, and Failed those that the cloud refused.
	Created, Failed int
	// Replaced counts machines that had joined and were deleted for having an old template.
	// Removed counts the others that had joined and were deleted, as by scaling down.
	Replaced, Removed int
	// Rolls counts changes of template, undos too.
	Rolls int
}

type set struct {
	name     string
	template *Template
	replicas int
	machines []machine // oldest first
}

func (s set) count(counts func(machine) bool) (n int) {
	for _, m := range s.machines {
		if counts(m) {
			n++
		}
	}
	return n
}

func (s set) available() int { return s.count(machine.available) }

type counts struct{ desired, replicas, upToDate, available int }

func (p Pool) clone() Pool {
	p.sets = slices.Clone(p.sets)
	for i := range p.sets {
		p.sets[i].machines = slices.Clone(p.sets[i].machines)
	}
	return p
}

// Equal reports whether nothing differs.
func (p Pool) Equal(other Pool) bool { return reflect.DeepEqual(p, other) }

// Running makes a pool whose machines have all joined.
func Running(spec Spec, now time.Time) Pool {
	p := Pool{Spec: spec, acting: spec}
	p.sets = []set{{name: p.nextName(spec.Deployment), template: spec.Template, replicas: spec.Quantity}}
	p.fill(&p.sets[0], now)
	for i := range p.sets[0].machines {
		m := &p.sets[0].machines[i]
		m.stage, m.health, m.healthSince = running, Well, now
	}
	p.recount()
	return p
}

// Unattended makes a pool that is never acted on. It has a template and a deployment, with no status.
func Unattended(spec Spec) Pool { return Pool{Spec: spec} }

// Rendered gives the pool with a new spec. The zero Pool is one that is yet to be made.
func (p Pool) Rendered(spec Spec, now time.Time) Pool {
	if !p.beingErased && reflect.DeepEqual(p.Spec, spec) {
		return p
	}
	if p.Spec.Template != nil && !p.Spec.Template.same(spec.Template) {
		p.Tally.Rolls++
	}
	p.Spec, p.beingErased, p.changedAt = spec, false, cmp.Or(p.changedAt, now)
	return p
}

// Erased gives the pool once its cluster no longer lists it.
func (p Pool) Erased() Pool {
	p.beingErased = true
	return p
}

// Gone reports whether the pool was erased and its last machine has followed.
func (p Pool) Gone() bool { return p.beingErased && len(p.sets) == 0 }

// Step makes the moves that are due. Call it again until nothing changes, and then at Due.
func (p Pool) Step(w World) Pool {
	p = p.clone()
	p.observe(w)
	for i := range p.sets {
		p.advance(&p.sets[i], w)
	}
	if p.beingErased {
		for i := range p.sets {
			p.sets[i].replicas = 0
		}
	} else if p.acting.Template != nil {
		p.resize(w.Version)
	}
	for i := range p.sets {
		p.fill(&p.sets[i], w.Now)
		p.thin(&p.sets[i])
	}
	p.pruneSets(w.Version)
	if p.staleSince.IsZero() {
		p.recount()
	}
	return p
}

// Due is when time alone next changes the pool, or zero if it is at rest.
func (p Pool) Due(times Times) (due time.Time) {
	for _, since := range []time.Time{p.changedAt, p.staleSince} {
		if !since.IsZero() {
			due = Earliest(due, since.Add(times.Render/2))
		}
	}
	for _, s := range p.sets {
		for _, m := range s.machines {
			due = Earliest(due, m.due(times))
		}
	}
	return due
}

// Earliest takes the zero time for never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// observe lets Cluster API catch up with the deployment, and its counts with Cluster API.
func (p *Pool) observe(w World) {
	passed := func(since time.Time) bool { return !since.IsZero() && w.Now.Sub(since) >= w.Times.Render/2 }
	if passed(p.staleSince) {
		p.staleSince = time.Time{}
	}
	if passed(p.changedAt) {
		if w.Version == V1Beta2 && p.acting.Template != nil && !p.acting.Template.same(p.Spec.Template) {
			p.staleSince = w.Now
		}
		p.acting, p.changedAt = p.Spec, time.Time{}
	}
}

func (p *Pool) advance(s *set, w World) {
	for i, m := range s.machines {
		if s.machines[i] = m.advance(w.signedIn(s.template.Values, m.credential), w); s.machines[i].stage == refused {
			p.Tally.Failed++
		}
	}
	s.machines = slices.DeleteFunc(s.machines, func(m machine) bool { return m.stage == gone })
}

// fill counts machines that are being deleted, so one is replaced only when it has gone.
func (p *Pool) fill(s *set, now time.Time) {
	for len(s.machines) < s.replicas {
		m := machine{name: p.nextName(s.name), credential: p.acting.Credential, since: now}
		// A driver machine usually has its Machine's name. Some differ, so that nobody relies on it.
		if m.driverName = m.name; len(m.name) == longestName {
			m.driverName = p.nextName(s.template.Name)
		}
		s.machines = append(s.machines, m)
		p.Tally.Created++
	}
}

func (p *Pool) thin(s *set) {
	excess := len(s.machines) - s.replicas
	for urgency := 2; urgency >= 0; urgency-- {
		for i := 0; i < len(s.machines) && excess > 0; i++ {
			if s.machines[i].urgency() == urgency {
				p.doom(s, &s.machines[i])
				excess--
			}
		}
	}
}

func (p *Pool) doom(s *set, m *machine) {
	switch {
	case m.doomed || !m.joined():
	case s.template.same(p.acting.Template) || p.beingErased:
		p.Tally.Removed++
	default:
		p.Tally.Replaced++
	}
	m.doomed = true
}

// pruneSets drops empty sets when a roll is complete. Through v1beta1 the newest of them is kept.
func (p *Pool) pruneSets(version Version) {
	if p.beingErased {
		p.sets = slices.DeleteFunc(p.sets, func(s set) bool { return len(s.machines) == 0 })
		return
	}
	if p.acting.Paused || !p.complete() {
		return
	}
	keep := 1
	if version == V1Beta1 {
		keep = 2
	}
	for len(p.sets) > keep {
		oldest := slices.IndexFunc(p.sets, func(s set) bool { return !s.template.same(p.acting.Template) })
		p.sets = slices.Delete(p.sets, oldest, oldest+1)
	}
}

func (p *Pool) recount() { p.counts, p.counted = p.census(), p.acting.Template }

func (p Pool) census() counts {
	c := counts{desired: p.acting.Quantity}
	for _, s := range p.sets {
		c.replicas += len(s.machines)
		c.available += s.available()
		if s.template.same(p.acting.Template) {
			c.upToDate += len(s.machines)
		}
	}
	return c
}

func (p Pool) complete() bool {
	n := p.acting.Quantity
	return p.census() == counts{n, n, n, n}
}

// Finished reports whether the pool has exactly the machines of this spec, all healthy, and says so.
func (p Pool) Finished(spec Spec) bool {
	return !p.beingErased && p.changedAt.IsZero() && p.staleSince.IsZero() && reflect.DeepEqual(p.Spec, spec) && p.complete()
}

// Updating reports whether a machine is coming or going.
func (p Pool) Updating() bool {
	return slices.ContainsFunc(p.sets, func(s set) bool {
		return s.count(func(m machine) bool { return m.stage != running || m.doomed }) > 0
	})
}

// Machine is the truth about one machine.
type Machine struct {
	Name string
	// Phase is Provisioning, Running, Deleting or, under v1beta1 and for a moment, Failed.
	Phase string
	// Health is empty until it has joined.
	Health   Health
	UpToDate bool
	// Hung is set on one that exists and will never join.
	Hung bool
	// Values are what its VM was made from. Readers share them and must not change them.
	Values Object
}

// Machines gives those that exist, set by set and oldest first.
func (p Pool) Machines(version Version) (all []Machine) {
	for _, s := range p.sets {
		for _, m := range s.machines {
			all = append(all, Machine{
				Name: m.name, Phase: m.phase(version), Health: m.health, Hung: m.fate.Outcome == Hang,
				UpToDate: s.template.same(p.Spec.Template), Values: s.template.Values,
			})
		}
	}
	return all
}

// WithHealth gives the pool after a node's health has changed. It is false if no such machine has joined.
func (p Pool) WithHealth(name string, health Health, now time.Time) (Pool, bool) {
	p = p.clone()
	_, m := p.find(name)
	if m == nil || !m.joined() {
		return p, false
	}
	if m.fate = (Rule{}); m.health != health {
		m.health, m.healthSince = health, now
	}
	return p, true
}

// Without gives the pool after someone has deleted a machine. It is false if there is no such machine.
func (p Pool) Without(name string) (Pool, bool) {
	p = p.clone()
	s, m := p.find(name)
	if m != nil {
		p.doom(s, m)
	}
	return p, m != nil
}

func (p *Pool) find(name string) (*set, *machine) {
	for i, s := range p.sets {
		if j := slices.IndexFunc(s.machines, func(m machine) bool { return m.name == name }); j >= 0 {
			return &p.sets[i], &s.machines[j]
		}
	}
	return nil, nil
}
