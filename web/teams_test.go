package web_test

import (
	"net/http"
	"testing"

	"github.com/paddock/paddock/client/wire"
)

func TestATeamsGrantOutlastsAnEditOfItsForm(t *testing.T) {
	w := newWorld(t)
	const grants = `"grants":[{"role":"editor","fleetNamespace":"fleet-default","team":"ledger"},{"role":"viewer","fleetNamespace":"*"}]`
	b := w.admin()
	for path, rest := range map[string]string{
		"/binding-rules/ledger": `"selector":"true"`,
		"/receivers/ledger":     `"scheme":"gitlab","secret":"k7Qp2xVm9Lr4Tz8Wc3Hn6Bd1","action":"create"`,
	} {
		w.put(path, "{"+grants+","+rest+"}")
		b.open("/admin" + path + "/edit")
		b.addRow("grants", "operator", "*", "payroll")
		b.follow("#submit", http.StatusOK)
		b.wantText("main", "editor in fleet-default for team ledger", "operator everywhere for team payroll")
		w.wantStored(path, grants[:len(grants)-1]+`,{"role":"operator","fleetNamespace":"*","team":"payroll"}]`)
	}
}

func TestATeamsEditorMakesAndFindsOnlyItsOwnConfigs(t *testing.T) {
	w := newWorld(t)
	other := w.droplet("of-no-team")
	admin := w.admin()
	admin.open("/admin/tokens/new")
	admin.fill("name", "ledger-dev")
	admin.addRow("grants", "editor", wire.DefaultNamespace, "ledger")
	admin.follow("#submit", http.StatusCreated)

	b := w.tab(admin.text("#secret"))
	b.open("/new/digitalocean")
	b.fill("generateName", "books")
	b.follow("#submit", http.StatusOK)
	config := w.shown(b)
	if team := config.Labels["team"]; team != "ledger" {
		t.Errorf("the config is in the team %q", team)
	}
	b.open("/")
	b.wantText("main", config.Name)
	b.wantNowhere(other.Name)
	for path, want := range map[string]int{page(config) + "/edit": http.StatusOK, page(other): http.StatusNotFound} {
		if status := b.open(path); status != want {
			t.Errorf("%s answered %d, want %d", path, status, want)
		}
	}
}
