package web_test

import (
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/sandbox"
)

// awkwardTexts are what browsers, or careless code, would change.
var awkwardTexts = []string{
	"#cloud-config\r\nruncmd:\r\n  - ls\r\n", "\nleading newline", "\r\n\r\nmixed\nends\rhere\n\r", " padded\t", "lone\rreturn",
	"a,,b, c,", "k,v,odd", "&amp; </textarea> + %41 " + markup, "0750", "\uFEFFé\u2028\u0085\x01🐴", "x=1=2", "",
}

const awkwardDisks = "{\r\n\t\"disks\" : [\r\n\t\t{ \"size\":40,  \"ImageName\": \"default/caf\\u0065\", \"future\": {\"a\": [1]}, \"bus\": \"usb\" },\r\n" +
	"\t\t{\"storageClassName\":\"fast\",\"size\":10,\"hotPlugAble\":false}\r\n\t],\r\n\t\"note\": 1.50\r\n}\r\n"

// awkward gives a value for every field of a driver. Adoption takes them, whatever their faults.
func awkward(driver *drivers.Driver, shift int) sandbox.Object {
	object := sandbox.Object{"metadata": sandbox.Object{
		"labels": sandbox.Object{"empty": "", "team": "a"}, "annotations": sandbox.Object{"note": awkwardTexts[2], "sum": "x=1=2", "pad": " a "},
	}}
	for i, f := range driver.Fields {
		switch n := i + shift; {
		case f.Rancher == "" || f.Unsupported:
		case f.Type == drivers.TypeBoolean:
			object[f.Rancher] = n%2 == 0
		case f.Type == drivers.TypeList:
			object[f.Rancher] = append([]string{"z", "a", "z"}, awkwardTexts...)
		case f.Control == drivers.ControlHarvesterDisks:
			object[f.Rancher] = awkwardDisks
		default:
			object[f.Rancher] = awkwardTexts[n%len(awkwardTexts)]
		}
	}
	return object
}

func (w *world) adopted(driver *drivers.Driver, name string, object sandbox.Object) *wire.MachineConfig {
	w.t.Helper()
	_, err := w.rancher.Create(driver.Kind, wire.DefaultNamespace, name, object)
	w.must(err)
	w.rancher.Settle()
	request := map[string][]wire.Identity{"items": {{Kind: driver.Kind, Name: name}}}
	return w.AwaitState(w.Do("POST", "/adopt?wait=30s", request).Want(http.StatusOK).Configs()[0], wire.StateReady, "")
}

func TestAnUntouchedFormChangesNothingAndAnEditOneField(t *testing.T) {
	w := newWorld(t)
	b := w.admin()
	for shift, driver := range w.drivers() {
		config := w.adopted(driver, "odd-"+driver.Name, awkward(driver, shift))
		want := w.inRancher(config)

		b.open(page(config) + "/edit")
		b.follow("#submit", http.StatusOK)
		if after := w.Get(config); b.path() != page(config) || after.Generation != 1 {
			t.Fatalf("saving the untouched form of %s led to generation %d:\n%s", driver.Name, after.Generation, b.text("main"))
		}

		edited := driver.Field("sshUser")
		if edited == nil {
			edited = driver.Field(map[string]string{"google": "username", "nutanix": "cluster", "examplecloud": "serverType"}[driver.Name])
		}
		b.open(page(config) + "/edit")
		b.fill(driver.Block+"."+edited.Name, "edited")
		b.follow("#submit", http.StatusOK)
		b.follow("#submit", http.StatusOK)
		after := w.shown(b)
		want[edited.Rancher], config.Fields[edited.Name] = "edited", drivers.Text("edited")
		if got := w.inRancher(config); !reflect.DeepEqual(got, want) {
			t.Errorf("after one edit of %s Rancher has\n%q, want\n%q", driver.Name, got, want)
		}
		if !reflect.DeepEqual([]any{after.Fields, after.Labels, after.Annotations}, []any{config.Fields, config.Labels, config.Annotations}) {
			t.Errorf("after one edit of %s Paddock has\n%+v, want\n%+v", driver.Name, after, config)
		}
	}
}

func TestAnEditedTextKeepsItsStyle(t *testing.T) {
	w := newWorld(t)
	config := w.Create(map[string]any{"generateName": "vm", "harvesterConfig": map[string]string{
		"vmNamespace": "a", "sshUser": "u", "networkName": "a/b", "diskInfo": awkwardDisks, "userData": "#cloud-config\r\na: 1\r\n",
		"cpuModel": "", "sshPassword": "stored-password",
	}})
	b := w.admin()
	b.open(page(config) + "/edit")
	b.fill("harvesterConfig.userData", b.value("harvesterConfig.userData")+"b: 2\n")
	b.fill("harvesterConfig.diskInfo:2", "25")
	// A password manager fills in whatever it finds.
	eval[string](b, `document.querySelector("[type=password]").value = "from-a-password-manager"`)
	b.follow("#submit", http.StatusOK)
	b.wantText("del", `"size":10`)
	b.follow("#submit", http.StatusOK)

	after := w.shown(b)
	got := w.inRancher(after)
	if got["userData"] != "#cloud-config\r\na: 1\r\nb: 2\r\n" || got["diskInfo"] != strings.Replace(awkwardDisks, `"size":10`, `"size":25`, 1) ||
		got["sshPassword"] != "stored-password" || !after.Fields["cpuModel"].Equal(drivers.Text("")) {
		t.Errorf("Rancher has %q", got)
	}
}

