package web_test

import (
	"net/http"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
)

const biggerSize = `{"digitaloceanConfig": {"size": "bigger"}}`

func (b *tab) consent(cluster string, status int) {
	b.t.Helper()
	b.fill("confirm:"+cluster, cluster)
	b.follow("#submit", status)
}

func TestEveryReviewIsShownAgainWhenThePoolHasGrown(t *testing.T) {
	// Each leads to the review of a write that sets the size to "bigger".
	for name, review := range map[string]func(*world, *tab, *wire.MachineConfig){
		"edit": func(_ *world, b *tab, config *wire.MachineConfig) {
			b.open(page(config) + "/edit")
			b.fill("digitaloceanConfig.size", "bigger")
			b.follow("#submit", http.StatusOK)
		},
		"rollback": func(w *world, b *tab, config *wire.MachineConfig) {
			w.patch(config, "allowRollout=true&wait=30s", biggerSize)
			w.patch(config, "allowRollout=true&wait=30s", `{"digitaloceanConfig": {"size": "other"}}`)
			b.open(page(config) + "/rollback")
		},
		"repair": func(w *world, b *tab, config *wire.MachineConfig) {
			w.patch(config, "allowRollout=true&wait=30s", biggerSize)
			w.drift(config, sandbox.Object{"size": "by-hand"})
			b.open(page(config) + "/rollout")
		},
		"resume": func(w *world, b *tab, config *wire.MachineConfig) {
			w.patch(config, "allowRollout=true", `{"suspended": true, "digitaloceanConfig": {"size": "bigger"}}`)
			b.open(page(config))
			b.follow(`[action$="/resume"] button`, http.StatusOK)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			config, b := w.Use(w.rancher, w.droplet("web"), "prod", 7), w.admin()
			review(w, b, config)
			b.wantText("main", "This replaces 7 machines", "bigger")
			w.grow(config, "prod", 70)
			before := len(w.events("entrance=web"))
			b.consent("prod", http.StatusConflict)
			b.wantText("main", "Something changed while you were looking", "This replaces 70 machines", "bigger")
			if len(w.events("entrance=web")) != before || w.inRancher(config)["size"] == "bigger" {
				t.Fatal("consent to 7 machines was taken for 70")
			}
			b.consent("prod", http.StatusOK)
			w.awaitInRancher(config, "size", "bigger")
		})
	}
}

func TestAnImportIsShownAgainWhenThePoolHasGrown(t *testing.T) {
	w := newWorld(t)
	config, b := w.Use(w.rancher, w.droplet("web"), "prod", 7), w.admin()
	b.open("/import")
	b.fill("text", "{generateName: web, digitaloceanConfig: {region: ams3, size: bigger}}\n---\n{generateName: fresh, digitaloceanConfig: {}}")
	b.click("#show-plan")
	b.wantText("#plan", "This replaces 7 machines")
	w.grow(config, "prod", 70)
	b.fill("confirm:prod", "prod")
	b.click("#submit")
	if b.wantText("#plan", "Something changed while you were looking", "This replaces 70 machines"); len(w.all()) != 1 {
		t.Fatal("a part of the import was stored")
	}
	b.consent("prod", http.StatusOK)
	w.awaitInRancher(config, "size", "bigger")
}

func TestAHarmlessEditIsShownAgainOnceAPoolUsesTheConfig(t *testing.T) {
	w := newWorld(t)
	config, b := w.droplet("web"), w.admin()
	b.open(page(config) + "/edit")
	b.fill("digitaloceanConfig.size", "bigger")
	b.follow("#submit", http.StatusOK)
	b.wantText("main", "No machine is replaced")
	w.Use(w.rancher, config, "prod", 3)
	b.follow("#submit", http.StatusConflict)
	b.wantText("main", "This replaces 3 machines")
}

func TestAReviewShowsAllThatReachesTheMachines(t *testing.T) {
	w := newWorld(t)
	config, b := w.droplet("web"), w.admin()
	w.patch(config, "", `{"suspended": true, "digitaloceanConfig": {"image": "parked-image"}}`)
	w.Use(w.rancher, config, "prod", 3)
	_, err := w.rancher.Patch(config.Kind, config.FleetNamespace, config.Name, sandbox.Object{"region": "by-hand"})
	w.must(err)
	w.Await(config, "to drift", func(now *wire.MachineConfig) bool { return len(now.Status.Drift) == 1 })

	b.open(page(config) + "/edit")
	b.fill("digitaloceanConfig.size", "bigger")
	b.follow("#submit", http.StatusOK)
	b.wantText(".waiting", "parked-image")
	b.wantText(".inherited", "ams3", "by-hand")
	b.wantText("main", "This replaces 3 machines once the config is resumed")
	b.inspect("review-waiting")
	b.consent("prod", http.StatusOK)
	b.wantText("main", "nothing is written to Rancher yet")

	b.follow(`[action$="/resume"] button`, http.StatusOK)
	b.wantText(".waiting", "parked-image", "bigger")
	b.wantText(".inherited", "by-hand")
}

