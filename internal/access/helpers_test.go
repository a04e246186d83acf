package access_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/access"
	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/oidctest"
	"github.com/paddock/paddock/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type (
	grant  = wire.Grant
	object = map[string]any
)

var (
	ledgerViewer = grant{Role: wire.RoleViewer, FleetNamespace: "ledger"}
	ledgerEditor = grant{Role: wire.RoleEditor, FleetNamespace: "ledger"}
	everything   = grant{Role: wire.RoleAdmin, FleetNamespace: "*"}
)

// start runs a server on SQLite, without Rancher, with the default settings as changed.
func start(t *testing.T, changes ...func(*app.Settings)) *apptest.Server {
	t.Helper()
	settings := apptest.Settings(t, "", nil)
	for _, change := range changes {
		change(&settings)
	}
	return apptest.Start(t, settings)
}

func trusting(provider *oidctest.Provider) func(*app.Settings) {
	return func(s *app.Settings) {
		s.OIDCIssuer, s.OIDCClientID, s.OIDCClientSecret = provider.URL, oidctest.ClientID, oidctest.ClientSecret
	}
}

func newToken(s *apptest.Server, name, ttl string, grants ...grant) wire.Token {
	s.T.Helper()
	return apptest.Decode[wire.Token](s.Do("POST", "/tokens", wire.TokenRequest{Name: name, Grants: grants, TTL: ttl}).Want(http.StatusCreated))
}

func putRule(s *apptest.Server, name, selector string, grants ...grant) {
	s.T.Helper()
	s.Do("PUT", "/binding-rules/"+name, access.BindingRule{Selector: selector, Grants: grants}).Want(http.StatusOK)
}

type self struct {
	Name, ID string
	Grants   []grant
}

func whoami(s *apptest.Server, token string) *apptest.Reply {
	s.T.Helper()
	return s.As(token).Do("GET", "/whoami", nil)
}

func selfOf(s *apptest.Server, token string) self {
	s.T.Helper()
	return apptest.Decode[self](whoami(s, token).Want(http.StatusOK))
}

func events(c apptest.Client, query string) []*wire.Event {
	c.T.Helper()
	return apptest.Decode[wire.List[*wire.Event]](c.Do("GET", "/events?"+query, nil).Want(http.StatusOK)).Items
}

func droplet(namespace, generateName string) object {
	return object{"generateName": generateName, "fleetNamespace": namespace, "digitaloceanConfig": object{"region": "ams3", "size": "s-2vcpu-4gb"}}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t testing.TB, err error, code wire.Code) {
	t.Helper()
	if err == nil || core.AsError(err).Code != code {
		t.Fatalf("got the error %v, want one with the code %s", err, code)
	}
}

// same compares by JSON.
func same(t testing.TB, got, want any) {
	t.Helper()
	gotText, err := json.Marshal(got)
	check(t, err)
	wantText, err := json.Marshal(want)
	check(t, err)
	if string(gotText) != string(wantText) {
		t.Errorf("got %s, want %s", gotText, wantText)
	}
}

// browser keeps cookies by name between calls of the Sessions methods that the pages make.
type browser map[string]*http.Cookie

func (b browser) visit(url string, handle func(http.ResponseWriter, *http.Request) error) error {
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(context.Background(), http.MethodGet, url, nil)
	for _, cookie := range b {
		r.AddCookie(cookie)
	}
	err := handle(w, r)
	for _, line := range w.Header().Values("Set-Cookie") {
		if cookie, err := http.ParseSetCookie(line); err != nil {
			return err
		} else if b[cookie.Name] = cookie; cookie.MaxAge < 0 {
			delete(b, cookie.Name)
		}
	}
	return err
}

func (b browser) signIn(s *apptest.Server, token string) error {
	return b.visit("/", func(w http.ResponseWriter, r *http.Request) error { return s.App.Access.Sessions.SignIn(w, r, token) })
}

func (b browser) caller(s *apptest.Server) (caller core.Caller, err error) {
	err = b.visit("/", func(_ http.ResponseWriter, r *http.Request) (err error) {
		caller, err = s.App.Access.Sessions.Caller(r)
		return err
	})
	return caller, err
}

func (b browser) wantCaller(s *apptest.Server, name string, grants ...grant) {
	s.T.Helper()
	caller, err := b.caller(s)
	check(s.T, err)
	same(s.T, self{Name: caller.Name, Grants: caller.Grants}, self{Name: name, Grants: grants})
}

func (b browser) wantSignedOut(s *apptest.Server) {
	s.T.Helper()
	_, err := b.caller(s)
	wantCode(s.T, err, wire.CodeUnauthorized)
}
