package web_test

import (
	_ "embed"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/sandbox"
)

//go:embed testdata/inspect.js
var inspectScript string

const (
	// markup must stay text wherever it is shown.
	markup        = `<blink>"it's"</blink>`
	webhookSecret = "whsec_c2VjcmV0LWZvci10aGUtdGVzdHMtMDEyMzQ1Njc4OQ=="
)

// inspect holds the page to WCAG AA in both themes and at a phone's width. If PADDOCK_SCREENSHOTS
// names a folder, it also leaves a picture of each there.
func (b *tab) inspect(name string) {
	b.t.Helper()
	b.settle()
	for _, view := range []struct {
		theme string
		width int64
	}{{"dark", 1280}, {"light", 360}, {"light", 1280}} {
		b.look(view.theme, view.width)
		for _, fault := range eval[[]string](b, inspectScript) {
			b.t.Errorf("%s, %s at %d: %s", name, view.theme, view.width, fault)
		}
		if folder := os.Getenv("PADDOCK_SCREENSHOTS"); folder != "" {
			file := filepath.Join(folder, fmt.Sprintf("%s-%s-%d.png", name, view.theme, view.width))
			if err := os.WriteFile(file, run(b, "take a picture", chromedp.FullScreenshot(100)), 0o600); err != nil {
				b.t.Fatal(err)
			}
		}
	}
}

func (b *tab) inspectAt(name, path string) {
	b.t.Helper()
	if status := b.open(path); status != http.StatusOK {
		b.t.Fatalf("%s has status %d:\n%s", path, status, b.text("body"))
	}
	b.inspect(name)
}

func TestTheInspectionFindsFaults(t *testing.T) {
	b := newWorld(t).admin()
	eval[bool](b, `(() => {
		document.querySelector("h1").style.color = "#999";
		document.querySelector("main").append(Object.assign(document.createElement("input"), {id: "main"}), document.createElement("blink"));
		document.querySelector("footer").style.minWidth = "200vw";
		return true;
	})()`)
	found := strings.Join(eval[[]string](b, inspectScript), "\n")
	for _, want := range []string{"has contrast 2.6", "no label", "used twice", "wider than the window", "became markup"} {
		if !strings.Contains(found, want) {
			t.Errorf("the inspection does not say %q:\n%s", want, found)
		}
	}
}

func allowLoopback(s *app.Settings) { s.WebhookAllowedNetworks = "127.0.0.1/32" }

func TestConfigPagesAreAccessibleAndFreeOfErrors(t *testing.T) {
	w := newWorld(t, func(s *app.Settings) { s.Simulated = true })
	b := w.admin()
	b.inspectAt("empty", "/")
	b.wantText("main", "Create one")
	b.wantText("#banners", "Rancher is simulated")

	configs := map[string]*wire.MachineConfig{}
	for _, driver := range []string{"amazonec2", "azure", "digitalocean", "google", "harvester", "linode", "nutanix", "openstack", "vsphere"} {
		configs[driver] = w.Create(example(t, driver))
	}
	ec2 := w.Use(w.rancher, configs["amazonec2"], "prod", 12)
	w.Use(w.rancher, configs["harvester"], "factory", 5)
	w.Use(w.rancher, configs["azure"], "claims", 3)
	w.drift(configs["azure"], sandbox.Object{"size": "Standard_D8s_v5", "nsg": markup})
	w.Do("PATCH", "/machine-configs/"+configs["linode"].ID, `{"suspended": true}`).Want(http.StatusOK)
	w.Do("PATCH", "/machine-configs/"+ec2.ID+"?allowRollout=true&wait=30s",
		map[string]any{"amazonec2Config": map[string]string{"rootSize": "120"}, "annotations": map[string]string{"note": markup}}).Want(http.StatusOK)
	w.put("/presets/small-droplet", "{config: {labels: {tier: small}, digitaloceanConfig: {region: ams3, size: s-2vcpu-4gb, accessToken: t0ken}}, locked: [region, labels.tier]}")
	_, err := w.rancher.Create("LinodeConfig", "team-a", "nc-edge-x7k2p", sandbox.Object{"metadata": sandbox.Object{"labels": sandbox.Object{"app.kubernetes.io/managed-by": "Helm"}}})
	w.must(err)

	for _, at := range [][2]string{
		{"list", "/"}, {"no-match", "/?q=" + markup}, {"choices", "/new"}, {"preset", "/new/digitalocean?preset=small-droplet"},
		{"config", page(ec2)}, {"history", page(ec2) + "/history"}, {"events", page(ec2) + "/events"}, {"rollback", page(ec2) + "/rollback?to=1"},
		{"drifted", page(configs["azure"])}, {"accept", page(configs["azure"]) + "/accept"}, {"suspended", page(configs["linode"])},
		{"delete", page(configs["google"]) + "/delete"}, {"harvester", page(configs["harvester"]) + "/edit"}, {"adopt", "/adopt"}, {"audit", "/audit"},
	} {
		b.inspectAt(at[0], at[1])
	}

	b.open("/new/amazonec2")
	for name, text := range map[string]string{"region": "eu-west-1", "zone": "eu-west-1b", "instanceType": "m6i.large", "ami": "ami-0c1c30571d2dae5c9"} {
		b.fill("amazonec2Config."+name, text)
	}
	b.fill("generateName", "ledger-workers")
	b.inspect("form")
	b.fill("amazonec2Config.secretKey:choice", "replace")
	b.fill("amazonec2Config.kmsKey", markup)
	b.follow("#submit", http.StatusUnprocessableEntity)
	b.inspect("refused")

	b.open(page(configs["harvester"]) + "/edit")
	b.fill("harvesterConfig.cpuCount", "16")
	b.fill("harvesterConfig.userData", strings.Replace(b.value("harvesterConfig.userData"), "[qemu-guest-agent]", "[qemu-guest-agent, htop]", 1))
	w.Do("PATCH", "/machine-configs/"+configs["harvester"].ID, `{"labels": {"env": "staging"}}`).Want(http.StatusOK)
	b.follow("#submit", http.StatusPreconditionFailed)
	b.inspect("stale")
	b.follow("#submit", http.StatusOK)
	b.inspect("review")

	b.open("/import")
	b.fill("text", strings.Replace(example(t, "amazonec2"), "eu-west-1", "eu-west-2", 1)+"---\n{generateName: fresh, digitaloceanConfig: {}}\n---\n{apiVersion: v1, kind: Secret, metadata: {name: cloud}}")
	b.click("#show-plan")
	b.inspect("import")

	b.open("/no/such/page")
	b.click(".account summary")
	b.inspect("error")
	b.follow(`[action="/sign-out"] button`, http.StatusOK)
	b.inspect("sign-in")
}

