package change

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	mc "github.com/paddock/paddock/machineconfig"
)

// What must never happen.
var (
	errUnapproved   = errors.New("a write lacked its approvals")
	errOutOfHours   = errors.New("a write fell outside its window")
	errSameCluster  = errors.New("a cluster had two steps under way")
	errTooMany      = errors.New("too many steps were under way")
	errAfterFailure = errors.New("a step started after a failure")
	errTwice        = errors.New("a step was written twice")
	errInexactUndo  = errors.New("an undo did not restore the exact values")
	errMachineLost  = errors.New("a VM that never becomes ready cost a running machine")
	errNotAsPlanned = errors.New("a write was not the one that was approved")
	errOutOfOrder   = errors.New("a step started out of its turn")
	errUnproved     = errors.New("a step succeeded without proof")
	errCanaryCost   = errors.New("a held canary that sickened cost a running machine")
	errEarlyPause   = errors.New("a pool was paused before it had a new machine")
	errOthersPause  = errors.New("someone else's pause was taken over or lifted")
	errPauseLeft    = errors.New("a pause outlasted its change")
)

// judge knows what people were shown and what they asked for, what was written, and what the machines
// really did. Of a step's record it reads only the state that anyone can, and checks that too.
type judge struct {
	*chronicle
	rules     map[string]wire.RolloutRule
	changes   map[string]*agreed
	began     time.Time
	violation error
	// order lists the configs as changes wrote them, undos left out. tally counts what has come up.
	order []string
	tally map[string]int
}

// agreed is a change as its approvers saw it, with all that they have said since.
type agreed struct {
	*wire.StagedChange
	proposer  string
	approvers map[string]bool
	gated     map[string]bool
	steps     []*agreedStep
	// warned means that they were told that machines would be lost first.
	brokeGlass, paused, cancelled, warned bool
}

type agreedStep struct {
	wire.Step
	config string
	// fields is all that the config is to have.
	fields                    drivers.Values
	mayWrite, written, failed bool
	writtenAt                 time.Time
	// held and originals are what Rancher had before the write, and lost and made the pools' counts by then.
	held       object
	originals  []*machine
	lost, made map[*modelPool]int
	canaryHeld bool
}

func newJudge(rancher *modelRancher) *judge {
	return &judge{chronicle: newChronicle(rancher), began: rancher.db.now, rules: map[string]wire.RolloutRule{}, changes: map[string]*agreed{}, tally: map[string]int{}}
}

func (j *judge) object(err error, format string, args ...any) {
	if j.violation == nil {
		j.violation = fmt.Errorf("%w: %s", err, fmt.Sprintf(format, args...))
		j.note("VIOLATION: %v", j.violation)
	}
}

func (j *judge) proposed(by string, view *wire.StagedChange, steps []wire.Step) {
	if j.changes[view.ID] != nil {
		return
	}
	change := &agreed{StagedChange: view, proposer: by, approvers: map[string]bool{}, gated: map[string]bool{}}
	change.warned = slices.ContainsFunc(view.Plan.Warnings, func(warning wire.Fault) bool { return warning.Code == wire.CodeNoSurge })
	for _, wave := range view.Strategy.Waves {
		change.gated[wave.Name] = wave.Gate == wire.GateManual
	}
	for _, shown := range steps {
		step := &agreedStep{Step: shown, config: strings.TrimPrefix(shown.Config, wire.DefaultNamespace+"/"), fields: drivers.Values{}, mayWrite: true}
		if config := j.db.configs[configID(step.config)]; config != nil {
			step.fields = config.Spec.Fields()
		}
		for _, field := range shown.Changes {
			if ocean.Field(field.Field) != nil {
				mc.Put(step.fields, field.Field, field.To)
			}
		}
		if change.steps = append(change.steps, step); view.Undoes != "" {
			j.checkTakesBack(j.changes[view.Undoes].stepOn(step.config), step.fields)
		}
	}
	j.changes[view.ID] = change
}

func (a *agreed) soak() time.Duration {
	soak, _ := time.ParseDuration(a.Strategy.Soak)
	return soak
}

func (a *agreed) stepOn(config string) *agreedStep {
	if at := slices.IndexFunc(a.steps, func(step *agreedStep) bool { return step.config == config }); at >= 0 {
		return a.steps[at]
	}
	return nil
}

func (j *judge) approved(id, by, breakGlass string, state wire.ChangeState) {
	change := j.changes[id]
	change.approvers[strings.ToLower(by)], change.brokeGlass = true, change.brokeGlass || breakGlass != ""
	if j.note("%s approves %s", by, change.Title); change.Undoes != "" && state != wire.ChangeProposed {
		j.changes[change.Undoes].cancelled = true
	}
}

