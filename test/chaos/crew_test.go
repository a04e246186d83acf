//go:build unix

package chaos

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/sandboxtest"
)

const (
	crews, clustersEach = 3, 2
	// shortConsent lapses during a takeover.
	shortConsent = 2 * time.Second
	// extraPool comes and goes. Each cluster also keeps two.
	extraPool = "extra"
)

// quality is what the cloud makes of a VM. It goes by the rootSize, which leaves the ami to tell writes apart.
type quality string

const (
	good      quality = "40"
	refused   quality = "41"
	hanging   quality = "42"
	sickening quality = "43"
)

func (q quality) neverJoins() bool { return q == refused || q == hanging }

func (q quality) String() string {
	return map[quality]string{good: "good", refused: "refused", hanging: "hanging", sickening: "sickening"}[q]
}

func startCloud(t *testing.T) *sandbox.Rancher {
	rancher := sandboxtest.Start(t, sandbox.Options{Machines: sandbox.V1Beta2})
	rancher.SetTimes(sandbox.Times{Render: 30 * time.Millisecond, Boot: 300 * time.Millisecond, Sicken: 100 * time.Millisecond})
	rancher.SetCloud(
		sandbox.CloudRule{Field: "rootSize", Value: string(refused), Outcome: sandbox.Refuse},
		sandbox.CloudRule{Field: "rootSize", Value: string(hanging), Outcome: sandbox.Hang},
		sandbox.CloudRule{Field: "rootSize", Value: string(sickening), Outcome: sandbox.Sicken},
	)
	return rancher
}

// cluster has a config for each pool that it may have.
type cluster struct {
	name    string
	configs map[string]wire.ID
}

// meddle is someone else's edit of a cluster, which harms nothing and must survive.
func (w *world) meddle(c cluster) {
	if err := w.rancher.EditPool(wire.DefaultNamespace, c.name, "a", sandbox.Object{"fieldOfALaterRancher": w.ledger.unique()}); err != nil {
		w.t.Error(err)
	}
}

// crew runs some clusters of its own. It does one thing at a time, and puts them in order before the next.
type crew struct {
	caller
	name      string
	clusters  []cluster
	approvals []*approval
	// recent are its last changes, any of which a restore may bring back.
	recent []*staged
	// orderly is when its clusters were last seen to be in order.
	orderly time.Time
}

// staged is a change that the crew has proposed.
type staged struct {
	path string
	*approval
}

func newCrew(w *world, number int) *crew {
	c := &crew{caller: caller{world: w, dice: w.dice(loadDice + number)}, name: fmt.Sprint("crew", number)}
	for i := range clustersEach {
		made := cluster{fmt.Sprint(c.name, "-", i), map[string]wire.ID{}}
		var pools []sandbox.Pool
		for _, pool := range []string{"a", "b", extraPool} {
			request := requestOf(&record{id: wire.ID{Namespace: wire.DefaultNamespace}, generateName: made.name + pool}, c.image(good))
			request["labels"] = sandbox.Object{"crew": c.name}
			config := w.replicas[0].Create(request)
			if made.configs[pool] = config.ConfigID(); pool != extraPool {
				pools = append(pools, sandbox.Pool{Name: pool, Kind: ec2Kind, ConfigName: config.Name, Machines: 2, Drain: true})
			}
		}
		err := w.rancher.AddClusters(sandbox.Cluster{
			Namespace: wire.DefaultNamespace, Name: made.name, Labels: map[string]string{"crew": c.name}, Credential: "cattle-global-data:cc-abcde", Pools: pools,
		})
		if err != nil {
			w.t.Fatal(err)
		}
		c.clusters = append(c.clusters, made)
	}
	return c
}

func (c *crew) image(q quality) values {
	return values{"ami": fmt.Sprint("ami-", c.ledger.unique()), "rootSize": string(q)}
}

