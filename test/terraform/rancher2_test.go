package terraform

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/test/testenv"
)

// The release of the rancher2 provider that the tests run is older than this driver and these fields.
const newerDriver = "nutanix"

var newerFields = []string{"serverGroupName", "serverGroupId"}

func rancher2Drivers() []*drivers.Driver {
	return slices.DeleteFunc(catalog.All(), func(d *drivers.Driver) bool { return d.Name == newerDriver })
}

// objects gives the fields of every object in Rancher, by its id.
func (s *stack) objects() map[wire.ID]string {
	s.t.Helper()
	s.rancher.Settle()
	all := map[wire.ID]string{}
	for _, d := range catalog.All() {
		listed, err := s.rancher.List(d.Kind, "")
		s.ok(err)
		for _, live := range listed {
			metadata := live["metadata"].(object)
			live["metadata"] = object{"generation": metadata["generation"], "uid": metadata["uid"]}
			all[wire.ID{Namespace: metadata["namespace"].(string), Name: metadata["name"].(string)}] = literal(live)
		}
	}
	return all
}

func (s *stack) unmanaged(generateName string) *wire.MachineConfig {
	s.t.Helper()
	for id, text := range s.objects() {
		if strings.HasPrefix(id.Name, wire.NamePrefix(generateName)) {
			var live struct{ Kind string }
			s.ok(json.Unmarshal([]byte(text), &live))
			return &wire.MachineConfig{ID: id.String(), FleetNamespace: id.Namespace, Name: id.Name, Kind: live.Kind}
		}
	}
	s.t.Fatal("Rancher has no " + generateName)
	return nil
}

func TestMovingFromTheRancher2ProviderWritesNoField(t *testing.T) {
	s := start(t)
	s.WithRancher2(s.rancher)
	secrets := map[string]string{"session_token": `"a-secret-value"`, "ssh_user": `"ubuntu"`}
	resources := map[string]string{
		"secret":   strings.Replace(ec2("secret", "", secrets), ours, theirs, 1),
		"imported": strings.Replace(ec2("imported", `fleet_namespace = "team-a"`, map[string]string{"http_protocol_ipv6": `""`}), ours, theirs, 1),
		// The rancher2 provider fills this one with defaults that are not Rancher's.
		"defaults": resource(theirs, "defaults", "", "azure_config", nil),
	}
	for _, d := range rancher2Drivers() {
		resources[d.Name], _ = s.example(theirs, d)
	}
	names := slices.Sorted(maps.Keys(resources))
	code := strings.Join(slices.Collect(maps.Values(resources)), "\n")
	s.Write(code)
	s.Apply().Succeeds()
	s.Output("state", "rm", theirs+".imported")
	used := s.unmanaged("secret")
	s.use(used, "prod", 3)
	before := s.objects()

	code = strings.ReplaceAll(code, theirs, ours) + fmt.Sprintf("import {\nto = %s.imported\nid = %q\n}\n", ours, s.unmanaged("imported").ID)
	for _, name := range names {
		if name != "imported" {
			code += fmt.Sprintf("moved {\nfrom = %s.%s\nto = %s.%[2]s\n}\n", theirs, name, ours)
		}
	}
	s.Write(strings.NewReplacer("a-secret-value", "another-value", `"Premium_LRS"`, `"Standard_LRS"`).Replace(code))
	s.Plan().Fails(".secret:", "Rancher has another value", "<- session_token =").Fails(".azure:", `Rancher has "Premium_LRS"`, "<- storage_type =").
		Fails(".google:", "Rancher has no sub_network", "does not pass on")

	code = strings.Replace(code, `sub_network = "nodes"`, "", 1)
	s.Write(code)
	s.Plan().Plans(each("update", names...)).Warns("adopts "+s.unmanaged("defaults").ID, "nsg")
	s.wantNoArgumentToChange()
	equal(t, "configs after a plan", len(s.configs()), 0)
	s.Apply("plan").Succeeds()
	s.Plan().Plans(nil)
	equal(t, "configs", len(s.configs()), len(names))
	for id, now := range s.objects() {
		equal(t, "the object "+id.String(), now, before[id])
	}
	equal(t, "machines replaced", s.truth("prod").Replaced, 0)

	s.Write(strings.Replace(code, "azure_config {\n}", "azure_config {\ndisk_size = 64\nimage = \"\"\n}", 1))
	s.Apply().Plans(each("update", "defaults"))
	live := s.live(s.config("defaults"))
	equal(t, "a later change", live["diskSize"], "64")
	equal(t, "a blank gives up what was kept", s.config("defaults").Fields["image"].IsSet(), false)
	equal(t, "a default of the rancher2 provider after it", live["nsg"], "docker-machine-nsg")
}

