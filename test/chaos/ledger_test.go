//go:build unix

package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/paddock/paddock/client/wire"
)

// stampLabel is the one label that callers set, named as plans name it.
const stampLabel = "labels.stamp"

// values are fields, and the label, by name.
type values map[string]string

// record is a config as the acknowledged writes say it must be. One caller owns it, and until the
// load ends no other goroutine reads more than its id.
type record struct {
	id           wire.ID
	generateName string
	acknowledged time.Time
	// revisions holds what each generation changed, oldest first.
	revisions []revision
	consents  []consent
	// deletionAsked is when the DELETE that was acknowledged was first sent.
	deletionAsked time.Time
}

type revision struct {
	asked   time.Time
	changes values
}

// consent is a plan that replaces machines, from the reply to a write that allowed it.
type consent struct {
	asked time.Time
	// whole means that the plan listed all of an object, so that any other field has its default.
	whole   bool
	changes values
	pools   []string
}

func (r *record) path() string { return "/machine-configs/" + r.id.String() }

func (r *record) deleted() bool { return !r.deletionAsked.IsZero() }

// at gives the values of a generation.
func (r *record) at(generation int) values {
	sum := values{}
	for _, revision := range r.revisions[:generation] {
		maps.Copy(sum, revision.changes)
	}
	return sum
}

func (r *record) desired() values { return r.at(len(r.revisions)) }

func valuesOf(changes []wire.Change) values {
	to := values{}
	for _, change := range changes {
		to[change.Field] = change.To.String()
	}
	return to
}

func (v values) includes(part values) bool {
	for name, want := range part {
		if got, present := v[name]; !present || got != want {
			return false
		}
	}
	return true
}

// ledger is what Paddock has acknowledged.
type ledger struct {
	tally tally
	// anchor is a config that no caller changes.
	anchor *record

	mu      sync.Mutex
	records []*record
	live    []wire.ID
	serial  int
}

// unique gives a number that no other value or key of the run holds.
func (l *ledger) unique() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.serial++
	return 100 + l.serial
}

func (l *ledger) add(r *record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.records, l.live = append(l.records, r), append(l.live, r.id)
}

func (l *ledger) retire(r *record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.live = slices.DeleteFunc(l.live, func(id wire.ID) bool { return id == r.id })
}

func (l *ledger) liveIDs() []wire.ID {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.live)
}

// tally counts things by name, for the report.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[name]++
}

func (t *tally) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(t.counts)) {
		parts = append(parts, fmt.Sprintf("%s %d", name, t.counts[name]))
	}
	return strings.Join(parts, "; ")
}
