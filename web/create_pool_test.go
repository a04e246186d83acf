package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

func TestATeamsEditorAsksForAPoolInOneForm(t *testing.T) {
	w := newEstate(t)
	w.cluster("ledger-prod", "prod", workers(1))
	w.cluster("payroll-prod", "prod", workers(1))
	w.must(w.rancher.LabelCluster(wire.DefaultNamespace, "ledger-prod", map[string]string{"team": "ledger"}))
	w.put("/presets/standard", "{config: {amazonec2Config: "+ec2Block+"}}")
	token := apptest.Decode[wire.Token](w.Do("POST", "/tokens", "{name: dev, grants: [{role: editor, fleetNamespace: fleet-default, team: ledger}]}").Want(http.StatusCreated))
	testenv.Eventually(t, "the team's cluster", func() bool {
		return strings.Contains(string(w.As(token.Secret).Do("GET", "/pools", nil).Body), "ledger-prod")
	})

	b := w.tab(token.Secret)
	b.open("/new/amazonec2?preset=standard")
	b.wantNowhere("payroll-prod")
	b.fill("generateName", "gpu")
	b.fill("pool.cluster", "ledger-prod")
	b.fill("pool.pool", "workers")
	b.follow("#submit", http.StatusUnprocessableEntity)
	b.wantText(field("pool.machines"), "is required")
	b.fill("pool.machines", "3")
	b.follow("#submit", http.StatusUnprocessableEntity)
	b.wantText("main", "already has a pool workers")
	b.inspect("create-with-pool")
	if stored := len(w.all()); stored != 2 {
		t.Fatalf("a refused pool left %d configs, want 2", stored)
	}

	b.fill("pool.pool", "gpu")
	b.follow("#submit", http.StatusOK)
	b.wantText("main", "Add pool gpu to ledger-prod", "Waiting for an operator")
	w.Do("POST", "/changes/"+w.changeAt(b).ID+"/approve", nil).Want(http.StatusOK)
	b.wantText("main", "Soaking")
	b.inspect("change-of-pools")
	if truth, err := w.rancher.Truth(wire.DefaultNamespace, "ledger-prod", "gpu"); err != nil || len(truth.Running) != 3 {
		t.Errorf("the pool is %+v: %v", truth, err)
	}
}
