package machineconfig

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
)

// DefaultConsentTTL is how long a consent, or a deletion, may wait to be carried out.
const DefaultConsentTTL = time.Hour

// Consent allows the fields due up to Serial to replace the machines of Pools. Any later change
// of a value has a higher serial, so consent never covers a value that its giver did not see.
type Consent struct {
	Serial int64    `json:"serial"`
	Pools  []string `json:"pools"` // cluster/pool
	// Clusters holds each cluster's UID by its name, since a new cluster may take an old one's name.
	Clusters map[string]string `json:"clusters,omitempty"`
	// Create also allows creating the object under a name that those pools refer to.
	Create    bool      `json:"create,omitempty"`
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
}

// newConsent is consent to the config as it stands.
func newConsent(config *Config, expiresAt time.Time) *Consent {
	consent := &Consent{Serial: config.Serial, Clusters: map[string]string{}, Create: config.Observed.ToCreate(), ExpiresAt: expiresAt}
	for _, pool := range config.rolled() {
		consent.Pools, consent.Clusters[pool.Cluster] = append(consent.Pools, pool.Key()), pool.ClusterUID
	}
	return consent
}

// Lapsed reports whether there is a consent that has run out, or whose cluster has been made again.
func (c *Consent) Lapsed(pools []Pool, now time.Time) bool {
	return c != nil && (!now.Before(c.ExpiresAt) || slices.ContainsFunc(pools, func(pool Pool) bool {
		uid, named := c.Clusters[pool.Cluster]
		return named && uid != pool.ClusterUID
	}))
}

func (c *Consent) covers(pools []Pool, now time.Time) bool {
	return len(pools) == 0 ||
		c != nil && !c.Lapsed(pools, now) && !slices.ContainsFunc(pools, func(pool Pool) bool { return !slices.Contains(c.Pools, pool.Key()) })
}

// Consents reports whether the config's due fields may be written while the pools use it.
func (c *Config) Consents(pools []Pool, now time.Time) bool {
	if pools = c.Rolled(pools); len(pools) == 0 || !c.Consent.covers(pools, now) {
		return len(pools) == 0
	}
	for path, due := range c.Due {
		if _, isField := path.Field(); isField && due.Serial > c.Consent.Serial {
			return false
		}
	}
	return true
}

// offer is the consent that one request brings.
type offer struct {
	given bool
	// standing is consent that was given in advance, by someone who has seen no plan.
	standing bool
	// pools, unless nil, are the only ones that it is for.
	pools map[string]bool
}

func offerOf(options Options) offer {
	o := offer{given: options.AllowRollout || options.StandingConsent || options.PlanDigest != "", standing: options.StandingConsent}
	if len(options.ConsentPools) > 0 {
		o.pools = make(map[string]bool, len(options.ConsentPools))
	}
	for _, key := range options.ConsentPools {
		o.pools[key] = true
	}
	return o
}

// shortfall says why the offer is no consent to one config's plan. It is empty if it is.
func (o offer) shortfall(namespace string, plan *wire.Plan) string {
	unnamed := func(pool wire.PoolUse) bool {
		key := pool.Key()
		pool.FleetNamespace = namespace
		return !o.pools[key] && !o.pools[pool.Key()]
	}
	waiting := waitingFields(plan)
	switch {
	case !o.given:
		return "That takes an operator's consent."
	case o.pools != nil && slices.ContainsFunc(plan.Replaces, unnamed):
		return "That is more than you consented to. Review the plan again."
	case o.standing && len(waiting) > 0:
		return "It would also write " + strings.Join(waiting, ", ") + ", which this call does not set. An operator must review that first."
	default:
		return ""
	}
}

func waitingFields(plan *wire.Plan) (fields []string) {
	for _, change := range plan.Changes {
		if change.Waiting {
			fields = append(fields, change.Field)
		}
	}
	return fields
}

