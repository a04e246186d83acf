package provision

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"maps"
	"strings"
	"sync"
)

// The API groups of the kinds that a pool becomes.
const (
	ClusterAPIGroup = "cluster.x-k8s.io"
	DriverGroup     = "rke-machine.cattle.io"
)

// Ref names an object in the cluster's namespace.
type Ref struct{ Kind, Name string }

// Document is an object as it should now be.
type Document struct {
	Ref
	Owner               Ref
	Labels, Annotations map[string]string
	Finalizer           string
	Spec                Object
	// Status is nil while the object is to keep the one that it has.
	Status Object
	// Deleting objects have a deletionTimestamp. Lasting ones stay as long as their cluster.
	Deleting, Lasting bool
}

// MachineKind gives the kind of a driver's machines, such as Amazonec2Machine.
func MachineKind(configKind string) string {
	return strings.TrimSuffix(configKind, "Config") + "Machine"
}

// TemplateKind gives the kind of a driver's templates.
func TemplateKind(configKind string) string { return MachineKind(configKind) + "Template" }

func (t *Template) ref() Ref { return Ref{TemplateKind(t.Config.Kind), t.Name} }

// Documents gives the pool's objects, each after its owner.
func (p Pool) Documents(version Version) []Document {
	if p.Gone() {
		return nil
	}
	v := view{p, version}
	deployment := v.deployment()
	documents := []Document{v.template(), deployment}
	for _, s := range p.sets {
		set := v.set(s, deployment.Ref)
		documents = append(documents, set)
		for _, m := range s.machines {
			machine := v.machine(s, m, set.Ref)
			documents = append(documents, machine, v.driverMachine(s, m, machine))
		}
	}
	return documents
}

// view is a pool as one version of Cluster API shows it.
type view struct {
	Pool
	version Version
}

func (v view) reference(to Ref) Object {
	if v.version == V1Beta2 {
		return Object{"apiGroup": DriverGroup, "kind": to.Kind, "name": to.Name}
	}
	return Object{"apiVersion": DriverGroup + "/v1", "kind": to.Kind, "name": to.Name, "namespace": v.Spec.Namespace}
}

func (v view) template() Document {
	t := v.Spec.Template
	spec := Object{"clusterName": v.Spec.Cluster, "template": Object{"spec": vmSpec(t, v.Spec.Credential)}}
	return Document{
		Ref: t.ref(), Spec: spec, Lasting: true,
		Labels: map[string]string{"rke.cattle.io/machine-template-hash": t.Hash, "objectset.rio.cattle.io/prune": "false"},
		Annotations: map[string]string{
			"rke.cattle.io/cloned-from-group-version": "rke-machine-config.cattle.io/v1",
			"rke.cattle.io/cloned-from-kind":          t.Config.Kind,
			"rke.cattle.io/cloned-from-name":          t.Config.Name,
			"objectset.rio.cattle.io/applied":         compressed(Object{"kind": t.ref().Kind, "spec": spec}),
		},
	}
}

// vmSpec repeats the config's secrets in clear text, as Rancher does.
func vmSpec(t *Template, credential string) Object {
	spec, common := maps.Clone(t.Values), Object{}
	if credential != "" {
		common["cloudCredentialSecretName"] = credential
	}
	spec["common"] = common
	return spec
}

