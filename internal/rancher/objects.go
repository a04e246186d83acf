package rancher

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/fastjson"
	"github.com/paddock/paddock/machineconfig"
)

// Objects lists one driver's machine configs in a namespace.
func (c *Client) Objects(ctx context.Context, driver *drivers.Driver, namespace string) ([]*machineconfig.Object, error) {
	objects, _, err := c.configs(driver, namespace).list(ctx)
	return objects, err
}

// WatchObjects follows one driver's machine configs in a namespace until ctx ends.
func (c *Client) WatchObjects(ctx context.Context, driver *drivers.Driver, namespace string, on Events[*machineconfig.Object]) {
	c.configs(driver, namespace).follow(ctx, on)
}

// Get reads one machine config.
func (c *Client) Get(ctx context.Context, driver *drivers.Driver, namespace, name string) (*machineconfig.Object, error) {
	return c.exchange(ctx, configCall(verbGet, driver, namespace, name), nil)
}

// Create makes the object under its Name; GenerateName is only recorded. Rancher silently drops
// fields that it does not know, so the caller compares the result with what it sent.
func (c *Client) Create(ctx context.Context, driver *drivers.Driver, object *machineconfig.Object) (*machineconfig.Object, error) {
	about := configCall(verbCreate, driver, object.Namespace, object.Name)
	about.secrets = sensitiveValues(driver, object.Fields)
	return c.exchange(ctx, about, withBody(jsonType, encodeObject(driver, object)))
}

// Update patches the object, and fails with Conflict unless Rancher still holds exactly live.
func (c *Client) Update(ctx context.Context, driver *drivers.Driver, live *machineconfig.Object, patch Patch) (*machineconfig.Object, error) {
	about := configCall(verbPatch, driver, live.Namespace, live.Name)
	about.secrets = sensitiveValues(driver, live.Fields, patch.Fields)
	if live.UID == "" || live.ResourceVersion == "" {
		return nil, conflict(about) // the patch would be unguarded
	}
	return c.exchange(ctx, about, withBody(string(types.MergePatchType), encode(driver, metadata{UID: live.UID, ResourceVersion: live.ResourceVersion}, patch)))
}

// Delete removes the object, and fails with Conflict if another has taken its name. An object
// with finalizers stays, as Terminating.
func (c *Client) Delete(ctx context.Context, driver *drivers.Driver, live *machineconfig.Object) error {
	about := configCall(verbDelete, driver, live.Namespace, live.Name)
	about.secrets = sensitiveValues(driver, live.Fields)
	options := metav1.NewPreconditionDeleteOptions(live.UID)
	options.APIVersion, options.Kind = "v1", "DeleteOptions"
	_, err := c.send(ctx, about, withBody(jsonType, options))
	return err
}

// NamespaceUID reads the UID for an owner reference. It is never cached: Kubernetes deletes an
// object whose only owner has a stale UID.
func (c *Client) NamespaceUID(ctx context.Context, namespace string) (string, error) {
	about := call{verb: verbGet, resource: namespaceResource, kind: "Namespace", namespace: namespace, name: namespace}
	reply, err := fetch[item](ctx, c, about, nil)
	if err == nil {
		err = reply.check(about)
	}
	switch {
	case err != nil:
		return "", err
	case reply.Metadata.DeletionTimestamp != nil:
		return "", namespaceTerminating(namespace)
	default:
		return reply.Metadata.UID, nil
	}
}

// exchange runs a request whose reply is one machine config.
func (c *Client) exchange(ctx context.Context, about call, complete func(*rest.Request)) (*machineconfig.Object, error) {
	reply, err := fetch[item](ctx, c, about, complete)
	if err != nil {
		return nil, err
	}
	return decodeObject(about, &reply)
}

func withBody(contentType string, body any) func(*rest.Request) {
	encoded, _ := fastjson.Marshal(body) // strings, booleans and lists always encode
	return func(request *rest.Request) { request.SetHeader("Content-Type", contentType).Body(encoded) }
}

func (c *Client) configs(driver *drivers.Driver, namespace string) collection[*machineconfig.Object] {
	return collection[*machineconfig.Object]{client: c, about: configCall(verbList, driver, namespace, ""), decode: decodeObject}
}
