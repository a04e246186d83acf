package change

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
	mc "github.com/paddock/paddock/machineconfig"
)

var (
	monday = time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC)

	viewer   = callerOf("viewer", wire.RoleViewer)
	editor   = callerOf("editor", wire.RoleEditor)
	operator = callerOf("operator", wire.RoleOperator)
	second   = callerOf("second", wire.RoleOperator)
	third    = callerOf("third", wire.RoleOperator)
	admin    = callerOf("admin", wire.RoleAdmin)
)

func callerOf(name string, role wire.Role) core.Caller {
	return core.Caller{Actor: wire.Actor{Name: name}, ID: name, Grants: []wire.Grant{{Role: role, FleetNamespace: wire.AllNamespaces}}}
}

// scene is the real Services over a modelled Rancher, with a judge who watches every commit.
type scene struct {
	*modelRancher
	t       *testing.T
	judge   *judge
	configs *mc.Service
	changes *Service
	// clusters is nil unless Paddock may edit them.
	clusters *modelClusters
	banned   bans
	// lies hold while the runner is at work.
	lies lies
	wake time.Time
	// id is that of the last change to be proposed, which the short commands are about.
	id string
}

// newScene takes pools such as "prod-1/workers 3", "prod-1/etcd 3" and "prod-2/workers 2 unavailable", each
// with a config of its own whose image is "old". A name without a slash is a config that no pool uses.
func newScene(t *testing.T, now time.Time, pools ...string) *scene {
	s := &scene{t: t, banned: bans{}, modelRancher: &modelRancher{db: newMemory(now), objects: map[string]object{}, edited: map[string]bool{}, disturbed: map[string]time.Time{}}}
	s.judge = newJudge(s.modelRancher)
	s.db.committed = s.judge.committed
	s.restart()
	var documents []string
	for _, pool := range pools {
		name := configOf(pool)
		documents = append(documents, fmt.Sprintf("{name: %s, labels: {self: %[1]s}, digitaloceanConfig: {image: old}}", name))
	}
	s.apply(mc.Options{KeepNames: true}, documents...)
	s.reconcile()
	for _, pool := range pools {
		if strings.Contains(pool, "/") {
			s.addPool(pool, configOf(pool))
		}
	}
	s.pass(time.Minute)
	return s
}

func configOf(pool string) string { return strings.ReplaceAll(strings.Fields(pool)[0], "/", "-") }

// restart leaves nothing of the last server but the database.
func (s *scene) restart() {
	rules := NewRulebook(s.db, s)
	s.configs = mc.NewService(mc.Parts{
		Store: s.db, Surveyor: s, Gate: rules.Gate,
		Rulebook: func(*core.Resources, *drivers.Catalog) (mc.Rules, error) { return s.banned, nil },
	})
	s.changes = NewService(s.db, s.configs, s, rules, core.NewDrain())
	if s.clusters != nil {
		s.changes.Clusters = s.clusters
	}
}

func (s *scene) allowClusters() {
	s.clusters = &modelClusters{modelRancher: s.modelRancher, judge: s.judge}
	s.restart()
}

func (s *scene) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("%s\n%s", core.AsError(err).Summary()+fmt.Sprint(" ", core.AsError(err).Cause), s.judge.transcript())
	}
}

func (s *scene) yaml(text string) *document.Node {
	node, err := document.ReadOne([]byte(text))
	s.must(err)
	return node
}

func (s *scene) apply(options mc.Options, each ...string) {
	documents, _, err := document.Collect(s.yaml("{items: [" + strings.Join(each, ", ") + "]}").Get("items"))
	s.must(err)
	_, err = s.configs.Apply(s.t.Context(), operator, documents, options)
	s.must(err)
}

func (s *scene) addPool(spec, config string) {
	words := strings.Fields(spec)
	pool := &modelPool{config: config, role: wire.PoolWorker}
	pool.cluster, pool.name, _ = strings.Cut(words[0], "/")
	pool.quantity, _ = strconv.Atoi(words[1])
	if pool.name == "etcd" {
		pool.role = wire.PoolEtcd
	}
	if slices.Contains(words, "unavailable") {
		pool.unavailable = 1
	}
	pool.fill(s.objects[config], s.db.now)
	s.pools = append(s.pools, pool)
	s.disturb(config)
}

func (s *scene) removePool(pool *modelPool) {
	s.pools = slices.DeleteFunc(s.pools, func(other *modelPool) bool { return other == pool })
	s.disturb(pool.config)
}

