package rancher

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/lru"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/fastjson"
	"github.com/paddock/paddock/machineconfig"
)

// Usage reads which pools of a namespace use which configs, from Rancher's latest state. A
// cluster that is being deleted still counts.
func (c *Client) Usage(ctx context.Context, namespace string) (machineconfig.Usage, error) {
	clusters, _, err := c.clusters(namespace).list(ctx)
	if err != nil {
		return nil, err
	}
	return usageOf(clusters), nil
}

// UsageBy is Usage for one cluster alone, which need not exist.
func (c *Client) UsageBy(ctx context.Context, cluster wire.ID) (machineconfig.Usage, error) {
	one := c.clusters(cluster.Namespace)
	one.only = cluster.Name
	clusters, _, err := one.list(ctx)
	return usageOf(clusters), err
}

// WatchUsage follows a namespace's clusters until ctx ends. It calls changed with the whole
// usage after each list, and so after each failure, and after each event that alters it.
func (c *Client) WatchUsage(ctx context.Context, namespace string, changed func(machineconfig.Usage), failed func(error)) {
	known := map[string]cluster{}
	report := func() { notify(changed, usageOf(slices.Collect(maps.Values(known)))) }
	update := func(latest cluster) {
		if reflect.DeepEqual(known[latest.name].pools, latest.pools) {
			return // most events are about a cluster's status
		}
		if known[latest.name] = latest; latest.pools == nil {
			delete(known, latest.name)
		}
		report()
	}
	c.clusters(namespace).follow(ctx, events[cluster]{
		Listed: func(clusters []cluster) {
			clear(known)
			for _, listed := range clusters {
				if listed.pools != nil {
					known[listed.name] = listed
				}
			}
			report()
		},
		Changed: update,
		Deleted: func(gone cluster) { update(cluster{name: gone.name}) },
		Failed:  failed,
	})
}

func (c *Client) clusters(namespace string) collection[cluster] {
	about := call{verb: verbList, resource: clusterResource, kind: "Cluster", namespace: namespace}
	return collection[cluster]{client: c, about: about, decode: decodeCluster}
}

// cluster is a provisioning cluster's share of the usage. Its pools are nil if it has none.
type cluster struct {
	name  string
	pools machineconfig.Usage
}

type clusterSpec struct {
	Credential string `json:"cloudCredentialSecretName"`
	RKEConfig  struct {
		MachinePools []machinePool `json:"machinePools"`
	} `json:"rkeConfig"`
}

type machinePool struct {
	Name               string            `json:"name"`
	Quantity           *int              `json:"quantity"`
	AutoscalingMinSize int               `json:"autoscalingMinSize"`
	AutoscalingMaxSize int               `json:"autoscalingMaxSize"`
	DynamicSchemaSpec  string            `json:"dynamicSchemaSpec"`
	Credential         string            `json:"cloudCredentialSecretName"`
	Etcd               bool              `json:"etcdRole"`
	ControlPlane       bool              `json:"controlPlaneRole"`
	Worker             bool              `json:"workerRole"`
	Paused             bool              `json:"paused"`
	Drains             bool              `json:"drainBeforeDelete"`
	Annotations        map[string]string `json:"machineDeploymentAnnotations"`
	RollingUpdate      struct {
		MaxSurge       *intstr.IntOrString `json:"maxSurge"`
		MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
	} `json:"rollingUpdate"`
	Config struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Name       string `json:"name"`
	} `json:"machineConfigRef"`
}

func decodeCluster(about call, raw *item) (cluster, error) {
	if err := raw.check(about); err != nil {
		return cluster{}, err
	}
	var spec clusterSpec
	if text, found := raw.Rest["spec"]; found && fastjson.Unmarshal(text, &spec) != nil {
		return cluster{}, failure(Unreachable, "Paddock cannot read the machine pools of the cluster %s/%s, so it cannot tell which configs are in use. Check that cluster's spec.", about.namespace, raw.Metadata.Name)
	}
	decoded := cluster{name: raw.Metadata.Name}
	for _, pool := range spec.RKEConfig.MachinePools {
		if !pool.hasConfig() {
			continue
		}
		if decoded.pools == nil {
			decoded.pools = machineconfig.Usage{}
		}
		ref := machineconfig.Ref{Kind: pool.Config.Kind, Name: pool.Config.Name}
		decoded.pools[ref] = append(decoded.pools[ref], machineconfig.Pool{
			Cluster: decoded.name, ClusterUID: raw.Metadata.UID, ClusterLabels: raw.Metadata.Labels,
			Name: pool.Name, Machines: pool.machines(), Autoscaled: pool.AutoscalingMaxSize > 0, Roles: pool.roles(), Schema: pool.frozenFields(),
		})
	}
	return decoded, nil
}

func (p machinePool) hasConfig() bool {
	group, _, _ := strings.Cut(p.Config.APIVersion, "/")
	return p.Config.Name != "" && (group == "" || group == configVersion.Group)
}

func (p machinePool) roles() (roles []wire.PoolRole) {
	for i, has := range []bool{p.Etcd, p.ControlPlane, p.Worker} {
		if has {
			roles = append(roles, wire.PoolRoles()[i])
		}
	}
	return roles
}

// machines follows quantity, which Rancher also keeps current for a pool that it autoscales.
// Without one, Cluster API starts the pool at the autoscaler's minimum, or at one machine.
func (p machinePool) machines() int {
	if p.Quantity != nil {
		return *p.Quantity
	}
	return max(p.AutoscalingMinSize, 1)
}

// lastFrozen saves time and memory, as most pools have frozen one of a few schemas of many kilobytes.
var lastFrozen = lru.New(32)

// frozenFields is empty for a spec that does not parse, which Rancher replaces with the current one.
func (p machinePool) frozenFields() []string {
	if names, found := lastFrozen.Get(p.DynamicSchemaSpec); found {
		return names.([]string)
	}
	var spec struct {
		ResourceFields map[string]json.RawMessage `json:"resourceFields"`
	}
	if json.Unmarshal([]byte(p.DynamicSchemaSpec), &spec) != nil {
		return nil
	}
	names := slices.Sorted(maps.Keys(spec.ResourceFields))
	lastFrozen.Add(p.DynamicSchemaSpec, names)
	return names
}

func usageOf(clusters []cluster) machineconfig.Usage {
	usage := machineconfig.Usage{}
	for _, cluster := range clusters {
		for ref, pools := range cluster.pools {
			usage[ref] = append(usage[ref], pools...)
		}
	}
	for _, pools := range usage {
		slices.SortFunc(pools, func(a, b machineconfig.Pool) int {
			return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Name, b.Name))
		})
	}
	return usage
}
