package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

func (s *stack) unmanaged() []wire.Unmanaged {
	s.t.Helper()
	return apptest.Decode[wire.UnmanagedList](s.Do("GET", "/unmanaged", nil).Want(200)).Items
}

func adoption(kind, name string) object {
	return object{"items": []object{{"kind": kind, "name": name}}}
}

func TestAdoptionChangesNoFieldWhateverTheFaults(t *testing.T) {
	onBothEngines(t, func(t *testing.T, s *stack) {
		s.Create(ec2("managed", nil))
		helm := object{"labels": object{"team": "a"}, "annotations": object{"meta.helm.sh/release-name": "pools"}}
		before, err := s.rancher.Create(ec2Kind, namespace, "legacy", object{"zone": "eu-west-1b", "securityGroup": []string{"sg-0123456789abcdef0"}, "volumeType": "", "metadata": helm})
		s.ok(err)
		s.ok(s.rancher.PutCluster(namespace, "prod", sandbox.Pool{Name: "workers", Kind: ec2Kind, ConfigName: "legacy", Machines: 12}))

		found := s.unmanaged()
		equal(t, "unmanaged objects", len(found), 1)
		equal(t, "its usage", found[0].UsedBy, prodWorkers)
		equal(t, "a warning about Helm", strings.Contains(found[0].Warnings[0].Detail, "Helm"), true)
		s.Do("POST", "/apply?keepNames=true", before).Refused(409, wire.CodeNameTaken, "Adopt")

		config := s.Do("POST", "/adopt?wait=60s", s.Do("GET", "/unmanaged", nil).Body).Want(200).Configs()[0]
		wantState(t, config, wire.StateReady)
		equal(t, "its usage", config.Status.UsedBy, prodWorkers)
		equal(t, "the fields", fieldsOf(s.live(config)), fieldsOf(before))
		equal(t, "unmanaged objects", len(s.unmanaged()), 0)
		equal(t, "adopting again", s.Do("POST", "/adopt", adoption(ec2Kind, "legacy")).Want(200).Configs()[0].Plan.Action, wire.ActionNone)
		path := apptest.Path(config)
		equal(t, "a PUT of a GET", s.Do("PUT", path, s.Do("GET", path, nil).Body).Want(200).Config().Plan.Action, wire.ActionNone)
		equal(t, "what its own dump replaces", s.Do("POST", "/apply?wait=60s", s.live(config)).Want(200).Configs()[0].Plan.Machines, 0)

		// Only a fault that an edit adds is refused.
		wantState(t, s.patch(config, "&allowRollout=true", ec2Patch(object{"rootSize": 30})), wire.StateReady)
		s.Do("PATCH", path+"?allowRollout=true", ec2Patch(object{"zone": "eu-west-1c"})).Refused(422, wire.CodeInvalid, "zone")

		s.Do("DELETE", path+"?orphan=true", nil).Want(202)
		s.awaitGone(config)
		s.must(s.rancher.Cleanup())
		live := s.live(config)
		equal(t, "the labels after release", metadata(live, "labels"), object{"team": "a"})
		equal(t, "the annotations after release", metadata(live, "annotations"), object{"meta.helm.sh/release-name": "pools"})
		equal(t, "unmanaged objects", len(s.unmanaged()), 1)
		s.awaitEvent(config, wire.EventReleased)
	})
}

func TestWhatIsAdoptedPastPaddocksLimitsCanStillBeEdited(t *testing.T) {
	s := start(t)
	for name, content := range map[string]object{
		"large":        {"userdata": "#!/bin/sh\n" + strings.Repeat("x", 930<<10)},
		"annotated":    {"metadata": object{"annotations": object{"a": strings.Repeat("x", 252<<10)}}},
		"nc--p1-abcde": {"metadata": object{"generateName": "nc--p1-"}},
	} {
		s.must(s.rancher.Create(doKind, namespace, name, content))
		config := s.Do("POST", "/adopt?wait=60s", adoption(doKind, name)).Want(200).Configs()[0]
		s.Do("PUT", apptest.Path(config), config).Want(200)
		s.Do("POST", "/apply", s.Do("GET", "/export?q="+name, nil).Body).Want(200)
		wantState(t, s.patch(config, "", object{"suspended": true}), wire.StateSuspended)
	}
}

func TestAdoptionIsAllOrNone(t *testing.T) {
	s := start(t)
	s.must(s.rancher.Create(ec2Kind, namespace, "same", object{}))
	s.must(s.rancher.Create(doKind, namespace, "same", object{}))
	s.Do("POST", "/adopt", s.Do("GET", "/unmanaged", nil).Body).Refused(409, wire.CodeNameTaken, "/items/1")
	s.Do("POST", "/adopt", object{"items": []object{{"kind": doKind, "name": "same"}, {"kind": doKind, "name": "absent"}}}).Refused(422, wire.CodeInvalid, "absent")
	s.Do("POST", "/adopt", adoption("Amazonec2", "same")).Refused(422, wire.CodeInvalid, ec2Kind)
	equal(t, "stored configs", len(s.list("")), 0)

	s.rancher.SetFault(sandbox.Down)
	s.Do("POST", "/adopt", adoption(doKind, "same")).Refused(503, wire.CodeUnavailable)
	s.Do("GET", "/unmanaged", nil).Refused(503, wire.CodeUnavailable)
}

