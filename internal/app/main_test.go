package app_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type object = map[string]any

const (
	dropletKind = "DigitaloceanConfig"
	secret      = "planted-secret"
)

func droplet(generateName string) object {
	return object{"generateName": generateName, "digitaloceanConfig": object{"region": "ams3", "size": "small", "accessToken": secret}}
}

func resize(size string) object { return object{"digitaloceanConfig": object{"size": size}} }

func accept(c apptest.Client, generateName string) *wire.MachineConfig {
	c.T.Helper()
	return c.Do("POST", "/machine-configs", droplet(generateName)).Want(http.StatusCreated).Config()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fileOf(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func fetch(t testing.TB, url string) (status int, body string) {
	t.Helper()
	response, err := apptest.HTTP.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

// scrape gives a server's metrics by series, as in `paddock_configs{state="Ready"}`.
func scrape(c apptest.Client) map[string]float64 {
	c.T.Helper()
	_, body := fetch(c.T, c.URL+"/metrics")
	series := map[string]float64{}
	for line := range strings.Lines(body) {
		if at := strings.LastIndex(line, " "); !strings.HasPrefix(line, "#") {
			series[line[:at]] = must(strconv.ParseFloat(strings.TrimSpace(line[at:]), 64))
		}
	}
	return series
}

func liveSize(t *testing.T, rancher *sandbox.Rancher, config *wire.MachineConfig) any {
	t.Helper()
	live, err := rancher.Get(config.Kind, config.FleetNamespace, config.Name)
	check(t, err)
	return live["size"]
}

// holdFirst keeps Rancher from answering the first request that matches, until release is called.
func holdFirst(t *testing.T, rancher *sandbox.Rancher, matches func(*http.Request) bool) (awaitArrival, release func()) {
	var arrived atomic.Bool
	released := make(chan struct{})
	rancher.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if matches(r) && arrived.CompareAndSwap(false, true) {
			<-released
		}
		next.ServeHTTP(w, r)
	})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return func() { testenv.Eventually(t, "the request to reach Rancher", arrived.Load) }, release
}