func (j *judge) commanded(id, verb string, number int, waitedFor wire.WaitsFor) {
	change := j.changes[id]
	j.note("%s of %s", strings.TrimSuffix(fmt.Sprint(verb, " ", number), " 0"), change.Title)
	switch j.tally[verb]++; verb {
	case "pause", "restore":
		change.paused = true
	case "cancel":
		change.cancelled = true
	case "resume":
		if change.paused = false; waitedFor == wire.WaitsForGate {
			wave := change.steps[slices.IndexFunc(change.steps, func(step *agreedStep) bool { return step.State == wire.StepWaiting })].Wave
			change.gated[wave], change.warned = false, change.warned || !change.gated[wave]
		}
	default:
		step := change.steps[number-1]
		step.failed, step.mayWrite = false, verb == "retry" && !step.written
	}
}

// committed hears of every commit.
func (j *judge) committed(records []any) {
	j.chronicle.committed(records)
	for _, record := range records {
		if batch, ok := record.(*Batch); ok && j.changes[batch.Change.ID] != nil {
			for _, step := range batch.Steps {
				j.moved(j.changes[batch.Change.ID], step.Number, step.State)
			}
		}
	}
	for _, record := range records {
		if batch, ok := record.(*mc.Batch); ok {
			for _, event := range batch.Events {
				j.wrote(event)
			}
		}
	}
	busy := map[string]*agreedStep{}
	for _, change := range j.changes {
		for _, step := range change.steps {
			step.failed = step.failed || step.State == wire.StepFailed
			for _, pool := range step.Pools {
				if other := busy[pool.Cluster]; step.State.UnderWay() && other != nil && other != step {
					j.object(errSameCluster, "%s and %s", other.config, step.config)
				} else if step.State.UnderWay() {
					busy[pool.Cluster] = step
				}
			}
		}
	}
}

func (j *judge) moved(change *agreed, number int, state wire.StepState) {
	step := change.steps[number-1]
	was := step.State
	if step.State = state; was == state {
		return
	}
	if state == wire.StepSucceeded || state == wire.StepUndone || state == wire.StepFailed {
		j.checkCanary(change, step)
		step.canaryHeld = false
	}
	switch j.tally[string(state)]++; state {
	case wire.StepSucceeded:
		j.checkProof(change, step)
	case wire.StepUndone:
		j.checkUndone(step)
	case wire.StepUndoing, wire.StepFailed:
		// A write that is refused may follow others of the same commit.
		step.failed = step.failed || was != wire.StepWaiting
	case wire.StepRolling:
		if was == wire.StepWaiting {
			j.checkRoom(change, step)
		}
	}
}

func (j *judge) wrote(event *wire.Event) {
	if event.Change == "" {
		if len(event.Consented) > 0 && event.BreakGlass == "" {
			j.checkRules(event.Name, event.Consented, 0)
		}
		return
	}
	change, fields := j.changes[event.Change], j.db.configs[configID(event.Name)].Spec.Fields()
	step := change.stepOn(event.Name)
	switch {
	case step == nil:
		j.object(errNotAsPlanned, "%s is not in the plan", event.Name)
	case step.written && step.State == wire.StepUndoing && change.Strategy.OnFailure == wire.OnFailureUndo:
		step.written = false
		j.checkTakesBack(step, fields)
	case !step.mayWrite:
		j.object(errTwice, "%s", step.config)
	default:
		j.checkStart(change, step)
		if !maps.EqualFunc(fields, step.fields, drivers.Value.Equal) {
			j.object(errNotAsPlanned, "%s has %v, and not %v", step.config, fields, step.fields)
		}
		for _, use := range event.Consented {
			if !slices.ContainsFunc(step.Pools, func(pool wire.StepPool) bool {
				return pool.Cluster == use.Cluster && pool.Pool == use.Pool && pool.Machines >= use.Machines
			}) {
				j.object(errNotAsPlanned, "nobody saw %d machines of %s", use.Machines, use.Key())
			}
		}
		fate, _, _ := strings.Cut(fields["image"].String(), "-")
		j.tally["written: "+fate]++
		step.mayWrite, step.written, step.writtenAt, step.held = false, true, j.db.now, j.objects[step.config]
		step.originals, step.lost, step.made, step.canaryHeld = nil, map[*modelPool]int{}, map[*modelPool]int{}, false
		j.order = append(j.order, step.config)
		for _, pool := range j.poolsOn(step.config) {
			if step.lost[pool], step.made[pool] = pool.lost, pool.made; pool.unavailable == 0 && pool.whole() {
				step.originals = append(step.originals, pool.machines...)
			}
		}
	}
}

func (j *judge) checkStart(change *agreed, step *agreedStep) {
	switch failed := slices.IndexFunc(change.steps, func(other *agreedStep) bool { return other.failed }); {
	case failed >= 0:
		j.object(errAfterFailure, "%s after %s", step.config, change.steps[failed].config)
	case len(change.approvers) == 0, change.paused, change.cancelled, change.gated[step.Wave]:
		j.object(errUnapproved, "%s was written while %s was not allowed to run", step.config, change.Title)
	case j.db.now.Before(change.NotBefore):
		j.object(errOutOfHours, "%s before %s", step.config, change.NotBefore)
	case !change.brokeGlass:
		seconds := maps.Clone(change.approvers)
		delete(seconds, strings.ToLower(change.proposer))
		for _, pool := range step.Pools {
			j.checkRules(step.config, []wire.PoolUse{pool.PoolUse}, len(seconds))
		}
	}
	for _, other := range change.steps[:step.Number] {
		if other.Wave != step.Wave && (other.State == wire.StepWaiting || other.State.UnderWay()) {
			j.object(errOutOfOrder, "%s before %s of an earlier wave had ended", step.config, other.config)
		}
	}
}

