package machineconfig

import (
	"context"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

// Upstream is what the Service may ask of Rancher while it answers a request. It only reads:
// all writing is the reconciler's.
type Upstream interface {
	// Objects lists one driver's machine configs in a namespace.
	Objects(ctx context.Context, driver *drivers.Driver, namespace string) ([]*Object, error)
	// Usage reads a namespace's clusters from Rancher itself.
	Usage(ctx context.Context, namespace string) (Usage, error)
}

// Object is a machine config as Rancher holds it.
type Object struct {
	Namespace, Name, GenerateName string
	UID, ResourceVersion          string
	// Generation is Kubernetes' count of writes to the fields. A new default does not raise it.
	Generation  int64
	Terminating bool

	// Fields holds every stored field under Paddock's name for it, or under Rancher's where the
	// driver has no such field. A stored null is the empty value, not an absent key.
	Fields drivers.Values
	// Labels and Annotations leave out the marks, and annotations that quote the whole object.
	Labels, Annotations map[string]string
	Owners              []Owner
	Marks               Marks
}

// Owner is a Kubernetes owner reference.
type Owner struct {
	APIVersion, Kind, Name, UID    string
	Controller, BlockOwnerDeletion *bool
}

// Protected reports whether the object's Namespace owns it, which keeps the nightly clean-up away.
func (o *Object) Protected() bool {
	for _, owner := range o.Owners {
		if owner.APIVersion == "v1" && owner.Kind == "Namespace" && owner.Name == o.Namespace {
			return true
		}
	}
	return false
}

// Marks tie an Object to a Config.
type Marks struct {
	Installation string
	UID          string
	// Serial is the Config.Serial whose field changes the object last received.
	Serial int64
	// Repair is the last Repair, as JSON.
	Repair string
}

// Repair travels with the write that takes drift back, so that its event outlives a crash.
type Repair struct {
	// Of is the resourceVersion that had drifted.
	Of      string        `json:"of"`
	Changes []wire.Change `json:"changes"`
}

// The keys under which an object carries its Marks.
const (
	MarkPrefix        = "paddock.machineconfig.io/"
	InstallationLabel = MarkPrefix + "installation"
	UIDAnnotation     = MarkPrefix + "uid"
	RepairAnnotation  = MarkPrefix + "repair"
	SerialAnnotation  = MarkPrefix + "serial"
)

// Rancher stamps each new object with its creator and then makes that user a Role and a RoleBinding
// for it, unless the object opts out.
const (
	CreatorAnnotation   = "field.cattle.io/creatorId"
	NoCreatorAnnotation = "field.cattle.io/no-creator-rbac"
)

// Pool is a machine pool that refers to a config.
type Pool struct {
	Cluster    string `json:"cluster"`
	ClusterUID string `json:"clusterUid,omitempty"`
	// ClusterLabels are what rollout rules and waves select by.
	ClusterLabels map[string]string `json:"clusterLabels,omitempty"`
	Name          string            `json:"pool"`
	Machines      int               `json:"machines"`
	Roles         []wire.PoolRole   `json:"roles,omitempty"`
	Autoscaled    bool              `json:"autoscaled,omitempty"`
	// Schema lists, by Rancher's names, the fields that the pool froze when it was made.
	// It is empty for a pool that froze none.
	Schema []string `json:"schema,omitempty"`
}

// Ref is how a pool names its config, within the cluster's namespace.
type Ref struct{ Kind, Name string }

// Usage gives the pools of one namespace by the config they use, sorted by cluster and pool.
type Usage map[Ref][]Pool
