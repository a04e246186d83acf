package change

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/fleet"
	"github.com/paddock/paddock/internal/rancher"
	mc "github.com/paddock/paddock/machineconfig"
)

// A check is taken away by lying to the leader about the fact that it goes by. The judge sees the truth.
func TestTheModelCatchesEachCheckThatIsRemoved(t *testing.T) {
	t.Parallel()
	change := func(lie func(*Change)) lies { return lies{change: lie} }
	recast := func(from, to wire.ChangeState) func(*Change) {
		return func(c *Change) {
			if c.State == from {
				c.State = to
			}
		}
	}
	eachWave := func(lie func(*Wave)) lies {
		return change(func(c *Change) {
			for i := range c.Waves {
				lie(&c.Waves[i])
			}
		})
	}
	unhalted := func(lie func(*Step)) lies {
		return lies{change: recast(wire.ChangeHalted, wire.ChangeRunning), step: lie}
	}
	for _, c := range []struct {
		removed string
		want    error
		lies    lies
	}{
		{"a proposal waits for its approval", errUnapproved, change(recast(wire.ChangeProposed, wire.ChangeRunning))},
		{"a step counts its approvals again", errUnapproved, change(func(c *Change) { c.Approvals = []wire.Approval{{By: "x"}, {By: "y"}} })},
		{"the proposer is no second person", errUnapproved, change(func(c *Change) { c.Proposer.Name = "nobody" })},
		{"a pause holds", errUnapproved, change(recast(wire.ChangePaused, wire.ChangeRunning))},
		{"a cancel holds", errUnapproved, change(recast(wire.ChangeCancelled, wire.ChangeRunning))},
		{"a manual gate holds", errUnapproved, eachWave(func(wave *Wave) { wave.Gated = false })},
		{"windows and freezes hold", errOutOfHours, lies{noRules: true}},
		{"notBefore holds", errOutOfHours, change(func(c *Change) { c.NotBefore = time.Time{} })},
		{"a cluster has one step over all changes", errSameCluster, lies{noOthers: true}},
		{"maxConcurrent holds", errTooMany, eachWave(func(wave *Wave) { wave.MaxConcurrent = 100 })},
		{"the canary runs alone", errTooMany, lies{step: func(step *Step) { step.Proved = true }}},
		{"waves go in order", errOutOfOrder, lies{step: func(step *Step) { step.Wave = 0 }, change: func(c *Change) { c.Waves[0].MaxConcurrent = 1 }}},
		{"a failure halts", errAfterFailure, unhalted(func(step *Step) {
			if step.needsDecision() {
				step.State = wire.StepSkipped
			}
		})},
		{"a step's record says that it was written", errTwice, unhalted(func(step *Step) {
			if step.State == wire.StepUndone {
				step.State = wire.StepWaiting
			}
		})},
		{"an undo goes by what Rancher held, drift included", errInexactUndo, lies{edit: func(edit *mc.Edit, _ *mc.Config) {
			if image := mc.FieldPath("image"); strings.HasPrefix(edit.Set[image].String(), "by-hand") {
				edit.Set[image] = drivers.Text("old")
			}
		}}},
		{"a pool that surges goes first", errMachineLost, lies{pool: func(pool *fleet.Pool) { pool.MaxUnavailable = 0 }}},
		{"a wave that has lost its canary asks", errMachineLost, eachWave(func(wave *Wave) { wave.Risky = true })},
		{"the pools are those that were approved", errNotAsPlanned, lies{edit: func(edit *mc.Edit, config *mc.Config) { edit.Pools = config.Observed.Pools }}},
		{"the soak is waited for", errUnproved, change(func(c *Change) { c.Strategy.Soak = 0 })},
		{"a held canary is soaked", errCanaryCost, change(func(c *Change) { c.Strategy.Soak = min(c.Strategy.Soak, time.Second) })},
		{"a pause waits for the first new machine", errEarlyPause, lies{pool: func(pool *fleet.Pool) { pool.Rendered, pool.Counts.Starting = true, 1 }}},
		{"a pause is lifted", errPauseLeft, lies{entry: func(entry *rancher.LivePool) { entry.PausedBy = "" }}},
		{"someone else's pause is left alone", errOthersPause, lies{entry: func(entry *rancher.LivePool) { entry.Paused = entry.PausedBy != "" }}},
		{"no clock runs out of sight", errUnproved, lies{pool: func(pool *fleet.Pool) {
			if pool.Health == wire.HealthUnknown {
				pool.Health = wire.HealthHealthy
			}
		}}},
	} {
		seed, play := 0, (*model).play
		if errors.Is(c.want, errPauseLeft) { // which shows only at the end
			play = (*model).run
		}
		for ; seed < 10*modelSeeds && !errors.Is(play(newModel(t, seed, c.lies)), c.want); seed++ {
		}
		if t.Logf("%s: seed %d", c.removed, seed); seed == 10*modelSeeds {
			t.Errorf("the model passes without the check that %s", c.removed)
		}
	}
}
