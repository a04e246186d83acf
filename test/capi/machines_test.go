package capi

import (
	"encoding/json"
	"net/http"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
)

type object = map[string]any

const (
	namespace  = wire.DefaultNamespace
	clusterAPI = "/apis/cluster.x-k8s.io/v1beta2/namespaces/" + namespace
	rancherAPI = "/apis/provisioning.cattle.io/v1/namespaces/" + namespace
	driverAPI  = "/apis/rke-machine.cattle.io/v1/namespaces/" + namespace
)

// machine is what the Kubernetes objects say, with none of Paddock's code in between.
type machine struct {
	Name, UID, Image string
	// Serving means that its node is healthy, and that it is not being deleted.
	Serving bool
}

func list[T any](t *testing.T, rancher *sandbox.Rancher, uri string) []T {
	t.Helper()
	reply, err := rancher.Call(http.MethodGet, uri, nil)
	ok(t, err)
	encoded, err := json.Marshal(reply["items"])
	ok(t, err)
	var items []T
	ok(t, json.Unmarshal(encoded, &items))
	return items
}

type condition struct{ Type, Status string }

// entry is a pool as its cluster lists it. Paddock signs a pause in its annotations.
type entry struct {
	Paused                       bool
	MachineDeploymentAnnotations map[string]string
}

// item has what is read of deployments, Machines, driver machines, templates and provisioning clusters.
type item struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		AMI, ClusterName  string
		InfrastructureRef struct{ Name string }
		Paused            bool
		RKEConfig         struct{ MachinePools []entry }
	}
	Status struct{ Conditions []condition }
}

func machinesOf(t *testing.T, rancher *sandbox.Rancher, cluster string) (machines []machine) {
	t.Helper()
	selector := "?labelSelector=cluster.x-k8s.io/cluster-name=" + cluster
	found, images := list[item](t, rancher, clusterAPI+"/machines"+selector), map[string]string{}
	for _, vm := range list[item](t, rancher, driverAPI+"/amazonec2machines"+selector) {
		images[vm.Metadata.Name] = vm.Spec.AMI
	}
	for _, m := range found {
		machines = append(machines, machine{
			Name: m.Metadata.Name, UID: string(m.Metadata.UID), Image: images[m.Spec.InfrastructureRef.Name],
			Serving: m.Metadata.DeletionTimestamp == nil && slices.Contains(m.Status.Conditions, condition{"NodeHealthy", "True"}),
		})
	}
	return machines
}

// allServe reports whether there are just so many machines, all serving on the image.
func allServe(machines []machine, count int, image string) bool {
	return len(machines) == count && !slices.ContainsFunc(machines, func(m machine) bool { return !m.Serving || m.Image != image })
}

// survivors goes by UID, so a machine that was rebuilt does not count.
func survivors(originals, now []machine) (count int) {
	for _, original := range originals {
		if slices.Contains(now, original) {
			count++
		}
	}
	return count
}

// templatesOf counts the sets of values that a cluster was ever given, since no template is removed.
func templatesOf(t *testing.T, rancher *sandbox.Rancher, cluster string) int {
	t.Helper()
	templates := list[item](t, rancher, driverAPI+"/amazonec2machinetemplates")
	return len(slices.DeleteFunc(templates, func(template item) bool { return template.Spec.ClusterName != cluster }))
}

// paused reports whether any trace of a pause is left, in the cluster's one pool or in its deployment.
func paused(t *testing.T, rancher *sandbox.Rancher, cluster string) bool {
	t.Helper()
	pool := list[item](t, rancher, rancherAPI+"/clusters?fieldSelector=metadata.name="+cluster)[0].Spec.RKEConfig.MachinePools[0]
	deployment := list[item](t, rancher, clusterAPI+"/machinedeployments?labelSelector=cluster.x-k8s.io/cluster-name="+cluster)[0]
	return pool.Paused || len(pool.MachineDeploymentAnnotations) > 0 || deployment.Spec.Paused
}
