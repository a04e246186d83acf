package rancher

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/machineconfig"
)

const fieldManager = "paddock"

// Objects lists one driver's machine configs in a namespace.
func (c *Client) Objects(ctx context.Context, driver *drivers.Driver, namespace string) ([]*machineconfig.Object, error) {
	objects, _, err := c.configs(driver, namespace).list(ctx)
	return objects, err
}

// ObjectEvents are the callbacks of WatchObjects. They run one at a time, and any may be nil.
type ObjectEvents struct {
	// Listed gives all the objects: at the start, after each Failed, and when the watch has expired.
	Listed func([]*machineconfig.Object)
	// Changed gives an object that was added or modified.
	Changed func(*machineconfig.Object)
	// Deleted gives the final state of an object whose deletion the watch saw. It is not
	// called for an object that is merely missing from a later list.
	Deleted func(*machineconfig.Object)
	// Failed means that events may be missed until the next Listed.
	Failed func(error)
}

// WatchObjects follows one driver's machine configs in a namespace until ctx ends.
func (c *Client) WatchObjects(ctx context.Context, driver *drivers.Driver, namespace string, on ObjectEvents) {
	c.configs(driver, namespace).follow(ctx, events[*machineconfig.Object](on))
}

// Get reads one machine config.
func (c *Client) Get(ctx context.Context, driver *drivers.Driver, namespace, name string) (*machineconfig.Object, error) {
	about := configCall(verbGet, driver, namespace, name)
	return c.exchange(ctx, about, func(ctx context.Context) (*unstructured.Unstructured, error) {
		return c.route(about).Get(ctx, name, metav1.GetOptions{})
	})
}

// Create makes the object under its Name; GenerateName is only recorded. Rancher silently drops
// fields that it does not know, so the caller compares the result with what it sent.
func (c *Client) Create(ctx context.Context, driver *drivers.Driver, object *machineconfig.Object) (*machineconfig.Object, error) {
	about := configCall(verbCreate, driver, object.Namespace, object.Name)
	about.secrets = sensitiveValues(driver, object.Fields)
	return c.exchange(ctx, about, func(ctx context.Context) (*unstructured.Unstructured, error) {
		body := &unstructured.Unstructured{Object: encodeObject(driver, object)}
		return c.route(about).Create(ctx, body, metav1.CreateOptions{FieldManager: fieldManager})
	})
}

// Update patches the object, and fails with Conflict unless Rancher still holds exactly live.
func (c *Client) Update(ctx context.Context, driver *drivers.Driver, live *machineconfig.Object, patch Patch) (*machineconfig.Object, error) {
	about := configCall(verbPatch, driver, live.Namespace, live.Name)
	about.secrets = sensitiveValues(driver, live.Fields, patch.Fields)
	if live.UID == "" || live.ResourceVersion == "" {
		return nil, conflict(about) // the patch would be unguarded
	}
	return c.exchange(ctx, about, func(ctx context.Context) (*unstructured.Unstructured, error) {
		body, err := json.Marshal(encode(driver, metadata{UID: live.UID, ResourceVersion: live.ResourceVersion}, patch))
		if err != nil {
			return nil, err
		}
		return c.route(about).Patch(ctx, live.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: fieldManager})
	})
}

// Delete removes the object, and fails with Conflict if another has taken its name. An object
// with finalizers stays, as Terminating.
func (c *Client) Delete(ctx context.Context, driver *drivers.Driver, live *machineconfig.Object) error {
	about := configCall(verbDelete, driver, live.Namespace, live.Name)
	about.secrets = sensitiveValues(driver, live.Fields)
	return c.do(ctx, about, func(ctx context.Context) error {
		return c.route(about).Delete(ctx, live.Name, *metav1.NewPreconditionDeleteOptions(live.UID))
	})
}

// NamespaceUID reads the UID for an owner reference. It is never cached: Kubernetes deletes an
// object whose only owner has a stale UID.
func (c *Client) NamespaceUID(ctx context.Context, namespace string) (string, error) {
	about := call{verb: verbGet, resource: namespaceResource, kind: "Namespace", namespace: namespace, name: namespace}
	var uid string
	err := c.do(ctx, about, func(ctx context.Context) error {
		item, err := c.kube.Resource(namespaceResource).Get(ctx, namespace, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if err := checkItem(about, item); err != nil {
			return err
		}
		if item.GetDeletionTimestamp() != nil {
			return namespaceTerminating(namespace)
		}
		uid = string(item.GetUID())
		return nil
	})
	return uid, err
}

// exchange runs a request whose reply is one machine config.
func (c *Client) exchange(ctx context.Context, about call, send func(context.Context) (*unstructured.Unstructured, error)) (*machineconfig.Object, error) {
	var object *machineconfig.Object
	err := c.do(ctx, about, func(ctx context.Context) error {
		item, err := send(ctx)
		if err == nil {
			object, err = decodeObject(about, item)
		}
		return err
	})
	return object, err
}

func (c *Client) route(about call) dynamic.ResourceInterface {
	return c.kube.Resource(about.resource).Namespace(about.namespace)
}

func (c *Client) configs(driver *drivers.Driver, namespace string) collection[*machineconfig.Object] {
	return collection[*machineconfig.Object]{client: c, about: configCall(verbList, driver, namespace, ""), decode: decodeObject}
}
