package change

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/paddock/paddock/internal/fleet"

	"github.com/paddock/paddock/client/wire"
)

// startWave starts what may start of the current wave, and says what the rest is waiting for.
func (p *planner) startWave() {
	now, index := p.world.Now, p.currentWave()
	wave := p.Waves[index]
	switch {
	case now.Before(p.NotBefore):
		p.Wait = Wait{"Nothing starts before " + clock(p.NotBefore) + ".", wire.WaitsForTime, p.NotBefore}
		p.wakeAt(p.NotBefore)
		return
	case wave.Gated:
		p.set(wire.ChangePaused, Wait{Message: "Wave " + wave.Name + " has a manual gate. Resume the change to open it.", For: wire.WaitsForGate}, now)
		return
	}

	waiting, proved, busy := p.survey(index)
	underWay, room := p.Counts.UnderWay(), wave.MaxConcurrent
	if !proved {
		room = 1
	}
	var first Wait
	// A cluster's workers go before its etcd and control plane, also while they are blocked.
	workersDue := map[wire.ID]bool{}
	for _, step := range waiting {
		clusters := step.Clusters()
		behind := slices.ContainsFunc(clusters, func(id wire.ID) bool { return busy[id] || step.rank.control() && workersDue[id] })
		for _, id := range clusters {
			workersDue[id] = workersDue[id] || !step.rank.control()
		}
		// Until the wave is proved, a blocked step makes way only for another that risks no more.
		if step.Wait = (Wait{}); behind || !proved && step.rank != waiting[0].rank {
			continue
		}
		if p.goneStale(step.Step) {
			p.wakeAt(now)
			continue
		}
		if step.Wait = p.blocker(step.Step); step.For != "" {
			if p.wakeAt(step.Until); first.For == "" || !step.Until.IsZero() && step.Until.Before(first.Until) {
				first = step.Wait
			}
		} else if underWay < room {
			underWay++
			p.start(step.Step)
			for _, id := range clusters {
				busy[id] = true
			}
		}
	}
	switch {
	case underWay == 0:
		p.Wait = first
	case proved:
		p.Wait = Wait{Message: "Wave " + wave.Name + " is under way.", For: wire.WaitsForMachine}
	default:
		p.Wait = Wait{Message: "The first step of wave " + wave.Name + " runs alone.", For: wire.WaitsForMachine}
	}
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

// goneStale ends a step that would otherwise wait for ever for a pool that is no more. All else that
// makes a step stale is found by its write.
func (p *planner) goneStale(step *Step) bool {
	config := p.world.Configs[step.Config]
	if _, unseen := p.world.poolsOf(step); step.Resume != "" || len(unseen) == 0 || config.lags(unseen) {
		return false
	}
	step.end(wire.StepStale, "A pool that used the config has gone since. It was not written.", p.world.Now)
	return true
}

// blocker says what a step must wait for. It is zero if the step may start.
func (p *planner) blocker(step *Step) Wait {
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
	if p.BreakGlass != "" || step.Resume != "" {
		return Wait{}
	}
	rules := p.world.Rules.For(cluster.Namespace, cluster.Labels)
	if strictest := rules.strictest(); strictest != nil && strictest.approvals > p.seconds() {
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
	if p.Undoes == "" {
		return step.Resume != "" && pool.ConfigID() == step.Config
	}
	return slices.ContainsFunc(p.Steps, func(s Step) bool {
		return s.Config == pool.ConfigID() && s.State == wire.StepWaiting
	})
}

func (p *planner) start(step *Step) {
	now, resume := p.world.Now, step.Resume
	step.Resume, step.ClockAt, step.EndedAt, step.FailedBefore = "", now, time.Time{}, 0
	if resume == "" {
		step.State, step.StartedAt, step.Failure = wire.StepRolling, now, ""
		step.Wait = Wait{Message: awaitingMachines, For: wire.WaitsForMachine}
		p.Writes = append(p.Writes, step.Number)
		return
	}
	pools, _ := p.world.poolsOf(step)
	step.State, step.FailedBefore = resume, failedMachines(pools, step)
	step.Wait = Wait{Message: awaitingMachines, For: wire.WaitsForMachine}
	p.wakeAt(now)
}
