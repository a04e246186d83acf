package rancher

import (
	"cmp"
	"encoding/json"
	"maps"
	"strings"
	"time"
	"unique"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/fastjson"
	"github.com/paddock/paddock/internal/fleet"
)

// The messages in this file's types are others' words, which may hold secrets: see Scrubber.

const (
	clusterLabel = capiGroup + "/cluster-name"
	poolLabel    = "rke.cattle.io/rke-machine-pool-name"
)

// Packed is a driver block in little memory. Equal blocks, as of a config, its template and all its VMs, share theirs.
type Packed struct{ json unique.Handle[string] }

// pack keeps false, which an inventory shows, and no other empty value.
func pack(values drivers.Values) Packed {
	maps.DeleteFunc(values, func(_ string, v drivers.Value) bool { return v.IsEmpty() && v.Type() != drivers.TypeBoolean })
	encoded, _ := json.Marshal(values) // values always encode, and with their keys in order
	return Packed{unique.Make(string(encoded))}
}

// Values unpacks the block.
func (p Packed) Values() drivers.Values {
	values := drivers.Values{}
	_ = fastjson.Unmarshal([]byte(p.json.Value()), &values) // pack wrote it
	return values
}

// Place is where an object belongs. Pool is empty for a machine that was registered by hand.
type Place struct{ Cluster, Pool string }

func placeOf(labels map[string]string) Place { return Place{labels[clusterLabel], labels[poolLabel]} }

type infrastructureRef struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// Deployment is a pool's MachineDeployment.
type Deployment struct {
	Name string
	Place
	fleet.Deployment
	// ConfigKind is that of the config that its template was made from.
	ConfigKind string
}

func decodeDeployment(about call, raw *item) (Deployment, error) {
	var spec struct {
		Cluster  string `json:"clusterName"`
		Replicas *int   `json:"replicas"`
		Paused   bool   `json:"paused"`
		Template struct {
			Metadata struct {
				Labels map[string]string `json:"labels"`
			} `json:"metadata"`
			Spec struct {
				Ref infrastructureRef `json:"infrastructureRef"`
			} `json:"spec"`
		} `json:"template"`
	}
	err := raw.read(about, "spec", &spec)
	place, ref := placeOf(spec.Template.Metadata.Labels), spec.Template.Spec.Ref
	place.Cluster = cmp.Or(spec.Cluster, place.Cluster)
	return Deployment{
		Name: raw.Metadata.Name, Place: place, ConfigKind: configKindOf(ref.Kind),
		Deployment: fleet.Deployment{Replicas: *cmp.Or(spec.Replicas, new(1)), Paused: spec.Paused, Template: ref.Name},
	}, err
}

// Machine is a Cluster API Machine.
type Machine struct {
	Place
	fleet.Machine
	// VM names its driver machine, which was made from a config of the kind ConfigKind.
	VM, ConfigKind string
}

func decodeMachine(about call, raw *item) (Machine, error) {
	var spec struct {
		Cluster string            `json:"clusterName"`
		Ref     infrastructureRef `json:"infrastructureRef"`
	}
	var status struct {
		Phase      string            `json:"phase"`
		Node       infrastructureRef `json:"nodeRef"`
		Conditions conditions        `json:"conditions"`
	}
	err := cmp.Or(raw.read(about, "spec", &spec), raw.read(about, "status", &status))
	meta := &raw.Metadata
	machine := Machine{Place: placeOf(meta.Labels), VM: spec.Ref.Name, ConfigKind: configKindOf(spec.Ref.Kind), Machine: fleet.Machine{
		Name: meta.Name, UID: meta.UID, Phase: status.Phase, Node: status.Node.Name, CreatedAt: timeOf(meta.CreationTimestamp),
		// Ready would ignore the node under v1beta1.
		NodeHealthy: status.Conditions.of("NodeHealthy").Status == "True",
	}}
	machine.Cluster = cmp.Or(spec.Cluster, machine.Cluster)
	switch {
	case meta.DeletionTimestamp != nil:
		machine.DeletingSince = cmp.Or(timeOf(*meta.DeletionTimestamp), time.Unix(0, 0))
		machine.Message = cmp.Or(status.Conditions.of("Deleting").Message, status.Conditions.unmet("DrainingSucceeded", "InfrastructureReady"))
	case machine.Node == "":
		machine.Message = status.Conditions.unmet("InfrastructureReady", "Reconciled")
	default:
		machine.Message = status.Conditions.unmet("NodeHealthy")
	}
	return machine, err
}

