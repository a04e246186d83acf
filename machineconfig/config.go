// Package machineconfig holds Paddock's model, its rules, and Service, the one way to write.
// It knows nothing of HTTP, SQL or Rancher's wire formats.
package machineconfig

import (
	"maps"
	"slices"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
)

// Config is the stored record of one machine config, secrets included. Its JSON form is the
// storage format. Callers of the Service never get one: they get a View.
type Config struct {
	ID           wire.ID   `json:"id"`
	UID          string    `json:"uid"`
	GenerateName string    `json:"generateName"`
	Driver       string    `json:"driver"`
	CreatedAt    time.Time `json:"createdAt"`
	UpdatedAt    time.Time `json:"updatedAt"`
	// NameDrawn means that nobody knew the name before CreatedAt, when it was drawn at random.
	NameDrawn bool `json:"nameDrawn,omitempty"`

	// Generation counts the revisions of Spec.
	Generation int64             `json:"generation"`
	Spec       Spec              `json:"spec"`
	Managers   map[Path][]string `json:"managers,omitempty"`
	// Applied lists the paths whose Managers set them by an apply patch, and so hold them against a file.
	Applied []Path `json:"applied,omitempty"`
	// Preset is a copy taken at creation, so that later edits of the preset change no machine.
	Preset *Preset `json:"preset,omitempty"`

	// Serial counts everything that callers have asked for: revisions, consents, retries, removal.
	Serial int64 `json:"serial"`
	// Due is what callers have changed and Rancher has yet to receive. It is the work queue.
	Due     map[Path]Due `json:"due,omitempty"`
	Consent *Consent     `json:"consent,omitempty"`
	// EnforcedFor, unless empty, are the teams of the operator who chose enforce, to whose clusters that consent is limited.
	EnforcedFor []core.Place `json:"enforcedFor,omitempty"`
	Removal     *Removal     `json:"removal,omitempty"`

	Observed   Observed         `json:"observed"`
	Conditions []wire.Condition `json:"conditions"`

	// Terms are the entries that the config has in the store's filter index.
	Terms []Term `json:"terms,omitempty"`
	// Version counts every save, so that the reconciler can tell when its copy is out of date.
	Version int64 `json:"version"`
}

// Due is one value to write. An unset Value removes a label, or resets a field to its default.
type Due struct {
	Value  drivers.Value `json:"value"`
	Serial int64         `json:"serial"`
}

// Removal is a deletion, or with Orphan a release, that is still to be carried out.
type Removal struct {
	Orphan bool       `json:"orphan,omitempty"`
	By     wire.Actor `json:"by"`
	// ExpiresAt ends a deletion as it does a Consent. A release harms nothing, and waits for ever.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
}

// Lapsed reports whether a deletion has waited too long to be carried out unasked.
func (r *Removal) Lapsed(now time.Time) bool { return !r.Orphan && !now.Before(r.ExpiresAt) }

// Observed is what the reconciler last learned from Rancher.
type Observed struct {
	// Serial is the Config.Serial that the reconciler last looked at.
	Serial int64 `json:"serial"`
	// Generation is the last one that was read back from Rancher.
	Generation int64 `json:"generation"`
	// Written is the Config.Serial whose fields last reached Rancher.
	Written int64 `json:"written"`

	// ObjectUID is empty until the object has been seen.
	ObjectUID        string `json:"objectUid,omitempty"`
	ResourceVersion  string `json:"resourceVersion,omitempty"`
	ObjectGeneration int64  `json:"objectGeneration,omitempty"`
	// Missing means that the object existed, and has been deleted in Rancher.
	Missing bool `json:"missing,omitempty"`
	// Repair is the Repair.Of that the audit log last received.
	Repair string `json:"repair,omitempty"`

	// Baseline is what Rancher held after Paddock last wrote each field, or at creation or adoption.
	Baseline drivers.Values `json:"baseline,omitempty"`
	// Drift holds the fields last seen to differ from Baseline, with Rancher's values.
	Drift drivers.Values `json:"drift,omitempty"`
	// Rewound means that Rancher holds writes which this database does not remember, as after a
	// restore from backup. No drift is repaired until someone has resolved it.
	Rewound bool `json:"rewound,omitempty"`

	// Owner is the cluster that the object belongs to, and is zero if none has used it.
	Owner    ClusterRef `json:"owner,omitzero"`
	Pools    []Pool     `json:"pools,omitempty"`
	Obstacle *Obstacle  `json:"obstacle,omitempty"`
}

