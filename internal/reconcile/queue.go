package reconcile

import (
	"math/rand/v2"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/paddock/paddock/client/wire"
)

const (
	firstRetry = 200 * time.Millisecond
	retryCap   = 5 * time.Second
	// The cap grows by this much for each waiting config, which bounds all their retries together.
	retrySpacing = 50 * time.Millisecond
	// What Rancher has refused will mostly be refused again.
	firstRefusedRetry = 10 * time.Second
	refusedRetryCap   = 10 * time.Minute
	// repairGap is the least time between two repairs or restores of one config.
	repairGap = time.Second
)

// item is a config to reconcile or, with no name, a shelf whose configs all are.
type item struct {
	shelf
	name string
}

// queue only makes things quick. What is due is in the database, so nothing is lost with it.
// It never hands one item to two workers at once.
type queue struct {
	workqueue.TypedDelayingInterface[item]

	mu                 sync.Mutex
	waiting, refused   map[item]int // failures in a row
	repairedRecentlyAt map[item]time.Time
	// taken has a key for each item that is being worked on, and the last version that the watch has
	// reported of its object since.
	taken map[item]string
}

func newQueue() *queue {
	return &queue{
		TypedDelayingInterface: workqueue.NewTypedDelayingQueue[item](),
		waiting:                map[item]int{}, refused: map[item]int{}, repairedRecentlyAt: map[item]time.Time{}, taken: map[item]string{},
	}
}

func itemOf(id wire.ID) item { return item{shelf{namespace: id.Namespace}, id.Name} }

func (it item) id() wire.ID { return wire.ID{Namespace: it.namespace, Name: it.name} }

func (q *queue) add(ids ...wire.ID) {
	for _, id := range ids {
		q.Add(itemOf(id))
	}
}

func (q *queue) addAfter(id wire.ID, wait time.Duration) { q.AddAfter(itemOf(id), wait) }
func (q *queue) sweep(at shelf)                          { q.Add(item{shelf: at}) }

// take waits for an item, and gives it with as many more as are ready, up to limit. It gives none once
// the queue is shut down. Only one goroutine may call it.
func (q *queue) take(limit int) (items []item) {
	for len(items) == 0 || len(items) < limit && q.Len() > 0 {
		it, closed := q.Get()
		if closed {
			break
		}
		q.mu.Lock()
		q.taken[it] = ""
		q.mu.Unlock()
		items = append(items, it)
	}
	return items
}

// objectChanged asks for a pass, unless one is under way that turns out to have seen the version. The
// watch reports Paddock's own writes too, often before their replies arrive.
func (q *queue) objectChanged(id wire.ID, version string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if _, taken := q.taken[itemOf(id)]; taken {
		q.taken[itemOf(id)] = version
	} else {
		q.add(id)
	}
}

// done ends the work on an item, which saw the given version of its object.
func (q *queue) done(it item, seen string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if reported := q.taken[it]; reported != "" && reported != seen {
		q.Add(it)
	}
	delete(q.taken, it)
	q.Done(it)
}

// backoff doubles from first up to limit, less up to a third at random.
func backoff(failures int, first, limit time.Duration) time.Duration {
	wait := min(first<<min(failures, 20), limit)
	return wait - rand.N(wait/3)
}

func (q *queue) retry(it item) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.AddAfter(it, backoff(q.waiting[it], firstRetry, max(retryCap, time.Duration(len(q.waiting))*retrySpacing)))
	q.waiting[it]++
}

func (q *queue) retryRefused(it item) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.AddAfter(it, backoff(q.refused[it], firstRefusedRetry, refusedRetryCap))
	q.refused[it]++
	delete(q.waiting, it)
}

// succeeded takes the success of a retry as a sign that the trouble is over for all that wait.
func (q *queue) succeeded(it item) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.refused, it)
	if _, retried := q.waiting[it]; retried {
		delete(q.waiting, it)
		for other := range q.waiting {
			q.Add(other)
		}
		clear(q.waiting)
	}
}

// parked forgets the failures of an item that now waits for its watch, which will wake it.
func (q *queue) parked(it item) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.waiting, it)
}

func (q *queue) repaired(it item) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.repairedRecentlyAt[it] = time.Now()
	q.AddAfter(it, repairGap)
}

// resting reports whether the item was repaired too recently to be repaired again.
func (q *queue) resting(it item) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if left := time.Until(q.repairedRecentlyAt[it].Add(repairGap)); left > 0 {
		q.AddAfter(it, left)
		return true
	}
	delete(q.repairedRecentlyAt, it)
	return false
}
