package machineconfig

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// TopicPools lists the configs whose pools have changed. An id without a name stands for its whole namespace.
const TopicPools core.Topic = "pools"

// Fleet tells the Service how the machines behind its configs stand. It reads through r.
type Fleet interface {
	// PoolsOf gives the pools that were last seen to use each config.
	PoolsOf(ctx context.Context, r core.Reader, configs ...wire.ID) (map[wire.ID][]PoolState, error)
	// EtcdMembers counts the machines in a cluster's etcd pools.
	EtcdMembers(ctx context.Context, r core.Reader, namespace, cluster string) (int, error)
}

// PoolState is what the Service needs to know of a pool's machines.
type PoolState struct {
	Cluster, ClusterUID, Name string
	// Place is that of its cluster.
	Place core.Place

	Health  wire.Health
	Reason  wire.HealthReason
	Message string
	Since   time.Time
	Counts  wire.MachineCounts
	// Awaited means that the health is from before the config's last write.
	Awaited bool
	// Size is the number of machines that a roll replaces, as it was while the spec asked for Quantity.
	Size, Quantity int

	MaxUnavailable int
	Drains         bool
}

type noFleet struct{}

func (noFleet) PoolsOf(context.Context, core.Reader, ...wire.ID) (map[wire.ID][]PoolState, error) {
	return nil, nil
}
func (noFleet) EtcdMembers(context.Context, core.Reader, string, string) (int, error) { return 0, nil }

// stateOf gives false, and health Unknown, for a pool that has yet to be observed.
func stateOf(states []PoolState, use wire.PoolUse) (PoolState, bool) {
	if at := slices.IndexFunc(states, func(s PoolState) bool { return s.Cluster == use.Cluster && s.Name == use.Pool }); at >= 0 {
		return states[at], true
	}
	return PoolState{
		Cluster: use.Cluster, Name: use.Pool, Counts: wire.MachineCounts{Desired: use.Machines},
		Health: wire.HealthUnknown, Reason: wire.ReasonNotWatching, Message: "Paddock has yet to see its machines.",
	}, false
}

func (s PoolState) settled() bool {
	if s.Health == wire.HealthUnknown {
		return s.Reason == wire.ReasonNotAllowed // no wait would end otherwise
	}
	return !s.Awaited && s.Health != wire.HealthRolling
}

// sumUp gives the status of some pools, and when the worst of them became so.
func sumUp(uses []wire.PoolUse, states []PoolState) (*wire.MachinesStatus, time.Time) {
	status := &wire.MachinesStatus{Settled: true}
	var worst PoolState
	for i, use := range uses {
		state, _ := stateOf(states, use)
		if i == 0 || state.Health.WorseThan(worst.Health) || state.Health == wire.HealthHealthy && worst.Health == wire.HealthHealthy && state.Since.After(worst.Since) {
			worst = state
		}
		status.MachineCounts, status.Settled = status.Plus(state.Counts), status.Settled && state.settled()
	}
	if status.Health, status.Reason = worst.Health, worst.Reason; worst.Message != "" {
		status.Message = fmt.Sprintf("Pool %s of cluster %s: %s", worst.Name, worst.Cluster, worst.Message)
	}
	return status, worst.Since
}

// addMachines completes the views of configs that pools use. It must be called after the configs
// were read: a write and its pools' new health are one commit, so the pools are then no older.
func (s *Service) addMachines(ctx context.Context, caller core.Caller, views ...*wire.MachineConfig) error {
	views = slices.DeleteFunc(slices.Clone(views), func(view *wire.MachineConfig) bool { return len(view.Status.UsedBy) == 0 })
	if len(views) == 0 {
		return nil
	}
	ids := make([]wire.ID, len(views))
	for i, view := range views {
		ids[i] = view.ConfigID()
	}
	states, err := s.fleet.PoolsOf(ctx, s.store, ids...)
	for _, view := range views {
		visible := slices.DeleteFunc(slices.Clone(states[view.ConfigID()]), func(state PoolState) bool { return !caller.CanAt(wire.RoleViewer, state.Place) })
		machines, since := sumUp(view.Status.UsedBy, visible)
		healthy := condition(wire.ConditionMachinesHealthy, machines.Health == wire.HealthHealthy, string(machines.Health), machines.Message)
		if healthy.LastTransitionTime = cmp.Or(since, view.UpdatedAt); machines.Health == wire.HealthUnknown {
			healthy.Status = "Unknown"
		}
		others := slices.DeleteFunc(slices.Clone(view.Status.Conditions), func(c wire.Condition) bool { return c.Type == healthy.Type })
		view.Status.Machines, view.Status.Conditions = machines, append(others, healthy)
	}
	return err
}

// machinesPace keeps a busy fleet from making a wait read without pause.
const machinesPace = 50 * time.Millisecond

// awaitMachines returns once the pools of each view are past Rolling, or else when the time is up.
// It gives the configs that have pools.
func (s *Service) awaitMachines(ctx context.Context, views []*wire.MachineConfig, wait time.Duration) (ids []wire.ID) {
	uses := map[wire.ID][]wire.PoolUse{}
	for _, view := range views {
		if len(view.Status.UsedBy) > 0 {
			ids, uses[view.ConfigID()] = append(ids, view.ConfigID()), view.Status.UsedBy
		}
	}
	s.awaitEach(ctx, TopicPools, ids, wait, func(ids []wire.ID) ([]wire.ID, error) {
		time.Sleep(machinesPace)
		states, err := s.fleet.PoolsOf(ctx, s.store, ids...)
		return slices.DeleteFunc(slices.Clone(ids), func(id wire.ID) bool { status, _ := sumUp(uses[id], states[id]); return !status.Settled }), err
	})
	return ids
}
