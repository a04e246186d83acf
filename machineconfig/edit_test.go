package machineconfig

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/drivers"
)

// heldBy is a value that another manager has set by an apply patch.
func heldBy(manager, field, text string) given {
	return func(c *Config) {
		has(FieldPath(field), text)(c)
		c.Managers[FieldPath(field)], c.Applied = []string{manager}, append(c.Applied, FieldPath(field))
	}
}

func setBy(manager, field, text string) given {
	return func(c *Config) {
		has(FieldPath(field), text)(c)
		c.Managers[FieldPath(field)] = []string{manager}
	}
}

func lockedBy(paths ...Path) given {
	return func(c *Config) { c.Preset = &Preset{Name: "standard", Spec: maps.Clone(c.Spec), Locked: paths} }
}

func TestWhatEachKindOfEditMakesOfAConfig(t *testing.T) {
	region, token := has("fields.region", "ams3"), has("fields.accessToken", "stored")
	for _, rule := range []struct {
		name   string
		config *Config
		mode   editMode
		force  bool
		body   string
		// want is the Spec afterwards, or else the codes of the faults.
		want string
	}{
		{"a merge patch keeps what it leaves out", scene(region), merging, false, set("size: large"), "region=ams3 size=large"},
		{"and unsets what is null", scene(region), merging, false, set("region: null"), "size=small"},
		{"a replacement unsets what it leaves out", scene(region), replacing, false, set("size: large"), "size=large"},
		{"but for the settings", scene(suspended), replacing, false, set("size: large"), "size=large suspended=true"},
		{"an apply patch unsets what its manager alone had set", scene(setBy("editor", "region", "ams3")), applying, false, set("size: large"), "size=large"},
		{"it keeps what others have set", scene(setBy("portal", "region", "ams3")), applying, false, set("size: large"), "region=ams3 size=large"},
		{"and may not change that", scene(setBy("portal", "region", "ams3")), applying, false, set("region: fra1"), "field-conflict"},
		{"unless by force", scene(setBy("portal", "region", "ams3")), applying, true, set("region: fra1"), "region=fra1 size=small"},

		{"a file takes back a plain edit", scene(setBy("portal", "region", "ams3")), filing, false, set("size: small"), "size=small"},
		{"it keeps what another holds by an apply patch", scene(heldBy("bot", "region", "ams3")), filing, false, set("size: large"), "region=ams3 size=large"},
		{"it may agree with that", scene(heldBy("bot", "region", "ams3")), filing, false, set("size: large, region: ams3"), "region=ams3 size=large"},
		{"it may not contradict it", scene(heldBy("bot", "region", "ams3")), filing, false, set("size: small, region: fra1"), "field-conflict"},
		{"unless by force", scene(heldBy("bot", "region", "ams3")), filing, true, set("size: small, region: fra1"), "region=fra1 size=small"},
		{"or where it is the file's own manager", scene(heldBy("editor", "region", "ams3")), filing, false, set("size: small"), "size=small"},

		{"(secret) keeps the stored value", scene(token), replacing, false, set("size: large, accessToken: (secret)"), "accessToken=stored size=large"},
		{"there must be one", scene(), merging, false, set("accessToken: (secret)"), "secret-needed"},
		{"a locked field cannot change", scene(region, lockedBy("fields.region")), merging, false, set("region: fra1"), "locked"},
		{"nor be unset", scene(region, lockedBy("fields.region")), replacing, false, set("size: small"), "locked"},
		{"a name cannot change", scene(), merging, false, "{generateName: b}", "immutable"},
		{"nor the driver", scene(), merging, false, "{linodeConfig: {}}", "immutable"},
		{"a misspelt field is refused", scene(), merging, false, set("sise: large"), "unknown-field"},
		{"so is a value of the wrong type", scene(), merging, false, set("ipv6: [a]"), "wrong-type"},
		{"and a label that is Rancher's", scene(), merging, false, "{labels: {ownerBindingsCreated: a}}", "reserved"},
	} {
		t.Run(rule.name, func(t *testing.T) {
			result := writeTo(t, rule.config, editor, Options{Force: rule.force}, rule.mode, rule.body)
			var got []string
			if result.refusal != nil {
				got = codesOf(result.refusal.Faults)
			} else {
				for path, value := range result.config.Spec {
					got = append(got, path.String()+"="+value.String())
				}
			}
			if slices.Sort(got); strings.Join(got, " ") != rule.want {
				t.Errorf("it gives %q, want %q (%v)", got, rule.want, result.refusal)
			}
		})
	}
}

func TestALockCoversEveryFieldThatChoosesTheSameThing(t *testing.T) {
	covered := 0
	for _, driver := range tables.All() {
		for _, field := range driver.Fields {
			for _, rival := range driver.Rivals(field.Name) {
				old := &Config{Driver: driver.Name, Spec: Spec{}, Preset: &Preset{Name: "standard", Locked: []Path{FieldPath(field.Name)}}}
				d := draftOf(old, driver, Spec{FieldPath(rival): drivers.Text("other")})
				if d.checkLocks(); !slices.Equal(codesOf(d.faults), []string{"locked"}) {
					t.Errorf("%s: with %s locked, setting %s gives %v", driver.Name, field.Name, rival, d.faults)
				}
				covered++
			}
		}
	}
	if covered == 0 {
		t.Error("no field has a rival")
	}
}
