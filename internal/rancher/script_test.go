package rancher

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/test/testenv"
)

// The scripted servers here give the replies that a healthy engine cannot be made to give.

const (
	testToken = "token-x7k2p:zq9w8v7u6t5s"
	patience  = time.Minute
)

var (
	catalog = drivers.NewCatalog(nil)
	ocean   = catalog.ByName("digitalocean")
)

type tree = map[string]any

func TestMain(m *testing.M) { testenv.Main(m) }

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func connect(t *testing.T, config Config) *Client {
	t.Helper()
	if config.TokenFile == "" {
		config.Token = cmp.Or(config.Token, testToken)
	}
	config.Timeout = cmp.Or(config.Timeout, patience)
	client, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func scripted(t *testing.T, handler http.HandlerFunc) *Client {
	t.Helper()
	return connect(t, Config{URL: serve(t, handler).URL})
}

func answer(code int, body any) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(body)
	}
}

func page(code int, contentType, text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(code)
		_, _ = io.WriteString(w, text)
	}
}

func status(code int, reason, message string, details tree) tree {
	return tree{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "reason": reason, "message": message, "details": details}
}

func refuse(code int, reason, message string, details tree) http.HandlerFunc {
	return answer(code, status(code, reason, message, details))
}

func stored(kind, name, version string) tree {
	return tree{"apiVersion": wire.APIVersion, "kind": kind, "metadata": tree{"name": name, "uid": "uid-" + name, "resourceVersion": version}}
}

func listOf(kind, version, next string, items ...tree) tree {
	return tree{"apiVersion": wire.APIVersion, "kind": kind + "List", "metadata": tree{"resourceVersion": version, "continue": next}, "items": items}
}

func liveConfig() *machineconfig.Object {
	return &machineconfig.Object{Namespace: "team", Name: "web", UID: "uid-web", ResourceVersion: "1"}
}

func wantReason(t *testing.T, err error, want Reason) {
	t.Helper()
	if _, direct := err.(*Error); ReasonOf(err) != want || !direct { //nolint:errorlint // a wrapper would put a URL in the message
		t.Fatalf("got %T %q (%v), want %q", err, ReasonOf(err), err, want)
	}
}

// must is for calls whose failure is not the point of the test.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// inBackground runs a watch until the test ends, and waits for it to return.
func inBackground(t *testing.T, watch func(context.Context)) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		watch(t.Context())
	}()
	t.Cleanup(func() { <-done })
}

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatal("nothing arrived")
		panic("unreachable")
	}
}
