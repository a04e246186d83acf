package fleet

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

var (
	ec2   = drivers.NewCatalog(nil).ByName("amazonec2")
	epoch = time.Date(2027, 1, 9, 2, 0, 0, 0, time.UTC)
)

// scene is a pool that is judged after each move, as the observer would.
type scene struct {
	Evidence
	now    time.Time
	record Record
	events []wire.EventType
}

type move func(*scene)

func values(ami string) drivers.Values {
	return drivers.Values{"ami": drivers.Text(ami), "region": drivers.Text("eu-west-1"), "secretKey": drivers.Text("hunter2-" + ami)}
}

// newScene has two healthy machines, a1 and a2, on the image a.
func newScene() *scene {
	s := &scene{now: epoch.Add(-time.Hour), Evidence: Evidence{
		ID: wire.PoolID{FleetNamespace: "fleet-default", Cluster: "prod", Pool: "workers"}, Driver: ec2,
		Shape:      Shape{ClusterUID: "1", Roles: []wire.PoolRole{wire.PoolWorker}, Quantity: 2, Schema: []string{"ami", "region", "secretKey", "tags"}},
		Deployment: &Deployment{Replicas: 2}, Digest: func(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) },
	}}
	all(rolledTo("a"), boots("a1"), joins("a1"), boots("a2"), joins("a2"))(s)
	s.now = epoch
	return s
}

func (s *scene) judge() *Pool {
	before := s.record.Pool
	s.record = Judge(before, &s.Evidence, s.now)
	if event := EventOf(before, s.record.Pool, s.now); event != nil {
		s.events = append(s.events, event.Type)
	}
	return s.record.Pool
}

func play(moves ...move) *scene {
	s := newScene()
	s.judge()
	for _, next := range moves {
		s.now = s.now.Add(time.Second)
		next(s)
		s.judge()
	}
	return s
}

func all(moves ...move) move {
	return func(s *scene) {
		for _, next := range moves {
			next(s)
		}
	}
}

func consented(ami string) move { return func(s *scene) { s.Wanted = values(ami) } }
func written(ami string) move   { return func(s *scene) { s.Wanted, s.Held = values(ami), values(ami) } }
func rolledTo(ami string) move {
	return all(written(ami), func(s *scene) { s.Template, s.Deployment.Template = values(ami), ami })
}

// A machine's name is its image and a digit.
func originOf(name string) Origin { return Origin{name[:1], ec2, values(name[:1])} }

func boots(name string) move {
	return func(s *scene) {
		s.Members = append(s.Members, Member{Machine: Machine{Name: name, UID: name, CreatedAt: s.now}, Origin: originOf(name)})
	}
}

func on(name string, change func(*Member)) move {
	return func(s *scene) {
		change(&s.Members[slices.IndexFunc(s.Members, func(m Member) bool { return m.Name == name })])
	}
}

func hangs(name string) move {
	return on(name, func(m *Member) { m.Created, m.Message = true, "waiting for agent" })
}
func joins(name string) move {
	return on(name, func(m *Member) { m.Created, m.Node, m.NodeHealthy = true, name, true })
}
func sickens(name string) move { return on(name, func(m *Member) { m.NodeHealthy = false }) }
func leaves(name string) move  { return on(name, func(m *Member) { m.DeletingSince = epoch }) }

func goes(name string) move {
	return func(s *scene) {
		s.Members = slices.DeleteFunc(s.Members, func(m Member) bool { return m.Name == name })
		s.Failed = slices.DeleteFunc(s.Failed, func(f FailedVM) bool { return f.Machine == name })
	}
}

func failure(name string, reason wire.HealthReason) move {
	return func(s *scene) {
		s.Failed = append(s.Failed, FailedVM{name, wire.Failure{Time: s.now, Machine: name, Reason: reason, Message: "Cloud.SaysNo"}, originOf(name)})
	}
}

func fails(name string) move {
	return all(boots(name), failure(name, wire.ReasonCreateFailed), leaves(name))
}
func after(d time.Duration) move { return func(s *scene) { s.now = s.now.Add(d) } }
func scaled(quantity, replicas int) move {
	return func(s *scene) { s.Shape.Quantity, s.Deployment.Replicas = quantity, replicas }
}
func paused(on bool) move   { return func(s *scene) { s.Shape.Paused = on } }
func updating(on bool) move { return func(s *scene) { s.Updating = on } }
func etcd(s *scene)         { s.Shape.Roles = []wire.PoolRole{wire.PoolEtcd} }
func unrendered(s *scene)   { s.Blocked = Cause{wire.ReasonRenderFailed, "no credential"} }
func forbidden(s *scene)    { s.Unseen = Cause{wire.ReasonNotAllowed, "grant machines"} }
func allowed(s *scene)      { s.Unseen = Cause{} }

