package sandbox

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/paddock/paddock/internal/sandbox/provision"
)

const (
	configGroup = "rke-machine-config.cattle.io"
	crdsURI     = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
)

// crd is a namespaced kind with one version, which is v1 if left out.
type crd struct {
	group, version, kind, plural string
	schema                       Object
	hasStatus                    bool // as a subresource
}

var clusterCRD = crd{
	group: "provisioning.cattle.io", kind: "Cluster", plural: "clusters",
	schema: openObject,
}

func (c crd) name() string { return c.plural + "." + c.group }

func (c crd) resource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: c.group, Version: cmp.Or(c.version, "v1"), Resource: c.plural}
}

func (c crd) apiVersion() string { return c.resource().GroupVersion().String() }

// collection spans all namespaces when given none.
func (c crd) collection(namespace string) string {
	if namespace == "" {
		return "/apis/" + c.apiVersion() + "/" + c.plural
	}
	return "/apis/" + c.apiVersion() + "/namespaces/" + namespace + "/" + c.plural
}

func (c crd) uri(namespace, name string) string { return c.collection(namespace) + "/" + name }

// object gives a copy of the content that is of this kind and has this name.
func (c crd) object(name string, content Object) Object {
	object, metadata := Object{}, Object{}
	maps.Copy(object, content)
	if given, ok := content["metadata"].(Object); ok {
		maps.Copy(metadata, given)
	}
	metadata["name"] = name
	object["apiVersion"], object["kind"], object["metadata"] = c.apiVersion(), c.kind, metadata
	return object
}

func (c crd) manifest() Object {
	version := Object{"name": c.resource().Version, "served": true, "storage": true, "schema": Object{"openAPIV3Schema": c.schema}}
	if c.hasStatus {
		version["subresources"] = Object{"status": Object{}}
	}
	metadata := Object{"name": c.name()}
	if c.group == provision.DriverGroup {
		// By this Cluster API finds the version of a kind that it is referred to.
		metadata["labels"] = Object{provision.ClusterAPIGroup + "/" + string(V1Beta2): c.resource().Version}
	}
	return Object{
		"apiVersion": "apiextensions.k8s.io/v1",
		"kind":       "CustomResourceDefinition",
		"metadata":   metadata,
		"spec": Object{
			"group":    c.group,
			"names":    Object{"kind": c.kind, "plural": c.plural},
			"scope":    "Namespaced",
			"versions": []Object{version},
		},
	}
}

// installCRDs returns once each kind can be watched.
func (e engine) installCRDs(ctx context.Context, crds ...crd) error {
	for _, c := range crds {
		if err := e.put(ctx, crdsURI, c.manifest()); err != nil {
			return err
		}
	}
	for _, c := range crds {
		if err := e.awaitServed(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// awaitServed asks for an empty list that a real engine can give only from its watch cache.
func (e engine) awaitServed(ctx context.Context, c crd) error {
	return await(ctx, func(ctx context.Context) (bool, error) {
		_, err := e.call(ctx, http.MethodGet, c.collection("")+"?resourceVersion=0&labelSelector=no-such-label", nil)
		return !apierrors.IsNotFound(err), err
	})
}

func (e engine) removeCRDs(ctx context.Context, crds ...crd) error {
	for _, c := range crds {
		if _, err := e.call(ctx, http.MethodDelete, crdsURI+"/"+c.name(), nil); ignoreNotFound(err) != nil {
			return err
		}
	}
	for _, c := range crds {
		for _, uri := range []string{crdsURI + "/" + c.name(), c.collection("")} {
			if err := e.awaitGone(ctx, uri); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Rancher) servedCRDs() []crd {
	clusters := clusterCRD
	clusters.hasStatus = r.machines != nil
	return slices.Concat(r.configCRDs(), []crd{clusters}, r.machineCRDs())
}

// machineCRDs are the kinds that pools become, or none if the simulator makes no machines.
func (r *Rancher) machineCRDs() (crds []crd) {
	if r.machines == nil {
		return nil
	}
	var kinds []string
	if !r.machines.renderOnly {
		kinds = []string{"MachineDeployment", "MachineSet", "Machine"}
	}
	for _, d := range locked(r, &r.drivers) {
		kinds = append(kinds, provision.TemplateKind(d.kind), provision.MachineKind(d.kind))
	}
	for _, kind := range kinds {
		crds = append(crds, machineCRD(r.machines.version, kind))
	}
	return crds
}

var (
	openObject    = Object{"type": "object", "x-kubernetes-preserve-unknown-fields": true}
	specAndStatus = Object{"type": "object", "properties": Object{"spec": openObject, "status": openObject}}
)

// machineCRD gives machines no status subresource, so that each takes one write and not two.
func machineCRD(version ClusterAPI, kind string) crd {
	c := crd{group: provision.DriverGroup, kind: kind, plural: strings.ToLower(kind) + "s", schema: specAndStatus}
	if strings.HasPrefix(kind, "Machine") {
		c.group, c.version, c.hasStatus = provision.ClusterAPIGroup, string(version), kind != "Machine"
	}
	return c
}

func (r *Rancher) configCRDs() (crds []crd) {
	for _, d := range locked(r, &r.drivers) {
		if d.active {
			crds = append(crds, d.crd())
		}
	}
	return crds
}
