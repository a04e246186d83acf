package app

import (
	"context"
	"time"

	"github.com/paddock/paddock/internal/requests"
)

type metricParts struct{}

func (a *App) wireMetrics(context.Context) error { return nil }

func (a *App) observeRequest(requests.Record) {}

func (a *App) observeRancherCall(string, int, time.Duration) {}
