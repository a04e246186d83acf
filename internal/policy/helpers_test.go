package policy_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type object = map[string]any

const (
	configs      = "/machine-configs"
	dryCreate    = configs + "?dryRun=true"
	dropletKind  = "DigitaloceanConfig"
	dropletBlock = "digitaloceanConfig"
)

var applyPatch = []string{"Content-Type", "application/apply-patch+yaml"}

// start runs a server on SQLite. rancher may be nil.
func start(t testing.TB, rancher *sandbox.Rancher) *apptest.Server {
	t.Helper()
	return apptest.Start(t, apptest.Settings(t, "", rancher))
}

// member gives a client whose token is named after its one role.
func member(s *apptest.Server, role wire.Role, namespace string) apptest.Client {
	s.T.Helper()
	grants := []wire.Grant{{Role: role, FleetNamespace: namespace}}
	reply := s.Do("POST", "/tokens", object{"name": string(role) + "-" + strings.ReplaceAll(namespace, "*", "all"), "grants": grants}).Want(201)
	return s.As(apptest.Decode[struct{ Secret string }](reply).Secret)
}

func droplet(namespace, name string, fields object) object {
	block := object{"region": "ams3"}
	maps.Copy(block, fields)
	return object{"generateName": name, "fleetNamespace": namespace, dropletBlock: block}
}

func droplets(namespace, prefix string, count int) []object {
	requests := make([]object, count)
	for i := range requests {
		requests[i] = droplet(namespace, fmt.Sprintf("%s-%d", prefix, i), nil)
	}
	return requests
}

// unmanagedDroplet makes an object in Rancher, and gives the item that adopts it.
func unmanagedDroplet(t *testing.T, rancher *sandbox.Rancher, namespace, name, region string) wire.Identity {
	t.Helper()
	if _, err := rancher.Create(dropletKind, namespace, name, sandbox.Object{"region": region}); err != nil {
		t.Fatal(err)
	}
	return wire.Identity{FleetNamespace: namespace, Kind: dropletKind, Name: name}
}

func adoption(items ...wire.Identity) object { return object{"items": items} }

// drift changes a field in Rancher, and waits until Paddock has seen it.
func drift(s *apptest.Server, rancher *sandbox.Rancher, config *wire.MachineConfig, field, value string) {
	s.T.Helper()
	if _, err := rancher.Patch(config.Kind, config.FleetNamespace, config.Name, sandbox.Object{field: value}); err != nil {
		s.T.Fatal(err)
	}
	s.AwaitState(config, wire.StateDrifted, "")
}

func warnings(config *wire.MachineConfig) string {
	var all strings.Builder
	for _, warning := range config.Warnings {
		all.WriteString(warning.Detail + "\n")
	}
	return all.String()
}

func events(c apptest.Client, query string) []wire.Event {
	c.T.Helper()
	return apptest.Decode[wire.List[wire.Event]](c.Do("GET", "/events?"+query, nil).Want(200)).Items
}

func names(c apptest.Client, path string) string {
	c.T.Helper()
	var found []string
	for _, item := range apptest.Decode[wire.List[struct{ Name string }]](c.Do("GET", path, nil).Want(200)).Items {
		found = append(found, item.Name)
	}
	return strings.Join(found, " ")
}

func example(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../../examples", path+".yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// examplesIn lists a folder of examples by name.
func examplesIn(t testing.TB, folder string) []string {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join("../../examples", folder, "*.yaml"))
	if len(files) == 0 {
		t.Fatalf("examples/%s has no files", folder)
	}
	for i, file := range files {
		files[i] = strings.TrimSuffix(filepath.Base(file), ".yaml")
	}
	return files
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func contains(t testing.TB, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%q is not in %.2000s", want, text)
	}
}
