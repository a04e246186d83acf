package sandbox

import (
	"context"
	"encoding/json"
	"net/http"
)

// Pool is a machine pool of a provisioning cluster.
type Pool struct {
	Name             string
	Kind, ConfigName string
	Machines         int
	// FrozenFields are the fields, by Rancher's names, that the driver had when the pool was made.
	// Without any, the pool is like one that Rancher has yet to give its dynamicSchemaSpec.
	FrozenFields []string
}

// PutCluster creates a provisioning cluster, or replaces its pools. The configs that they name
// need not exist, and are not given the cluster as an owner.
func (r *Rancher) PutCluster(namespace, name string, pools ...Pool) error {
	machinePools := make([]Object, len(pools))
	for i, pool := range pools {
		machinePools[i] = Object{
			"name":             pool.Name,
			"quantity":         pool.Machines,
			"workerRole":       true,
			"machineConfigRef": Object{"kind": pool.Kind, "name": pool.ConfigName},
		}
		if len(pool.FrozenFields) > 0 {
			spec, err := r.frozenSchema(pool)
			if err != nil {
				return err
			}
			machinePools[i]["dynamicSchemaSpec"] = spec
		}
	}
	return r.engine.put(context.Background(), clusterCRD.collection(namespace), clusterCRD.object(name, Object{
		"spec":   Object{"rkeConfig": Object{"machinePools": machinePools}},
		"status": Object{"fleetWorkspaceName": namespace},
	}))
}

// frozenSchema gives the spec of a dynamic schema as a pool keeps it: JSON inside a string.
func (r *Rancher) frozenSchema(pool Pool) (string, error) {
	d, err := r.driver(pool.Kind)
	if err != nil {
		return "", err
	}
	frozen := map[string]Field{}
	for _, name := range pool.FrozenFields {
		frozen[name] = d.fields[name]
	}
	spec, err := json.Marshal(Object{"resourceFields": resourceFields(frozen, Field.boxedDefault)})
	return string(spec), err
}

// DeleteCluster deletes a provisioning cluster.
func (r *Rancher) DeleteCluster(namespace, name string) error {
	_, err := r.Call(http.MethodDelete, clusterCRD.uri(namespace, name), nil)
	return err
}
