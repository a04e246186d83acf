package machineconfig

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/document"
)

const (
	dropletType  = "apiVersion: rke-machine-config.cattle.io/v1, kind: DigitaloceanConfig, "
	dropletBlock = "digitalocean_config: [{region: ams3}], "
)

// readFlow reads one document, given as the inside of a YAML map in flow style.
func readFlow(t *testing.T, members string) *request {
	t.Helper()
	documents, _, err := document.ReadAll([]byte("{" + members + "}"))
	if err != nil || len(documents) != 1 {
		t.Fatalf("%s: got %d documents and %v", members, len(documents), err)
	}
	return readDocument(tables, documents[0])
}

func TestAMistakeGetsOneFaultWithItsFix(t *testing.T) {
	const named, group = "metadata: {name: a}", "must be rke-machine-config.cattle.io/v1"
	for _, c := range []struct{ members, want, says string }{
		{"apiVersion: rke-machine-configs.cattle.io/v1, kind: DigitaloceanConfig, " + named, "invalid-value /apiVersion", group},
		{"apiVersion: rke-machine-config.cattle.io/v2, kind: DigitaloceanConfig, " + named, "invalid-value /apiVersion", group},
		{"apiVersion: RKE-machine-config.cattle.io/v1, kind: DigitaloceanConfig, " + named, "invalid-value /apiVersion", group},
		{"apiVersion: v1, kind: DigitaloceanConfig, " + named, "invalid-value /apiVersion", group},
		{"apiVersion: rke-machine-config.cattle.io/v1, kind: DigitalOceanConfig, " + named, "unknown-driver /kind", "DigitaloceanConfig"},
		{"type: rke-machine-config.cattle.io.vsphereconfig, " + named, "unknown-driver /kind", "VmwarevsphereConfig"},
		{"type: rke-machineconfig.cattle.io.azureconfig, " + named, "invalid-value /type", "rke-machine-config.cattle.io."},
		{"region: ams3, " + named, "required /kind", "Add apiVersion"},

		{dropletBlock + "generate_name: a, count: 3", "unknown-member /count", "Write each config out"},
		{dropletBlock + "generate_name: a, for_each: {x: y}", "unknown-member /for_each", "Write each config out"},
		{dropletBlock + "generate_name: a, annotations: {ownerBindingsCreated: x}", "reserved /annotations/ownerBindingsCreated", "Remove"},

		{dropletBlock + "generateName: <no value>-web", "placeholder /generateName", "<no value>"},
		{dropletBlock + "generateName: a, name: <nil>", "placeholder /name", "<nil>"},
		{dropletBlock + "generateName: a, fleetNamespace: <no value>", "placeholder /fleetNamespace", "template"},
		{dropletBlock + "generateName: a, labels: {team: <nil>}", "placeholder /labels/team", "template"},
		{dropletBlock + "generateName: a, labels: {<nil>: a}", "placeholder /labels/<nil>", "A key in labels"},
		{dropletBlock + "generateName: a, annotations: {note: by <no value>}", "placeholder /annotations/note", "template"},
		{dropletType + "metadata: {name: <no value>-web}", "placeholder /metadata/name", "template"},
		{dropletType + "metadata: {name: a, generateName: nc-<no value>-}", "placeholder /metadata/generateName", "template"},
		{dropletType + "metadata: {name: a, namespace: <nil>}", "placeholder /metadata/namespace", "template"},
		{dropletType + "metadata: {name: a, annotations: {note: '%!s(<nil>)'}}", "placeholder /metadata/annotations/note", "<nil>"},
	} {
		faults := draftNew(tables, readFlow(t, c.members), nil).faults
		if len(faults) != 1 || fmt.Sprintf("%s %s", faults[0].Code, faults[0].Pointer) != c.want || !strings.Contains(faults[0].Detail, c.says) {
			t.Errorf("%s: got %+v, want %s and %q", c.members, faults, c.want, c.says)
		}
	}
}

func TestWhatOtherToolsAddIsPassedOver(t *testing.T) {
	const rancherKeys = "annotations: {field.cattle.io/creatorId: u-1, ownerBindingsCreated: 'true'}, "
	for name, members := range map[string]string{
		"Terraform's JSON": dropletBlock + "generate_name: a, timeouts: {create: 15m}, depends_on: [x.y], provider: rancher2.admin, '//': note",
		"Terraform state": dropletBlock + rancherKeys +
			"generate_name: a, id: fleet-default/nc-a-bcdfg, kind: DigitaloceanConfig, resource_version: '7', timeouts: null, azure_config: []",
		"Pulumi inputs":  "__defaults: [fleetNamespace], generateName: a, labels: {__defaults: []}, digitaloceanConfig: {__defaults: [size], region: ams3}",
		"Pulumi outputs": dropletBlock + rancherKeys + "__meta: '{}', generateName: a, kind: DigitaloceanConfig, resourceVersion: '7'",
		"Rancher's /v1":  "type: rke-machine-config.cattle.io.digitaloceanconfig, id: fleet-default/a, metadata: {generateName: nc-a-}, region: ams3, __clone: true",
	} {
		d := draftNew(tables, readFlow(t, members), nil)
		if len(d.faults) > 0 || d.spec[FieldPath("region")].String() != "ams3" || len(d.spec.Annotations())+len(d.spec.Labels()) > 0 {
			t.Errorf("%s: got %v with the faults %+v", name, d.spec, d.faults)
		}
	}
}

func TestLifecycleGetsAWarning(t *testing.T) {
	r := readFlow(t, dropletBlock+"generate_name: a, lifecycle: {prevent_destroy: true}")
	if len(r.faults) > 0 || len(r.warnings) != 1 || r.warnings[0].Code != wire.CodeNoEffect {
		t.Errorf("got the faults %+v and the warnings %+v", r.faults, r.warnings)
	}
}

func TestABodyForRancherIsNamedAsAManifest(t *testing.T) {
	node, err := document.ReadOne([]byte(`{"type": "rke-machine-config.cattle.io.azureconfig", "metadata": {}, "size": "x"}`))
	if err != nil {
		t.Fatal(err)
	}
	if faults := readRequest(tables, node, 0).faults; len(faults) != 1 || faults[0].Code != wire.CodeManifest {
		t.Errorf("got %+v", faults)
	}
}

func TestAStoredPlaceholderDoesNotBlockAnEdit(t *testing.T) {
	old := &Config{GenerateName: "a", Driver: "digitalocean", Spec: Spec{"annotations.note": drivers.Text("<nil>")}}
	for annotations, want := range map[string]int{"{note: <nil>}": 0, "{note: <nil>, other: <nil>}": 1} {
		req := readFlow(t, dropletBlock+"annotations: "+annotations)
		if faults := draftEdit(req, req.driver, old, replacing, "manager").faults; len(faults) != want {
			t.Errorf("%s: got %+v", annotations, faults)
		}
	}
}
