package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/document"
)

type fataler interface {
	Helper()
	Fatal(...any)
}

// transformed gives a document as the server reads it.
func transformed(t fataler, text string, flags fileFlags, namespace string) *document.Node {
	t.Helper()
	documents, _, err := document.ReadAll([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	changes, err := flags.transformation(namespace)
	if err != nil {
		t.Fatal(err)
	}
	doc := &source{Document: documents[0]}
	if faults := changes.apply(doc); len(faults) > 0 {
		t.Fatal(faults)
	}
	body, err := encode(doc)
	if err != nil {
		t.Fatal(err)
	}
	node, err := document.ReadOne(body)
	if err != nil {
		t.Fatal(err)
	}
	return node
}

func set(assignments ...string) fileFlags { return fileFlags{setFlags: setFlags{Set: assignments}} }

func TestTransformationsFollowEachDocumentsOwnSpelling(t *testing.T) {
	const manifest = `"apiVersion":"rke-machine-config.cattle.io/v1","kind":"Amazonec2Config"`
	for _, c := range []struct {
		name, text string
		flags      fileFlags
		namespace  string
		want       string
	}{
		{"Terraform's keys", `{"generate_name":"a","fleet_namespace":"x"}`, fileFlags{NamePrefix: "eu-"}, "y", `{"generate_name":"eu-a","fleet_namespace":"y"}`},
		{"both spellings at once", `{"fleetNamespace":"x","fleet_namespace":"x"}`, fileFlags{}, "y", `{"fleetNamespace":"y","fleet_namespace":"y"}`},
		{"a manifest's metadata", `{` + manifest + `,"metadata":{"name":"a","generateName":"nc-a-","labels":null}}`,
			fileFlags{NamePrefix: "eu-", Labels: []string{"example.com/a.b=1=2"}}, "y",
			`{` + manifest + `,"metadata":{"name":"eu-a","generateName":"nc-eu-a-","labels":{"example.com/a.b":"1=2"},"namespace":"y"}}`},
		{"Pulumi's name on Rancher's key", `{` + manifest + `,"metadata":{},"securityGroup":["a"]}`, set("amazonec2Config.securityGroups=[b, 010]"), "",
			`{` + manifest + `,"metadata":{},"securityGroup":["b","010"]}`},
		{"Rancher's names on a block that is a list", `{"vsphere_config":[{"memory_size":1}],"azure_config":[]}`, set("VmwarevsphereConfig.memorySize=0x10"), "",
			`{"vsphere_config":[{"memory_size":"0x10"}],"azure_config":[]}`},
		{"one item, commas and all", `{"vsphereConfig":{}}`, set("cfgparam=a=b,c"), "", `{"vsphereConfig":{"cfgparam":["a=b,c"]}}`},
		{"brackets in a string field", `{"linodeConfig":{}}`, set("tags=[a]"), "", `{"linodeConfig":{"tags":"[a]"}}`},
		{"another driver's field", `{"linodeConfig":{}}`, set("ami=x", "azure.image=x"), "", `{"linodeConfig":{}}`},
		{"a manifest's path on a request", `{"name":"a"}`, set("metadata.namespace=y", "metadata.labels.a=null"), "", `{"name":"a","fleetNamespace":"y","labels":{"a":"null"}}`},
		{"the last one wins", `{"linodeConfig":{}}`, set("instanceType=a", "instance_type=b"), "", `{"linodeConfig":{"instanceType":"b"}}`},
		{"a mistake stays to be refused", `{"name":"a","labels":"team"}`, fileFlags{Labels: []string{"a=b"}}, "", `{"name":"a","labels":"team"}`},
		{"an anchor's other uses stay", "labels: &shared {a: b}\nannotations: *shared", set("labels.a=c"), "", `{"labels":{"a":"c"},"annotations":{"a":"b"}}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got, err := json.Marshal(transformed(t, c.text, c.flags, c.namespace)); err != nil || string(got) != c.want {
				t.Errorf("got  %s and %v\nwant %s", got, err, c.want)
			}
		})
	}
}

func TestAnyValueIsSetAsTyped(t *testing.T) {
	tricky := rapid.SampledFrom([]string{"", "null", "~", "no", "True", "0755", "1e3", "0.50", "[a]", "a: b", " a ", "a\r\nb", "#", "<<", "2026-01-01"})
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.OneOf(tricky, rapid.String().Filter(func(s string) bool { return !strings.Contains(s, "\x00") })).Draw(t, "value")
		node := transformed(t, "digitalocean_config: [{ssh_user: root}]", set("sshUser="+value), "")
		if got, ok := node.Get("digitalocean_config").Items[0].Get("ssh_user").Scalar(); !ok || got != value {
			t.Fatalf("got %q, want %q", got, value)
		}
	})
}

func FuzzAnyDocumentSurvivesAnySet(f *testing.F) {
	f.Add("generateName: a\namazonec2_config: [{zone: a}]", "securityGroups=[a]", "/amazonec2_config/0/zone")
	f.Add("kind: AzureConfig\nmetadata: [1]", "labels.a=b", "/metadata/0/~1")
	f.Add("preset: a\nlabels: []", "x.y=[", "")
	f.Fuzz(func(t *testing.T, text, assignment, pointer string) {
		documents, _, _ := document.ReadAll([]byte(text))
		flags := set(assignment)
		flags.NamePrefix = "p-"
		changes, err := flags.transformation("team-a")
		if err != nil {
			return
		}
		for _, read := range documents {
			before, _ := json.Marshal(read.Node)
			doc := &source{Document: read}
			changes.apply(doc)
			if after, _ := json.Marshal(read.Node); string(after) != string(before) {
				t.Errorf("the nodes that were read changed from %s to %s", before, after)
			}
			if line := doc.locate(wire.Fault{Pointer: pointer}).Line; line < 1 {
				t.Errorf("%q is on line %d", pointer, line)
			}
		}
	})
}
