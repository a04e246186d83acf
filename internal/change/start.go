package change

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/fleet"
)

// startWave starts what may start of the current wave, and says what the rest is waiting for.
func (p *planner) startWave() {
	now, index := p.world.Now, p.currentWave()
	wave := p.Waves[index]
	waiting, proved, busy := p.survey(index)
	switch {
	case now.Before(p.NotBefore):
		p.Wait = Wait{"Nothing starts before " + wordedTime(p.NotBefore) + ".", wire.WaitsForTime, p.NotBefore}
		p.wakeAt(p.NotBefore)
		return
	case wave.Gated:
		p.set(wire.ChangePaused, Wait{Message: "Wave " + wave.Name + " has a manual gate. Resume the change to open it.", For: wire.WaitsForGate}, now)
		return
	case p.dropStale(waiting):
		p.wakeAt(now)
		return
	case !proved && !wave.Risky && p.Counts.UnderWay() == 0 && !waiting[0].Written && safest(waiting).losesFirst():
		// The pool that was to go first has gone stale, been skipped or been changed since the approval.
		p.set(wire.ChangePaused, Wait{For: wire.WaitsForGate, Message: "Wave " + wave.Name +
			" has no pool left that surges, so its first step loses machines before any new one is proved. Resume the change to accept that."}, now)
		return
	}

	room := wave.MaxConcurrent
	if !proved {
		room = 1
	}
	first := p.startSome(waiting, proved, busy, room-p.Counts.UnderWay())
	p.recount()
	switch {
	case p.Counts.UnderWay() == 0:
		p.Wait = first
	case proved:
		p.Wait = Wait{Message: "Wave " + wave.Name + " is under way.", For: wire.WaitsForMachine}
	default:
		p.Wait = Wait{Message: "The first step of wave " + wave.Name + " runs alone.", For: wire.WaitsForMachine}
	}
}

// startSome starts up to room of the waiting steps. It gives the wait that ends first, or else the first step's.
func (p *planner) startSome(waiting []ranked, proved bool, busy map[wire.ID]bool, room int) (first Wait) {
	// A cluster's workers go before its etcd and control plane, also while they are blocked.
	workersDue, least := map[wire.ID]bool{}, safest(waiting)
	for _, step := range waiting {
		clusters := step.Clusters()
		behind := slices.ContainsFunc(clusters, func(id wire.ID) bool { return busy[id] || step.rank.control() && workersDue[id] })
		for _, id := range clusters {
			workersDue[id] = workersDue[id] || !step.rank.control()
		}
		// Until the wave is proved, a blocked step makes way only for another that risks no more.
		step.Wait = Wait{}
		if behind || !proved && !step.Written && step.rank > least {
			continue
		}
		step.Wait = p.blocker(step.Step)
		if step.For != "" {
			p.wakeAt(step.Until)
			if first.For == "" || sooner(step.Until, first.Until) {
				first = step.Wait
			}
		} else if room > 0 {
			if !proved && !step.Written && step.rank == heldWorkers {
				step.Canary = canaryDue
			}
			p.start(step.Step)
			// A quota counts only what is committed, so each new config or pool has a commit of its own.
			room--
			if step.Action == wire.ActionCreate || step.Pool != nil {
				room = 0
				p.wakeAt(p.world.Now)
			}
			for _, id := range clusters {
				busy[id] = true
			}
		}
	}
	return first
}

// survey gives a wave's waiting steps in order, whether it needs no more canary, and where the change has a step under way.
func (p *planner) survey(wave int) (waiting []ranked, proved bool, busy map[wire.ID]bool) {
	var steps []*Step
	busy, rolls := map[wire.ID]bool{}, false
	for i := range p.Steps {
		step := &p.Steps[i]
		if step.State.UnderWay() {
			for _, id := range step.Clusters() {
				busy[id] = true
			}
		}
		if step.Wave != wave {
			continue
		}
		proved, rolls = proved || step.Proved, rolls || len(step.Pools) > 0
		if step.State == wire.StepWaiting {
			steps = append(steps, step)
		}
	}
	return p.world.inOrder(steps), proved || !rolls, busy
}

