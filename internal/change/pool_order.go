package change

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/bind"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/machineconfig"
)

// OrderKey is the member that makes a request for a config an order for a pool of it too.
const OrderKey = "pool"

type order struct {
	// Pool has neither a config nor a namespace: those are the new config's.
	Pool wire.PoolRequest `json:"pool"`
}

// Ordered is the answer to an Order. In a dry run the config has no name yet, and the change no id.
type Ordered struct {
	Config *wire.MachineConfig
	*Proposal
}

// Order makes a config and proposes its pool. Both are checked before either is stored, and a repeat with
// the same idempotency key finishes what a crash has left half done. The pool's faults point into /pool.
func (s *Service) Order(ctx context.Context, caller core.Caller, request *document.Node, options Options) (*Ordered, error) {
	order, err := bind.Read[order](document.NewMap().With([]string{OrderKey}, request.Get(OrderKey)))
	if err != nil {
		return nil, err
	}
	body := request.Without(OrderKey)
	create := machineconfig.Options{DryRun: true, Override: options.Override, IdempotencyKey: options.IdempotencyKey, KeepKey: options.KeepKey}
	if options.IdempotencyKey != "" {
		options.IdempotencyKey = s.store.Digest([]byte("pool " + options.IdempotencyKey))
	}
	from := source{identity: []any{"order", request}}
	key, err := from.key(caller, options)
	if err != nil {
		return nil, err
	}
	if first, err := replay(ctx, s.store, caller, key); first != nil || err != nil {
		return s.ordered(ctx, caller, first, err)
	}

	config, err := s.configs.Create(ctx, caller, body, create)
	if err != nil {
		return nil, err
	}
	trial := options
	trial.DryRun = true
	proposal, err := s.proposePool(ctx, caller, trial, from, order.Pool, config, unborn(config))
	switch {
	case err != nil || proposal.Existing:
		return s.ordered(ctx, caller, proposal, err)
	case options.DryRun:
		return &Ordered{config, proposal}, nil
	}

	create.DryRun = false
	if config, err = s.configs.Create(ctx, caller, body, create); err != nil {
		return nil, err
	}
	if proposal, err = s.proposePool(ctx, caller, options, from, order.Pool, config, nil); err != nil {
		refusal := *core.AsError(err)
		refusal.Detail = fmt.Sprintf("The config %s was made, but its pool was not proposed. %s", config.ID, refusal.Detail)
		return nil, &refusal
	}
	return &Ordered{config, proposal}, nil
}

// ordered gives the answer to an order that has been placed before.
func (s *Service) ordered(ctx context.Context, caller core.Caller, proposal *Proposal, err error) (*Ordered, error) {
	if err != nil {
		return nil, err
	}
	steps, err := s.store.Steps(ctx, proposal.ID)
	if err != nil {
		return nil, err
	}
	config, err := s.configs.Get(ctx, caller, steps[0].Config)
	return &Ordered{config, proposal}, err
}

// unborn gives as much of the record of a dry run's config as a new pool is checked against.
func unborn(view *wire.MachineConfig) *machineconfig.Config {
	config := &machineconfig.Config{ID: view.ConfigID(), Driver: view.Driver, Spec: machineconfig.Spec{}}
	for key, value := range view.Labels {
		config.Spec[machineconfig.LabelPath(key)] = wire.Text(value)
	}
	return config
}

func (s *Service) proposePool(ctx context.Context, caller core.Caller, options Options, from source, pool wire.PoolRequest, config *wire.MachineConfig, unborn *machineconfig.Config) (*Proposal, error) {
	var found faults
	if pool.Config != "" || pool.FleetNamespace != "" || pool.Remove {
		found.add("/pools/0", wire.CodeConflictingFields, "pool takes cluster, pool, machines, labels and taints. Its config is the new one.")
		return nil, atPool(found.err())
	}
	pool.FleetNamespace, pool.Config = config.FleetNamespace, config.Name
	if readPools([]wire.PoolRequest{pool}, &found); len(found) > 0 {
		return nil, atPool(found.err())
	}
	from.change = Change{Title: core.Clip(fmt.Sprintf("Add pool %s to %s", pool.Pool, pool.Cluster), maxTitle), Strategy: readStrategy(wire.Strategy{}, &found)}
	from.draft = func(ctx context.Context, world World) (*drafted, error) {
		return s.draftPools(ctx, caller, []poolWish{{PoolRequest: pool, unborn: unborn}}, world)
	}
	proposal, err := s.propose(ctx, caller, options, from)
	return proposal, atPool(err)
}

func atPool(err error) error {
	refusal, ok := errors.AsType[*core.Error](err)
	if !ok {
		return err
	}
	moved := *refusal
	moved.Faults = slices.Clone(refusal.Faults)
	for i, fault := range moved.Faults {
		moved.Faults[i].Pointer = "/pool" + strings.TrimPrefix(strings.TrimPrefix(fault.Pointer, "/pools"), "/0")
	}
	return &moved
}
