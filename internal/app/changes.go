package app

import (
	"context"

	"github.com/paddock/paddock/api"
	"github.com/paddock/paddock/internal/change"
)

type changeParts struct {
	Changes      *change.Service
	rolloutRules *change.Rulebook
}

func (a *App) wireChanges(context.Context) error {
	a.Changes = change.NewService(a.Store, a.Configs, a.Surveyor, a.rolloutRules, a.Drain)
	if a.Changes.MaxMachines = a.Rules.MaxMachines; a.rancher != nil {
		a.Changes.Clusters = a.rancher
	}
	a.routes = append(a.routes, api.ChangeRoutes(a.Changes))
	return nil
}
