package machineconfig

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

// The tables in this package are written against one DigitalOcean config, whose size is "small".

var (
	noon     = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	editor   = callerWith(wire.RoleEditor)
	operator = callerWith(wire.RoleOperator)
	workers  = Pool{Cluster: "prod", ClusterUID: "prod-1", Name: "workers", Machines: 7}
	ocean    = tables.ByName("digitalocean")
)

func callerWith(role wire.Role) core.Caller {
	return core.Caller{Actor: wire.Actor{Name: string(role)}, Grants: []wire.Grant{{Role: role, FleetNamespace: wire.AllNamespaces}}}
}

// given is one fact about the config before the write.
type given func(*Config)

func scene(facts ...given) *Config {
	config := &Config{
		ID: wire.ID{Namespace: wire.DefaultNamespace, Name: "nc-a-bcdfg"}, UID: "uid", GenerateName: "a", Driver: ocean.Name,
		Generation: 1, Serial: 1, Spec: Spec{"fields.size": drivers.Text("small")}, Due: map[Path]Due{}, Managers: map[Path][]string{},
	}
	config.Observed = Observed{Serial: 1, Written: 1, ObjectUID: "object", Baseline: ocean.Effective(config.Spec.Fields()), Drift: drivers.Values{}}
	for _, fact := range facts {
		fact(config)
	}
	return config
}

func usedBy(pools ...Pool) given { return func(c *Config) { c.Observed.Pools = pools } }

var inUse = usedBy(workers)

func suspended(c *Config)    { c.Spec[suspendedPath] = drivers.Flag(true) }
func enforced(c *Config)     { c.Spec[driftPolicyPath] = drivers.Text("enforce") }
func notInRancher(c *Config) { c.Observed.ObjectUID, c.Observed.Baseline = "", nil }
func deleted(c *Config)      { c.Observed.Missing = true }
func consented(c *Config)    { c.Consent = newConsent(c, noon.Add(time.Minute)) }
func lapsed(c *Config)       { c.Consent = newConsent(c, noon) }

// has is a value that Rancher holds too.
func has(path Path, text string) given {
	return func(c *Config) {
		c.Spec[path] = drivers.Text(text)
		if name, isField := path.Field(); isField {
			c.Observed.Baseline[name] = c.Spec[path]
		}
	}
}

// waiting is a value that has been stored and not yet written.
func waiting(field, text string) given {
	return func(c *Config) {
		c.Serial++
		c.Spec[FieldPath(field)], c.Due[FieldPath(field)] = drivers.Text(text), Due{drivers.Text(text), c.Serial}
	}
}

func drifted(field, text string) given {
	return func(c *Config) { c.Observed.Drift[field] = drivers.Text(text) }
}

// written is what came of a write. config is nil unless it was stored.
type written struct {
	config   *Config
	plan     *wire.Plan
	warnings []wire.Fault
	refusal  *core.Error
}

func writeTo(t *testing.T, config *Config, caller core.Caller, options Options, mode editMode, body string) written {
	t.Helper()
	node, err := document.ReadOne([]byte(body))
	if err != nil {
		t.Fatal(err)
	}
	images, _ := labels.Parse("image")
	w := &writing{
		known: Known{Catalog: tables}, rules: noRules{}, fleet: noFleet{}, caller: caller, options: options, offer: offerOf(options), single: true,
		now: noon, ttl: time.Hour, digest: func(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) },
		standing: []Standing{{Holder: "the receiver images", Scope: core.Scope{All: true}, Selector: images}},
	}
	if err := w.conclude(w.edit(config, readRequest(tables, node, 0), mode)); err != nil {
		return written{refusal: core.AsError(err), plan: core.AsError(err).Plan}
	}
	result := written{plan: w.outcome.Items[0].Plan, warnings: w.outcome.Items[0].Warnings}
	if len(w.batch.Saved) > 0 {
		result.config = w.batch.Saved[0].Config
	}
	return result
}

func (w written) code() wire.Code {
	if w.refusal == nil {
		return ""
	}
	return w.refusal.Code
}

func codesOf(faults []wire.Fault) (codes []string) {
	for _, fault := range faults {
		codes = append(codes, string(fault.Code))
	}
	return codes
}

// shown words a plan and its warnings as the tables do.
func (w written) shown() string {
	var parts []string
	if w.plan.Creates {
		parts = append(parts, "creates the object")
	}
	for _, change := range w.plan.Changes {
		part := fmt.Sprintf("%s %s>%s", change.Field, change.From, change.To)
		if change.Waiting {
			part = "also " + part
		}
		parts = append(parts, part)
	}
	for _, drift := range w.plan.Drift {
		parts = append(parts, fmt.Sprintf("inherits %s=%s", drift.Field, drift.Actual))
	}
	if w.plan.Machines > 0 {
		parts = append(parts, fmt.Sprint("replaces ", w.plan.Machines))
	}
	for _, code := range codesOf(w.warnings) {
		parts = append(parts, "warns "+code)
	}
	return strings.Join(parts, "; ")
}

func set(fields string) string { return "{digitaloceanConfig: {" + fields + "}}" }