// pool gives the first that uses a config, to do something to it.
func (s *scene) pool(config string) *modelPool {
	s.disturb(config)
	return s.poolsOn(config)[0]
}

func (s *scene) editInRancher(config, field, value string) {
	s.objects[config] = s.objects[config].with(field, drivers.Text(value))
	s.disturb(config)
}

// patch is an operator's direct write, with consent.
func (s *scene) patch(config, body string) error {
	s.disturb(config)
	_, err := s.configs.MergePatch(s.t.Context(), operator, configID(config), s.yaml(body), mc.Options{AllowRollout: true})
	return err
}

func (s *scene) rule(name string, rule wire.RolloutRule) {
	_, _, err := s.changes.Rules.Put(s.t.Context(), admin, name, rule, false)
	s.must(err)
	s.judge.rules[name] = rule
}

// everything selects all the configs of a scene.
const everything = "self"

func asking(selector, image, rest string) string {
	return fmt.Sprintf("{title: %s, select: {labelSelector: %q}, patch: {digitaloceanConfig: {image: %[1]s}}, %[3]s}", image, selector, rest)
}

func (s *scene) propose(by core.Caller, body string, options Options) (*Proposal, error) {
	proposal, err := s.changes.Propose(s.t.Context(), by, s.yaml(body), options)
	return proposal, s.proposed(by, proposal, options, err)
}

func (s *scene) undo(by core.Caller, id string, options Options) error {
	proposal, err := s.changes.Undo(s.t.Context(), by, id, options)
	return s.proposed(by, proposal, options, err)
}

// proposed shows the judge what the proposer was shown.
func (s *scene) proposed(by core.Caller, proposal *Proposal, options Options, err error) error {
	if err != nil || options.DryRun {
		return err
	}
	s.id = proposal.ID
	steps, err := s.changes.Steps(s.t.Context(), by, s.id, "", core.Page{})
	s.must(err)
	if s.judge.proposed(by.Name, proposal.StagedChange, steps.Items); options.Approve || options.BreakGlass != "" {
		s.judge.approved(s.id, by.Name, options.BreakGlass, proposal.State)
	}
	return nil
}

// begin proposes an image for some configs, with the proposer's own approval.
func (s *scene) begin(selector, image, rest string) {
	s.t.Helper()
	_, err := s.propose(operator, asking(selector, image, rest), Options{Approve: true})
	s.must(err)
}

func (s *scene) approve(by core.Caller, id string, options Options) error {
	view, err := s.changes.Approve(s.t.Context(), by, id, options)
	if err == nil {
		s.judge.approved(id, by.Name, options.BreakGlass, view.State)
	}
	return err
}

// command is pause, resume or cancel, or else retry or skip with the number of a step.
func (s *scene) command(by core.Caller, id, words string) (err error) {
	ctx, before := s.t.Context(), s.get(id)
	verb, rest, _ := strings.Cut(words, " ")
	number, _ := strconv.Atoi(rest)
	switch verb {
	case "pause":
		_, err = s.changes.Pause(ctx, by, id, Options{})
	case "resume":
		_, err = s.changes.Resume(ctx, by, id, Options{})
	case "cancel":
		_, err = s.changes.Cancel(ctx, by, id, rest, Options{})
	case "retry":
		_, err = s.changes.Retry(ctx, by, id, number, Options{})
	case "skip":
		_, err = s.changes.Skip(ctx, by, id, number, Options{})
	default:
		s.t.Fatalf("%q is no command", words)
	}
	if err == nil {
		s.judge.commanded(id, verb, number, before.For)
	}
	return err
}

// do gives the last change an operator's command.
func (s *scene) do(words string) {
	s.t.Helper()
	s.must(s.command(operator, s.id, words))
}

// restore does to every change what a restore from a backup does.
func (s *scene) restore() {
	for _, change := range s.db.changes {
		before := s.get(change.ID)
		after, tx := before.Clone(), &core.Tx{Now: s.db.now}
		after.Restored(tx.Now)
		Save(tx, before, after, paddock)
		s.db.commit(tx.Records()...)
		if change.State != wire.ChangeProposed {
			s.judge.commanded(change.ID, "restore", 0, "")
		}
	}
}

func (s *scene) get(id string) Run {
	return Run{*s.db.changes[slices.IndexFunc(s.db.changes, func(c *Change) bool { return c.ID == id })], s.db.steps[id]}
}

