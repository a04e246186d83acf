package change

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/machineconfig"
)

// poolWish is an edit of a pool, before Rancher has been asked about it.
type poolWish struct {
	wire.PoolRequest
	// back, unless nil, is the edit itself, which takes another back.
	back *PoolEdit
	// unborn, unless nil, stands for a config that is yet to be made.
	unborn *machineconfig.Config
}

// poolDrafting works out the steps of one proposal, from clusters that it reads once.
type poolDrafting struct {
	*Service
	caller core.Caller
	world  World
	known  machineconfig.Known
	live   map[wire.ID]*rancher.LiveCluster
}

// draftPools gives a step for each wish that changes anything.
func (s *Service) draftPools(ctx context.Context, caller core.Caller, wishes []poolWish, world World) (*drafted, error) {
	known, err := s.surveyor.KnownIn(ctx, s.store)
	if err != nil {
		return nil, err
	}
	d, result := poolDrafting{s, caller, world, known, map[wire.ID]*rancher.LiveCluster{}}, &drafted{}
	var found faults
	at := map[*Step]string{}
	for i, wish := range wishes {
		step, fault, err := d.stepFor(ctx, wish)
		switch pointer := fmt.Sprint("/pools/", i); {
		case err != nil:
			return nil, err
		case fault != nil:
			found.add(pointer+fault.Pointer, fault.Code, "%s", fault.Detail)
		case step.Action == wire.ActionScale && step.Pool.From == step.Pool.To:
			result.unchanged++
		default:
			at[step], result.steps = pointer, append(result.steps, draftStep{Step: step, clusterLabels: []map[string]string{world.Clusters[step.Pool.cluster()].Labels}})
		}
	}

	// Each edit must fit the cluster as the ones before it leave it.
	steps := make([]*Step, len(result.steps))
	for i, each := range result.steps {
		steps[i] = each.Step
	}
	givenTo := map[wire.ID]wire.ID{}
	for _, step := range world.inOrder(steps) {
		id := step.Pool.cluster()
		if other, given := givenTo[step.Config]; given && other != id && step.Action == wire.ActionAdd {
			found.add(at[step.Step]+"/config", wire.CodeOtherCluster, "This change also gives %s to cluster %s, and a config belongs to one. Clone it.", step.Config, other.Name)
		}
		givenTo[step.Config] = id
		if fault := step.Pool.obstacleIn(d.live[id], step.Config.Name); fault != nil {
			found.add(at[step.Step], fault.Code, "%s", fault.Detail)
		}
		d.live[id] = step.Pool.after(d.live[id])
	}
	if len(found) > 0 {
		return nil, found.err()
	}
	plan, err := core.CanonicalJSON(steps)
	result.digest = s.store.Digest(plan)
	return result, cmp.Or(err, s.checkQuota(ctx, steps))
}

