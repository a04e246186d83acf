package e2e

import (
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/test/apptest"
)

const chart = `---
# Source: pools/templates/cluster.yaml
apiVersion: provisioning.cattle.io/v1
kind: Cluster
metadata: {name: prod}
---
apiVersion: v1
kind: List
items:
- apiVersion: rke-machine-config.cattle.io/v1
  kind: DigitaloceanConfig
  id: fleet-default/workers
  type: rke-machine-config.cattle.io.digitaloceanconfig
  links: {self: elsewhere}
  metadata: {name: workers, uid: u-1, fields: [workers], state: {name: active}, annotations: {field.cattle.io/creatorId: u}}
  size: &size s-2vcpu-4gb
---
---
generateName: control
digitaloceanConfig: {size: s-4vcpu-8gb}
`

type applied struct {
	Items   []*wire.MachineConfig
	Skipped []document.Skipped
	Plan    wire.Plan
}

func (s *stack) apply(query, file string) applied {
	s.t.Helper()
	return apptest.Decode[applied](s.Do("POST", "/apply?wait=60s"+query, file).Want(200))
}

func actions(result applied) (all []wire.Action) {
	for _, item := range result.Items {
		all = append(all, item.Plan.Action)
	}
	return all
}

func TestApplyCreatesThenUpdatesThenRests(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *stack) {
		first := s.apply("", chart)
		equal(t, "the actions", actions(first), []wire.Action{wire.ActionCreate, wire.ActionCreate})
		equal(t, "what was skipped", first.Skipped, []document.Skipped{{Document: 1, Line: 3, APIVersion: "provisioning.cattle.io/v1", Kind: "Cluster", Name: "prod"}})
		workers, control := first.Items[0], first.Items[1]
		equal(t, "a warning that the name differs", strings.Contains(workers.Warnings[len(workers.Warnings)-1].Detail, workers.Name), true)
		equal(t, "the images of a manifest and of a request", []any{s.live(workers)["image"], s.live(control)["image"]}, []any{"ubuntu-20-04-x64", "ubuntu-22-04-x64"})

		equal(t, "writes", s.writesDuring(func() {
			equal(t, "the actions", actions(s.apply("", chart)), []wire.Action{wire.ActionNone, wire.ActionNone})
		}, workers, control), 0)

		s.Use(s.rancher, workers, "prod", 12)
		s.Use(s.rancher, control, "test", 3)
		bigger := strings.ReplaceAll(chart, "vcpu", "0vcpu")
		equal(t, "a dry run's machines", s.apply("&dryRun=true", bigger).Plan.Machines, 15)
		equal(t, "the refused machines", s.Do("POST", "/apply", bigger).Refused(409, wire.CodeRolloutRequired, "15 machines").Plan.Machines, 15)
		equal(t, "the actions", actions(s.apply("&allowRollout=true&consentPools=fleet-default/prod/workers,test/workers", bigger)), []wire.Action{wire.ActionUpdate, wire.ActionUpdate})
		equal(t, "the size", s.live(workers)["size"], "s-20vcpu-4gb")
	})
}

func TestApplyStoresAllOrNoneAndNamesEveryDocumentAtFault(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *stack) {
		problem := s.Do("POST", "/apply", chart+`---
generateName: third
linodeConfig:
  stackscript: bare
---
apiVersion: rke-machine-config.cattle.io/v1
kind: VsphereConfig
metadata: {name: v}
---
generateName: control
digitaloceanConfig: {}
`).Refused(422, wire.CodeInvalid, "VmwarevsphereConfig", "document 3")
		var places []wire.Fault
		for _, fault := range problem.Errors {
			fault.Detail, fault.Advice = "", ""
			places = append(places, fault)
		}
		equal(t, "the places", places, []wire.Fault{
			{Document: 4, Line: 24, Pointer: "/linodeConfig/stackscript", Code: wire.CodeInvalidValue},
			{Document: 5, Line: 27, Pointer: "/kind", Code: wire.CodeUnknownDriver},
			{Document: 6, Line: 30, Pointer: "/generateName", Code: wire.CodeDuplicate},
		})
		equal(t, "stored configs", len(s.list("")), 0)
	})
}

