package reconcile

import (
	"math/rand/v2"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/paddock/paddock/machineconfig"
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

	maxUnhurried   = 50000
	unhurriedChunk = 32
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
	unhurried          []item
}

func newQueue() *queue {
	return &queue{
		TypedDelayingInterface: workqueue.NewTypedDelayingQueue[item](),
		waiting:                map[item]int{}, refused: map[item]int{}, repairedRecentlyAt: map[item]time.Time{},
	}
}

func itemOf(id machineconfig.ID) item { return item{shelf{namespace: id.Namespace}, id.Name} }

func (q *queue) add(id machineconfig.ID)                          { q.Add(itemOf(id)) }
func (q *queue) addAfter(id machineconfig.ID, wait time.Duration) { q.AddAfter(itemOf(id), wait) }
func (q *queue) sweep(at shelf)                                   { q.Add(item{shelf: at}) }

// addWhenIdle keeps bookkeeping from competing with writes.
func (q *queue) addWhenIdle(id machineconfig.ID) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.unhurried) == maxUnhurried {
		q.add(id)
	} else {
		q.unhurried = append(q.unhurried, itemOf(id))
	}
}

// releaseIfIdle hands out a little of that work at a time, so that new work never waits behind much.
func (q *queue) releaseIfIdle() (more bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.Len() == 0 {
		count := min(len(q.unhurried), unhurriedChunk)
		for _, it := range q.unhurried[:count] {
			q.Add(it)
		}
		q.unhurried = q.unhurried[count:]
	}
	return len(q.unhurried) > 0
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
