package fleet

import (
	"cmp"
	"maps"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

// standing is a pool's Evidence, measured against the values that its machines should have.
type standing struct {
	*Evidence
	// target is the part of the wanted values that reaches machines.
	target   drivers.Values
	rendered bool
	desired  int
	members  []*member
	// held means that the pause is Paddock's own, which is part of the roll. The deployment follows a moment later.
	held bool
}

type member struct {
	*Member
	upToDate bool
}

// outdated is false for a machine so young that its driver machine has yet to be seen.
func (m *member) outdated() bool { return !m.upToDate && (m.Values != nil || m.joined()) }

func survey(e *Evidence, v *Verdict) *standing {
	s := &standing{Evidence: e, target: e.reaching(e.Wanted), desired: e.Shape.Quantity}
	if e.Wanted == nil {
		s.target = e.reaching(e.Template)
	}
	switch deployment := e.Deployment; {
	case e.Shape.Removed:
		s.desired = 0
	case deployment == nil:
		s.rendered = e.Shape.Quantity == 0 // through Rancher 2.12, such a pool has no deployment
	default:
		// While the config holds other values than it is about to, Rancher may yet render those.
		s.rendered = e.Template != nil && same(s.target, e.reaching(e.Template)) && (e.Held == nil || same(s.target, e.reaching(e.Held)))
		// An autoscaler may resize the deployment itself, so quantity counts only until Rancher has passed it on.
		if v.Roll.Of == "" || deployment.Replicas == e.Shape.Quantity || v.Memory.Quantity == e.Shape.Quantity {
			s.desired, v.Memory.Quantity = deployment.Replicas, e.Shape.Quantity
		}
	}
	s.held = e.Shape.Paused && e.Shape.PausedBy != "" || v.Memory.Held && !e.Shape.Paused && e.Deployment != nil && e.Deployment.Paused
	for i := range e.Members {
		s.members = append(s.members, &member{&e.Members[i], s.current(e.Members[i].Origin)})
	}
	return s
}

// current reports whether a VM is as the config says. Cluster API goes by the template alone.
func (s *standing) current(origin Origin) bool {
	if s.rendered && s.Deployment != nil && origin.Template != "" {
		return origin.Template == s.Deployment.Template
	}
	return origin.Values != nil && origin.Driver.Kind == s.Driver.Kind && same(s.target, s.reaching(origin.Values))
}

func (s *standing) first(matches func(*member) bool) *member {
	if at := slices.IndexFunc(s.members, matches); at >= 0 {
		return s.members[at]
	}
	return nil
}

// complete reports whether the pool has just the machines that it should, healthy or not.
func (s *standing) complete() bool {
	return s.rendered && len(s.members) == s.desired && (s.Deployment == nil || s.Deployment.Replicas == s.desired) &&
		s.first(func(m *member) bool { return !m.upToDate || !m.joined() || m.deleting() }) == nil
}

func (s *standing) paused() bool {
	return !s.Shape.Removed && !s.held && (s.Shape.Paused || s.Deployment != nil && s.Deployment.Paused)
}

func (s *standing) longestDeleting() (longest *member) {
	for _, m := range s.members {
		if m.deleting() && (longest == nil || m.DeletingSince.Before(longest.DeletingSince)) {
			longest = m
		}
	}
	return longest
}

func (s *standing) undeletable() *FailedVM {
	for i, failed := range s.Failed {
		if failed.Reason == wire.ReasonDeleteFailed && s.first(func(m *member) bool { return m.Name == failed.Machine }) != nil {
			return &s.Failed[i]
		}
	}
	return nil
}

// counts leaves Failed to follow.
func (s *standing) counts() wire.MachineCounts {
	counts := wire.MachineCounts{Desired: s.desired}
	for _, m := range s.members {
		if m.ready() {
			counts.Ready++
		}
		switch {
		case m.outdated():
			counts.Outdated++
		case m.deleting():
		case m.joined():
			counts.UpToDate++
		default:
			counts.Starting++
		}
	}
	return counts
}

// machines gives the members as callers see them.
func (s *standing) machines() []wire.Machine {
	var machines []wire.Machine
	for _, m := range s.members {
		machine := wire.Machine{
			Name: m.Name, Phase: cmp.Or(m.Phase, "Pending"), Ready: m.ready(), UpToDate: m.upToDate, CreatedAt: m.CreatedAt,
			Node: m.Node, Differences: []wire.Difference{},
		}
		if m.deleting() {
			machine.Phase = "Deleting"
		}
		if !machine.Ready {
			machine.Message = m.Message
		}
		if m.Values != nil {
			machine.Image = m.Driver.ImageOf(m.Driver.Mask(m.Values, false))
		}
		if m.Values != nil && !m.upToDate {
			for _, name := range differing(s.target, s.reaching(m.Values)) {
				machine.Differences = append(machine.Differences, wire.Difference{
					Field: name, Config: s.Driver.MaskValue(name, s.Wanted[name]), Machine: m.Driver.MaskValue(name, m.Values[name]),
				})
			}
		}
		machines = append(machines, machine)
	}
	return machines
}

func (s *standing) variants() []Variant {
	var variants []Variant
	for _, m := range s.members {
		if m.Values == nil || !m.Created && !m.joined() {
			continue
		}
		masked := m.Driver.Mask(m.Values, false)
		at := slices.IndexFunc(variants, func(v Variant) bool { return maps.EqualFunc(v.Values, masked, drivers.Value.Equal) })
		if at < 0 {
			at, variants = len(variants), append(variants, Variant{Image: m.Driver.ImageOf(masked), Values: masked})
		}
		variants[at].Machines++
	}
	return variants
}
