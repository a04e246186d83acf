package access_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/access"
	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/oidctest"
	"github.com/paddock/paddock/test/testenv"
)

func TestASessionLastsFromSignInToSignOut(t *testing.T) {
	testenv.Databases(t, func(t *testing.T, url string) {
		s, b := apptest.Start(t, apptest.Settings(t, url, nil)), browser{}
		token := newToken(s, "ci", "", ledgerEditor)
		if _, err := b.caller(s); !errors.Is(err, access.ErrSignedOut) {
			t.Fatalf("a new browser gets %v", err)
		}
		wantCode(t, b.signIn(s, "wrong"), wire.CodeUnauthorized)
		same(t, len(b), 0)

		check(t, b.signIn(s, " "+token.Secret+"\r\n"))
		s.Restart()
		b.wantCaller(s, "ci", ledgerEditor)
		id := sha256.Sum256([]byte(b["paddock_session"].Value))
		stored, err := s.App.Store.Session(t.Context(), base64.RawURLEncoding.EncodeToString(id[:]))
		if err != nil || stored == nil || bytes.Contains(stored, []byte(token.Secret[len(token.Secret)-20:])) {
			t.Errorf("under the hash of its id, the session is %q (%v)", stored, err)
		}

		first := maps.Clone(b)
		check(t, b.signIn(s, apptest.AdminToken))
		b.wantCaller(s, "admin", everything)
		first.wantSignedOut(s)

		copied := maps.Clone(b)
		check(t, b.visit("/", s.App.Access.Sessions.SignOut))
		same(t, len(b), 0)
		copied.wantSignedOut(s)
	})
}

func TestASessionEndsWithWhatItWasMadeFrom(t *testing.T) {
	s, admin, expiring := start(t), browser{}, browser{}
	// On a slow machine a token may expire before it is used, so each try gets longer.
	for ttl := 200 * time.Millisecond; expiring.signIn(s, newToken(s, "brief", ttl.String(), ledgerViewer).Secret) != nil; ttl *= 2 {
		if ttl > 20*time.Second {
			t.Fatal("no token signs in")
		}
	}
	testenv.Eventually(t, "the session to end with its token", func() bool {
		_, err := expiring.caller(s)
		return err != nil && strings.Contains(err.Error(), "expired")
	})

	check(t, admin.signIn(s, apptest.AdminToken))
	for _, setting := range []string{"another-admin-token-0123456789", ""} {
		s.Settings.AdminToken = setting
		s.Restart()
		admin.wantSignedOut(s)
	}
}

func TestSessionsExpireAndArePruned(t *testing.T) {
	testenv.Databases(t, func(t *testing.T, url string) {
		s, b := apptest.Start(t, apptest.Settings(t, url, nil)), browser{}
		check(t, b.signIn(s, apptest.AdminToken))
		check(t, s.App.Access.Prune(t.Context(), time.Now().Add(11*time.Hour)))
		b.wantCaller(s, "admin", everything)
		check(t, s.App.Access.Prune(t.Context(), time.Now().Add(13*time.Hour)))
		b.wantSignedOut(s)

		s.Settings.SessionLifetime = time.Millisecond
		s.Restart()
		check(t, b.signIn(s, apptest.AdminToken))
		testenv.Eventually(t, "the session to expire", func() bool {
			_, err := b.caller(s)
			return errors.Is(err, access.ErrSignedOut)
		})
	})
}

func TestCookiesAreSecureBehindHTTPS(t *testing.T) {
	s, b := start(t, func(s *app.Settings) { s.PublicURL = "https://paddock.invalid" }), browser{}
	check(t, b.signIn(s, apptest.AdminToken))
	if cookie := b["__Host-paddock_session"]; cookie == nil || !cookie.Secure || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode {
		t.Errorf("the cookies are %v", b)
	}
}

func TestASignInCodeWorksOnce(t *testing.T) {
	testenv.Databases(t, func(t *testing.T, url string) {
		s := apptest.Start(t, apptest.Settings(t, url, nil))
		sessions, token := s.App.Access.Sessions, newToken(s, "demo", "", ledgerEditor)
		newCode := func() string {
			code, err := sessions.NewCode(t.Context(), token.Secret)
			check(t, err)
			return code
		}
		spend := func(b browser, code string) error {
			return b.visit("/", func(w http.ResponseWriter, r *http.Request) error { return sessions.SignInWithCode(w, r, code) })
		}
		_, err := sessions.NewCode(t.Context(), "wrong")
		wantCode(t, err, wire.CodeUnauthorized)

		code, b := newCode(), browser{}
		browser{"paddock_session": {Name: "paddock_session", Value: code}}.wantSignedOut(s)
		whoami(s, code).Want(http.StatusUnauthorized)
		check(t, spend(b, code))
		b.wantCaller(s, "demo", ledgerEditor)

		var spent atomic.Int32
		var racing sync.WaitGroup
		code = newCode()
		for range 8 {
			racing.Go(func() {
				if spend(browser{}, code) == nil {
					spent.Add(1)
				}
			})
		}
		racing.Wait()
		same(t, spent.Load(), 1)

		code = newCode()
		check(t, s.App.Access.Prune(t.Context(), time.Now().Add(access.CodeLifetime+time.Minute)))
		wantCode(t, spend(browser{}, code), wire.CodeUnauthorized)
		code = newCode()
		s.Do("DELETE", "/tokens/"+token.ID, nil).Want(http.StatusNoContent)
		wantCode(t, spend(browser{}, code), wire.CodeUnauthorized)
	})
}