// A gzip.Writer takes a megabyte, and a large fleet has thousands of templates.
var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func compressed(object Object) string {
	var packed bytes.Buffer
	compressor := compressors.Get().(*gzip.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(&packed)
	_ = json.NewEncoder(compressor).Encode(object) // it has come from JSON, and goes to memory
	_ = compressor.Close()
	return base64.RawStdEncoding.EncodeToString(packed.Bytes())
}

func (s Spec) machineAnnotations() map[string]string {
	if s.Drain {
		return map[string]string{}
	}
	return map[string]string{"machine.cluster.x-k8s.io/exclude-node-draining": "true"}
}

// makerSpec is what deployments and sets have in common.
func (v view) makerSpec(spec Spec, t *Template, replicas int) Object {
	return Object{
		"clusterName": spec.Cluster,
		"replicas":    replicas,
		"selector": Object{"matchLabels": Object{
			"cluster.x-k8s.io/cluster-name": spec.Cluster, "cluster.x-k8s.io/deployment-name": spec.Deployment,
		}},
		"template": Object{
			"metadata": Object{"labels": spec.Labels, "annotations": spec.machineAnnotations()},
			"spec": Object{
				"clusterName": spec.Cluster, "infrastructureRef": v.reference(t.ref()),
				"bootstrap": Object{"dataSecretName": spec.Deployment + "-bootstrap"},
			},
		},
	}
}

func (v view) deployment() Document {
	spec := v.makerSpec(v.Spec, v.Spec.Template, v.Spec.Quantity)
	spec["paused"] = v.Spec.Paused
	limits := Object{"maxSurge": v.Spec.MaxSurge, "maxUnavailable": v.Spec.MaxUnavailable}
	strategy := Object{"type": "RollingUpdate", "rollingUpdate": limits}
	if v.version == V1Beta2 {
		spec["rollout"], spec["deletion"] = Object{"strategy": strategy}, Object{"order": "Oldest"}
	} else {
		spec["strategy"], limits["deletePolicy"] = strategy, "Oldest"
	}
	document := Document{
		Ref: Ref{"MachineDeployment", v.Spec.Deployment}, Spec: spec,
		Labels: map[string]string{"cattle.io/os": "linux", "cluster.x-k8s.io/cluster-name": v.Spec.Cluster},
	}
	if v.changedAt.IsZero() && v.acting.Template != nil {
		document.Status = v.deploymentStatus()
	}
	return document
}

func (v view) set(s set, deployment Ref) Document {
	c := counts{desired: s.replicas, replicas: len(s.machines), available: s.available()}
	status := Object{"replicas": c.replicas, "readyReplicas": c.available, "availableReplicas": c.available}
	if v.version == V1Beta2 {
		if s.template.same(v.counted) {
			c.upToDate = c.replicas
		}
		status["upToDateReplicas"] = c.upToDate
	}
	return Document{
		Ref: Ref{"MachineSet", s.name}, Owner: deployment, Labels: v.acting.Labels,
		Spec: v.makerSpec(v.acting, s.template, s.replicas), Status: status,
	}
}

func (v view) machine(s set, m machine, set Ref) Document {
	labels := maps.Clone(v.acting.Labels)
	labels["cluster.x-k8s.io/set-name"] = s.name
	spec := Object{"clusterName": v.Spec.Cluster, "infrastructureRef": v.reference(m.driverRef(s))}
	if m.joined() {
		spec["providerID"] = m.providerID()
	}
	return Document{
		Ref: Ref{"Machine", m.name}, Owner: set, Labels: labels, Annotations: v.acting.machineAnnotations(),
		Finalizer: "machine.cluster.x-k8s.io", Deleting: m.doomed, Spec: spec, Status: v.machineStatus(s, m),
	}
}

func (v view) driverMachine(s set, m machine, machine Document) Document {
	spec := vmSpec(s.template, m.credential)
	if m.joined() {
		spec["providerID"] = m.providerID()
	}
	return Document{
		Ref: m.driverRef(s), Owner: machine.Ref, Labels: machine.Labels,
		Annotations: map[string]string{
			"cluster.x-k8s.io/cloned-from-name":      s.template.Name,
			"cluster.x-k8s.io/cloned-from-groupkind": s.template.ref().Kind + "." + DriverGroup,
		},
		Finalizer: "wrangler.cattle.io/machine-provision-remove", Deleting: m.doomed, Spec: spec, Status: v.driverStatus(s, m),
	}
}

func (m machine) driverRef(s set) Ref { return Ref{MachineKind(s.template.Config.Kind), m.driverName} }
func (m machine) providerID() string  { return "rke2://" + m.name }
