package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

func (w *world) drivers() []*drivers.Driver {
	catalog, err := w.App.Configs.Catalog(w.t.Context())
	w.must(err)
	return catalog.All()
}

// rowsOf says what a person would type into the rows of a value, if it has rows.
func rowsOf(t *testing.T, f *drivers.Field, value drivers.Value) (rows [][]string) {
	if !value.IsSet() {
		return nil
	}
	switch f.Control {
	case drivers.ControlCommaList:
		return slices.Collect(slices.Chunk(strings.Split(value.String(), ","), 1))
	case drivers.ControlCommaPairs:
		return slices.Collect(slices.Chunk(strings.Split(value.String(), ","), 2))
	case drivers.ControlHarvesterDisks, drivers.ControlHarvesterNetworks:
		var info struct {
			Disks []struct {
				ImageName, StorageClassName string
				Size, BootOrder             json.Number
			}
			Interfaces []struct{ NetworkName string }
		}
		if err := json.Unmarshal([]byte(value.String()), &info); err != nil {
			t.Fatal(err)
		}
		for _, disk := range info.Disks {
			rows = append(rows, []string{disk.ImageName, disk.StorageClassName, string(disk.Size), string(disk.BootOrder)})
		}
		for _, nic := range info.Interfaces {
			rows = append(rows, []string{nic.NetworkName})
		}
	}
	for _, item := range value.Items() {
		if f.Control == drivers.ControlKeyValues {
			rows = append(rows, strings.SplitN(item, "=", 2))
		} else {
			rows = append(rows, []string{item})
		}
	}
	return rows
}

// sameValue lets JSON documents differ in their blanks.
func sameValue(a, b any) bool {
	var x, y map[string]any
	if json.Unmarshal(fmt.Append(nil, a), &x) == nil && json.Unmarshal(fmt.Append(nil, b), &y) == nil {
		return reflect.DeepEqual(x, y)
	}
	return reflect.DeepEqual(a, b)
}

func TestTheFormMakesWhatTheAPIMakesForEveryDriver(t *testing.T) {
	w := newWorld(t)
	b := w.admin()
	for _, driver := range w.drivers() {
		request := "{generateName: other, examplecloudConfig: {serverType: large, backups: true, networks: [b, a]}}"
		if driver.Name != "examplecloud" {
			request = example(t, driver.Name)
		}
		twin := w.Create(request)

		b.open("/new")
		b.follow(`a[href="/new/`+driver.Name+`"]`, http.StatusOK)
		b.fill("generateName", "by-form")
		for _, f := range driver.Fields {
			value, key := twin.Fields[f.Name], driver.Block+"."+f.Name
			rows := rowsOf(t, &f, value)
			for _, row := range rows {
				b.addRow(key, row...)
			}
			if value.IsSet() && rows == nil {
				b.fill(key, value.String())
			}
		}
		b.addRow("labels", "team", "forms")
		b.follow("#submit", http.StatusOK)

		made := w.shown(b)
		if !strings.HasPrefix(made.Name, "nc-by-form-") || made.Labels["team"] != "forms" {
			t.Errorf("the form made %s with the labels %v", made.Name, made.Labels)
		}
		got := w.inRancher(made)
		for name, want := range w.inRancher(twin) {
			if !sameValue(got[name], want) {
				t.Errorf("Rancher's %s %s is %q by the form, and %q by the API", driver.Name, name, got[name], want)
			}
		}
	}
}

