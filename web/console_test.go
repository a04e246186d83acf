package web_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"golang.org/x/text/encoding/unicode"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/testenv"
)

// droplets is a file of requests, whose teams are t0 and t1 in turn.
func droplets(from, to int) string {
	var file strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintf(&file, "---\n{generateName: pool-%05d, labels: {team: t%d}, digitaloceanConfig: {region: ams3, size: size-%d}}\n", i, i%2, i%10)
	}
	return file.String()
}

func TestTheListFiltersPagesAndFollowsStates(t *testing.T) {
	w := newWorld(t)
	configs := w.Do("POST", "/apply?wait=60s", droplets(0, 220)).Want(http.StatusOK).Configs()
	b := w.admin()
	b.fill("labelSelector", "team=t1")
	b.follow("#filters button", http.StatusOK)
	b.wantText("#results", "Showing 50 of 110 configs", "pool-00001")
	for _, step := range [][2]string{{"next", "pool-00101"}, {"next", "pool-00201"}, {"prev", "pool-00101"}, {"prev", "pool-00001"}} {
		b.follow("[rel="+step[0]+"]", http.StatusOK)
		b.wantText("tbody tr", step[1])
	}

	b.follow(`.tally[href*="state=Suspended"]`, http.StatusOK)
	b.wantText("#results", "No config matches")
	for _, config := range configs[2:4] {
		w.Do("PATCH", "/machine-configs/"+config.ID, `{"suspended": true}`).Want(http.StatusOK)
	}
	w.rancher.SetFault(sandbox.Down)
	if w.App.Surveyor.Survey(t.Context()) == nil {
		t.Fatal("Rancher still answers")
	}
	// Nothing below loads the page again.
	b.wantText("#results", "Showing 1 of 1 config", configs[3].Name)
	b.wantText(".tally[aria-current]", "Suspended\n1")
	b.wantText("#banners", "Rancher is unreachable")

	b.open("/?q=SIZE-7&field=region=ams3")
	b.wantText("#results", "Showing 22 of 22 configs")
	if status := b.open("/?labelSelector=a+in"); status != http.StatusBadRequest || b.value("labelSelector") != "a in" {
		t.Errorf("a wrong selector gives status %d, and leaves %q", status, b.value("labelSelector"))
	}
	b.wantText("#results", "must read like")
}

func TestDriftIsRepairedOrAcceptedAsItWasShown(t *testing.T) {
	w := newWorld(t)
	config := w.Use(w.rancher, w.droplet("web"), "prod", 3)
	b := w.admin()
	b.open(page(config))
	b.wantText("#reference", "kind: DigitaloceanConfig", "name: "+config.Name)
	w.drift(config, sandbox.Object{"size": "by-hand"})
	b.wantText(".drift", "s-2vcpu-4gb", "by-hand")

	b.follow(`[href$="/rollout"]`, http.StatusOK)
	b.unguard()
	b.follow("#submit", http.StatusUnprocessableEntity)
	if w.inRancher(config)["size"] != "by-hand" {
		t.Fatal("the drift was repaired without consent")
	}
	b.fill("confirm:prod", "prod")
	b.follow("#submit", http.StatusOK)
	w.awaitInRancher(config, "size", "s-2vcpu-4gb")
	b.wantText("#title", "Ready")

	w.drift(config, sandbox.Object{"size": "first"})
	b.open(page(config) + "/accept")
	w.drift(config, sandbox.Object{"size": "second"})
	w.Await(config, "to drift again", func(now *wire.MachineConfig) bool { return now.Status.Drift[0].Actual.String() == "second" })
	b.follow("#submit", http.StatusConflict)
	b.follow("#submit", http.StatusOK)
	if size := w.shown(b).Fields["size"].String(); size != "second" {
		t.Errorf("accepting left the size %s", size)
	}
}

func TestAConfigThatWaitsSaysWhyAndCanBeRetried(t *testing.T) {
	w := newWorld(t)
	b := w.admin()
	w.rancher.SetFault(sandbox.Down)
	b.open("/new/digitalocean")
	b.fill("generateName", "patient")
	b.follow("#submit", http.StatusOK)
	b.wantText("#standing", "has yet to write it to Rancher", "server error")
	b.follow(`[action$="/retry"] button`, http.StatusOK)
	b.wantText("main", "Paddock is trying again")
	w.rancher.SetFault(sandbox.Healthy)
	b.wantText("#title", "Ready")
}

func TestAHeldChangeIsLetThroughByConsent(t *testing.T) {
	w := newWorld(t)
	config := w.droplet("web")
	// The change is made while no pool uses the config, and written when one does.
	w.Do("PATCH", "/machine-configs/"+config.ID, `{"suspended": true, "digitaloceanConfig": {"size": "bigger"}}`).Want(http.StatusOK)
	w.Use(w.rancher, config, "prod", 3)
	b := w.admin()
	b.open(page(config))
	b.follow(`[action$="/resume"] button`, http.StatusOK)
	b.wantText("#standing", "waits for an operator's consent")
	b.follow(`[href$="/rollout"]`, http.StatusOK)
	b.fill("confirm:prod", "prod")
	b.follow("#submit", http.StatusOK)
	w.awaitInRancher(config, "size", "bigger")
}

