package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/internal/reconcile"
	"github.com/paddock/paddock/internal/version"
	"github.com/paddock/paddock/machineconfig"
)

// RancherSettings say which Rancher to keep in step.
type RancherSettings struct {
	RancherURL         string `name:"rancher-url" placeholder:"URL" help:"Rancher's address. Unset, requests are stored and stay Pending."`
	RancherToken       string `placeholder:"TOKEN" help:"An API token without a cluster scope."`
	RancherTokenFile   string `placeholder:"FILE" help:"A file that holds the token, which is read again when it changes."`
	RancherCAFile      string `name:"rancher-ca-file" placeholder:"FILE" help:"The PEM certificates to trust for Rancher."`
	RancherConcurrency int    `default:"16" help:"How many configs are written to Rancher at once."`

	ConsentTTL time.Duration `name:"consent-ttl" default:"1h" help:"How long a consent or a deletion may wait to be carried out before it lapses."`
}

// Connect gives nil when no Rancher is configured. It sends nothing. observe may be nil.
func (s RancherSettings) Connect(observe func(method string, status int, took time.Duration)) (*rancher.Client, error) {
	hasToken := s.RancherToken != "" || s.RancherTokenFile != ""
	switch {
	case s.RancherConcurrency < 1 || s.RancherConcurrency > 256:
		return nil, errors.New("PADDOCK_RANCHER_CONCURRENCY must be from 1 to 256")
	case s.RancherURL == "" && hasToken:
		return nil, errors.New("PADDOCK_RANCHER_TOKEN is set without PADDOCK_RANCHER_URL: set both or neither")
	case s.RancherURL == "":
		return nil, nil
	case !hasToken:
		return nil, errors.New("PADDOCK_RANCHER_URL is set without PADDOCK_RANCHER_TOKEN or PADDOCK_RANCHER_TOKEN_FILE")
	}
	if _, err := secretSetting("PADDOCK_RANCHER_TOKEN", s.RancherToken, s.RancherTokenFile); err != nil {
		return nil, err
	}
	config := rancher.Config{
		URL: strings.TrimSpace(s.RancherURL), Token: s.RancherToken, TokenFile: s.RancherTokenFile,
		UserAgent: "paddock/" + version.String(), Observe: observe,
	}
	if s.RancherCAFile != "" {
		var err error
		if config.CA, err = os.ReadFile(s.RancherCAFile); err != nil {
			return nil, fmt.Errorf("PADDOCK_RANCHER_CA_FILE: %w", err)
		}
	}
	client, err := rancher.New(config)
	if err != nil {
		return nil, fmt.Errorf("PADDOCK_RANCHER_URL, _TOKEN or _CA_FILE: %w", err)
	}
	return client, nil
}

// upstreamOf keeps a nil client from becoming an interface that is not nil.
func upstreamOf(client *rancher.Client) machineconfig.Upstream {
	if client == nil {
		return nil
	}
	return client
}

// lead runs the work that only one replica may do, whenever this one holds the lease.
func (a *App) lead(ctx context.Context, client *rancher.Client) {
	a.Store.Lead(ctx, func(ctx context.Context, held func() bool) {
		a.leading.Store(true)
		defer a.leading.Store(false)
		var housekeeping sync.WaitGroup
		defer housekeeping.Wait()
		housekeeping.Go(func() { a.prune(ctx) })
		housekeeping.Go(func() { a.observe(ctx, client, held) })
		housekeeping.Go(func() { a.Changes.Run(ctx, a.log) })
		housekeeping.Go(func() { a.Changes.RunErrands(ctx, held, a.log) })
		reconcile.Run(ctx, reconcile.Options{
			Store: a.Store, Surveyor: a.Surveyor, Gate: a.rolloutRules.Gate,
			Rancher: client, Workers: a.settings.RancherConcurrency, Leading: held, Log: a.log,
		})
	})
}
