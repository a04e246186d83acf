package terraform

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
)

func TestEveryExampleIsCreatedImportedAndDestroyed(t *testing.T) {
	s := start(t)
	var resources, names, imports []string
	for _, d := range catalog.All() {
		text, _ := s.example(ours, d)
		resources, names = append(resources, text), append(names, d.Name)
	}
	s.Write(resources...)
	s.Apply().Plans(each("create", names...))
	for _, d := range catalog.All() {
		config := s.config(d.Name)
		live := s.live(config)
		_, fields := s.example(ours, d)
		for name, value := range fields {
			equal(t, d.Name+" "+name, literal(live[d.Field(name).Rancher]), literal(value))
		}
		imports = append(imports, fmt.Sprintf("import {\nto = %s.%s\nid = %q\n}", ours, d.Name, config.ID))
	}
	writes := len(s.rancher.Journal())
	s.Plan().Plans(nil)

	s.ok(os.Remove(filepath.Join(s.Dir, "terraform.tfstate")))
	s.Write(append(resources, imports...)...)
	s.Apply().Plans(each("import", names...))
	equal(t, "writes to Rancher", len(s.rancher.Journal()), writes)

	s.Apply("-destroy").Plans(each("delete", names...))
	equal(t, "configs left", len(s.configs()), 0)
	for _, d := range catalog.All() {
		left, err := s.rancher.List(d.Kind, "")
		s.ok(err)
		equal(t, d.Kind+"s left in Rancher", len(left), 0)
	}
}

func TestAPlanFailsAtTheArgumentThatIsWrong(t *testing.T) {
	s := start(t)
	s.putRule("policies", "imdsv2")
	s.putRule("policies", "allowed-sizes")
	s.putRule("presets", "ec2-standard")
	strict := func(fields map[string]string) map[string]string { fields["http_tokens"] = `"required"`; return fields }
	s.Write(
		ec2("zone", "", map[string]string{"zone": `"eu-west-1b"`, "security_group": `["sg-0123456789abcdef0"]`}),
		ec2("label", `labels = { "example.com/team" = "no spaces" }`, nil),
		ec2("namespace", `fleet_namespace = "nowhere"`, nil),
		ec2("key", "", map[string]string{"ssh_key_contents_wo": `"not a key"`}),
		ec2("policy", "", map[string]string{"http_tokens": `"optional"`}),
		ec2("soft", "", strict(map[string]string{"instance_type": `"p4d.24xlarge"`})),
		ec2("overridden", "override_policies = true", strict(map[string]string{"instance_type": `"p4d.24xlarge"`})),
		resource(ours, "locked", `preset = "ec2-standard"`, "amazonec2_config", map[string]string{"zone": `"c"`}),
		`resource "terraform_data" "vpc" { input = "vpc-1" }`,
		ec2("later", "", map[string]string{"vpc_id": "terraform_data.vpc.output", "ami": `"ubuntu"`}),
	)
	s.Plan().
		Fails(ours+".zone", "invalid-value", `write "b"`, `<- zone = "eu-west-1b"`).
		Fails(ours+".zone", "<- security_group =").
		Fails(ours+".label", "<- labels =").
		Fails(ours+".namespace", "unknown-namespace", "<- fleet_namespace =").
		Fails(ours+".key", "ssh_key_contents", "<- ssh_key_contents_wo =").
		Fails(ours+".policy", "policy-denied", "Set http_tokens to required", `<- http_tokens = "optional"`).
		Fails(ours+".soft", "soft-policy", "override_policies = true").
		Fails(ours+".locked", "locked by the preset", `<- zone = "c"`).
		Warns(ours+".overridden", "policy-overridden").
		Warns(ours+".later", "likely to refuse", `<- ami = "ubuntu"`)

	s.Write(
		`resource "paddock_machine_config" "none" { generate_name = "none" }`,
		ec2("nameless", "generate_name = null", nil),
		ec2("named", `name = "mine"`, nil),
		ec2("two", "linode_config {}", nil),
		ec2("twice", "", map[string]string{"secret_key": `"a"`, "secret_key_wo": `"b"`}),
		ec2("hole", "", map[string]string{"security_group": `["a", null]`}),
		ec2("settings", "drift_policy = \"never\"\ntimeouts {\ncreate = \"3\"\n}", nil),
	)
	s.Plan().Fails("a preset or a driver block").Fails("amazonec2_config and linode_config").Fails("secret_key and secret_key_wo").
		Fails("security_group must hold only strings").Fails("auto, report or enforce").Fails("create must be a time").
		Fails("generate_name is required").Fails(`<- name = "mine"`)

	s.Write(ec2("valid", "", strict(map[string]string{})))
	s.Env = append(s.Env, "PADDOCK_TOKEN=")
	s.Plan().Fails("There is no token")
	equal(t, "configs stored", len(s.configs()), 0)
}

