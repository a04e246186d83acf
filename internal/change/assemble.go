package change

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
)

// drafted is the steps of a proposal, in no order yet.
type drafted struct {
	steps []draftStep
	// unchanged counts what is as it is asked for already, and left what an undo leaves out.
	unchanged, left int
	digest          string
}

func (d *drafted) setsSecret() bool {
	return slices.ContainsFunc(d.steps, func(step draftStep) bool {
		return slices.ContainsFunc(step.Changes, func(change wire.Change) bool { return drivers.IsMasked(change.To) })
	})
}

type draftStep struct {
	*Step
	// edit is nil for a step about a pool.
	edit          *machineconfig.Edit
	clusterLabels []map[string]string
}

func draftOf(staged *machineconfig.Staged, err error) (*drafted, error) {
	if err != nil {
		return nil, err
	}
	result := &drafted{unchanged: staged.Unchanged, left: staged.Left, digest: staged.Digest}
	for _, item := range staged.Items {
		step := draftStep{Step: newStep(item), edit: item.Edit}
		for _, pool := range item.Edit.Pools {
			if slices.ContainsFunc(step.Pools, func(use wire.PoolUse) bool { return use.Key() == pool.Key() }) {
				step.clusterLabels = append(step.clusterLabels, pool.ClusterLabels)
			}
		}
		result.steps = append(result.steps, step)
	}
	return result, nil
}

// arrange puts the steps of a change in the order in which they would start now. It gives each step's
// edit by its number, or refuses a change that the rules would never let start.
func arrange(change Change, drafts []draftStep, world World) (Run, map[int]*machineconfig.Edit, error) {
	run, selectors := Run{Change: change}, change.Strategy.selectors()
	// The strategy's waves are followed by the rest of the clusters, and then by what replaces no machine.
	groups := make([][]*Step, len(selectors)+2)
	editOf := make(map[*Step]*machineconfig.Edit, len(drafts))
	for _, draft := range drafts {
		group := len(groups) - 1
		for _, clusterLabels := range draft.clusterLabels {
			group = min(group, waveOf(selectors, clusterLabels))
		}
		groups[group], editOf[draft.Step] = append(groups[group], draft.Step), draft.edit
	}

	edits := make(map[int]*machineconfig.Edit, len(drafts))
	var found faults
	for group, steps := range groups {
		if len(steps) == 0 {
			if group < len(selectors) {
				run.warn(wire.CodeNoMatch, "Wave %s has no config to change, so it proves nothing for the waves after it.", change.Strategy.Waves[group].Name)
			}
			continue
		}
		wave, ordered := change.Strategy.wave(group), world.inOrder(steps)
		wave.OpensAt = run.firstOpening(steps, world, &found)
		wave.Risky = run.warnOfCanary(wave.Name, ordered)
		if first := ordered[0]; first.MayHold && first.rank == surgingWorkers {
			run.warn(wire.CodeCanaryNotHeld, "Each worker pool of wave %s that surges gets all its new machines at once, so no pause can keep its old ones. "+
				"An image that joins and turns unhealthy later will cost those of the first. Add a larger pool to the wave.", wave.Name)
		}
		for _, step := range ordered {
			step.Change, step.Number, step.Wave = change.ID, len(run.Steps)+1, len(run.Waves)
			step.MayHold = step.rank == heldWorkers
			run.Steps = append(run.Steps, *step.Step)
			if step.Pool == nil {
				edits[step.Number] = editOf[step.Step]
			}
		}
		run.Waves = append(run.Waves, wave)
	}
	run.summarise()
	run.countApprovals(world)
	return run, edits, found.err()
}

// notOfAChange are the warnings about a direct write that staging it makes untrue.
var notOfAChange = []wire.Code{wire.CodeSeveralEtcdPools, wire.CodeHeld}

func newStep(item machineconfig.StagedItem) *Step {
	plan := item.Plan
	step := &Step{
		Config: item.Edit.ID, Action: plan.Action, Changes: plan.Changes, Drift: plan.Drift, Pools: plan.Replaces,
		Places: item.Edit.Places, Dropped: item.Dropped, Progress: Progress{State: wire.StepWaiting},
	}
	for _, warning := range slices.Concat(plan.Warnings, item.Warnings) {
		if !slices.Contains(notOfAChange, warning.Code) && !slices.Contains(step.Warnings, warning) {
			step.Warnings = append(step.Warnings, warning)
		}
	}
	return step
}

