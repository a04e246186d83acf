//go:build unix

package chaos

import (
	"fmt"
	"slices"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
)

// putInOrder does what the manual asks of an operator until all the crew's pools run good images, and
// Paddock says so. It reports whether they came to that.
func (c *crew) putInOrder() bool {
	if c.t.Failed() {
		return false
	}
	c.await(c.name+"'s clusters to be in order", func() []string {
		began := time.Now()
		for _, tidy := range []func() []string{c.endChanges, c.liftPauses, c.mendConfigs, c.compareHealth} {
			if amiss := tidy(); len(amiss) > 0 {
				return amiss
			}
		}
		c.orderly = began
		return nil
	})
	return !c.t.Failed()
}

func (c *crew) restoredSinceOrderly() bool {
	return c.witness.era(time.Now()) > c.witness.era(c.orderly)
}

func (c *crew) endChanges() (amiss []string) {
	c.recent = slices.DeleteFunc(c.recent, func(change *staged) bool {
		var seen wire.StagedChange
		if !c.ask("GET", change.path, nil, &seen) {
			return true
		}
		if !seen.State.Finished() {
			c.cancel(change)
		}
		if !seen.State.Finished() || seen.Steps.UnderWay() > 0 {
			amiss = append(amiss, fmt.Sprintf("%s is %s, with the steps %+v", seen.ID, seen.State, seen.Steps))
		}
		return false
	})
	return amiss
}

// liftPauses leaves Paddock to lift its own, unless a restore may have made it forget them.
func (c *crew) liftPauses() (amiss []string) {
	for _, cluster := range c.clusters {
		for pool, entry := range c.entries(cluster) {
			if entry["paused"] != true {
				continue
			}
			amiss = append(amiss, cluster.name+"/"+pool+" is paused")
			if c.restoredSinceOrderly() {
				c.ledger.tally.add("pauses lifted after a restore")
				if err := c.rancher.EditPool(wire.DefaultNamespace, cluster.name, pool, sandbox.Object{"paused": false}); err != nil {
					c.t.Error(err)
				}
			}
		}
	}
	return amiss
}

func (c *crew) mendConfigs() (amiss []string) {
	var listed wire.List[*wire.MachineConfig]
	c.ask("GET", "/machine-configs?labelSelector=crew%3D"+c.name, nil, &listed)
	for _, cluster := range c.clusters {
		entries := c.entries(cluster)
		for pool, id := range cluster.configs {
			object, err := c.rancher.Get(ec2Kind, id.Namespace, id.Name)
			at := slices.IndexFunc(listed.Items, func(view *wire.MachineConfig) bool { return view.ConfigID() == id })
			if err != nil || at < 0 {
				return []string{fmt.Sprintf("%s is lost: %v", id, err)}
			}
			_, inUse := entries[pool]
			status := listed.Items[at].Status
			switch spoilt := object["rootSize"] != string(good); {
			case status.State == wire.StateDrifted:
				c.ledger.tally.add("drift accepted")
				c.ask("POST", "/machine-configs/"+id.String()+"/accept-drift", nil, new(struct{}))
			case status.State == wire.StateHeld, status.State == wire.StateReady && spoilt:
				c.ledger.tally.add("configs mended when " + string(status.State))
				c.writeDirectly(cluster, pool, good)
			case status.State == wire.StateReady && inUse == (len(status.UsedBy) > 0) && listed.Items[at].Fields["ami"].String() == object["ami"]:
				continue
			}
			amiss = append(amiss, fmt.Sprintf("%s is %s, used by %v: %s", id, status.State, status.UsedBy, status.Message))
		}
	}
	return amiss
}

func (c *crew) compareHealth() (amiss []string) {
	truths := c.truths()
	for _, truth := range truths {
		if !truth.Settled {
			amiss = append(amiss, fmt.Sprintf("%s/%s has not settled: %+v", truth.Cluster, truth.Pool, truth.Tally))
		}
	}
	if len(amiss) > 0 {
		return amiss
	}
	var shown wire.List[wire.Pool]
	c.ask("GET", "/pools?clusterSelector=crew%3D"+c.name, nil, &shown)
	for _, pool := range shown.Items {
		if pool.Health != wire.HealthHealthy {
			amiss = append(amiss, fmt.Sprintf("%s/%s is shown as %s: %s", pool.Cluster, pool.Pool, pool.Health, pool.Message))
		}
	}
	if len(shown.Items) != len(truths) {
		amiss = append(amiss, fmt.Sprintf("%d pools are shown, and there are %d", len(shown.Items), len(truths)))
	}
	return amiss
}

// entries gives a cluster's pools as Rancher has them.
func (c *crew) entries(of cluster) map[string]sandbox.Object {
	object, err := c.rancher.GetCluster(wire.DefaultNamespace, of.name)
	if err != nil {
		c.t.Error(err)
	}
	entries, _ := split(object)
	return entries
}

func (c *crew) truths() (truths []sandbox.Truth) {
	for _, cluster := range c.clusters {
		for pool := range cluster.configs {
			if truth, err := c.rancher.Truth(wire.DefaultNamespace, cluster.name, pool); err == nil { // the extra pool may not exist
				truths = append(truths, truth)
			}
		}
	}
	return truths
}

func (c *crew) running() (machines []string) {
	for _, truth := range c.truths() {
		machines = append(machines, truth.Running...)
	}
	return machines
}
