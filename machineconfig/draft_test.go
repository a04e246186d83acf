package machineconfig

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/document"
)

var tables = drivers.NewCatalog(nil)

func drawValue(t *rapid.T, kind drivers.Type) drivers.Value {
	text := rapid.OneOf(rapid.SampledFrom([]string{"", "0755", "no", "1e3", " a\r\n", "null"}), rapid.StringMatching(`[^\x00\x{FFFD}]{0,12}`))
	switch kind {
	case drivers.TypeBoolean:
		return drivers.Flag(rapid.Bool().Draw(t, "flag"))
	case drivers.TypeList:
		return drivers.List(rapid.SliceOfN(text, 0, 3).Draw(t, "items")...)
	default:
		return drivers.Text(text.Draw(t, "text"))
	}
}

// drawConfig gives a stored config with any values at all, as adoption may.
func drawConfig(t *rapid.T) (*Config, *drivers.Driver) {
	driver := rapid.SampledFrom(tables.All()).Draw(t, "driver")
	config := &Config{ID: wire.ID{Namespace: wire.DefaultNamespace, Name: "nc-a-bcdfg"}, GenerateName: "a", Driver: driver.Name, Spec: Spec{"labels.team": drivers.Text("123")}}
	config.Spec["annotations.example.test/note"] = drawValue(t, drivers.TypeString)
	for _, field := range driver.Fields {
		if field.Rancher != "" && rapid.Bool().Draw(t, "set") {
			config.Spec[FieldPath(field.Name)] = drawValue(t, field.Type)
		}
	}
	return config, driver
}

func wantNoChange(t *rapid.T, config *Config, driver *drivers.Driver, text []byte) {
	documents, _, err := document.ReadAll(text)
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	d := draftEdit(readDocument(tables, documents[0]), driver, config, replacing, "manager")
	if changed := changedPaths(config.Spec, d.spec); len(changed) > 0 || d.refusal() != nil {
		t.Fatalf("it changes %v, with the faults %v:\n%s", changed, d.faults, text)
	}
}

func TestAnyStoredConfigReadsBackAsNoChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		config, driver := drawConfig(t)
		reply, err := json.Marshal(readView(config, driver, rapid.Bool().Draw(t, "editor")))
		if err != nil {
			t.Fatal(err)
		}
		wantNoChange(t, config, driver, reply)

		var export strings.Builder
		if err := document.WriteYAML(&export, manifestOf(config, driver)); err != nil {
			t.Fatal(err)
		}
		wantNoChange(t, config, driver, []byte(export.String()))
	})
}

func TestEverySpellingOfEveryFieldMeansTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		config, driver := drawConfig(t)
		var members []document.Member
		for name, value := range config.Spec.Fields() {
			field := driver.Field(name)
			if key := rapid.SampledFrom([]string{field.Name, field.Terraform, field.Rancher}).Draw(t, name); key != "" {
				name = key
			}
			members = append(members, document.Member{Key: name, Value: NodeOf(value)})
		}
		req := readRequest(tables, document.NewMap(document.Member{Key: driver.Block, Value: document.NewMap(members...)}), 0)
		if len(req.ownFaults()) > 0 || !maps.EqualFunc(req.values.Fields(), config.Spec.Fields(), drivers.Value.Equal) {
			t.Fatalf("read %v with the faults %v, want %v", req.values, req.ownFaults(), config.Spec)
		}
	})
}

func TestNoViewPlanOrIndexHoldsASensitiveValue(t *testing.T) {
	for _, driver := range tables.All() {
		spec, seen := Spec{"fields.unheardOf": drivers.Text("planted")}, drivers.Values{}
		for _, field := range driver.Fields {
			if field.Sensitive() {
				spec[FieldPath(field.Name)], seen[field.Name] = drivers.Text("planted"), drivers.Text("planted too")
			}
		}
		config := &Config{Spec: spec, Observed: Observed{ObjectUID: "u", Baseline: spec.Fields(), Drift: seen}}
		shown, err := json.Marshal([]any{
			readView(config, driver, false), changesBetween(driver, nil, spec), config.DriftChanges(driver), manifestOf(config, driver), reindex(config, driver),
		})
		if err != nil || strings.Contains(string(shown), "planted") {
			t.Errorf("%s shows %s, %v", driver.Name, shown, err)
		}
	}
}

func TestAnyValidGenerateNameGivesAValidName(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base := rapid.StringMatching(`[a-z0-9]([a-z0-9-]{0,58}[a-z0-9])?(\.[a-z0-9]{1,9})?`).Draw(t, "generateName")
		if name := generateName(base); !validName(name) || len(name) > 63 || !strings.HasPrefix(name, wire.NamePrefix(base)) {
			t.Fatalf("%q gives %q", base, name)
		}
	})
}

// Stored indexes hold these hashes, so they may never change.
func TestTermsAreHashedAsReleased(t *testing.T) {
	if got, want := TermOf("label", "team", "ledger"), Term(8061948234209925330); got != want {
		t.Errorf("the term is %d, want %d", got, want)
	}
}

func FuzzValidate(f *testing.F) {
	f.Add("generateName: a\nlinode_config: [{stackscript: 1, stackscript_data: '{}'}]")
	f.Add(`{"apiVersion": "rke-machine-config.cattle.io/v1", "kind": "HarvesterConfig", "metadata": {"name": "a", "generateName": "b"}, "userData": "(secret)"}`)
	f.Add("- {name: a, preset: p, labels: {a: [b]}}\n- {azureConfig: 1, metadata: 2, kind: Config}")
	f.Fuzz(func(t *testing.T, text string) {
		documents, _, err := document.ReadAll([]byte(text))
		if err != nil {
			return
		}
		faults, _ := Validate(documents, len(text)%2 == 0)
		for _, fault := range faults {
			if fault.Detail == "" || fault.Document < 1 {
				t.Errorf("a fault does not say what or where: %+v", fault)
			}
		}
	})
}
