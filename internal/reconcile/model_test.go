package reconcile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/internal/seal"
	mc "github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/store"
)

// The model runs the real Service, store and passes against a Rancher that a seeded die controls.
// Its judge knows nothing of serials or baselines: only the plans that an operator agreed to.
const (
	modelSeeds = 150
	modelSteps = 80
)

var (
	modelFields = []string{"size", "region", "tags"}
	modelValues = []string{"a", "b", "c", ""}
	operator    = core.Caller{Actor: wire.Actor{Name: "operator"}, Grants: []wire.Grant{{Role: wire.RoleOperator, FleetNamespace: wire.AllNamespaces}}}
)

func TestNoFieldInUseChangesWithoutConsentAndEverythingConverges(t *testing.T) {
	t.Parallel()
	seeds := modelSeeds
	if more, err := strconv.Atoi(os.Getenv("PADDOCK_MODEL_SEEDS")); err == nil {
		seeds = more
	}
	db, guarded := openStore(t), 0
	for seed := range seeds {
		m := newModel(t, db, seed, decide)
		if err := m.run(); err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, strings.Join(m.trace, "\n"))
		}
		guarded += m.guardedWrites
	}
	if guarded < seeds {
		t.Errorf("only %d writes changed a config in use, so the model hardly tried the consent check", guarded)
	}
}

func TestTheModelCatchesABrokenConsentCheck(t *testing.T) {
	t.Parallel()
	// widened decides as if the consent said more than it does.
	widened := func(widen func(*mc.Consent, world)) func(*mc.Config, world) step {
		return func(config *mc.Config, w world) step {
			if config = config.Clone(); config.Consent != nil {
				config.Consent = new(*config.Consent)
				widen(config.Consent, w)
			}
			return decide(config, w)
		}
	}
	everyPool := []string{"one/p", "two/p"}
	for name, broken := range map[string]func(*mc.Config, world) step{
		"consent is not checked": func(config *mc.Config, w world) step {
			config = config.Clone()
			config.Consent = &mc.Consent{Serial: config.Serial, Pools: everyPool, Create: true, ExpiresAt: w.now.Add(time.Hour)}
			return decide(config, w)
		},
		"consent covers any pool":               widened(func(c *mc.Consent, _ world) { c.Pools = everyPool }),
		"consent never lapses":                  widened(func(c *mc.Consent, w world) { c.ExpiresAt = w.now.Add(time.Hour) }),
		"consent outlives its cluster":          widened(func(c *mc.Consent, _ world) { c.Clusters = nil }),
		"consent to fields covers a new object": widened(func(c *mc.Consent, _ world) { c.Create = true }),
		"the watch's pools are trusted": func(config *mc.Config, w world) step {
			w.verified, w.namespaceUID = true, "namespace-uid"
			return decide(config, w)
		},
	} {
		db, caught := openStore(t), false
		for seed := 0; seed < 20*modelSeeds && !caught; seed++ {
			caught = errors.Is(newModel(t, db, seed, broken).run(), errNoConsent)
		}
		if !caught {
			t.Errorf("the model passes although %s", name)
		}
	}
}

// modelStore is a database whose clock moves only when it is told to.
type modelStore struct {
	*store.Store
	minutes atomic.Int64
}

