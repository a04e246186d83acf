package web_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

// wantStored fails unless the API's answer for a path holds each text.
func (w *world) wantStored(path string, texts ...string) {
	w.t.Helper()
	body := string(w.Do("GET", path, nil).Want(http.StatusOK).Body)
	for _, text := range texts {
		if !strings.Contains(body, text) {
			w.t.Errorf("%s lacks %s: %s", path, text, body)
		}
	}
}

func TestATokenIsShownOnceAndRevoked(t *testing.T) {
	w := newWorld(t)
	b := w.admin()
	b.open("/admin/tokens/new")
	b.fill("name", "ci")
	b.fill("ttl", "720h")
	b.addRow("grants", "admin", "team-a")
	b.follow("#submit", http.StatusUnprocessableEntity)
	b.wantText(field("grants"), "The admin role holds everywhere")
	b.fill("grants:0", "editor")
	b.follow("#submit", http.StatusCreated)
	secret := b.text("#secret")
	w.As(secret).Do("GET", "/machine-configs", nil).Want(http.StatusOK)
	w.wantStored("/tokens", `{"role":"editor","fleetNamespace":"team-a"}`, "expiresAt")

	if status := b.load("reload", chromedp.Reload()); status != http.StatusOK || b.path() != "/admin/tokens" {
		t.Fatalf("a reload led to %s with status %d, want the list", b.path(), status)
	}
	b.wantNowhere(secret)
	b.follow(`[aria-label^="Revoke ci"]`, http.StatusOK)
	b.follow("#submit", http.StatusOK)
	w.As(secret).Do("GET", "/machine-configs", nil).Want(http.StatusUnauthorized)
	b.open("/audit?type=token.created&since=2020-01-01")
	b.wantText("#results", "ci", "web")
}

func TestPoliciesQuotasAndPresetsAreWrittenThroughTheirForms(t *testing.T) {
	w := newWorld(t)
	config := w.droplet("web")
	b := w.admin()

	b.open("/admin/policies/new")
	b.fill("name", "owned")
	b.fill("expression", `"team" in`)
	b.follow("#submit", http.StatusUnprocessableEntity)
	b.wantText(field("expression"), "cannot be used")
	b.fill("expression", `"team" in config.labels`)
	b.follow("[value=try]", http.StatusOK)
	b.wantText("main", "Of 1 config, 1 would break it", config.ID)
	w.Do("GET", "/policies/owned", nil).Want(http.StatusNotFound)
	b.follow("#submit", http.StatusOK)

	b.open("/admin/policies/new")
	b.fill("name", "owned")
	b.fill("expression", "true")
	b.follow("#submit", http.StatusConflict)

	b.open("/admin/policies/owned/edit")
	b.fill("message", "Say whose.")
	w.put("/policies/owned", `{expression: '"team" in config.labels', enforcement: advisory}`)
	b.follow("#submit", http.StatusPreconditionFailed)
	b.follow("#submit", http.StatusOK)
	w.wantStored("/policies/owned", `"message":"Say whose."`, `"enforcement":"advisory"`)
	b.follow(`[aria-label="Delete owned"]`, http.StatusOK)
	b.follow("#submit", http.StatusOK)
	w.Do("GET", "/policies/owned", nil).Want(http.StatusNotFound)

	b.open("/admin/quotas/new")
	b.fill("name", "team-a")
	b.fill("maxConfigs", "many")
	b.follow("#submit", http.StatusUnprocessableEntity)
	b.fill("maxConfigs", "40")
	b.fill("eachDriver", "5")
	b.fill("maxMachines", "90")
	b.follow("#submit", http.StatusOK)
	w.wantStored("/quotas/team-a", `"maxConfigs":40`, `"maxConfigsPerDriver":5`)
	b.open("/admin/quotas/team-a/edit")
	b.addRow("maxConfigsPerDriver", "azure", "2")
	b.follow("#submit", http.StatusUnprocessableEntity)
	b.fill("eachDriver", "")
	b.follow("#submit", http.StatusOK)
	w.wantStored("/quotas/team-a", `"maxConfigsPerDriver":{"azure":2}`, `"maxMachines":90`)

	b.open("/admin/presets/new")
	b.follow(`[href$="driver=digitalocean"]`, http.StatusOK)
	b.fill("name", "small")
	b.addRow("locked", "regoin")
	b.fill("config.digitaloceanConfig.region", "fra1")
	b.fill("config.digitaloceanConfig.accessToken:choice", "replace")
	b.fill("config.digitaloceanConfig.accessToken", "presets-token")
	b.follow("#submit", http.StatusUnprocessableEntity)
	b.wantText(field("locked"), "Did you mean region?")
	b.wantNowhere("presets-token")
	b.fill("locked:0", "region")
	b.follow("#submit", http.StatusOK)
	if got := w.inRancher(w.Create("{generateName: a, preset: small}")); got["region"] != "fra1" || got["accessToken"] != "presets-token" {
		t.Errorf("the preset gives %q", got)
	}
}

func TestSavingAPresetDoesNotDropAValueThatRancherHasLost(t *testing.T) {
	w := newWorld(t)
	w.put("/presets/small", `{config: {digitaloceanConfig: {region: ams3, tags: kept}}}`)
	w.must(w.rancher.RemoveField("DigitaloceanConfig", "tags"))
	w.must(w.App.Surveyor.Survey(t.Context()))

	v, path := signedInVisitor(t, w.Server, apptest.AdminToken), "/admin/presets/small/edit"
	form := url.Values{"csrf": {v.csrf}, "state": {hidden(v.want(http.StatusOK, "GET", path, nil), "state")}}
	v.want(http.StatusSeeOther, "POST", path, form)
	w.wantStored("/presets/small", `"tags":"kept"`)

	form.Set("config.digitaloceanConfig.tags", "") // with no rows
	v.want(http.StatusSeeOther, "POST", path, form)
}

func TestWebhooksAreSetUpTestedAndSentAgain(t *testing.T) {
	var calls atomic.Int32
	subscriber := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("key") == "url-secret" {
			calls.Add(1)
		}
	}))
	defer subscriber.Close()
	w := newWorld(t, allowLoopback)
	b := w.admin()

	b.open("/admin/receivers/new")
	for name, text := range map[string]string{"name": "images", "scheme": "github", "action": "patch", "secret": "a-long-enough-secret", "labelSelector": "os=ubuntu"} {
		b.fill(name, text)
	}
	b.addRow("grants", "editor", "*")
	b.follow("#submit", http.StatusOK)
	b.wantText("main", w.URL+"/hooks/images")
	w.wantStored("/receivers/images", `"scheme":"github"`, `"labelSelector":"os=ubuntu"`, `"role":"editor"`)

	b.open("/admin/subscriptions/new")
	b.fill("name", "portal")
	b.fill("url", subscriber.URL+"/events?key=url-secret")
	b.fill("secret", webhookSecret)
	b.addRow("events", "machineconfig.redy")
	b.follow("#submit", http.StatusUnprocessableEntity)
	b.wantNowhere("url-secret", webhookSecret)
	b.fill("events:0", "machineconfig.ready")
	b.follow("#submit", http.StatusOK)

	b.follow(`[href$="/deliveries"]`, http.StatusOK)
	b.follow("#submit", http.StatusOK)
	b.wantText("#results", "delivered", "HTTP 200")
	b.inspect("delivered")
	b.follow("[name=delivery]", http.StatusOK)
	testenv.Eventually(t, "the event to arrive twice", func() bool { return calls.Load() == 2 })
}
