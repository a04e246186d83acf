package web_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

const typedScript = "#cloud-config\nruncmd: [typed-by-hand]\n"

// typeMuch fills a DigitalOcean form with a text, a row and a secret, which wantAllTyped looks for in Rancher.
func (b *tab) typeMuch() {
	b.t.Helper()
	b.fill("digitaloceanConfig.userdata", typedScript)
	b.addRow("digitaloceanConfig.tags", "typed")
	b.fill("digitaloceanConfig.accessToken:choice", "replace")
	b.fill("digitaloceanConfig.accessToken", "typed-token")
}

func (w *world) wantAllTyped(config *wire.MachineConfig) {
	w.t.Helper()
	if got := w.inRancher(config); got["userdata"] != typedScript || got["tags"] != "typed" || got["accessToken"] != "typed-token" {
		w.t.Errorf("Rancher has %q", got)
	}
}

func TestBackFromAReviewKeepsWhatWasTyped(t *testing.T) {
	w := newWorld(t)
	config, b := w.droplet("web"), w.admin()
	b.open(page(config) + "/edit")
	b.typeMuch()
	b.follow("#submit", http.StatusOK)
	b.back()
	if got := b.value("digitaloceanConfig.userdata"); got != typedScript {
		t.Fatalf("Back left the text %q", got)
	}

	// This time the form is itself the answer to a submit.
	b.fill("digitaloceanConfig.sshPort", "many")
	b.follow("#submit", http.StatusUnprocessableEntity)
	b.fill("digitaloceanConfig.sshPort", "2222")
	b.follow("#submit", http.StatusOK)
	b.back()
	b.wantNowhere("typed-token")
	if stored := eval[string](b, `JSON.stringify([history.state, localStorage, sessionStorage, document.cookie])`); stored != `[null,{},{},""]` {
		t.Errorf("the browser stores %s", stored)
	}
	address := eval[string](b, `location.pathname + location.search`)
	other := w.admin()
	if other.open(address); other.value("digitaloceanConfig.userdata") != "" {
		t.Error("the address shows the draft in another browser")
	}
	b.follow("#submit", http.StatusOK)
	b.follow("#submit", http.StatusOK)
	if w.wantAllTyped(w.shown(b)); w.inRancher(config)["sshPort"] != "2222" {
		t.Error("the mended port was lost")
	}
	if b.open(address); b.sees("#outlook li") {
		t.Errorf("the draft outlives its save: %s", b.text("#outlook"))
	}
}

func TestBackFromAReviewNeedsNoScript(t *testing.T) {
	w := newWorld(t)
	config, b := w.droplet("web"), w.admin()
	b.withoutScripts()
	b.open(page(config) + "/edit")
	b.fill("digitaloceanConfig.userdata", typedScript)
	b.follow("#submit", http.StatusOK)
	if b.back(); b.value("digitaloceanConfig.userdata") != typedScript {
		t.Error("Back lost the text")
	}
}

// signInBeside signs the tab's browser in, as another of its tabs would.
func (b *tab) signInBeside(token string) {
	b.t.Helper()
	body := url.Values{"token": {token}, "csrf": {eval[string](b, `document.querySelector("[name=csrf]").value`)}}.Encode()
	run(b, "sign in", chromedp.Evaluate[bool](`fetch("/sign-in", {method: "POST", body: new URLSearchParams("`+body+`")}).then((r) => r.ok)`, chromedp.EvalAwaitPromise))
}

func TestAFormOutlivesItsSession(t *testing.T) {
	w := newWorld(t)
	token := w.token(wire.RoleEditor, "*")
	b := w.tab(token.Secret)
	end := func() { w.Do("DELETE", "/tokens/"+token.ID, nil).Want(http.StatusNoContent) }
	b.open("/new/digitalocean")
	b.fill("generateName", "late")
	b.typeMuch()
	end()
	b.follow("#submit", http.StatusUnauthorized)
	b.wantNowhere("typed-token", "typed-by-hand")
	b.follow("#resend", http.StatusUnauthorized)
	b.inspect("signed-out")
	token = w.token(wire.RoleEditor, "*")
	b.signInBeside(token.Secret)
	b.follow("#resend", http.StatusOK)
	w.wantAllTyped(w.shown(b))

	b.open("/import")
	b.fill("text", "{generateName: pasted, digitaloceanConfig: {}}")
	end()
	b.click("#show-plan")
	b.wantText("#plan", "send the form again")
	b.signInBeside(apptest.AdminToken)
	b.click("#show-plan")
	b.wantText("#plan", "1 to create")
}

