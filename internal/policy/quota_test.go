package policy_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

var linode = object{"generateName": "web", "fleetNamespace": "team-a", "linodeConfig": object{}}

func TestQuotasInEachForm(t *testing.T) {
	for quota, want := range map[string][2]int{
		`{}`:                         {3, 3},
		`{"maxConfigs": 0}`:          {0, 0},
		`{"maxConfigs": 4}`:          {3, 1},
		`{"maxConfigsPerDriver": 0}`: {0, 0},
		`maxConfigsPerDriver: "2"`:   {2, 2},
		`{"maxConfigsPerDriver": {"digitalocean": 1, "linode": null}}`:  {1, 3},
		`{"maxConfigs": 2, "maxConfigsPerDriver": {"digitalocean": 0}}`: {0, 2},
	} {
		t.Run(quota, func(t *testing.T) {
			s := start(t, nil)
			s.Do("PUT", "/quotas/team-a", quota).Want(200)
			var created [2]int
			for i, request := range []object{droplet("team-a", "web", nil), linode} {
				for range 3 {
					if reply := s.Do("POST", configs, request); reply.Status == 201 {
						created[i]++
					} else {
						reply.Refused(422, wire.CodeQuotaExceeded, "team-a")
					}
				}
			}
			equal(t, "the count of Droplets and Linodes", created, want)
			s.Do("POST", configs, droplet("team-b", "web", nil)).Want(201)
		})
	}
}

func TestAQuotaBindsApplyAndAdoptionButNoUpdate(t *testing.T) {
	rancher := sandboxtest.Memory(t)
	s := start(t, rancher)
	s.Do("PUT", "/quotas/team-a", object{"maxConfigs": 3}).Want(200)
	first, second := unmanagedDroplet(t, rancher, "team-a", "first", "ams3"), unmanagedDroplet(t, rancher, "team-a", "second", "ams3")

	s.Do("POST", "/apply", droplets("team-a", "web", 4)).Refused(422, wire.CodeQuotaExceeded, "3 configs")
	equal(t, "the list", names(s.Client, configs), "")
	applied := s.Do("POST", "/apply", droplets("team-a", "web", 2)).Want(200).Configs()
	s.Do("POST", "/adopt", adoption(first, second)).Refused(422, wire.CodeQuotaExceeded)
	s.Do("POST", "/adopt", adoption(first)).Want(200)
	s.Do("POST", "/adopt", adoption(second)).Refused(422, wire.CodeQuotaExceeded)
	s.Do("POST", dryCreate, linode).Refused(422, wire.CodeQuotaExceeded)

	s.Do("DELETE", apptest.Path(applied[1]), nil).Want(202)
	testenv.Eventually(t, "the deleted config to free its place", func() bool { return s.Do("POST", "/adopt", adoption(second)).Status == 200 })

	s.Do("PUT", "/quotas/team-a", object{"maxConfigs": 1}).Want(200)
	s.Do("POST", "/apply", droplet("team-a", "web-0", newYork)).Want(200)
	s.Do("DELETE", "/quotas/team-a", nil).Want(204)
	s.Do("POST", configs, linode).Want(201)
}

func TestAQuotaHoldsUnderConcurrentRequestsOnTwoReplicas(t *testing.T) {
	rancher := sandboxtest.Memory(t)
	settings := apptest.Settings(t, testenv.PostgresURL(t), rancher)
	replicas := []*apptest.Server{apptest.Start(t, settings), apptest.Start(t, settings)}
	for namespace, quota := range map[string]object{"team-a": {"maxConfigs": 7}, "team-b": {"maxConfigsPerDriver": 7}} {
		replicas[0].Do("PUT", "/quotas/"+namespace, quota).Want(200)
		var accepted atomic.Int64
		var writers sync.WaitGroup
		gate := make(chan struct{})
		for i := range 36 {
			name := fmt.Sprintf("web-%d", i)
			path, body, count := configs, any(droplet(namespace, name, nil)), int64(1)
			switch i % 3 {
			case 1:
				path, body, count = "/apply", droplets(namespace, name, 2), 2
			case 2:
				path, body = "/adopt", adoption(unmanagedDroplet(t, rancher, namespace, name, "ams3"))
			}
			writers.Go(func() {
				<-gate
				switch reply, err := replicas[i%2].Try("POST", path, body); {
				case err != nil:
					t.Error(err)
				case reply.Status < 300:
					accepted.Add(count)
				default:
					contains(t, string(reply.Body), string(wire.CodeQuotaExceeded))
				}
			})
		}
		close(gate)
		writers.Wait()
		equal(t, "the count accepted in "+namespace, accepted.Load(), 7)
		equal(t, "the count stored in "+namespace, len(replicas[1].Do("GET", configs+"?fleetNamespace="+namespace, nil).Want(200).Configs()), 7)
	}
}

func TestAQuotaIsReadByItsOwnNamespaceAndWrittenByAdmins(t *testing.T) {
	s := start(t, nil)
	s.Do("PUT", "/quotas/team-a", "maxConfigs: 0\nmaxConfigsPerDriver: {vmwarevsphere: '2', azure: 1}").Want(200)
	s.Do("PUT", "/quotas/team-b", object{"maxConfigs": 1}).Want(200)
	viewer := member(s, wire.RoleViewer, "team-a")
	read := viewer.Do("GET", "/quotas/team-a", nil).Want(200)
	contains(t, string(read.Body), `"maxConfigs":0,"maxConfigsPerDriver":{"azure":1,"vsphere":2}`)
	equal(t, "the list", names(viewer, "/quotas"), "team-a")
	viewer.Do("GET", "/quotas/team-b", nil).Refused(404, wire.CodeNotFound)
	member(s, wire.RoleOperator, "team-a").Do("PUT", "/quotas/team-a", object{}).Refused(403, wire.CodeForbidden)

	s.Do("PUT", "/quotas/team-a", read.Body).Want(200)
	equal(t, "the count of events after it was sent back", len(events(s.Client, "type=quota.updated")), 0)
}

func TestAFaultyQuotaIsRefused(t *testing.T) {
	s := start(t, nil)
	for quota, want := range map[string]string{
		`{"maxConfigs": -1}`:                                          "/maxConfigs maxConfigs must be 0 or more",
		`{"maxConfigs": 1.5}`:                                         "whole number",
		`{"maxConfig": 1}`:                                            "Did you mean maxConfigs?",
		`{"fleetNamespace": "team-b"}`:                                "must be team-a",
		`{"maxConfigsPerDriver": -1}`:                                 "0 or more",
		`{"maxConfigsPerDriver": [1]}`:                                "by driver",
		`{"maxConfigsPerDriver": {"aws": 1}}`:                         `/maxConfigsPerDriver/aws "aws" is not a driver`,
		`{"maxConfigsPerDriver": {"azure": true}}`:                    "The limit of azure",
		`{"maxConfigsPerDriver": {"vsphere": 1, "vmwarevsphere": 2}}`: "given twice",
	} {
		s.Do("PUT", "/quotas/team-a", quota).Refused(422, wire.CodeInvalid, want)
	}
	s.Do("PUT", "/quotas/Team_A", object{}).Refused(422, wire.CodeInvalid, "cannot be a fleet namespace")
}
