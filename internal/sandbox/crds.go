package sandbox

import (
	"context"
	"maps"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	configGroup = "rke-machine-config.cattle.io"
	crdsURI     = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
)

// crd is a namespaced kind with the one version v1.
type crd struct {
	group, kind, plural string
	schema              Object
}

var clusterCRD = crd{
	group: "provisioning.cattle.io", kind: "Cluster", plural: "clusters",
	schema: Object{"type": "object", "x-kubernetes-preserve-unknown-fields": true},
}

func (c crd) name() string { return c.plural + "." + c.group }

// collection spans all namespaces when given none.
func (c crd) collection(namespace string) string {
	if namespace == "" {
		return "/apis/" + c.group + "/v1/" + c.plural
	}
	return "/apis/" + c.group + "/v1/namespaces/" + namespace + "/" + c.plural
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
	object["apiVersion"], object["kind"], object["metadata"] = c.group+"/v1", c.kind, metadata
	return object
}

func (c crd) manifest() Object {
	return Object{
		"apiVersion": "apiextensions.k8s.io/v1",
		"kind":       "CustomResourceDefinition",
		"metadata":   Object{"name": c.name()},
		"spec": Object{
			"group": c.group,
			"names": Object{"kind": c.kind, "plural": c.plural},
			"scope": "Namespaced",
			"versions": []Object{{
				"name": "v1", "served": true, "storage": true, "schema": Object{"openAPIV3Schema": c.schema},
			}},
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

func (e engine) removeCRD(ctx context.Context, c crd) error {
	if _, err := e.call(ctx, http.MethodDelete, crdsURI+"/"+c.name(), nil); ignoreNotFound(err) != nil {
		return err
	}
	if err := e.awaitGone(ctx, crdsURI+"/"+c.name()); err != nil {
		return err
	}
	return e.awaitGone(ctx, c.collection(""))
}

func (r *Rancher) servedCRDs() []crd {
	return append(r.configCRDs(), clusterCRD)
}

func (r *Rancher) configCRDs() (crds []crd) {
	for _, d := range locked(r, &r.drivers) {
		if d.active {
			crds = append(crds, d.crd())
		}
	}
	return crds
}
