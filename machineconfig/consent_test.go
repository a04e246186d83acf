package machineconfig

import (
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

func TestWhoMayWriteWhat(t *testing.T) {
	large := set("size: large")
	reviewed := func(config *Config) Options {
		return Options{PlanDigest: writeTo(t, config, editor, Options{DryRun: true}, merging, large).plan.Digest}
	}
	only := func(pools ...string) Options { return Options{AllowRollout: true, ConsentPools: pools} }
	allow, standing := Options{AllowRollout: true}, Options{StandingConsent: true}
	grown := workers
	grown.Machines = 70

	const accepted wire.Code = ""
	for _, rule := range []struct {
		name    string
		config  *Config
		caller  core.Caller
		options Options
		patch   string
		want    wire.Code
	}{
		{"an unused config needs no consent", scene(), editor, Options{}, large, accepted},
		{"a config in use does", scene(inUse), operator, Options{}, large, wire.CodeRolloutRequired},
		{"a dry run does not", scene(inUse), editor, Options{DryRun: true}, large, accepted},
		{"an operator may consent", scene(inUse), operator, allow, large, accepted},
		{"an editor may not", scene(inUse), editor, allow, large, wire.CodeForbidden},

		{"consent may name its pools", scene(inUse), operator, only("prod/workers"), large, accepted},
		{"also with their namespace", scene(inUse), operator, only("fleet-default/prod/workers"), large, accepted},
		{"it is then for no other", scene(inUse), operator, only("test/workers", "team-a/prod/workers"), large, wire.CodeRolloutRequired},

		{"a digest is consent to its plan", scene(inUse), operator, reviewed(scene(inUse)), large, accepted},
		{"but not an editor's", scene(inUse), editor, reviewed(scene(inUse)), large, wire.CodeForbidden},
		{"nor to a pool that has grown", scene(usedBy(grown)), operator, reviewed(scene(inUse)), large, wire.CodePlanChanged},
		{"an editor may bind a harmless plan", scene(), editor, reviewed(scene()), large, accepted},
		{"and is shown the new one if it is harmless no more", scene(inUse), editor, reviewed(scene()), large, wire.CodePlanChanged},

		{"standing consent covers the call's own fields", scene(inUse), operator, standing, large, accepted},
		{"also where an earlier value of them was waiting", scene(inUse, waiting("size", "medium")), operator, standing, large, accepted},
		{"it covers no other waiting value", scene(inUse, waiting("region", "ams3")), operator, standing, large, wire.CodeRolloutRequired},
		{"nor the rest of an object that is yet to be made",
			scene(has("fields.region", "ams3"), inUse, notInRancher), operator, standing, large, wire.CodeRolloutRequired},

		{"an editor may label an unused config for a receiver", scene(), editor, Options{}, "{labels: {image: a}}", accepted},
		{"but not one in use", scene(inUse), editor, Options{}, "{labels: {image: a}}", wire.CodeForbidden},
		{"nor move it to another image", scene(inUse, has("labels.image", "a")), editor, Options{}, "{labels: {image: b}}", wire.CodeForbidden},
		{"an editor may take it away from the receiver", scene(inUse, has("labels.image", "a")), editor, Options{}, "{labels: {image: null}}", accepted},
		{"and change its other labels", scene(inUse, has("labels.image", "a")), editor, Options{}, "{labels: {team: a}}", accepted},
		{"an operator may label it", scene(inUse), operator, Options{}, "{labels: {image: a}}", accepted},

		{"enforce takes an operator", scene(), editor, Options{}, "{driftPolicy: enforce}", wire.CodeForbidden},
		{"so does moving its baseline", scene(inUse, enforced, suspended, drifted("size", "large")), editor, Options{}, large, wire.CodeForbidden},
		{"which an operator may do", scene(inUse, enforced, suspended, drifted("size", "large")), operator, Options{}, large, accepted},
		{"an editor may agree with drift that is only reported", scene(inUse, drifted("size", "large")), editor, Options{}, large, accepted},

		{"anyone may take back what has not been written",
			scene(inUse, waiting("size", "large"), consented), editor, Options{}, set("size: small"), accepted},
		{"anyone may suspend", scene(inUse, enforced, drifted("size", "large")), editor, Options{}, "{suspended: true}", accepted},
	} {
		t.Run(rule.name, func(t *testing.T) {
			result := writeTo(t, rule.config, rule.caller, rule.options, merging, rule.patch)
			if result.code() != rule.want {
				t.Fatalf("the answer is %q (%v), want %q", result.code(), result.refusal, rule.want)
			}
			if (rule.want == wire.CodeRolloutRequired || rule.want == wire.CodePlanChanged) && result.plan.Digest != reviewed(rule.config).PlanDigest {
				t.Errorf("the refusal's plan has the digest %q, which is not that of a dry run", result.plan.Digest)
			}
		})
	}
}

func TestWhatAConsentCovers(t *testing.T) {
	consent := func(options Options, patch string, facts ...given) *Config {
		return writeTo(t, scene(append([]given{inUse}, facts...)...), operator, options, merging, patch).config
	}
	given := consent(Options{AllowRollout: true}, set("size: large"))
	later := given.Clone()
	waiting("region", "ams3")(later)
	grown, remade := workers, workers
	grown.Machines, remade.ClusterUID = 8, "prod-2"

	for _, rule := range []struct {
		name   string
		config *Config
		pools  []Pool
		after  time.Duration
		want   bool
	}{
		{"its pools", given, []Pool{workers}, 0, true},
		{"also if they are scaled meanwhile", given, []Pool{grown}, 0, true},
		{"for an hour", given, []Pool{workers}, time.Hour - time.Second, true},
		{"and no longer", given, []Pool{workers}, time.Hour, false},
		{"no further pool", given, []Pool{workers, {Cluster: "test", Name: "workers"}}, 0, false},
		{"no new cluster of the same name", given, []Pool{remade}, 0, false},
		{"no later value", later, []Pool{workers}, 0, false},
		{"nothing once it is taken back", consent(Options{}, set("size: small"), waiting("size", "large"), consented), []Pool{workers}, 0, false},
		{"nothing if an earlier release stored it without an end", scene(func(c *Config) { c.Consent = &Consent{Serial: 9, Pools: []string{"prod/workers"}} }), []Pool{workers}, 0, false},
		{"an unused config needs none", later, nil, 2 * time.Hour, true},
	} {
		if got := rule.config.Consents(rule.pools, noon.Add(rule.after)); got != rule.want {
			t.Errorf("%s: Consents is %t", rule.name, got)
		}
	}
}