func TestAReviewSaysThatItMakesTheObjectThatAPoolRefersTo(t *testing.T) {
	w := newWorld(t)
	w.must(w.rancher.PutCluster(wire.DefaultNamespace, "prod", sandbox.Pool{Name: "workers", Kind: "DigitaloceanConfig", ConfigName: "kept", Machines: 2}))
	b := w.admin()
	b.open("/import")
	b.fill("text", "{name: kept, digitaloceanConfig: {size: bigger}}")
	b.fill("keepNames", "true")
	b.click("#show-plan")
	b.wantText("#plan", "fleet-default/kept", "Rancher does not have this object", "bigger", "This replaces 2 machines")
}

func TestARepairOfASuspendedConfigSaysThatNothingIsWrittenYet(t *testing.T) {
	w := newWorld(t)
	config, b := w.Use(w.rancher, w.droplet("web"), "prod", 3), w.admin()
	w.drift(config, sandbox.Object{"size": "by-hand"})
	w.patch(config, "", `{"suspended": true}`)
	b.open(page(config))
	b.follow(`[href$="/rollout"]`, http.StatusOK)
	b.wantText("main", "nothing is written to Rancher until it is resumed")
	b.consent("prod", http.StatusOK)
	b.wantText("main", "nothing is written to Rancher yet")
	b.wantNoText("main", "being written")
}

func TestAnEditorTakesBackABadImageThatWasNeverWritten(t *testing.T) {
	w := newWorld(t)
	config := w.Use(w.rancher, w.droplet("web"), "prod", 3)
	image := w.inRancher(config)["image"]
	w.rancher.SetFault(sandbox.Down)
	w.patch(config, "allowRollout=true", `{"digitaloceanConfig": {"image": "bad-image"}}`)
	w.patch(config, "", `{"suspended": true}`)

	b := w.tab(w.token(wire.RoleEditor, "*").Secret)
	if b.open(page(config) + "/history"); b.sees(`[href$="to=2"]`) || !b.sees(`[href$="to=1"]`) {
		t.Error("the history offers a revision that would leave the bad image")
	}
	b.click("#title summary")
	b.follow(`[href$="/rollback"]`, http.StatusOK)
	b.wantText("main", "bad-image", "No machine is replaced")
	b.follow("#submit", http.StatusOK)
	w.rancher.SetFault(sandbox.Healthy)
	b.follow(`[action$="/resume"] button`, http.StatusOK)
	if b.sees("#submit") {
		b.follow("#submit", http.StatusOK)
	}
	if w.AwaitState(config, wire.StateReady, ""); w.inRancher(config)["image"] != image {
		t.Errorf("Rancher has the image %s", w.inRancher(config)["image"])
	}
}

func TestALapsedConsentIsExplainedAndGivenAgain(t *testing.T) {
	w := newWorld(t)
	config, b := w.Use(w.rancher, w.droplet("web"), "prod", 3), w.admin()
	w.patch(config, "allowRollout=true", `{"suspended": true, "digitaloceanConfig": {"size": "bigger"}}`)
	w.must(w.rancher.DeleteCluster(config.FleetNamespace, "prod"))
	w.Await(config, "to be unused", func(now *wire.MachineConfig) bool { return len(now.Status.UsedBy) == 0 })
	w.Use(w.rancher, config, "prod", 6)
	w.patch(config, "", `{"suspended": false}`)
	b.open(page(config))
	b.wantText("#standing", "The consent to this change lapsed", "Roll back under More")
	b.follow(`[href$="/rollout"]`, http.StatusOK)
	b.consent("prod", http.StatusOK)
	w.awaitInRancher(config, "size", "bigger")
}

func TestTheAuditLogFindsEveryConsent(t *testing.T) {
	w := newWorld(t)
	config, b := w.Use(w.rancher, w.droplet("web"), "prod", 3), w.admin()
	w.patch(config, "allowRollout=true&wait=30s", biggerSize)
	w.Do("POST", "/apply?allowRollout=true&wait=30s", "{generateName: web, digitaloceanConfig: {size: third}}").Want(http.StatusOK)
	w.Do("POST", "/machine-configs/"+config.ID+"/rollback?allowRollout=true&wait=30s", `{"generation": 1}`).Want(http.StatusOK)
	w.drift(config, sandbox.Object{"size": "by-hand"})
	w.Do("POST", "/machine-configs/"+config.ID+"/rollout", nil).Want(http.StatusOK)
	for name, text := range map[string]string{"consented": "true", "type": "Consented"} {
		b.open("/audit")
		b.fill(name, text)
		if b.follow(".filters button", http.StatusOK); b.count("#results tbody tr") != 4 {
			t.Errorf("%s=%s finds:\n%s", name, text, b.text("#results"))
		}
	}
}