func (c *crew) act() {
	if !c.putInOrder() {
		return
	}
	switch cluster, roll := pick(c.dice, c.clusters), c.dice.IntN(100); {
	case roll < 20:
		c.writeDirectly(cluster, pick(c.dice, []string{"a", "b"}), good)
	case roll < 65:
		c.changeImage(pick(c.dice, []quality{good, good, refused, hanging, sickening}))
	default:
		c.editPools(cluster)
	}
}

// finish shows that a change still gets through once nothing is broken.
func (c *crew) finish() {
	c.await(c.name+"'s last change", func() []string {
		if c.putInOrder() && c.changeImage(good) != wire.ChangeSucceeded {
			return []string{"none has succeeded"}
		}
		return nil
	})
	c.putInOrder()
}

// ask reports whether a call was acknowledged. After a restore a change may be gone, or in any state,
// and a proposal passes on a refusal by Rancher.
func (c *crew) ask(method, path string, body, into any) bool {
	reply, _ := c.insist(call{method: method, path: path, body: body}, fmt.Sprint("key-", c.ledger.unique()))
	switch {
	case reply == nil:
	case reply.Status < http.StatusMultipleChoices && json.Unmarshal(reply.Body, into) == nil:
		return true
	case slices.Contains([]int{http.StatusForbidden, http.StatusNotFound, http.StatusConflict, http.StatusUnprocessableEntity}, reply.Status):
		c.mark(fmt.Sprintf("%s: %s %s answered %.300s", c.name, method, path, reply.Body))
		c.ledger.tally.add("refused as " + string(codeOf(reply)))
	default:
		c.t.Errorf("%s %s answered %d: %.500s", method, path, reply.Status, reply.Body)
	}
	return false
}

// consent makes a call that allows, or allows again, what an approval describes.
func (c *crew) consent(given *approval, method, path string, body any) (taken bool) {
	began := time.Now()
	if taken = c.ask(method, path, body, new(struct{})); taken {
		if given.calls == nil {
			c.approvals = append(c.approvals, given)
		}
		given.calls = append(given.calls, span{began, time.Now()})
	}
	c.mark(fmt.Sprintf("%s: %s %s for %v %+v took %s", c.name, method, path, given.image, given.pool, time.Since(began)))
	return taken
}

func (c *crew) writeDirectly(in cluster, pool string, q quality) {
	_, inUse := c.entries(in)[pool]
	given := &approval{configs: []wire.ID{in.configs[pool]}, image: c.image(q), needless: !inUse}
	c.consent(given, "PATCH", "/machine-configs/"+in.configs[pool].String()+"?allowRollout=true", patchOf(given.image))
	given.lapses = time.Now().Add(shortConsent)
}

func (c *crew) changeImage(q quality) wire.ChangeState {
	given := &approval{image: c.image(q)}
	for _, cluster := range c.clusters {
		for _, id := range cluster.configs {
			given.configs = append(given.configs, id)
		}
	}
	before := c.running()
	ended := c.carryOut(given, sandbox.Object{"select": sandbox.Object{"labelSelector": "crew=" + c.name}, "patch": sandbox.Object{"amazonec2Config": given.image}})
	c.ledger.tally.add(fmt.Sprintf("%s images ended %s", q, ended.State))

	after := c.running()
	switch lost := slices.DeleteFunc(before, func(machine string) bool { return slices.Contains(after, machine) }); {
	case q.neverJoins() && (len(lost) > 0 || ended.State == wire.ChangeSucceeded):
		c.t.Errorf("%s, of a %s image, is %s and has cost the machines %v", ended.ID, q, ended.State, lost)
	case q == sickening && len(lost) > 0:
		c.ledger.tally.add("sickening images that cost machines")
	case q == good && ended.State == wire.ChangeSucceeded:
		for _, truth := range c.truths() {
			if !truth.Settled || slices.ContainsFunc(truth.Machines, func(m sandbox.Machine) bool { return m.Values["ami"] != given.image["ami"] }) {
				c.t.Errorf("%s has succeeded, and %s/%s does not run %s: %+v", ended.ID, truth.Cluster, truth.Pool, given.image["ami"], truth.Tally)
			}
		}
	}
	return ended.State
}