func TestTheFormAnswersAsItIsFilledIn(t *testing.T) {
	w := newWorld(t)
	b := w.admin()
	b.open("/new/amazonec2")
	b.wantText(field("amazonec2Config.instanceType"), "Default: t3a.medium")

	b.fill("generateName", "prod-pool1-")
	b.wantText("#name-preview", "nc-prod-pool1-xxxxx")
	b.fill("amazonec2Config.zone", "eu-west-1b")
	b.wantText(field("amazonec2Config.zone"), `write "b"`)
	b.fill("amazonec2Config.region", "mars-north-1 ")
	b.wantText(field("amazonec2Config.region"), "check the spelling", "ends with a space")

	ami := field("amazonec2Config.ami")
	if b.sees(ami + " .error") {
		t.Error("a field that was never visited is already called wrong")
	}
	b.click(ami + " input")
	b.press(kb.Tab)
	b.wantText(ami, "” is required")
	b.fill("amazonec2Config.ami", "ami-1")
	if b.settle(); b.sees(ami + " .error") {
		t.Error("a mended field keeps its error")
	}

	price := field("amazonec2Config.spotPrice")
	for _, on := range []bool{false, true, false} {
		b.fill("amazonec2Config.requestSpotInstance", fmt.Sprint(on))
		if b.settle(); b.sees(price) != on {
			t.Errorf("with spot instances %v, their price is shown: %v", on, !on)
		}
	}
	if configs := w.all(); len(configs) > 0 {
		t.Errorf("checking made %s", configs[0].ID)
	}
}

func TestAnErrorLosesNothingAndShowsNoSecret(t *testing.T) {
	const secret, key, userData = "hunter2-s3cret", "-----BEGIN PRIVATE KEY-----\nYWJj\n-----END PRIVATE KEY-----\n", "#cloud-config\nruncmd: [ls]\n"
	w := newWorld(t)
	b := w.admin()
	b.open("/new/digitalocean")
	b.fill("generateName", "Not Valid")
	b.fill("digitaloceanConfig.userdata", userData)
	b.fill("digitaloceanConfig.ipv6", "true")
	b.addRow("labels", "team", "a")
	b.addRow("labels", "team", "b")
	for name, text := range map[string]string{"accessToken": secret, "sshKeyContents": key, "sshKeyFingerprint": "aa:bb"} {
		b.fill("digitaloceanConfig."+name+":choice", "replace")
		b.fill("digitaloceanConfig."+name, text)
	}
	b.wantText("#as-yaml", `accessToken: "(secret)"`)
	for range 2 {
		b.follow("#submit", http.StatusUnprocessableEntity)
		b.wantNowhere(secret, "BEGIN PRIVATE KEY")
	}
	b.wantText(field("generateName"), "cannot be part of a name")
	b.wantText(field("labels"), "same key")

	b.fill("generateName", "valid")
	b.click(field("labels") + " .row .remove")
	b.follow("#submit", http.StatusOK)
	made := w.shown(b)
	got := w.inRancher(made)
	if got["accessToken"] != secret || got["sshKeyContents"] != key || got["userdata"] != userData || got["ipv6"] != true || made.Labels["team"] != "b" {
		t.Errorf("Rancher has %q, with the labels %v", got, made.Labels)
	}
	for _, path := range []string{"", "/edit", "/history", "/events"} {
		b.open(page(made) + path)
		b.wantNowhere(secret, "BEGIN PRIVATE KEY")
	}
	if strings.Contains(w.Log.String(), secret) {
		t.Error("the secret is in the log")
	}
}

func TestSubmittingTwiceCreatesOneConfig(t *testing.T) {
	w := newWorld(t)
	b := w.admin()
	b.open("/new/digitalocean")
	b.fill("generateName", "once")
	const send = `fetch(location.href, {method: "POST", body: new URLSearchParams(new FormData(document.querySelector("[data-check]")))}).then((r) => r.url)`
	landed := run(b, "submit twice", chromedp.Evaluate[[]string]("Promise.all(["+send+","+send+"])", chromedp.EvalAwaitPromise))
	if configs := w.all(); len(configs) != 1 || landed[0] != landed[1] || !strings.Contains(landed[0], configs[0].Name) {
		t.Fatalf("two submits made %d configs, and led to %v", len(configs), landed)
	}

	b.fill("generateName", "twice")
	b.follow("#submit", http.StatusUnprocessableEntity)
	b.wantText("main", "already created a config")
	b.follow("#submit", http.StatusOK)
	if made := w.shown(b); made.GenerateName != "twice" {
		t.Errorf("the form then made %s", made.ID)
	}
}

