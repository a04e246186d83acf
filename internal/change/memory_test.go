package change

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/fastjson"
	"github.com/paddock/paddock/internal/fleet"
	"github.com/paddock/paddock/internal/rancher"
	mc "github.com/paddock/paddock/machineconfig"
)

// memory is a Store that is quick enough for thousands of runs, and can crash at a commit. The real
// databases have these scenes in test/e2e.
type memory struct {
	Store // nil: whatever is not below is not needed

	now       time.Time
	resources *core.Resources
	rules     []core.Resource
	receipts  map[string]*core.Receipt
	events    []*wire.Event
	configs   map[wire.ID]*mc.Config
	pools     map[string]*fleet.Pool
	awaited   map[string]time.Time
	sight     fleet.Sight
	changes   []*Change // the oldest first
	steps     map[string][]Step
	edits     map[string]map[int]*mc.Edit

	crash     crash
	lies      lies
	committed func(records []any)
}

type crash int

const (
	noCrash crash = iota
	commitLost
	answerLost
	preparedTwice
)

var errCrash = errors.New("the server was killed")

// lies keep a fact from the Service, which takes away the check that goes by it.
type lies struct {
	change            func(*Change)
	step              func(*Step)
	edit              func(*mc.Edit, *mc.Config)
	pool              func(*fleet.Pool)
	entry             func(*rancher.LivePool)
	noRules, noOthers bool
}

func newMemory(now time.Time) *memory {
	return &memory{
		now: now, resources: core.NewResources(nil), receipts: map[string]*core.Receipt{}, configs: map[wire.ID]*mc.Config{},
		pools: map[string]*fleet.Pool{}, awaited: map[string]time.Time{}, sight: fleet.Sight{Since: now},
		steps: map[string][]Step{}, edits: map[string]map[int]*mc.Edit{}, committed: func([]any) {},
	}
}

func (m *memory) Now() time.Time                     { return m.now }
func (m *memory) Digest(data []byte) string          { return fmt.Sprintf("%x", sha256.Sum256(data)) }
func (m *memory) Subscribe(func(core.Notice)) func() { return func() {} }

func (m *memory) Write(ctx context.Context, prepare func(context.Context, *core.Tx) error) error {
	crash, tx := m.crash, &core.Tx{Reader: m, Now: m.now}
	if m.crash = noCrash; crash == preparedTwice {
		_ = prepare(ctx, &core.Tx{Reader: m, Now: m.now})
	}
	if err := prepare(ctx, tx); err != nil || crash == commitLost {
		return cmp.Or(err, errCrash)
	}
	if m.commit(tx.Records()...); crash == answerLost {
		return errCrash
	}
	return nil
}

func (m *memory) commit(records ...any) {
	for _, record := range records {
		switch record := record.(type) {
		case *wire.Event:
			m.events = append(m.events, record)
		case core.Receipt:
			m.receipts[record.Key] = &record
		case core.Resource:
			m.rules = append(slices.DeleteFunc(m.rules, func(r core.Resource) bool { return r.Name == record.Name }), record)
			m.resources = core.NewResources(m.rules)
		case *mc.Batch:
			m.saveConfigs(record)
		case *Batch:
			m.saveChange(record)
		default:
			panic(fmt.Sprintf("the store holds no %T", record))
		}
	}
	m.committed(records)
}

func (m *memory) saveConfigs(batch *mc.Batch) {
	m.events = append(m.events, batch.Events...)
	for _, saved := range batch.Saved {
		config := saved.Config
		m.configs[config.ID] = config
		for path, pool := range m.pools {
			if pool.ConfigID() == config.ID && pool.Serial != config.Serial && len(config.Incoming(m.now)) > 0 {
				m.awaited[path] = cmp.Or(m.awaited[path], m.now)
			}
		}
	}
}

// stored gives what is left of a record once it has been through its storage format.
func stored[T any](record T) (again T) {
	encoded, err := fastjson.Marshal(record)
	if err = cmp.Or(err, fastjson.Unmarshal(encoded, &again)); err != nil {
		panic(err)
	}
	return again
}

func (m *memory) saveChange(batch *Batch) {
	id := batch.Change.ID
	if at := slices.IndexFunc(m.changes, func(c *Change) bool { return c.ID == id }); at >= 0 {
		m.changes[at] = stored(batch.Change)
	} else {
		m.changes, m.steps[id], m.edits[id] = append(m.changes, stored(batch.Change)), make([]Step, len(batch.Steps)), map[int]*mc.Edit{}
	}
	for _, step := range batch.Steps {
		m.steps[id][step.Number-1] = stored(step)
	}
	for number, edit := range batch.Edits {
		m.edits[id][number] = stored(edit)
	}
}