// wave gives one of the strategy's waves, or one of the two that follow them.
func (s Strategy) wave(index int) Wave {
	switch {
	case index < len(s.Waves):
		own := s.Waves[index]
		return Wave{Name: own.Name, MaxConcurrent: cmp.Or(own.MaxConcurrent, s.MaxConcurrent), Gated: own.Gate == wire.GateManual}
	case index > len(s.Waves):
		return Wave{Name: waveUnused, MaxConcurrent: s.MaxConcurrent}
	case len(s.Waves) == 0:
		return Wave{Name: waveAll, MaxConcurrent: s.MaxConcurrent}
	default:
		return Wave{Name: waveRest, MaxConcurrent: s.MaxConcurrent}
	}
}

func (r *Run) warn(code wire.Code, format string, args ...any) {
	r.Warnings = append(r.Warnings, core.Faultf("", code, format, args...))
}

// warnOfCanary reports whether the first of the steps that has machines loses some before any new one is proved.
func (r *Run) warnOfCanary(wave string, ordered []ranked) (risky bool) {
	if first := ordered[0]; first.Pool == nil && len(first.Pools) > 0 && first.rank >= idleWorkers {
		r.warn(wire.CodeUnproved, "Wave %s has no worker machine to try the values on first.", wave)
	}
	at := slices.IndexFunc(ordered, func(step ranked) bool { return !step.rank.idle() })
	if risky = at >= 0 && ordered[at].rank.losesFirst(); risky {
		r.warn(wire.CodeNoSurge, "No worker pool of wave %s surges, so its first step loses machines before any new one is proved. Set maxUnavailable to 0 on one.", wave)
	}
	return risky
}

// firstOpening gives when the rules first let one of the steps start, or zero if they do at once.
func (r *Run) firstOpening(steps []*Step, world World, found *faults) (first time.Time) {
	from := slices.MaxFunc([]time.Time{world.Now, r.NotBefore}, time.Time.Compare)
	asked := map[string]bool{}
	for _, step := range steps {
		for _, id := range step.Clusters() {
			cluster := world.Clusters[id]
			if cluster == nil || r.BreakGlass != "" {
				continue
			}
			rules := world.Rules.For(id.Namespace, cluster.Labels)
			if asked[rules.names()] {
				continue
			}
			asked[rules.names()] = true
			if opens := rules.nextOpening(from); opens.IsZero() {
				found.add("", wire.CodeNeverOpens, "The rollout rules of cluster %s (%s) leave no opening within two years. Ask an admin to make their windows overlap.", id.Name, rules.names())
			} else if sooner(opens, first) {
				first = opens
			}
		}
	}
	if first.Equal(world.Now) {
		return time.Time{}
	}
	return first
}

func (rules Rules) names() string {
	names := make([]string, len(rules))
	for i, rule := range rules {
		names[i] = rule.name
	}
	return strings.Join(names, ", ")
}

func (r *Run) summarise() {
	fields, clusters, namespaces := map[string]bool{}, map[wire.ID]bool{}, map[string]bool{}
	for i := range r.Steps {
		step := &r.Steps[i]
		namespaces[step.Config.Namespace], r.Places = true, append(r.Places, step.Places...)
		for _, change := range step.Changes {
			fields[change.Field] = true
		}
		for _, id := range step.Clusters() {
			clusters[id] = true
		}
		r.Summary.Pools += len(step.Pools)
		if step.Pool != nil {
			r.Summary.Added, r.Summary.Removed = r.Summary.Added+step.Pool.added(), r.Summary.Removed+step.Pool.removed()
		}
		for _, pool := range step.replaces() {
			r.Summary.Machines += pool.Machines
		}
	}
	r.Summary.Fields, r.Summary.Clusters, r.Namespaces = slices.Sorted(maps.Keys(fields)), len(clusters), slices.Sorted(maps.Keys(namespaces))
	r.Places = core.SortPlaces(r.Places)
	r.recount()
}
