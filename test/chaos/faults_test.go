//go:build unix

package chaos

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

// target is what a fault breaks. Faults on different targets may overlap. They are healed in this
// order, since a replica cannot start without its database.
type target int

const (
	theDatabase target = iota
	aReplica
	rancherItself
	theWatches
	theSubscriber
	targets
)

type faultKind struct {
	name   string
	target target
	pace   pace
	begin  func(w *world, dice *rand.Rand) (heal func())
}

// pace says how long a fault takes.
type pace struct {
	// least is how long it lasts at the least.
	least time.Duration
	// slow means that a lease has to run out, so that a long run deals it less often.
	slow bool
}

var (
	brief    = pace{}
	takeover = pace{slow: true}
	// pastTheLease is long enough for the other replica to take over and do some work.
	pastTheLease = pace{8 * time.Second, true}
)

// restoreFault goes back to a backup that is some seconds old. Nobody tells Paddock.
var restoreFault = faultKind{"restore a backup", theDatabase, pace{2 * time.Second, true}, func(w *world, _ *rand.Rand) func() {
	restore := testenv.Dump(w.t, w.postgres.URL)
	return func() {
		for _, replica := range w.replicas {
			replica.Kill()
		}
		restore(w.postgres.URL, "--clean", "--single-transaction")
		w.witness.noteRestore()
		w.mark("restored")
		for _, replica := range w.replicas {
			replica.Restart()
		}
	}
}}

var faultKinds = []faultKind{
	{"kill the leader", aReplica, takeover, onReplica(true, kill)},
	{"kill the follower", aReplica, brief, onReplica(false, kill)},
	{"terminate the leader", aReplica, brief, onReplica(true, terminate)},
	{"pause the leader", aReplica, brief, onReplica(true, pause)},
	{"pause the leader past its lease", aReplica, pastTheLease, onReplica(true, pause)},
	{"pause the follower", aReplica, brief, onReplica(false, pause)},
	{"restart PostgreSQL", theDatabase, brief, func(w *world, _ *rand.Rand) func() { w.postgres.Stop(); return w.postgres.Start }},
	{"crash PostgreSQL", theDatabase, brief, func(w *world, _ *rand.Rand) func() { w.postgres.Crash(); return w.postgres.Start }},
	{"Rancher fails", rancherItself, brief, misbehave(sandbox.Down, sandbox.ServerError)},
	{"Rancher refuses", rancherItself, brief, misbehave(sandbox.Unauthorized, sandbox.Forbidden, sandbox.PageNotFound)},
	{"Rancher throttles", rancherItself, brief, misbehave(sandbox.Throttle)},
	{"Rancher stalls", rancherItself, brief, func(w *world, dice *rand.Rand) func() {
		thaw, heal := w.witness.freeze(), misbehave(sandbox.Stall)(w, dice)
		return func() { heal(); thaw() }
	}},
	{"Rancher loses replies", rancherItself, brief, func(w *world, _ *rand.Rand) func() { return raise(&w.witness.loseReplies) }},
	{"Rancher hangs up after writes", rancherItself, brief, func(w *world, _ *rand.Rand) func() { return raise(&w.witness.hangUp) }},
	{"watches are cut", theWatches, brief, func(w *world, _ *rand.Rand) func() { w.rancher.CutWatches(); return w.rancher.CutWatches }},
	{"watches lag", theWatches, brief, lag},
	{"watches lag and expire", theWatches, brief, func(w *world, dice *rand.Rand) func() {
		release := lag(w, dice)
		return func() { w.expireWatches(); release() }
	}},
	{"the subscriber fails", theSubscriber, brief, func(w *world, _ *rand.Rand) func() { return raise(&w.subscriber.failing) }},
}

func kill(_ *world, replica *apptest.Process) func() { replica.Kill(); return replica.Restart }
func terminate(_ *world, replica *apptest.Process) func() {
	replica.Terminate()
	return replica.Restart
}

func pause(w *world, replica *apptest.Process) func() {
	thaw := w.witness.freeze()
	replica.Pause()
	return func() { replica.Resume(); thaw() }
}

func onReplica(leader bool, do func(*world, *apptest.Process) func()) func(*world, *rand.Rand) func() {
	return func(w *world, _ *rand.Rand) func() {
		if leads(w.replicas[0]) == leader {
			return do(w, w.replicas[0])
		}
		return do(w, w.replicas[1])
	}
}

func misbehave(ways ...sandbox.Fault) func(*world, *rand.Rand) func() {
	return func(w *world, dice *rand.Rand) func() {
		w.rancher.SetFault(pick(dice, ways))
		return func() { w.rancher.SetFault(sandbox.Healthy) }
	}
}

func lag(w *world, _ *rand.Rand) func() {
	release, lower := w.rancher.HoldWatches(), raise(&w.watchesLag)
	return func() { lower(); release() }
}

func raise(flag *atomic.Bool) (lower func()) {
	flag.Store(true)
	return func() { flag.Store(false) }
}

func (w *world) expireWatches() {
	if err := w.rancher.ExpireWatches(); err != nil {
		w.t.Fatal(err)
	}
}

// shuffled gives a deck that holds each kind once. Only the first of every four has the slow kinds.
func shuffled(dice *rand.Rand, kinds []faultKind, decksSoFar int) []faultKind {
	deck := slices.DeleteFunc(slices.Clone(kinds), func(kind faultKind) bool { return kind.pace.slow && decksSoFar%4 != 0 })
	dice.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	return deck
}

// inflict deals the faults, and ends with all of them healed.
func (w *world) inflict(dice *rand.Rand, kinds []faultKind, count int) {
	var open [targets]func()
	healAll := func() {
		for at, heal := range open {
			if open[at] = nil; heal != nil {
				heal()
			}
		}
		w.mark("faults healed")
		// Faults that meet no reconciler would prove little.
		w.awaitLeader()
		time.Sleep(between(dice, 0, 400*time.Millisecond))
	}

	var dealt tally
	var deck []faultKind
	for decks := 0; len(deck) < count; decks++ {
		deck = append(deck, shuffled(dice, kinds, decks)...)
	}
	began := time.Now()
	for done, kind := range deck[:count] {
		if w.t.Failed() {
			count = done
			break
		}
		if overlaps := dice.IntN(3) == 0; !overlaps || open[kind.target] != nil {
			healAll()
		}
		dealt.add(kind.name)
		w.mark("fault: " + kind.name)
		open[kind.target] = kind.begin(w, dice)
		time.Sleep(kind.pace.least + between(dice, 200*time.Millisecond, 900*time.Millisecond))
	}
	healAll()
	w.t.Logf("%d faults in %s: %s", count, time.Since(began).Round(time.Second), &dealt)
}

func (w *world) awaitLeader() {
	testenv.Eventually(w.t, "a replica to lead", func() bool {
		for _, replica := range w.replicas {
			if !replica.Running() {
				w.t.Fatalf("%s ended by itself", replica.URL)
			}
		}
		return slices.ContainsFunc(w.replicas, leads)
	})
}

func leads(replica *apptest.Process) bool {
	ctx, cancel := context.WithTimeout(replica.T.Context(), 5*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, replica.URL+"/metrics", nil)
	if err != nil {
		return false
	}
	request.Header.Set("Authorization", "Bearer "+replica.Token)
	response, err := apptest.HTTP.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	metrics, _ := io.ReadAll(response.Body)
	return bytes.Contains(metrics, []byte("\npaddock_leader 1\n"))
}
