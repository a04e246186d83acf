// Package e2e tests a whole Paddock over HTTP, as its users see it, with a simulated Rancher behind it.
package e2e

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type object = map[string]any

const (
	namespace = wire.DefaultNamespace
	ec2Kind   = "Amazonec2Config"
	doKind    = "DigitaloceanConfig"
)

// stack is a server and its Rancher.
type stack struct {
	*apptest.Server
	t       *testing.T
	rancher *sandbox.Rancher
}

func startOn(t *testing.T, databaseURL string, rancher *sandbox.Rancher) *stack {
	return &stack{apptest.Start(t, apptest.Settings(t, databaseURL, rancher)), t, rancher}
}

// start gives SQLite and the in-memory engine.
func start(t *testing.T) *stack {
	t.Parallel()
	return startOn(t, "", sandboxtest.Memory(t))
}

func onBothDatabases(t *testing.T, test func(*testing.T, *stack)) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, databaseURL string) { test(t, startOn(t, databaseURL, sandboxtest.Memory(t))) })
}

// onBothEngines is not parallel, so that its tests share one kube-apiserver.
func onBothEngines(t *testing.T, test func(*testing.T, *stack)) {
	t.Run("memory", func(t *testing.T) { test(t, startOn(t, "", sandboxtest.Memory(t))) })
	t.Run("kube-apiserver", func(t *testing.T) { test(t, startOn(t, "", sandboxtest.Real(t))) })
}

// ec2 gives a valid request, with the fields put over its block.
func ec2(generateName string, fields object) object {
	block := object{"ami": "ami-1", "region": "eu-west-1", "zone": "b", "vpcId": "vpc-1", "subnetId": "subnet-1", "securityGroups": []string{"nodes"}}
	for name, value := range fields {
		block[name] = value
	}
	return object{"generateName": generateName, "amazonec2Config": block}
}

func ec2Patch(fields object) object { return object{"amazonec2Config": fields} }

func (s *stack) must(_ any, err error) {
	s.t.Helper()
	s.ok(err)
}

func (s *stack) ok(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// patch sends a merge patch that must succeed, and waits for the state to settle.
func (s *stack) patch(config *wire.MachineConfig, query string, body any) *wire.MachineConfig {
	s.t.Helper()
	return s.Do("PATCH", apptest.Path(config)+"?wait=60s"+query, body).Want(200).Config()
}

func (s *stack) act(config *wire.MachineConfig, action string) *wire.MachineConfig {
	s.t.Helper()
	return s.Do("POST", apptest.Path(config)+"/"+action+"?wait=60s", nil).Want(200).Config()
}

// live gives the config's object in Rancher.
func (s *stack) live(config *wire.MachineConfig) object {
	s.t.Helper()
	live, err := s.rancher.Get(config.Kind, config.FleetNamespace, config.Name)
	s.ok(err)
	return live
}

func (s *stack) exists(config *wire.MachineConfig) bool {
	s.t.Helper()
	_, err := s.rancher.Get(config.Kind, config.FleetNamespace, config.Name)
	if !sandbox.IsNotFound(err) {
		s.ok(err)
	}
	return err == nil
}

func (s *stack) outsideEdit(config *wire.MachineConfig, patch object) {
	s.t.Helper()
	s.must(s.rancher.Patch(config.Kind, config.FleetNamespace, config.Name, patch))
}

func (s *stack) awaitLive(config *wire.MachineConfig, field string, want any) {
	s.t.Helper()
	testenv.Eventually(s.t, fmt.Sprintf("Rancher to hold %s=%v", field, want), func() bool {
		live, err := s.rancher.Get(config.Kind, config.FleetNamespace, config.Name)
		return err == nil && reflect.DeepEqual(live[field], want)
	})
}

func (s *stack) awaitGone(config *wire.MachineConfig) {
	s.t.Helper()
	testenv.Eventually(s.t, config.ID+" to be gone", func() bool { return s.Do("GET", apptest.Path(config), nil).Status == 404 })
}

// events gives the types of a config's events, oldest first.
func (s *stack) events(config *wire.MachineConfig) []wire.EventType {
	s.t.Helper()
	var types []wire.EventType
	for _, event := range apptest.Decode[wire.List[wire.Event]](s.Do("GET", "/events?name="+config.Name, nil).Want(200)).Items {
		types = append(types, event.Type)
	}
	slices.Reverse(types)
	return types
}

func (s *stack) awaitEvent(config *wire.MachineConfig, kind wire.EventType) {
	s.t.Helper()
	testenv.Eventually(s.t, string(kind), func() bool { return slices.Contains(s.events(config), kind) })
}

func (s *stack) list(query string) []*wire.MachineConfig {
	s.t.Helper()
	return s.Do("GET", "/machine-configs?"+query, nil).Want(200).Configs()
}

// writesDuring counts the writes that Rancher is sent while do runs and the configs are then looked at again.
func (s *stack) writesDuring(do func(), configs ...*wire.MachineConfig) int {
	s.t.Helper()
	before := s.rancher.Stats().Writes
	do()
	for _, config := range configs {
		s.act(config, "sync")
	}
	return s.rancher.Stats().Writes - before
}

func metadata(live object, key string) object {
	section, _ := live["metadata"].(object)[key].(object)
	return section
}

func uidOf(live object) any { return live["metadata"].(object)["uid"] }

func fieldsOf(live object) object {
	fields := object{}
	for name, value := range live {
		if name != "metadata" && value != nil && !reflect.DeepEqual(value, []any{}) {
			fields[name] = value
		}
	}
	return fields
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s is %+v, want %+v", what, got, want)
	}
}

func wantState(t *testing.T, config *wire.MachineConfig, want wire.State) {
	t.Helper()
	if config.Status.State != want {
		t.Fatalf("%s is %s (%s), want %s", config.ID, config.Status.State, config.Status.Message, want)
	}
}

var (
	text  = drivers.Text
	unset drivers.Value
)
