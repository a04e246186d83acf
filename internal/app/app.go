// Package app wires Paddock's parts into a running server, for cmd/server and for tests.
package app

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/paddock/paddock/api"
	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/change"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/fleet"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/internal/requests"
	"github.com/paddock/paddock/internal/version"
	"github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/store"
)

const shutdownTimeout = 20 * time.Second

// App is a running server.
type App struct {
	// URL is where it listens.
	URL      string
	Store    *store.Store
	Configs  *machineconfig.Service
	Audit    *core.Audit
	Surveyor *rancher.Surveyor
	Drain    *core.Drain

	settings Settings
	log      *slog.Logger
	router   *chi.Mux
	server   *http.Server
	leading  atomic.Bool
	// rancher is nil when none is configured.
	rancher *rancher.Client

	// routes are added to the API's own, and tasks run on every replica until it stops.
	routes []api.Routes
	tasks  []func(context.Context)

	accessParts
	fleetParts
	ruleParts
	changeParts
	webhookParts
	credentialParts
	metricParts

	stop    context.CancelFunc
	running sync.WaitGroup
	failed  chan error
}

// Start serves until Close; ctx bounds only the start. A wrong setting is an error that names it.
// An unreachable Rancher is not.
func Start(ctx context.Context, settings Settings, log *slog.Logger) (_ *App, err error) {
	a := &App{Drain: core.NewDrain(), settings: settings, log: log, router: chi.NewRouter(), failed: make(chan error, 1)}
	if settings.AuditRetention != 0 && settings.AuditRetention < time.Hour {
		return nil, errors.New("PADDOCK_AUDIT_RETENTION must be 1h or more, or 0 to keep every event")
	}
	if settings.ConsentTTL < time.Second {
		return nil, errors.New("PADDOCK_CONSENT_TTL must be 1s or more, as in 1h")
	}
	client, err := settings.Connect(a.observeRancherCall)
	if err != nil {
		return nil, err
	}
	a.rancher = client
	listener, err := a.listen()
	if err != nil {
		return nil, err
	}
	if a.Store, err = settings.Open(ctx, log); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	a.Audit, a.Surveyor = core.NewAudit(a.Store, a.Drain), rancher.NewSurveyor(a.Store, client)
	a.rolloutRules = change.NewRulebook(a.Store, a.Surveyor)
	a.Configs = machineconfig.NewService(machineconfig.Parts{
		Store: a.Store, Surveyor: a.Surveyor, Upstream: upstreamOf(client), Rulebook: a.rulebook(), Drain: a.Drain,
		ConsentTTL: settings.ConsentTTL, Gate: a.rolloutRules.Gate, Fleet: fleet.ForConfigs{},
		// Webhooks need the Service, so they are made after it.
		Standing: func(resources *core.Resources) ([]machineconfig.Standing, error) {
			return a.Webhooks.Standing(resources)
		},
	})
	a.wireCredentials(client)

	a.router.Use(requests.Track(log, a.observeRequest))
	// The admin token is shown once, so it is made last, when no setting can stop the start any more.
	for _, wire := range []func(context.Context) error{a.upgrade, a.wireAccess, a.wireRules, a.wireFleet, a.wireChanges, a.wireWebhooks, a.wireMetrics, a.wireAPI, a.wirePages, a.ensureAdminToken} {
		if err := wire(ctx); err != nil {
			return nil, errors.Join(err, listener.Close(), a.Store.Close())
		}
	}

	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	a.stop = stop
	a.running.Go(func() { a.lead(background, client) })
	for _, task := range a.tasks {
		a.running.Go(func() { task(background) })
	}
	go func() { a.failed <- a.serve(listener) }()
	return a, nil
}

func (a *App) wireAPI(context.Context) error {
	api.Mount(a.router, api.Options{
		Configs: a.Configs, Audit: a.Audit, Surveyor: a.Surveyor, Drain: a.Drain,
		Authenticate: a.authenticate, Ready: a.ready, Version: version.String(),
	}, a.routes...)
	return nil
}

func (a *App) ready(ctx context.Context) error {
	select {
	case <-a.Drain.Begun():
		return core.Errorf(wire.CodeUnavailable, "This replica is shutting down.")
	default:
		ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
		defer cancel()
		return a.Store.Ping(ctx)
	}
}

// Wait serves until ctx ends or the listener fails, and then closes the server.
func (a *App) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return a.Close()
	case err := <-a.failed:
		return errors.Join(err, a.Close())
	}
}

// Close hands the lease on at once, lets the requests in progress finish, and closes the database.
func (a *App) Close() error {
	a.Drain.Begin()
	a.stop()
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	err := a.server.Shutdown(ctx)
	a.running.Wait()
	return errors.Join(err, a.server.Close(), a.Store.Close())
}
