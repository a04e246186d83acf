package reconcile

import (
	"context"
	"maps"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/machineconfig"
)

// remote is Rancher as a pass needs it. The model test puts its own behind it.
type remote interface {
	Get(ctx context.Context, driver *drivers.Driver, namespace, name string) (*machineconfig.Object, error)
	Create(ctx context.Context, driver *drivers.Driver, object *machineconfig.Object) (*machineconfig.Object, error)
	Update(ctx context.Context, driver *drivers.Driver, live *machineconfig.Object, patch rancher.Patch) (*machineconfig.Object, error)
	Delete(ctx context.Context, driver *drivers.Driver, live *machineconfig.Object) error
	// Verify gives answers that Rancher made after it was called. The UID is empty unless asked for.
	Verify(ctx context.Context, namespace string, withUID bool) (usage machineconfig.Usage, namespaceUID string, err error)
	UsageBy(ctx context.Context, cluster wire.ID) (machineconfig.Usage, error)
	NamespaceUID(ctx context.Context, namespace string) (string, error)
}

// maxSteps ends a pass whose object keeps changing under it.
const maxSteps = 12

var errContended = &rancher.Error{Reason: rancher.Conflict, Message: "Something else keeps changing the object in Rancher."}

// abandoned ends a pass for a cause of Paddock's own, so that nothing of it is recorded.
type abandoned struct{ error }

// pass brings one config into step: look, then decide and act until there is nothing more to do.
type pass struct {
	remote remote
	cache  *objectCache
	decide func(*machineconfig.Config, world) step
	now    func() time.Time
	// closed, unless nil, asks the rollout rules.
	closed func(context.Context, []machineconfig.Pool) (bool, error)
	// mayWrite is asked just before each write. It gives core.ErrNotLeading, errOvertaken or a database's error.
	mayWrite func(context.Context) error

	// config is the pass's own copy, which it changes as it learns.
	config *machineconfig.Config
	world  world

	// work is set once the pass knows of something to write.
	work      bool
	forgotten bool
	// kept says why a deletion was called off.
	kept string
	// drifted and repaired are kept for the events, since a repair leaves no trace in the config.
	drifted, repaired []wire.Change
}

// run gives the error that kept it from finishing. The config then holds all that was learned.
func (p *pass) run(ctx context.Context) error {
	if err := p.look(ctx); err != nil {
		return err
	}
	for range maxSteps {
		p.noteRepair()
		before := p.config.Observed.Drift
		observe(p.config, p.world)
		if drift := p.config.Observed.Drift; hasNewDrift(before, drift) {
			p.drifted = p.config.DriftChanges(p.world.driver)
		}
		if err := p.tellTime(ctx); err != nil {
			return abandoned{err}
		}
		next := p.decide(p.config, p.world)
		switch next.action {
		case rest:
			p.finish(next.obstacle)
			return nil
		case forget:
			p.forgotten = true
			return nil
		case keep:
			p.config.Removal, p.kept = nil, next.why
			continue
		}
		p.work = true
		if err := p.act(ctx, next); err != nil {
			return err
		}
	}
	return errContended
}

// tellTime asks the rollout rules only where a repair would replace machines.
func (p *pass) tellTime(ctx context.Context) (err error) {
	w := &p.world
	if w.now, w.closed = p.now(), false; p.closed != nil && len(w.pools) > 0 && len(p.config.Observed.Drift) > 0 && p.config.Repairs(w.pools) {
		w.closed, err = p.closed(ctx, w.pools)
	}
	return err
}

func hasNewDrift(before, after drivers.Values) bool {
	for name, value := range after {
		if earlier, known := before[name]; !known || !earlier.Equal(value) {
			return true
		}
	}
	return false
}

// look finds the object. The watch's copy will do when a write guarded by its version would catch
// any staleness; a conclusion that leads to no write needs Rancher's own word.
func (p *pass) look(ctx context.Context) error {
	config, observed := p.config, &p.config.Observed
	cached, last := p.cache.get(config.ID.Name)
	p.noteLast(last)
	switch {
	case config.Removal != nil, observed.Obstacle != nil:
		// Whatever stopped the last pass, such as a lost reply, is best understood by asking.
	case cached == nil && !observed.Exists() && config.Consent == nil && len(p.world.pools) == 0:
		// Creating it is the quickest way to learn whether it exists.
		return nil
	case cached != nil && !mayBeOlder(cached.ResourceVersion, observed.ResourceVersion) && !p.satisfiesAny(cached):
		p.world.live = cached
		return nil
	}
	return p.fetch(ctx)
}

