//go:build unix

package cli_test

import (
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
)

// cluster NAME ENV ID MACHINES ROLE... makes a cluster whose one pool, "nodes", is running. With the name alone it deletes it.
func (w *world) cluster(ts *testscript.TestScript, args []string) {
	if len(args) == 1 {
		ts.Check(w.rancher.DeleteCluster(wire.DefaultNamespace, args[0]))
		return
	}
	config := w.config(args[2])
	pool := sandbox.Pool{Name: "nodes", Kind: config.Kind, ConfigName: config.Name, Machines: number(ts, args[3]), Drain: true}
	for _, role := range args[4:] {
		pool.Roles = append(pool.Roles, sandbox.Role(role))
	}
	ts.Check(w.rancher.AddClusters(sandbox.Cluster{
		Namespace: config.FleetNamespace, Name: args[0], Labels: map[string]string{"env": args[1]}, Pools: []sandbox.Pool{pool},
	}))
	w.awaitHealth(ts, []string{config.ID, string(wire.HealthHealthy)})
}

// cloud boot DURATION | cloud IMAGE OUTCOME [MESSAGE]
func (w *world) cloud(ts *testscript.TestScript, args []string) {
	if args[0] == "boot" {
		boot, err := time.ParseDuration(args[1])
		ts.Check(err)
		w.rancher.SetTimes(sandbox.Times{Boot: boot})
		return
	}
	w.rancher.SetCloud(sandbox.CloudRule{Field: "image", Value: args[0], Outcome: sandbox.Outcome(args[1]), Message: strings.Join(args[2:], " ")})
}

// health ID HEALTH waits until the config's machines have it.
func (w *world) awaitHealth(_ *testscript.TestScript, args []string) {
	w.server.Await(w.config(args[0]), "to have "+args[1]+" machines", func(now *wire.MachineConfig) bool {
		return now.Status.Machines != nil && now.Status.Machines.Health == wire.Health(args[1])
	})
}
