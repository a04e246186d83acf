//go:build unix

package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
)

const (
	// Few configs make for many races on each.
	fewestOwned, mostOwned = 4, 8
	attemptTimeout         = 2 * time.Second
)

// caller is a client of the API. It writes only its own configs, one write at a time, and repeats
// each on either replica until it has an answer. So it always knows what they must hold.
type caller struct {
	*world
	dice  *rand.Rand
	owned []*record
}

// begin makes the anchor.
func (c *caller) begin() {
	if c.create(); len(c.owned) == 0 {
		c.t.FailNow()
	}
	c.ledger.anchor = c.owned[0]
}

func (c *caller) act() {
	if len(c.owned) < fewestOwned {
		c.create()
		return
	}
	r, hasRoom := pick(c.dice, c.owned), len(c.owned) < mostOwned
	switch roll := c.dice.IntN(100); {
	case c.watchesLag.Load() && roll%2 == 0, roll >= 95:
		c.raceNewPool(r)
	case roll < 10 && hasRoom:
		c.create()
	case roll < 20:
		c.remove(r)
	case roll < 35:
		c.edit("edit", r, c.newFields(), false)
	case roll < 55:
		c.edit("edit allowing rollout", r, c.newFields(), true)
	case roll < 60 && len(r.revisions) > 1:
		last := len(r.revisions) - 1
		earlier := r.at(last)
		maps.DeleteFunc(earlier, func(name, _ string) bool { return r.revisions[last].changes[name] == "" })
		c.edit("edit taken back", r, earlier, c.dice.IntN(2) == 0)
	case roll < 72:
		c.edit("label edit", r, values{stampLabel: fmt.Sprint(c.ledger.unique())}, false)
	case roll < 83:
		c.apply(hasRoom)
	default:
		c.rollOut(r)
	}
}

// raceNewPool makes a write that Paddock may accept before it has heard of a pool. Only its last read
// of the clusters then keeps that pool's machines safe.
func (c *caller) raceNewPool(r *record) {
	c.outsider.addPool(r.id)
	if c.dice.IntN(3) == 0 {
		c.remove(r)
	} else {
		c.edit("edit just after a new pool", r, c.newFields(), c.dice.IntN(3) > 0)
	}
}

func (c *caller) newFields() values {
	n := c.ledger.unique()
	ami := fmt.Sprint("ami-", n)
	return pick(c.dice, []values{{"ami": ami}, {"rootSize": sizeOf(n)}, {"ami": ami, "rootSize": sizeOf(n)}})
}

// sizeOf gives a size that a volume may have. No config lives to see one come round again.
func sizeOf(n int) string { return fmt.Sprint(100 + n%16000) }

// patchOf gives a merge patch that sets the values.
func patchOf(set values) sandbox.Object {
	block, labels := sandbox.Object{}, sandbox.Object{}
	for name, value := range set {
		if name == stampLabel {
			labels["stamp"] = value
		} else {
			block[name] = value
		}
	}
	return sandbox.Object{"amazonec2Config": block, "labels": labels}
}

// requestOf gives the whole config, with the changes.
func requestOf(r *record, changes values) sandbox.Object {
	all := r.desired()
	maps.Copy(all, changes)
	request := patchOf(all)
	request["generateName"], request["fleetNamespace"] = r.generateName, r.id.Namespace
	maps.Copy(request["amazonec2Config"].(sandbox.Object), sandbox.Object{
		"region": "eu-west-1", "zone": "b", "vpcId": "vpc-1", "subnetId": "subnet-1", "securityGroups": []string{"nodes"},
	})
	return request
}

func (c *caller) draft() (*record, values) {
	n := c.ledger.unique()
	return &record{id: wire.ID{Namespace: pick(c.dice, namespaces)}, generateName: fmt.Sprint("pool", n)},
		values{"ami": fmt.Sprint("ami-", n), "rootSize": sizeOf(n), stampLabel: fmt.Sprint(n)}
}

func (c *caller) create() {
	r, changes := c.draft()
	asked := time.Now()
	if view := new(wire.MachineConfig); c.write(call{"create", "POST", "/machine-configs", requestOf(r, changes), false, ""}, view) {
		c.noteRevision(r, view, revision{asked, changes}, false)
	}
}

func (c *caller) edit(what string, r *record, changes values, allow bool) {
	asked := time.Now()
	if view := new(wire.MachineConfig); c.write(call{what, "PATCH", r.path(), patchOf(changes), allow, refusalUnless(allow)}, view) {
		c.noteRevision(r, view, revision{asked, changes}, allow)
	}
}

func refusalUnless(allow bool) wire.Code {
	if allow {
		return ""
	}
	return wire.CodeRolloutRequired
}

// apply changes two configs, and may create a third.
func (c *caller) apply(andCreate bool) {
	order := c.dice.Perm(len(c.owned))
	records, changes := []*record{c.owned[order[0]], c.owned[order[1]]}, []values{c.newFields(), c.newFields()}
	if andCreate {
		r, first := c.draft()
		records, changes = append(records, r), append(changes, first)
	}
	var documents []sandbox.Object
	for i, r := range records {
		documents = append(documents, requestOf(r, changes[i]))
	}
	asked, allow := time.Now(), c.dice.IntN(2) == 0
	var result wire.List[*wire.MachineConfig]
	if c.write(call{"apply", "POST", "/apply", documents, allow, refusalUnless(allow)}, &result) {
		for i, r := range records {
			c.noteRevision(r, result.Items[i], revision{asked, changes[i]}, allow)
		}
	}
}

