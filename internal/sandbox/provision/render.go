package provision

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/paddock/paddock/internal/fastjson"
)

// Object is a JSON object.
type Object = map[string]any

// ClusterAPIVersion is the apiVersion of a provisioning cluster.
const ClusterAPIVersion = "provisioning.cattle.io/v1"

// Cluster is what a render reads of a provisioning cluster.
type Cluster struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Credential string `json:"cloudCredentialSecretName"`
		RKEConfig  struct {
			Pools []Entry `json:"machinePools"`
		} `json:"rkeConfig"`
	} `json:"spec"`
}

// Entry is one of a cluster's machinePools.
type Entry struct {
	Name          string            `json:"name"`
	Config        ConfigRef         `json:"machineConfigRef"`
	Quantity      *int              `json:"quantity"`
	Etcd          bool              `json:"etcdRole"`
	ControlPlane  bool              `json:"controlPlaneRole"`
	Worker        bool              `json:"workerRole"`
	Paused        bool              `json:"paused"`
	Drain         bool              `json:"drainBeforeDelete"`
	Credential    string            `json:"cloudCredentialSecretName"`
	Labels        map[string]string `json:"labels"`
	Schema        string            `json:"dynamicSchemaSpec"`
	RollingUpdate struct {
		MaxSurge       *intstr.IntOrString `json:"maxSurge"`
		MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
	} `json:"rollingUpdate"`
}

// ConfigRef names a machine config in the cluster's namespace.
type ConfigRef struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// Config is a machine config as it was read.
type Config struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Values   Object            `json:"-"`
}

// Template is the values from which machines are made. It never changes.
type Template struct {
	Name, Hash string
	Config     ConfigRef
	Values     Object
}

// Spec is a pool as Rancher has rendered it.
type Spec struct {
	Namespace, Cluster, ClusterUID string
	Pool, Deployment               string
	Template                       *Template
	Quantity                       int
	MaxSurge, MaxUnavailable       intstr.IntOrString
	Paused, Drain                  bool
	Credential                     string
	// Labels are those of its machines.
	Labels map[string]string
}

// Rendering is the outcome of a render.
type Rendering struct {
	// Claims are the configs that the cluster takes as its own, even if the render then fails.
	Claims map[ConfigRef]bool
	Pools  []Spec
	// Failure, if there is one, leaves every pool as it was.
	Failure string
}

// Render turns a cluster's pools into deployments. Each pool needs its schema by now.
func Render(cluster Cluster, configs map[ConfigRef]Config) Rendering {
	rendering := Rendering{Claims: map[ConfigRef]bool{}}
	seen := map[string]bool{}
	for _, entry := range cluster.Spec.RKEConfig.Pools {
		config, found := configs[entry.Config]
		var err error
		switch {
		case entry.Name == "" || entry.Config.Kind == "" || entry.Config.Name == "":
			err = fmt.Errorf("invalid machinePool [%s] missing name or valid config", entry.Name)
		case !entry.Etcd && !entry.ControlPlane && !entry.Worker:
			err = fmt.Errorf("at least one role of etcd, control-plane or worker must be assigned to machinePool [%s]", entry.Name)
		case seen[entry.Name]:
			err = fmt.Errorf("duplicate machinePool name [%s] used", entry.Name)
		case !found:
			err = fmt.Errorf("%ss.rke-machine-config.cattle.io %q not found", strings.ToLower(entry.Config.Kind), entry.Config.Name)
		default:
			err = rendering.add(cluster, entry, config)
		}
		if err != nil {
			return Rendering{Claims: rendering.Claims, Failure: err.Error()}
		}
		seen[entry.Name] = true
	}
	return rendering
}

