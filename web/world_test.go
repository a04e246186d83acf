package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/examples"
	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

// world is a Paddock with a simulated Rancher. A test that has one runs in parallel.
type world struct {
	*apptest.Server
	t       *testing.T
	rancher *sandbox.Rancher
}

func newWorld(t *testing.T, adjust ...func(*app.Settings)) *world {
	t.Helper()
	t.Parallel()
	return worldOf(t, sandboxtest.Memory(t), adjust...)
}

func worldOf(t *testing.T, rancher *sandbox.Rancher, adjust ...func(*app.Settings)) *world {
	t.Helper()
	settings := apptest.Settings(t, "", rancher)
	for _, change := range adjust {
		change(&settings)
	}
	w := &world{apptest.Start(t, settings), t, rancher}
	if err := w.App.Surveyor.Survey(t.Context()); err != nil {
		t.Fatal(err)
	}
	return w
}

// tab opens a browser that is signed in with the token.
func (w *world) tab(token string) *tab {
	w.t.Helper()
	link, err := w.App.SignInLink(w.t.Context(), token)
	if err != nil {
		w.t.Fatal(err)
	}
	b := newTab(w.t, w.URL)
	if status := b.open(strings.TrimPrefix(link, w.URL)); status != http.StatusOK || b.path() != "/" {
		w.t.Fatalf("the sign-in link led to %s with status %d", b.path(), status)
	}
	return b
}

func (w *world) admin() *tab { return w.tab(apptest.AdminToken) }

func (w *world) token(role wire.Role, namespace string) wire.Token {
	w.t.Helper()
	request := wire.TokenRequest{Name: "team-" + string(role), Grants: []wire.Grant{{Role: role, FleetNamespace: namespace}}}
	return apptest.Decode[wire.Token](w.Do("POST", "/tokens", request).Want(http.StatusCreated))
}

func (w *world) put(path, body string) {
	w.t.Helper()
	if reply := w.Do("PUT", path, body); reply.Status != http.StatusOK {
		reply.Want(http.StatusCreated)
	}
}

func example(t testing.TB, driver string) string {
	t.Helper()
	text, err := examples.Requests.ReadFile(driver + ".yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func (w *world) droplet(name string) *wire.MachineConfig {
	w.t.Helper()
	return w.Create("{generateName: " + name + ", digitaloceanConfig: {region: ams3, size: s-2vcpu-4gb}}")
}

func page(config *wire.MachineConfig) string { return "/configs/" + config.ID }

// shown gives the config whose page a tab is on, once it is Ready.
func (w *world) shown(b *tab) *wire.MachineConfig {
	w.t.Helper()
	return w.AwaitState(&wire.MachineConfig{ID: strings.TrimPrefix(b.path(), "/configs/")}, wire.StateReady, "")
}

// inRancher gives a config's fields as Rancher holds them.
func (w *world) inRancher(config *wire.MachineConfig) sandbox.Object {
	w.t.Helper()
	object, err := w.rancher.Get(config.Kind, config.FleetNamespace, config.Name)
	w.must(err)
	delete(object, "metadata")
	return object
}

func (w *world) awaitInRancher(config *wire.MachineConfig, name, want string) {
	w.t.Helper()
	testenv.Eventually(w.t, name+" to be "+want+" in Rancher", func() bool { return w.inRancher(config)[name] == want })
}

func (w *world) drift(config *wire.MachineConfig, fields sandbox.Object) {
	w.t.Helper()
	_, err := w.rancher.Patch(config.Kind, config.FleetNamespace, config.Name, fields)
	w.must(err)
	w.AwaitState(config, wire.StateDrifted, "")
}

func (w *world) all() []*wire.MachineConfig {
	w.t.Helper()
	return w.Do("GET", "/machine-configs", nil).Want(http.StatusOK).Configs()
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) patch(config *wire.MachineConfig, query string, patch any) {
	w.t.Helper()
	w.Do("PATCH", apptest.Path(config)+"?"+query, patch).Want(http.StatusOK)
}

// grow gives the cluster's one pool another size, and waits until Paddock knows.
func (w *world) grow(config *wire.MachineConfig, cluster string, machines int) {
	w.t.Helper()
	w.Use(w.rancher, config, cluster, machines)
	w.Await(config, "to grow", func(now *wire.MachineConfig) bool { return now.Status.UsedBy[0].Machines == machines })
}

func (w *world) events(query string) []*wire.Event {
	w.t.Helper()
	return apptest.Decode[wire.List[*wire.Event]](w.Do("GET", "/events?"+query, nil).Want(http.StatusOK)).Items
}