func TestTheCopiedCommandsMakeTheSameRequests(t *testing.T) {
	const userData = "#!/bin/sh\ncat <<EOF\n$HOME 'and' `date` \\\nmore\nEOF\n"
	shell := testenv.Require(t, "sh", "curl")[0]
	w := newWorld(t)
	b := w.admin()
	runCopy := func() {
		b.settle()
		b.click(".copy + .copy summary")
		curl := exec.CommandContext(t.Context(), shell, "-c", b.text("#as-curl"))
		curl.Env = append(os.Environ(), "PADDOCK_TOKEN="+apptest.AdminToken, "no_proxy=*")
		if out, err := curl.Output(); err != nil || !strings.Contains(string(out), `"plan"`) {
			t.Fatalf("curl gave %s: %v", out, err)
		}
	}
	b.open("/new/digitalocean")
	b.fill("generateName", "copied")
	b.fill("digitaloceanConfig.userdata", userData)
	b.fill("digitaloceanConfig.sshPort", "2222")
	runCopy()
	made := w.Get(w.all()[0])
	b.open(page(made) + "/edit")
	b.fill("digitaloceanConfig.sshPort", "")
	runCopy()
	if after := w.Get(made); made.Fields["sshPort"].String() != "2222" || after.Fields["sshPort"].IsSet() || after.Fields["userdata"].String() != userData {
		t.Errorf("the commands made %v, and then %v", made.Fields, after.Fields)
	}
}

func TestAPresetFillsInAndLocks(t *testing.T) {
	const preset = "{config: {labels: {tier: small}, digitaloceanConfig: {region: ams3, size: %s, backups: true, accessToken: presets-own}}, locked: [region, labels.tier], fleetNamespaces: [team-a]}"
	w := newWorld(t)
	w.put("/presets/small", fmt.Sprintf(preset, "s-1"))
	b := w.tab(w.token(wire.RoleEditor, "team-a").Secret)
	b.open("/new")
	b.follow(`a[href$="preset=small"]`, http.StatusOK)
	b.wantText(field("digitaloceanConfig.region"), "Locked")
	b.wantNowhere("presets-own")
	b.fill("generateName", "mine")
	b.fill("digitaloceanConfig.backups", "false")
	b.addRow("labels", "team", "a")
	if !b.sees(field("labels") + " .row:first-child .lock") {
		t.Error("the locked label is not shown as locked")
	}

	w.put("/presets/small", fmt.Sprintf(preset, "s-2"))
	b.follow("#submit", http.StatusConflict)
	b.wantText("main", "The preset changed")
	b.follow("#submit", http.StatusOK)
	made := w.shown(b)
	got := w.inRancher(made)
	if made.FleetNamespace != "team-a" || made.Preset != "small" || len(made.Labels) != 2 ||
		got["region"] != "ams3" || got["size"] != "s-2" || got["backups"] != false || got["accessToken"] != "presets-own" {
		t.Errorf("the preset made %s with %v and %q", made.ID, made.Labels, got)
	}

	b.follow(`a[href*="clone="]`, http.StatusOK)
	b.follow("#submit", http.StatusOK)
	if clone := w.shown(b); clone.Preset != "small" || !reflect.DeepEqual(w.inRancher(clone), got) {
		t.Errorf("its clone has the preset %q and %q", clone.Preset, w.inRancher(clone))
	}
}

