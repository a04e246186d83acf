package drivers_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/paddock/paddock/drivers"
)

var builtIn = drivers.NewCatalog(nil)

func readFile(t testing.TB, path string, unmarshal func([]byte, any) error, into any) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err == nil {
		err = unmarshal(data, into)
	}
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
}

// rawBlock is a block as a decoder gives it, in any spelling.
type rawBlock map[string]any

// values also gives the keys that the driver does not know.
func (b rawBlock) values(d *drivers.Driver) (values drivers.Values, unknown []string) {
	values = drivers.Values{}
	for key, raw := range b {
		f := d.Lookup(key)
		if f == nil {
			unknown = append(unknown, key)
		} else if raw != nil {
			values[f.Name] = valueOf(raw)
		}
	}
	return values, unknown
}

func (b rawBlock) mustValues(t testing.TB, d *drivers.Driver) drivers.Values {
	t.Helper()
	values, unknown := b.values(d)
	if len(unknown) > 0 {
		t.Fatalf("%s has no fields %v", d.Name, unknown)
	}
	return values
}

func valueOf(raw any) drivers.Value {
	switch raw := raw.(type) {
	case bool:
		return drivers.Flag(raw)
	case []any:
		items := make([]string, len(raw))
		for i, item := range raw {
			items[i] = fmt.Sprint(item)
		}
		return drivers.List(items...)
	default:
		return drivers.Text(fmt.Sprint(raw))
	}
}

type ruleFile struct {
	Base  rawBlock
	Cases []ruleCase
}

type ruleCase struct {
	Set                  rawBlock
	Fault, Warning, Says string
}

func rulesOf(t testing.TB, d *drivers.Driver) (rules ruleFile) {
	t.Helper()
	readFile(t, "testdata/rules/"+d.Name+".yaml", yaml.Unmarshal, &rules)
	return rules
}

// with gives the base block with some fields changed.
func (r ruleFile) with(t testing.TB, d *drivers.Driver, set rawBlock) drivers.Values {
	t.Helper()
	values := r.Base.mustValues(t, d)
	maps.Copy(values, set.mustValues(t, d))
	return values
}

// upstream is what the drivers' and the providers' own source says.
type upstream struct {
	RancherDriver, Block, TerraformBlock, Kind, Resource string

	Fields []struct {
		Name, Terraform, Rancher, ReplacedBy string
		Type                                 drivers.Type
		Default                              drivers.Value
		Allowed                              []string

		Integer, Required, Secret, Credential, Enforced, AnyCase bool
	}
}

func upstreamOf(t testing.TB, d *drivers.Driver) (facts upstream) {
	t.Helper()
	readFile(t, "testdata/fields/"+d.Name+".json", json.Unmarshal, &facts)
	return facts
}

// publishedSchema is what a Rancher with the same driver version publishes.
func publishedSchema(t testing.TB, name string) drivers.Schema {
	t.Helper()
	facts := upstreamOf(t, builtIn.ByName(name))
	schema := drivers.Schema{RancherName: facts.RancherDriver, Active: true, Fields: map[string]drivers.SchemaField{}}
	for _, f := range facts.Fields {
		if f.Rancher != "" {
			schema.Fields[f.Rancher] = drivers.SchemaField{Type: f.Type, Default: f.Default}
		}
	}
	return schema
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func expectValues(t *testing.T, what string, got, want drivers.Values) {
	t.Helper()
	if !maps.EqualFunc(got, want, drivers.Value.Equal) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func expectSilence(t *testing.T, report drivers.Report) {
	t.Helper()
	if len(report.Faults)+len(report.Warnings) > 0 {
		t.Errorf("want no findings, got %+v", report)
	}
}

func eachDriver(t *testing.T, test func(t *testing.T, d *drivers.Driver)) {
	t.Helper()
	for _, d := range builtIn.All() {
		t.Run(d.Name, func(t *testing.T) { test(t, d) })
	}
}