func TestASecretIsReplacedOrRemovedWithoutBeingShown(t *testing.T) {
	w := newWorld(t)
	config := w.Create("{generateName: vm, vsphereConfig: {cloneFrom: t, password: old-password, sshPassword: old-ssh}}")
	b := w.admin()
	b.open(page(config) + "/edit")
	b.fill("vsphereConfig.password:choice", "replace")
	b.fill("vsphereConfig.password", "fresh-password")
	b.fill("vsphereConfig.sshPassword:choice", "remove")
	b.fill("vsphereConfig.vcenterPort:blank", "true")
	for _, button := range []string{"#submit", "[value=check]", "#submit", "#submit"} {
		b.follow(button, http.StatusOK)
		b.wantNowhere("old-password", "old-ssh", "fresh-password")
	}
	after := w.shown(b)
	if got := w.inRancher(after); got["password"] != "fresh-password" || got["vcenterPort"] != "" || after.Fields["sshPassword"].IsSet() {
		t.Errorf("Rancher has %q, and Paddock %q", got, after.Fields)
	}
}

// unguard lets a form through that the browser would stop, to see that the server stops it too.
func (b *tab) unguard() { eval[bool](b, `document.querySelector("main form").noValidate = true`) }

func TestReplacingMachinesTakesTheClustersName(t *testing.T) {
	w := newWorld(t)
	config := w.Use(w.rancher, w.droplet("web"), "prod", 12)
	review := func(b *tab) {
		b.open(page(config) + "/edit")
		b.fill("digitaloceanConfig.size", "s-8vcpu-16gb")
		b.wantText("#outlook", "would replace 12 machines")
		b.follow("#submit", http.StatusOK)
		b.wantText("main", "s-2vcpu-4gb", "s-8vcpu-16gb", "This replaces 12 machines", "prod\tworkers\nworker\n\t12")
	}
	editor := w.tab(w.token(wire.RoleEditor, "*").Secret)
	if review(editor); editor.sees("#submit") {
		t.Error("an editor is offered to consent")
	}

	b := w.tab(w.token(wire.RoleOperator, "*").Secret)
	review(b)
	b.fill("confirm:prod", "production")
	b.unguard()
	b.follow("#submit", http.StatusUnprocessableEntity)

	// Consent is to the pools that were shown.
	w.Use(w.rancher, config, "staging", 2)
	b.fill("confirm:prod", "prod")
	b.follow("#submit", http.StatusConflict)
	b.wantText("main", "This replaces 14 machines")
	if w.Get(config).Generation != 1 {
		t.Fatal("the change was saved without consent")
	}

	b.fill("confirm:prod", "prod")
	b.fill("confirm:staging", "staging")
	b.follow("#submit", http.StatusOK)
	w.awaitInRancher(config, "size", "s-8vcpu-16gb")

	editor.open(page(config) + "/edit")
	editor.addRow("labels", "team", "web")
	editor.follow("#submit", http.StatusOK)
	editor.wantText("main", "No machine is replaced")
	editor.follow("#submit", http.StatusOK)
	if w.Get(config).Labels["team"] != "web" {
		t.Error("the label was not saved")
	}
}

func TestAStaleFormKeepsBothPeoplesChanges(t *testing.T) {
	w := newWorld(t)
	config := w.droplet("web")
	meanwhile := func(patch string) { w.Do("PATCH", "/machine-configs/"+config.ID, patch).Want(http.StatusOK) }
	b := w.admin()
	b.open(page(config) + "/edit")
	b.fill("digitaloceanConfig.size", "mine")
	b.addRow("labels", "mine", "1")
	b.fill("digitaloceanConfig.accessToken:choice", "replace")
	b.fill("digitaloceanConfig.accessToken", "typed-token")

	meanwhile(`{"labels": {"theirs": "1"}, "digitaloceanConfig": {"region": "fra1", "size": "their-size"}}`)
	b.follow("#submit", http.StatusPreconditionFailed)
	b.wantText(".caution", "fra1", "their-size")
	b.wantText(field("digitaloceanConfig.size"), "Someone else changed this too", "their-size")
	b.fill("digitaloceanConfig.size:resolve", "mine")
	b.follow("#submit", http.StatusOK)

	meanwhile(`{"digitaloceanConfig": {"ipv6": true}}`)
	b.follow("#submit", http.StatusPreconditionFailed)
	if size := w.Get(config).Fields["size"].String(); size != "their-size" {
		t.Fatalf("a stale review set the size to %s", size)
	}
	b.follow("#submit", http.StatusOK)
	b.follow("#submit", http.StatusOK)
	after := w.shown(b)
	if got := w.inRancher(after); got["size"] != "mine" || got["region"] != "fra1" || got["ipv6"] != true || got["accessToken"] != "typed-token" || len(after.Labels) != 2 {
		t.Errorf("Rancher has %q, with the labels %v", got, after.Labels)
	}
}
