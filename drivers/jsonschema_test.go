package drivers_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/paddock/paddock/drivers"
)

// validator compiles the driver's schema, which also checks it against the meta-schema.
func validator(t *testing.T, d *drivers.Driver) func(drivers.Values) error {
	t.Helper()
	decode := func(value any) any {
		decoded, err := jsonschema.UnmarshalJSON(strings.NewReader(asJSON(t, value)))
		if err != nil {
			t.Fatal(err)
		}
		return decoded
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("urn:block", decode(d.JSONSchema())); err != nil {
		t.Fatal(err)
	}
	schema, err := compiler.Compile("urn:block")
	if err != nil {
		t.Fatal(err)
	}
	return func(values drivers.Values) error { return schema.Validate(decode(values)) }
}

func expectValid(t *testing.T, d *drivers.Driver, values drivers.Values) {
	t.Helper()
	if err := validator(t, d)(values); err != nil {
		t.Error(err)
	}
}

func TestSchemaAdmitsWhatCheckAccepts(t *testing.T) {
	eachDriver(t, func(t *testing.T, d *drivers.Driver) {
		validate, rules := validator(t, d), rulesOf(t, d)
		blank := drivers.Values{}
		for _, f := range d.Fields {
			blank[f.Name] = drivers.Empty(f.Type)
		}
		for _, c := range rules.Cases {
			values := maps.Clone(blank)
			maps.Copy(values, rules.with(t, d, c.Set))
			for _, shown := range []drivers.Values{values, d.Mask(d.Effective(values), false)} {
				if err := validate(shown); err != nil && c.Fault == "" {
					t.Errorf("%v: %v", c.Set, err)
				}
			}
		}
	})
}

func TestSchemaRefusesMistakes(t *testing.T) {
	for _, c := range []struct {
		driver, field string
		value         drivers.Value
	}{
		{"amazonec2", "colour", drivers.Text("red")},
		{"amazonec2", "rootSize", drivers.Text("80GB")},
		{"amazonec2", "httpTokens", drivers.Text("yes")},
		{"amazonec2", "securityGroups", drivers.Text("nodes")},
		{"amazonec2", "ami", drivers.Value{}},
		{"azure", "privateAddressOnly", drivers.Flag(true)},
		{"vsphere", "os", drivers.Text("linux2")},
	} {
		d := builtIn.ByName(c.driver)
		values := exampleOf(t, d)
		if values[c.field] = c.value; !c.value.IsSet() {
			delete(values, c.field)
		}
		if validator(t, d)(values) == nil {
			t.Errorf("%s %s: %v is admitted", c.driver, c.field, c.value)
		}
	}
}

func TestSchemaShowsTheDefaultsThatApplyButNoSecrets(t *testing.T) {
	schema := builtIn.ByName("vsphere").JSONSchema()
	expect(t, "Paddock's default", schema.Properties["creationType"].Default.String(), "template")
	expect(t, "Rancher's default", schema.Properties["cpuCount"].Default.String(), "2")
	expect(t, "write-only", schema.Properties["sshPassword"].WriteOnly, true)
	expect(t, "a secret's default is shown", strings.Contains(asJSON(t, schema), "tcuser"), false)

	generic := following(genericSchema())
	expect(t, "a live password's default is shown", strings.Contains(asJSON(t, generic.JSONSchema()), "changeme"), false)
	values := drivers.Values{"backupKeys": drivers.List("a")}
	expectValid(t, generic, values)
	expectValid(t, generic, generic.Mask(values, false))
}
