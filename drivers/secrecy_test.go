package drivers_test

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/paddock/paddock/drivers"
)

// canaries are planted in values. Neither occurs in any fixed message.
var canaries = []string{"zqxj", "73917"}

// hostileText strings together canaries and the syntax that makes parsers quote their input.
func hostileText() *rapid.Generator[string] {
	starts := []string{"", "", "#cloud-config\n", "#!", "{", `{"disks": [{`, `{"interfaces": [{`, "version: 1\nconfig:\n", "sg-", "0", "/", "eu-west-1-"}
	pieces := slices.Concat(canaries, canaries, []string{
		"zqxj: ", "zqxj: 1\n", "*zqxj", "&zqxj ", "!!int ", "!zqxj ", "<<: ", "- ", "runcmd: ", "users: ", "---\n", "%",
		`"zqxj": `, `"zqxj"`, `"size": `, `"imageName": "zqxj/a/b"`, "}]}", "\n", " ", ",", "[", "]", "{", "}", `"`, "=", "/", ":", `\`,
	})
	return rapid.Custom(func(t *rapid.T) string {
		text := rapid.SampledFrom(starts).Draw(t, "start") + strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 6).Draw(t, "pieces"), "")
		if rapid.IntRange(0, 5).Draw(t, "encoding") == 5 {
			return base64.StdEncoding.EncodeToString([]byte(text))
		}
		return text
	})
}

func leaks(report drivers.Report) bool {
	said := fmt.Sprint(report)
	return slices.ContainsFunc(canaries, func(canary string) bool { return strings.Contains(said, canary) })
}

// allSecret gives the drivers of a Rancher that calls every field a password.
func allSecret(t testing.TB) []*drivers.Driver {
	var live []drivers.Schema
	for _, d := range builtIn.All() {
		schema := publishedSchema(t, d.Name)
		for name, f := range schema.Fields {
			f.Password = true
			schema.Fields[name] = f
		}
		live = append(live, schema)
	}
	return drivers.NewCatalog(live).All()
}

func TestNoFindingQuotesASensitiveValue(t *testing.T) {
	all, text := slices.Concat(builtIn.All(), allSecret(t)), hostileText()
	rapid.Check(t, func(t *rapid.T) {
		for _, d := range all {
			values := drivers.Values{}
			for _, f := range d.Fields {
				switch {
				case !f.Sensitive() || rapid.Bool().Draw(t, "omit"):
				case f.Type == drivers.TypeBoolean:
					values[f.Name] = drivers.Flag(true)
				case f.Type == drivers.TypeList:
					values[f.Name] = drivers.List(text.Draw(t, f.Name))
				default:
					values[f.Name] = drivers.Text(text.Draw(t, f.Name))
				}
			}
			if report := d.Check(values); leaks(report) {
				t.Fatalf("%s leaks: %+v", d.Name, report)
			}
			if masked := fmt.Sprint(d.Mask(values, false)); strings.Contains(masked, canaries[0]) {
				t.Fatalf("%s shows %s", d.Name, masked)
			}
		}
	})
}

func TestOrdinaryValuesAreQuotedUnlessTheyHaveSeveralLines(t *testing.T) {
	d := builtIn.ByName("amazonec2")
	expect(t, "one line is quoted", leaks(d.Check(drivers.Values{"httpTokens": drivers.Text("zqxj")})), true)
	expect(t, "a misplaced file is quoted", leaks(d.Check(drivers.Values{"httpTokens": drivers.Text("zqxj\nzqxj")})), false)
}

func FuzzDocumentsInStrings(f *testing.F) {
	type target struct {
		driver *drivers.Driver
		field  string
		base   drivers.Values
	}
	var targets []target
	for _, d := range allSecret(f) {
		rules := rulesOf(f, d)
		for _, field := range d.Fields {
			if field.Control == "" || field.Type != drivers.TypeString {
				continue
			}
			base := rules.with(f, d, nil)
			if field.Name == "stackscriptData" {
				base["stackscript"] = drivers.Text("1")
			}
			for _, c := range rules.Cases {
				if seed, ok := c.Set[field.Name].(string); ok {
					f.Add(uint8(len(targets)), seed)
					f.Add(uint8(len(targets)), strings.ReplaceAll(seed, "a", canaries[0]))
				}
			}
			targets = append(targets, target{d, field.Name, base})
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, text string) {
		at := targets[int(which)%len(targets)]
		values := at.driver.Effective(at.base)
		values[at.field] = drivers.Text(text)
		report := at.driver.Check(values)
		if leaks(report) || !utf8.ValidString(fmt.Sprint(report)) {
			t.Errorf("%s is quoted: %+v", at.field, report)
		}
		if again := at.driver.Check(values); !reflect.DeepEqual(report, again) {
			t.Errorf("got %+v, and then %+v", report, again)
		}
	})
}
