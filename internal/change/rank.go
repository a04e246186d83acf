package change

import (
	"cmp"
	"slices"

	"github.com/paddock/paddock/client/wire"
)

// rank orders the steps of a wave by what a bad value would cost, the least first.
type rank int

const (
	heldWorkers rank = iota // a pause keeps the old machines, even if the new one joins and sickens
	surgingWorkers
	otherWorkers // maxUnavailable takes machines away before any new one is proved
	idleWorkers  // no machine will show whether the values work
	surgingControl
	otherControl
	idleControl
)

func (r rank) control() bool { return r >= surgingControl }

func (r rank) idle() bool { return r == idleWorkers || r == idleControl }

func (r rank) losesFirst() bool { return r == otherWorkers || r == otherControl }

// safest gives the least rank of some steps.
func safest(steps []ranked) rank {
	least := idleControl
	for _, step := range steps {
		least = min(least, step.rank)
	}
	return least
}

// rankOf goes by the worst of the step's pools. size is the number of machines that it replaces.
func (w *World) rankOf(step *Step) (_ rank, size int) {
	if step.Pool != nil {
		return step.Pool.rank()
	}
	pools, unseen := w.poolsOf(step)
	control, surges, holds := false, len(unseen) == 0, step.MayHold
	for _, pool := range pools {
		size += pool.Size
		control = control || !pool.WorkersOnly()
		surges = surges && (pool.Size == 0 || pool.MaxUnavailable == 0 && pool.MaxSurge > 0)
		// Cluster API ends a roll, paused or not, once a pool has all its new machines.
		holds = holds && (pool.Size == 0 || pool.Size > pool.MaxSurge)
	}
	for _, use := range unseen {
		size += use.Machines
		control = control || slices.ContainsFunc(use.Roles, func(role wire.PoolRole) bool { return role != wire.PoolWorker })
	}
	r := surgingWorkers
	switch {
	case size == 0 || step.Dropped:
		r = idleWorkers
	case !surges:
		r = otherWorkers
	case holds && !control:
		r = heldWorkers
	}
	if control {
		r += surgingControl - surgingWorkers
	}
	return r, size
}

type ranked struct {
	*Step
	rank rank
	size int
}

// inOrder gives the steps in the order in which they may start. Those that are written have begun already.
func (w *World) inOrder(steps []*Step) []ranked {
	ordered := make([]ranked, len(steps))
	for i, step := range steps {
		ordered[i].Step = step
		ordered[i].rank, ordered[i].size = w.rankOf(step)
	}
	unwritten := func(step ranked) int {
		if step.Written {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(ordered, func(a, b ranked) int {
		return cmp.Or(unwritten(a)-unwritten(b), cmp.Compare(a.rank, b.rank), cmp.Compare(a.size, b.size))
	})
	return ordered
}