func TestAFormOutlivesItsConfig(t *testing.T) {
	w := newWorld(t)
	config := w.Create("{generateName: web, fleetNamespace: team-a, digitaloceanConfig: {region: ams3, accessToken: old, sshKeyFingerprint: 'aa:bb'}}")
	b := w.admin()
	b.open(page(config) + "/edit")
	b.typeMuch()
	b.follow("#submit", http.StatusOK)
	b.follow("[value=check]", http.StatusOK)
	b.fill("digitaloceanConfig.size", "typed-last")
	b.settle()
	w.Do("DELETE", apptest.Path(config)+"?wait=30s", nil)
	testenv.Eventually(t, "the config to go", func() bool { return len(w.all()) == 0 })
	b.follow("#submit", http.StatusOK)
	b.wantText("#notices", config.ID+" was deleted while you were editing", "Type these again: Key fingerprint.")
	b.wantNowhere("typed-token")
	b.follow("#submit", http.StatusOK)
	made := w.shown(b)
	if w.wantAllTyped(made); made.GenerateName != "web" || made.FleetNamespace != "team-a" || made.Fields["size"].String() != "typed-last" {
		t.Errorf("the form made %s with %q", made.ID, made.Fields)
	}
}

func TestFormsOutliveAPreset(t *testing.T) {
	w := newWorld(t)
	w.put("/presets/small", "{config: {digitaloceanConfig: {region: fra1}}, locked: [region]}")
	b, admin := w.admin(), w.admin()
	b.open("/new/digitalocean?preset=small")
	b.fill("generateName", "mine")
	b.typeMuch()
	admin.open("/admin/presets/small/edit")
	admin.fill("config.digitaloceanConfig.size", "typed-size")
	w.Do("DELETE", "/presets/small", nil).Want(http.StatusNoContent)

	b.follow("#submit", http.StatusOK)
	b.wantText("#notices", "The preset small was deleted")
	b.follow("#submit", http.StatusOK)
	made := w.shown(b)
	if w.wantAllTyped(made); made.Fields["region"].String() != "fra1" {
		t.Errorf("the config has %q", made.Fields)
	}

	admin.follow("#submit", http.StatusOK)
	admin.wantText("#notices", "This preset was deleted")
	admin.follow("#submit", http.StatusOK)
	w.wantStored("/presets/small", `"size":"typed-size"`, `"region":"fra1"`, `"locked":["region"]`)
}

