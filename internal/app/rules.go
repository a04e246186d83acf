package app

import (
	"context"

	"github.com/paddock/paddock/machineconfig"
)

type ruleParts struct{}

func (a *App) rulebook() machineconfig.Rulebook { return nil }

func (a *App) wireRules(context.Context) error { return nil }
