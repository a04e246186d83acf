package app

import (
	"context"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/machineconfig"
)

// lackingNamespaces is the registry.Lacking of every administrative resource.
func (a *App) lackingNamespaces(ctx context.Context, namespaces []string) (map[string]string, error) {
	known, err := a.Surveyor.Confirm(ctx, namespaces...)
	details := map[string]string{}
	for _, namespace := range namespaces {
		if known.Lacks(namespace) {
			details[namespace] = machineconfig.NoWorkspace(namespace)
		}
	}
	return details, err
}

// warnOfBackups logs once each workspace that has configs which a backup of Rancher would not restore.
func (a *App) warnOfBackups(ctx context.Context) {
	reader := core.Caller{Grants: []wire.Grant{{Role: wire.RoleViewer, FleetNamespace: wire.AllNamespaces}}}
	warned := map[string]bool{}
	for tick := time.Tick(time.Minute); ; {
		workspaces, _ := a.Surveyor.NotBackedUp(ctx) // the next look makes up for one that fails
		for _, workspace := range workspaces {
			if warned[workspace] {
				continue
			}
			if counts, _ := a.Configs.Count(ctx, reader, wire.Filter{FleetNamespace: workspace}); len(counts) > 0 {
				warned[workspace] = true
				a.log.Warn("rancher-backup would not restore this workspace's machine configs: give the FleetWorkspace this label",
					"workspace", workspace, "label", rancher.BackupLabel)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}
