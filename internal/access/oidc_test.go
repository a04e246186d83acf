package access_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/access"
	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/oidctest"
	"github.com/paddock/paddock/test/testenv"
)

type claims = oidctest.Claims

// startOpen runs a server on which every user of a provider is a viewer.
func startOpen(t *testing.T) (*apptest.Server, *oidctest.Provider) {
	t.Helper()
	provider := oidctest.Start(t)
	s := start(t, trusting(provider))
	putRule(s, "all", "true", ledgerViewer)
	return s, provider
}

func TestBindingRulesTurnClaimsIntoGrants(t *testing.T) {
	provider := oidctest.Start(t)
	s := start(t, trusting(provider))
	jwt := provider.JWT(claims{"groups": []string{"ledger", "staff"}, "level": 3})
	whoami(s, jwt).Refused(http.StatusForbidden, wire.CodeForbidden, "oidc:user-1", "binding rule")

	putRule(s, "a-missing-claim", `claims.department == "it"`, everything)
	putRule(s, "a-not-boolean", `claims.level`, everything)
	putRule(s, "b-staff", `"staff" in claims.groups`, ledgerViewer)
	putRule(s, "c-ledger", `"ledger" in claims.groups && claims.level >= 3`, ledgerViewer, ledgerEditor)
	same(t, selfOf(s, jwt).Grants, []grant{ledgerViewer, ledgerEditor})
	s.As(jwt).Do("POST", "/machine-configs", droplet("ledger", "pool")).Want(http.StatusCreated)
	same(t, len(events(s.Client, "type=machineconfig.created&actor=oidc:user-1")), 1)

	putRule(s, "c-ledger", `claims.level >= 4`, ledgerEditor)
	same(t, selfOf(s, jwt).Grants, []grant{ledgerViewer})
	s.Do("DELETE", "/binding-rules/b-staff", nil).Want(http.StatusNoContent)
	whoami(s, jwt).Want(http.StatusForbidden)
}

func TestABindingRuleIsCheckedWhenSaved(t *testing.T) {
	s := start(t)
	costly := "claims.a.all(a, claims.a.all(b, claims.a.all(c, claims.a.all(d, claims.a.all(e, a + b + c + d == e)))))"
	for _, selector := range []string{"", "claims.sub ==", `claim.sub == "a"`, `"text"`, costly} {
		s.Do("PUT", "/binding-rules/r", object{"selector": selector}).Refused(http.StatusUnprocessableEntity, wire.CodeInvalid, "/selector", "/grants")
	}
}

func TestAJWTThatFailsAnyCheckIsRefused(t *testing.T) {
	s, provider := startOpen(t)
	stranger := oidctest.Start(t)
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	good, other := strings.Split(provider.JWT(nil), "."), strings.Split(provider.JWT(claims{"sub": "user-2"}), ".")
	shared := encode(`{"alg":"HS256"}`) + "." + good[1]
	mac := hmac.New(sha256.New, []byte(oidctest.ClientSecret))
	mac.Write([]byte(shared))

	for name, c := range map[string]struct{ jwt, mentions string }{
		"another audience":        {provider.JWT(claims{"aud": "other"}), "audience"},
		"no audience":             {provider.JWT(claims{"aud": nil}), "audience"},
		"expired":                 {provider.JWT(claims{"exp": time.Now().Add(-time.Minute).Unix()}), "expired"},
		"no expiry":               {provider.JWT(claims{"exp": nil}), "exp"},
		"not valid yet":           {provider.JWT(claims{"nbf": time.Now().Add(time.Hour).Unix()}), "not valid yet"},
		"no subject":              {provider.JWT(claims{"sub": nil}), "sub"},
		"no issuer":               {provider.JWT(claims{"iss": nil}), "issuer"},
		"an unknown issuer":       {stranger.JWT(nil), "issuer"},
		"another issuer's key":    {stranger.JWT(claims{"iss": provider.URL}), "not signed"},
		"changed claims":          {good[0] + "." + other[1] + "." + good[2], "not signed"},
		"no algorithm":            {encode(`{"alg":"none"}`) + "." + good[1] + ".", "not signed"},
		"a shared-key algorithm":  {shared + "." + encode(string(mac.Sum(nil))), "not signed"},
		"claims that are no JSON": {good[0] + "." + encode("{") + "." + good[2], "not valid"},
	} {
		t.Log(name)
		whoami(s, c.jwt).Refused(http.StatusUnauthorized, wire.CodeUnauthorized, c.mentions)
	}
	whoami(s, provider.JWT(claims{"aud": []string{"other", oidctest.ClientID}})).Want(http.StatusOK)
	if asked := stranger.Requests.Load(); asked > 0 {
		t.Errorf("an issuer that is not configured was asked %d times", asked)
	}
}

func TestKeysRotateWithoutARestart(t *testing.T) {
	s, provider := startOpen(t)
	old := provider.JWT(nil)
	for range 5 {
		whoami(s, old).Want(http.StatusOK)
	}
	provider.RotateKey()
	whoami(s, provider.JWT(nil)).Want(http.StatusOK)
	testenv.Eventually(t, "the old key to be dropped", func() bool { return whoami(s, old).Status == http.StatusUnauthorized })
}

