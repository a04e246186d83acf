package machineconfig

import (
	"context"
	"sync"
	"time"

	"github.com/paddock/paddock/drivers"
)

// Service is the only way in for every entrance, so that validation, permission, policy, consent
// and audit cannot be skipped. Its refusals are *Error values.
type Service struct {
	store    Store
	upstream Upstream
	rulebook Rulebook

	known    knownRancher
	surveyor surveyor

	draining chan struct{}
	drain    sync.Once
}

// NewService makes a Service. upstream is nil when no Rancher is configured, and rulebook when
// there are no policies, quotas or presets.
func NewService(store Store, upstream Upstream, rulebook Rulebook) *Service {
	if rulebook == nil {
		rulebook = func(*Resources, *drivers.Catalog) (Rules, error) { return noRules{}, nil }
	}
	return &Service{store: store, upstream: upstream, rulebook: rulebook, draining: make(chan struct{})}
}

// Drain ends every wait and stream at once, so that a server can shut down.
func (s *Service) Drain() { s.drain.Do(func() { close(s.draining) }) }

// Draining is closed by Drain.
func (s *Service) Draining() <-chan struct{} { return s.draining }

// MaxWait is the longest that a write waits for its state to settle.
const MaxWait = time.Minute

// Options are what every write takes.
type Options struct {
	// DryRun stores nothing. It needs no consent, so that anyone may see what a write would replace.
	DryRun bool
	// Wait delays the answer until the state has settled, for at most this long.
	Wait time.Duration
	// AllowRollout consents to replacing the machines in the plan.
	AllowRollout bool
	// ConsentPools, unless empty, limits that consent to these pools, each written cluster/pool
	// or fleetNamespace/cluster/pool.
	ConsentPools []string
	// Override sets aside soft policies.
	Override bool
	// Force takes over other managers' fields in an apply patch.
	Force bool
	// KeepNames makes an apply keep each document's name, and match by name alone.
	KeepNames bool
	// Orphan makes a delete let go of the object and leave it in Rancher.
	Orphan bool
	// FieldManager defaults to the caller's name.
	FieldManager string
	// IfMatch, unless nil, lists the generations that the config may have.
	IfMatch []int64
	// IdempotencyKey makes a repeat give the first answer and change nothing.
	IdempotencyKey string
	// KeepKey is how long that holds. The default is 24 hours.
	KeepKey time.Duration
}

// Catalog gives the drivers as the live Rancher was last seen to have them.
func (s *Service) Catalog(ctx context.Context) (*drivers.Catalog, error) {
	known, err := s.known.load(ctx, s.store)
	return known.catalog, err
}

func notFound(id ID) error {
	return Errorf(NotFound, "There is no machine config %s.", quote(id.String()))
}

// load gives a config if the caller may see it. To anyone else it does not exist.
func load(ctx context.Context, r Reader, caller Caller, id ID) (*Config, error) {
	if !id.valid() || !caller.Can(Viewer, id.Namespace) {
		return nil, notFound(id)
	}
	configs, err := r.Configs(ctx, id)
	if err != nil {
		return nil, err
	}
	if configs[id] == nil {
		return nil, notFound(id)
	}
	return configs[id], nil
}