func TestThousandsAreAdoptedInOneRequest(t *testing.T) {
	s := start(t)
	const count = 2000
	for i := range count {
		s.must(s.rancher.Create(doKind, namespace, fmt.Sprint("pool-", i), object{"size": fmt.Sprint("s-", i)}))
	}
	adopted := s.Do("POST", "/adopt?wait=60s", s.Do("GET", "/unmanaged", nil).Body).Want(200).Configs()
	equal(t, "adopted", len(adopted), count)
	for _, config := range adopted {
		if config.Status.State != wire.StateReady {
			s.AwaitState(config, wire.StateReady, "")
		}
		equal(t, "Kubernetes' count of field writes", s.live(config)["metadata"].(object)["generation"], any(1.0))
	}
	equal(t, "writes", s.rancher.Stats().Writes, count)
}

func TestAnotherInstallationsObjectsAreUnmanagedUntilAdopted(t *testing.T) {
	first := start(t)
	config := first.Create(ec2("a", nil))
	second := startOn(t, "", first.rancher)
	second.Create(ec2("b", nil))
	equal(t, "a warning", strings.Contains(second.unmanaged()[0].Warnings[0].Detail, "Another Paddock"), true)

	adopted := second.Do("POST", "/adopt?wait=60s", adoption(ec2Kind, config.Name)).Want(200).Configs()[0]
	wantState(t, adopted, wire.StateReady)
	equal(t, "the generateName", adopted.GenerateName, "a")
	first.AwaitState(config, wire.StateFailed, "not this config's")
}

func TestFieldsFollowTheLiveRancher(t *testing.T) {
	s := start(t)
	s.ok(s.rancher.AddField(ec2Kind, sandbox.Field{Name: "placementGroup"}))
	s.ok(s.rancher.RemoveField(ec2Kind, "httpTokens"))
	s.Restart()
	config := s.Create(ec2("a", object{"placementGroup": "spread"}))
	equal(t, "the new field", s.live(config)["placementGroup"], "spread")
	s.Do("POST", "/machine-configs", ec2("b", object{"httpTokens": "required"})).Refused(422, wire.CodeInvalid, "httpTokens", "this Rancher")

	// A stored field that Rancher then loses does not make the config unwritable.
	s.ok(s.rancher.RemoveField(ec2Kind, "placementGroup"))
	s.Restart()
	s.AwaitState(config, wire.StateFailed, "placementGroup")
	testenv.Eventually(t, "the field to be unknown", func() bool { return s.Get(config).Fields["placementGroup"].String() == drivers.Masked })
	path := apptest.Path(config)
	s.Do("PUT", path, s.Do("GET", path, nil).Body).Want(200)
	equal(t, "the first request again", s.Do("PUT", path, ec2("a", object{"placementGroup": "spread"})).Want(200).Config().Plan.Action, wire.ActionNone)
	s.Do("PUT", path, ec2("a", object{"placementGroup": "cluster"})).Refused(422, wire.CodeInvalid, "placementGroup")
	wantState(t, s.patch(config, "", ec2Patch(object{"placementGroup": nil})), wire.StateReady)
}

func TestAnyActiveDriverWorksFromItsPublishedSchema(t *testing.T) {
	s := start(t)
	request := object{"generateName": "a", "examplecloudConfig": object{"apiToken": "planted-secret", "networks": []string{"b", "a"}, "backups": true}}
	config := s.Create(request)
	equal(t, "the token as read", config.Fields["apiToken"], text(drivers.Masked))
	equal(t, "what Rancher holds", fieldsOf(s.live(config)), object{
		"apiVersion": wire.APIVersion, "kind": "ExamplecloudConfig", "apiToken": "planted-secret", "networks": []any{"b", "a"}, "backups": true, "serverType": "small",
	})
	s.Do("GET", "/drivers/examplecloud/schema", nil).Want(200)
	unheardOf := object{"generateName": "a", "hetznerConfig": object{}}
	s.Do("POST", "/machine-configs", unheardOf).Refused(422, wire.CodeInvalid, "hetznerConfig")

	s.rancher.SetFault(sandbox.Down)
	s.Restart()
	s.Do("POST", "/machine-configs", request).Want(201)
	away := s.Do("POST", "/machine-configs", unheardOf)
	away.Refused(503, wire.CodeUnavailable, "hetznerConfig")
	equal(t, "Retry-After", away.Header.Get("Retry-After"), "5")
	s.Do("POST", "/machine-configs", object{"generateName": "a", "linodConfig": object{}}).Refused(422, wire.CodeInvalid, "linodeConfig")
}
