package reconcile

import (
	"context"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/coalesce"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/machineconfig"
)

// verify learns from Rancher itself which pools a write would reach. Rancher renders machines from a
// config only for the cluster that owns it, and the write is guarded by the version that names the owner.
// So that one cluster is enough, however many others there are. A deletion must know of them all.
func (p *pass) verify(ctx context.Context, withUID bool) error {
	w, id := &p.world, p.config.ID
	ref := machineconfig.Ref{Kind: w.driver.Kind, Name: id.Name}
	if w.live != nil && w.live.OwnerCluster().Name != "" && p.config.Removal == nil && !withUID {
		owner := w.live.OwnerCluster().Name
		usage, err := p.remote.UsageBy(ctx, wire.ID{Namespace: id.Namespace, Name: owner})
		if err == nil {
			w.pools, w.verified = withOwners(w.pools, owner, usage[ref]), true
		}
		return err
	}
	usage, uid, err := p.remote.Verify(ctx, id.Namespace, withUID)
	if err == nil {
		w.pools, w.namespaceUID, w.verified = usage[ref], uid, true
	}
	return err
}

// withOwners puts one cluster's pools in place of those that the watch has for it.
func withOwners(watched []machineconfig.Pool, owner string, fresh []machineconfig.Pool) []machineconfig.Pool {
	others := slices.DeleteFunc(slices.Clone(watched), func(pool machineconfig.Pool) bool { return pool.Cluster == owner })
	return slices.SortedStableFunc(slices.Values(append(others, fresh...)), func(a, b machineconfig.Pool) int { return strings.Compare(a.Cluster, b.Cluster) })
}

// verifyingClient is the real remote. Workers that verify at the same time share one request.
type verifyingClient struct {
	*rancher.Client
	usage coalesce.Reads[machineconfig.Usage]
	uids  coalesce.Reads[string]
}

func (c *verifyingClient) Verify(ctx context.Context, namespace string, withUID bool) (machineconfig.Usage, string, error) {
	usage := c.usage.Join(namespace, func() (machineconfig.Usage, error) { return c.Usage(ctx, namespace) })
	uid := ""
	if withUID {
		// A missing namespace is the better explanation, so its error comes first.
		read := c.uids.Join(namespace, func() (string, error) { return c.NamespaceUID(ctx, namespace) })
		if <-read.Done; read.Err != nil {
			return nil, "", read.Err
		}
		uid = read.Value
	}
	<-usage.Done
	return usage.Value, uid, usage.Err
}
