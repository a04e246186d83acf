package machineconfig

import (
	"slices"
	"testing"

	"github.com/paddock/paddock/client/wire"
)

func TestAPlanListsEveryValueThatTheWriteLetsThrough(t *testing.T) {
	const resume = "{suspended: false}"
	for _, rule := range []struct {
		name   string
		config *Config
		patch  string
		want   string
	}{
		{"an unused config replaces nothing",
			scene(), set("size: large"), "size small>large"},
		{"a field of a config in use replaces its machines",
			scene(inUse), set("size: large"), "size small>large; replaces 7"},
		{"a label replaces nothing",
			scene(inUse), "{labels: {team: a}}", "labels.team >a"},
		{"spelling out a default replaces nothing",
			scene(inUse), set("region: nyc3"), "region >nyc3"},
		{"agreeing with the drift replaces nothing",
			scene(inUse, drifted("size", "large")), set("size: large"), "size small>large"},
		{"a value that was waiting goes out with the new one",
			scene(inUse, waiting("region", "ams3")), set("size: large"), "size small>large; also region nyc3>ams3; replaces 7"},
		{"new machines inherit the drift",
			scene(inUse, drifted("region", "fra1")), set("size: large"), "size small>large; inherits region=fra1; replaces 7"},
		{"a drifted value that is overwritten is shown as the machines have it",
			scene(inUse, drifted("size", "huge")), set("size: large"), "size huge>large; replaces 7"},
		{"under enforce the drift is repaired, not inherited",
			scene(inUse, enforced, drifted("region", "fra1")), set("size: large"), "size small>large; also region fra1>nyc3; replaces 7"},
		{"an object that is yet to be made is listed whole",
			scene(has("fields.region", "ams3"), inUse, notInRancher), set("size: large"),
			"creates the object; size small>large; also region >ams3; replaces 7"},
		{"so is one that was deleted, with the values last seen",
			scene(inUse, drifted("region", "fra1"), deleted), set("size: large"),
			"creates the object; size small>large; also region >fra1; inherits region=fra1; replaces 7"},
		{"a secret is masked",
			scene(inUse, has("fields.accessToken", "old")), set("accessToken: new"), "accessToken (secret)>(secret); replaces 7"},
		{"an edit of a suspended config says that nothing is written",
			scene(inUse, suspended), set("size: large"), "size small>large; replaces 7; warns suspended"},
		{"taking back what has not been written replaces nothing",
			scene(inUse, waiting("size", "large"), consented), set("size: small"), "size large>small"},
		{"taking back a part holds the rest",
			scene(inUse, waiting("size", "large"), waiting("region", "ams3"), consented), set("size: small"), "size large>small; warns held"},
		{"a resume lists what has consent",
			scene(inUse, suspended, waiting("size", "large"), consented), resume,
			"suspended true>false; also size small>large; replaces 7; warns replaces-machines"},
		{"a resume lets nothing through whose consent has lapsed",
			scene(inUse, suspended, waiting("size", "large"), lapsed), resume, "suspended true>false; warns held"},
		{"a resume of an unused config lists what was waiting",
			scene(suspended, waiting("size", "large")), resume, "suspended true>false; also size small>large"},
		{"a resume under enforce lists the repair",
			scene(inUse, suspended, enforced, drifted("size", "huge")), resume,
			"suspended true>false; also size huge>small; replaces 7; warns replaces-machines"},
		{"so does choosing enforce",
			scene(inUse, drifted("size", "huge")), "{driftPolicy: enforce}",
			"driftPolicy auto>enforce; also size huge>small; replaces 7; warns replaces-machines"},
	} {
		t.Run(rule.name, func(t *testing.T) {
			result := writeTo(t, rule.config, operator, Options{AllowRollout: true}, merging, rule.patch)
			if result.refusal != nil {
				t.Fatal(result.refusal)
			}
			result.warnings = slices.DeleteFunc(result.warnings, func(warning wire.Fault) bool {
				return !slices.Contains([]wire.Code{wire.CodeSuspended, wire.CodeHeld, wire.CodeReplacesMachines}, warning.Code)
			})
			if got := result.shown(); got != rule.want {
				t.Errorf("the plan is\n%s\nwant\n%s", got, rule.want)
			}
		})
	}
}

func TestADigestStandsForExactlyWhatWasShown(t *testing.T) {
	digest := func(config *Config, patch string) string {
		return writeTo(t, config, editor, Options{DryRun: true}, merging, patch).plan.Digest
	}
	pool := func(edit func(*Pool)) given {
		changed := workers
		edit(&changed)
		return usedBy(changed)
	}
	patch := set("size: large, accessToken: new")
	reviewed := digest(scene(inUse), patch)
	for _, rule := range []struct {
		name   string
		config *Config
		patch  string
		same   bool
	}{
		{"the same request", scene(inUse), patch, true},
		{"someone has added a label", scene(inUse, has("labels.team", "a"), func(c *Config) { c.Generation++ }), patch, true},
		{"another value", scene(inUse), set("size: huge, accessToken: new"), false},
		{"another secret, which looks the same", scene(inUse), set("size: large, accessToken: other"), false},
		{"another config", scene(inUse, func(c *Config) { c.UID = "other" }), patch, false},
		{"the pool has grown", scene(pool(func(p *Pool) { p.Machines = 70 })), patch, false},
		{"the cluster was made again", scene(pool(func(p *Pool) { p.ClusterUID = "prod-2" })), patch, false},
		{"a second pool", scene(usedBy(workers, Pool{Cluster: "prod", ClusterUID: "prod-1", Name: "gpu"})), patch, false},
		{"another value is now waiting", scene(inUse, waiting("region", "ams3")), patch, false},
		{"a value has drifted", scene(inUse, drifted("region", "fra1")), patch, false},
		{"someone has made a hotfix", scene(inUse, has("fields.size", "medium")), patch, false},
	} {
		if got := digest(rule.config, rule.patch); (got == reviewed) != rule.same {
			t.Errorf("%s: the digest is %s, and the reviewed one %s", rule.name, got, reviewed)
		}
	}
}
