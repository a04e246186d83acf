package rancher

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/lru"

	"github.com/paddock/paddock/client/wire"
)

// clusterSpec is the little that Paddock reads of a provisioning cluster.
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

// pace rounds percentages as Cluster API does, which also lets one machine go where neither number allows any move.
func (p machinePool) pace() (surge, unavailable int) {
	scaled := func(value *intstr.IntOrString, otherwise int, roundUp bool) int {
		if number, err := intstr.GetScaledValueFromIntOrPercent(value, p.machines(), roundUp); err == nil {
			return number
		}
		return otherwise
	}
	surge, unavailable = scaled(p.RollingUpdate.MaxSurge, 1, true), scaled(p.RollingUpdate.MaxUnavailable, 0, false)
	if surge == 0 && unavailable == 0 {
		return 0, 1
	}
	return surge, unavailable
}
