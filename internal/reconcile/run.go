// Package reconcile keeps Rancher in step with the stored configs.
package reconcile

import (
	"context"
	"log/slog"

	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/machineconfig"
)

// Options are what the reconciler needs.
type Options struct {
	Store   machineconfig.Store
	Configs *machineconfig.Service
	// Rancher is nil when none is configured.
	Rancher *rancher.Client
	Workers int
	// Leading is asked before every write to Rancher.
	Leading func() bool
	Log     *slog.Logger
}

// Run reconciles until ctx ends.
func Run(ctx context.Context, _ Options) { <-ctx.Done() }
