package rancher

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/fastjson"
)

const (
	capiGroup  = "cluster.x-k8s.io"
	infraGroup = "rke-machine.cattle.io"
)

// capiVersions are tried in order. Rancher 2.14 and later serve both, and earlier ones only the last.
var capiVersions = []string{"v1beta2", "v1beta1"}

// WatchClusters follows a namespace's provisioning clusters until ctx ends.
func (c *Client) WatchClusters(ctx context.Context, namespace string, on Events[Cluster]) {
	observe(ctx, c, call{resource: clusterResource, kind: "Cluster", namespace: namespace}, decodeFleetCluster, on)
}

// WatchDeployments follows a namespace's MachineDeployments until ctx ends.
func (c *Client) WatchDeployments(ctx context.Context, namespace string, on Events[Deployment]) {
	observe(ctx, c, kindCall(capiGroup, "MachineDeployment", namespace, nil), decodeDeployment, on)
}

// WatchMachines follows a namespace's Machines until ctx ends.
func (c *Client) WatchMachines(ctx context.Context, namespace string, on Events[Machine]) {
	observe(ctx, c, kindCall(capiGroup, "Machine", namespace, nil), decodeMachine, on)
}

// WatchTemplates follows one driver's machine templates in a namespace until ctx ends.
func (c *Client) WatchTemplates(ctx context.Context, driver *drivers.Driver, namespace string, on Events[Template]) {
	observe(ctx, c, kindCall(infraGroup, vmKind(driver)+"Template", namespace, driver), decodeTemplate, on)
}

// WatchVMs follows one driver's machines in a namespace until ctx ends.
func (c *Client) WatchVMs(ctx context.Context, driver *drivers.Driver, namespace string, on Events[VM]) {
	observe(ctx, c, kindCall(infraGroup, vmKind(driver), namespace, driver), decodeVM, on)
}

// WatchSources follows one driver's machine configs in a namespace, whoever manages them, until ctx ends.
func (c *Client) WatchSources(ctx context.Context, driver *drivers.Driver, namespace string, on Events[Source]) {
	observe(ctx, c, configCall(verbList, driver, namespace, ""), decodeSource, on)
}

func vmKind(driver *drivers.Driver) string {
	return strings.TrimSuffix(driver.Kind, "Config") + "Machine"
}

// configKindOf gives the kind of config that a driver machine or its template is made from.
func configKindOf(kind string) string {
	return strings.TrimSuffix(strings.TrimSuffix(kind, "Template"), "Machine") + "Config"
}

func kindCall(group, kind, namespace string, driver *drivers.Driver) call {
	resource := schema.GroupVersionResource{Group: group, Version: "v1", Resource: strings.ToLower(kind) + "s"}
	return call{resource: resource, kind: kind, namespace: namespace, driver: driver}
}

func observe[T any](ctx context.Context, c *Client, about call, decode func(call, *item) (T, error), on Events[T]) {
	about.verb = verbList
	watched := collection[T]{client: c, about: about, patient: true, decode: func(about call, raw *item) (decoded T, err error) {
		if err := raw.check(about); err != nil {
			return decoded, err
		}
		return decode(about, raw)
	}}
	if about.resource.Group == capiGroup {
		watched.versions = capiVersions
	}
	watched.follow(ctx, on)
}

// read decodes one top-level member of an object, which may lack it.
func (i *item) read(about call, member string, into any) error {
	if text, found := i.Rest[member]; found && fastjson.Unmarshal(text, into) != nil {
		return failure(Unreachable, "Paddock cannot read the %s of the %s %s/%s. Check that object.", member, about.kind, about.namespace, i.Metadata.Name)
	}
	return nil
}