// tick is one look by the runner.
func (s *scene) tick() {
	s.work(func() error {
		look, err := s.changes.Tick(s.t.Context())
		s.wake = look.Wake
		return err
	})
}

// runErrands tries each errand once.
func (s *scene) runErrands() {
	s.work(func() error {
		due, err := s.changes.errandsDue(s.t.Context())
		for i := 0; i < len(due) && (err == nil || errors.Is(err, errUnreachable)); i++ {
			err = s.changes.runErrand(s.t.Context(), due[i], func() bool { return true })
		}
		return err
	})
}

// work lets the leader act under the lies. A crash that it has not met by its end is called off.
func (s *scene) work(act func() error) {
	s.db.lies = s.lies
	err := act()
	if s.db.lies, s.db.crash = (lies{}), noCrash; errors.Is(err, errCrash) {
		s.judge.note("the server is killed")
		s.judge.tally["crash"]++
		s.restart()
		s.wake = s.db.now
	} else if !errors.Is(err, errUnreachable) {
		s.must(err)
	}
}

// pass lets time go by. The reconciler and the observer may lag, but only for a moment.
func (s *scene) pass(length time.Duration) {
	s.reconcile()
	s.observe()
	s.judge.notePools()
	s.db.now = s.db.now.Add(length)
	s.moveMachines()
	s.judge.watchMachines()
}

// minute lets everything act in good order. While no machine is moving, it lasts until the runner has asked to wake.
func (s *scene) minute(limit time.Time) {
	s.reconcile()
	s.observe()
	s.judge.notePools()
	commits := s.judge.commits
	s.tick()
	s.runErrands()
	length := time.Minute
	if still := !slices.ContainsFunc(s.pools, func(pool *modelPool) bool {
		return !pool.whole() || strings.HasPrefix(pool.current.image(), sickening) && !s.cured
	}); still && commits == s.judge.commits {
		length = max(length, min(cmp.Or(s.wake, limit).Sub(s.db.now), limit.Sub(s.db.now)))
	}
	s.pass(length)
}

// wait lets everything act for a while, and fails the test if the judge objects.
func (s *scene) wait(length time.Duration) {
	s.t.Helper()
	for end := s.db.now.Add(length); s.db.now.Before(end); {
		s.minute(end)
	}
	if s.judge.violation != nil {
		s.t.Fatalf("%v\n%s", s.judge.violation, s.judge.transcript())
	}
}

// until waits, minute by minute, for a step of the last change to be in a state.
func (s *scene) until(number int, state wire.StepState) {
	s.t.Helper()
	for minutes := 0; s.get(s.id).Steps[number-1].State != state; minutes++ {
		if s.wait(time.Minute); minutes == 300 {
			s.t.Fatalf("step %d never became %s\n%s", number, state, s.judge.transcript())
		}
	}
}

// standing words the last change as the tables do: "Halted: a-workers Undone, b-workers Waiting".
func (s *scene) standing() string {
	run := s.get(s.id)
	var steps []string
	for _, step := range run.Steps {
		steps = append(steps, step.Config.Name+" "+string(step.State))
	}
	state := string(run.State)
	if run.For != "" && run.State != wire.ChangeHalted {
		state += " for " + string(run.For)
	}
	return state + ": " + strings.Join(steps, ", ")
}

func (s *scene) expect(want string) {
	s.t.Helper()
	if got := s.standing(); got != want {
		s.t.Fatalf("got  %s\nwant %s\n%s", got, want, s.judge.transcript())
	}
}

// says expects words in the message of the last change, or of one of its steps.
func (s *scene) says(words string) {
	s.t.Helper()
	run := s.get(s.id)
	if !strings.Contains(run.Message, words) && !slices.ContainsFunc(run.Steps, func(step Step) bool { return strings.Contains(step.Message, words) }) {
		s.t.Errorf("nothing says %q\n%s", words, s.judge.transcript())
	}
}

// holds expects the image that Rancher has for a config.
func (s *scene) holds(config, image string) {
	s.t.Helper()
	if got := s.objects[config].image(); got != image {
		s.t.Errorf("Rancher holds the image %s for %s, want %s\n%s", got, config, image, s.judge.transcript())
	}
}

func (s *scene) refused(err error, code wire.Code) {
	s.t.Helper()
	if err == nil || core.AsError(err).Code != code {
		s.t.Errorf("got %v, want a refusal with the code %s", err, code)
	}
}