var replacedByB = all(rolledTo("b"), boots("b1"), joins("b1"), boots("b2"), joins("b2"), goes("a1"), goes("a2"))

func TestHealth(t *testing.T) {
	b := rolledTo("b")
	for name, c := range map[string]struct {
		moves []move
		// want is the health, the reason and the counts; says is part of the message.
		want, says string
	}{
		"at rest":                      {nil, "Healthy Finished {2 2 2 0 0 0}", ""},
		"consented, and not written":   {[]move{consented("b")}, "Rolling AwaitingRender {2 2 0 0 2 0}", "Rancher"},
		"written, and not rendered":    {[]move{written("b")}, "Rolling AwaitingRender {2 2 0 0 2 0}", ""},
		"rendered, and all old":        {[]move{b}, "Rolling Replacing {2 2 0 0 2 0}", "replace machine a1"},
		"undo that is not yet written": {[]move{written("b"), consented("a")}, "Rolling AwaitingRender {2 2 2 0 0 0}", ""},
		"template not seen":            {[]move{func(s *scene) { s.Template = nil }}, "Rolling AwaitingRender {2 2 2 0 0 0}", ""},
		"field that the schema drops":  {[]move{func(s *scene) { s.Wanted["zone"] = drivers.Text("c") }}, "Healthy Finished {2 2 2 0 0 0}", ""},
		"empty for unset":              {[]move{func(s *scene) { s.Wanted["tags"] = drivers.Text("") }}, "Healthy Finished {2 2 2 0 0 0}", ""},
		"only a secret differs":        {[]move{func(s *scene) { s.Wanted["secretKey"] = drivers.Text("new") }}, "Rolling AwaitingRender {2 2 0 0 2 0}", ""},
		"booting":                      {[]move{b, boots("b1")}, "Rolling Replacing {2 2 0 0 2 1}", "create machine b1"},
		"last old one is deleting":     {[]move{b, boots("b1"), joins("b1"), goes("a1"), boots("b2"), joins("b2"), leaves("a2")}, "Rolling Replacing {2 2 2 0 1 0}", "a2 to be deleted"},
		"finished":                     {[]move{replacedByB}, "Healthy Finished {2 2 2 0 0 0}", ""},

		"failing":                         {[]move{b, fails("b1"), goes("b1"), fails("b2")}, "Failing CreateFailed {2 2 0 2 2 0}", "2 new machines failed: Cloud.SaysNo"},
		"failing, between two tries":      {[]move{b, fails("b1"), goes("b1"), boots("b2")}, "Failing CreateFailed {2 2 0 1 2 1}", ""},
		"one failure, seen often":         {[]move{b, fails("b1"), after(0), after(time.Hour)}, "Failing CreateFailed {2 2 0 1 2 0}", ""},
		"the cloud recovers":              {[]move{b, fails("b1"), goes("b1"), boots("b2"), joins("b2")}, "Rolling Replacing {2 3 1 1 2 0}", ""},
		"a fix is consented":              {[]move{b, fails("b1"), consented("c"), fails("b2")}, "Rolling AwaitingRender {2 2 0 0 4 0}", ""},
		"undone":                          {[]move{b, fails("b1"), rolledTo("a"), goes("b1")}, "Healthy Finished {2 2 2 0 0 0}", ""},
		"failed scaling is taken back":    {[]move{scaled(3, 3), fails("a3"), scaled(2, 2), goes("a3")}, "Healthy Finished {2 2 2 0 0 0}", ""},
		"undeletable":                     {[]move{scaled(1, 1), leaves("a1"), failure("a1", wire.ReasonDeleteFailed)}, "Failing DeleteFailed {1 1 1 0 0 0}", "a1 cannot be deleted"},
		"hanging":                         {[]move{b, boots("b1"), hangs("b1"), after(29 * time.Minute)}, "Rolling Replacing {2 2 0 0 2 1}", "b1, whose VM exists"},
		"stalled":                         {[]move{b, boots("b1"), hangs("b1"), after(StallAfter)}, "Stalled NoProgress {2 2 0 0 2 1}", "b1, whose VM exists, to join the cluster: waiting for agent"},
		"slow, with progress":             {[]move{b, boots("b1"), after(20 * time.Minute), joins("b1"), after(20 * time.Minute)}, "Rolling Replacing {2 3 1 0 2 0}", ""},
		"a loss after days of rest":       {[]move{after(48 * time.Hour), leaves("a1")}, "Rolling Scaling {2 1 1 0 0 0}", ""},
		"sick in the middle of a roll":    {[]move{b, boots("b1"), joins("b1"), goes("a1"), sickens("b1")}, "Rolling Replacing {2 1 1 0 1 0}", "b1, which had joined"},
		"sick afterwards":                 {[]move{replacedByB, sickens("b2"), after(time.Hour)}, "Degraded MachineUnhealthy {2 1 2 0 0 0}", "b2 is unhealthy"},
		"scaled, and not rendered":        {[]move{scaled(3, 2)}, "Rolling Scaling {3 2 2 0 0 0}", "3 machines"},
		"resized by an autoscaler":        {[]move{scaled(2, 3), boots("a3"), joins("a3")}, "Healthy Finished {3 3 3 0 0 0}", ""},
		"empty, and without a deployment": {[]move{scaled(0, 0), goes("a1"), goes("a2"), func(s *scene) { s.Deployment = nil }}, "Healthy Finished {0 0 0 0 0 0}", ""},
		"removed":                         {[]move{func(s *scene) { s.Shape.Removed = true }}, "Rolling Removing {0 2 2 0 0 0}", ""},

		"paused at rest":               {[]move{paused(true)}, "Healthy Finished {2 2 2 0 0 0}", ""},
		"paused with a roll due":       {[]move{paused(true), consented("b")}, "Blocked Paused {2 2 0 0 2 0}", "2 machines"},
		"paused while failing":         {[]move{b, fails("b1"), paused(true)}, "Blocked Paused {2 2 0 1 2 0}", ""},
		"unpaused after an hour":       {[]move{paused(true), b, after(time.Hour), paused(false)}, "Rolling Replacing {2 2 0 0 2 0}", ""},
		"cannot be rendered":           {[]move{unrendered}, "Blocked RenderFailed {2 2 2 0 0 0}", "no credential"},
		"unseen beats all":             {[]move{unrendered, forbidden}, "Unknown NotAllowed {2 0 0 0 0 0}", "grant machines"},
		"still failing when seen anew": {[]move{b, fails("b1"), forbidden, allowed}, "Failing CreateFailed {2 2 0 1 2 0}", ""},

		"etcd awaits the cluster":        {[]move{etcd, updating(true), b, replacedByB}, "Rolling Configuring {2 2 2 0 0 0}", "updating the cluster"},
		"etcd, once that is updated":     {[]move{etcd, updating(true), b, replacedByB, updating(false)}, "Healthy Finished {2 2 2 0 0 0}", ""},
		"etcd during another's roll":     {[]move{etcd, updating(true)}, "Healthy Finished {2 2 2 0 0 0}", ""},
		"workers do not await a cluster": {[]move{updating(true), b, replacedByB}, "Healthy Finished {2 2 2 0 0 0}", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := play(c.moves...)
			pool := s.record.Pool
			if got := fmt.Sprint(pool.Health, " ", pool.Reason, " ", pool.Counts); got != c.want || !strings.Contains(pool.Message, c.says) {
				t.Errorf("got %s (%s), want %s (%s)", got, pool.Message, c.want, c.says)
			}
			first, _ := json.Marshal(s.record)
			s.now = s.now.Add(time.Second)
			s.judge()
			if second, _ := json.Marshal(s.record); string(first) != string(second) {
				t.Errorf("judging again changed\n%s to\n%s", first, second)
			}
			if strings.Contains(string(first), "hunter2") {
				t.Errorf("a secret is stored: %s", first)
			}
		})
	}
}

