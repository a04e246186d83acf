package wire

import (
	"slices"
	"time"
)

// Health says how a pool's machines stand.
type Health string

// The healths. The first that applies wins, and is the worst.
const (
	HealthUnknown  Health = "Unknown"
	HealthBlocked  Health = "Blocked"
	HealthFailing  Health = "Failing"
	HealthStalled  Health = "Stalled"
	HealthRolling  Health = "Rolling"
	HealthDegraded Health = "Degraded"
	HealthHealthy  Health = "Healthy"
)

// Healths lists every health, the worst first.
func Healths() []Health {
	return []Health{HealthUnknown, HealthBlocked, HealthFailing, HealthStalled, HealthRolling, HealthDegraded, HealthHealthy}
}

// WorseThan compares by the order of Healths.
func (h Health) WorseThan(other Health) bool {
	return slices.Index(Healths(), h) < slices.Index(Healths(), other)
}

// HealthReason says why a pool has its health, as a stable word. Later releases may add more.
type HealthReason string

// The reasons, in the order of the healths that they explain.
const (
	ReasonNotWatching HealthReason = "NotWatching" // no replica is following Rancher just now
	ReasonRancherAway HealthReason = "RancherAway" // Rancher does not answer
	ReasonNotAllowed  HealthReason = "NotAllowed"  // Paddock's role in Rancher lacks a rule
	ReasonNotServed   HealthReason = "NotServed"   // Rancher lacks a kind that pools are made of

	ReasonOtherOwner   HealthReason = "OtherOwner"   // the pool's config belongs to another cluster
	ReasonRenderFailed HealthReason = "RenderFailed" // Rancher cannot render the cluster
	ReasonPaused       HealthReason = "Paused"       // the pool is paused with a roll due

	ReasonCreateFailed HealthReason = "CreateFailed" // the cloud refuses new VMs
	ReasonDeleteFailed HealthReason = "DeleteFailed" // a VM cannot be deleted

	ReasonNoProgress HealthReason = "NoProgress"

	ReasonAwaitingRender HealthReason = "AwaitingRender" // Rancher has yet to take up the new values
	ReasonReplacing      HealthReason = "Replacing"
	ReasonCanaryHeld     HealthReason = "CanaryHeld" // a change has paused the pool while its first new machine soaks
	ReasonScaling        HealthReason = "Scaling"
	ReasonRemoving       HealthReason = "Removing"    // the cluster no longer has the pool, and its machines are going
	ReasonConfiguring    HealthReason = "Configuring" // new etcd or control plane machines await Rancher's update of the cluster

	ReasonUnhealthy HealthReason = "MachineUnhealthy"
	ReasonFinished  HealthReason = "Finished"
)

// PoolRole is what a pool's machines do in their cluster.
type PoolRole string

// The roles of a pool.
const (
	PoolEtcd         PoolRole = "etcd"
	PoolControlPlane PoolRole = "controlPlane"
	PoolWorker       PoolRole = "worker"
)

// PoolRoles lists every role of a pool.
func PoolRoles() []PoolRole { return []PoolRole{PoolEtcd, PoolControlPlane, PoolWorker} }

// PoolID names a machine pool.
type PoolID struct {
	FleetNamespace string `json:"fleetNamespace"`
	Cluster        string `json:"cluster"`
	Pool           string `json:"pool"`
}

// Path gives the id as it stands in a route, before any escaping.
func (id PoolID) Path() string { return id.FleetNamespace + "/" + id.Cluster + "/" + id.Pool }

// Pool is a machine pool as Paddock last saw it. It never holds a secret.
type Pool struct {
	PoolID
	ClusterLabels map[string]string `json:"clusterLabels"`
	Roles         []PoolRole        `json:"roles" enum:"etcd,controlPlane,worker"`
	Config        string            `json:"config" doc:"The name of its machine config, in the same namespace."`
	Driver        string            `json:"driver"`
	Managed       bool              `json:"managed" doc:"Paddock manages that config."`
	Credential    string            `json:"credential" doc:"The cloud credential that new machines get: the pool's, or else the cluster's."`
	Paused        bool              `json:"paused"`
	Image         string            `json:"image,omitempty" doc:"The image that its config names."`

	Health   Health        `json:"health" enum:"Unknown,Blocked,Failing,Stalled,Rolling,Degraded,Healthy"`
	Reason   HealthReason  `json:"reason" doc:"Why, as a stable word."`
	Message  string        `json:"message"`
	Since    time.Time     `json:"since,omitzero" doc:"When it got this health."`
	Machines MachineCounts `json:"machines" doc:"As last seen, while health is Unknown."`

	LastFailure *Failure  `json:"lastFailure,omitempty"`
	Failures    []Failure `json:"failures,omitempty" doc:"The last few, newest first. Only in the reply for one pool."`
}

// MachineCounts count the machines of one pool or several.
type MachineCounts struct {
	Desired  int `json:"desired"`
	Ready    int `json:"ready" doc:"Those with a healthy node, whatever their values."`
	UpToDate int `json:"upToDate" doc:"Those that have joined and have the config's values."`
	Failed   int `json:"failed" doc:"The VMs with the config's values that the cloud has refused, until the pool is finished."`
	Outdated int `json:"outdated" doc:"Those with other values, which are yet to go."`
	Starting int `json:"starting" doc:"Those with the config's values that have yet to join."`
}