func (c *crew) editPools(in cluster) {
	edit := poolEdit{cluster: in.name, pool: extraPool, from: quantityOf(c.entries(in)[extraPool])}
	request, q := sandbox.Object{"cluster": in.name, "pool": extraPool}, good
	switch {
	case edit.from == 0:
		q = pick(c.dice, []quality{good, good, refused, hanging})
		c.writeDirectly(in, extraPool, q)
		c.awaitSettled(in.configs[extraPool])
		edit.to, request["config"], request["machines"] = 2, in.configs[extraPool].Name, 2
	case c.dice.IntN(2) == 0:
		request["remove"] = true
	default:
		edit.to = edit.from%3 + 1
		request["machines"] = edit.to
	}
	ended := c.carryOut(&approval{pool: edit}, sandbox.Object{"pools": []any{request}})
	c.ledger.tally.add(fmt.Sprintf("edits of %s pools ended %s", q, ended.State))

	machines := quantityOf(c.entries(in)[extraPool])
	if ended.Steps.Succeeded > 0 && machines != edit.to || ended.Steps.Undone > 0 && machines != edit.from {
		c.t.Errorf("%s was to make %+v, has the steps %+v, and has left %d machines", ended.ID, edit, ended.Steps, machines)
	}
}

func (c *crew) awaitSettled(id wire.ID) {
	c.await(id.String()+" to settle", func() []string {
		if view := new(wire.MachineConfig); c.ask("GET", "/machine-configs/"+id.String(), nil, view) && view.Status.State == wire.StatePending {
			return []string{view.Status.Message}
		}
		return nil
	})
}

// carryOut proposes a change, mostly approves it, and follows it until nothing is under way.
func (c *crew) carryOut(given *approval, request sandbox.Object) (seen wire.StagedChange) {
	request["title"], request["strategy"] = c.name, sandbox.Object{"soak": "300ms", "deadline": shortConsent.String()}
	if !c.ask("POST", "/changes", request, &seen) {
		return seen
	}
	change := &staged{"/changes/" + seen.ID, given}
	c.recent, given.mayUndo = append(c.recent[max(0, len(c.recent)-4):], change), true
	if c.dice.IntN(10) == 0 || c.restoredSinceOrderly() {
		time.Sleep(lookAgain)
		return seen
	}
	c.await(seen.ID+" to end", func() []string {
		if !c.ask("GET", change.path, nil, &seen) {
			seen = wire.StagedChange{State: "lost in a restore"}
			return nil
		}
		switch roll := c.dice.IntN(100); {
		case seen.State == wire.ChangeProposed:
			if !c.consent(given, "POST", change.path+"/approve", nil) {
				return nil // a restore has brought back an earlier change of the same configs
			}
		case seen.State == wire.ChangePaused && roll < 75:
			c.consent(given, "POST", change.path+"/resume", nil)
		case seen.State == wire.ChangePaused, seen.State == wire.ChangeRunning && roll < 1:
			c.cancel(change)
		case seen.State == wire.ChangeRunning && roll < 3:
			c.ask("POST", change.path+"/pause", nil, new(struct{}))
		case seen.State != wire.ChangeRunning && seen.Steps.UnderWay() == 0:
			return nil
		case seen.State == wire.ChangeRunning && seen.Steps.UnderWay() == 0 && c.restoredSinceOrderly():
			// It may be waiting for a pool that a step which the backup knows nothing of has left unwell.
			c.cancel(change)
		}
		return []string{fmt.Sprintf("it is %s: %s", seen.State, seen.Message)}
	})
	c.mark(fmt.Sprintf("%s: %s ended %s %+v: %s", c.name, change.path, seen.State, seen.Steps, seen.Message))
	return seen
}

// cancel ends an approval, but for a step that had started, whose own consent has yet to lapse.
func (c *crew) cancel(change *staged) {
	if c.ask("POST", change.path+"/cancel", nil, new(struct{})) {
		change.lapses = time.Now().Add(shortConsent)
	}
	c.mark(c.name + ": cancelled " + change.path)
}