func TestRollNamesWhatDecidesAnUndo(t *testing.T) {
	b := rolledTo("b")
	for name, c := range map[string]struct {
		moves []move
		want  Roll
	}{
		"nothing has joined":        {[]move{b, boots("b1")}, Roll{}},
		"joined, and gone again":    {[]move{b, boots("b1"), joins("b1"), goes("b1")}, Roll{Joined: true}},
		"joined while nobody saw":   {[]move{all(b, boots("b1"), joins("b1"))}, Roll{Joined: true}},
		"a new one sickens":         {[]move{b, boots("b1"), joins("b1"), sickens("b1")}, Roll{Joined: true, Sick: "b1"}},
		"an old one is sick":        {[]move{b, sickens("a1")}, Roll{UnreadyOld: "a1"}},
		"a survivor stalls an undo": {[]move{b, boots("b1"), sickens("a1"), rolledTo("a")}, Roll{UnreadyOld: "a1"}},
		"a deletion is stuck":       {[]move{b, leaves("a2"), failure("a2", wire.ReasonDeleteFailed)}, Roll{Deleting: "a2", Undeletable: "a2"}},
	} {
		roll := play(c.moves...).record.Pool.Roll
		if roll.Of, roll.ProgressAt = "", (time.Time{}); fmt.Sprint(roll) != fmt.Sprint(c.want) {
			t.Errorf("%s: got %+v, want %+v", name, roll, c.want)
		}
	}
}