// wantNoArgumentToChange holds that whoever reads the saved plan sees no field or label change in a move.
func (s *stack) wantNoArgumentToChange() {
	s.t.Helper()
	var plan struct {
		Changes []struct {
			From   string `json:"previous_address"`
			Change struct{ Before, After object }
		} `json:"resource_changes"`
	}
	s.ok(json.Unmarshal(s.Output("show", "-json", "plan"), &plan))
	compared := 0
	for _, resource := range plan.Changes {
		for name, after := range resource.Change.After {
			if resource.From != "" {
				equal(s.t, resource.From+"."+name, literal(after), literal(resource.Change.Before[name]))
				compared++
			}
		}
	}
	equal(s.t, "the plan has moves", compared > 0, true)
}

func TestAdoptFindsTheConfigsInStateThatTheRancher2ProviderWrote(t *testing.T) {
	s := start(t)
	s.WithRancher2(s.rancher)
	pools := strings.Replace(ec2("pools", "for_each = toset([\"web\", \"db\"])\ngenerate_name = each.key", nil), ours, theirs, 1)
	vsphere, _ := s.example(theirs, catalog.ByName("vsphere"))
	s.Write(pools, vsphere)
	s.Apply().Succeeds()
	before := s.objects()

	paddock := testenv.Build(t, "./cmd/paddock")
	for _, state := range [][]byte{s.Output("show", "-json"), []byte(s.file("terraform.tfstate"))} {
		adopt := exec.CommandContext(t.Context(), paddock, "adopt", "--from-state", "-")
		adopt.Env, adopt.Stdin = s.Env, bytes.NewReader(state)
		said, err := adopt.CombinedOutput()
		if err != nil || !strings.Contains(string(said), theirs+`.pools["web"]`) || !strings.Contains(string(said), theirs+".vsphere") {
			t.Fatalf("paddock adopt: %v\n%s", err, said)
		}
		equal(t, "configs", len(s.configs()), 3)
	}

	// One is then moved all the same, and the others are forgotten.
	s.Write(strings.ReplaceAll(vsphere, theirs, ours), fmt.Sprintf("moved {\nfrom = %s.vsphere\nto = %s.vsphere\n}", theirs, ours),
		"removed {\nfrom = "+theirs+".pools\nlifecycle {\ndestroy = false\n}\n}")
	s.Apply().Succeeds()
	s.Plan().Plans(nil)
	equal(t, "the objects are as they were", maps.Equal(s.objects(), before), true)
}

type schemaBlock struct {
	Attributes map[string]struct {
		Type                                    json.RawMessage
		Required, Optional, Computed, Sensitive bool
	}
	Blocks map[string]struct {
		Nesting string `json:"nesting_mode"`
		Block   schemaBlock
	} `json:"block_types"`
}

func TestTheResourceTakesAllThatTheRancher2ProvidersDoes(t *testing.T) {
	s := start(t)
	s.WithRancher2(s.rancher)
	example, err := os.ReadFile("../../examples/terraform/main.tf")
	s.ok(err)
	s.WriteFile("main.tf", string(example))
	var schemas struct {
		Providers map[string]struct {
			Resources map[string]struct{ Block schemaBlock } `json:"resource_schemas"`
		} `json:"provider_schemas"`
	}
	s.ok(json.Unmarshal(s.Output("providers", "schema", "-json"), &schemas))
	resources := map[string]schemaBlock{}
	for _, provider := range schemas.Providers {
		for name, resource := range provider.Resources {
			resources[name] = resource.Block
		}
	}
	wantCovered(t, theirs, resources[theirs], resources[ours])
	for _, d := range rancher2Drivers() {
		real := resources[theirs].Blocks[d.Name+"_config"].Block.Attributes
		for _, f := range d.Fields {
			if argument, has := real[f.Argument()]; has != (f.Terraform != "" && !slices.Contains(newerFields, f.Name)) || argument.Required != f.Required {
				t.Errorf("the table has %s.%s as %q and required %t, but the provider has %+v", d.Name, f.Name, f.Terraform, f.Required, argument)
			}
		}
	}

	// The example's cluster takes its kind and name from ours.
	s.Plan("-var=cloud_credential=cattle-global-data:cc-abcde").Plans(map[string]string{ours + ".workers": "create", ours + ".control": "create", "rancher2_cluster_v2.ledger": "create"})
}

func wantCovered(t *testing.T, at string, real, derived schemaBlock) {
	t.Helper()
	equal(t, at+" has attributes", len(real.Attributes) > 0, true)
	for name, theirs := range real.Attributes {
		ours := derived.Attributes[name]
		settable := ours.Optional || ours.Required && theirs.Required || name == "id"
		if !bytes.Equal(ours.Type, theirs.Type) || theirs.Sensitive && !ours.Sensitive || (theirs.Optional || theirs.Required) && !settable {
			t.Errorf("%s.%s is %+v, and ours is %+v", at, name, theirs, ours)
		}
	}
	for name, block := range real.Blocks {
		equal(t, "the nesting of "+name, derived.Blocks[name].Nesting, block.Nesting)
		wantCovered(t, name, block.Block, derived.Blocks[name].Block)
	}
}