// noteLast takes a deleted object's final state, unless the config has seen a later object since.
func (p *pass) noteLast(last *machineconfig.Object) {
	p.world.last = nil
	if last != nil && !mayBeOlder(last.ResourceVersion, p.config.Observed.ResourceVersion) {
		p.world.last = last
	}
}

func (p *pass) satisfiesAny(object *machineconfig.Object) bool {
	for path, due := range p.config.Due {
		if satisfies(object, p.world.driver, path, due.Value) {
			return true
		}
	}
	return false
}

// fetch takes only a Status that names the object as proof that it is gone.
func (p *pass) fetch(ctx context.Context) error {
	id := p.config.ID
	live, err := p.remote.Get(ctx, p.world.driver, id.Namespace, id.Name)
	if err != nil && rancher.ReasonOf(err) != rancher.NotFound {
		return err
	}
	p.see(live)
	return nil
}

func (p *pass) see(live *machineconfig.Object) {
	if live != nil {
		p.cache.put(live, fromReply)
	}
	_, last := p.cache.get(p.config.ID.Name)
	p.noteLast(last)
	p.world.live, p.world.verified = live, false
}

func (p *pass) act(ctx context.Context, next step) error {
	w, id := &p.world, p.config.ID
	if next.action == verify {
		return p.verify(ctx, next.needsOwner)
	}
	if err := p.mayWrite(ctx); err != nil {
		return abandoned{err}
	}

	var result *machineconfig.Object
	var err error
	switch next.action {
	case create:
		result, err = p.remote.Create(ctx, w.driver, next.object)
		if rancher.ReasonOf(err) == rancher.Unreachable {
			p.cache.doubt(id.Name)
		}
	case update:
		if result, err = p.remote.Update(ctx, w.driver, w.live, next.patch); err == nil {
			p.readBack(next, result)
		}
	default:
		err = p.remote.Delete(ctx, w.driver, w.live)
	}
	switch reason := rancher.ReasonOf(err); {
	case result != nil:
		p.see(result)
		return nil
	case err == nil, reason == rancher.AlreadyExists, reason == rancher.Conflict, reason == rancher.NotFound:
		return p.fetch(ctx)
	default:
		return err
	}
}

// readBack settles what a patch wrote even where Rancher did not keep it, or it would be written for ever.
func (p *pass) readBack(done step, result *machineconfig.Object) {
	config := p.config
	for _, name := range done.repairs {
		rebase(&config.Observed, name, result.Fields[name])
	}
	maps.DeleteFunc(config.Due, func(path machineconfig.Path, _ machineconfig.Due) bool {
		label, isLabel := path.Label()
		annotation, isAnnotation := path.Annotation()
		_, wroteLabel := done.patch.Labels[label]
		_, wroteAnnotation := done.patch.Annotations[annotation]
		return isLabel && wroteLabel || isAnnotation && wroteAnnotation
	})
}

func (p *pass) finish(obstacle *machineconfig.Obstacle) {
	config := p.config
	config.Observed.Serial, config.Observed.Obstacle = config.Serial, obstacle
	if obstacle == nil && len(config.Due) == 0 && p.world.live != nil && p.world.live.Marks.UID == config.UID && len(config.Dropped()) == 0 {
		config.Observed.Generation = config.Generation
	}
}

// stall records why the pass could not finish. A config with nothing to write stays as it is: an
// outage does not make it any less Ready.
func (p *pass) stall(obstacle machineconfig.Obstacle) {
	config := p.config
	config.Observed.Pools = p.world.pools
	state := config.State()
	if p.work || config.Unseen() || state == wire.StatePending || state == wire.StateDeleting {
		config.Observed.Serial, config.Observed.Obstacle = config.Serial, &obstacle
	}
}
