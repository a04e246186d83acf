package change

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/machineconfig"
)

// Assemble makes the steps of a change from its staged configs, in the order in which they would start
// now. It gives each step's edit by its number, or refuses a change that the rules would never let start.
func Assemble(change Change, items []machineconfig.StagedItem, world World) (Run, map[int]*machineconfig.Edit, error) {
	run, selectors := Run{Change: change}, change.Strategy.selectors()
	// The strategy's waves are followed by the rest of the clusters, and then by what replaces no machine.
	groups := make([][]*Step, len(selectors)+2)
	editOf := make(map[*Step]*machineconfig.Edit, len(items))
	for _, item := range items {
		step, group := newStep(change.ID, item), len(groups)-1
		for _, pool := range item.Edit.Pools {
			if slices.ContainsFunc(step.Pools, func(use wire.PoolUse) bool { return use.Key() == pool.Key() }) {
				group = min(group, waveOf(selectors, pool.ClusterLabels))
			}
		}
		groups[group], editOf[step] = append(groups[group], step), item.Edit
	}

	edits := make(map[int]*machineconfig.Edit, len(items))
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
		for _, step := range ordered {
			step.Number, step.Wave = len(run.Steps)+1, len(run.Waves)
			run.Steps, edits[step.Number] = append(run.Steps, *step.Step), editOf[step.Step]
		}
		run.Waves = append(run.Waves, wave)
	}
	run.summarise()
	run.countApprovals(world)
	return run, edits, found.err()
}

// notOfAChange are the warnings about a direct write that staging it makes untrue.
var notOfAChange = []wire.Code{wire.CodeSeveralEtcdPools, wire.CodeHeld}

func newStep(change string, item machineconfig.StagedItem) *Step {
	plan := item.Plan
	step := &Step{
		Change: change, Config: item.Edit.ID, Action: plan.Action, Changes: plan.Changes, Drift: plan.Drift, Pools: plan.Replaces,
		Dropped: item.Dropped, Progress: Progress{State: wire.StepWaiting},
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
	(*faults)(&r.Warnings).add("", code, format, args...)
}

// warnOfCanary reports whether the first of the steps that has machines loses some before any new one is proved.
func (r *Run) warnOfCanary(wave string, ordered []ranked) (risky bool) {
	if first := ordered[0]; len(first.Pools) > 0 && first.rank >= idleWorkers {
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
			} else if first.IsZero() || opens.Before(first) {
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
		namespaces[step.Config.Namespace] = true
		for _, change := range step.Changes {
			fields[change.Field] = true
		}
		for _, id := range step.Clusters() {
			clusters[id] = true
		}
		for _, pool := range step.Pools {
			r.Summary.Pools++
			r.Summary.Machines += pool.Machines
		}
	}
	r.Summary.Fields, r.Summary.Clusters, r.Namespaces = slices.Sorted(maps.Keys(fields)), len(clusters), slices.Sorted(maps.Keys(namespaces))
	r.recount()
}