func (c *caller) rollOut(r *record) {
	asked := time.Now()
	if view := new(wire.MachineConfig); c.write(call{"rollout", "POST", r.path() + "/rollout", nil, false, ""}, view) {
		r.noteConsent(view, asked)
	}
}

func (c *caller) remove(r *record) {
	asked := time.Now()
	if c.write(call{"delete", "DELETE", r.path(), nil, false, wire.CodeInUse}, new(wire.MachineConfig)) {
		r.deletionAsked = asked
		c.owned = slices.DeleteFunc(c.owned, func(other *record) bool { return other == r })
		c.ledger.retire(r)
	}
}

func (c *caller) noteRevision(r *record, view *wire.MachineConfig, next revision, allowed bool) {
	if len(r.revisions) == 0 {
		r.id, r.acknowledged = view.ConfigID(), time.Now()
		c.owned = append(c.owned, r)
		c.ledger.add(r)
	}
	r.revisions = append(r.revisions, next)
	if view.ConfigID() != r.id || view.Generation != int64(len(r.revisions)) {
		c.t.Errorf("write %d of %s was acknowledged as generation %d of %s", len(r.revisions), r.id, view.Generation, view.ID)
	}
	if allowed {
		r.noteConsent(view, next.asked)
	}
}

func (r *record) noteConsent(view *wire.MachineConfig, asked time.Time) {
	given := consent{asked: asked, whole: view.Plan.Creates, changes: valuesOf(view.Plan.Changes)}
	for _, pool := range view.Plan.Replaces {
		given.pools = append(given.pools, pool.Cluster)
	}
	if len(given.pools) > 0 {
		r.consents = append(r.consents, given)
	}
}

// call is one write to the API.
type call struct {
	what, method, path string
	body               any
	allowRollout       bool
	// mayEarn is the one refusal that is in order.
	mayEarn wire.Code
}

// write reports whether the call was acknowledged, and if so decodes the reply. If not, it never will be.
func (c *caller) write(asked call, into any) bool {
	key := fmt.Sprint("key-", c.ledger.unique())
	asked.path += "?" + url.Values{"allowRollout": {fmt.Sprint(asked.allowRollout)}, "wait": {pick(c.dice, []string{"0s", "0s", "0s", "200ms"})}}.Encode()
	reply, inDoubt := c.insist(asked, key)
	// An attempt that got no answer may yet be carried out, by a replica that is paused, after a later
	// one was refused. Using up the key on an empty patch rules that out, or shows that it has happened.
	if inDoubt && reply != nil && codeOf(reply) != "" {
		if fence, _ := c.insist(call{method: "PATCH", path: c.ledger.anchor.path(), body: "{}"}, key); fence != nil && codeOf(fence) == wire.CodeKeyReused {
			reply, _ = c.insist(asked, key)
		}
	}
	switch {
	case reply == nil:
		return false
	case reply.Status < http.StatusMultipleChoices && json.Unmarshal(reply.Body, into) == nil:
		c.ledger.tally.add("acknowledged")
		c.ledger.tally.add("acknowledged " + asked.what)
		return true
	case asked.mayEarn != "" && codeOf(reply) == asked.mayEarn:
		c.ledger.tally.add("refused as " + string(asked.mayEarn))
	default:
		c.t.Errorf("%s %s answered %d: %.500s", asked.method, asked.path, reply.Status, reply.Body)
	}
	return false
}

func codeOf(reply *apptest.Reply) wire.Code {
	var problem wire.Problem
	_ = json.Unmarshal(reply.Body, &problem) // what is no problem has no code
	return problem.Code
}

// insist repeats a call until a replica answers it. The reply is nil if the run has failed.
func (c *caller) insist(asked call, key string) (reply *apptest.Reply, repeated bool) {
	replica := c.dice.IntN(len(c.replicas))
	for deadline := time.Now().Add(patience); c.t.Context().Err() == nil; replica++ {
		client := c.replicas[replica%len(c.replicas)].Client
		ctx, cancel := context.WithTimeout(c.t.Context(), attemptTimeout)
		client.T = withContext{c.t, ctx}
		reply, err := client.Try(asked.method, asked.path, asked.body, "Idempotency-Key", key)
		cancel()
		switch {
		case err != nil:
			c.ledger.tally.add("attempts without an answer")
		case reply.Status == http.StatusServiceUnavailable:
			c.ledger.tally.add("attempts answered 503")
		case reply.Status == http.StatusInternalServerError:
			c.t.Errorf("%s %s answered 500: %.500s", asked.method, asked.path, reply.Body)
		case c.dice.IntN(20) == 0:
			// Few faults strike between a commit and its reply, so the callers lose some replies themselves.
			c.ledger.tally.add("answers thrown away")
		default:
			return reply, repeated
		}
		if time.Now().After(deadline) {
			c.t.Errorf("no replica answered %s %s within %s", asked.method, asked.path, patience)
			break
		}
		repeated = true
		time.Sleep(50 * time.Millisecond)
	}
	return nil, repeated
}

// withContext gives a client's calls a deadline.
type withContext struct {
	testing.TB
	ctx context.Context
}

func (t withContext) Context() context.Context { return t.ctx }