func TestAdminPagesAreAccessibleAndFreeOfErrors(t *testing.T) {
	subscriber := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer subscriber.Close()
	w := newWorld(t, allowLoopback)
	token := w.token(wire.RoleEditor, "team-a")
	w.put("/binding-rules/platform", `{selector: '"platform" in claims.groups', grants: [{role: operator, fleetNamespace: "*"}]}`)
	w.put("/policies/team-label", `{expression: '"team" in config.labels || driver != "<blink>"', enforcement: soft, message: Say whose it is.}`)
	w.put("/quotas/team-a", `{maxConfigs: 40, maxConfigsPerDriver: {amazonec2: 10}}`)
	w.put("/presets/small-droplet", "{config: {digitaloceanConfig: {region: ams3, accessToken: t0ken}}, locked: [region]}")
	w.put("/receivers/images", `{scheme: standard, secret: "`+webhookSecret+`", action: patch, labelSelector: os=ubuntu, grants: [{role: editor, fleetNamespace: "*"}]}`)
	w.put("/subscriptions/portal", `{url: "`+subscriber.URL+`/events", secret: "`+webhookSecret+`", events: [machineconfig.ready, machineconfig.failed]}`)
	w.droplet("web")

	b := w.admin()
	for _, at := range [][2]string{
		{"binding-rules", "platform"}, {"policies", "team-label"}, {"quotas", "team-a"}, {"presets", "small-droplet"}, {"receivers", "images"}, {"subscriptions", "portal"},
	} {
		b.inspectAt(at[0], "/admin/"+at[0])
		b.inspectAt(at[0]+"-form", "/admin/"+at[0]+"/"+at[1]+"/edit")
		b.wantNowhere("t0ken", webhookSecret)
		// Saving it untouched must be no change, and so no event.
		b.follow("#submit", http.StatusOK)
	}
	if events := w.Do("GET", "/events?entrance=web", nil).Body; strings.Contains(string(events), "updated") {
		t.Errorf("an untouched form changed something: %s", events)
	}
	b.inspectAt("deliveries", "/admin/subscriptions/portal/deliveries")
	b.inspectAt("tokens", "/admin/tokens")
	b.inspectAt("revoke", "/admin/tokens/"+token.ID+"/delete")
	b.inspectAt("token-form", "/admin/tokens/new")
	b.fill("name", "ci")
	b.addRow("grants", "viewer", "*")
	b.follow("#submit", http.StatusCreated)
	b.inspect("token-made")
}