// begin goes to the provider, and gives the callback's URL that it sends the browser to.
func (b browser) begin(s *apptest.Server, next string) *url.URL {
	s.T.Helper()
	sessions := s.App.Access.Sessions
	var away string
	check(s.T, b.visit("/", func(w http.ResponseWriter, r *http.Request) (err error) {
		away, err = sessions.BeginOIDC(w, r, sessions.Providers()[0].ID, next)
		return err
	}))
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Get(away)
	check(s.T, err)
	defer response.Body.Close()
	back, err := response.Location()
	check(s.T, err)
	return back
}

func (b browser) finish(s *apptest.Server, back *url.URL) (next string, err error) {
	err = b.visit(back.String(), func(w http.ResponseWriter, r *http.Request) (err error) {
		next, err = s.App.Access.Sessions.FinishOIDC(w, r)
		return err
	})
	return next, err
}

func TestSingleSignOnCrossesReplicasAndFollowsTheRules(t *testing.T) {
	provider, b := oidctest.Start(t), browser{}
	settings := apptest.Settings(t, testenv.PostgresURL(t), nil)
	settings.PublicURL = "https://paddock.invalid"
	trusting(provider)(&settings)
	one, two := apptest.Start(t, settings), apptest.Start(t, settings)
	putRule(one, "ledger", `"ledger" in claims.groups`, ledgerEditor)
	provider.SignInAs(claims{"groups": []string{"ledger"}})

	back := b.begin(one, "/configs?q=a;b&state=Ready")
	same(t, back.Host+back.Path, "paddock.invalid"+access.CallbackPath)
	b.wantSignedOut(one)
	next, err := b.finish(two, back)
	check(t, err)
	same(t, next, "/configs?q=a;b&state=Ready")
	same(t, len(b), 1)
	b.wantCaller(one, "oidc:user-1", ledgerEditor)

	putRule(one, "ledger", `"ledger" in claims.groups`, ledgerViewer)
	b.wantCaller(two, "oidc:user-1", ledgerViewer)
	two.Settings.OIDCIssuer = oidctest.Start(t).URL
	two.Restart()
	b.wantSignedOut(two)
	one.Do("DELETE", "/binding-rules/ledger", nil).Want(http.StatusNoContent)
	b.wantSignedOut(one)
}

func TestSingleSignOnRefusesWhatDoesNotBelongToIt(t *testing.T) {
	s, provider := startOpen(t)
	putRule(s, "all", `claims.sub == "user-1"`, ledgerViewer)
	provider.SignInAs(claims{})
	others := browser{}.begin(s, "/").Query()
	for _, c := range []struct {
		user                      claims
		parameter, value, mention string
	}{
		{claims{}, "state", others.Get("state"), "did not begin in this browser"},
		{claims{}, "state", "", "did not begin in this browser"},
		{claims{}, "code", others.Get("code"), "refused to finish"},
		{claims{}, "iss", "https://other.invalid", "Another identity provider"},
		{user: claims{"nonce": "other"}, mention: "another sign-in"},
		{user: claims{"nonce": nil}, mention: "another sign-in"},
		{user: claims{"azp": "other"}, mention: "another sign-in"},
		{user: claims{"aud": "other"}, mention: "audience"},
		{user: claims{"sub": "user-2"}, mention: "no binding rule"},
		{user: nil, mention: "access_denied"},
	} {
		provider.SignInAs(c.user)
		b := browser{}
		back := b.begin(s, "/")
		if query := back.Query(); c.parameter != "" {
			query.Set(c.parameter, c.value)
			back.RawQuery = query.Encode()
		}
		if _, err := b.finish(s, back); err == nil || !strings.Contains(err.Error(), c.mention) {
			t.Errorf("%+v gives %v", c, err)
		}
		b.wantSignedOut(s)
	}

	provider.SignInAs(claims{})
	b := browser{}
	back := b.begin(s, "//other.invalid")
	_, err := browser{}.finish(s, back)
	wantCode(t, err, wire.CodeUnauthorized)
	again := maps.Clone(b)
	next, err := b.finish(s, back)
	check(t, err)
	same(t, next, "/")
	_, err = again.finish(s, back)
	wantCode(t, err, wire.CodeUnauthorized)
	wantCode(t, browser{}.signIn(s, provider.JWT(nil)), wire.CodeUnauthorized)
}
