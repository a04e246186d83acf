package app

import (
	"context"

	"github.com/paddock/paddock/api"
	"github.com/paddock/paddock/internal/fleet"
	"github.com/paddock/paddock/internal/fleet/observer"
	"github.com/paddock/paddock/internal/rancher"
)

type fleetParts struct {
	Fleet *fleet.Service
}

func (a *App) wireFleet(context.Context) error {
	a.Fleet = fleet.NewService(a.Store, a.Surveyor)
	a.routes = append(a.routes, api.FleetRoutes(a.Fleet))
	return nil
}

// observe follows pools and machines while this replica leads.
func (a *App) observe(ctx context.Context, client *rancher.Client, held func() bool) {
	if client != nil {
		observer.Run(ctx, observer.Options{Store: a.Store, Surveyor: a.Surveyor, Rancher: client, Leading: held, Log: a.log})
	}
}