// takeConsent is the one place that makes a Consent. It refuses a plan that the request does not consent to.
func (w *writing) takeConsent(d *draft, next *Config, plan *wire.Plan) error {
	if w.approved != nil {
		next.Consent = newConsent(next, w.expiry())
		return nil
	}
	pools := describeUses(plan.Replaces)
	barred, until, err := w.pass(d, next)
	switch {
	case err != nil, w.staging != nil:
		return err
	case !w.offer.given && w.options.DryRun:
		d.warnings = append(d.warnings, d.req.fault(d.req.blockAt, wire.CodeConsentNeeded,
			"This replaces every machine of %s, so it needs an operator's consent.", pools))
		if barred != nil {
			d.warnings = append(d.warnings, *barred)
		}
		return nil
	case barred != nil:
		w.bind(next, plan)
		refusal := core.Refuse(wire.CodeChangeRequired, *barred)
		refusal.Plan = plan
		return refusal
	}
	if shortfall := w.offer.shortfall(next.ID.Namespace, plan); shortfall != "" {
		w.bind(next, plan)
		refusal := core.Refuse(wire.CodeRolloutRequired, d.req.fault(d.req.blockAt, wire.CodeRolloutRequired,
			"Writing %s replaces every machine of %s. %s", next.ID, pools, shortfall))
		refusal.Plan = plan
		return refusal
	}
	next.Consent = newConsent(next, until)
	err = w.requireOverMachines(wire.RoleOperator, next, "Consent to replacing machines")
	if w.options.PlanDigest != "" {
		// An editor whose harmless plan has since grown is owed the new plan, not a word about roles.
		w.forbidden, err = cmp.Or(w.forbidden, err), nil
	}
	return err
}

// Standing is a consent that an admin has given in advance, to whatever one caller writes.
type Standing struct {
	// Holder is worded for a message, as in "the receiver images".
	Holder string
	// It reaches the configs in Scope that the Selector matches.
	Scope    core.Scope
	Selector labels.Selector
}

// draws reports whether a change of labels puts a config within reach, or changes a label by which
// the holder tells configs apart.
func (s Standing) draws(namespace string, before, after map[string]string) bool {
	requirements, _ := s.Selector.Requirements()
	reaches := func(set labels.Set) bool {
		return s.Scope.Covers(core.PlaceOf(namespace, set)) && s.Selector.Matches(set)
	}
	return reaches(after) &&
		(!reaches(before) || slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return before[r.Key()] != after[r.Key()] }))
}

// widensStanding says how a write brings values under a consent that was given in advance, which
// takes an operator as a new consent would. It is empty if the write does not.
func widensStanding(old, next *Config, driver *drivers.Driver, standing []Standing) string {
	enforced := next.Spec.DriftPolicy() == wire.DriftEnforce
	switch {
	case enforced && (old == nil || old.Spec.DriftPolicy() != wire.DriftEnforce):
		return "Setting driftPolicy to enforce"
	case old == nil || len(next.Observed.Pools) == 0:
		return ""
	case enforced && movesBaseline(old, next, driver):
		return "Changing the values that enforce restores on a config in use"
	}
	for _, consent := range standing {
		if consent.draws(next.ID.Namespace, old.Spec.Labels(), next.Spec.Labels()) {
			return "Bringing a config in use under " + consent.Holder + ", which may replace its machines,"
		}
	}
	return ""
}

// movesBaseline finds a value that needs no consent only because Rancher has drifted to it.
func movesBaseline(old, next *Config, driver *drivers.Driver) bool {
	for name, actual := range next.Observed.Drift {
		if due := next.Due[FieldPath(name)]; due.Serial > old.Serial && Stored(driver, name, due.Value).Equivalent(actual) {
			return true
		}
	}
	return false
}

func (w *writing) mayWidenStanding(old, next *Config) error {
	if what := widensStanding(old, next, w.driverOf(next), w.standing); what != "" && w.approved == nil {
		return w.requireOverMachines(wire.RoleOperator, next, what)
	}
	return nil
}
