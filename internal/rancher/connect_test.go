package rancher

import (
	"context"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

var webConfig = answer(200, stored(ocean.Kind, "web", "1"))

func getWeb(ctx context.Context, client *Client) error {
	_, err := client.Get(ctx, ocean, "team", "web")
	return err
}

func TestWrongSettingsAreNamedAndNotQuoted(t *testing.T) {
	const address = "https://rancher.example.com"
	for want, config := range map[string]Config{
		"such as https://":  {URL: "rancher.example.com", Token: testToken},
		"user or password":  {URL: "https://me:hunter2@rancher.example.com", Token: testToken},
		"? or #":            {URL: address + "?token=hunter2", Token: testToken},
		"remove /dashboard": {URL: address + "/dashboard/home", Token: testToken},
		"remove /k8s":       {URL: address + "/k8s/clusters/local", Token: testToken},
		"token is empty":    {URL: address, Token: " \n"},
		"a second line":     {URL: address, Token: "hunter2\nhunter2"},
		"keep one":          {URL: address, Token: "hunter2", TokenFile: "token"},
		"cannot be read":    {URL: address, TokenFile: filepath.Join(t.TempDir(), "hunter2")},
		"no certificate":    {URL: address, Token: testToken, CA: []byte("hunter2")},
	} {
		if _, err := New(config); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want an error with %q and no input", err, want)
		}
	}
}

func TestEveryFormOfTheURLReachesTheSameRoute(t *testing.T) {
	paths := make(chan string, 1)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		paths <- r.URL.Path
		webConfig(w, r)
	})
	for suffix, prefix := range map[string]string{"": "", "/": "", "/v3": "", "/v3/\n": "", "/rancher/v3": "/rancher"} {
		if err := getWeb(t.Context(), connect(t, Config{URL: server.URL + suffix})); err != nil {
			t.Fatal(err)
		}
		if got, want := <-paths, prefix+"/k8s/clusters/local/apis/rke-machine-config.cattle.io/v1/namespaces/team/digitaloceanconfigs/web"; got != want {
			t.Errorf("%q led to %s, want %s", suffix, got, want)
		}
	}
}

func TestRotatedTokenIsUsedAtOnce(t *testing.T) {
	var accepted atomic.Value
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Header.Get("Authorization") != "Bearer "+accepted.Load().(string) {
			answer(401, tree{"type": "error", "status": "401"})(w, r)
		} else if strings.Contains(string(body), `"web"`) {
			webConfig(w, r)
		}
	})
	file := filepath.Join(t.TempDir(), "token")
	save := func(content string) {
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	save("first")
	client := connect(t, Config{URL: server.URL, TokenFile: file})
	for token, content := range map[string]string{
		"plain": "plain\n",
		"bom":   "\ufeff bom\r\n",
		"wide":  must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("wide\r\n")),
	} {
		accepted.Store(token)
		_, err := client.Create(t.Context(), ocean, liveConfig())
		wantReason(t, err, Unauthorized)
		save(content)
		if _, err := client.Create(t.Context(), ocean, liveConfig()); err != nil {
			t.Errorf("after a rotation to %q: %v", content, err)
		}
		save("")
		if got := client.transport.tokens.get(0); got != token {
			t.Errorf("an empty file changed the token to %q", got)
		}
	}

	save("early")
	client.transport.tokens.readAt = time.Now().Add(-tokenFileTTL)
	if got := client.transport.tokens.get(tokenFileTTL); got != "early" {
		t.Errorf("without a 401 the token stayed %q", got)
	}
}

func TestOnlyReadsFollowRedirectsAndOnlyOnTheSameHost(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request left for another server") })
	away := scripted(t, http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP)
	wantReason(t, getWeb(t.Context(), away), Unreachable)
	_, err := away.Survey(t.Context())
	wantReason(t, err, Unreachable)

	nearby := scripted(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			webConfig(w, r)
			return
		}
		http.Redirect(w, r, "/moved", http.StatusFound)
	})
	if err := getWeb(t.Context(), nearby); err != nil {
		t.Error(err)
	}
	wantReason(t, nearby.Delete(t.Context(), ocean, liveConfig()), Unreachable)
}

func TestPrivateCAMustBeGiven(t *testing.T) {
	server := httptest.NewUnstartedServer(webConfig)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()

	err := getWeb(t.Context(), connect(t, Config{URL: server.URL}))
	if wantReason(t, err, Unreachable); !strings.Contains(err.Error(), "PADDOCK_RANCHER_CA_FILE") {
		t.Errorf("%q does not name the setting", err)
	}
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	saved := "\ufeff" + strings.ReplaceAll(ca, "\n", "\r\n")
	if err := getWeb(t.Context(), connect(t, Config{URL: server.URL, CA: []byte(saved)})); err != nil {
		t.Error(err)
	}
}

func TestCallsEndWithTheirContextOrTimeLimit(t *testing.T) {
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	hasty := connect(t, Config{URL: server.URL, Timeout: 20 * time.Millisecond})
	wantReason(t, getWeb(t.Context(), hasty), Unreachable)

	ctx, cancel := context.WithCancel(t.Context())
	client := scripted(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	_, err := client.Survey(ctx)
	if wantReason(t, err, Unreachable); !errors.Is(err, context.Canceled) {
		t.Errorf("%v does not wrap the cancellation", err)
	}
}

func TestBrokenConnectionIsObservedAndNeverRepeatsAWrite(t *testing.T) {
	server := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	var seen []int
	client := connect(t, Config{URL: server.URL, Observe: func(_ string, status int, _ time.Duration) { seen = append(seen, status) }})
	_, err := client.Create(t.Context(), ocean, liveConfig())
	if wantReason(t, err, Unreachable); !slices.Equal(seen, []int{0}) || strings.ContainsAny(err.Error(), "0123456789") {
		t.Errorf("observed %v and got %q; want one request without a status, and no address", seen, err)
	}
}

func TestCallsFailFastUntilAPauseIsOver(t *testing.T) {
	var requests atomic.Int32
	client := scripted(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) > 1 {
			webConfig(w, r)
			return
		}
		w.Header().Set("Retry-After", "86400")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	for range 3 {
		err := getWeb(t.Context(), client)
		wantReason(t, err, Throttled)
		if known, _ := errors.AsType[*Error](err); known.RetryAfter <= 0 || known.RetryAfter > maxPause {
			t.Errorf("RetryAfter is %s", known.RetryAfter)
		}
	}
	client.transport.pausedUntil = time.Now()
	if err := getWeb(t.Context(), client); err != nil || requests.Load() != 2 {
		t.Errorf("after the pause: %v, with %d requests in all; want 2", err, requests.Load())
	}
}

func TestOneKindWarmingUpDoesNotPauseOtherCalls(t *testing.T) {
	client := play(t, make(chan string, 2), refuse(429, "TooManyRequests", "storage is (re)initializing", nil), webConfig)
	_, err := client.Usage(t.Context(), "team")
	wantReason(t, err, Throttled)
	check(t, getWeb(t.Context(), client))
}

func TestRetryAfterIsReadInBothFormsAndBounded(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"": minPause, "0": minPause, "-5": minPause, "soon": minPause, "7": 7 * time.Second, "99999999999999999999": maxPause,
		now.Add(9 * time.Second).Format(http.TimeFormat): 9 * time.Second,
	} {
		if got := pauseFor(header, now); got != want {
			t.Errorf("%q gave %s, want %s", header, got, want)
		}
	}
}