// Plus adds two counts.
func (c MachineCounts) Plus(other MachineCounts) MachineCounts {
	return MachineCounts{
		c.Desired + other.Desired, c.Ready + other.Ready, c.UpToDate + other.UpToDate,
		c.Failed + other.Failed, c.Outdated + other.Outdated, c.Starting + other.Starting,
	}
}

// Failure is a VM that the cloud would not create or delete.
type Failure struct {
	Time    time.Time    `json:"time"`
	Machine string       `json:"machine"`
	Reason  HealthReason `json:"reason" enum:"CreateFailed,DeleteFailed"`
	Message string       `json:"message" doc:"The cloud's words, without what could be a secret."`

	SuspectCredential string `json:"suspectCredential,omitempty" doc:"The pool's cloud credential, if it had been changed and no machine made with it yet. The message then says so too."`
}

// Machine is one machine of a pool.
type Machine struct {
	Name        string       `json:"name"`
	Phase       string       `json:"phase" doc:"Cluster API's, such as Provisioning, Running or Deleting."`
	Ready       bool         `json:"ready" doc:"Its node has joined and is healthy."`
	UpToDate    bool         `json:"upToDate" doc:"It was made with the config's values."`
	CreatedAt   time.Time    `json:"createdAt"`
	Message     string       `json:"message" doc:"Why it is not ready."`
	Node        string       `json:"node,omitempty"`
	Image       string       `json:"image,omitempty"`
	Differences []Difference `json:"differences"`
}

// Difference is a field in which a machine is not as its config says, with secrets and user data masked.
type Difference struct {
	Field   string `json:"field"`
	Config  Value  `json:"config"`
	Machine Value  `json:"machine"`
}

// Inventory says which values of one field really run, the commonest first.
type Inventory struct {
	Items []InventoryItem `json:"items"`
	// Unknown keeps a partial answer from passing for a whole one.
	Unknown int `json:"unknownPools" doc:"The matching pools whose health is Unknown. They count as last seen, if they ever were."`
}

// InventoryItem is one value, or one item of a list.
type InventoryItem struct {
	Value    string `json:"value"`
	Machines int    `json:"machines"`
	Pools    int    `json:"pools"`
	Clusters int    `json:"clusters"`
}

// PoolFilter selects pools. Every part that is set must match.
type PoolFilter struct {
	FleetNamespace string
	Cluster        string
	// ClusterSelector is written as in Kubernetes.
	ClusterSelector string
	Role            string
	// Health may be several, parted by commas.
	Health string
	// Config is a config's name, or its id.
	Config string
	// Runs are each name=value, for a masked value that some machine of the pool has.
	Runs []string
	// Image is an image that some machine of the pool has, whatever its driver calls the field.
	Image string
}

// MachinesStatus sums up the pools that use a config.
type MachinesStatus struct {
	Health  Health       `json:"health" enum:"Unknown,Blocked,Failing,Stalled,Rolling,Degraded,Healthy" doc:"The worst of its pools."`
	Reason  HealthReason `json:"reason"`
	Message string       `json:"message"`
	MachineCounts
	Settled bool `json:"settled" doc:"Every pool is past Rolling, or Paddock's role may not see them. It is what waitFor=machines waits for."`
}

// ConditionMachinesHealthy is the condition of a config in use that follows its MachinesStatus.
const ConditionMachinesHealthy = "MachinesHealthy"

// WaitForMachines is the value of waitFor that makes a wait last until the pools are past Rolling.
const WaitForMachines = "machines"

// What happens to pools: one event for each change of health, but none for Unknown.
const (
	EventPoolRolling  EventType = "pool.rolling"
	EventPoolHealthy  EventType = "pool.healthy"
	EventPoolFailing  EventType = "pool.failing"
	EventPoolStalled  EventType = "pool.stalled"
	EventPoolDegraded EventType = "pool.degraded"
	EventPoolBlocked  EventType = "pool.blocked"
)

// What a change does to pools.
const (
	EventPoolAdded   EventType = "pool.added"
	EventPoolScaled  EventType = "pool.scaled"
	EventPoolRemoved EventType = "pool.removed"
)

// PoolEventTypes lists what happens to pools.
func PoolEventTypes() []EventType {
	return []EventType{
		EventPoolRolling, EventPoolHealthy, EventPoolFailing, EventPoolStalled, EventPoolDegraded, EventPoolBlocked,
		EventPoolAdded, EventPoolScaled, EventPoolRemoved,
	}
}

// The warnings of a plan whose roll is dangerous.
const (
	CodeFewEtcdMembers   Code = "few-etcd-members"   // the cluster has fewer than three
	CodeSeveralEtcdPools Code = "several-etcd-pools" // they roll at once, and nothing orders them
	CodeMaxUnavailable   Code = "max-unavailable"    // machines go before any new one has joined
	CodeNoDrain          Code = "no-drain"           // nodes are deleted with their pods running
	CodePoolUnwell       Code = "pool-unwell"        // the pool is not Healthy to begin with
	CodeOtherCluster     Code = "other-cluster"      // a pool names the config, which another cluster owns
)
