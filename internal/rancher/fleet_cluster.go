package rancher

import (
	"cmp"
	"slices"

	"github.com/paddock/paddock/internal/fleet"
)

// Cluster is a provisioning cluster, with the pools that machine configs are behind.
type Cluster struct {
	Name, UID string
	Pools     []PoolSpec
	// Unrendered means that Rancher cannot render it. Why holds Rancher's words, unscrubbed.
	Unrendered bool
	Why        string
	// Updating means that Rancher is configuring some node of it.
	Updating bool
}

// PoolSpec is an entry of a cluster's machinePools. Its Shape lacks the Driver.
type PoolSpec struct {
	Name string
	fleet.Shape
}

type condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

type conditions []condition

// of gives the zero condition if there is none of the type.
func (all conditions) of(kind string) condition {
	if at := slices.IndexFunc(all, func(c condition) bool { return c.Type == kind }); at >= 0 {
		return all[at]
	}
	return condition{}
}

func decodeFleetCluster(about call, raw *item) (Cluster, error) {
	var spec clusterSpec
	var status struct {
		Conditions conditions `json:"conditions"`
	}
	if err := cmp.Or(raw.read(about, "spec", &spec), raw.read(about, "status", &status)); err != nil {
		return Cluster{}, err
	}
	updated := status.Conditions.of("Updated").Status
	cluster := Cluster{Name: raw.Metadata.Name, UID: raw.Metadata.UID, Updating: updated != "" && updated != "True"}
	if rendered := status.Conditions.of("RKECluster"); rendered.Status == "False" {
		cluster.Unrendered, cluster.Why = true, rendered.Message
	}
	for _, pool := range spec.RKEConfig.MachinePools {
		if !pool.hasConfig() {
			continue
		}
		surge, unavailable := pool.pace()
		cluster.Pools = append(cluster.Pools, PoolSpec{pool.Name, fleet.Shape{
			ClusterUID: cluster.UID, ClusterLabels: raw.Metadata.Labels, Roles: pool.roles(), Config: pool.Config.Name, ConfigKind: pool.Config.Kind,
			Credential: cmp.Or(pool.Credential, spec.Credential), Quantity: pool.machines(), MaxSurge: surge, MaxUnavailable: unavailable,
			Paused: pool.Paused, PausedBy: pool.Annotations[pausedBy], Drains: pool.Drains, Schema: pool.frozenFields(),
		}})
	}
	return cluster, nil
}
