//go:build unix

// Package chaos puts two real replicas under mixed load, on PostgreSQL and a real kube-apiserver,
// breaks one thing after another, and then checks Paddock's promises.
//
// PADDOCK_CHAOS_FAULTS sets the number of faults; the default is one of each kind. PADDOCK_CHAOS_SEED
// repeats a run's faults and the dice of its load. It cannot repeat their timing.
package chaos

import (
	"context"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	ec2Kind = "Amazonec2Config"
	callers = 4
	// patience covers a delivery that a crash cut off, which resumes within a minute.
	patience = 3 * time.Minute
)

var namespaces = []string{"fleet-default", "team-a"}

// world is all that a run starts.
type world struct {
	t          *testing.T
	postgres   *testenv.Postgres
	rancher    *sandbox.Rancher
	replicas   []*apptest.Process
	subscriber *subscriber
	witness    *witness
	outsider   *outsider
	ledger     *ledger
	// watchesLag tells the callers when Paddock is easiest to mislead.
	watchesLag atomic.Bool
	// timeline says when each fault began, and when all were healed.
	timeline []string
}

func TestPromisesHoldUnderFaults(t *testing.T) {
	seed, faults := setting(t, "PADDOCK_CHAOS_SEED", uint64(rand.Uint32())), setting(t, "PADDOCK_CHAOS_FAULTS", uint64(len(faultKinds)))
	t.Logf("PADDOCK_CHAOS_SEED=%d PADDOCK_CHAOS_FAULTS=%d", seed, faults)
	dice := func(stream int) *rand.Rand { return rand.New(rand.NewPCG(seed, uint64(stream))) }
	w := startWorld(t)
	t.Cleanup(w.keepEvidence)
	operator := &caller{world: w, dice: dice(0)}
	operator.begin()

	loaded, unload := context.WithCancel(t.Context())
	var load sync.WaitGroup
	t.Cleanup(load.Wait)
	defer unload()
	for i := range callers {
		c := &caller{world: w, dice: dice(3 + i)}
		load.Go(func() { keepDoing(loaded, c.dice, 100*time.Millisecond, c.act) })
	}
	outside := dice(1)
	load.Go(func() { keepDoing(loaded, outside, 150*time.Millisecond, func() { w.outsider.act(outside) }) })

	w.inflict(dice(2), int(faults))
	unload()
	load.Wait()

	w.checkSettled(operator)
	w.checkHistory()
	w.checkDeliveries()
	w.checkQuiet()
	w.checkConsent()
	w.checkLogs()
	t.Logf("callers: %s", &w.ledger.tally)
	t.Logf("outside: %s", &w.outsider.tally)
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

func startWorld(t *testing.T) *world {
	w := &world{t: t, postgres: testenv.StartPostgres(t, true), rancher: sandboxtest.Real(t), subscriber: startSubscriber(t), ledger: &ledger{}}
	w.witness = newWitness(t, w.rancher)
	w.outsider = &outsider{world: w}
	settings := apptest.Settings(t, w.postgres.URL, w.rancher)
	settings.WebhookAllowedNetworks = "127.0.0.1/32"
	for _, name := range []string{"first", "second"} {
		settings.RancherToken = "replica:" + name
		w.replicas = append(w.replicas, apptest.StartProcess(t, settings))
	}
	w.replicas[0].Do("PUT", "/subscriptions/all", sandbox.Object{"url": w.subscriber.url, "secret": signingSecret}).Want(200)
	w.awaitLeader()
	return w
}

// keepDoing pauses for a random time, with the given mean, between acts.
func keepDoing(ctx context.Context, dice *rand.Rand, mean time.Duration, act func()) {
	for ctx.Err() == nil {
		act()
		time.Sleep(between(dice, 0, 2*mean))
	}
}

func between(dice *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(dice.Int64N(int64(most-least)+1))
}

func pick[T any](dice *rand.Rand, items []T) T { return items[dice.IntN(len(items))] }
