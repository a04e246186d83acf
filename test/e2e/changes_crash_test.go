//go:build unix

package e2e

import (
	"fmt"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
)

func TestAChangeCarriesOnAfterKillsAndWritesNoStepTwice(t *testing.T) {
	t.Parallel()
	rancher := sandboxtest.Start(t, sandbox.Options{Machines: sandbox.V1Beta2})
	rancher.SetTimes(briskly)
	server := apptest.StartProcess(t, apptest.Settings(t, "", rancher))
	e := &estate{stack: &stack{&apptest.Server{Client: server.Client}, t, rancher}, configs: map[string]*wire.MachineConfig{}}
	for i := range 6 {
		e.cluster(fmt.Sprint("c", i), "prod", workerPool(2))
	}
	change := e.run(newImage("ami-2", object{"maxConcurrent": 2}))
	for _, begun := range []int{1, 3, 5} {
		e.awaitChange(change, "to go on", func(now *wire.StagedChange) bool { return now.Steps.Total-now.Steps.Waiting >= begun })
		server.Kill()
		server.Restart()
		e.Client = server.Client
	}
	e.ends(change, wire.ChangeSucceeded)
	for key, config := range e.configs {
		equal(t, "the generation and rolls of "+key, []any{e.Get(config).Generation, e.truth(key).Rolls, e.ami(key)}, []any{int64(2), 1, "ami-2"})
	}
}
