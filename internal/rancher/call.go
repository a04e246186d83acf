package rancher

import (
	"context"
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/klog/v2"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

var (
	configVersion = schema.FromAPIVersionAndKind(wire.APIVersion, "").GroupVersion()

	clusterResource   = schema.GroupVersionResource{Group: "provisioning.cattle.io", Version: "v1", Resource: "clusters"}
	namespaceResource = schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}
)

// The verbs, as RBAC spells them.
const (
	verbGet    = "get"
	verbList   = "list"
	verbWatch  = "watch"
	verbCreate = "create"
	verbPatch  = "patch"
	verbDelete = "delete"
	verbUpdate = "update"
)

var methods = map[string]string{
	verbGet: http.MethodGet, verbList: http.MethodGet, verbWatch: http.MethodGet,
	verbCreate: http.MethodPost, verbPatch: http.MethodPatch, verbDelete: http.MethodDelete,
}

// call says what a request is about. It travels in the request's context, because what a
// reply means depends on what was asked.
type call struct {
	verb            string
	resource        schema.GroupVersionResource // without a version for /v3
	kind            string
	namespace, name string

	driver  *drivers.Driver // nil unless the call is about machine configs
	secrets []string        // the sensitive values that a refusal might quote
}

func configCall(verb string, driver *drivers.Driver, namespace, name string) call {
	return call{
		verb: verb, resource: configVersion.WithResource(driver.Resource), kind: driver.Kind,
		namespace: namespace, name: name, driver: driver,
	}
}

type callKey struct{}

// attach also silences client-go, whose log lines can quote replies.
func (c call) attach(ctx context.Context) context.Context {
	return klog.NewContext(context.WithValue(ctx, callKey{}, c), klog.Logger{})
}

func callOf(ctx context.Context) call {
	about, _ := ctx.Value(callKey{}).(call)
	return about
}

func (c call) isManagement() bool { return c.resource.Version == "" }

func (c call) isWrite() bool {
	return c.verb == verbCreate || c.verb == verbPatch || c.verb == verbUpdate || c.verb == verbDelete
}

// check stops what would address something else: without a namespace a list covers the whole
// cluster, and without a name a create can duplicate.
func (c call) check() error {
	if c.isManagement() {
		return nil
	}
	if len(validation.IsDNS1123Label(c.namespace)) > 0 {
		return failure(NamespaceMissing, "%q cannot be the name of a namespace. Use the name of a Fleet workspace.", c.namespace)
	}
	if c.verb != verbList && c.verb != verbWatch && len(validation.IsDNS1123Subdomain(c.name)) > 0 {
		return failure(Refused, "%q cannot be the name of a machine config. Use lower-case letters, digits, dashes and dots.", c.name)
	}
	return nil
}

// path is that of a call on the Kubernetes route that has passed check.
func (c call) path() string {
	if c.resource == namespaceResource {
		return "/api/v1/namespaces/" + c.name
	}
	collection := "/apis/" + c.resource.GroupVersion().String() + "/namespaces/" + c.namespace + "/" + c.resource.Resource
	if c.name == "" || c.verb == verbCreate {
		return collection
	}
	return collection + "/" + c.name
}

// subject names what the call acts on, for messages.
func (c call) subject() string {
	switch {
	case c.resource == namespaceResource:
		return "the namespace " + c.namespace
	case c.namespace == "":
		return c.resource.Resource
	default:
		return fmt.Sprintf("%s in the namespace %s", c.resource.GroupResource(), c.namespace)
	}
}
