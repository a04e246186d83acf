package sandbox_test

import (
	"context"
	"strings"
	"testing"

	"github.com/rancher/norman/clientbase"
	management "github.com/rancher/rancher/pkg/client/generated/management/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func TestRanchersOwnClientReadsV3OverTLS(t *testing.T) {
	rancher := sandboxtest.Start(t, sandbox.Options{TLS: true})
	rancher.SetPageSize(3)
	v3 := must(management.NewClient(&clientbase.ClientOpts{URL: rancher.URL + "/v3", TokenKey: rancher.Token(), CACerts: string(rancher.CA)}))(t)

	equal(t, "version", must(v3.Setting.ByID("server-version"))(t).Value, sandbox.Version)
	equal(t, "workspaces", len(must(v3.FleetWorkspace.ListAll(nil))(t).Data), 4)

	active := map[string]bool{}
	for page := must(v3.NodeDriver.List(nil))(t); page != nil; page = must(page.Next())(t) {
		equal(t, "the page is short", len(page.Data) <= 3, true)
		for _, d := range page.Data {
			active[d.Name] = d.Active
		}
	}
	equal(t, "drivers", len(active), len(drivers.NewCatalog(nil).All())+1)
	equal(t, "active", active["examplecloud"] && active["vmwarevsphere"], true)

	fields := must(v3.DynamicSchema.ByID("examplecloudconfig"))(t).ResourceFields
	equal(t, "types", strings.Join([]string{fields["apiToken"].Type, fields["serverType"].Type, fields["backups"].Type, fields["networks"].Type}, " "),
		"password string boolean array[string]")
	equal(t, "default", fields["serverType"].Default.StringValue, "small")

	_, err := v3.DynamicSchema.ByID("othercloudconfig")
	equal(t, "not found", clientbase.IsNotFound(err), true)
}

func TestAnInformerCatchesUpAfterItsWatchExpires(t *testing.T) {
	contract(t, func(t *testing.T, c client) {
		resource := must(dynamic.NewForConfig(&rest.Config{Host: c.URL + local, BearerToken: c.Token()}))(t).
			Resource(schema.GroupVersionResource{Group: "rke-machine-config.cattle.io", Version: "v1", Resource: "examplecloudconfigs"})
		informer := cache.NewSharedInformer(&cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				return resource.List(ctx, options)
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				return resource.Watch(ctx, options)
			},
		}, &unstructured.Unstructured{}, 0)
		holds := func(key string) func() bool {
			return func() bool { return strings.Join(informer.GetStore().ListKeys(), " ") == key }
		}
		c.seed("a", nil)
		go informer.RunWithContext(t.Context())
		testenv.Eventually(t, "the first list", holds("team-a/a"))

		release := c.HoldWatches()
		ok(t, c.Delete(kind, "team-a", "a"))
		c.seed("b", nil)
		ok(t, c.ExpireWatches())
		release()
		testenv.Eventually(t, "the second list", holds("team-a/b"))
	})
}
