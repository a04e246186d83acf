package app

import (
	"context"
	"net/http"
	"time"

	"github.com/paddock/paddock/internal/metrics"
	"github.com/paddock/paddock/internal/requests"
	"github.com/paddock/paddock/internal/version"
)

type metricParts struct{ metrics *metrics.Metrics }

func (a *App) wireMetrics(context.Context) error {
	a.metrics = metrics.New(metrics.Sources{Version: version.String(), Leading: a.leading.Load, Census: a.Store.Census})
	a.router.Method(http.MethodGet, "/metrics", a.metrics)
	return nil
}

// These two are handed out before wireMetrics has run, and called only after.

func (a *App) observeRequest(request requests.Record) { a.metrics.ObserveRequest(request) }

func (a *App) observeRancherCall(method string, status int, took time.Duration) {
	a.metrics.ObserveRancherCall(method, status, took)
}