func TestAppliesAtOnceCreateOneConfig(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *stack) {
		equal(t, "the statuses", together(10, func(int) *apptest.Reply { return s.Do("POST", "/apply", chart) }), map[int]int{200: 10})
		equal(t, "stored configs", len(s.list("")), 2)
	})
}

func TestApplyNeedsANameWhereSeveralConfigsShareAGenerateName(t *testing.T) {
	s := start(t)
	s.Create(ec2("a", nil))
	second := s.Create(ec2("a", nil))
	request := ec2("a", object{"ami": "ami-2"})
	s.Do("POST", "/apply", request).Refused(409, wire.CodeAmbiguousName, second.Name)
	request["name"] = second.Name
	equal(t, "the config that changed", s.Do("POST", "/apply", request).Want(200).Configs()[0].ID, second.ID)
}

func TestKeepNamesMatchesByNameAlone(t *testing.T) {
	s := start(t)
	manifest := func(kind, name string) string {
		return "---\n{apiVersion: rke-machine-config.cattle.io/v1, kind: " + kind + ", metadata: {name: " + name + ", generateName: nc-pool-}}\n"
	}
	result := s.apply("&keepNames=true", manifest(doKind, "nc-pool-aaaaa")+manifest(doKind, "nc-pool-bbbbb"))
	equal(t, "the names", []string{result.Items[0].Name, result.Items[1].Name}, []string{"nc-pool-aaaaa", "nc-pool-bbbbb"})
	wantState(t, result.Items[1], wire.StateReady)
	s.Do("POST", "/apply?keepNames=true", manifest("LinodeConfig", "nc-pool-aaaaa")).Refused(409, wire.CodeNameTaken, "across drivers")
	s.Do("POST", "/apply?keepNames=true", manifest(doKind, "c")+manifest(doKind, "c")).Refused(422, wire.CodeInvalid, "both stand for")
}

func TestFieldManagersDoNotUndoEachOther(t *testing.T) {
	s := start(t)
	config := s.Do("POST", "/machine-configs?fieldManager=setup", ec2("a", nil)).Want(201).Config()
	applyAs := func(query string, fields object) *apptest.Reply {
		return s.Do("PATCH", apptest.Path(config)+"?wait=60s&fieldManager="+query, ec2Patch(fields), "Content-Type", "application/apply-patch+yaml")
	}
	applyAs("portal", object{"instanceType": "m6i.large", "rootSize": 40, "monitoring": true}).Want(200)
	applyAs("images", object{"ami": "ami-2"}).Refused(409, wire.CodeFieldConflict, "ami", "setup")
	applyAs("images&force=true", object{"ami": "ami-2"}).Want(200)
	applyAs("images", object{"ami": "ami-3", "instanceType": "t3.nano"}).Refused(409, wire.CodeFieldConflict, "instanceType", "portal")
	applyAs("images", object{"ami": "ami-2", "rootSize": nil}).Refused(409, wire.CodeFieldConflict, "rootSize", "portal")

	shared := applyAs("images", object{"ami": "ami-2", "rootSize": 40}).Want(200).Config()
	equal(t, "the action when a value is only shared", shared.Plan.Action, wire.ActionNone)
	config = applyAs("portal", object{"instanceType": "m7i.large"}).Want(200).Config()
	live := s.live(config)
	equal(t, "what Rancher holds", []any{live["ami"], live["instanceType"], live["rootSize"], live["monitoring"]}, []any{"ami-2", "m7i.large", "40", false})

	config = s.patch(config, "&fieldManager=by-hand", ec2Patch(object{"ami": "ami-4"}))
	equal(t, "the managers", config.ManagedFields, map[string][]string{
		"setup": {"region", "securityGroups", "subnetId", "vpcId", "zone"}, "portal": {"instanceType"}, "images": {"rootSize"}, "by-hand": {"ami"},
	})
}