func TestAnApplyMakesTheConfigWhatTheCodeSays(t *testing.T) {
	s := start(t)
	s.putRule("presets", "ec2-standard")
	s.ok(s.rancher.AddField("Amazonec2Config", sandbox.Field{Name: "placementGroup"}))
	s.ok(s.server.App.Surveyor.Survey(t.Context()))
	const ignoring = "lifecycle {\nignore_changes = [amazonec2_config[0].ami]\n}"
	unchanged := strings.Join([]string{
		ec2("hotfixed", "", nil), ec2("deleted", "", nil), ec2("released", "", nil), ec2("drifted", `drift_policy = "report"`, nil),
		ec2("blanks", "", map[string]string{"tags": `""`, "ssh_user": `""`, "monitoring": "false", "open_port": "[]", "root_size": "16"}),
		resource(ours, "dead", "", "azure_config", map[string]string{"private_address_only": "false"}),
		"resource \"paddock_machine_config\" \"bare\" {\ngenerate_name = \"bare\"\npreset = \"ec2-standard\"\n}",
		`output "preset" { value = paddock_machine_config.preset.amazonec2_config[0].instance_type }`,
	}, "\n")
	const preset = "preset = \"ec2-standard\"\nlabels = { team = \"ledger\" }"
	s.Write(unchanged,
		ec2("edited", `labels = { team = "ledger" }`, map[string]string{"tags": `"team,ledger"`, "root_size": "40"}),
		ec2("ignoring", ignoring, nil), ec2("renamed", "", nil), ec2("settings", "", nil),
		resource(ours, "preset", preset, "amazonec2_config", map[string]string{"instance_type": `"m7i.large"`}),
		`resource "terraform_data" "subnet" { input = "subnet-1" }`,
		ec2("later", "", map[string]string{"subnet_id": "terraform_data.subnet.output", "tags": `"a,b"`}),
	)
	s.Apply().Succeeds()
	s.Plan().Plans(nil)
	equal(t, "the default behind a blank", s.live(s.config("blanks"))["sshUser"], "ubuntu")

	s.server.Do("PATCH", apptest.Path(s.config("hotfixed")), object{"amazonec2Config": object{"ami": "ami-9", "tags": "a,b", "placementGroup": "near"}}).Want(http.StatusOK)
	s.server.Do("PATCH", apptest.Path(s.config("ignoring")), object{"amazonec2Config": object{"ami": "ami-9"}}).Want(http.StatusOK)
	s.server.Do("DELETE", apptest.Path(s.config("deleted"))+"?wait=60s", nil).Want(http.StatusAccepted)
	released, drifted := s.config("released"), s.config("drifted")
	s.server.Do("DELETE", apptest.Path(released)+"?wait=60s&orphan=true", nil).Want(http.StatusAccepted)
	_, err := s.rancher.Patch(drifted.Kind, drifted.FleetNamespace, drifted.Name, sandbox.Object{"rootSize": "99"})
	s.ok(err)
	s.server.AwaitState(drifted, wire.StateDrifted, "")
	s.Write(unchanged,
		ec2("edited", "labels = {}", map[string]string{"root_size": "80"}),
		ec2("ignoring", ignoring, map[string]string{"root_size": "80"}),
		ec2("renamed", `generate_name = "other"`, nil), ec2("settings", "allow_rollout = true", nil),
		resource(ours, "preset", preset, "amazonec2_config", nil),
		`resource "terraform_data" "subnet" { input = "subnet-2" }`,
		ec2("later", "", map[string]string{"subnet_id": "terraform_data.subnet.output"}),
	)
	want := each("update", "hotfixed", "released", "edited", "ignoring", "settings", "preset", "later")
	want[ours+".deleted"], want[ours+".renamed"], want["terraform_data.subnet"] = "create", "replace", "update"
	applied := s.Apply().Plans(want).Warns(drifted.ID+" was changed in Rancher", "paddock rollout").Warns("adopts " + released.ID)
	s.Plan().Plans(nil)

	for name, fields := range map[string]object{
		"hotfixed": {"ami": "ami-1", "tags": "", "placementGroup": "near"}, "edited": {"rootSize": "80", "tags": ""}, "ignoring": {"ami": "ami-9", "rootSize": "80"},
		"preset": {"instanceType": "m6i.large"}, "later": {"subnetId": "subnet-2", "tags": ""}, "drifted": {"rootSize": "99"}, "other": {"ami": "ami-1"},
	} {
		live := s.live(s.config(name))
		for field, value := range fields {
			equal(t, name+" "+field, live[field], value)
		}
	}
	equal(t, "the preset's value as an output", applied.Outputs["preset"], `"m6i.large"`)
	equal(t, "labels left", len(s.config("edited").Labels), 0)
	equal(t, "the config that was released", s.config("released").Name, released.Name)
	equal(t, "the generation after a change of the provider's own settings", s.config("settings").Generation, 1)
}