func TestACloneCopiesAllButSecrets(t *testing.T) {
	w := newWorld(t)
	source := w.Create(`{"generateName": "web", "labels": {"team": "a"}, "digitaloceanConfig": {"userdata": "#cloud-config\r\na: 1\r\n", "tags": "", "accessToken": "first-token"}}`)
	b := w.admin()
	b.open(page(source))
	b.follow(`a[href*="clone="]`, http.StatusOK)
	b.wantText("main", "Type these again: Access token")
	b.follow("#submit", http.StatusUnprocessableEntity)
	b.fill("digitaloceanConfig.accessToken", "second-token")
	b.follow("#submit", http.StatusOK)
	clone := w.shown(b)
	if clone.GenerateName != "web-copy" || !reflect.DeepEqual(clone.Fields, source.Fields) || clone.Labels["team"] != "a" || w.inRancher(clone)["accessToken"] != "second-token" {
		t.Errorf("the clone %s has %q, and its source %q", clone.Name, clone.Fields, source.Fields)
	}
}

func TestOnlyAnOperatorIsOfferedToOverrideAPolicy(t *testing.T) {
	w := newWorld(t)
	w.put("/policies/owned", `{expression: '"team" in config.labels', enforcement: soft, message: Say whose it is.}`)
	for _, role := range []wire.Role{wire.RoleEditor, wire.RoleOperator} {
		b := w.tab(w.token(role, "*").Secret)
		b.open("/new/digitalocean")
		b.fill("generateName", "unowned")
		b.follow("#submit", http.StatusUnprocessableEntity)
		b.wantText("main", "Say whose it is.")
		if offered := b.sees(named("override")); offered != (role == wire.RoleOperator) {
			t.Fatalf("the %s is offered to override: %v", role, offered)
		} else if offered {
			b.click(named("override"))
			b.follow("#submit", http.StatusOK)
			b.open(b.path() + "/events")
			b.wantText("main", "Overrode the policy owned")
		}
	}
}

func TestCreatingAndEditingNeedNoScriptAndNoMouse(t *testing.T) {
	w := newWorld(t)
	b := w.admin()
	b.withoutScripts()
	enter := func(status int) {
		t.Helper()
		if got := b.load("press Enter", chromedp.KeyEvent(kb.Enter)); got != status {
			t.Fatalf("Enter led to status %d, want %d:\n%s", got, status, b.text("main"))
		}
	}
	tabTo := func(selector string) {
		t.Helper()
		for range 80 {
			if b.press(kb.Tab); eval[bool](b, `document.activeElement.matches(%s)`, selector) {
				return
			}
		}
		t.Fatalf("the Tab key never reaches %s", selector)
	}

	b.open("/new/vsphere")
	if !b.sees(".no-script") || !b.sees(field("vsphereConfig.contentLibrary")) {
		t.Fatal("scripts run, or a field is hidden that nothing could bring back")
	}
	tabTo(named("generateName"))
	b.press("plain")
	tabTo(named("vsphereConfig.cloneFrom"))
	b.press("/dc/vm/ubuntu")
	tabTo(named("vsphereConfig.networks:0"))
	b.press("front")
	tabTo(field("vsphereConfig.networks") + " .add")
	enter(http.StatusOK)
	tabTo(field("vsphereConfig.networks") + " .row:last-child input")
	b.press("back")
	enter(http.StatusOK)
	made := w.shown(b)
	if got := made.Fields["networks"].Items(); !slices.Equal(got, []string{"front", "back"}) {
		t.Fatalf("the networks are %q", got)
	}

	b.open(page(made) + "/edit")
	tabTo(field("vsphereConfig.networks") + " .remove")
	enter(http.StatusOK)
	tabTo(named("vsphereConfig.cpuCount"))
	b.press("6")
	enter(http.StatusOK)
	tabTo("#submit")
	enter(http.StatusOK)
	if edited := w.shown(b); !slices.Equal(edited.Fields["networks"].Items(), []string{"back"}) || w.inRancher(edited)["cpuCount"] != "6" {
		t.Errorf("the edit left %q", edited.Fields)
	}
}
