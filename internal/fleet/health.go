package fleet

import (
	"cmp"
	"fmt"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// StallAfter is how long a roll may make no progress before it is Stalled.
const StallAfter = 30 * time.Minute

// Record is all that is stored of one pool.
type Record struct {
	Pool     *Pool
	Machines []wire.Machine
	Variants []Variant
}

// Judge is the whole of Paddock's judgement of a pool. before is its last verdict as it was made,
// or nil. Judging the same evidence again changes nothing, until the pool stalls.
func Judge(before *Pool, e *Evidence, now time.Time) Record {
	pool := &Pool{PoolID: e.ID, Shape: e.Shape}
	if before != nil && before.ClusterUID == e.Shape.ClusterUID {
		pool.Verdict = before.Verdict
	}
	pool.Serial = e.Serial
	if e.Driver != nil && e.Wanted != nil {
		pool.SignIn = e.Driver.SignIn(e.Wanted)
	}
	if e.Unseen.Reason != "" {
		pool.Counts, pool.Size, pool.Rendered = wire.MachineCounts{Desired: e.Shape.Quantity}, e.Shape.Quantity, false
		pool.conclude(wire.HealthUnknown, e.Unseen, now)
		return Record{Pool: pool}
	}

	s := survey(e, &pool.Verdict)
	s.follow(&pool.Verdict, now)
	health, cause := s.health(&pool.Verdict, now)
	pool.conclude(health, cause, now)
	pool.Memory.Announced = health
	pool.Memory.Unfinished = health != wire.HealthHealthy && (pool.Memory.Unfinished || !s.complete())
	pool.Rendered, pool.Size = s.rendered, s.size(health)
	pool.Image = e.Driver.ImageOf(e.Driver.Mask(e.Wanted, false))
	return Record{pool, s.machines(), s.variants()}
}

func (v *Verdict) conclude(health wire.Health, cause Cause, now time.Time) {
	if v.Health != health {
		v.Since = now
	}
	v.Health, v.Reason, v.Message = health, cause.Reason, cause.Message
}

// health gives the first that applies.
func (s *standing) health(v *Verdict, now time.Time) (wire.Health, Cause) {
	switch undeletable := s.undeletable(); {
	case s.Blocked.Reason != "":
		return wire.HealthBlocked, s.Blocked
	case s.paused() && s.first(func(m *member) bool { return m.outdated() && !m.deleting() }) != nil:
		return wire.HealthBlocked, Cause{wire.ReasonPaused, fmt.Sprintf(
			"The pool is paused, with %s still to replace. Unpause it in the cluster's spec.", core.Count(v.Counts.Outdated, "machine"))}
	case v.Memory.Refusing:
		return wire.HealthFailing, Cause{wire.ReasonCreateFailed, core.Count(v.Counts.Failed, "new machine") + " failed: " + v.Roll.Failures[0].Message}
	case undeletable != nil:
		return wire.HealthFailing, Cause{wire.ReasonDeleteFailed, "Machine " + undeletable.Machine + " cannot be deleted: " + s.suspecting(undeletable.Failure).Message}
	}

	sick := s.first(func(m *member) bool { return !m.ready() })
	// Updated is about the whole cluster, so it counts only after this pool's own machines have changed.
	configuring := s.Updating && v.Memory.Unfinished && !s.Shape.WorkersOnly() && sick == nil
	switch {
	case s.complete() && sick != nil:
		return wire.HealthDegraded, Cause{wire.ReasonUnhealthy, fmt.Sprintf(
			"%d of %d machines are ready. Machine %s is unhealthy%s", v.Counts.Ready, s.desired, sick.Name, because(sick.Message))}
	case s.complete() && !configuring:
		return wire.HealthHealthy, Cause{Reason: wire.ReasonFinished}
	case now.Sub(v.Roll.ProgressAt) >= StallAfter:
		return wire.HealthStalled, Cause{wire.ReasonNoProgress, "No progress for 30 minutes. " + s.awaited()}
	}
	return wire.HealthRolling, s.rolling(v.Counts)
}

func (s *standing) rolling(counts wire.MachineCounts) Cause {
	switch {
	case s.Shape.Removed:
		return Cause{wire.ReasonRemoving, "The cluster no longer has this pool. " + s.awaited()}
	case !s.rendered:
		return Cause{wire.ReasonAwaitingRender, s.awaited()}
	case s.held && counts.Outdated > 0:
		return Cause{wire.ReasonCanaryHeld, s.awaited()}
	case s.complete():
		return Cause{wire.ReasonConfiguring, s.awaited()}
	case counts.Outdated > 0:
		return Cause{wire.ReasonReplacing, fmt.Sprintf("%d of %d machines are up to date. %s", counts.UpToDate, s.desired, s.awaited())}
	default:
		return Cause{wire.ReasonScaling, fmt.Sprintf("%d of %d machines have joined. %s", counts.UpToDate, s.desired, s.awaited())}
	}
}

// awaited says what an unfinished pool waits for.
func (s *standing) awaited() string {
	switch {
	case s.Shape.Removed:
	case s.Deployment == nil && !s.rendered:
		return "Waiting for Rancher to take up the new pool."
	case !s.rendered:
		return awaitingRender
	case s.complete():
		return "The machines have joined. Waiting for Rancher to finish updating the cluster."
	}
	if m := s.first(func(m *member) bool { return !m.joined() && !m.deleting() && !m.outdated() }); m != nil {
		if m.Created {
			return "Waiting for machine " + m.Name + ", whose VM exists, to join the cluster" + because(m.Message)
		}
		return "Waiting for the cloud to create machine " + m.Name + because(m.Message)
	}
	if m := s.longestDeleting(); m != nil {
		return "Waiting for machine " + m.Name + " to be deleted" + because(m.Message)
	}
	if m := s.first(func(m *member) bool { return m.joined() && !m.ready() }); m != nil {
		return "Waiting for machine " + m.Name + ", which had joined, to be healthy again" + because(m.Message)
	}
	if s.held {
		return "A change has paused the pool, to watch its first new machine beside the old ones. If no change is under way here, unpause it in the cluster's spec."
	}
	if m := s.first((*member).outdated); m != nil {
		return "Waiting for Cluster API to replace machine " + m.Name + "."
	}
	return "Waiting for Cluster API to bring the pool to " + core.Count(s.desired, "machine") + "."
}

// because ends a sentence with someone else's words, if there are any.
func because(words string) string {
	if words == "" {
		return "."
	}
	return ": " + words
}

// size follows the machines that exist only where Cluster API cannot bring them to the number that it
// aims at. Counting during a roll would give another number, and so another plan, with every machine.
func (s *standing) size(health wire.Health) int {
	if health != wire.HealthBlocked {
		return s.desired
	}
	moving := s.first(func(m *member) bool { return !m.joined() || m.deleting() || m.Template != s.members[0].Template })
	if moving != nil && s.Deployment != nil {
		return s.Deployment.Replicas
	}
	return len(s.members)
}

var eventByHealth = map[wire.Health]wire.EventType{
	wire.HealthRolling: wire.EventPoolRolling, wire.HealthHealthy: wire.EventPoolHealthy, wire.HealthFailing: wire.EventPoolFailing,
	wire.HealthStalled: wire.EventPoolStalled, wire.HealthDegraded: wire.EventPoolDegraded, wire.HealthBlocked: wire.EventPoolBlocked,
}

// EventOf gives the event of a new verdict, or nil. A gap in which health was Unknown is no change, and
// a pool that is Healthy when it is first seen is no news.
func EventOf(before, pool *Pool, now time.Time) *wire.Event {
	announced := wire.HealthHealthy
	if before != nil && before.ClusterUID == pool.ClusterUID {
		announced = cmp.Or(before.Memory.Announced, announced)
	}
	if pool.Health == announced || pool.Health == wire.HealthUnknown {
		return nil
	}
	event := core.NewEvent(eventByHealth[pool.Health], wire.Actor{Name: "paddock", Entrance: "observer"}, pool.Config, now)
	event.FleetNamespace, event.Team, event.Cluster, event.Pool = pool.FleetNamespace, pool.Place().Team, pool.Cluster, pool.Pool
	event.Health, event.Message, event.Machines = pool.Health, pool.Message, new(pool.Counts)
	event.MachineConfigRef = &wire.ConfigRef{APIVersion: wire.APIVersion, Kind: pool.ConfigKind, Name: pool.Config}
	return event
}
