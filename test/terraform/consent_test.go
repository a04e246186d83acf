package terraform

import (
	"net/http"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
)

func ami(id string) map[string]string { return map[string]string{"ami": `"` + id + `"`} }

// running applies a config for each name, and gives it a cluster of that name.
func (s *stack) running(machines int, names ...string) {
	s.t.Helper()
	var resources []string
	for _, name := range names {
		resources = append(resources, ec2(name, "", nil))
	}
	s.Write(resources...)
	s.Apply().Succeeds()
	for _, name := range names {
		s.use(s.config(name), name, machines)
		s.awaitHealthy(s.config(name), machines)
	}
}

func TestMachinesAreReplacedOnlyWithAllowRollout(t *testing.T) {
	s := start(t)
	s.running(12, "prod", "labelled")
	prod, labelled := s.config("prod"), ec2("labelled", `labels = { team = "ledger" }`, nil)

	s.Write(ec2("prod", "", ami("ami-2")), labelled)
	s.Plan().Succeeds().Warns(prod.ID+" replaces 12 machines", "prod/workers: 12 machines, worker", `ami: "ami-1" -> "ami-2"`, "drain", "allow_rollout = true")
	s.Apply("plan").Fails("replaces 12 machines", "Nothing was stored", "allow_rollout = true")
	equal(t, "the generation", s.config("prod").Generation, 1)
	equal(t, "a label of a config in use", s.config("labelled").Labels["team"], "ledger")

	s.Write(ec2("prod", `generate_name = "other"`, nil), labelled)
	s.Plan().Fails("in place of "+prod.ID+" replaces 12 machines", "allow_rollout = true")

	s.Write(ec2("prod", "allow_rollout = true\nwait_for_machines = true", ami("ami-2")), labelled, `
		data "paddock_machine_config" "prod" {
			name       = paddock_machine_config.prod.name
			depends_on = [paddock_machine_config.prod]
		}
		data "paddock_pools" "new" {
			runs       = ["ami=ami-2"]
			depends_on = [paddock_machine_config.prod]
		}
		data "paddock_pools" "none" { cluster_selector = "env=test" }
		locals { prod = data.paddock_machine_config.prod }
		output "config" { value = [local.prod.kind, local.prod.health, local.prod.used_by, local.prod.amazonec2_config[0].root_size, local.prod.azure_config] }
		output "pools" { value = [for p in data.paddock_pools.new.pools : [p.cluster, p.roles, p.health, p.up_to_date]] }
		output "none" { value = data.paddock_pools.none.pools }
		output "rollout" { value = paddock_machine_config.prod.last_rollout.pools }`)
	outputs := s.Apply().Succeeds().Outputs
	equal(t, "the pools that run the new image", outputs["pools"], `[["prod",["worker"],"Healthy",12]]`)
	equal(t, "the config", outputs["config"], `["Amazonec2Config","Healthy",{"prod/workers":12},"16",[]]`)
	equal(t, "no pools", outputs["none"], `[]`)
	equal(t, "the rollout", outputs["rollout"], `{"prod/workers":12}`)
	equal(t, "machines replaced", s.truth("prod").Replaced, 12)
	equal(t, "machines replaced for a label", s.truth("labelled").Replaced, 0)

	s.Write(ec2("prod", "timeouts {\ndelete = \"1ms\"\n}", ami("ami-2")), labelled)
	s.Apply().Plans(each("update", "prod"))
	s.Write(labelled)
	s.Apply().Warns("in use", "prod/workers").Fails("in-use", "create_before_destroy")
	equal(t, "the state of a config in use", s.config("prod").Status.State, wire.StateReady)
}