func TestEachChangeOfHealthIsOneEvent(t *testing.T) {
	s := play(forbidden, allowed, consented("b"), rolledTo("b"), fails("b1"), forbidden, allowed, goes("b1"), fails("b2"), rolledTo("a"), goes("b2"), sickens("a1"))
	want := []wire.EventType{wire.EventPoolRolling, wire.EventPoolFailing, wire.EventPoolRolling, wire.EventPoolHealthy, wire.EventPoolDegraded}
	if !slices.Equal(s.events, want) {
		t.Errorf("the events are %v, want %v", s.events, want)
	}
	if failures := s.record.Pool.Failures; len(failures) != 2 || failures[0].Machine != "b2" {
		t.Errorf("the failures that are kept are %v", failures)
	}
}

func TestAHangThatBeganBeforePaddockLookedStallsOnTime(t *testing.T) {
	s := newScene()
	all(rolledTo("b"), boots("b1"), hangs("b1"), after(StallAfter))(s)
	if pool := s.judge(); pool.Health != wire.HealthStalled {
		t.Errorf("it is %s", pool.Health)
	}
}

func TestSizeHoldsStillDuringARollAndIsRealWhereBlocked(t *testing.T) {
	for _, start := range []move{after(0), unrendered} {
		moves := []move{start}
		for _, next := range []move{rolledTo("b"), boots("b1"), joins("b1"), leaves("a1"), goes("a1"), fails("b2"), goes("b2")} {
			if moves = append(moves, next); play(moves...).record.Pool.Size != 2 {
				t.Errorf("the size after %d moves is not 2", len(moves))
			}
		}
	}
	if size := play(unrendered, scaled(9, 2)).record.Pool.Size; size != 2 {
		t.Errorf("a pool that cannot be scaled to 9 has the size %d", size)
	}
}

func TestMachinesShowMaskedDifferencesAndOnlyRealVMsRun(t *testing.T) {
	record := play(rolledTo("b"), fails("b1"), boots("b2"), hangs("b2"), boots("b3")).record
	if got := fmt.Sprint(record.Machines[0].Differences); got != "[{ami b a} {secretKey (secret) (secret)}]" {
		t.Errorf("the differences are %s", got)
	}
	running := []Running{{ID: record.Pool.PoolID, Driver: ec2.Name, Variants: record.Variants}}
	for field, want := range map[string]string{"ami": "[{a 2 1 1} {b 1 1 1}]", "region": "[{eu-west-1 3 1 1}]", "secret_key": "[{(secret) 3 1 1}]", "cpuCount": "[]"} {
		if got := fmt.Sprint(inventoryOf(running, drivers.NewCatalog(nil), field).Items); got != want {
			t.Errorf("the inventory of %s is %s, want %s", field, got, want)
		}
	}
}

func TestNoSequenceOfEventsIsHealthyBeforeItHasFinished(t *testing.T) {
	for seed := range uint64(300) {
		random, s := rand.New(rand.NewPCG(seed, 0)), play()
		for step := range 40 {
			image := string(rune('a' + random.IntN(2)))
			fresh := fmt.Sprint(s.Deployment.Template, 10+step)
			moves := []move{consented(image), written(image), rolledTo(image), boots(fresh), fails(fresh), all(boots(fresh), joins(fresh))}
			if len(s.Members) > 0 {
				name := s.Members[random.IntN(len(s.Members))].Name
				moves = append(moves, joins(name), sickens(name), leaves(name), goes(name), goes(name), goes(name))
			}
			moves[random.IntN(len(moves))](s)
			unfinished := len(s.Members) != 2 || !maps.EqualFunc(s.Wanted, s.Held, drivers.Value.Equal) || slices.ContainsFunc(s.Members, func(m Member) bool {
				return m.Template != s.Wanted["ami"].String() || m.Template != s.Deployment.Template || !m.NodeHealthy || m.deleting()
			})
			if pool := s.judge(); (pool.Health == wire.HealthHealthy) == unfinished {
				t.Fatalf("seed %d, step %d: %s with %+v", seed, step, pool.Health, s.Members)
			}
		}
	}
}
