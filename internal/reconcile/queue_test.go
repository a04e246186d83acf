package reconcile

import (
	"testing"

	"github.com/paddock/paddock/client/wire"
)

func TestAChangeDuringAPassGetsAnotherUnlessThePassSawIt(t *testing.T) {
	id := wire.ID{Namespace: "team", Name: "web"}
	for name, c := range map[string]struct {
		during func(*queue)
		seen   string
		again  int
	}{
		"nothing happened":         {func(*queue) {}, "5", 0},
		"the pass's own write":     {func(q *queue) { q.objectChanged(id, "6") }, "6", 0},
		"an edit after that write": {func(q *queue) { q.objectChanged(id, "6"); q.objectChanged(id, "7") }, "6", 1},
		"a pass that failed":       {func(q *queue) { q.objectChanged(id, "6") }, "", 1},
		"a caller's request too":   {func(q *queue) { q.objectChanged(id, "6"); q.add(id) }, "6", 1},
	} {
		q := newQueue()
		q.objectChanged(id, "5")
		taken := q.take(2)
		if len(taken) != 1 || taken[0].id() != id {
			t.Fatalf("%s: took %v", name, taken)
		}
		c.during(q)
		q.done(taken[0], c.seen)
		if q.Len() != c.again {
			t.Errorf("%s: %d passes follow, want %d", name, q.Len(), c.again)
		}
		q.ShutDown()
	}
}
