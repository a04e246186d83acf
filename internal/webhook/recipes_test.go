package webhook_test

import (
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/webhook"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

const (
	examples   = "../../examples"
	exampleURL = "https://paddock.example.com"
)

// placeholder matches the templates of Backstage and GitHub, of Port, and environment variables.
var placeholder = regexp.MustCompile(`\$?\{\{ *([\w.]+) *\}\}|\$\{(\w+)\}`)

// recipe reads an example with its placeholders filled in. Each must have a value.
func recipe[T any](t *testing.T, name string, values map[string]string) (filled T) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(examples, name))
	check(t, err)
	check(t, yaml.Unmarshal(placeholder.ReplaceAllFunc(text, func(found []byte) []byte {
		value, known := values[strings.Trim(string(found), "${} ")]
		if !known {
			t.Fatalf("%s uses %s, which its platform does not give", name, found)
		}
		return []byte(value)
	}), &filled))
	return filled
}

var formInputs = map[string]string{"name": "ledger-workers", "team": "ledger", "ami": "ami-0abc", "instanceType": "m6i.xlarge", "cluster": "prod", "pool": "gpu", "machines": "2"}

// fillForm adds the inputs to values, under a prefix.
func fillForm(prefix string, values map[string]string) map[string]string {
	for name, value := range formInputs {
		values[prefix+name] = value
	}
	return values
}

// checkForm fails unless a form asks for exactly the inputs, and would accept them.
func checkForm(t *testing.T, properties map[string]struct{ Pattern string }) {
	t.Helper()
	equal(t, "the number of inputs", len(properties), len(formInputs))
	for name, property := range properties {
		if value, known := formInputs[name]; !known || !regexp.MustCompile(property.Pattern).MatchString(value) {
			t.Fatalf("the form would refuse %q for %s", value, name)
		}
	}
}

func checkOrdered(t *testing.T, config *wire.MachineConfig) {
	t.Helper()
	got := map[string]string{"name": config.GenerateName, "team": config.Labels["team"], "ami": config.Fields["ami"].String(), "instanceType": config.Fields["instanceType"].String()}
	for name, value := range got {
		equal(t, "the config's "+name, value, formInputs[name])
	}
}

// startWithCluster gives a server that knows the cluster of the form's inputs.
func startWithCluster(t *testing.T) *apptest.Server {
	s, rancher := startWithRancher(t)
	s.Use(rancher, s.Create(ec2("workers")), "prod", 1)
	testenv.Eventually(t, "the cluster", func() bool { return s.Do("GET", "/pools/fleet-default/prod/workers", nil).Status == 200 })
	return s
}

func checkProposed(s *apptest.Server, config *wire.MachineConfig) {
	changes := apptest.Decode[wire.List[wire.StagedChange]](s.Do("GET", "/changes", nil).Want(200)).Items
	equal(s.T, "the number of changes", len(changes), 1)
	step := apptest.Decode[wire.List[wire.Step]](s.Do("GET", "/changes/"+changes[0].ID+"/steps", nil).Want(200)).Items[0]
	equal(s.T, "the proposal", []any{changes[0].State, step.Config, step.Pool.Path(), step.Pool.To}, []any{wire.ChangeProposed, config.ID, "fleet-default/prod/gpu", 2})
}

func TestTheBackstageTemplateCreatesAConfigAndProposesItsPool(t *testing.T) {
	s := startWithCluster(t)
	_, editor := newToken(s.Client, grants(wire.RoleEditor)...)
	proxy := recipe[struct {
		Proxy struct {
			Endpoints map[string]struct {
				Target  string
				Methods []string `yaml:"allowedMethods"`
				Allowed []string `yaml:"allowedHeaders"`
				Headers map[string]string
			}
		}
	}](t, "backstage/app-config.yaml", map[string]string{"PADDOCK_TOKEN": editor.Token}).Proxy.Endpoints["/paddock"]
	// The output's placeholders are filled in with their own paths, and looked up in the reply below.
	outputs := []string{"status.state", "machineConfigRef.kind", "machineConfigRef.name"}
	values := fillForm("parameters.", map[string]string{"context.task.id": "task-1", "user.ref": "user:default/guest"})
	values["steps.create.output.body.name"], values["steps.propose.output.body.id"] = "NAME", "ID"
	for _, path := range outputs {
		values["steps.create.output.body."+path] = path
	}
	template := recipe[struct {
		Spec struct {
			Parameters []struct {
				Properties map[string]struct{ Pattern string }
			}
			Steps []struct {
				Input struct {
					Method, Path    string
					Params, Headers map[string]string
					Body            object
				}
			}
		}
	}](t, "backstage/template.yaml", values).Spec
	checkForm(t, template.Parameters[0].Properties)

	send := func(number int, name string) *apptest.Reply {
		step, query := template.Steps[number].Input, url.Values{}
		equal(t, "the methods that the proxy passes", proxy.Methods, []string{step.Method})
		for name, value := range step.Params {
			query.Set(name, value)
		}
		headers := []string{"Authorization", proxy.Headers["Authorization"]}
		for _, name := range append(proxy.Allowed, "content-type") {
			headers = append(headers, name, step.Headers[name])
		}
		path := strings.TrimPrefix(proxy.Target, exampleURL) + strings.TrimPrefix(step.Path, "/proxy/paddock") + "?" + query.Encode()
		return outside(s.Client, step.Method, path, strings.Replace(encode(step.Body), "NAME", name, 1), headers...).Want(201)
	}
	for range 2 {
		reply := send(0, "")
		send(1, reply.Config().Name)
		checkProposed(s, reply.Config())
		checkOrdered(t, reply.Config())
		equal(t, "the state and the type", []string{string(reply.Config().Status.State), reply.Header.Get("Content-Type")}, []string{"Ready", "application/json"})
		for _, path := range outputs {
			outer, inner, _ := strings.Cut(path, ".")
			if apptest.Decode[object](reply)[outer].(object)[inner] == nil {
				t.Fatalf("the reply lacks %s", path)
			}
		}
	}
	equal(t, "the number of configs after a retry", len(configs(s.Client, "labelSelector=team")), 1)
}

