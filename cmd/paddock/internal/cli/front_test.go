//go:build unix

package cli_test

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// front stands between the client and the server, as a proxy that records and misbehaves.
type front struct {
	proxy   *httputil.ReverseProxy
	plain   *httptest.Server
	files   string
	mu      sync.Mutex
	seen    []string
	pending []mishap
}

// mishap befalls the next request of one method.
type mishap struct{ method, kind string }

// startFront sets $PADDOCK_URL and $TLS_URL (with ca.pem) to the front, $FILES to a server of the
// script's files, and $SINK to one that takes webhooks.
func startFront(t testing.TB, env *testscript.Env, server string) *front {
	target, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	quiet := log.New(io.Discard, "", 0)
	f := &front{proxy: httputil.NewSingleHostReverseProxy(target)}
	f.proxy.ErrorLog = quiet
	f.plain = httptest.NewServer(f)
	secure := httptest.NewUnstartedServer(f)
	secure.Config.ErrorLog = quiet
	secure.StartTLS()
	files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.record(r)
		if r.Method == http.MethodGet {
			http.FileServer(http.Dir(env.WorkDir)).ServeHTTP(w, r)
		} else if r.URL.Path != "/sink" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	for _, started := range []*httptest.Server{f.plain, secure, files} {
		t.Cleanup(started.Close)
	}
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})
	if err := os.WriteFile(filepath.Join(env.WorkDir, "ca.pem"), ca, 0o600); err != nil {
		t.Fatal(err)
	}
	env.Setenv("PADDOCK_URL", f.plain.URL)
	env.Setenv("TLS_URL", secure.URL)
	f.files = files.URL
	env.Setenv("FILES", files.URL)
	env.Setenv("SINK", files.URL+"/sink")
	return f
}

// record gives what is to befall the request.
func (f *front) record(r *http.Request) string {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	line := r.Method + " " + r.URL.RequestURI()
	for _, name := range []string{"Authorization", "Idempotency-Key", "If-Match", "Last-Event-ID"} {
		if value := r.Header.Get(name); value != "" {
			line += " " + name + "=" + value
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.seen = append(f.seen, line+" "+strings.Join(strings.Fields(string(body)), " "))
	if len(f.pending) == 0 || f.pending[0].method != r.Method {
		return ""
	}
	kind := f.pending[0].kind
	f.pending = f.pending[1:]
	return kind
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	refuse := func(status int, code, detail string) {
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"code": %q, "detail": "%s"}`, code, detail)
	}
	switch f.record(r) {
	case "lose":
		f.proxy.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	case "bad-gateway":
		f.proxy.ServeHTTP(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusBadGateway)
	case "drop":
		panic(http.ErrAbortHandler)
	case "throttle":
		refuse(http.StatusTooManyRequests, "rate-limited", "Slow down.")
	case "busy":
		refuse(http.StatusServiceUnavailable, "unavailable", "Busy.")
	case "changed":
		refuse(http.StatusConflict, "plan-changed", "Review it again.")
	case "escapes":
		refuse(http.StatusConflict, "in-use", `red \u001b[31m\u009b2J\r\nerror: forged`)
	case "redirect":
		http.Redirect(w, r, "/login?code=hunter2", http.StatusFound)
	case "to-files":
		http.Redirect(w, r, f.files+r.URL.Path, http.StatusFound)
	case "page":
		fmt.Fprint(w, "<html>Sign in</html>")
	default:
		f.proxy.ServeHTTP(w, r)
	}
}

// front METHOD MISHAP... | front cut
func (w *world) setFront(_ *testscript.TestScript, args []string) {
	switch f := w.front; args[0] {
	case "cut":
		f.plain.CloseClientConnections()
	default:
		f.mu.Lock()
		defer f.mu.Unlock()
		for _, kind := range args[1:] {
			f.pending = append(f.pending, mishap{args[0], kind})
		}
	}
}

// requests prints those seen since it was last used.
func (w *world) requests(ts *testscript.TestScript, _ []string) {
	w.front.mu.Lock()
	defer w.front.mu.Unlock()
	fmt.Fprintln(ts.Stdout(), strings.Join(w.front.seen, "\n"))
	w.front.seen = nil
}
