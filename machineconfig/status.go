package machineconfig

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// Unseen reports whether a caller has asked for something that the reconciler has yet to look at.
func (c *Config) Unseen() bool { return c.Observed.Serial < c.Serial }

// State gives the config's state.
func (c *Config) State() wire.State { return c.standing().State }

// Message explains the state.
func (c *Config) Message() string { return c.standing().Message }

// standing gives the state with the reason and message that explain it.
func (c *Config) standing() Obstacle {
	unsynced := c.unsynced()
	switch {
	case c.Removal != nil && c.Spec.Suspended():
		return Obstacle{wire.StateDeleting, wire.ReasonSuspended, "Nothing is removed while the config is suspended. Resume it."}
	case c.Removal != nil:
		return Obstacle{wire.StateDeleting, unsynced.Reason, unsynced.Message}
	case c.Spec.Suspended() && unsynced != nil && unsynced.Reason == wire.ReasonGone:
		return Obstacle{wire.StateSuspended, unsynced.Reason, unsynced.Message}
	case c.Spec.Suspended():
		return Obstacle{wire.StateSuspended, wire.ReasonSuspended, "Nothing is written to Rancher until the config is resumed."}
	case unsynced != nil:
		return *unsynced
	case len(c.Observed.Drift) > 0:
		return Obstacle{wire.StateDrifted, wire.ReasonDrifted, c.driftMessage()}
	default:
		return Obstacle{wire.StateReady, wire.ReasonSynced, ""}
	}
}

// unsynced says why Rancher does not hold what was asked for, or gives nil if it does.
func (c *Config) unsynced() *Obstacle {
	obstacle := c.Observed.Obstacle
	// A new request may lift a hold or a refusal, but whatever kept Rancher away still does.
	if obstacle != nil && (!c.Unseen() || obstacle.State == wire.StatePending) {
		return obstacle
	}
	if c.Unseen() || len(c.Due) > 0 || !c.Observed.Exists() || c.Removal != nil {
		return &Obstacle{wire.StatePending, wire.ReasonQueued, "Accepted, and waiting for Rancher to answer."}
	}
	if dropped := c.Dropped(); len(dropped) > 0 {
		return &Obstacle{wire.StateFailed, wire.ReasonValueDropped, fmt.Sprintf(
			"Rancher did not keep the value of %s. Unset it, or upgrade the node driver and sync.", strings.Join(dropped, ", "))}
	}
	return nil
}

func (c *Config) driftMessage() string {
	fields := strings.Join(slices.Sorted(maps.Keys(c.Observed.Drift)), ", ")
	if c.Observed.Rewound {
		return "Rancher holds later values of " + fields + " than this database, which seems to come from a backup. Accept the drift, or roll out."
	}
	return "Changed in Rancher: " + fields + ". Roll out to restore the values, or accept the drift."
}

const conditionInUse = "InUse"

// refreshConditions derives the conditions, keeping the time of each whose status stands.
func (c *Config) refreshConditions(now time.Time) {
	standing := c.standing()
	ready := condition("Ready", standing.State == wire.StateReady, standing.Reason, standing.Message)
	synced := condition("Synced", true, "Synced", "")
	if obstacle := c.unsynced(); obstacle != nil {
		synced = condition("Synced", false, obstacle.Reason, obstacle.Message)
	}
	drifted := condition("Drifted", false, "NoDrift", "")
	if len(c.Observed.Drift) > 0 {
		drifted = condition("Drifted", true, "ChangedInRancher", c.driftMessage())
	}
	inUse := condition(conditionInUse, false, "NoPools", "")
	if pools := c.Observed.Pools; len(pools) > 0 {
		inUse = condition(conditionInUse, true, "UsedByPools", "Used by "+DescribePools(pools)+".")
	}

	conditions := []wire.Condition{ready, synced, drifted, inUse}
	for i := range conditions {
		conditions[i].LastTransitionTime = now
		for _, before := range c.Conditions {
			if before.Type == conditions[i].Type && before.Status == conditions[i].Status {
				conditions[i].LastTransitionTime = before.LastTransitionTime
			}
		}
	}
	c.Conditions = conditions
}

func condition(kind string, holds bool, reason, message string) wire.Condition {
	status := "False"
	if holds {
		status = "True"
	}
	return wire.Condition{Type: kind, Status: status, Reason: reason, Message: message}
}

// DescribePools words pools for a message: "pool workers of cluster prod (12 machines)".
func DescribePools(pools []Pool) string { return describeUses(poolUses(pools)) }

func describeUses(pools []wire.PoolUse) string {
	parts := make([]string, len(pools))
	for i, pool := range pools {
		parts[i] = fmt.Sprintf("pool %s of cluster %s (%s)", pool.Pool, pool.Cluster, core.Count(pool.Machines, "machine"))
	}
	return strings.Join(parts, ", ")
}
