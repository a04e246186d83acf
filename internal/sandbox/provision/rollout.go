package provision

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// limits rounds percentages as Kubernetes does. If both came to zero, no roll could move.
func (s Spec) limits() (surge, unavailable int) {
	surge, _ = intstr.GetScaledValueFromIntOrPercent(&s.MaxSurge, s.Quantity, true)
	unavailable, _ = intstr.GetScaledValueFromIntOrPercent(&s.MaxUnavailable, s.Quantity, false)
	if surge == 0 && unavailable == 0 {
		unavailable = 1
	}
	return surge, min(unavailable, s.Quantity)
}

// resize is the deployment's controller: it says how many machines each set is to have. A set
// that has the template already is used again, with whatever machines it still has.
func (p *Pool) resize(version Version) {
	var current *set
	if i := slices.IndexFunc(p.sets, func(s set) bool { return s.template.same(p.acting.Template) }); i >= 0 {
		current = &p.sets[i]
	}
	if p.acting.Paused {
		// Cluster API 1.13 panics on a paused deployment whose template has no set.
		if current != nil || version == V1Beta1 && len(p.sets) > 0 {
			p.hold(current)
		}
		return
	}
	if current == nil {
		p.sets = append(p.sets, set{name: p.nextName(p.acting.Deployment), template: p.acting.Template})
		current = &p.sets[len(p.sets)-1]
	}
	p.grow(current)
	p.retire(current)
}

func (p *Pool) total(of func(set) int) (sum int) {
	for _, s := range p.sets {
		sum += of(s)
	}
	return sum
}

func replicas(s set) int { return s.replicas }

// grow fills the room under quantity plus surge. A machine that is being deleted takes up room.
func (p *Pool) grow(current *set) {
	surge, _ := p.acting.limits()
	room := p.acting.Quantity + surge - p.total(func(s set) int { return max(s.replicas, len(s.machines)) })
	current.replicas = min(current.replicas+max(room, 0), p.acting.Quantity)
}

// retire shrinks the other sets: by machines that are of no use, and then by those to spare. Each
// unready machine of the current set is held against both, which is what can stall an undo.
func (p *Pool) retire(current *set) {
	_, unavailable := p.acting.limits()
	needed := p.acting.Quantity - unavailable
	serving := func(s set) int { return min(s.available(), s.replicas) }
	slack := p.total(replicas) - needed - (current.replicas - serving(*current))
	if slack <= 0 {
		return
	}
	p.shrinkOthers(current, slack, func(s set) int { return s.replicas - serving(s) })
	p.shrinkOthers(current, p.total(serving)-needed, replicas)
}

// shrinkOthers takes up to budget from the other sets, oldest first, and no more from each than its share.
func (p *Pool) shrinkOthers(current *set, budget int, share func(set) int) {
	for i := range p.sets {
		if s := &p.sets[i]; s != current && budget > 0 {
			cut := min(budget, share(*s))
			s.replicas, budget = s.replicas-cut, budget-cut
		}
	}
}

// hold sizes the sets of a paused deployment. The current one is nil if the template has none.
func (p *Pool) hold(current *set) {
	quantity := p.acting.Quantity
	largest, active := &p.sets[len(p.sets)-1], 0
	if current != nil {
		largest = current
	}
	for i := range p.sets {
		if p.sets[i].replicas > 0 {
			active++
		}
		if p.sets[i].replicas > largest.replicas {
			largest = &p.sets[i]
		}
	}
	switch surge, _ := p.acting.limits(); {
	case active <= 1:
		largest.replicas = quantity
	case current != nil && current.replicas == quantity && current.available() == quantity:
		p.shrinkOthers(current, p.total(replicas), replicas)
	default:
		largest.replicas = max(largest.replicas+quantity+surge-p.total(replicas), 0)
	}
}
