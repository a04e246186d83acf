// Package fleet holds clusters, pools and machines as they were observed. Health is a pure function,
// Judge. The leader's observer stores its verdicts, and any replica's Service answers from them.
package fleet

import (
	"slices"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// Pool is the stored record of one machine pool. Its JSON form is the storage format, and is not
// sealed, so it holds only masked values.
type Pool struct {
	wire.PoolID
	Shape
	Verdict
	// Managed means that Paddock has a record of the pool's config. It is worked out on each read.
	Managed bool `json:"-"`
	// Awaited means that a consented write has been committed since the verdict. See Await.
	Awaited bool `json:"-"`
	// WatchedSince is when the leader last began to see the pool's namespace without a gap, and is
	// zero while it does not. Nothing is known of the time before, whatever Since says.
	WatchedSince time.Time `json:"-"`
}

// Shape is what a cluster's spec says of a pool.
type Shape struct {
	ClusterUID    string            `json:"clusterUid"`
	ClusterLabels map[string]string `json:"clusterLabels,omitempty"`
	Roles         []wire.PoolRole   `json:"roles"`
	// Config is the name of its config, of the kind ConfigKind. Driver is empty for a kind that Paddock does not know.
	Config     string `json:"config"`
	ConfigKind string `json:"configKind"`
	Driver     string `json:"driver"`
	Credential string `json:"credential,omitempty"`
	// Quantity is what the spec asks for. Counts.Desired is what Cluster API aims at.
	Quantity int `json:"quantity"`
	// MaxSurge and MaxUnavailable are whole numbers of machines, also where the spec has percentages.
	MaxSurge       int  `json:"maxSurge"`
	MaxUnavailable int  `json:"maxUnavailable"`
	Paused         bool `json:"paused,omitempty"`
	Drains         bool `json:"drains,omitempty"`
	// PausedBy names the step of a change that has paused the pool for its first new machine.
	PausedBy string `json:"pausedBy,omitempty"`
	// Schema lists, by Rancher's names, the fields that the pool froze. It is empty if it froze none.
	Schema []string `json:"schema,omitempty"`
	// Removed means that the spec no longer has the pool, whose machines are still going.
	Removed bool `json:"removed,omitempty"`
}

// Verdict is how a pool's machines stand.
type Verdict struct {
	Health  wire.Health        `json:"health"`
	Reason  wire.HealthReason  `json:"reason"`
	Message string             `json:"message"`
	Since   time.Time          `json:"since"`
	Counts  wire.MachineCounts `json:"counts"`
	// Size is the number of machines that a roll would replace. It holds still during one.
	Size  int    `json:"size"`
	Image string `json:"image,omitempty"`
	// SignIn is the drivers.Driver.SignIn of its config.
	SignIn map[string]string `json:"signIn,omitempty"`
	// Serial is the machineconfig.Config.Serial that the verdict takes into account, and 0 for a
	// config that Paddock does not manage. Values that are held back do not count as the config's.
	Serial int64 `json:"serial,omitempty"`
	// Rendered means that the pool's template has the config's values.
	Rendered bool `json:"rendered,omitempty"`
	Roll     Roll `json:"roll"`
	// Failures are the last few of any roll, newest first.
	Failures []wire.Failure `json:"failures,omitempty"`
	Memory   Memory         `json:"memory"`
}

// Roll is the pool's way to the config's present values. It starts afresh whenever those change.
// A new machine is one that has those values.
type Roll struct {
	// Of is a keyed digest of the values.
	Of string `json:"of,omitempty"`
	// ProgressAt is when the roll began, or a machine last joined or went for good.
	ProgressAt time.Time `json:"progressAt,omitzero"`
	// Failures are the last few of the Counts.Failed, newest first.
	Failures []wire.Failure `json:"failures,omitempty"`
	// Joined means that a machine has joined since the roll began, even if it has gone again.
	Joined bool `json:"joined,omitempty"`
	// Sick names a new machine that had joined, and is unhealthy now.
	Sick string `json:"sick,omitempty"`
	// Undeletable names a machine whose VM the cloud will not delete.
	Undeletable string `json:"undeletable,omitempty"`
	// Deleting names the machine that has been deleting for longest, as behind a drain that cannot end.
	Deleting string `json:"deleting,omitempty"`
	// UnreadyOld names a machine that had joined before the roll began, and is not ready. It can stall an undo.
	UnreadyOld string `json:"unreadyOld,omitempty"`
}

// Memory is what one verdict hands to the next, and means nothing to anyone else.
type Memory struct {
	// Announced is the last health that was not Unknown.
	Announced wire.Health `json:"announced,omitempty"`
	// Nodes are the UIDs of the machines that have joined, and Elders those of them that had before the roll.
	Nodes  []string `json:"nodes,omitempty"`
	Elders []string `json:"elders,omitempty"`
	// Created are the UIDs of the VMs that were created and have yet to join.
	Created []string `json:"created,omitempty"`
	// Counted are the failures that are on record and can still be seen.
	Counted []string `json:"counted,omitempty"`
	// Refusing means that no VM has been created since the last one failed.
	Refusing bool `json:"refusing,omitempty"`
	// Unfinished means that machines have changed since the pool was last finished.
	Unfinished bool `json:"unfinished,omitempty"`
	// Held means that the pool stands still for a pause of Paddock's own.
	Held bool `json:"held,omitempty"`
	// Quantity is the last that Rancher was seen to pass on.
	Quantity int `json:"quantity"`
}

// ConfigID names the pool's config.
func (p *Pool) ConfigID() wire.ID { return wire.ID{Namespace: p.FleetNamespace, Name: p.Config} }

// Place is that of the pool's cluster, whichever team its config belongs to.
func (p *Pool) Place() core.Place { return core.PlaceOf(p.FleetNamespace, p.ClusterLabels) }

// Has reports whether the pool has the role.
func (s *Shape) Has(role wire.PoolRole) bool { return slices.Contains(s.Roles, role) }

// WorkersOnly reports whether the pool holds neither etcd nor the control plane.
func (s *Shape) WorkersOnly() bool { return !s.Has(wire.PoolEtcd) && !s.Has(wire.PoolControlPlane) }

// Await takes account of a consented write that was committed after the verdict. The store calls it
// on every read until there is a new verdict, so that no reader sees the old one.
func (p *Pool) Await(at time.Time) {
	p.Awaited, p.Rendered, p.Roll = true, false, Roll{ProgressAt: at}
	p.Counts = wire.MachineCounts{Desired: p.Counts.Desired, Ready: p.Counts.Ready, Outdated: p.Counts.Outdated + p.Counts.UpToDate + p.Counts.Starting}
	if p.Health == wire.HealthUnknown || p.Health == wire.HealthBlocked {
		return
	}
	if p.Health != wire.HealthRolling {
		p.Since = at
	}
	p.Health, p.Reason, p.Message = wire.HealthRolling, wire.ReasonAwaitingRender, awaitingRender
}

const awaitingRender = "Waiting for Rancher to take up the config's new values."

// Sight says whether the leader can see a namespace. An outage is stored once, and not in each pool.
// The leader puts it in a core.Tx, and it holds for as long as that leader does.
type Sight struct {
	Namespace string
	// Reason is empty while it can.
	Reason  wire.HealthReason
	Message string
	Since   time.Time
}

// Unwatched is the Sight of a namespace that no living leader has reported on.
var Unwatched = Sight{Reason: wire.ReasonNotWatching, Message: "Paddock has yet to catch up with Rancher."}

// Under takes account of the Sight of the pool's namespace. The store calls it on every read.
func (p *Pool) Under(sight Sight) {
	if sight.Reason == "" {
		p.WatchedSince = sight.Since
		return
	}
	p.Health, p.Reason, p.Message, p.Since = wire.HealthUnknown, sight.Reason, sight.Message, sight.Since
}

// View gives the pool as callers see it in a list.
func (p *Pool) View() *wire.Pool {
	view := &wire.Pool{
		PoolID: p.PoolID, ClusterLabels: p.ClusterLabels, Roles: append([]wire.PoolRole{}, p.Roles...), Config: p.Config, Driver: p.Driver,
		Managed: p.Managed, Credential: p.Credential, Paused: p.Paused, Image: p.Image,
		Health: p.Health, Reason: p.Reason, Message: p.Message, Since: p.Since, Machines: p.Counts,
	}
	if view.ClusterLabels == nil {
		view.ClusterLabels = map[string]string{}
	}
	if len(p.Failures) > 0 {
		view.LastFailure = &p.Failures[0]
	}
	return view
}
