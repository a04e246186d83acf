package reconcile

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/internal/sandbox"
	mc "github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

// pending is a config that has been accepted, and all that a reconciler needs to take it to Rancher.
type pending struct {
	Options
	id        wire.ID
	simulator *sandbox.Rancher
}

func newPending(t *testing.T) pending {
	t.Parallel()
	db, simulator := openStore(t), sandboxtest.Memory(t)
	client, err := rancher.New(rancher.Config{URL: simulator.URL, Token: simulator.Token()})
	if err != nil {
		t.Fatal(err)
	}
	surveyor := rancher.NewSurveyor(db, client)
	view, err := mc.NewService(mc.Parts{Store: db, Surveyor: surveyor}).Create(t.Context(), operator, parse(t, `{generateName: m, digitaloceanConfig: {size: a}}`), mc.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return pending{Options{Store: db, Surveyor: surveyor, Rancher: client, Workers: 2, Log: slog.New(slog.DiscardHandler)}, view.ConfigID(), simulator}
}

func (p pending) state(t *testing.T) wire.State {
	heads, err := p.Store.Heads(t.Context(), p.id)
	if err != nil {
		t.Fatal(err)
	}
	return heads[p.id].State
}

// A leader that wakes from a pause has lost its lease some time before its context ends.
func TestNothingIsWrittenWithoutTheLease(t *testing.T) {
	p := newPending(t)
	var asked atomic.Int64
	var leads atomic.Bool
	p.Leading = func() bool { asked.Add(1); return leads.Load() }
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { Run(t.Context(), p.Options) })

	testenv.Eventually(t, "a second try, or a write", func() bool { return asked.Load() > 1 || p.simulator.Stats().Writes > 0 })
	if writes := p.simulator.Stats().Writes; writes > 0 {
		t.Fatalf("it sent Rancher %d writes", writes)
	}
	leads.Store(true)
	testenv.Eventually(t, "the config to be Ready", func() bool { return p.state(t) == wire.StateReady })
}

// slowStore holds up each write.
type slowStore struct {
	mc.Store
	before func(context.Context)
}

func (s slowStore) Write(ctx context.Context, prepare func(context.Context, *core.Tx) error) error {
	if s.before(ctx); ctx.Err() != nil {
		return ctx.Err()
	}
	return s.Store.Write(ctx, prepare)
}

func TestAPassThatHasFinishedIsRecordedAtShutdownByALeaderAlone(t *testing.T) {
	for want, stillLeads := range map[wire.State]bool{wire.StateReady: true, wire.StatePending: false} {
		t.Run(string(want), func(t *testing.T) {
			p := newPending(t)
			running, shutDown := context.WithCancel(t.Context())
			defer shutDown()
			askedSince, tell := context.WithCancel(t.Context())
			defer tell()
			p.Leading = func() bool {
				if running.Err() != nil && stillLeads {
					tell()
				}
				return running.Err() == nil || stillLeads
			}
			p.Store = slowStore{p.Store, func(recording context.Context) {
				shutDown()
				select {
				case <-recording.Done():
				case <-askedSince.Done():
				}
			}}
			Run(running, p.Options)
			if got := p.state(t); got != want {
				t.Errorf("the config is %s", got)
			}
		})
	}
}