func TestAnApplyReplacesOnlyTheMachinesThatItsPlanShowed(t *testing.T) {
	s := start(t)
	s.running(2, "grown", "hotfixed", "remade", "later", "later-grown")
	const allow = "allow_rollout = true"
	later := map[string]string{"ami": "terraform_data.image.output"}
	s.Write(ec2("unused", allow, nil), ec2("grown", "", nil))
	s.Apply("-target=" + ours + ".unused").Succeeds()
	s.Write(`resource "terraform_data" "image" { input = "ami-2" }`,
		ec2("grown", allow, ami("ami-2")), ec2("hotfixed", allow, ami("ami-2")), ec2("remade", allow, ami("ami-2")), ec2("unused", allow, ami("ami-2")),
		ec2("later", allow, later), ec2("later-grown", allow, later))
	s.Plan().Succeeds().Warns(".grown:", "replaces 2 machines").Warns(".later:", "replaces up to 2 machines", "later/workers")

	for _, name := range []string{"grown", "later-grown"} {
		s.ok(s.rancher.EditPool(wire.DefaultNamespace, name, "workers", sandbox.Object{"quantity": 3}))
		s.awaitHealthy(s.config(name), 3)
	}
	s.server.Do("PATCH", apptest.Path(s.config("hotfixed"))+"?allowRollout=true", object{"amazonec2Config": object{"ami": "ami-9"}}).Want(http.StatusOK)
	s.use(s.config("unused"), "unused", 2)
	s.awaitHealthy(s.config("unused"), 2)
	// Only the digest tells this cluster from the one that the plan showed.
	remade := s.config("remade")
	s.ok(s.rancher.DeleteCluster(wire.DefaultNamespace, "remade"))
	s.server.Await(remade, "to be unused", func(now *wire.MachineConfig) bool { return len(now.Status.UsedBy) == 0 })
	s.ok(s.rancher.PutCluster(wire.DefaultNamespace, "remade", sandbox.Pool{Name: "workers", Kind: remade.Kind, ConfigName: remade.Name, Machines: 2}))
	s.server.Await(remade, "to be used", func(now *wire.MachineConfig) bool { return len(now.Status.UsedBy) == 1 })

	applied := s.Apply("plan").Fails(".grown:", "out of date", "grown/workers: 3 machines").Fails(".remade")
	for _, name := range []string{"hotfixed", "unused", "later-grown"} {
		applied.Fails("."+name+":", "out of date", "Nothing was stored")
	}
	for name, want := range map[string]string{"grown": "ami-1", "hotfixed": "ami-9", "remade": "ami-1", "unused": "ami-1", "later-grown": "ami-1", "later": "ami-2"} {
		equal(t, "the image of "+name, s.config(name).Fields["ami"].String(), want)
	}
	equal(t, "machines replaced", s.truth("later").Replaced, 2)
}

func TestWaitingForMachinesFailsWithTheCloudsError(t *testing.T) {
	s := start(t)
	s.running(3, "prod")
	before := strings.Join(s.truth("prod").Running, " ")
	s.rancher.SetCloud(sandbox.CloudRule{Field: "ami", Value: "ami-bad", Outcome: sandbox.Refuse, Message: "InvalidAMIID.NotFound"})
	const waiting = "allow_rollout = true\nwait_for_machines = true"

	s.Write(ec2("prod", waiting, ami("ami-bad")))
	s.Apply().Fails("is stored, but has not succeeded", "Failing", "InvalidAMIID.NotFound")
	// A pipeline that is run again must not turn green.
	s.Apply().Warns("did not finish").Fails("InvalidAMIID.NotFound")

	// A viewer plans the way back, and an operator applies that plan.
	s.Write(ec2("prod", waiting, nil))
	viewer := s.server.Do("POST", "/tokens", "{name: review, grants: [{role: viewer, fleetNamespace: fleet-default}]}").Want(http.StatusCreated)
	s.Env = append(s.Env, "PADDOCK_TOKEN="+apptest.Decode[wire.Token](viewer).Secret)
	s.Plan().Plans(each("update", "prod")).Warns("replaces 3 machines")
	s.Env = s.Env[:len(s.Env)-1]
	s.Apply("plan").Succeeds()
	equal(t, "the running machines", strings.Join(s.truth("prod").Running, " "), before)
	s.Plan().Plans(nil)
}

func TestATeamsEditorChangesAllButMachines(t *testing.T) {
	s := start(t)
	request := "{name: ledger, grants: [{role: editor, fleetNamespace: fleet-default, team: ledger}]}"
	s.WriteFile("token", apptest.Decode[wire.Token](s.server.Do("POST", "/tokens", request).Want(http.StatusCreated)).Secret+"\n")
	s.Env = append(s.Env, "PADDOCK_TOKEN_FILE=token")
	const labels = `labels = { env = "prod" }`
	s.Write(ec2("prod", labels, nil), ec2("deleted", "", nil))
	s.Apply().Succeeds()
	prod := s.config("prod")
	equal(t, "the team", prod.Labels["team"], "ledger")
	s.use(prod, "prod", 2)
	s.awaitHealthy(prod, 2)
	s.server.Do("DELETE", apptest.Path(s.config("deleted"))+"?wait=60s", nil).Want(http.StatusAccepted)

	s.Write(ec2("prod", labels+"\nallow_rollout = true", ami("ami-2")), ec2("deleted", "", nil))
	s.Apply().Fails(".prod:", "forbidden", "operator")
	equal(t, "the generation", s.config("prod").Generation, 1)
	equal(t, "the state of the config that was made again", s.config("deleted").Status.State, wire.StateReady)

	s.server.Do("PATCH", apptest.Path(prod), object{"labels": object{"team": "payments"}}).Want(http.StatusOK)
	s.Plan().Fails("Cannot find "+prod.ID, "prod/workers")
}
