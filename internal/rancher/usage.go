package rancher

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"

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
	c.clusters(namespace).follow(ctx, Events[cluster]{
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
