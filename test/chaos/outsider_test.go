//go:build unix

package chaos

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
)

const (
	fewestPools, mostPools = 12, 20
	// strayField is one that only the outsider sets.
	strayField = "iamInstanceProfile"
)

// outsider is everyone else who uses Rancher. No fault touches it.
type outsider struct {
	*world
	tally tally

	mu    sync.Mutex
	pools []*pool
}

// pool is the one pool of a cluster. It surely existed from made until removing.
type pool struct {
	cluster        string
	config         wire.ID
	made, removing time.Time
}

func (o *outsider) act(dice *rand.Rand) {
	id, standing := pick(dice, o.ledger.liveIDs()), o.standing()
	for ; len(standing) > mostPools; standing = o.standing() {
		o.removePool(pick(dice, standing))
	}
	switch roll := dice.IntN(100); {
	case roll < 30 && len(standing) > fewestPools:
		o.removePool(pick(dice, standing))
	case roll < 60:
		o.addPool(id)
	case roll < 80:
		o.edit(id, pick(dice, []string{"rootSize", strayField}))
	case roll < 85:
		// Whoever misses both cannot know what the machines were last made from.
		o.edit(id, "rootSize")
		fallthrough
	default:
		if began := time.Now(); o.did("deletions", o.rancher.Delete(ec2Kind, id.Namespace, id.Name)) {
			o.witness.note(id, write{span: span{began, time.Now()}, method: http.MethodDelete}, nil)
		}
	}
}

// did takes it for granted that a config may not be in Rancher.
func (o *outsider) did(what string, err error) bool {
	if err == nil {
		o.tally.add(what)
	} else if !sandbox.IsNotFound(err) {
		o.t.Errorf("outside %s: %v", what, err)
	}
	return err == nil
}

func (o *outsider) edit(id wire.ID, field string) {
	began := time.Now()
	object, err := o.rancher.Patch(ec2Kind, id.Namespace, id.Name, sandbox.Object{field: sizeOf(o.ledger.unique())})
	if o.did("edits", err) {
		o.witness.note(id, write{span: span{began, time.Now()}, method: http.MethodPatch}, object)
	}
}

func (o *outsider) addPool(id wire.ID) {
	cluster := fmt.Sprint("cluster", o.ledger.unique())
	if o.did("pools made", o.rancher.PutCluster(id.Namespace, cluster, sandbox.Pool{Name: "workers", Kind: ec2Kind, ConfigName: id.Name, Machines: 3})) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.pools = append(o.pools, &pool{cluster: cluster, config: id, made: time.Now()})
	}
}

func (o *outsider) removePool(p *pool) {
	o.mu.Lock()
	p.removing = time.Now()
	o.mu.Unlock()
	o.did("pools removed", o.rancher.DeleteCluster(p.config.Namespace, p.cluster))
}

func (o *outsider) standing() []*pool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(o.pools), func(p *pool) bool { return !p.removing.IsZero() })
}

// usersThroughout names the clusters that used a config for the whole of a span.
func (o *outsider) usersThroughout(id wire.ID, from, until time.Time) (clusters []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, p := range o.pools {
		if p.config == id && p.made.Before(from) && (p.removing.IsZero() || p.removing.After(until)) {
			clusters = append(clusters, p.cluster)
		}
	}
	return clusters
}
