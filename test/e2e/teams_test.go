package e2e

import (
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

func (e *estate) member(role wire.Role, team string) apptest.Client {
	e.t.Helper()
	request := object{"name": team + "-" + string(role), "grants": []wire.Grant{{Role: role, FleetNamespace: namespace, Team: team}}}
	return e.As(apptest.Decode[struct{ Secret string }](e.Do("POST", "/tokens", request).Want(201)).Secret)
}

// handTo gives a cluster to a team, and waits until the team sees its pool "workers".
func (e *estate) handTo(team, cluster string) {
	e.t.Helper()
	e.ok(e.rancher.LabelCluster(namespace, cluster, map[string]string{"team": team}))
	viewer := e.member(wire.RoleViewer, team)
	testenv.Eventually(e.t, cluster+" to be in "+team, func() bool { return viewer.Do("GET", "/pools/"+namespace+"/"+cluster+"/workers", nil).Status == 200 })
}

func TestATeamAddsPoolsToItsOwnClustersFromItsOwnConfigs(t *testing.T) {
	e := startEstate(t)
	e.cluster("a", "prod", workerPool(1))
	e.cluster("b", "prod", workerPool(1))
	e.handTo("ledger", "a")
	e.handTo("payroll", "b")
	dev, ops, other := e.member(wire.RoleEditor, "ledger"), e.member(wire.RoleOperator, "ledger"), e.member(wire.RoleOperator, "payroll")
	own, theirs := dev.Create(ec2("gpu", nil)), other.Create(ec2("gpu", nil))
	other.Do("POST", "/changes", poolChange(gpuPool(theirs))).Refused(422, wire.CodeInvalid, "There is no cluster")
	dev.Do("POST", "/changes", poolChange(gpuPool(theirs))).Refused(422, wire.CodeInvalid, "There is no machine config")

	change := changeIn(dev.Do("POST", "/changes", poolChange(gpuPool(own))).Want(201))
	other.Do("POST", "/changes/"+change.ID+"/approve", nil).Want(404)
	ops.Do("POST", "/changes/"+change.ID+"/approve", nil).Want(200)
	e.ends(change, wire.ChangeSucceeded)
	added := func(c apptest.Client) int {
		return len(apptest.Decode[wire.List[wire.Event]](c.Do("GET", "/events?type=pool.added", nil).Want(200)).Items)
	}
	equal(t, "the machines, and who hears of them", []int{len(e.truth("a/gpu").Running), added(dev), added(other)}, []int{3, 1, 0})

	grow := changeIn(dev.Do("POST", "/changes", poolChange(object{"cluster": "a", "pool": "workers", "machines": 2})).Want(201))
	e.handTo("payroll", "a")
	ops.Do("POST", "/changes/"+grow.ID+"/approve", nil).Want(200)
	e.ends(grow, wire.ChangeHalted)
	equal(t, "the step in a cluster that has left the team", []any{e.states(grow)[0], e.entries("a")["workers"]["quantity"]}, []any{wire.StepStale, 1.0})
}

func TestABlockedPoolNamesNoOtherTeamsCluster(t *testing.T) {
	e := startEstate(t)
	e.cluster("owner", "prod", workerPool(1))
	e.handTo("payroll", "owner")
	config := e.configs["owner/workers"]
	e.ok(e.rancher.PutCluster(namespace, "second", sandbox.Pool{Name: "workers", Kind: config.Kind, ConfigName: config.Name, Machines: 1}))
	e.handTo("ledger", "second")
	viewer := e.member(wire.RoleViewer, "ledger")
	var pool wire.Pool
	testenv.Eventually(t, "the pool to be Blocked", func() bool {
		pool = apptest.Decode[wire.Pool](viewer.Do("GET", "/pools/"+namespace+"/second/workers", nil).Want(200))
		return pool.Reason == wire.ReasonOtherOwner
	})
	equal(t, "that the message names no owner: "+pool.Message, strings.Contains(pool.Message, "belongs to another cluster."), true)
}
