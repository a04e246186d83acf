package web_test

import (
	"maps"
	"net/http"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
)

func TestACredentialIsRotatedInThePagesAndItsSecretNeverComesBack(t *testing.T) {
	w := newEstate(t)
	stored := map[string]string{"vcenter": "vc.example.test", "username": "rancher", "password": "first"}
	id := w.rancher.AddCredential("cc-lab", sandbox.Credential{Name: "Lab " + markup, Driver: "vmwarevsphere", Fields: maps.Clone(stored)})
	config := w.Create("{generateName: lab, vsphereConfig: {cloneFrom: /Main/vm/template, password: own-secret}}")
	pool := workers(2)
	pool.Kind, pool.ConfigName = config.Kind, config.Name
	w.must(w.rancher.AddClusters(sandbox.Cluster{Namespace: wire.DefaultNamespace, Name: "lab", Credential: id, Pools: []sandbox.Pool{pool}}))
	w.awaitHealth(config, wire.HealthHealthy)
	wantStored := func() {
		t.Helper()
		if got := w.rancher.CredentialFields(id); !maps.Equal(got, stored) {
			t.Fatalf("Rancher holds %v, want %v", got, stored)
		}
	}

	b := w.admin()
	b.follow(`nav a[href="/credentials"]`, http.StatusOK)
	b.wantText("main", markup, "1 pool", "1 config")
	b.inspect("credentials")
	b.follow("a.name", http.StatusOK)
	b.wantText("#users", "lab / workers", "2 machines")
	b.wantText("#overrides", config.Name, "password")

	b.fill("fields.vcenter", "new.example.test")
	b.follow("#submit", http.StatusUnprocessableEntity)
	b.wantText(field("fields.password"), "another address")
	wantStored()
	b.click(`[name="fields.password:choice"][value=replace]`)
	b.fill("fields.password", "planted-secret")
	b.inspect("credential")
	b.follow("#submit", http.StatusOK)
	b.wantText("main", "Rancher has the new password, vcenter.", "has its own password")
	b.wantNowhere("planted-secret")
	stored["vcenter"], stored["password"] = "new.example.test", "planted-secret"
	wantStored()

	// A value that was not touched does not undo what someone else has written meanwhile.
	w.Do("PATCH", "/credentials/"+id, `{"fields": {"username": "other"}}`).Want(http.StatusOK)
	w.rancher.SetFault(sandbox.LoseReplies)
	b.click(`[name="fields.password:choice"][value=replace]`)
	b.fill("fields.password", "planted-again")
	b.follow("#submit", http.StatusServiceUnavailable)
	b.wantText("#refusal", "The outcome is unknown")
	b.wantNoText("#refusal", "Nothing was changed")
	b.wantNowhere("planted-again")
	stored["username"], stored["password"] = "other", "planted-again"
	wantStored()

	operator := w.tab(w.token(wire.RoleOperator, wire.DefaultNamespace).Secret)
	operator.open("/pools/fleet-default/lab/workers")
	operator.follow(`main a[href="/credentials/cc-lab"]`, http.StatusOK)
	operator.wantText("#details", "new.example.test", "did not confirm")
	if operator.count("#submit") != 0 {
		t.Error("an operator is offered the form")
	}
	w.rancher.Forbid(sandbox.CredentialAccess)
	operator.open("/credentials")
	operator.wantText("main", "rancher-role-credentials.yaml")
	if status := w.tab(w.token(wire.RoleEditor, wire.DefaultNamespace).Secret).open("/credentials"); status != http.StatusForbidden {
		t.Errorf("an editor got the status %d", status)
	}
}
