package sandbox

import (
	"context"
	"net/http"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const namespacesURI = "/api/v1/namespaces"

func namespaceObject(name string) Object {
	return Object{"apiVersion": "v1", "kind": "Namespace", "metadata": Object{"name": name}}
}

// AddNamespace makes a namespace, if it is missing, and the workspace of that name.
func (r *Rancher) AddNamespace(name string) error {
	r.reshaping.Lock()
	defer r.reshaping.Unlock()
	if _, err := r.Call(http.MethodPost, namespacesURI, namespaceObject(name)); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	store(r, &r.workspaces, append(r.workspacesWithout(name), name))
	return nil
}

// DeleteNamespace removes a workspace and its namespace, with their configs and clusters. Added
// again, the namespace has a new UID.
func (r *Rancher) DeleteNamespace(name string) error {
	r.reshaping.Lock()
	defer r.reshaping.Unlock()
	uri := namespacesURI + "/" + name
	if _, err := r.Call(http.MethodDelete, uri, nil); err != nil {
		return err
	}
	store(r, &r.workspaces, r.workspacesWithout(name))
	if err := r.purge(name); err != nil {
		return err
	}
	// A real engine leaves this last step to a controller, and none runs.
	terminating, err := r.Call(http.MethodGet, uri, nil)
	if err != nil {
		return ignoreNotFound(err)
	}
	delete(terminating, "spec")
	if _, err := r.Call(http.MethodPut, uri+"/finalize", terminating); ignoreNotFound(err) != nil {
		return err
	}
	return r.engine.awaitGone(context.Background(), uri)
}

func (r *Rancher) workspacesWithout(name string) []string {
	return slices.DeleteFunc(slices.Clone(locked(r, &r.workspaces)), func(other string) bool { return other == name })
}

// purge deletes the objects of a namespace, or of all, whatever their finalizers.
func (r *Rancher) purge(namespace string) error {
	if err := r.deleteAll(append(r.configCRDs(), clusterCRD), namespace); err != nil || r.machines == nil {
		return err
	}
	r.machines.forget(namespace)
	return r.deleteAll(r.machineCRDs(), namespace)
}

func (r *Rancher) deleteAll(crds []crd, namespace string) error {
	return r.eachObject(crds, namespace, func(uri string, object Object) error {
		if metadata, _ := object["metadata"].(Object); metadata["finalizers"] != nil {
			if _, err := r.Call(http.MethodPatch, uri, Object{"metadata": Object{"finalizers": nil}}); err != nil {
				return err
			}
		}
		_, err := r.Call(http.MethodDelete, uri, nil)
		return err
	})
}

// Reset deletes every config and cluster in the engine, and puts drivers and workspaces back as
// they were at the start, so that another simulator can use the same kube-apiserver. The
// kinds of machines go too, so call it last.
func (r *Rancher) Reset() error {
	if err := r.purge(""); err != nil {
		return err
	}
	for _, name := range locked(r, &r.workspaces) {
		if !slices.Contains(standardWorkspaces, name) {
			if err := r.DeleteNamespace(name); err != nil {
				return err
			}
		}
	}
	if err := r.addStandardWorkspaces(); err != nil {
		return err
	}
	for _, standard := range standardDrivers() {
		if current, _ := r.driver(standard.kind); !reflect.DeepEqual(current, standard) {
			if err := r.changeDriver(standard.kind, func(d *driver) { *d = standard }); err != nil {
				return err
			}
		}
	}
	if r.machines == nil {
		return nil
	}
	if err := r.engine.installCRDs(context.Background(), clusterCRD); err != nil {
		return err
	}
	return r.engine.removeCRDs(context.Background(), r.machineCRDs()...)
}

func (r *Rancher) addStandardWorkspaces() error {
	for _, name := range standardWorkspaces {
		if err := r.AddNamespace(name); err != nil {
			return err
		}
	}
	return nil
}