func TestTheBackstageAPIEntityReadsTheOpenAPIDocument(t *testing.T) {
	s := start(t)
	entity := recipe[struct {
		Spec struct {
			Type       string
			Definition map[string]string
		}
	}](t, "backstage/api.yaml", nil).Spec
	spec := apptest.Decode[object](outside(s.Client, "GET", strings.TrimPrefix(entity.Definition["$text"], exampleURL), "").Want(200))
	equal(t, "the version of "+entity.Type, spec[entity.Type], "3.1.0")
	for _, reference := range regexp.MustCompile(`"#/components/schemas/(\w+)"`).FindAllStringSubmatch(encode(spec), -1) {
		if spec["components"].(object)["schemas"].(object)[reference[1]] == nil {
			t.Fatalf("the schema %s is missing", reference[1])
		}
	}
}

func TestThePortActionCreatesOneConfigForEachRun(t *testing.T) {
	s := startWithCluster(t)
	s.Do("PUT", "/receivers/port", recipe[object](t, "port/receiver.yaml", map[string]string{"PORT_CLIENT_SECRET": secret})).Want(200)
	for _, run := range []string{"r_1", "r_1", "r_2"} {
		action := recipe[struct {
			Trigger struct {
				Inputs struct {
					Properties map[string]struct{ Pattern string }
				} `yaml:"userInputs"`
			}
			Invocation struct {
				URL  string
				Body object
			} `yaml:"invocationMethod"`
		}](t, "port/action.json", fillForm(".inputs.", map[string]string{".run.id": run, ".trigger.by.user.email": "user@example.com"}))
		checkForm(t, action.Trigger.Inputs.Properties)
		h := hook{s.Client, strings.TrimPrefix(action.Invocation.URL, exampleURL+"/hooks/"), webhook.Port}
		h.call(with(action.Invocation.Body, "runId", "r_0", "pool", "workers")).Refused(422, wire.CodeInvalid, "/pool Cluster prod already has a pool workers")
		if run == "r_2" {
			action.Invocation.Body["cluster"] = nil
		}
		created := s.AwaitState(&wire.MachineConfig{ID: answer(h.call(action.Invocation.Body), 201).Items[0].ID}, wire.StateReady, "")
		if checkOrdered(t, created); run == "r_1" {
			checkProposed(s, created)
		}
		equal(t, "another action's result", answer(h.call(with(action.Invocation.Body, "action", "other")), 200).Result, webhook.Ignored)
	}
	equal(t, "the number of configs", len(configs(s.Client, "labelSelector=team")), 2)
}

func TestTheCIJobProposesAnImage(t *testing.T) {
	testenv.Require(t, "sh", "curl", "python3")
	s, rancher := startWithRancher(t)
	s.Do("PUT", "/receivers/images", recipe[object](t, "ci/receiver.yaml", map[string]string{"PADDOCK_HOOK_SECRET": secret})).Want(200)
	unused := s.Create(ec2("a", "image", "ubuntu"))
	s.Use(rancher, s.Create(ec2("b", "image", "ubuntu")), "prod", 3)
	s.Create(ec2("c", "image", "debian"))

	run := func(id, ami, secret string) (got webhook.Answer, err error) {
		step := recipe[struct {
			Jobs map[string]struct {
				Steps []struct {
					Run string
					Env map[string]string
				}
			}
		}](t, "ci/roll-out-image.yml", map[string]string{
			"secrets.PADDOCK_HOOK_SECRET": secret, "github.run_id": id, "inputs.image": "ubuntu", "inputs.ami": ami,
		}).Jobs["announce"].Steps[1]
		job := exec.CommandContext(t.Context(), "sh", "-c", step.Run)
		job.Dir, job.Env = filepath.Join(examples, "ci"), []string{"PATH=" + os.Getenv("PATH")}
		for name, value := range step.Env {
			job.Env = append(job.Env, name+"="+strings.Replace(value, exampleURL, s.URL, 1))
		}
		output, err := job.Output()
		check(t, json.Unmarshal(output, &got))
		return got, err
	}
	got, err := run("1", "ami-2", secret)
	check(t, err)
	equal(t, "the proposal", []any{got.Change.State, got.Change.Summary.Machines, s.Get(unused).Generation}, []any{wire.ChangeProposed, 3, int64(1)})
	s.Do("POST", "/changes/"+got.Change.ID+"/cancel", nil).Want(200)
	again, err := run("1", "ami-2", secret)
	check(t, err)
	equal(t, "what an old job does when it is run again", []any{again.Result, again.Change.ID}, []any{webhook.Repeated, got.Change.ID})
	if _, err := run("3", "ami-4", newSecret); err == nil {
		t.Fatal("the job passed with a wrong secret")
	}
	hook{s.Client, "images", webhook.Standard}.call(object{"type": "image.published", "image": "ubuntu", "ami": nil}).Refused(422, wire.CodeInvalid, "mapping")
	equal(t, "the changes", len(apptest.Decode[wire.List[wire.StagedChange]](s.Do("GET", "/changes", nil)).Items), 1)
}
