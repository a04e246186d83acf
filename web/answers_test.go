package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

func TestAnImportNamesNoDrawnNameAndThenListsWhatItMade(t *testing.T) {
	w := newWorld(t)
	old, b := w.droplet("old"), w.admin()
	b.open("/import")
	b.fill("text", "{generateName: x, digitaloceanConfig: {}}\n---\n{name: kept, digitaloceanConfig: {}}\n---\n{generateName: old, digitaloceanConfig: {}}")
	b.fill("keepNames", "true")
	b.click("#show-plan")
	b.wantText("#plan", "fleet-default/nc-x-xxxxx", "fleet-default/kept", old.ID)
	b.follow("#submit", http.StatusOK)
	b.wantText("main", "2 configs created, 1 updated")
	for _, config := range w.all() {
		b.wantText("#results", config.Name)
	}
	b.inspect("applied")
}

func TestAnImportOffersToTakeOverAnothersField(t *testing.T) {
	w := newWorld(t)
	config, b := w.droplet("web"), w.admin()
	w.Do("PATCH", apptest.Path(config)+"?fieldManager=scaler&force=true", "{digitaloceanConfig: {size: scaled}}", "Content-Type", "application/apply-patch+yaml").Want(http.StatusOK)
	b.open("/import")
	b.fill("text", "{generateName: web, digitaloceanConfig: {region: ams3, size: filed}}")
	b.click("#show-plan")
	b.wantText("#plan", "size is managed by scaler")
	b.click("#force")
	b.wantText("#plan", "takes over the fields", "scaled", "filed")
	b.follow("#submit", http.StatusOK)
	w.awaitInRancher(config, "size", "filed")
}

func TestAnImportWordsItsOwnAdvice(t *testing.T) {
	b := newWorld(t).admin()
	b.open("/import")
	b.fill("text", "{generateName: web, fleetNamespace: taem-a, digitaloceanConfig: {}}")
	b.click("#show-plan")
	b.wantText("#plan", "taem-a", "under Continuous Delivery")
	b.fill("text", "{name: own, generateName: web, digitaloceanConfig: {}}")
	b.click("#show-plan")
	b.wantText("#plan", "tick Keep names")
}

func TestAMendedUploadIsAskedForAgain(t *testing.T) {
	w := newWorld(t)
	file, b := filepath.Join(t.TempDir(), "web.yaml"), w.admin()
	choose := func() { run(b, "choose a file", chromedp.SetUploadFiles(chromedp.CSS("#files"), []string{file})) }
	w.must(os.WriteFile(file, []byte("{generateName: web, digitaloceanConfig: {regoin: ams3}}"), 0o600))
	b.open("/import")
	choose()
	b.click("#show-plan")
	b.wantText("#plan", "Did you mean region?")
	w.must(os.WriteFile(file, []byte("{generateName: web, digitaloceanConfig: {region: ams3}}\n"), 0o600))
	w.must(os.Chtimes(file, time.Time{}, time.Now().Add(time.Minute)))
	b.click("#show-plan")
	b.wantText("main", "A file has changed since you chose it")
	choose()
	b.click("#show-plan")
	b.wantText("#plan", "1 to create")
}

func TestTheAuditLogShowsWhatChangedInALongValue(t *testing.T) {
	w := newWorld(t)
	config, long := w.Create(example(t, "amazonec2")), strings.Repeat("long-", 60)
	groups := []string{"first-" + long[:60], "second-" + long[:60]}
	for _, ending := range []string{"before", "after"} {
		w.patch(config, "", map[string]any{"amazonec2Config": map[string]any{"securityGroups": groups}, "annotations": map[string]string{"note": long + ending}})
		groups = append(groups, "appended")
	}
	b := w.admin()
	b.open("/audit?type=updated")
	b.wantText("tbody tr ins", "appended")
	b.wantText("tbody tr", "long-before", "long-after")
}

