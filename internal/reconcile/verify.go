package reconcile

import (
	"context"

	"github.com/paddock/paddock/internal/coalesce"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/machineconfig"
)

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
