package machineconfig

import (
	"cmp"
	"context"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
)

// Service is the only way in for every entrance, so that validation, permission, policy, consent
// and audit cannot be skipped. Its refusals are *core.Error values.
type Service struct {
	store      Store
	surveyor   Surveyor
	upstream   Upstream
	rulebook   Rulebook
	fleet      Fleet
	drain      *core.Drain
	standing   func(*core.Resources) ([]Standing, error)
	gate       Gate
	consentTTL time.Duration
	// large has a place for each large write that may run at once.
	large chan struct{}
}

// Parts are what a Service is made of.
type Parts struct {
	Store    Store
	Surveyor Surveyor
	// Upstream is nil when no Rancher is configured.
	Upstream Upstream
	// Rulebook is nil when there are no policies, quotas or presets.
	Rulebook Rulebook
	// Fleet is nil when machines are not observed.
	Fleet Fleet
	// Standing, unless nil, gives the consents that a snapshot of the resources holds.
	Standing func(*core.Resources) ([]Standing, error)
	// Gate is nil when there are no rollout rules.
	Gate Gate
	// ConsentTTL defaults to DefaultConsentTTL.
	ConsentTTL time.Duration
	// Drain, unless nil, ends the waits.
	Drain *core.Drain
}

// NewService makes a Service.
func NewService(parts Parts) *Service {
	s := &Service{
		store: parts.Store, surveyor: parts.Surveyor, upstream: parts.Upstream, rulebook: parts.Rulebook, drain: cmp.Or(parts.Drain, core.NewDrain()),
		fleet: cmp.Or[Fleet](parts.Fleet, noFleet{}), standing: parts.Standing, gate: parts.Gate, consentTTL: cmp.Or(parts.ConsentTTL, DefaultConsentTTL),
		large: make(chan struct{}, 2),
	}
	if s.rulebook == nil {
		s.rulebook = func(*core.Resources, *drivers.Catalog) (Rules, error) { return noRules{}, nil }
	}
	if s.standing == nil {
		s.standing = func(*core.Resources) ([]Standing, error) { return nil, nil }
	}
	return s
}

// Options are what every write takes.
type Options struct {
	// DryRun stores nothing. It needs no consent, so that anyone may see what a write would replace.
	DryRun bool
	// Preview lets a viewer make that dry run. blind is set if one does.
	Preview, blind bool
	// Wait delays the answer until the state has settled, for at most this long.
	Wait time.Duration
	// WaitForMachines makes Wait last until the pools are past Rolling.
	WaitForMachines bool
	// AllowRollout consents to replacing the machines in the plan.
	AllowRollout bool
	// PlanDigest, unless empty, consents to the plan that has this digest, and refuses any other.
	PlanDigest string
	// StandingConsent is AllowRollout for a caller that sees no plan. It covers only what the write itself changes.
	StandingConsent bool
	// ConsentPools, unless empty, limits that consent to these pools, each written cluster/pool
	// or fleetNamespace/cluster/pool.
	ConsentPools []string
	// BreakGlass, unless empty, is an admin's reason to set the rollout rules aside.
	BreakGlass string
	// Override sets aside soft policies.
	Override bool
	// Force takes over other managers' fields in an apply patch or an apply.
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

func notFound(id wire.ID) error {
	return core.Errorf(wire.CodeNotFound, "There is no machine config %s.", core.Quote(id.String()))
}

// load gives a config if the caller may see it. To anyone else it does not exist.
func load(ctx context.Context, r Reader, caller core.Caller, id wire.ID) (*Config, error) {
	if !validID(id) || !caller.CanWithin(wire.RoleViewer, id.Namespace) {
		return nil, notFound(id)
	}
	configs, err := r.Configs(ctx, id)
	if err != nil {
		return nil, err
	}
	if configs[id] == nil || !configs[id].visibleTo(caller) {
		return nil, notFound(id)
	}
	return configs[id], nil
}