func TestAuditFiltersTakeWhatTheTablePrints(t *testing.T) {
	w := newWorld(t)
	w.put("/binding-rules/platform", `{selector: 'claims.team == "a"', grants: [{role: viewer, fleetNamespace: "*"}]}`)
	config := w.Create("{generateName: web, digitaloceanConfig: {accessToken: right}}")
	w.patch(config, "dryRun=true", `{"digitaloceanConfig": {"accessToken": "wrong"}}`)
	b := w.admin()
	b.open("/audit")
	b.wantText("#results", "value tried for a secret", config.CreatedAt.UTC().Format(time.DateTime))
	const cells = `[...document.querySelectorAll("tbody tr")].map((row) => [row.dataset.key, row.querySelector(".what").innerText, row.querySelector(".lead .sub").innerText])`
	for _, row := range eval[[][3]string](b, cells) {
		b.open("/audit?" + url.Values{"type": {row[1]}, "name": {row[2]}}.Encode())
		if !slices.Contains(eval[[][3]string](b, cells), row) {
			t.Errorf("%q of %q does not find itself", row[1], row[2])
		}
	}
}

func TestEditorsSeeUserDataByLineAndNobodyASecret(t *testing.T) {
	script := func(word string) string { return "#cloud-config\nsame: 1\nword: " + word + "\n" }
	fields := func(word string) sandbox.Object {
		return sandbox.Object{"userdata": script(word), "accessToken": "token-" + word}
	}
	w := newWorld(t)
	config := w.Create(map[string]any{"generateName": "web", "driftPolicy": "report", "digitaloceanConfig": fields("first")})
	w.patch(config, "wait=30s", map[string]any{"digitaloceanConfig": fields("second")})
	w.drift(config, fields("by-hand"))
	editor, viewer := w.tab(w.token(wire.RoleEditor, "*").Secret), w.tab(w.token(wire.RoleViewer, "*").Secret)
	wantDiff := func(from, to string) {
		t.Helper()
		editor.wantText(".diff del", "word: "+from)
		editor.wantText(".diff ins", "word: "+to)
		editor.wantNowhere("token-first", "token-second", "token-by-hand", "token-filed")
	}
	for path, words := range map[string][2]string{
		"": {"second", "by-hand"}, "/history": {"first", "second"}, "/rollback": {"second", "first"}, "/accept": {"second", "by-hand"}, "/rollout": {"by-hand", "second"},
	} {
		editor.open(page(config) + path)
		wantDiff(words[0], words[1])
		viewer.open(page(config) + path)
		viewer.wantNowhere("word:", "token-")
	}
	editor.open("/import")
	editor.fill("text", fmt.Sprintf("{generateName: web, digitaloceanConfig: {accessToken: token-filed, userdata: %q}}", script("filed")))
	editor.click("#show-plan")
	wantDiff("second", "filed")
	editor.open("/audit")
	editor.wantNowhere("word:")
}

func TestDeliveriesKeepTheFocusAndADisabledSubscriptionIsEnabled(t *testing.T) {
	var gone atomic.Bool
	subscriber := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if gone.Load() {
			w.WriteHeader(http.StatusGone)
		}
	}))
	defer subscriber.Close()
	w := newWorld(t, allowLoopback)
	w.put("/subscriptions/portal", `{url: "`+subscriber.URL+`?key=a", secret: "`+webhookSecret+`", events: [machineconfig.created]}`)
	b := w.admin()
	b.open("/admin/subscriptions/portal/deliveries")
	rows := func(n int) {
		testenv.Eventually(t, "the deliveries to show", func() bool { return b.count("[name=delivery]") == n })
	}
	w.droplet("first")
	second := w.droplet("second")
	rows(2)
	b.wantText("tbody tr", second.ID)
	const focused = `document.activeElement.value`
	want := eval[string](b, `document.querySelector("tr:last-child [name=delivery]").focus(), `+focused)
	w.droplet("third")
	if rows(3); eval[string](b, focused) != want {
		t.Error("the refresh moved the focus to another delivery")
	}

	gone.Store(true)
	b.follow("#submit", http.StatusOK)
	b.wantText("#results", "This subscription is disabled", "410 Gone")
	b.inspect("disabled")
	gone.Store(false)
	b.follow("[value=enable]", http.StatusOK)
	b.follow("#submit", http.StatusOK)
	b.wantText("tbody tr", "delivered")
}

