// Package terraform tests the provider through real OpenTofu, against a whole server and the simulator.
// Each run of OpenTofu takes a while, so one configuration holds many cases.
package terraform

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/examples"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
	"github.com/paddock/paddock/test/tofutest"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type object = map[string]any

const (
	ours   = "paddock_machine_config"
	theirs = "rancher2_machine_config_v2"
)

var catalog = drivers.NewCatalog(nil)

// stack is a project, its server and that server's Rancher.
type stack struct {
	*tofutest.Project
	t       *testing.T
	server  *apptest.Server
	rancher *sandbox.Rancher
}

func start(t *testing.T) *stack {
	t.Parallel()
	testenv.Require(t, "tofu")
	rancher := sandboxtest.Start(t, sandbox.Options{TLS: true, Machines: sandbox.V1Beta2})
	rancher.SetTimes(sandbox.Times{Render: 20 * time.Millisecond, Boot: 20 * time.Millisecond})
	server := apptest.Start(t, apptest.Settings(t, "", rancher))
	return &stack{tofutest.New(t, server.Client), t, server, rancher}
}

func (s *stack) ok(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: %v, want %v", what, got, want)
	}
}

func (s *stack) configs() []*wire.MachineConfig {
	return s.server.Do("GET", "/machine-configs", nil).Want(http.StatusOK).Configs()
}

// config finds a config by its generateName.
func (s *stack) config(name string) *wire.MachineConfig {
	s.t.Helper()
	found := slices.DeleteFunc(s.configs(), func(config *wire.MachineConfig) bool { return config.GenerateName != name })
	equal(s.t, "configs named "+name, len(found), 1)
	return s.server.Get(found[0])
}

// live gives the object in Rancher.
func (s *stack) live(config *wire.MachineConfig) object {
	s.t.Helper()
	live, err := s.rancher.Get(config.Kind, config.FleetNamespace, config.Name)
	s.ok(err)
	return live
}

// use makes a cluster whose pool workers runs on the config.
func (s *stack) use(config *wire.MachineConfig, cluster string, machines int) {
	s.t.Helper()
	s.ok(s.rancher.AddClusters(sandbox.Cluster{
		Namespace: config.FleetNamespace, Name: cluster, Labels: config.Labels,
		Pools: []sandbox.Pool{{Name: "workers", Kind: config.Kind, ConfigName: config.Name, Machines: machines}},
	}))
}

func (s *stack) awaitHealthy(config *wire.MachineConfig, machines int) {
	s.t.Helper()
	s.server.Await(config, "to be healthy", func(now *wire.MachineConfig) bool {
		status := now.Status
		return status.Machines != nil && status.Machines.Health == wire.HealthHealthy && status.Machines.Ready == machines &&
			status.UsedBy[0].Machines == machines && status.OwnerCluster != ""
	})
}

func (s *stack) truth(cluster string) sandbox.Truth {
	s.t.Helper()
	return sandboxtest.AwaitPool(s.t, s.rancher, wire.DefaultNamespace, cluster, "workers", sandboxtest.Settled)
}

func (s *stack) file(name string) string {
	s.t.Helper()
	data, err := os.ReadFile(filepath.Join(s.Dir, name))
	s.ok(err)
	return string(data)
}

func (s *stack) putRule(route, example string) {
	s.t.Helper()
	text, err := examples.Rules.ReadFile(route + "/" + example + ".yaml")
	s.ok(err)
	s.server.Do("PUT", "/"+route+"/"+example, text).Want(http.StatusOK)
}

// ec2 gives a valid resource. The arguments are lines of HCL, and the fields override those of its block.
func ec2(name, arguments string, fields map[string]string) string {
	block := map[string]string{
		"ami": `"ami-1"`, "region": `"eu-west-1"`, "zone": `"b"`, "vpc_id": `"vpc-1"`, "subnet_id": `"subnet-1"`, "security_group": `["nodes"]`,
	}
	maps.Copy(block, fields)
	return resource(ours, name, arguments, "amazonec2_config", block)
}

func resource(kind, name, arguments, blockName string, block map[string]string) string {
	if !strings.Contains(arguments, "generate_name") {
		arguments += fmt.Sprintf("\ngenerate_name = %q", name)
	}
	text := fmt.Sprintf("resource %q %q {\n%s\n%s {\n", kind, name, arguments, blockName)
	for _, argument := range slices.Sorted(maps.Keys(block)) {
		text += argument + " = " + block[argument] + "\n"
	}
	return text + "}\n}\n"
}

// literal writes a value in HCL, which takes JSON but for its templates.
func literal(value any) string {
	text, _ := json.Marshal(value)
	return strings.NewReplacer("${", "$${", "%{", "%%{").Replace(string(text))
}

// example gives a driver's example as a resource that is named after the driver, and the fields that it sets.
func (s *stack) example(kind string, d *drivers.Driver) (string, object) {
	s.t.Helper()
	text, err := examples.Requests.ReadFile(d.Name + ".yaml")
	s.ok(err)
	var request object
	s.ok(yaml.Unmarshal(text, &request))
	fields, block := request[d.Block].(object), map[string]string{}
	maps.DeleteFunc(fields, func(name string, _ any) bool { return kind == theirs && d.Field(name).Terraform == "" })
	for name, value := range fields {
		block[d.Field(name).Argument()] = literal(value)
	}
	return resource(kind, d.Name, "labels = "+literal(request["labels"]), d.Name+"_config", block), fields
}

// each gives one action for each of some of our resources.
func each(action string, names ...string) map[string]string {
	actions := map[string]string{}
	for _, name := range names {
		actions[ours+"."+name] = action
	}
	return actions
}