func openStore(t *testing.T) *modelStore {
	keys, _ := seal.ParseKeys(seal.GenerateKey())
	db := &modelStore{}
	clock := func() time.Time { return noon.Add(time.Duration(db.minutes.Load()) * time.Minute) }
	var err error
	if db.Store, err = store.Open(t.Context(), store.Options{Dir: t.TempDir(), Keys: keys, Clock: clock}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

type model struct {
	t       *testing.T
	die     *rand.Rand
	db      *modelStore
	service *mc.Service
	driver  *drivers.Driver
	decide  func(*mc.Config, world) step
	rancher *modelRancher
	began   time.Time

	cache        *objectCache
	watchedPools []mc.Pool
	healthy      bool

	// review is a dry run that an operator has yet to confirm.
	review *review
	grants []*grant
	// outdated undoes grants once the pass that may still be acting on them has ended.
	outdated      []func()
	enforcing     bool
	guardedWrites int
	violation     error
	trace         []string
}

func newModel(t *testing.T, db *modelStore, seed int, decide func(*mc.Config, world) step) *model {
	m := &model{t: t, die: rand.New(rand.NewPCG(uint64(seed), 0)), db: db, service: mc.NewService(mc.Parts{Store: db, Surveyor: rancher.NewSurveyor(db, nil)}), decide: decide}
	m.driver, m.cache = drivers.NewCatalog(nil).ByName("digitalocean"), newObjectCache(db.Installation())
	view, err := m.service.Create(t.Context(), operator, parse(t, `{generateName: m, digitaloceanConfig: {size: a}}`), mc.Options{})
	if err != nil {
		t.Fatal(err)
	}
	m.began = view.CreatedAt
	m.rancher = &modelRancher{
		id: view.ConfigID(), clusters: map[string]mc.Pool{}, defaults: m.driver.Effective(nil), held: map[string][]drivers.Value{}, around: m.around, judge: m.judge,
	}
	return m
}

func parse(t *testing.T, text string) *document.Node {
	node, err := document.ReadOne([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return node
}

func pick[T any](m *model, choices ...T) T { return choices[m.die.IntN(len(choices))] }

func (m *model) note(format string, args ...any) {
	m.trace = append(m.trace, fmt.Sprintf(format, args...))
}

func (m *model) stored() *mc.Config {
	configs, err := m.db.Configs(m.t.Context(), m.rancher.id)
	if err != nil {
		m.t.Fatal(err)
	}
	return configs[m.rancher.id]
}

func (m *model) run() error {
	for range modelSteps {
		pick(m, m.pass, m.pass, m.pass, m.pass, m.pass, m.edit, m.edit, m.edit, m.operate, m.meddle, m.meddle,
			m.changePools, m.deliver, m.deliver, m.disturb, m.reviewOrConfirm, m.reviewOrConfirm)()
		for _, revoke := range m.outdated {
			revoke()
		}
		if m.outdated = nil; m.violation != nil {
			return m.violation
		}
	}
	return m.converge()
}

// edit changes a field or a label, with consent or without.
func (m *model) edit() { m.patch(m.somePatch(), pick(m, true, true, false)) }

func (m *model) somePatch() string {
	field, value := pick(m, modelFields...), pick(m, `a`, `b`, `c`, `""`, `null`)
	return fmt.Sprintf(pick(m, `{digitaloceanConfig: {%s: %s}}`, `{digitaloceanConfig: {%s: %s}}`, `{labels: {%s: %s}}`), field, value)
}

func (m *model) patch(patch string, allow bool) {
	view, err := m.service.MergePatch(m.t.Context(), operator, m.rancher.id, parse(m.t, patch), mc.Options{AllowRollout: allow})
	m.note("patch %s, allowRollout=%v: %v", patch, allow, err)
	m.accepted(view, err)
}

func (m *model) operate() {
	switch ctx, id := m.t.Context(), m.rancher.id; m.die.IntN(6) {
	case 0, 1:
		m.rollout()
	case 2:
		view, err := m.service.AcceptDrift(ctx, operator, id, mc.Options{})
		m.note("accept drift: %v", err)
		m.accepted(view, err)
	case 3:
		view, err := m.service.Rollback(ctx, operator, id, 1+m.die.Int64N(m.stored().Generation), mc.Options{AllowRollout: true})
		m.note("roll back: %v", err)
		m.accepted(view, err)
	case 4:
		m.patch("{driftPolicy: "+pick(m, "auto", "report", "enforce")+"}", false)
	default:
		m.patch("{suspended: "+pick(m, "true", "false", "false")+"}", false)
	}
}

func (m *model) rollout() {
	view, err := m.service.Rollout(m.t.Context(), operator, m.rancher.id, mc.Options{})
	m.note("roll out: %v", err)
	m.accepted(view, err)
}

// meddle is someone else at work in Rancher.
func (m *model) meddle() {
	r := m.rancher
	if r.object == nil {
		return
	}
	// Out of anyone's reach: a restore whose reply is lost, edited and deleted before the watch shows any of it.
	_, last := m.cache.get(r.id.Name)
	switch roll := m.die.IntN(6); {
	case roll == 0:
		m.note("outside deletion")
		r.remove()
	case roll == 1 && m.stored().Observed.ObjectUID == r.object.UID && m.stored().Observed.Written == r.object.Marks.Serial:
		m.note("outside edit strips the marks and the owner")
		r.change(r.object, func(next *mc.Object) { next.Marks, next.Owners = mc.Marks{}, nil })
	case last == nil:
		field, value := pick(m, modelFields...), pick(m, modelValues...)
		m.note("outside edit %s=%q", field, value)
		r.change(r.object, func(next *mc.Object) { next.Fields[field] = drivers.Text(value) })
	}
}

func (m *model) changePools() {
	r, cluster := m.rancher, pick(m, "one", "one", "two")
	pool, exists := r.clusters[cluster]
	switch roll := m.die.IntN(4); {
	case !exists, roll == 0:
		r.clusters[cluster] = mc.Pool{Cluster: cluster, ClusterUID: fmt.Sprint("uid-", len(m.trace)), Name: "p", Machines: 1}
	case roll == 1:
		pool.Machines++
		r.clusters[cluster] = pool
	default:
		delete(r.clusters, cluster)
	}
	if pick(m, true, false, false) {
		r.render()
	}
	m.note("pools %v", r.clusters)
}

func (m *model) deliver() {
	r := m.rancher
	count := m.die.IntN(len(r.backlog) + 1)
	if m.healthy || pick(m, true, false) {
		count, m.watchedPools = len(r.backlog), r.pools()
	}
	m.note("the watch delivers %d of %d", count, len(r.backlog))
	for _, event := range r.backlog[:count] {
		if event.deleted {
			m.cache.put(event.object, fromDeletion)
		} else {
			m.cache.put(event.object, fromWatch)
		}
	}
	r.backlog = r.backlog[count:]
}

func (m *model) disturb() {
	switch m.die.IntN(5) {
	case 3, 4:
		m.note("time passes")
		m.db.minutes.Add(pick[int64](m, 40, 60))
		return
	case 0:
		m.note("Rancher is upgraded")
		m.rancher.upgrade(fmt.Sprint("added", len(m.trace)))
	case 1:
		m.restart()
	}
	m.relist()
}

func (m *model) restart() {
	m.note("restart")
	m.cache = newObjectCache(m.db.Installation())
}

func (m *model) relist() {
	m.note("the watch expires and lists again")
	var listed []*mc.Object
	if m.rancher.object != nil {
		listed = append(listed, m.rancher.object)
	}
	m.cache.replace(listed)
	m.rancher.backlog = nil
}

func (m *model) around(call func() error) error {
	if m.healthy {
		return call()
	}
	switch m.die.IntN(24) {
	case 0:
		m.note("  the call fails")
		return refusal(pick(m, rancher.Unreachable, rancher.Forbidden, rancher.Unauthorized, rancher.KindMissing))
	case 1, 2:
		_ = call()
		m.note("  the reply is lost")
		return refusal(rancher.Unreachable)
	case 3:
		_ = call()
		return errCrash
	case 4, 5:
		pick(m, m.edit, m.operate, m.meddle)()
	}
	return call()
}

func (m *model) pass() {
	stored := m.stored()
	m.enforcing = stored.Spec.DriftPolicy() == wire.DriftEnforce
	m.note("pass")
	p := &pass{
		remote: m.rancher, cache: m.cache, decide: m.decide, now: m.db.Now, config: stored.Clone(),
		mayWrite: func(ctx context.Context) error { return unchanged(ctx, m.db, stored) },
		world:    world{installation: m.db.Installation(), driver: m.driver, pools: m.watchedPools, poolsWatched: true},
	}
	err := p.run(m.t.Context())
	if errors.Is(err, errCrash) {
		m.restart()
		m.relist()
		return
	}
	if _, ok := errors.AsType[abandoned](err); ok {
		return
	}
	if err != nil {
		p.fail(err, mc.Known{})
	}
	finished := &turn{stored: stored, batch: p.batch(stored, m.db.Now())}
	if record(m.t.Context(), m.db, []*turn{finished}); finished.err != nil && !errors.Is(finished.err, errOvertaken) {
		m.t.Fatal(finished.err)
	}
	now := m.stored()
	m.note("  %s, due %v, drift %v", now.State(), now.Due, now.Observed.Drift)
}

// converge ends the faults and gives every consent that is asked for.
func (m *model) converge() error {
	m.healthy = true
	m.patch("{suspended: false}", false)
	for range 2 {
		m.deliver()
		m.pass()
		if state := m.stored().State(); state == wire.StateHeld || state == wire.StateDrifted {
			m.rollout()
		}
	}
	config, live := m.stored(), m.rancher.object
	if m.violation != nil {
		return m.violation
	}
	if config.State() != wire.StateReady || config.Observed.Generation != config.Generation || !live.Protected() || live.Marks.UID != config.UID {
		return fmt.Errorf("it ends %s, with the object %+v", config.State(), live)
	}
	for _, name := range modelFields {
		if want := mc.Stored(m.driver, name, config.Spec[mc.FieldPath(name)]); !live.Fields[name].Equivalent(want) {
			return fmt.Errorf("it ends with %s=%q, want %q", name, live.Fields[name], want)
		}
	}
	if !maps.Equal(live.Labels, config.Spec.Labels()) {
		return fmt.Errorf("it ends with the labels %v, want %v", live.Labels, config.Spec.Labels())
	}

	writes := m.rancher.writes
	m.pass()
	m.restart()
	m.relist()
	m.pass()
	if m.rancher.writes != writes || m.stored().Version != config.Version {
		return errors.New("a further pass wrote to Rancher or to the database")
	}
	return nil
}