func (r *Rendering) add(cluster Cluster, entry Entry, config Config) error {
	switch owner := Owner(config.Metadata); {
	case owner == nil:
		r.Claims[entry.Config] = true
	case !isCluster(*owner) || owner.Name != cluster.Metadata.Name:
		kind := owner.Kind
		if isCluster(*owner) {
			kind = "cluster"
		}
		return fmt.Errorf("can not use %s/%s [rke-machine-config.cattle.io/v1, Kind=%s] because it is already owned by %s %s",
			cluster.Metadata.Namespace, entry.Config.Name, entry.Config.Kind, kind, owner.Name)
	}
	deployment := joinName(cluster.Metadata.Name, entry.Name)
	template, err := newTemplate(deployment, entry, config.Values)
	if err != nil {
		return err
	}
	r.Pools = append(r.Pools, Spec{
		Namespace: cluster.Metadata.Namespace, Cluster: cluster.Metadata.Name, ClusterUID: string(cluster.Metadata.UID),
		Pool: entry.Name, Deployment: deployment, Template: template,
		Quantity:       *cmp.Or(entry.Quantity, new(1)),
		MaxSurge:       *intstr.ValueOrDefault(entry.RollingUpdate.MaxSurge, intstr.FromInt32(1)),
		MaxUnavailable: *intstr.ValueOrDefault(entry.RollingUpdate.MaxUnavailable, intstr.FromInt32(0)),
		Paused:         entry.Paused, Drain: entry.Drain,
		Credential: cmp.Or(entry.Credential, cluster.Spec.Credential),
		Labels:     machineLabels(cluster.Metadata.Name, deployment, entry),
	})
	return nil
}

// Owner gives the cluster, or other controller, to which a config belongs.
func Owner(config metav1.ObjectMeta) *metav1.OwnerReference {
	for _, owner := range config.OwnerReferences {
		if isCluster(owner) || owner.Controller != nil && *owner.Controller {
			return &owner
		}
	}
	return nil
}

func isCluster(owner metav1.OwnerReference) bool {
	return owner.Kind == "Cluster" && owner.APIVersion == ClusterAPIVersion
}

// newTemplate keeps the fields of the pool's frozen schema. Empty ones play no part in its name.
func newTemplate(deployment string, entry Entry, config Object) (*Template, error) {
	var schema struct {
		Fields map[string]struct{} `json:"resourceFields"`
	}
	if err := fastjson.Unmarshal([]byte(entry.Schema), &schema); err != nil {
		return nil, fmt.Errorf("the dynamicSchemaSpec of machinePool [%s]: %w", entry.Name, err)
	}
	values, hashed := Object{}, Object{}
	for field, value := range config {
		if _, known := schema.Fields[field]; !known {
			continue
		}
		values[field] = value
		if list, isList := value.([]any); len(list) > 0 || !isList && value != nil && value != "" {
			hashed[field] = value
		}
	}
	content, _ := json.Marshal(hashed) // it has come from JSON
	hash := digest(deployment + string(content))[:8]
	return &Template{Name: joinName(deployment, hash), Hash: hash, Config: entry.Config, Values: values}, nil
}

func (t *Template) same(other *Template) bool {
	return t != nil && other != nil && t.Name == other.Name && t.Config.Kind == other.Config.Kind
}

func machineLabels(cluster, deployment string, entry Entry) map[string]string {
	labels := map[string]string{
		"cluster.x-k8s.io/cluster-name":       cluster,
		"cluster.x-k8s.io/deployment-name":    deployment,
		"rke.cattle.io/cluster-name":          cluster,
		"rke.cattle.io/rke-machine-pool-name": entry.Name,
		"cattle.io/os":                        "linux",
	}
	for label, has := range map[string]bool{
		"rke.cattle.io/etcd-role":          entry.Etcd,
		"rke.cattle.io/control-plane-role": entry.ControlPlane,
		"cluster.x-k8s.io/control-plane":   entry.ControlPlane,
		"rke.cattle.io/worker-role":        entry.Worker,
	} {
		if has {
			labels[label] = "true"
		}
	}
	maps.Copy(labels, entry.Labels)
	return labels
}