// Obstacle says why Rancher does not hold what a config asks for.
type Obstacle struct {
	State   wire.State `json:"state"` // Pending, Held or Failed
	Reason  string     `json:"reason"`
	Message string     `json:"message"`
}

// Exists reports whether the object has ever been seen in Rancher.
func (o *Observed) Exists() bool { return o.ObjectUID != "" }

// ToCreate reports whether the next write makes the whole object.
func (o *Observed) ToCreate() bool { return !o.Exists() || o.Missing }

// Seen gives the full values last seen in Rancher.
func (o *Observed) Seen() drivers.Values {
	seen := make(drivers.Values, len(o.Baseline))
	maps.Copy(seen, o.Baseline)
	for name, value := range o.Drift {
		Put(seen, name, value)
	}
	return seen
}

// Clone gives a copy whose maps may be changed.
func (c *Config) Clone() *Config {
	clone := *c
	clone.Spec = cloneMap(c.Spec)
	clone.Managers = cloneMap(c.Managers)
	clone.Due = cloneMap(c.Due)
	clone.Observed.Baseline = cloneMap(c.Observed.Baseline)
	clone.Observed.Drift = cloneMap(c.Observed.Drift)
	return &clone
}

// DueFields gives the driver fields among what is due.
func (c *Config) DueFields() drivers.Values {
	fields := drivers.Values{}
	for path, due := range c.Due {
		if name, ok := path.Field(); ok {
			fields[name] = due.Value
		}
	}
	return fields
}

// Repairs reports whether drift is taken back unasked. It is false for auto in use, because a repair
// is a second replacement.
func (c *Config) Repairs(pools []Pool) bool {
	policy := c.Spec.DriftPolicy()
	return !c.Observed.Rewound && (policy == wire.DriftEnforce && c.enforcedOn(pools) || policy == wire.DriftAuto && len(pools) == 0)
}

// WholeObject gives the fields that the object is made with, if it has to be made now.
func (c *Config) WholeObject() drivers.Values {
	if !c.Observed.Exists() {
		return c.Spec.Fields()
	}
	fields := c.Observed.Seen()
	for name, value := range c.DueFields() {
		Put(fields, name, value)
	}
	return fields
}

// Dropped names the fields that were written to Rancher and did not read back as written.
func (c *Config) Dropped() []string {
	if !c.Observed.Exists() {
		return nil
	}
	var names []string
	for path, value := range c.Spec {
		name, isField := path.Field()
		if _, due := c.Due[path]; isField && !due && !value.Equivalent(c.Observed.Baseline[name]) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Key names the pool within its namespace.
func (p Pool) Key() string { return p.Cluster + "/" + p.Name }

// Stored gives what Rancher stores when a field is written with the value.
func Stored(driver *drivers.Driver, name string, value drivers.Value) drivers.Value {
	if field := driver.Field(name); field != nil && !value.IsSet() {
		return field.Default
	}
	return value
}

// Put sets a key, or removes it for an unset value.
func Put[K comparable](values map[K]drivers.Value, key K, value drivers.Value) {
	if value.IsSet() {
		values[key] = value
	} else {
		delete(values, key)
	}
}

// cloneMap never gives nil.
func cloneMap[M ~map[K]V, K comparable, V any](m M) M {
	clone := make(M, len(m))
	maps.Copy(clone, m)
	return clone
}
