//go:build unix

package cli_test

import (
	"fmt"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
)

// credential ID makes the credential cc-lab, and a cluster that uses it with that config. Without an id it prints what Rancher holds.
func (w *world) credential(ts *testscript.TestScript, args []string) {
	if len(args) == 0 {
		fmt.Fprintln(ts.Stdout(), w.rancher.CredentialFields(sandbox.CredentialNamespace+":cc-lab"))
		return
	}
	config := w.config(args[0])
	id := w.rancher.AddCredential("cc-lab", sandbox.Credential{Name: "lab", Driver: "vmwarevsphere", Fields: map[string]string{"vcenter": "vc.example.test", "password": "first"}})
	ts.Check(w.rancher.AddClusters(sandbox.Cluster{
		Namespace: config.FleetNamespace, Name: "lab", Credential: id, Pools: []sandbox.Pool{{Name: "nodes", Kind: config.Kind, ConfigName: config.Name, Machines: 2}},
	}))
	w.awaitHealth(ts, []string{config.ID, string(wire.HealthHealthy)})
}
