package demo

import (
	"context"
	"fmt"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/change"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

var pipeline = core.Caller{
	Actor:  wire.Actor{Name: "image-pipeline", Entrance: "api"},
	Grants: []wire.Grant{{Role: wire.RoleEditor, FleetNamespace: wire.AllNamespaces}},
}

// The two proposals are for different clouds, so that either can be approved at any time.
const (
	goodProposal = `title: Ubuntu 24.04.3
reason: A kernel fix. Approve it to watch it go through staging, then open the gate to production.
select: {labelSelector: image=ubuntu}
patch: {amazonec2Config: {ami: ` + newerImage + `}}
`
	badProposal = `title: Debian nightly
reason: The cloud refuses this image. Approve it to watch the first step fail, with no running machine lost.
select: {labelSelector: image=debian}
patch: {digitaloceanConfig: {image: ` + brokenDropletImage + `}}
`
	// Its soak is short enough to watch.
	strategy = `strategy:
  soak: 8s
  waves:
    - {name: staging, clusterSelector: env=staging}
    - {name: prod, clusterSelector: env=prod, gate: manual}
`
)

// seedChanges leaves two proposals waiting, and a rollout rule that holds up neither.
func seedChanges(ctx context.Context, server *app.App, pools int) error {
	err := await(ctx, "every pool to be Healthy", func() (bool, error) {
		counts, err := server.Fleet.Count(ctx, admin, wire.PoolFilter{})
		return counts[wire.HealthHealthy] == pools, err
	})
	if err != nil {
		return err
	}
	for _, proposal := range []string{badProposal, goodProposal} {
		body, err := document.ReadOne([]byte(proposal + strategy))
		if err == nil {
			_, err = server.Changes.Propose(ctx, pipeline, body, change.Options{})
		}
		if err != nil {
			return fmt.Errorf("propose a change: %w", err)
		}
	}
	_, _, err = server.Changes.Rules.Put(ctx, admin, "billing-weekends", wire.RolloutRule{
		ClusterSelector: "team=billing,env=prod",
		Windows:         []wire.Window{{Days: []string{"Sat", "Sun"}, Start: "02:00", Duration: "4h", TimeZone: "Europe/Oslo"}},
	}, false)
	return err
}
