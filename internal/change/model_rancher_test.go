package change

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/fleet"
	mc "github.com/paddock/paddock/machineconfig"
)

var (
	catalog = drivers.NewCatalog(nil)
	ocean   = catalog.ByName("digitalocean")
)

// modelRancher holds objects and pools, and stands in for the reconciler and the observer, which have
// models of their own. Consent and health are decided by the real functions.
type modelRancher struct {
	db          *memory
	objects     map[string]object
	pools       []*modelPool
	away, cured bool
	// edited holds the configs whose object or pools the reconciler has yet to read again, and
	// disturbed when anyone but a change last did something to each.
	edited    map[string]bool
	disturbed map[string]time.Time
}

func configID(config string) wire.ID { return wire.ID{Namespace: wire.DefaultNamespace, Name: config} }

// labelsOf makes prod-1 a cluster with env=prod.
func labelsOf(cluster string) map[string]string {
	env, _, _ := strings.Cut(cluster, "-")
	return map[string]string{"env": env}
}

func (r *modelRancher) KnownIn(context.Context, core.Reader) (mc.Known, error) {
	return mc.Known{Configured: true, Catalog: catalog, Trouble: r.db.sight.Message}, nil
}

func (r *modelRancher) Refresh(context.Context) error { return nil }

func (r *modelRancher) Confirm(ctx context.Context, _ ...string) (mc.Known, error) {
	return r.KnownIn(ctx, nil)
}

func (r *modelRancher) poolsOn(config string) []*modelPool {
	return slices.DeleteFunc(slices.Clone(r.pools), func(pool *modelPool) bool { return pool.config != config })
}

func (r *modelRancher) disturb(config string) {
	r.edited[config], r.disturbed[config] = true, r.db.now
	for _, pool := range r.poolsOn(config) {
		pool.moved = true
	}
}

// setAway begins or ends an outage. The machines go on regardless.
func (r *modelRancher) setAway(away bool) {
	if r.away == away {
		return
	}
	r.away, r.db.sight = away, fleet.Sight{Reason: wire.ReasonRancherAway, Message: "Rancher does not answer.", Since: r.db.now}
	for _, pool := range r.pools {
		pool.steadySince = time.Time{}
	}
	if !away {
		for config := range r.objects {
			r.disturb(config)
		}
		r.db.sight = fleet.Sight{Since: r.db.now}
		r.observe()
	}
}

func (r *modelRancher) moveMachines() {
	for _, pool := range r.pools {
		pool.move(r.objects[pool.config], r.db.now, r.cured)
	}
}

func (r *modelRancher) reconcile() {
	for _, config := range r.db.allConfigs() {
		if name := config.ID.Name; !r.away && (r.edited[name] || config.Unseen() || len(config.Due) > 0) {
			delete(r.edited, name)
			if next := r.pass(config.Clone()); !reflect.DeepEqual(next, config.Clone()) {
				var batch mc.Batch
				batch.Save(next, r.db.now)
				r.db.commit(&batch)
			}
		}
	}
}

func (r *modelRancher) pass(config *mc.Config) *mc.Config {
	name, observed := config.ID.Name, &config.Observed
	observed.Serial, observed.Pools, observed.Obstacle = config.Serial, nil, nil
	for _, pool := range r.poolsOn(name) {
		observed.Pools = append(observed.Pools, mc.Pool{
			Cluster: pool.cluster, ClusterUID: pool.cluster, ClusterLabels: labelsOf(pool.cluster), Name: pool.name,
			Machines: pool.quantity, Roles: []wire.PoolRole{pool.role},
		})
	}
	if !observed.Exists() {
		observed.ObjectUID, observed.Baseline = name, ocean.Effective(config.Spec.Fields())
		r.objects[name] = newObject(maps.Clone(observed.Baseline))
	}
	writes := !config.Spec.Suspended()
	consented := writes && config.Consents(observed.Pools, r.db.now)
	for path, due := range config.Due {
		field, isField := path.Field()
		if value := mc.Stored(ocean, field, due.Value); isField && (consented || value.Equivalent(r.objects[name].values[field])) {
			r.objects[name], observed.Baseline[field] = r.objects[name].with(field, value), value
			delete(config.Due, path)
		} else if !isField && writes {
			delete(config.Due, path)
		}
	}
	if len(config.DueFields()) == 0 {
		config.Consent = nil
	} else if writes {
		observed.Obstacle = &mc.Obstacle{State: wire.StateHeld, Reason: "ConsentRequired", Message: "An operator must roll it out."}
	}
	if writes && config.Repairs(observed.Pools) {
		r.objects[name] = newObject(maps.Clone(observed.Baseline))
	}
	observed.Drift = maps.Clone(r.objects[name].values)
	maps.DeleteFunc(observed.Drift, func(field string, value drivers.Value) bool { return value.Equivalent(observed.Baseline[field]) })
	return config
}

func (r *modelRancher) observe() {
	if r.away {
		return
	}
	verdicts := make(map[string]*fleet.Pool, len(r.pools))
	for _, pool := range r.pools {
		id, config, held := wire.PoolID{FleetNamespace: wire.DefaultNamespace, Cluster: pool.cluster, Pool: pool.name}, r.db.configs[configID(pool.config)], r.objects[pool.config]
		verdict := r.db.pools[id.Path()]
		if pool.moved || verdict == nil || verdict.Health != wire.HealthHealthy || verdict.Serial != config.Serial || pool.steadyOn.template != held.template {
			verdict = fleet.Judge(verdict, r.evidence(id, pool, config), r.db.now).Pool
		}
		verdicts[id.Path()], pool.moved, pool.failures = verdict, false, nil
		if !pool.whole() || pool.current.template != held.template {
			pool.steadySince = time.Time{}
		} else if pool.steadySince.IsZero() || pool.steadyOn.template != held.template {
			pool.steadySince, pool.steadyOn = r.db.now, held
		}
	}
	r.db.pools = verdicts
	clear(r.db.awaited)
}

func (r *modelRancher) evidence(id wire.PoolID, pool *modelPool, config *mc.Config) *fleet.Evidence {
	e := &fleet.Evidence{
		ID: id, Driver: ocean, Digest: r.db.Digest, Serial: config.Serial, Failed: pool.failures,
		Shape: fleet.Shape{
			ClusterUID: pool.cluster, ClusterLabels: labelsOf(pool.cluster), Roles: []wire.PoolRole{pool.role}, Config: pool.config,
			Quantity: pool.quantity, MaxSurge: 1, MaxUnavailable: pool.unavailable, Paused: pool.paused, PausedBy: pool.pausedBy,
		},
		Held: r.objects[pool.config].values, Wanted: maps.Clone(r.objects[pool.config].values),
		Deployment: &fleet.Deployment{Replicas: pool.quantity, Paused: pool.paused, Template: pool.current.template}, Template: pool.current.values,
	}
	for field, value := range config.Incoming(r.db.now) {
		e.Wanted[field] = mc.Stored(ocean, field, value)
	}
	for _, m := range pool.machines {
		e.Members = append(e.Members, m.member())
	}
	return e
}

// bans is a policy that refuses any write to some configs.
type bans map[string]bool

func (bans) Preset(_, _ string) *mc.Preset { return nil }
func (bans) Quota(string) *mc.Quota        { return nil }

func (b bans) Judge(_ context.Context, _ string, review func() mc.Review) []mc.Verdict {
	if len(b) == 0 || !b[review().Config.Name] {
		return nil
	}
	return []mc.Verdict{{Policy: "ban", Message: "It is banned.", Enforcement: mc.Hard}}
}
