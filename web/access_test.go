package web_test

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/oidctest"
	"github.com/paddock/paddock/test/testenv"
)

func TestASessionBeginsAndEndsWithItsToken(t *testing.T) {
	w := newWorld(t)
	token := w.token(wire.RoleEditor, "*")
	b := newTab(t, w.URL)
	b.open("/new/digitalocean")
	b.fill("token", "not-a-token")
	b.follow("main button", http.StatusUnauthorized)
	b.wantNowhere("not-a-token")
	b.fill("token", token.Secret)
	b.follow("main button", http.StatusOK)
	b.fill("generateName", "late")

	w.Do("DELETE", "/tokens/"+token.ID, nil).Want(http.StatusNoContent)
	b.follow("#submit", http.StatusUnauthorized)
	if b.open("/"); b.path() != "/sign-in" || len(w.all()) > 0 {
		t.Errorf("a revoked token still reaches %s", b.path())
	}
}

func TestAPageCountsOnceAgainstTheRateLimit(t *testing.T) {
	w := newWorld(t, func(s *app.Settings) { s.RateLimit = 1 })
	v := signedInVisitor(t, w.Server, apptest.AdminToken)
	// With one turn at a time, a page that took two would never be shown.
	for _, status := range []int{http.StatusOK, http.StatusTooManyRequests} {
		testenv.Eventually(t, "a page to answer "+http.StatusText(status), func() bool {
			response, err := v.client.Get(w.URL + "/")
			w.must(err)
			defer response.Body.Close()
			return response.StatusCode == status
		})
	}
}

func TestSingleSignOnLeadsBackToThePageThatWasAskedFor(t *testing.T) {
	provider := oidctest.Start(t)
	w := newWorld(t, func(s *app.Settings) {
		s.OIDCIssuer, s.OIDCClientID, s.OIDCClientSecret = provider.URL, oidctest.ClientID, oidctest.ClientSecret
	})
	w.put("/binding-rules/platform", `{selector: 'claims.team == "platform"', grants: [{role: viewer, fleetNamespace: "*"}]}`)
	b := newTab(t, w.URL)

	provider.SignInAs(oidctest.Claims{"sub": "outsider", "team": "other"})
	b.open("/audit?actor=x")
	b.follow(`[href^="/sign-in/provider"]`, http.StatusForbidden)

	provider.SignInAs(oidctest.Claims{"sub": "member", "team": "platform"})
	b.open("/audit?actor=x")
	b.follow(`[href^="/sign-in/provider"]`, http.StatusOK)
	if b.wantText(".account", "member"); b.path() != "/audit" || b.value("actor") != "x" {
		t.Errorf("signing in led to %s", b.path())
	}
}

func TestAViewerIsOfferedNothingAndRefusedEverything(t *testing.T) {
	w := newWorld(t)
	config := w.Create("{generateName: ours, fleetNamespace: team-a, driftPolicy: report, digitaloceanConfig: {userdata: '#!/bin/private'}}")
	w.Do("PATCH", "/machine-configs/"+config.ID+"?wait=30s", `{"labels": {"a": "b"}}`).Want(http.StatusOK)
	w.drift(config, sandbox.Object{"size": "by-hand"})
	other := w.droplet("theirs")
	token := w.token(wire.RoleViewer, "team-a").Secret

	b := w.tab(token)
	b.wantText(".tally", "All\n1")
	for _, path := range []string{"/", "/audit", page(config), page(config) + "/history", page(config) + "/events"} {
		b.open(path)
		b.wantNowhere(other.Name, "/bin/private", `"/new`, "/import", "/adopt", "/admin", "/edit", "/rollout", "/accept", "/rollback", "/delete", "/release", "/suspend")
	}

	v := signedInVisitor(t, w.Server, token)
	v.want(http.StatusNotFound, "GET", page(other), nil)
	for _, path := range []string{"/new", "/admin/tokens", "/admin/policies", "/admin/presets", "/admin/subscriptions/x/deliveries"} {
		v.want(http.StatusForbidden, "GET", path, nil)
	}
	at := page(config)
	for _, path := range []string{
		"/new/azure", "/import", "/adopt", at + "/edit", at + "/rollout", at + "/accept", at + "/rollback?to=1", at + "/delete", at + "/release",
		"/admin/tokens/new", "/admin/quotas/team-a/edit", "/admin/policies/x/delete",
	} {
		v.want(http.StatusForbidden, "GET", path, nil)
		if said := v.want(http.StatusForbidden, "POST", path, url.Values{"csrf": {v.csrf}}); !strings.Contains(said, " role") {
			t.Errorf("POST %s is refused for another reason than the role", path)
		}
	}
	for _, path := range []string{"/suspend", "/resume", "/retry"} {
		v.want(http.StatusForbidden, "POST", at+path, url.Values{"csrf": {v.csrf}})
	}
}

// visitor asks for pages without a browser, and follows no redirect.
type visitor struct {
	t      testing.TB
	base   string
	client *http.Client
	csrf   string
	// header is that of the last answer.
	header http.Header
}

