package web_test

import (
	"net/http"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
)

const presetWithScript = `{config: {labels: {tier: small}, digitaloceanConfig: {region: ams3, accessToken: presets-token, userdata: "#cloud-config\nfrom: preset\n"}}}`

func (b *tab) clone(source *wire.MachineConfig) {
	b.t.Helper()
	b.open(page(source))
	b.follow(`a[href*="clone="]`, http.StatusOK)
}

func TestACloneGetsItsSourcesValuesAndNotThePresets(t *testing.T) {
	const own = "#cloud-config\nfrom: source\n"
	w := newWorld(t)
	w.put("/presets/small", presetWithScript)
	source := w.Create(map[string]any{"generateName": "web", "preset": "small", "digitaloceanConfig": map[string]string{"userdata": own, "accessToken": "own-token"}})
	b := w.tab(w.token(wire.RoleEditor, "*").Secret)
	b.clone(source)
	b.wantText("#notices", "Type these again: Access token")
	b.follow("#submit", http.StatusUnprocessableEntity)
	b.fill("digitaloceanConfig.accessToken", "own-token")
	b.follow("#submit", http.StatusOK)
	clone := w.shown(b)
	if got := w.inRancher(clone); got["userdata"] != own || got["accessToken"] != "own-token" || clone.Preset != "small" {
		t.Errorf("the clone of the preset %q has %q", clone.Preset, got)
	}
}

func TestACloneSaysWhatCannotCarryOver(t *testing.T) {
	w := newWorld(t)
	w.put("/presets/small", presetWithScript)
	source := w.Create("{generateName: web, preset: small, driftPolicy: enforce}")
	b := w.admin()
	if b.clone(source); b.sees("#notices") || b.value("driftPolicy") != "enforce" {
		t.Errorf("a clone that loses nothing says %q", b.text("#notices"))
	}

	w.put("/presets/small", `{config: {labels: {tier: tiny}, digitaloceanConfig: {region: fra1, accessToken: newer, userdata: "#cloud-config\nfrom: newer\n"}}, locked: [region, labels.tier]}`)
	b = w.tab(w.token(wire.RoleEditor, "*").Secret)
	b.clone(source)
	b.wantText("#notices", "“Region” is fra1, as the preset small now locks it. In the source it is ams3.", "tier is tiny",
		"“Access token” is the preset's as it is today", "Only an operator can choose that")
	b.inspect("clone")
	b.follow("#submit", http.StatusOK)
	if got := w.inRancher(w.shown(b)); got["userdata"] != "#cloud-config\nfrom: preset\n" || got["region"] != "fra1" {
		t.Errorf("the clone has %q", got)
	}

	w.Do("DELETE", "/presets/small", nil).Want(http.StatusNoContent)
	b.clone(source)
	if b.wantText("#notices", "nothing is locked", "Type these again: Access token"); b.value("digitaloceanConfig.region") != "ams3" {
		t.Error("without the preset the clone lacks the source's region")
	}
}

func TestSavingAPresetKeepsAFieldThatPaddockNoLongerKnows(t *testing.T) {
	w := newWorld(t)
	w.must(w.rancher.AddField("DigitaloceanConfig", sandbox.Field{Name: "vpcUuid"}))
	w.must(w.App.Surveyor.Survey(t.Context()))
	w.put("/presets/small", `{config: {digitaloceanConfig: {region: ams3, vpcUuid: kept}}}`)
	w.must(w.rancher.RemoveField("DigitaloceanConfig", "vpcUuid"))
	w.must(w.App.Surveyor.Survey(t.Context()))

	b := w.admin()
	b.open("/admin/presets/small/edit")
	b.fill("config.digitaloceanConfig.region", "fra1")
	b.follow("#submit", http.StatusOK)
	w.wantStored("/presets/small", `"vpcUuid"`, `"fra1"`)
	b.open("/admin/presets/small/edit")
	b.fill("config.digitaloceanConfig.vpcUuid:choice", "remove")
	b.follow("#submit", http.StatusOK)
	w.wantStored("/presets/small", `{"region":"fra1"}`)
}
