package reconcile

import (
	"strings"
	"testing"
	"time"

	mc "github.com/paddock/paddock/machineconfig"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

var (
	noon    = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	workers = mc.Pool{Cluster: "prod", ClusterUID: "prod-1", Name: "workers", Machines: 7}
)

// fact is one way in which a case differs from a config of size "small" that is unused and in step.
type fact func(*mc.Config, *world)

func inStep(facts []fact) (*mc.Config, world) {
	small := func() drivers.Values { return drivers.Values{"size": drivers.Text("small")} }
	config := &mc.Config{
		ID: wire.ID{Namespace: "ns", Name: "nc-a-bcdfg"}, UID: "uid", Generation: 1, Serial: 1, Spec: mc.Spec{"fields.size": drivers.Text("small")},
		Due: map[mc.Path]mc.Due{}, Observed: mc.Observed{Serial: 1, Generation: 1, Written: 1, ObjectUID: "object", Baseline: small()},
	}
	w := world{installation: "here", now: noon, driver: drivers.NewCatalog(nil).ByName("digitalocean"), verified: true, namespaceUID: "ns-uid"}
	w.live = &mc.Object{
		Namespace: "ns", UID: "object", Fields: small(), Owners: []mc.Owner{namespaceOwner(config, w)}, Marks: mc.Marks{Installation: "here", UID: "uid", Serial: 1},
	}
	for _, apply := range facts {
		apply(config, &w)
	}
	return config, w
}

func inUse(_ *mc.Config, w *world)      { w.pools = []mc.Pool{workers} }
func unverified(_ *mc.Config, w *world) { w.verified = false }
func closed(_ *mc.Config, w *world)     { w.closed = true }
func anHourOn(_ *mc.Config, w *world)   { w.now = noon.Add(time.Hour) }
func remade(_ *mc.Config, w *world)     { w.pools[0].ClusterUID = "prod-2" }
func unmarked(_ *mc.Config, w *world)   { w.live.Marks = mc.Marks{} }
func anothers(_ *mc.Config, w *world)   { w.live.UID, w.live.Marks.UID = "other", "other" }
func gone(_ *mc.Config, w *world)       { w.live = nil }
func seenToGo(_ *mc.Config, w *world)   { w.live, w.last = nil, w.live }
func neverMade(c *mc.Config, w *world)  { w.live, c.Observed = nil, mc.Observed{} }
func adopted(c *mc.Config, _ *world)    { c.Observed.Generation = 0 }
func rewound(c *mc.Config, _ *world)    { c.Observed.Rewound = true }
func suspended(c *mc.Config, _ *world)  { c.Spec["suspended"] = drivers.Flag(true) }
func enforced(c *mc.Config, _ *world)   { c.Spec["driftPolicy"] = drivers.Text("enforce") }
func deleting(c *mc.Config, _ *world)   { c.Removal = &mc.Removal{ExpiresAt: noon.Add(time.Hour)} }
func releasing(c *mc.Config, _ *world)  { c.Removal = &mc.Removal{Orphan: true} }
func toCreate(c *mc.Config, _ *world)   { c.Consent.Create = true }
func labelled(c *mc.Config, _ *world) {
	c.Due["labels.team"] = mc.Due{Value: drivers.Text("a"), Serial: 2}
}

func secondPool(_ *mc.Config, w *world) {
	w.pools = append(w.pools, mc.Pool{Cluster: "test", Name: "workers"})
}

func edited(c *mc.Config, _ *world) {
	c.Serial++
	c.Spec["fields.size"], c.Due["fields.size"] = drivers.Text("large"), mc.Due{Value: drivers.Text("large"), Serial: c.Serial}
}

func consented(c *mc.Config, _ *world) {
	c.Consent = &mc.Consent{Serial: c.Serial, Pools: []string{"prod/workers"}, Clusters: map[string]string{"prod": "prod-1"}, ExpiresAt: noon.Add(time.Hour)}
}

func drifted(c *mc.Config, w *world) {
	w.live.Fields["size"], c.Observed.Drift = drivers.Text("huge"), drivers.Values{"size": drivers.Text("huge")}
}

func worded(next step) string {
	words := []string{map[action]string{
		rest: "rest", verify: "verify", create: "create", update: "write", remove: "delete", forget: "forget", keep: "keep",
	}[next.action]}
	fields := next.patch.Fields
	if next.object != nil {
		fields = next.object.Fields
	}
	for name, value := range fields {
		words = append(words, name+"="+value.String())
	}
	for key := range next.patch.Labels {
		words = append(words, "label "+key)
	}
	switch marks := next.patch.Marks; {
	case marks == nil:
	case marks.Repair != "":
		words = append(words, "as a repair")
	case marks.UID == "":
		words = append(words, "no marks")
	case len(fields) == 0:
		words = append(words, "marks")
	}
	if next.obstacle != nil {
		words = append(words, string(next.obstacle.State), next.obstacle.Reason)
	}
	return strings.Join(words, " ")
}

func TestWhatIsDoneInRancher(t *testing.T) {
	for _, rule := range []struct {
		name  string
		facts []fact
		want  string
	}{
		{"a config in step is left alone", nil, "rest"},
		{"an edit is written", []fact{edited}, "write size=large"},
		{"but only after the clusters have been read again", []fact{edited, unverified}, "verify"},
		{"and not while suspended", []fact{edited, suspended}, "rest"},
		{"in use it needs consent", []fact{edited, inUse}, "rest Held ConsentRequired"},
		{"which lets it through", []fact{edited, inUse, consented}, "write size=large"},
		{"for an hour", []fact{edited, inUse, consented, anHourOn}, "rest Held ConsentLapsed"},
		{"to that very cluster", []fact{edited, inUse, consented, remade}, "rest Held ConsentLapsed"},
		{"to no further pool", []fact{edited, inUse, consented, secondPool}, "rest Held ConsentRequired"},
		{"and for no later value", []fact{inUse, consented, edited}, "rest Held ConsentRequired"},
		{"a label goes past a hold", []fact{edited, labelled, inUse}, "write label team Held ConsentRequired"},

		{"drift is repaired while unused", []fact{drifted}, "write size=small as a repair"},
		{"and only reported in use", []fact{drifted, inUse}, "rest"},
		{"unless under enforce", []fact{drifted, inUse, enforced}, "write size=small as a repair"},
		{"which waits for the window of a rollout rule", []fact{drifted, inUse, enforced, closed}, "rest"},
		{"never after a restore from backup", []fact{drifted, enforced, rewound}, "rest"},
		{"lost marks are put back", []fact{unmarked, inUse}, "write marks"},
		{"another's object is not touched", []fact{edited, anothers}, "rest Failed NameTaken"},

		{"a new config is created", []fact{neverMade}, "create size=small"},
		{"not under a name that a pool refers to", []fact{neverMade, inUse}, "rest Held ConsentRequired"},
		{"even with consent to some fields", []fact{neverMade, inUse, consented}, "rest Held ConsentRequired"},
		{"but with consent to all of it", []fact{neverMade, inUse, consented, toCreate}, "create size=small"},
		{"an object that was seen to go comes back as it was", []fact{drifted, edited, inUse, seenToGo}, "create size=huge"},
		{"whatever the window", []fact{inUse, seenToGo, closed}, "create size=small"},
		{"one that went unseen may have had other values", []fact{inUse, gone}, "rest Held ConsentRequired"},

		{"a deletion is carried out", []fact{deleting}, "delete"},
		{"after the clusters have been read again", []fact{deleting, unverified}, "verify"},
		{"not in use", []fact{deleting, inUse}, "rest Pending InUse"},
		{"not after an hour", []fact{deleting, anHourOn}, "keep"},
		{"never of an unmarked object", []fact{deleting, unmarked}, "keep"},
		{"so one that was just adopted is marked first", []fact{deleting, unmarked, adopted}, "write marks"},
		{"it ends when the object has gone", []fact{deleting, gone, anHourOn}, "forget"},
		{"a release takes the marks off, however late", []fact{releasing, inUse, anHourOn}, "write no marks"},
		{"and then ends", []fact{releasing, unmarked}, "forget"},
	} {
		if got := worded(decide(inStep(rule.facts))); got != rule.want {
			t.Errorf("%s: the step is %q, want %q", rule.name, got, rule.want)
		}
	}
}
