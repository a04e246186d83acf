package sandbox

import (
	"context"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Object is a JSON object. In a machine config the fields are at the top, beside "metadata".
type Object = map[string]any

// Call sends the engine any request as its administrator. The body of a PATCH is a merge patch.
// Its errors, like those of every control, suit k8s.io/apimachinery/pkg/api/errors.
func (r *Rancher) Call(method, uri string, body Object) (Object, error) {
	return r.engine.call(context.Background(), method, uri, body)
}

// IsNotFound reports whether a control failed because the object, its namespace or its CRD is missing.
func IsNotFound(err error) bool { return apierrors.IsNotFound(err) }

// Get reads a machine config.
func (r *Rancher) Get(kind, namespace, name string) (Object, error) {
	return r.callConfig(http.MethodGet, kind, namespace, name, nil)
}

// List reads the machine configs of a kind, in all namespaces if given none.
func (r *Rancher) List(kind, namespace string) ([]Object, error) {
	d, err := r.driver(kind)
	if err != nil {
		return nil, err
	}
	return r.engine.list(context.Background(), d.crd().collection(namespace))
}

// Create makes a machine config as someone else would. The content holds its fields by Rancher's
// names, and "metadata" if it is to have labels, annotations or owners: none are added.
func (r *Rancher) Create(kind, namespace, name string, content Object) (Object, error) {
	d, err := r.driver(kind)
	if err != nil {
		return nil, err
	}
	c := d.crd()
	return r.Call(http.MethodPost, c.collection(namespace), c.object(name, content))
}

// Patch applies a merge patch to a machine config.
func (r *Rancher) Patch(kind, namespace, name string, patch Object) (Object, error) {
	return r.callConfig(http.MethodPatch, kind, namespace, name, patch)
}

// Delete deletes a machine config, in use or not. One with finalizers stays until they are removed.
func (r *Rancher) Delete(kind, namespace, name string) error {
	_, err := r.callConfig(http.MethodDelete, kind, namespace, name, nil)
	return err
}

func (r *Rancher) callConfig(method, kind, namespace, name string, body Object) (Object, error) {
	d, err := r.driver(kind)
	if err != nil {
		return nil, err
	}
	return r.Call(method, d.crd().uri(namespace, name), body)
}

// Cleanup is Rancher's nightly job at its harshest: it deletes every config that has no owner,
// however new and in whatever namespace. It gives them as "namespace/name".
func (r *Rancher) Cleanup() (deleted []string, err error) {
	err = r.eachObject(r.configCRDs(), "", func(uri string, config Object) error {
		if metadata, _ := config["metadata"].(Object); metadata["ownerReferences"] != nil {
			return nil
		}
		_, err := r.Call(http.MethodDelete, uri, nil)
		if err == nil {
			deleted = append(deleted, text(config, "metadata", "namespace")+"/"+text(config, "metadata", "name"))
		}
		return err
	})
	return deleted, err
}

// eachObject takes it for granted that objects may go while it works.
func (r *Rancher) eachObject(crds []crd, namespace string, visit func(uri string, object Object) error) error {
	for _, c := range crds {
		objects, err := r.engine.list(context.Background(), c.collection(namespace))
		if err != nil {
			return err
		}
		for _, object := range objects {
			uri := c.uri(text(object, "metadata", "namespace"), text(object, "metadata", "name"))
			if err := visit(uri, object); ignoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}