func TestTwoPeoplesRowsDisksAndLinesAreMerged(t *testing.T) {
	const disks = `{"disks": [{"imageName": "a/b", "size": 10}, {"storageClassName": "fast", "size": 20}]}`
	const script = "#cloud-config\r\na: 1\r\nb: 1\r\nc: 1\r\n"
	w := newWorld(t)
	block := func(fields map[string]string) any {
		return map[string]any{"generateName": "vm", "harvesterConfig": fields}
	}
	config := w.Create(block(map[string]string{"vmNamespace": "a", "sshUser": "u", "networkName": "a/b", "diskInfo": disks, "userData": script}))
	b := w.admin()
	b.open(page(config) + "/edit")
	b.fill("harvesterConfig.diskInfo:2", "25")
	b.fill("harvesterConfig.userData", strings.Replace(b.value("harvesterConfig.userData"), "a: 1", "a: mine", 1))
	w.patch(config, "", block(map[string]string{"diskInfo": strings.Replace(disks, "10", "15", 1), "userData": strings.Replace(script, "b: 1", "b: theirs", 1)}))
	b.follow("#submit", http.StatusPreconditionFailed)
	b.wantText(".caution", "b: theirs")
	b.follow("#submit", http.StatusOK)
	b.follow("#submit", http.StatusOK)
	got := w.inRancher(w.shown(b))
	if got["diskInfo"] != strings.NewReplacer("10", "15", "20", "25").Replace(disks) || got["userData"] != "#cloud-config\r\na: mine\r\nb: theirs\r\nc: 1\r\n" {
		t.Errorf("Rancher has %q and %q", got["diskInfo"], got["userData"])
	}

	ec2 := w.Create(example(t, "amazonec2"))
	groups := ec2.Fields["securityGroups"].Items()
	b.open(page(ec2) + "/edit")
	b.addRow("amazonec2Config.securityGroups", "mine")
	w.patch(ec2, "", map[string]any{"amazonec2Config": map[string]any{"securityGroups": slices.Concat(groups, []string{"theirs"})}})
	b.follow("#submit", http.StatusPreconditionFailed)
	b.follow("#submit", http.StatusOK)
	b.follow("#submit", http.StatusOK)
	if got := w.shown(b).Fields["securityGroups"].Items(); !slices.Equal(got, slices.Concat(groups, []string{"theirs", "mine"})) {
		t.Errorf("the groups are %q", got)
	}
}

func TestAConflictShowsBothTextsUntilItIsResolved(t *testing.T) {
	w := newWorld(t)
	config := w.Create(`{"generateName": "web", "digitaloceanConfig": {"userdata": "#cloud-config\na: 1\n", "accessToken": "first"}}`)
	b := w.admin()
	b.open(page(config) + "/edit")
	b.fill("digitaloceanConfig.userdata", "#cloud-config\na: mine\n")
	b.fill("digitaloceanConfig.accessToken:choice", "replace")
	b.fill("digitaloceanConfig.accessToken", "my-token")
	w.patch(config, "", `{"digitaloceanConfig": {"userdata": "#cloud-config\na: theirs\n", "accessToken": "their-token"}}`)
	for _, status := range []int{http.StatusPreconditionFailed, http.StatusUnprocessableEntity, http.StatusUnprocessableEntity} {
		b.follow("#submit", status)
		b.wantText(field("digitaloceanConfig.userdata")+" .conflict", "a: theirs")
		if b.wantNowhere("my-token", "their-token"); b.value("digitaloceanConfig.userdata") != "#cloud-config\na: mine\n" {
			t.Fatal("the typed text is gone")
		}
	}
	b.inspect("conflict")
	b.fill("digitaloceanConfig.userdata", "#cloud-config\na: both\n")
	b.fill("digitaloceanConfig.userdata:resolve", "mine")
	b.fill("digitaloceanConfig.accessToken:resolve", "theirs")
	b.follow("#submit", http.StatusOK)
	b.follow("#submit", http.StatusOK)
	if got := w.inRancher(w.shown(b)); got["userdata"] != "#cloud-config\na: both\n" || got["accessToken"] != "their-token" {
		t.Errorf("Rancher has %q", got)
	}
}

func TestTypingANewSecretIsNoGuess(t *testing.T) {
	w := newWorld(t)
	config := w.Create("{generateName: vm, vsphereConfig: {cloneFrom: t, vcenter: a.example.com, username: u, password: old-password}}")
	b := w.admin()
	b.open(page(config) + "/edit")
	b.fill("vsphereConfig.vcenter", "b.example.com")
	b.fill("vsphereConfig.password:choice", "replace")
	const password = "typed-slowly-by-hand"
	for i := range password {
		b.fill("vsphereConfig.password", password[:i+1])
		b.settle()
	}
	if events := w.events("type=secret.guessed"); len(events) > 0 || b.sees(".note.error") {
		t.Fatalf("typing made %d guesses, and the form says:\n%s", len(events), b.text(".note.error"))
	}
	b.follow("#submit", http.StatusOK)
	b.follow("#submit", http.StatusOK)
	w.awaitInRancher(config, "password", password)
}
