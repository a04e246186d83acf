package reconcile

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/coalesce"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/machineconfig"
)

// newNameAge is how long a drawn name stands in for a list of the clusters.
const newNameAge = 10 * time.Second

// verify learns from Rancher itself which pools a write would reach, and reads no more than that takes.
func (p *pass) verify(ctx context.Context, withUID bool) (err error) {
	w, id := &p.world, p.config.ID
	ref := machineconfig.Ref{Kind: w.driver.Kind, Name: id.Name}
	var usage machineconfig.Usage
	pools, uid := w.pools, w.namespaceUID
	switch owner := soleReach(p.config, *w); {
	case justNamed(p.config, *w):
		uid, err = p.remote.NamespaceUID(ctx, id.Namespace)
	case owner != "" && !withUID:
		usage, err = p.remote.UsageBy(ctx, wire.ID{Namespace: id.Namespace, Name: owner})
		pools = withOwners(pools, owner, usage[ref])
	default:
		usage, uid, err = p.remote.Verify(ctx, id.Namespace, withUID)
		pools = usage[ref]
	}
	if err == nil {
		w.pools, w.namespaceUID, w.verified = pools, uid, true
	}
	return err
}

// justNamed reports whether this is the first try at a config that is as it was accepted moments ago, under
// a random name. A pool that the watch has yet to show can only have learned that name from the answer,
// and so gets what it would have got had the object been made before the answer.
func justNamed(config *machineconfig.Config, w world) bool {
	return config.NameDrawn && config.Serial == 1 && config.Observed.Serial == 0 && w.now.Sub(config.CreatedAt) < newNameAge &&
		w.live == nil && w.last == nil && w.poolsWatched && len(w.pools) == 0
}

// soleReach names the one cluster that a write can reach, or gives "". Rancher renders machines from a config
// only for the cluster that owns it, and the write is guarded by the version that names the owner. Any cluster
// may be about to take a config that has none, and a deletion must know of them all.
func soleReach(config *machineconfig.Config, w world) string {
	if w.live == nil || config.Removal != nil {
		return ""
	}
	return w.live.OwnerCluster().Name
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
		var err error
		if uid, err = c.NamespaceUID(ctx, namespace); err != nil {
			return nil, "", err
		}
	}
	<-usage.Done
	return usage.Value, uid, usage.Err
}

func (c *verifyingClient) NamespaceUID(ctx context.Context, namespace string) (string, error) {
	read := c.uids.Join(namespace, func() (string, error) { return c.Client.NamespaceUID(ctx, namespace) })
	<-read.Done
	return read.Value, read.Err
}
