package drivers_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/examples"
)

func TestEachRuleGivesItsFinding(t *testing.T) {
	eachDriver(t, func(t *testing.T, d *drivers.Driver) {
		rules := rulesOf(t, d)
		expectSilence(t, d.Check(rules.with(t, d, nil)))
		for _, c := range rules.Cases {
			t.Run(fmt.Sprintf("%q", c.Set), func(t *testing.T) {
				report := d.Check(rules.with(t, d, c.Set))
				switch {
				case c.Fault != "":
					expectFindings(t, report.Faults, c.Fault, c.Says)
				case c.Warning != "":
					expect(t, "faults", len(report.Faults), 0)
					expectFindings(t, report.Warnings, c.Warning, c.Says)
				default:
					expectSilence(t, report)
				}
			})
		}
	})
}

// expectFindings wants findings about the one field alone, of which one has the words.
func expectFindings(t *testing.T, findings []drivers.Finding, field, says string) {
	t.Helper()
	said := false
	for _, finding := range findings {
		said = said || strings.Contains(finding.Detail, says)
		if finding.Field != field || !strings.HasPrefix(finding.Detail, field+" ") || strings.Contains(finding.Detail, "%!") {
			t.Errorf("want a well-formed finding about %s, got %+v", field, finding)
		}
	}
	if !said {
		t.Errorf("no finding says %q: %+v", says, findings)
	}
}

func TestRanchersDefaultsRaiseNoFindings(t *testing.T) {
	eachDriver(t, func(t *testing.T, d *drivers.Driver) {
		dump := rulesOf(t, d).with(t, d, nil)
		for _, f := range upstreamOf(t, d).Fields {
			if !dump[f.Name].IsSet() {
				dump[f.Name] = f.Default
			}
		}
		expectSilence(t, d.Check(dump))
	})
}

func TestEveryFaultComesAtOnceInTheOrderOfTheTable(t *testing.T) {
	d := builtIn.ByName("amazonec2")
	report := d.Check(rawBlock{"insecureTransport": true, "tags": "a", "rootSize": "big", "zone": "eu-west-1a", "httpTokens": "yes"}.mustValues(t, d))
	var fields []string
	for _, fault := range report.Faults {
		fields = append(fields, fault.Field)
	}
	expect(t, "faults", strings.Join(fields, " "), "zone rootSize tags httpTokens insecureTransport")
}

func TestFindingsStayShortOnHugeValues(t *testing.T) {
	groups := make([]string, 10_000)
	for i := range groups {
		groups[i] = fmt.Sprintf("sg-%d%s", i, strings.Repeat("é", 200))
	}
	faults := builtIn.ByName("amazonec2").Check(drivers.Values{"securityGroups": drivers.List(groups...)}).Faults
	if size := len(fmt.Sprint(faults)); len(faults) == 0 || size > 2000 {
		t.Errorf("got %d faults in %d bytes", len(faults), size)
	}
}

func TestCostlyYAMLIsRefused(t *testing.T) {
	bomb, wide := "a0: &a0 [x, x, x, x, x, x, x, x]\n", ""
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 8))
	}
	for i := range 2000 {
		wide += fmt.Sprintf("k%d: 1\n", i)
	}
	for name, c := range map[string]struct{ text, says string }{
		"alias bomb":         {bomb, "aliases are expanded"},
		"long aliased text":  {"a: &a " + strings.Repeat("1", 400_000) + "\nb: [" + strings.Repeat("*a,", 1000) + "]", "aliases are expanded"},
		"alias of itself":    {"a: &a [*a]", "levels deep"},
		"deep":               {"a: " + strings.Repeat("[", 100) + strings.Repeat("]", 100), "levels deep"},
		"deep and unclosed":  {"a: " + strings.Repeat("[", 800_000), "not valid YAML"},
		"wide":               {wide, "keys in the mapping"},
		"one key many times": {strings.Repeat("a: 1\n", 50_000), "keys in the mapping"},
	} {
		t.Run(name, func(t *testing.T) {
			values := drivers.Values{"userdata": drivers.Text("#cloud-config\n" + c.text)}
			expectFindings(t, builtIn.ByName("digitalocean").Check(values).Faults, "userdata", c.says)
		})
	}
}

func TestBlocksFromOtherToolsGetTheirOutcome(t *testing.T) {
	var cases []struct {
		Name, Kind, Refused string
		Request             bool
		Block               rawBlock
		Rancher             drivers.Values
	}
	readFile(t, "testdata/blocks.json", json.Unmarshal, &cases)
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			d := builtIn.ByKind(c.Kind)
			values, faulty := c.Block.values(d)
			var faults []drivers.Finding
			if c.Request {
				faults = d.Missing(values)
				for name, v := range d.RequestDefaults(values) {
					if !values[name].IsSet() {
						values[name] = v
					}
				}
			}
			for _, fault := range append(faults, d.Check(values).Faults...) {
				faulty = append(faulty, fault.Detail)
			}
			if (len(faulty) > 0) != (c.Refused != "") || !strings.Contains(strings.Join(faulty, "\n"), c.Refused) {
				t.Fatalf("want a refusal only if one names %q, got %q", c.Refused, faulty)
			}
			sent := drivers.Values{}
			for name := range c.Rancher {
				sent[name] = values[d.ByRancher(name).Name]
			}
			expectValues(t, "sent to Rancher", sent, c.Rancher)
			if c.Request && c.Refused == "" {
				expectValid(t, d, values)
				expectValid(t, d, d.Mask(values, false))
			}
		})
	}
}

func exampleOf(t testing.TB, d *drivers.Driver) drivers.Values {
	t.Helper()
	var request struct {
		GenerateName string `yaml:"generateName"`
		Labels       map[string]string
		Blocks       map[string]rawBlock `yaml:",inline"`
	}
	data, err := examples.Requests.ReadFile(d.Name + ".yaml")
	if err == nil {
		err = yaml.Unmarshal(data, &request)
	}
	if err != nil || request.GenerateName == "" || len(request.Labels) == 0 || len(request.Blocks) != 1 || request.Blocks[d.Block] == nil {
		t.Fatalf("want a name, labels and one %s, got %+v, %v", d.Block, request, err)
	}
	return request.Blocks[d.Block].mustValues(t, d)
}

func TestExamplesAreCleanRequests(t *testing.T) {
	eachDriver(t, func(t *testing.T, d *drivers.Driver) {
		values := exampleOf(t, d)
		expectSilence(t, d.Check(values))
		expect(t, "missing fields", len(d.Missing(values)), 0)
		expectValid(t, d, values)
		if slices.ContainsFunc(d.Fields, func(f drivers.Field) bool { return f.Secret && values[f.Name].IsSet() }) {
			t.Error("the example holds a secret")
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	for _, d := range builtIn.All() {
		values := d.Effective(exampleOf(b, d))
		b.Run(d.Name, func(b *testing.B) {
			for b.Loop() {
				d.Check(values)
			}
		})
	}
}
