package web_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

const (
	oldImage, newImage, badImage = "ami-0aaaaaaaaaaaaaaaa", "ami-0bbbbbbbbbbbbbbbb", "ami-0bad0bad0bad0bad0"
	cloudsWords                  = "InvalidAMIID.NotFound " + markup

	ec2Block = "{ami: " + oldImage + ", region: eu-west-1, zone: a, instanceType: m6i.large, vpcId: vpc-0123456789abcdef0, " +
		"subnetId: subnet-0123456789abcdef0, securityGroups: [nodes], iamInstanceProfile: nodes}"
)

var briskly = sandbox.Times{Render: 20 * time.Millisecond, Boot: 20 * time.Millisecond}

// newEstate is a world whose Rancher has machines, and whose cloud refuses badImage.
func newEstate(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	rancher := sandboxtest.Start(t, sandbox.Options{Machines: sandbox.V1Beta2})
	rancher.SetTimes(briskly)
	rancher.SetCloud(sandbox.CloudRule{Field: "ami", Value: badImage, Outcome: sandbox.Refuse, Message: cloudsWords})
	return worldOf(t, rancher)
}

// cluster makes a healthy cluster of one pool, whose config is labelled image=ubuntu.
func (w *world) cluster(name, env string, pool sandbox.Pool) *wire.MachineConfig {
	w.t.Helper()
	config := w.Create("{generateName: " + name + ", labels: {image: ubuntu}, amazonec2Config: " + ec2Block + "}")
	pool.Kind, pool.ConfigName = config.Kind, config.Name
	w.must(w.rancher.AddClusters(sandbox.Cluster{Namespace: wire.DefaultNamespace, Name: name, Labels: map[string]string{"env": env}, Pools: []sandbox.Pool{pool}}))
	return w.awaitHealth(config, wire.HealthHealthy)
}

func workers(machines int) sandbox.Pool {
	return sandbox.Pool{Name: "workers", Machines: machines, Drain: true}
}

func (w *world) awaitHealth(config *wire.MachineConfig, health wire.Health) *wire.MachineConfig {
	w.t.Helper()
	return w.Await(config, "to be "+string(health), func(now *wire.MachineConfig) bool {
		return len(now.Status.UsedBy) > 0 && now.Status.Machines != nil && now.Status.Machines.Health == health
	})
}

func TestAFailingRollIsFollowedFromTheFleetToTheCloudsWords(t *testing.T) {
	w := newEstate(t)
	well, broken := w.cluster("alpha", "prod", workers(2)), w.cluster("zulu", "staging", workers(3))
	b := w.admin()
	b.open("/fleet")
	b.wantText("#images", oldImage+"\n5", "2 pools in 2 clusters")
	w.patch(broken, "allowRollout=true", `{"amazonec2Config": {"ami": "`+badImage+`"}}`)
	w.awaitHealth(broken, wire.HealthFailing)
	w.rancher.SetTimes(sandbox.Times{Boot: time.Hour})

	b.wantText("#pools", "zulu / workers", "Failing", cloudsWords, " failed", "3 old")
	b.wantNoText("#pools", "alpha")
	b.wantText("#clusters", "alpha", "2 ready")
	b.inspect("fleet")
	b.inspectAt("pool", eval[string](b, `document.querySelector("#pools a").pathname`))
	b.wantText("#failures", cloudsWords)
	b.wantText("#machines", "Old", oldImage+" → "+badImage)

	b.inspectAt("list-health", "/?health=Failing")
	b.wantText("#results", broken.Name, "Failing", "1 of 1 config")
	b.open("/?cluster=alpha")
	b.wantText("#results", well.Name, "Healthy", "1 of 1 config")
	b.inspectAt("config-failing", page(broken))
	b.wantText("#standing", "Its machines are failing", cloudsWords)

	b.open("/fleet?health=Healthy&image=" + oldImage)
	b.wantText("#pools", "alpha / workers")
	b.wantNoText("#pools", "zulu")
	if status := b.open("/fleet?clusterSelector=a%3D%3D%3D"); status != http.StatusBadRequest || b.value("clusterSelector") != "a===" {
		t.Errorf("a bad selector has status %d, and is kept as %q", status, b.value("clusterSelector"))
	}

	outsider := signedInVisitor(t, w.Server, w.token(wire.RoleOperator, "team-a").Secret)
	outsider.want(http.StatusNotFound, "GET", "/pools/fleet-default/zulu/workers", nil)
	if seen := outsider.want(http.StatusOK, "GET", "/fleet", nil); strings.Contains(seen, "zulu") || strings.Contains(seen, oldImage) {
		t.Errorf("another namespace's operator sees %s", seen)
	}
}