func (m *memory) Receipt(_ context.Context, key string) (*core.Receipt, error) {
	return m.receipts[key], nil
}

func (m *memory) Resources(context.Context) (*core.Resources, error) {
	if m.lies.noRules {
		return core.NewResources(nil), nil
	}
	return m.resources, nil
}

func (m *memory) Configs(_ context.Context, ids ...wire.ID) (map[wire.ID]*mc.Config, error) {
	configs := map[wire.ID]*mc.Config{}
	for _, id := range ids {
		if config := m.configs[id]; config != nil {
			configs[id] = config
		}
	}
	return configs, nil
}

func (m *memory) Heads(_ context.Context, ids ...wire.ID) (map[wire.ID]mc.Head, error) {
	heads := map[wire.ID]mc.Head{}
	for _, id := range ids {
		if config := m.configs[id]; config != nil {
			heads[id] = mc.Head{UID: config.UID, Version: config.Version, State: config.State()}
		}
	}
	return heads, nil
}

func (m *memory) allConfigs() []*mc.Config {
	return slices.SortedFunc(maps.Values(m.configs), func(a, b *mc.Config) int { return cmp.Compare(a.ID.Name, b.ID.Name) })
}

func (m *memory) Find(_ context.Context, query mc.Query) ([]*mc.Config, error) {
	return slices.DeleteFunc(m.allConfigs(), func(config *mc.Config) bool {
		return !query.Scope.Has(config.ID.Namespace) || slices.ContainsFunc(query.Terms, func(test mc.TermTest) bool {
			return test.Not == slices.ContainsFunc(test.AnyOf, func(term mc.Term) bool { return slices.Contains(config.Terms, term) })
		})
	}), nil
}

func (m *memory) Count(context.Context, mc.Query) ([]mc.Count, error) {
	return []mc.Count{{FleetNamespace: wire.DefaultNamespace, Configs: len(m.configs)}}, nil
}

func (m *memory) Pools(_ context.Context, query fleet.Query) (pools []*fleet.Pool, _ error) {
	for _, path := range slices.Sorted(maps.Keys(m.pools)) {
		pool := m.pools[path]
		if !query.Scope.Has(pool.FleetNamespace) || len(query.Clusters) > 0 && !slices.Contains(query.Clusters, pool.Cluster) {
			continue
		}
		pool = new(*pool)
		if at, awaited := m.awaited[path]; awaited {
			pool.Await(at)
		}
		if pool.Under(m.sight); m.lies.pool != nil {
			m.lies.pool(pool)
		}
		pools = append(pools, pool)
	}
	return pools, nil
}

func (m *memory) Changes(_ context.Context, query Query) (changes []*Change, _ error) {
	for _, change := range slices.Backward(m.changes) {
		if m.lies.change != nil {
			change = stored(change)
			m.lies.change(change)
		}
		if (query.ID == "" || query.ID == change.ID) && (query.Request == "" || query.Request == change.Request) &&
			(len(query.States) == 0 || slices.Contains(query.States, change.State)) && (!query.Live || change.Live()) {
			changes = append(changes, new(*change))
		}
	}
	return changes, nil
}

func (m *memory) Steps(_ context.Context, change string) ([]Step, error) {
	steps := slices.Clone(m.steps[change])
	for i := 0; i < len(steps) && m.lies.step != nil; i++ {
		m.lies.step(&steps[i])
	}
	return steps, nil
}

func (m *memory) StepsUnderWay(context.Context) (underWay []Step, _ error) {
	for _, steps := range m.steps {
		for i := range steps {
			if steps[i].State.UnderWay() && !m.lies.noOthers {
				underWay = append(underWay, steps[i])
			}
		}
	}
	return underWay, nil
}

func (m *memory) StepEdits(_ context.Context, change string, numbers ...int) (map[int]*mc.Edit, error) {
	edits := map[int]*mc.Edit{}
	for _, number := range numbers {
		if edits[number] = m.edits[change][number]; m.lies.edit != nil {
			edits[number] = stored(edits[number])
			m.lies.edit(edits[number], m.configs[edits[number].ID])
		}
	}
	return edits, nil
}

func (m *memory) Claims(context.Context) (map[wire.ID]string, error) {
	claims := map[wire.ID]string{}
	for _, change := range m.changes {
		for _, step := range m.steps[change.ID] {
			if step.State.UnderWay() || change.State != wire.ChangeProposed && !change.State.Finished() {
				claims[step.Config] = change.ID
			}
		}
	}
	return claims, nil
}

func (*memory) Seal(batch *mc.Batch) (any, error) { return batch, nil }
