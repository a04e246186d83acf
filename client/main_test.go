package client_test

import (
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
)

// world is a real server and its Rancher, behind a proxy that records and misbehaves.
type world struct {
	t       *testing.T
	rancher *sandbox.Rancher
	server  *apptest.Server
	front   *httptest.Server
	*client.Client

	connections atomic.Int32
	mu          sync.Mutex
	seen        []*http.Request
	mishaps     []mishap
}

// mishap answers one request in place of the server.
type mishap func(w http.ResponseWriter, r *http.Request, server http.Handler)

func loseReply(_ http.ResponseWriter, r *http.Request, server http.Handler) {
	server.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

func answer(status int, body string, headers ...string) mishap {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}
}

func start(t *testing.T, changes ...func(*app.Settings)) *world {
	return startWith(t, sandboxtest.Memory(t), changes...)
}

func startWith(t *testing.T, rancher *sandbox.Rancher, changes ...func(*app.Settings)) *world {
	t.Parallel()
	w := &world{t: t, rancher: rancher}
	settings := apptest.Settings(t, "", w.rancher)
	settings.WebhookAllowedNetworks = "127.0.0.0/8"
	for _, change := range changes {
		change(&settings)
	}
	w.server = apptest.Start(t, settings)
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(w.server.URL))(t))
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	w.front = httptest.NewUnstartedServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if befall := w.record(r); befall != nil {
			befall(out, r, proxy)
		} else {
			proxy.ServeHTTP(out, r)
		}
	}))
	w.front.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			w.connections.Add(1)
		}
	}
	w.front.Start()
	t.Cleanup(w.front.Close)
	w.Client = w.another()
	return w
}

func (w *world) another(options ...client.Option) *client.Client {
	return must(client.New(w.front.URL, apptest.AdminToken, options...))(w.t)
}

func (w *world) record(r *http.Request) (next mishap) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.seen = append(w.seen, r.Clone(r.Context())); len(w.mishaps) > 0 {
		next, w.mishaps = w.mishaps[0], w.mishaps[1:]
	}
	return next
}

// next has the mishaps befall the next requests, and forgets those so far.
func (w *world) next(mishaps ...mishap) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seen, w.mishaps = nil, mishaps
}

func (w *world) requests() []*http.Request {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.seen
}

const block = "digitaloceanConfig"

func droplet(name string) wire.ConfigRequest {
	return wire.ConfigRequest{GenerateName: name, Block: block, Fields: wire.Values{"region": wire.Text("ams3"), "size": wire.Text("s-2vcpu-4gb")}}
}

func resize(size string) wire.ConfigPatch {
	return wire.ConfigPatch{Block: block, Fields: wire.Values{"size": wire.Text(size)}}
}

var (
	plainly = client.WriteOptions{}
	settled = client.WriteOptions{Wait: wire.MaxWait}
)

func (w *world) create(name string) *wire.MachineConfig {
	w.t.Helper()
	return must(w.CreateConfig(w.t.Context(), droplet(name), settled))(w.t)
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		succeeds(t, err)
		return value
	}
}

func succeeds(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failsWith[E error](t *testing.T, err error) E {
	t.Helper()
	typed, ok := errors.AsType[E](err)
	if !ok {
		t.Fatalf("the error is %#v, want a %T", err, typed)
	}
	return typed
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s is %+v, want %+v", what, got, want)
	}
}