// unmet gives the message of the first of the conditions that has one and does not hold.
func (all conditions) unmet(kinds ...string) string {
	for _, kind := range kinds {
		if c := all.of(kind); c.Status != "True" && c.Message != "" {
			return c.Message
		}
	}
	return ""
}

// timeOf is zero for what is no time.
func timeOf(stamp string) time.Time {
	parsed, _ := time.Parse(time.RFC3339, stamp)
	return parsed.UTC()
}

// Template is a driver's machine template. Rancher keeps every one for as long as its cluster.
type Template struct {
	Name, Cluster string
	// Config names the config that it was made from.
	Config string
	Values Packed
}

func decodeTemplate(about call, raw *item) (Template, error) {
	var spec struct {
		Cluster  string `json:"clusterName"`
		Template struct {
			Spec map[string]jsontext.Value `json:"spec"`
		} `json:"template"`
	}
	err := raw.read(about, "spec", &spec)
	return Template{
		Name: raw.Metadata.Name, Cluster: spec.Cluster, Config: raw.Metadata.Annotations["rke.cattle.io/cloned-from-name"],
		Values: packSpec(about.driver, spec.Template.Spec),
	}, err
}

func packSpec(driver *drivers.Driver, spec map[string]jsontext.Value) Packed {
	delete(spec, "providerID")
	return pack(decodeFields(driver, spec))
}

// VM is a driver machine.
type VM struct {
	Name, UID string
	Place
	Template string
	Values   Packed
	Created  bool
	// CreateError and DeleteError are empty unless that has failed.
	CreateError, DeleteError string
}

func decodeVM(about call, raw *item) (VM, error) {
	var spec map[string]jsontext.Value
	var status struct {
		Reason     string     `json:"failureReason"`
		Message    string     `json:"failureMessage"`
		Conditions conditions `json:"conditions"`
	}
	err := cmp.Or(raw.read(about, "spec", &spec), raw.read(about, "status", &status))
	// Deletion clears the failure's own fields, and leaves only the job's condition.
	// Rancher's reasons are CreateError and DeleteError.
	failure := func(verb string) string {
		c := status.Conditions.of(verb + "Job")
		switch {
		case strings.HasPrefix(status.Reason, verb):
			return cmp.Or(status.Message, c.Message, status.Reason)
		case c.Status == "False" && strings.HasPrefix(c.Reason, verb):
			return cmp.Or(afterReason(c.Message, c.Reason), c.Reason)
		}
		return ""
	}
	meta := &raw.Metadata
	return VM{
		Name: meta.Name, UID: meta.UID, Place: placeOf(meta.Labels), Template: meta.Annotations[capiGroup+"/cloned-from-name"],
		Values: packSpec(about.driver, spec), Created: status.Conditions.of("CreateJob").Status == "True",
		CreateError: failure("Create"), DeleteError: failure("Delete"),
	}, err
}

// afterReason cuts off the words with which Rancher introduces a driver's output.
func afterReason(message, reason string) string {
	if _, words, found := strings.Cut(message, reason+": "); found {
		return words
	}
	return message
}

// Source is a machine config as Rancher renders pools from it.
type Source struct {
	Name, ResourceVersion string
	// Owner is the cluster that it belongs to, if any does.
	Owner  string
	Values Packed
}

func decodeSource(about call, raw *item) (Source, error) {
	object, err := decodeObject(about, raw)
	if err != nil {
		return Source{}, err
	}
	return Source{object.Name, object.ResourceVersion, object.OwnerCluster().Name, pack(object.Fields)}, nil
}
