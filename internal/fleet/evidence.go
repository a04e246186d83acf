package fleet

import (
	"maps"
	"slices"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

// Evidence is all that Judge needs to know of one pool. Its values hold secrets, and stay in the
// leader's memory. Its messages have been scrubbed.
type Evidence struct {
	ID    wire.PoolID
	Shape Shape
	// Driver may be nil only while the pool is Unseen.
	Driver *drivers.Driver
	// Unseen says why the pool's objects cannot be seen, and Blocked why its cluster cannot be rendered.
	Unseen, Blocked Cause
	// Updating means that Rancher is configuring some node of the cluster.
	Updating bool

	// Held is what Rancher's config holds, and Wanted what it will once the consented writes are in.
	// Both are nil where there is no such config.
	Held, Wanted drivers.Values
	Serial       int64

	// Deployment is nil if Rancher has made none.
	Deployment *Deployment
	// Template is the values of the deployment's template, and is nil if that has not been seen.
	Template drivers.Values
	// Members are the pool's machines, oldest first.
	Members []Member
	// Failed are the VMs that have failed and still exist, or have gone since the last verdict, oldest first.
	Failed []FailedVM

	// CredentialChange is Paddock's last write to the pool's cloud credential, or nil.
	CredentialChange *wire.CredentialChange

	// Digest stands for data that holds secrets.
	Digest func([]byte) string
}

// Cause is a reason with its message. The zero Cause is none.
type Cause struct {
	Reason  wire.HealthReason
	Message string
}

// Deployment is a MachineDeployment. Its status misleads, so none of that is read.
type Deployment struct {
	Replicas int
	Paused   bool
	Template string
}

// Machine is a Cluster API Machine.
type Machine struct {
	Name, UID, Phase string
	// Node is empty until the machine has joined.
	Node        string
	NodeHealthy bool
	// Message says what the machine waits for, or what ails its node.
	Message   string
	CreatedAt time.Time
	// DeletingSince is zero unless it is being deleted.
	DeletingSince time.Time
}

func (m *Machine) joined() bool   { return m.Node != "" }
func (m *Machine) deleting() bool { return !m.DeletingSince.IsZero() }
func (m *Machine) ready() bool    { return m.joined() && m.NodeHealthy && !m.deleting() }

// Origin is what a VM was made from.
type Origin struct {
	Template string
	Driver   *drivers.Driver
	Values   drivers.Values
}

// Member is a machine with what its driver machine says. Origin.Values is nil if that has not been seen.
type Member struct {
	Machine
	Origin
	// Created means that the cloud has made its VM.
	Created bool
}

// FailedVM is a driver machine whose creation or deletion has failed.
type FailedVM struct {
	UID string
	wire.Failure
	Origin
}

// key tells a VM's failed creation from its failed deletion.
func (f *FailedVM) key() string { return f.UID + "/" + string(f.Reason) }

// reaching gives the values that get to the pool's machines: those of its frozen schema, but for
// the empty ones, which make no difference.
func (e *Evidence) reaching(values drivers.Values) drivers.Values {
	kept := make(drivers.Values, len(values))
	for name, value := range values {
		rancherName := name
		if field := e.Driver.Field(name); field != nil {
			rancherName = field.Rancher
		}
		if _, frozen := slices.BinarySearch(e.Shape.Schema, rancherName); !value.IsEmpty() && (frozen || len(e.Shape.Schema) == 0) {
			kept[name] = value
		}
	}
	return kept
}

// differing names, in order, the fields in which two results of reaching differ.
func differing(a, b drivers.Values) (names []string) {
	either := maps.Clone(a)
	maps.Copy(either, b)
	for name := range either {
		if !a[name].Equal(b[name]) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func same(a, b drivers.Values) bool { return maps.EqualFunc(a, b, drivers.Value.Equal) }
