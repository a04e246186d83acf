package wire

import "time"

// MachineConfig is a config as callers see it. It never holds a secret.
type MachineConfig struct {
	ID               string            `json:"id" doc:"<fleetNamespace>/<name>"`
	Name             string            `json:"name"`
	GenerateName     string            `json:"generateName"`
	FleetNamespace   string            `json:"fleetNamespace"`
	Driver           string            `json:"driver"`
	Kind             string            `json:"kind"`
	MachineConfigRef ConfigRef         `json:"machineConfigRef"`
	Labels           map[string]string `json:"labels"`
	Annotations      map[string]string `json:"annotations"`
	// Fields is the driver block, which JSON holds under the key Block.
	Block  string `json:"-"`
	Fields Values `json:"-"`

	Preset          string              `json:"preset,omitempty"`
	LockedFields    []string            `json:"lockedFields,omitempty"`
	DriftPolicy     DriftPolicy         `json:"driftPolicy" enum:"auto,report,enforce"`
	Suspended       bool                `json:"suspended"`
	Generation      int64               `json:"generation" doc:"Counts the revisions, and is the ETag."`
	ResourceVersion string              `json:"resourceVersion" doc:"Rancher's, as last seen."`
	CreatedAt       time.Time           `json:"createdAt"`
	UpdatedAt       time.Time           `json:"updatedAt"`
	ManagedFields   map[string][]string `json:"managedFields" doc:"The fields that each field manager has set."`
	Warnings        []Fault             `json:"warnings"`
	Status          Status              `json:"status"`
	Plan            *Plan               `json:"plan,omitempty" doc:"Only in the reply to a write."`
	// Replayed means that an idempotency key was seen before, and this is the first answer. Only the server knows it.
	Replayed bool `json:"-"`
}

// ConfigID gives the id that names the config in a request's path.
func (v *MachineConfig) ConfigID() ID { return ID{v.FleetNamespace, v.Name} }

// DriftPolicy says what happens when a field is changed in Rancher behind Paddock's back.
type DriftPolicy string

// The drift policies.
const (
	// DriftAuto repairs an unused config and only reports one in use.
	DriftAuto DriftPolicy = "auto"
	// DriftReport never repairs.
	DriftReport DriftPolicy = "report"
	// DriftEnforce always restores the baseline, although that replaces machines.
	DriftEnforce DriftPolicy = "enforce"
)

// Revision is one generation of a config as callers see it.
type Revision struct {
	Generation int64     `json:"generation"`
	Time       time.Time `json:"time"`
	Actor
	Cause   string   `json:"cause" enum:"create,update,rollback,accept-drift,adopt,change"`
	Changes []Change `json:"changes" doc:"The masked difference from the generation before."`
}

// Filter selects configs. Every part that is set must match. It sees only masked values.
type Filter struct {
	FleetNamespace string
	Driver         string
	State          string
	// LabelSelector is written as in Kubernetes.
	LabelSelector string
	// Fields are each name=value, for a value that the config sets or Rancher holds, or one item of a list.
	Fields []string
	// Search finds text in names, labels and values, in any case.
	Search string

	// Cluster and ClusterSelector select the configs that a pool of such a cluster uses.
	Cluster         string `json:",omitempty"`
	ClusterSelector string `json:",omitempty"`
	// InUse is "true" or "false".
	InUse string `json:",omitempty"`
	// Health is that of status.machines. It may be several, parted by commas.
	Health string `json:",omitempty"`
	Preset string `json:",omitempty"`
}

// Left is a config that a write by selector did not change, and why.
type Left struct {
	ID     string `json:"id"`
	Code   Code   `json:"code"`
	Detail string `json:"detail"`
	Plan   *Plan  `json:"plan,omitempty"`
}

// MaxWait is the longest that a write waits for its state to settle.
const MaxWait = time.Minute