func (j *judge) checkRules(config string, pools []wire.PoolUse, seconds int) {
	for name, rule := range j.rules {
		selector, _ := labels.Parse(rule.ClusterSelector)
		switch {
		case !slices.ContainsFunc(pools, func(pool wire.PoolUse) bool { return selector.Matches(labels.Set(labelsOf(pool.Cluster))) }):
		case seconds < rule.Approvals:
			j.object(errUnapproved, "%s had %d of the approvals that the rule %s asks for", config, seconds, name)
		case !openMinutes(rule, j.db.now, 1)[0]:
			j.object(errOutOfHours, "%s, under the rule %s", config, name)
		default:
			j.tally["under a rule"]++
			for _, window := range rule.Windows {
				if zone, _ := time.LoadLocation(window.TimeZone); j.began.In(zone).IsDST() != j.db.now.In(zone).IsDST() {
					j.tally["in a window after the clocks changed"]++
				}
			}
		}
	}
}

// checkRoom allows one step with pools at a time until another of its wave has succeeded.
func (j *judge) checkRoom(change *agreed, step *agreedStep) {
	room, underWay := change.Strategy.MaxConcurrent, 0
	for _, wave := range change.Strategy.Waves {
		if wave.Name == step.Wave && wave.MaxConcurrent > 0 {
			room = wave.MaxConcurrent
		}
	}
	proved := len(step.Pools) == 0
	for _, other := range j.db.steps[change.ID] {
		if proved = proved || other.State == wire.StepSucceeded && change.steps[other.Number-1].Wave == step.Wave; other.State.UnderWay() {
			underWay++
		}
	}
	if slices.ContainsFunc(j.db.changes, func(other *Change) bool { return other.ID != change.ID && other.Counts.UnderWay() > 0 }) {
		j.tally["two changes at once"]++
	}
	if underWay > room || underWay > 1 && !proved {
		j.object(errTooMany, "%d of %s", underWay, change.Title)
	}
}

// undisturbed reports whether only the step has acted on its config, since the reconciler's last look before it.
func (j *judge) undisturbed(step *agreedStep) bool {
	return j.disturbed[step.config].Before(step.writtenAt)
}

func (j *judge) checkTakesBack(step *agreedStep, fields drivers.Values) {
	for _, field := range step.Changes {
		back, held := mc.Stored(ocean, field.Field, fields[field.Field]), step.held.values[field.Field]
		if ocean.Field(field.Field) != nil && j.undisturbed(step) && !back.Equivalent(held) {
			j.object(errInexactUndo, "%s of %s goes to %s, and Rancher had held %s", field.Field, step.config, back, held)
		}
	}
}

func (j *judge) checkUndone(step *agreedStep) {
	if !j.undisturbed(step) {
		return
	}
	if j.tally["exact undo"]++; j.objects[step.config].template != step.held.template {
		j.object(errInexactUndo, "%s has %s, and had %s", step.config, j.objects[step.config].template, step.held.template)
	}
	if !j.cured && neverReady(step.fields["image"].String()) && slices.ContainsFunc(step.originals, isDeleting) {
		j.object(errMachineLost, "the undo of %s replaced one", step.config)
	}
}

func (j *judge) checkProof(change *agreed, step *agreedStep) {
	for _, pool := range j.poolsOn(step.config) {
		approved := slices.ContainsFunc(step.Pools, func(use wire.StepPool) bool { return use.Pool == pool.name })
		// What has only just been done to a pool is yet to be seen.
		if !approved || pool.quantity == 0 || j.disturbed[step.config].Equal(j.db.now) {
			continue
		}
		if pool.steadySince.IsZero() || j.db.now.Sub(pool.steadySince) < change.soak() || !pool.steadyOn.values["image"].Equal(step.fields["image"]) {
			j.object(errUnproved, "%s has been whole on %s since %s", step.config, pool.steadyOn.image(), pool.steadySince)
		}
	}
}

// watchMachines holds for any strategy, unless the approvers were told otherwise.
func (j *judge) watchMachines() {
	for _, change := range j.changes {
		for _, step := range change.steps {
			for pool, lost := range step.lost {
				image := step.fields["image"].String()
				if pool.lost > lost && step.State.UnderWay() && pool.current.image() == image && neverReady(image) && !j.cured && !change.warned && j.undisturbed(step) {
					j.object(errMachineLost, "in %s", step.config)
				}
			}
		}
	}
}