func TestAnIssuerThatIsDownStopsNeitherTheStartNorTokens(t *testing.T) {
	s, provider := startOpen(t)
	provider.Down.Store(true)
	s.Restart()
	whoami(s, newToken(s, "ci", "", ledgerViewer).Secret).Want(http.StatusOK)
	same(t, provider.Requests.Load(), 0)
	jwt := provider.JWT(nil)
	whoami(s, jwt).Refused(http.StatusServiceUnavailable, wire.CodeUnavailable, "identity provider")

	provider.Down.Store(false)
	testenv.Eventually(t, "the issuer to be found", func() bool { return whoami(s, jwt).Status == http.StatusOK })
	provider.Down.Store(true)
	whoami(s, jwt).Want(http.StatusOK)
	provider.RotateKey()
	whoami(s, provider.JWT(nil)).Refused(http.StatusServiceUnavailable, wire.CodeUnavailable)
}

func TestSeveralIssuersKeepTheirUsersApart(t *testing.T) {
	staff, jobs := oidctest.Start(t), oidctest.Start(t)
	file := filepath.Join(t.TempDir(), "issuers.yaml")
	check(t, os.WriteFile(file, fmt.Appendf(nil, "\uFEFF- name: ci\r\n  url: %s\r\n  audience: pipelines\r\n  nameClaim: repository\r\n", jobs.URL), 0o600))
	s := start(t, trusting(staff), func(s *app.Settings) { s.OIDCIssuersFile = file })
	putRule(s, "staff", "true", ledgerViewer)
	s.Do("PUT", "/binding-rules/jobs", access.BindingRule{Issuers: []string{"ci"}, Selector: "true", Grants: []grant{ledgerEditor}}).Want(http.StatusOK)

	person, job := selfOf(s, staff.JWT(nil)), selfOf(s, jobs.JWT(claims{"aud": "pipelines", "repository": "org/ledger"}))
	same(t, person, self{"oidc:user-1", person.ID, []grant{ledgerViewer}})
	same(t, job, self{"oidc/ci:org/ledger", job.ID, []grant{ledgerEditor}})
	if person.ID == job.ID {
		t.Error("one subject at two issuers is one caller")
	}
	whoami(s, jobs.JWT(nil)).Want(http.StatusUnauthorized)
	whoami(s, jobs.JWT(claims{"iss": staff.URL})).Want(http.StatusUnauthorized)
	same(t, len(s.App.Access.Sessions.Providers()), 1)
}

func TestAUserIsNamedByAVerifiedEmailOrElseBySubject(t *testing.T) {
	s, provider := startOpen(t)
	for want, given := range map[string]claims{
		"oidc:ops@example.com":             {"email": "ops@example.com", "email_verified": true},
		"oidc:user-1":                      {"email": "ops@example.com", "email_verified": false},
		"oidc:admin":                       {"sub": "admin", "email_verified": []string{"odd"}},
		"oidc:a?b?":                        {"sub": "a\nb\u202e"},
		"oidc:" + strings.Repeat("é", 100): {"sub": strings.Repeat("é", 300)},
	} {
		same(t, selfOf(s, provider.JWT(given)).Name, want)
	}
}

func TestAWrongAccessSettingStopsTheStartAndIsNamed(t *testing.T) {
	const issuer = "https://issuer.invalid"
	for _, c := range []struct {
		want   string
		change func(*app.Settings)
	}{
		{"PADDOCK_RATE_LIMIT", func(s *app.Settings) { s.RateLimit = -1 }},
		{"PADDOCK_FAILED_SIGN_IN_LIMIT", func(s *app.Settings) { s.FailedSignInLimit = -1 }},
		{"PADDOCK_SESSION_LIFETIME", func(s *app.Settings) { s.SessionLifetime = 0 }},
		{"PADDOCK_ADMIN_TOKEN has several lines", func(s *app.Settings) { s.AdminToken = "planted\nplanted" }},
		{"PADDOCK_ADMIN_TOKEN has fewer than 20", func(s *app.Settings) { s.AdminToken = "planted" }},
		{"PADDOCK_ADMIN_TOKEN is mostly repeats", func(s *app.Settings) { s.AdminToken = strings.Repeat("planted", 9) }},
		{"PADDOCK_OIDC_ISSUER must be an https", func(s *app.Settings) { s.OIDCClientID = "paddock" }},
		{"PADDOCK_OIDC_ISSUER must be an https", func(s *app.Settings) { s.OIDCIssuer = "http://issuer.invalid" }},
		{"PADDOCK_OIDC_ISSUER must end before", func(s *app.Settings) { s.OIDCIssuer = issuer + "/.well-known/openid-configuration" }},
		{"PADDOCK_OIDC_AUDIENCE", func(s *app.Settings) { s.OIDCIssuer = issuer }},
		{"PADDOCK_OIDC_CLIENT_ID", func(s *app.Settings) { s.OIDCIssuer, s.OIDCClientSecret = issuer, "planted" }},
		{"PADDOCK_OIDC_ISSUERS_FILE", func(s *app.Settings) { s.OIDCIssuersFile = filepath.Join(s.DataDir, "missing") }},
		{"Did you mean clientSecret", func(s *app.Settings) { s.OIDCIssuers = `[{"client_secret": "planted"}]` }},
		{"PADDOCK_OIDC_ISSUERS: the name of issuer 1", func(s *app.Settings) {
			s.OIDCIssuer, s.OIDCAudience, s.OIDCIssuers = issuer, "a", `[{"url": "https://other.invalid", "audience": "a"}]`
		}},
	} {
		settings := apptest.Settings(t, "", nil)
		c.change(&settings)
		started, err := app.Start(t.Context(), settings, slog.New(slog.DiscardHandler))
		if err == nil {
			check(t, started.Close())
		}
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "planted") {
			t.Errorf("got %v, want an error with %q and no secret", err, c.want)
		}
	}
}