func TestWriteOnlySecretsStayOutOfPlansAndState(t *testing.T) {
	s := start(t)
	const variable = "variable \"secret\" {\nephemeral = true\n}"
	s.Env = append(s.Env, "TF_VAR_secret=first-hidden-value")
	s.Write(variable,
		ec2("hidden", "", map[string]string{"access_key_wo": `"AKIA1"`, "secret_key_wo": "var.secret", "userdata_wo": `"#cloud-config\npassword: ${var.secret}\n"`}),
		ec2("plain", "", map[string]string{"access_key": `"AKIA1"`, "secret_key": `"kept-in-the-state"`}))
	s.Apply().Succeeds()
	s.Plan().Plans(nil)
	equal(t, "the secret in Rancher", s.live(s.config("hidden"))["secretKey"], "first-hidden-value")
	equal(t, "a sensitive argument is in the state", strings.Contains(s.file("terraform.tfstate"), "kept-in-the-state"), true)

	s.server.Do("PATCH", apptest.Path(s.config("hidden")), object{"labels": object{"a": "b"}}).Want(http.StatusOK)
	s.Env = append(s.Env, "TF_VAR_secret=second-hidden-value")
	s.Write(variable,
		ec2("hidden", "", map[string]string{"access_key_wo": `"AKIA1"`, "secret_key_wo": "var.secret", "userdata_wo": `"#cloud-config\npassword: ${var.secret}\n"`}),
		ec2("plain", "", map[string]string{"access_key": `"AKIA1"`, "secret_key_wo": `"kept-in-the-state"`}))
	planned := s.Plan().Plans(each("update", "hidden", "plain")).Warns("The apply changes userdata, secret_key of")
	shown := string(s.Output("show", "-json", "plan"))
	s.Apply("plan").Succeeds()
	equal(t, "the new secret in Rancher", s.live(s.config("hidden"))["secretKey"], "second-hidden-value")
	equal(t, "the generation after a secret became write-only", s.config("plain").Generation, 1)
	equal(t, "that secret is in the state", strings.Contains(s.file("terraform.tfstate"), "kept-in-the-state"), false)
	everything := shown + s.file("terraform.tfstate") + s.file("terraform.tfstate.backup") + strings.Join(planned.Diagnostics, "")
	equal(t, "a write-only value is in a plan or a state", strings.Contains(everything, "hidden-value"), false)
}

func TestAConfigThatRancherHasYetToTakeIsNotLost(t *testing.T) {
	s := start(t)
	s.rancher.SetFault(sandbox.Down)
	s.Write(ec2("slow", "timeouts {\ncreate = \"50ms\"\n}", nil))
	s.Apply().Fails("Stopped waiting", "Pending", "timeouts block")
	equal(t, "the config is in the state", strings.Contains(s.file("terraform.tfstate"), s.config("slow").ID), true)
}