func (d *poolDrafting) stepFor(ctx context.Context, wish poolWish) (*Step, *wire.Fault, error) {
	const what = "Changing a pool"
	id := wire.ID{Namespace: wish.FleetNamespace, Name: wish.Cluster}
	if err := d.caller.RequireWithin(wire.RoleEditor, id.Namespace, what); err != nil {
		return nil, nil, err
	}
	if d.world.Clusters[id] == nil {
		return nil, &wire.Fault{Pointer: "/cluster", Code: wire.CodeNotFound, Detail: "There is no cluster " + id.String() + " with machine pools. Check its name in the list of pools."}, nil
	}
	live, err := d.read(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	place := core.PlaceOf(id.Namespace, live.Labels)
	if err := d.caller.RequireAt(wire.RoleEditor, place, what); err != nil {
		return nil, nil, err
	}
	edit, config, fault := wish.editOf(live)
	if fault != nil {
		return nil, fault, nil
	}
	step := &Step{
		Config: wire.ID{Namespace: id.Namespace, Name: config}, Action: edit.Action, Pool: edit, Progress: Progress{State: wire.StepWaiting},
		Changes: []wire.Change{{Field: "machines", From: wire.Text(strconv.Itoa(edit.From)), To: wire.Text(strconv.Itoa(edit.To))}},
		Pools:   []wire.PoolUse{{Cluster: edit.Cluster, Pool: edit.Pool, Machines: max(edit.From, edit.To), Roles: []wire.PoolRole{wire.PoolWorker}}},
	}
	step.Places, edit.Team = []core.Place{place}, place.Team
	if live.Manager != "" {
		step.Warnings = append(step.Warnings, core.Faultf("", wire.CodeOtherOwner, "%s manages cluster %s, and will take this edit back when it next applies it. Make the edit there too.", live.Manager, id.Name))
	}
	if edit.Action == wire.ActionAdd {
		fault, err = d.completeNew(ctx, step, wish, live)
	}
	return step, fault, err
}

// editOf gives the edit that brings a cluster to what is wished, and the name of the pool's config.
func (w poolWish) editOf(live *rancher.LiveCluster) (_ *PoolEdit, config string, _ *wire.Fault) {
	if w.back != nil {
		return w.back, w.Config, nil
	}
	edit := &PoolEdit{PoolEdit: wire.PoolEdit{PoolID: idOf(w.PoolRequest)}, ClusterUID: live.UID}
	switch pool := live.Pool(w.Pool); {
	case pool == nil && w.Config == "":
		return nil, "", &wire.Fault{Pointer: "/pool", Code: wire.CodeNotFound, Detail: "Cluster " + w.Cluster + " has no pool " + w.Pool + ". Check its name or, to add it, give a config."}
	case w.Remove:
		edit.Action, edit.From, edit.Entry = wire.ActionRemove, pool.Machines, pool.Entry
		return edit, pool.Config, nil
	// Asking again for a pool that has been added only sets its size.
	case pool != nil && (w.Config == "" || w.Config == pool.Config && (pool.Machines == *w.Machines || len(w.Labels)+len(w.Taints) == 0)):
		edit.Action, edit.From, edit.To = wire.ActionScale, pool.Machines, *w.Machines
		return edit, pool.Config, nil
	}
	edit.Action, edit.To, edit.Labels, edit.Taints = wire.ActionAdd, *w.Machines, w.Labels, w.Taints
	return edit, w.Config, nil
}

// completeNew checks a new pool's config, and makes its entry.
func (d *poolDrafting) completeNew(ctx context.Context, step *Step, wish poolWish, live *rancher.LiveCluster) (*wire.Fault, error) {
	configs, err := d.store.Configs(ctx, step.Config)
	config := cmp.Or(wish.unborn, configs[step.Config])
	if config != nil && !d.caller.CanAt(wire.RoleViewer, config.Place()) {
		config = nil
	}
	if fault := unfitFor(live.Name, step.Config, config); fault != nil || err != nil {
		if fault != nil {
			fault.Pointer = "/config"
		}
		return fault, err
	}
	// The cluster comes to own the config, and its machines are made with the config's secrets.
	if err := d.caller.RequireAt(wire.RoleEditor, config.Place(), "Giving a config to a pool"); err != nil {
		return nil, err
	}
	step.Places = append(step.Places, config.Place())
	step.Pool.Basis = d.basisOf(config)
	if wish.back != nil {
		return nil, nil
	}
	credential, fault := credentialFor(live)
	kind := d.known.Catalog.ByName(config.Driver).Kind
	step.Pool.Entry = rancher.NewPool(wish.PoolRequest, kind, credential)
	if !slices.ContainsFunc(live.Pools, func(pool rancher.LivePool) bool { return pool.ConfigKind == kind }) {
		step.Warnings = append(step.Warnings, core.Faultf("", wire.CodeDoubtful, "No other pool of cluster %s runs on %s, so its cloud credential and network may not fit.", live.Name, config.Driver))
	}
	return fault, nil
}

func (s *Service) basisOf(config *machineconfig.Config) string {
	return s.store.Digest([]byte(config.Basis()))
}

// read asks Rancher for a cluster, and whether Paddock may change it.
func (d *poolDrafting) read(ctx context.Context, id wire.ID) (live *rancher.LiveCluster, err error) {
	if live = d.live[id]; live != nil {
		return live, nil
	}
	if d.Clusters == nil {
		return nil, core.Errorf(wire.CodeUnavailable, machineconfig.NoRancher)
	}
	if live, err = d.Clusters.Cluster(ctx, id); err == nil {
		err = d.Clusters.MayEdit(ctx, id)
	}
	switch rancher.ReasonOf(err) {
	case "":
		d.live[id] = live
		return live, err
	case rancher.Forbidden:
		return nil, core.Errorf(wire.CodeForbidden, "%s", err)
	case rancher.NotFound:
		return nil, core.Errorf(wire.CodeNotFound, "%s", err)
	default:
		return nil, machineconfig.RancherAway(err)
	}
}

// checkQuota gives no credit for the machines that a change takes away, since those go last.
func (s *Service) checkQuota(ctx context.Context, steps []*Step) error {
	room, err := s.roomFor(ctx, s.store, steps)
	added := map[string]int{}
	for _, step := range steps {
		namespace := step.Pool.FleetNamespace
		added[namespace] += step.Pool.added()
		if left, limited := room[namespace]; limited && added[namespace] > max(left, 0) {
			return core.Refuse(wire.CodeQuotaExceeded, wire.Fault{Pointer: "/pools", Code: wire.CodeQuotaExceeded, Detail: overQuota(namespace, left)})
		}
	}
	return err
}
