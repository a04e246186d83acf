package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Cluster is a provisioning cluster.
type Cluster struct {
	Namespace, Name     string
	Labels, Annotations map[string]string
	// Credential names the cloud credential of its pools. It need not exist.
	Credential string
	Pools      []Pool
}

// Role is what the machines of a pool do.
type Role string

// The roles of a pool.
const (
	Etcd         Role = "etcd"
	ControlPlane Role = "controlPlane"
	Worker       Role = "worker"
)

// Pool is a machine pool of a provisioning cluster.
type Pool struct {
	Name             string
	Kind, ConfigName string
	Machines         int
	// FrozenFields are the fields, by Rancher's names, that the driver had when the pool was made.
	// Without any, the pool is like one that Rancher has yet to give its dynamicSchemaSpec; a
	// simulator with machines then freezes all that the driver has.
	FrozenFields []string
	// Roles are Worker alone if left out.
	Roles []Role
	// MaxSurge and MaxUnavailable are numbers or percentages, such as "1" or "25%".
	MaxSurge, MaxUnavailable string
	Drain, Paused            bool
	// More holds any other fields of the entry in machinePools, by Rancher's names.
	More Object
}

// PutCluster creates a provisioning cluster, or replaces its pools. The configs that they name
// need not exist. Only a simulator with machines gives them the cluster as an owner, and then
// boots the machines: AddClusters is quicker.
func (r *Rancher) PutCluster(namespace, name string, pools ...Pool) error {
	object, err := r.clusterObject(Cluster{Namespace: namespace, Name: name, Pools: pools}, false)
	if err != nil {
		return err
	}
	return r.engine.put(context.Background(), clusterCRD.collection(namespace), object)
}

// clusterObject gives every pool a schema if freezeAll is set, as Rancher would a moment later.
func (r *Rancher) clusterObject(cluster Cluster, freezeAll bool) (Object, error) {
	entries := make([]Object, len(cluster.Pools))
	for i, pool := range cluster.Pools {
		entries[i] = pool.entry()
		if freezeAll || len(pool.FrozenFields) > 0 {
			schema, err := r.frozenSchema(pool.Kind, pool.FrozenFields)
			if err != nil {
				return nil, err
			}
			entries[i]["dynamicSchemaSpec"] = schema
		}
	}
	spec := Object{"rkeConfig": Object{"machinePools": entries}}
	if cluster.Credential != "" {
		spec["cloudCredentialSecretName"] = cluster.Credential
	}
	return clusterCRD.object(cluster.Name, Object{
		"metadata": Object{"labels": cluster.Labels, "annotations": cluster.Annotations},
		"spec":     spec,
		"status":   Object{"fleetWorkspaceName": cluster.Namespace},
	}), nil
}

func (p Pool) entry() Object {
	entry := Object{"name": p.Name, "quantity": p.Machines, "machineConfigRef": Object{"kind": p.Kind, "name": p.ConfigName}}
	if len(p.Roles) == 0 {
		p.Roles = []Role{Worker}
	}
	for _, role := range p.Roles {
		entry[string(role)+"Role"] = true
	}
	for field, set := range map[string]bool{"drainBeforeDelete": p.Drain, "paused": p.Paused} {
		if set {
			entry[field] = true
		}
	}
	limits := Object{}
	for field, limit := range map[string]string{"maxSurge": p.MaxSurge, "maxUnavailable": p.MaxUnavailable} {
		if limit != "" {
			limits[field], entry["rollingUpdate"] = intstr.Parse(limit), limits
		}
	}
	maps.Copy(entry, p.More)
	return entry
}

// frozenSchema gives the spec of a dynamic schema as a pool keeps it: JSON inside a string. Given
// no names, it has all of the driver's fields.
func (r *Rancher) frozenSchema(kind string, names []string) (string, error) {
	d, err := r.driver(kind)
	if err != nil {
		return "", err
	}
	frozen := d.fields
	if len(names) > 0 {
		frozen = map[string]Field{}
		for _, name := range names {
			frozen[name] = d.fields[name]
		}
	}
	spec, err := json.Marshal(Object{"resourceFields": resourceFields(frozen, Field.boxedDefault)})
	return string(spec), err
}

// GetCluster reads a provisioning cluster.
func (r *Rancher) GetCluster(namespace, name string) (Object, error) {
	return r.Call(http.MethodGet, clusterCRD.uri(namespace, name), nil)
}

// LabelCluster sets labels on a provisioning cluster, and keeps its others.
func (r *Rancher) LabelCluster(namespace, name string, labels map[string]string) error {
	_, err := r.Call(http.MethodPatch, clusterCRD.uri(namespace, name), Object{"metadata": Object{"labels": labels}})
	return err
}

// EditPool sets fields of one entry in machinePools by Rancher's names, such as "paused" or "quantity".
func (r *Rancher) EditPool(namespace, cluster, pool string, fields Object) error {
	uri := clusterCRD.uri(namespace, cluster)
	return await(context.Background(), func(ctx context.Context) (bool, error) {
		object, err := r.engine.call(ctx, http.MethodGet, uri, nil)
		if err != nil {
			return true, err
		}
		found, _, _ := unstructured.NestedFieldNoCopy(object, "spec", "rkeConfig", "machinePools")
		entries, _ := found.([]any)
		i := slices.IndexFunc(entries, func(entry any) bool { return entry.(Object)["name"] == pool })
		if i < 0 {
			return true, fmt.Errorf("the cluster %s/%s has no pool %q", namespace, cluster, pool)
		}
		maps.Copy(entries[i].(Object), fields)
		_, err = r.engine.call(ctx, http.MethodPut, uri, object)
		return !apierrors.IsConflict(err), err
	})
}

// DeleteCluster deletes a provisioning cluster. With machines, those follow a moment later, and so
// does each of its configs that has no other owner.
func (r *Rancher) DeleteCluster(namespace, name string) error {
	_, err := r.Call(http.MethodDelete, clusterCRD.uri(namespace, name), nil)
	return err
}