func TestAReviewShowsRolesAndDangers(t *testing.T) {
	w := newEstate(t)
	config := w.cluster("tiny", "prod", sandbox.Pool{Name: "control", Machines: 1, Roles: []sandbox.Role{sandbox.Etcd, sandbox.ControlPlane}})
	planned := w.Do("PATCH", apptest.Path(config)+"?dryRun=true", `{"amazonec2Config": {"ami": "`+newImage+`"}}`).Config()
	if len(planned.Plan.Warnings) == 0 {
		t.Fatal("the plan warns of nothing")
	}
	b := w.admin()
	b.open(page(config) + "/edit")
	b.fill("amazonec2Config.ami", newImage)
	b.follow("#submit", http.StatusOK)
	b.wantText(".pools", "etcd, control plane")
	for _, warning := range planned.Plan.Warnings {
		b.wantText(".dangers", warning.Detail)
	}
}

// crowd adds clusters of some pools each, with configs that Paddock does not manage, and waits until all are Healthy.
func crowd(t testing.TB, server *apptest.Server, rancher *sandbox.Rancher, clusters, pools, machines int) {
	t.Helper()
	var all []sandbox.Cluster
	for c := range clusters {
		cluster := sandbox.Cluster{Namespace: wire.DefaultNamespace, Name: fmt.Sprintf("site-%04d", c)}
		for p := range pools {
			pool := sandbox.Pool{Name: fmt.Sprint("pool-", p), Machines: machines, Kind: "Amazonec2Config", ConfigName: fmt.Sprint(cluster.Name, "-", p)}
			if _, err := rancher.Create(pool.Kind, cluster.Namespace, pool.ConfigName, sandbox.Object{"ami": fmt.Sprintf("ami-%017x", c*c%23)}); err != nil {
				t.Fatal(err)
			}
			cluster.Pools = append(cluster.Pools, pool)
		}
		all = append(all, cluster)
	}
	if err := rancher.AddClusters(all...); err != nil {
		t.Fatal(err)
	}
	everyone := core.Caller{Grants: []wire.Grant{{Role: wire.RoleViewer, FleetNamespace: wire.AllNamespaces}}}
	for seen := 0; seen < clusters*pools; {
		testenv.Eventually(t, "more pools to be Healthy", func() bool {
			counts, _ := server.App.Fleet.Count(t.Context(), everyone, wire.PoolFilter{})
			before := seen
			seen = max(seen, counts[wire.HealthHealthy])
			return seen > before
		})
	}
}

func TestNoClusterIsCutInTwoByTheFleetsPages(t *testing.T) {
	w := newEstate(t)
	crowd(t, w.Server, w.rancher, 18, 7, 0)
	b := w.admin()
	b.open("/fleet")
	first := [2]int{b.count(".cluster"), b.count(".chip")}
	b.follow("[rel=next]", http.StatusOK)
	if second := [2]int{b.count(".cluster"), b.count(".chip")}; first != [2]int{17, 119} || second != [2]int{1, 7} {
		t.Errorf("the pages have %v and %v clusters and pools", first, second)
	}
}

// BenchmarkFleet measures the whole page, over HTTP, with 2,000 pools in SQLite.
func BenchmarkFleet(b *testing.B) {
	rancher := sandboxtest.Start(b, sandbox.Options{Machines: sandbox.V1Beta2})
	server := apptest.Start(b, apptest.Settings(b, "", rancher))
	crowd(b, server, rancher, 500, 4, 2)
	v := signedInVisitor(b, server, apptest.AdminToken)
	for b.Loop() {
		if !strings.Contains(v.want(http.StatusOK, "GET", "/fleet", nil), "<strong>2,000</strong>") {
			b.Fatal("the page does not count 2,000 pools")
		}
	}
}
