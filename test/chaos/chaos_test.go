//go:build unix

// Package chaos puts two real replicas on PostgreSQL under mixed load, breaks one thing after another,
// and then checks Paddock's promises. One test writes configs, and the other follows changes down to machines.
//
// PADDOCK_CHAOS_FAULTS sets the number of faults in each; the default is one of each kind. PADDOCK_CHAOS_SEED
// repeats a run's faults and the dice of its load. It cannot repeat their timing.
package chaos

import (
	"context"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	ec2Kind = "Amazonec2Config"
	callers = 4
	// patience covers a delivery that a crash cut off, which resumes within a minute.
	patience  = 3 * time.Minute
	lookAgain = 200 * time.Millisecond
)

var namespaces = []string{"fleet-default", "team-a"}

// world is all that a run starts.
type world struct {
	t          *testing.T
	seed       uint64
	postgres   *testenv.Postgres
	rancher    *sandbox.Rancher
	replicas   []*apptest.Process
	subscriber *subscriber
	witness    *witness
	outsider   *outsider
	ledger     *ledger
	// watchesLag tells the callers when Paddock is easiest to mislead.
	watchesLag atomic.Bool

	timelineMu sync.Mutex
	// timeline says when each fault began, when all were healed, and what the crews did.
	timeline []string
}

func (w *world) dice(stream int) *rand.Rand { return rand.New(rand.NewPCG(w.seed, uint64(stream))) }

// The first streams of dice. Each caller and crew has one of those that follow.
const (
	operatorDice = iota
	outsiderDice
	faultDice
	loadDice
)

func TestConfigsUnderFaults(t *testing.T) {
	t.Parallel()
	w := startWorld(t, sandboxtest.Real(t), machineconfig.DefaultConsentTTL)
	operator := &caller{world: w, dice: w.dice(operatorDice)}
	operator.begin()

	outside := w.dice(outsiderDice)
	loads := []load{{outside, 150 * time.Millisecond, func() { w.outsider.act(outside) }}}
	for i := range callers {
		c := &caller{world: w, dice: w.dice(loadDice + i)}
		loads = append(loads, load{c.dice, 100 * time.Millisecond, c.act})
	}
	w.endure(faultKinds, loads)

	w.checkSettled(operator)
	w.checkHistory()
	w.checkDeliveries()
	w.checkQuiet()
	w.checkConsent()
	w.checkLogs()
	t.Logf("callers: %s", &w.ledger.tally)
	t.Logf("outside: %s", &w.outsider.tally)
}

// A restore loses what was acknowledged since its backup, so it belongs to this test, whose judge keeps no
// ledger of configs. Its Rancher has the in-memory engine, since machines cause many times the writes.
func TestChangesUnderFaults(t *testing.T) {
	t.Parallel()
	w := startWorld(t, startCloud(t), shortConsent)
	var all []*crew
	var loads []load
	for i := range crews {
		c := newCrew(w, i)
		all, loads = append(all, c), append(loads, load{c.dice, 50 * time.Millisecond, c.act})
	}
	outside := w.dice(outsiderDice)
	loads = append(loads, load{outside, 300 * time.Millisecond, func() { w.meddle(pick(outside, pick(outside, all).clusters)) }})
	w.endure(append(slices.Clone(faultKinds), restoreFault), loads)

	var finishing sync.WaitGroup
	for _, c := range all {
		finishing.Go(c.finish)
	}
	finishing.Wait()
	w.checkDeliveries()
	w.checkQuiet()
	w.checkApprovals(all)
	w.checkLogs()
	t.Logf("crews: %s", &w.ledger.tally)
}

// load is something that is done over and over, with a random pause of the given mean.
type load struct {
	dice *rand.Rand
	mean time.Duration
	act  func()
}

// endure inflicts the faults while the loads go on.
func (w *world) endure(kinds []faultKind, loads []load) {
	faults := setting(w.t, "PADDOCK_CHAOS_FAULTS", uint64(len(kinds)))
	w.t.Logf("PADDOCK_CHAOS_SEED=%d PADDOCK_CHAOS_FAULTS=%d", w.seed, faults)
	loaded, unload := context.WithCancel(w.t.Context())
	defer unload()
	var running sync.WaitGroup
	w.t.Cleanup(running.Wait)
	for _, l := range loads {
		running.Go(func() {
			for ; loaded.Err() == nil; time.Sleep(between(l.dice, 0, 2*l.mean)) {
				l.act()
			}
		})
	}
	w.inflict(w.dice(faultDice), kinds, int(faults))
	unload()
	running.Wait()
}

func setting(t *testing.T, name string, standard uint64) uint64 {
	text := os.Getenv(name)
	if text == "" {
		return standard
	}
	value, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		t.Fatalf("%s must be a whole number", name)
	}
	return value
}

func startWorld(t *testing.T, rancher *sandbox.Rancher, consentTTL time.Duration) *world {
	w := &world{
		t: t, seed: setting(t, "PADDOCK_CHAOS_SEED", uint64(rand.Uint32())),
		postgres: testenv.StartPostgres(t, true), rancher: rancher, subscriber: startSubscriber(t), ledger: &ledger{},
	}
	w.witness = newWitness(t, w.rancher)
	w.outsider = &outsider{world: w}
	settings := apptest.Settings(t, w.postgres.URL, w.rancher)
	settings.WebhookAllowedNetworks, settings.ConsentTTL = "127.0.0.1/32", consentTTL
	for _, name := range []string{"first", "second"} {
		settings.RancherToken = "replica:" + name
		w.replicas = append(w.replicas, apptest.StartProcess(t, settings))
	}
	t.Cleanup(w.keepEvidence)
	w.replicas[0].Do("PUT", "/subscriptions/all", sandbox.Object{"url": w.subscriber.url, "secret": signingSecret, "events": []string{"*"}}).Want(200)
	w.awaitLeader()
	return w
}

func between(dice *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(dice.Int64N(int64(most-least)+1))
}

func pick[T any](dice *rand.Rand, items []T) T { return items[dice.IntN(len(items))] }