func newVisitor(t testing.TB, server *apptest.Server) *visitor {
	jar, _ := cookiejar.New(nil)
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	v := &visitor{t: t, base: server.URL, client: &http.Client{Transport: apptest.HTTP.Transport, Jar: jar, CheckRedirect: stay}}
	v.csrf = hidden(v.want(http.StatusOK, "GET", "/sign-in", nil), "csrf")
	return v
}

func signedInVisitor(t testing.TB, server *apptest.Server, token string) *visitor {
	v := newVisitor(t, server)
	v.want(http.StatusSeeOther, "POST", "/sign-in", url.Values{"csrf": {v.csrf}, "token": {token}})
	return v
}

func hidden(html, name string) string {
	return regexp.MustCompile(`name="` + name + `" value="([^"]*)"`).FindStringSubmatch(html)[1]
}

// want sends a request with pairs of header name and value, and gives the page if it has the status.
func (v *visitor) want(status int, method, path string, form url.Values, headers ...string) string {
	v.t.Helper()
	request, err := http.NewRequestWithContext(v.t.Context(), method, v.base+path, strings.NewReader(form.Encode()))
	if err != nil {
		v.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := v.client.Do(request)
	if err != nil {
		v.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status {
		v.t.Fatalf("%s %s answered %d, want %d (%v): %.3000s", method, path, response.StatusCode, status, err, body)
	}
	v.header = response.Header
	return string(body)
}

func TestAFormCountsOnlyFromPaddocksOwnPage(t *testing.T) {
	w := newWorld(t)
	config := w.droplet("web")
	v := signedInVisitor(t, w.Server, apptest.AdminToken)
	path, good := page(config)+"/suspend", url.Values{"csrf": {v.csrf}}
	v.want(http.StatusForbidden, "POST", path, nil)
	v.want(http.StatusForbidden, "POST", path, url.Values{"csrf": {newVisitor(t, w.Server).csrf}})
	v.want(http.StatusForbidden, "POST", path, good, "Sec-Fetch-Site", "same-site")
	v.want(http.StatusForbidden, "POST", path, good, "Origin", "https://elsewhere.example")
	newVisitor(t, w.Server).want(http.StatusForbidden, "POST", "/sign-in", url.Values{"token": {apptest.AdminToken}})
	if w.Get(config).Suspended {
		t.Fatal("a refused form had its effect")
	}
	v.want(http.StatusSeeOther, "POST", path, good, "Origin", w.URL)

	// A form's state may hold a typed secret, so it opens only in its own browser and on its own page.
	form := url.Values{"csrf": {v.csrf}, "do": {"check"}, "state": {hidden(v.want(http.StatusOK, "GET", "/new/azure", nil), "state")}}
	v.want(http.StatusOK, "POST", "/new/azure", form)
	v.want(http.StatusBadRequest, "POST", "/new/linode", form)
	other := signedInVisitor(t, w.Server, w.token(wire.RoleEditor, "*").Secret)
	form.Set("csrf", other.csrf)
	other.want(http.StatusBadRequest, "POST", "/new/azure", form)

	// Nor does it open for whoever signs in after a sign-out.
	form.Set("csrf", v.csrf)
	v.want(http.StatusSeeOther, "POST", "/sign-out", form)
	v.want(http.StatusSeeOther, "POST", "/sign-in", url.Values{"csrf": {v.csrf}, "token": {apptest.AdminToken}})
	v.want(http.StatusBadRequest, "POST", "/new/azure", form)
}

func TestPagesAreNotCachedAndSignInStaysOnTheSite(t *testing.T) {
	server := apptest.Start(t, apptest.Settings(t, "", nil))
	for next, want := range map[string]string{"/audit?name=a": "/audit?name=a", "//elsewhere.example": "/", "https://elsewhere.example": "/", `/\elsewhere.example`: "/"} {
		v := newVisitor(t, server)
		v.want(http.StatusSeeOther, "POST", "/sign-in?next="+url.QueryEscape(next), url.Values{"csrf": {v.csrf}, "token": {apptest.AdminToken}})
		if got := v.header.Get("Location"); got != want {
			t.Errorf("next=%s leads to %s, want %s", next, got, want)
		}
	}

	link, err := server.App.SignInLink(t.Context(), apptest.AdminToken)
	if err != nil {
		t.Fatal(err)
	}
	v, path := newVisitor(t, server), strings.TrimPrefix(link, server.URL)
	v.want(http.StatusSeeOther, "GET", path, nil)
	newVisitor(t, server).want(http.StatusUnauthorized, "GET", path, nil)

	if !strings.Contains(v.want(http.StatusOK, "GET", "/", nil), "No Rancher is configured") {
		t.Error("no banner says that there is no Rancher")
	}
	policy := v.header.Get("Content-Security-Policy")
	if !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe-") || v.header.Get("Cache-Control") != "no-store" {
		t.Errorf("a page has the headers %v", v.header)
	}

	v.want(http.StatusSeeOther, "POST", "/theme", url.Values{"csrf": {v.csrf}, "theme": {"dark"}})
	if !strings.Contains(v.want(http.StatusOK, "GET", "/", nil), `data-theme="dark"`) {
		t.Error("the chosen theme is not kept")
	}
	v.want(http.StatusSeeOther, "POST", "/sign-out", url.Values{"csrf": {v.csrf}})
	v.want(http.StatusSeeOther, "GET", "/", nil)
}
