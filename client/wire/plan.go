package wire

// Action is what a write does to one config.
type Action string

// The actions.
const (
	ActionNone    Action = "none"
	ActionCreate  Action = "create"
	ActionUpdate  Action = "update"
	ActionDelete  Action = "delete"
	ActionRelease Action = "release"
	ActionAdopt   Action = "adopt"
)

// What a step of a change does to a pool.
const (
	ActionAdd    Action = "add"
	ActionScale  Action = "scale"
	ActionRemove Action = "remove"
)

// Plan says what a write does, or in a dry run would do.
type Plan struct {
	Action     Action    `json:"action" enum:"none,create,update,delete,release,adopt"`
	Changes    []Change  `json:"changes"`
	Replaces   []PoolUse `json:"replaces" doc:"The pools whose machines Rancher replaces because of this write."`
	Machines   int       `json:"machines" doc:"The total of machines in replaces."`
	Added      int       `json:"added,omitempty" doc:"The machines that a change of pools adds."`
	Removed    int       `json:"removed,omitempty" doc:"The machines that a change of pools takes away."`
	HeldCanary bool      `json:"heldCanary,omitempty" doc:"Each wave that replaces machines soaks one new machine before any old one goes."`
	Drift      []Drift   `json:"drift,omitempty" doc:"What was changed in Rancher and stays so, which the new machines inherit."`
	Creates    bool      `json:"createsObject,omitempty" doc:"Rancher lacks the object that the pools refer to, so changes lists all that it is made with."`
	Warnings   []Fault   `json:"warnings,omitempty" doc:"Where the roll is dangerous. The digest does not cover them."`
	Digest     string    `json:"digest,omitempty" doc:"Send it as planDigest to carry out exactly this plan, or nothing."`
}

// Change is one difference, with secrets and user data masked.
type Change struct {
	Config  string `json:"config,omitempty" doc:"The config's id, in a plan for several."`
	Field   string `json:"field" doc:"A driver field, labels.<key>, annotations.<key>, driftPolicy or suspended."`
	From    Value  `json:"from"`
	To      Value  `json:"to"`
	Waiting bool   `json:"waiting,omitempty" doc:"This request did not set the value, but lets it through to Rancher."`
}

// PoolUse is a machine pool that uses a config.
type PoolUse struct {
	FleetNamespace string     `json:"fleetNamespace,omitempty" doc:"Only in a plan for several configs."`
	Cluster        string     `json:"cluster"`
	Pool           string     `json:"pool"`
	Machines       int        `json:"machines"`
	Roles          []PoolRole `json:"roles,omitempty" enum:"etcd,controlPlane,worker"`
}

// Key names the pool as the consentPools parameter does.
func (p PoolUse) Key() string {
	if p.FleetNamespace != "" {
		return p.FleetNamespace + "/" + p.Cluster + "/" + p.Pool
	}
	return p.Cluster + "/" + p.Pool
}