// dropStale ends the steps that would otherwise wait for ever for a pool that is no more, and reports
// whether there were any. All else that makes a step stale is found by its write.
func (p *planner) dropStale(waiting []ranked) (dropped bool) {
	for _, step := range waiting {
		if _, unseen := p.world.poolsOf(step.Step); !step.Written && step.Pool == nil && len(unseen) > 0 && !p.world.Configs[step.Config].lags(unseen) {
			step.end(wire.StepStale, "A pool that used the config has gone since. It was not written.", p.world.Now)
			dropped = true
		}
	}
	return dropped
}

// blocker says what a step must wait for. It is zero if the step may start.
func (p *planner) blocker(step *Step) Wait {
	if step.Pool != nil {
		return p.poolBlocker(step)
	}
	if step.Errand != "" {
		return Wait{Message: "The pause of its last turn is being lifted.", For: wire.WaitsForMachine}
	}
	config := p.world.Configs[step.Config]
	_, unseen := p.world.poolsOf(step)
	switch {
	case config.lags(unseen):
		return Wait{Message: "Paddock has yet to see pool " + unseen[0].Pool + " of cluster " + unseen[0].Cluster + ".", For: wire.WaitsForSight}
	case len(step.Pools) == 0 && p.world.Away:
		return Wait{Message: "Rancher does not answer.", For: wire.WaitsForSight}
	}
	for _, id := range step.Clusters() {
		if cluster := p.world.Clusters[id]; cluster != nil {
			if wait := cmp.Or(p.barredByRules(step, cluster), p.barredByCluster(step, cluster)); wait.For != "" {
				return wait
			}
		}
	}
	if config.State == wire.StateSuspended {
		return Wait{Message: step.Config.String() + " is suspended.", For: wire.WaitsForResume}
	}
	return Wait{}
}

// barredByRules lets through a step that has been written, which then runs to its end.
func (p *planner) barredByRules(step *Step, cluster *fleet.Cluster) Wait {
	if p.BreakGlass != "" || step.Written {
		return Wait{}
	}
	rules := p.world.Rules.For(cluster.Namespace, cluster.Labels)
	if strictest := rules.strictest(); strictest != nil && strictest.approvals > p.approvalsByOthers() {
		return Wait{Message: strictest.asksApproval(), For: wire.WaitsForApproval}
	}
	if closed := rules.closedBy(p.world.Now); closed != nil {
		opens := rules.nextOpening(p.world.Now)
		return Wait{closed.saysClosed(p.world.Now, opens), wire.WaitsForWindow, opens}
	}
	return Wait{}
}

func (p *planner) barredByCluster(step *Step, cluster *fleet.Cluster) Wait {
	if other := p.world.Busy[wire.ID{Namespace: cluster.Namespace, Name: cluster.Name}]; other != "" {
		return Wait{Message: "Another change has a step under way in cluster " + cluster.Name + ".", For: wire.WaitsForCluster}
	}
	for _, pool := range cluster.Pools {
		switch {
		case pool.Health == wire.HealthUnknown:
			return Wait{Message: "The health of " + describe(pool) + " is Unknown. " + pool.Message, For: wire.WaitsForSight}
		case pool.Health != wire.HealthHealthy && !p.mends(step, pool):
			return Wait{Message: fmt.Sprintf("Waiting for %s, which is %s.", describe(pool), pool.Health), For: wire.WaitsForHealth}
		}
	}
	return Wait{}
}

// mends reports whether the step may start although the pool is unwell, since that is what the step is for.
func (p *planner) mends(step *Step, pool *fleet.Pool) bool {
	if step.Pool != nil && pool.Pool == step.Pool.Pool && (step.Written || !step.Pool.grows()) {
		return true
	}
	if p.Undoes == "" {
		return step.Written && pool.ConfigID() == step.Config
	}
	return slices.ContainsFunc(p.Steps, func(s Step) bool {
		return s.Config == pool.ConfigID() && s.State == wire.StepWaiting
	})
}

func (p *planner) start(step *Step) {
	now := p.world.Now
	step.State, step.Wait = wire.StepRolling, Wait{Message: awaitingMachines, For: wire.WaitsForMachine}
	step.ClockAt, step.Failure, step.FailedBefore = now, "", 0
	if !step.Written {
		step.StartedAt = now
		p.write(step)
		return
	}
	pools, _ := p.world.poolsOf(step)
	step.FailedBefore = failedMachines(pools, step)
	p.wakeAt(now)
}