func TestAdoptionIsSearchedAndPaged(t *testing.T) {
	w := newWorld(t)
	for i := range 60 {
		_, err := w.rancher.Create("DigitaloceanConfig", "team-a", fmt.Sprintf("found-%02d", i), sandbox.Object{})
		w.must(err)
	}
	b := w.admin()
	b.open("/adopt")
	b.wantText("main", "Showing 50 of 60 configs")
	b.follow("[rel=next]", http.StatusOK)
	b.wantText("tbody tr", "found-50")
	b.fill("q", "FOUND-1")
	b.follow("#filters button", http.StatusOK)
	b.click("[data-all]")
	if b.follow("#submit", http.StatusOK); len(w.all()) != 10 {
		t.Errorf("%d configs were adopted", len(w.all()))
	}
}

func TestTwoTokensOfOneNameAreToldApart(t *testing.T) {
	w := newWorld(t)
	w.token(wire.RoleEditor, "*")
	token, b := w.token(wire.RoleEditor, "team-a"), w.admin()
	b.open("/admin/tokens")
	b.follow(`[aria-label$="`+token.ID+`"]`, http.StatusOK)
	b.wantText("main", token.ID, "editor in team-a", token.CreatedAt.UTC().Format(time.DateTime))
}

func TestErrorsUseLabelsAndGoOnceMended(t *testing.T) {
	b := newWorld(t).admin()
	b.open("/new/digitalocean")
	b.fill("digitaloceanConfig.sshPort", "many")
	b.follow("#submit", http.StatusUnprocessableEntity)
	b.wantText(field("generateName")+" .error", "“Name” is required")
	b.wantText(field("digitaloceanConfig.sshPort")+" .error", "“SSH port”")
	b.fill("generateName", "web")
	b.settle()
	b.wantNoText("#refusal", "Name")
	b.fill("digitaloceanConfig.sshPort", "22")
	if b.settle(); b.sees("#refusal, .note.error") {
		t.Error("a mended config's form still shows errors")
	}

	b.open("/admin/quotas/new")
	b.fill("name", "team-a")
	b.fill("maxConfigs", "many")
	b.follow("#submit", http.StatusUnprocessableEntity)
	b.wantNoText(".note.error", "maxConfigs")
	if b.fill("maxConfigs", "4"); b.sees("#refusal, .note.error") {
		t.Error("a mended quota's form still shows errors")
	}
}

func TestAPolicyTrialSaysThatItsListIsCut(t *testing.T) {
	w := newWorld(t)
	w.Do("POST", "/apply", droplets(0, 60)).Want(http.StatusOK)
	b := w.admin()
	b.open("/admin/policies/new")
	b.fill("name", "never")
	b.fill("expression", "false")
	b.follow("[value=try]", http.StatusOK)
	b.wantText("main", "These are the first 50 of 60")
}

func TestOnlyPresetsThatCanBeUsedAreOffered(t *testing.T) {
	w := newWorld(t)
	w.put("/presets/plain", "{config: {digitaloceanConfig: {region: ams3}}}")
	w.put("/presets/enforced", "{config: {driftPolicy: enforce, digitaloceanConfig: {region: ams3}}}")
	w.put("/presets/elsewhere", "{fleetNamespaces: [fleet-default], config: {digitaloceanConfig: {region: ams3}}}")
	b := w.tab(w.token(wire.RoleEditor, "team-a").Secret)
	b.open("/new")
	b.wantText("main", "plain")
	b.wantNowhere("enforced", "elsewhere")
}

func TestTheAuditLogSaysWhatChangedInAPreset(t *testing.T) {
	w := newWorld(t)
	w.put("/presets/small", "{config: {digitaloceanConfig: {region: ams3}}}")
	w.put("/presets/small", "{config: {digitaloceanConfig: {region: fra1}}}")
	b := w.admin()
	b.open("/audit?name=small")
	b.wantText("tbody tr .details", "region")
}
