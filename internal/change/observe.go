package change

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/fleet"
)

// clustersIn reads every cluster of some namespaces.
func clustersIn(ctx context.Context, r fleet.Reader, scope core.Scope) (map[wire.ID]*fleet.Cluster, error) {
	pools, err := r.Pools(ctx, fleet.Query{Scope: scope})
	return byID(pools), err
}

func byID(pools []*fleet.Pool) map[wire.ID]*fleet.Cluster {
	clusters := map[wire.ID]*fleet.Cluster{}
	for _, cluster := range fleet.ClustersOf(pools) {
		clusters[wire.ID{Namespace: cluster.Namespace, Name: cluster.Name}] = cluster
	}
	return clusters
}

// clustersOf reads the clusters of some steps.
func clustersOf(ctx context.Context, r fleet.Reader, namespaces []string, steps []*Step) (map[wire.ID]*fleet.Cluster, error) {
	names := map[string]bool{}
	for _, step := range steps {
		for _, pool := range step.Pools {
			names[pool.Cluster] = true
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	pools, err := r.Pools(ctx, fleet.Query{Scope: core.Scope{Namespaces: namespaces}, Clusters: slices.Collect(maps.Keys(names))})
	return byID(pools), err
}

func (s *Service) rulesIn(ctx context.Context, r core.Reader) (Rules, error) {
	resources, err := r.Resources(ctx)
	if err != nil {
		return nil, err
	}
	return s.Rules.inForce(resources)
}

// observe reads what the planner needs to know for one change.
func (s *Service) observe(ctx context.Context, r Sources, run *Run, now time.Time) (world World, err error) {
	world = World{Now: now, Configs: map[wire.ID]Config{}, Busy: map[wire.ID]string{}}
	steps := run.stepsWhere(func(step *Step) bool {
		return step.State.UnderWay() || step.State == wire.StepWaiting && run.State == wire.ChangeRunning
	})
	if len(steps) == 0 {
		return world, nil
	}
	known, err := s.surveyor.KnownIn(ctx, r)
	world.Away = known.Trouble != ""
	if err != nil {
		return world, err
	}
	if world.Rules, err = s.rulesIn(ctx, r); err != nil {
		return world, err
	}
	if world.Clusters, err = clustersOf(ctx, r, run.Namespaces, steps); err != nil {
		return world, err
	}
	if world.Room, err = s.roomFor(ctx, r, steps); err != nil {
		return world, err
	}
	underWay, err := r.StepsUnderWay(ctx)
	for _, step := range underWay {
		for _, id := range step.Clusters() {
			if step.Change != run.ID {
				world.Busy[id] = step.Change
			}
		}
	}
	if err != nil {
		return world, err
	}
	return world, observeConfigs(ctx, r, run.ID, steps, &world)
}

// observeConfigs opens only the records that say more than their heads do.
func observeConfigs(ctx context.Context, r Sources, change string, steps []*Step, world *World) error {
	var all, opened []wire.ID
	var underWay []int
	for _, step := range steps {
		all = append(all, step.Config)
		if step.State.UnderWay() {
			underWay = append(underWay, step.Number)
		}
		if _, unseen := world.poolsOf(step); step.State.UnderWay() || len(unseen) > 0 {
			opened = append(opened, step.Config)
		}
	}
	heads, headsErr := r.Heads(ctx, all...)
	records, recordsErr := r.Configs(ctx, opened...)
	edits, editsErr := r.StepEdits(ctx, change, underWay...)
	if err := cmp.Or(headsErr, recordsErr, editsErr); err != nil {
		return err
	}
	for _, step := range steps {
		head, exists := heads[step.Config]
		config := Config{Gone: !exists, State: head.State}
		if record := records[step.Config]; record != nil {
			if edit := edits[step.Number]; edit != nil {
				config.Message, config.Landed, config.Intact = record.SeenFrom(edit.Scope()).Message(), edit.Landed(record, step.Serial), edit.Intact(record)
			}
			for _, pool := range record.Observed.Pools {
				config.Pools = append(config.Pools, pool.Key())
			}
		}
		world.Configs[step.Config] = config
	}
	return nil
}

// roomFor gives how many more machines a quota allows, in the namespaces where one of the steps would add some.
func (s *Service) roomFor(ctx context.Context, r Sources, steps []*Step) (map[string]int, error) {
	adding := slices.DeleteFunc(slices.Clone(steps), func(step *Step) bool {
		return step.Pool == nil || step.State != wire.StepWaiting || step.Pool.added() == 0
	})
	if len(adding) == 0 || s.MaxMachines == nil {
		return nil, nil
	}
	resources, err := r.Resources(ctx)
	if err != nil {
		return nil, err
	}
	room, err := s.MaxMachines(resources)
	maps.DeleteFunc(room, func(namespace string, _ int) bool {
		return !slices.ContainsFunc(adding, func(step *Step) bool { return step.Pool.FleetNamespace == namespace })
	})
	if len(room) == 0 {
		return nil, err
	}
	pools, poolsErr := r.Pools(ctx, fleet.Query{Scope: core.Scope{Namespaces: slices.Collect(maps.Keys(room))}})
	for _, pool := range pools {
		room[pool.FleetNamespace] -= pool.Quantity
	}
	underWay, err := r.StepsUnderWay(ctx)
	for _, step := range underWay {
		if _, limited := room[step.Config.Namespace]; limited && step.Pool != nil && !step.Seen {
			room[step.Config.Namespace] -= step.inEffect().added()
		}
	}
	return room, cmp.Or(poolsErr, err)
}
