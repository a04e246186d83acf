package app

import (
	"context"

	"github.com/paddock/paddock/api"
	"github.com/paddock/paddock/internal/policy"
	"github.com/paddock/paddock/machineconfig"
)

type ruleParts struct {
	// Rules holds the policies, quotas and presets.
	Rules *policy.Book
}

func (a *App) rulebook() machineconfig.Rulebook {
	a.Rules = policy.NewBook(a.Store, a.lackingNamespaces, func() *machineconfig.Service { return a.Configs })
	return a.Rules.InForce
}

func (a *App) wireRules(context.Context) error {
	a.routes = append(a.routes, api.RuleRoutes(a.Rules))
	a.tasks = append(a.tasks, a.warnOfBackups)
	return nil
}
