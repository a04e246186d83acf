package main

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// localNodes stands in for the connections to downstream clusters: the nodes of them all are in the
// one API server, which is always reachable.
type localNodes struct {
	clustercache.ClusterCache // nil, for the methods that these controllers never call
	mgr                       ctrl.Manager
	watches                   sync.Map
}

func (n *localNodes) index(ctx context.Context) error {
	by := clustercache.NodeProviderIDIndex
	return n.mgr.GetFieldIndexer().IndexField(ctx, by.Object, by.Field, by.ExtractValue)
}

func (n *localNodes) GetClient(context.Context, client.ObjectKey) (client.Client, error) {
	return n.mgr.GetClient(), nil
}

func (n *localNodes) GetReader(context.Context, client.ObjectKey) (client.Reader, error) {
	return n.mgr.GetClient(), nil
}

func (n *localNodes) Watch(_ context.Context, _ client.ObjectKey, watcher clustercache.Watcher) error {
	if _, started := n.watches.LoadOrStore(watcher.Name(), true); started {
		return nil
	}
	return watcher.Watch(n.mgr.GetCache())
}

func (*localNodes) GetHealthCheckingState(context.Context, client.ObjectKey) clustercache.HealthCheckingState {
	return clustercache.HealthCheckingState{LastProbeTime: time.Now(), LastProbeSuccessTime: time.Now()}
}

// GetClusterSource would tell of connections that come and go.
func (*localNodes) GetClusterSource(string, func(context.Context, client.Object) []ctrl.Request, ...clustercache.GetClusterSourceOption) source.Source {
	return source.Func(func(context.Context, workqueue.TypedRateLimitingInterface[ctrl.Request]) error { return nil })
}