func TestResumingAsksFirstIfItWouldReplaceMachines(t *testing.T) {
	w := newWorld(t)
	config := w.Use(w.rancher, w.droplet("web"), "prod", 3)
	w.Do("PATCH", "/machine-configs/"+config.ID+"?allowRollout=true", `{"suspended": true, "digitaloceanConfig": {"size": "bigger"}}`).Want(http.StatusOK)
	b := w.tab(w.token(wire.RoleEditor, "*").Secret)
	b.open(page(config))
	b.follow(`[action$="/resume"] button`, http.StatusOK)
	if b.wantText("main", "This replaces 3 machines"); !w.Get(config).Suspended {
		t.Fatal("it was resumed without asking")
	}
	b.fill("confirm:prod", "prod")
	b.follow("#submit", http.StatusOK)
	w.awaitInRancher(config, "size", "bigger")
}

func TestAConfigIsRolledBackSuspendedReleasedAdoptedAndDeleted(t *testing.T) {
	w := newWorld(t)
	config := w.droplet("web")
	w.Do("PATCH", "/machine-configs/"+config.ID+"?wait=30s", `{"digitaloceanConfig": {"size": "bigger"}}`).Want(http.StatusOK)
	b := w.admin()
	fromMenu := func(selector string) {
		b.open(page(config))
		b.click("#title summary")
		b.follow(selector, http.StatusOK)
	}
	gone := func() {
		testenv.Eventually(t, "the config to leave Paddock", func() bool { return len(w.all()) == 0 })
	}

	b.open(page(config) + "/history")
	b.wantText(".changes", "s-2vcpu-4gb", "bigger")
	b.follow(`[href$="rollback?to=1"]`, http.StatusOK)
	b.follow("#submit", http.StatusOK)
	w.awaitInRancher(config, "size", "s-2vcpu-4gb")

	fromMenu(`[action$="/suspend"] button`)
	w.AwaitState(config, wire.StateSuspended, "")
	b.follow(`[action$="/resume"] button`, http.StatusOK)
	w.AwaitState(config, wire.StateReady, "")

	w.Use(w.rancher, config, "prod", 1)
	if fromMenu(`[href$="/delete"]`); b.sees("#submit") {
		t.Error("a config in use is offered for deletion")
	}
	b.wantText("main", "is used by pool workers of cluster prod")
	fromMenu(`[href$="/release"]`)
	b.follow("#submit", http.StatusOK)
	gone()
	w.must(w.rancher.DeleteCluster(config.FleetNamespace, "prod"))

	b.open("/adopt")
	b.follow("#submit", http.StatusUnprocessableEntity)
	b.click("[data-all]")
	b.follow("#submit", http.StatusOK)
	w.Await(config, "to be unused", func(now *wire.MachineConfig) bool { return len(now.Status.UsedBy) == 0 })

	fromMenu(`[href$="/delete"]`)
	b.follow("#submit", http.StatusOK)
	gone()
	if _, err := w.rancher.Get(config.Kind, config.FleetNamespace, config.Name); !sandbox.IsNotFound(err) {
		t.Errorf("Rancher still has the config: %v", err)
	}
}

func TestAnImportIsPlannedThenApplied(t *testing.T) {
	const pasted = "generateName: pasted\ndigitaloceanConfig:\n  accessToken: pasted-token\n  userdata: |\n    #cloud-config\n    a: 1\n"
	w := newWorld(t)
	config := w.Use(w.rancher, w.droplet("web"), "prod", 4)
	file := filepath.Join(t.TempDir(), "web.yaml")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("generateName: web\r\ndigitaloceanConfig: {region: ams3, size: bigger}\r\n")
	w.must(err)
	w.must(os.WriteFile(file, []byte(utf16), 0o600))

	b := w.admin()
	b.open("/import")
	b.fill("text", pasted+"  regoin: ams3\n")
	run(b, "choose a file", chromedp.SetUploadFiles(chromedp.CSS("#files"), []string{file}))
	b.click("#show-plan")
	b.wantText("#plan", "Pasted text, line 7", "Did you mean region?")

	b.fill("text", strings.Replace(b.value("text"), "regoin", "region", 1))
	b.click("#show-plan")
	b.wantText("#plan", "1 to create, 1 to update", "bigger", "This replaces 4 machines")
	b.wantNowhere("pasted-token")
	if len(w.all()) != 1 {
		t.Fatal("the plan stored something")
	}
	b.fill("confirm:prod", "prod")
	b.follow("#submit", http.StatusOK)
	w.awaitInRancher(config, "size", "bigger")
	made := w.AwaitState(w.all()[0], wire.StateReady, "")
	if got := w.inRancher(made); got["accessToken"] != "pasted-token" || got["userdata"] != "#cloud-config\na: 1\n" {
		t.Errorf("Rancher has %q", got)
	}
}
