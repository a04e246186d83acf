//go:build unix

package e2e

import (
	"fmt"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func TestAChangeCarriesOnAfterKillsAndWritesNoStepTwice(t *testing.T) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, databaseURL string) {
		rancher := sandboxtest.Start(t, sandbox.Options{Machines: sandbox.V1Beta2})
		rancher.SetTimes(briskly)
		settings := apptest.Settings(t, databaseURL, rancher)
		leader := apptest.StartProcess(t, settings)
		e := &estate{stack: &stack{&apptest.Server{Client: leader.Client}, t, rancher}, configs: map[string]*wire.MachineConfig{}}
		for i := range 6 {
			e.cluster(fmt.Sprint("c", i), "prod", workerPool(2))
		}
		// On PostgreSQL a second replica takes over. On SQLite the one server starts again.
		kills, revive := []int{1, 3, 5}, leader.Restart
		if databaseURL != "" {
			kills, revive, e.Client = []int{3}, func() {}, apptest.StartProcess(t, settings).Client
		}
		change := e.run(newImage("ami-2", object{"maxConcurrent": 2}))
		for _, begun := range kills {
			e.awaitChange(change, "to go on", func(now *wire.StagedChange) bool { return now.Steps.Total-now.Steps.Waiting >= begun })
			leader.Kill()
			revive()
		}
		e.ends(change, wire.ChangeSucceeded)
		for key, config := range e.configs {
			equal(t, "the generation and rolls of "+key, []any{e.Get(config).Generation, e.truth(key).Rolls, e.ami(key)}, []any{int64(2), 1, "ami-2"})
		}
	})
}
