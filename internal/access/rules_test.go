package access_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/access"
	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/registry"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/oidctest"
	"github.com/paddock/paddock/test/testenv"
)

// further lists issuers besides the main one, named issuer-1 and so on.
func further(providers ...*oidctest.Provider) func(*app.Settings) {
	return func(s *app.Settings) {
		s.OIDCIssuers = ""
		for i, provider := range providers {
			s.OIDCIssuers += fmt.Sprintf("- {name: issuer-%d, url: %q, audience: %s}\n", i+1, provider.URL, oidctest.ClientID)
		}
	}
}

func saveRule(s *apptest.Server, selector string, issuers ...string) *apptest.Reply {
	return s.Do("PUT", "/binding-rules/r", object{"issuers": issuers, "selector": selector, "grants": []grant{ledgerViewer}})
}

// admitted gives the status with which each provider's user is answered.
func admitted(s *apptest.Server, providers ...*oidctest.Provider) (statuses []int) {
	for _, provider := range providers {
		statuses = append(statuses, whoami(s, provider.JWT(nil)).Status)
	}
	return statuses
}

// storeRule stores a rule as a release without issuers did.
func storeRule(t *testing.T, settings app.Settings, name, selector string, at time.Time) {
	db, err := settings.Open(t.Context(), slog.New(slog.DiscardHandler))
	check(t, err)
	defer db.Close()
	body := fmt.Appendf(nil, `{"selector":%q,"grants":[{"role":"viewer","fleetNamespace":"ledger"}]}`, selector)
	check(t, core.Commit(t.Context(), db, core.Resource{Kind: "binding-rule", Name: name, Body: body, CreatedAt: at, UpdatedAt: at}))
}

func TestARuleIsForTheMainIssuerUnlessItNamesOthers(t *testing.T) {
	staff, public := oidctest.Start(t), oidctest.Start(t)
	s := start(t, trusting(staff), further(public))
	same(t, apptest.Decode[access.BindingRule](saveRule(s, "true").Want(200)).Issuers, []string{staff.URL})
	same(t, admitted(s, staff, public), []int{200, 403})
	saveRule(s, "true", "issuer-1").Want(200)
	same(t, admitted(s, staff, public), []int{403, 200})
	saveRule(s, "true", "main", public.URL).Want(200)
	same(t, admitted(s, staff, public), []int{200, 200})

	saveRule(s, "true").Want(200)
	same(t, admitted(s, staff, public), []int{200, 200})
	saveRule(s, `claims.sub != ""`).Want(200)
	same(t, admitted(s, staff, public), []int{200, 403})

	saveRule(s, "true", "issuer-2").Refused(422, wire.CodeInvalid, "/issuers/0", "issuer-1")
	saveRule(s, fmt.Sprintf("claims.iss == %q", public.URL)).Refused(422, wire.CodeInvalid, "/issuers", public.URL)
}

func TestARuleDoesNotFollowANameToAnotherIssuer(t *testing.T) {
	first, second := oidctest.Start(t), oidctest.Start(t)
	s := start(t, further(first))
	saveRule(s, "true").Want(200)
	same(t, admitted(s, first), []int{200})
	further(second, first)(&s.Settings)
	s.Restart()
	same(t, admitted(s, first, second), []int{200, 403})
	saveRule(s, "1 == 1").Refused(422, wire.CodeInvalid, "no main issuer")
}

func TestARuleMayBeSavedBeforeItsIssuerIsConfigured(t *testing.T) {
	s, staff, public := start(t), oidctest.Start(t), oidctest.Start(t)
	saveRule(s, "true").Want(200)
	trusting(staff)(&s.Settings)
	further(public)(&s.Settings)
	s.Restart()
	same(t, admitted(s, staff, public), []int{200, 403})
}

func TestAnUpgradeNeitherWidensNorNarrowsStoredRules(t *testing.T) {
	testenv.Databases(t, func(t *testing.T, databaseURL string) {
		staff, jobs, public := oidctest.Start(t), oidctest.Start(t), oidctest.Start(t)
		settings, written := apptest.Settings(t, databaseURL, nil), time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)
		trusting(staff)(&settings)
		further(jobs)(&settings)
		storeRule(t, settings, "r", "true", written)

		var starts sync.WaitGroup
		for range map[bool]int{true: 1, false: 3}[databaseURL == ""] {
			starts.Go(func() {
				replica, err := app.Start(t.Context(), settings, slog.New(slog.DiscardHandler))
				if err == nil {
					err = replica.Close()
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		starts.Wait()
		// A replica of the old release may still write while the new ones start.
		storeRule(t, settings, "late", "true", written)
		further(jobs, public)(&settings)
		s := apptest.Start(t, settings)
		same(t, admitted(s, staff, jobs, public), []int{200, 200, 403})
		rule := apptest.Decode[registry.Entry[access.BindingRule]](s.Do("GET", "/binding-rules/r", nil).Want(200))
		same(t, []any{rule.Value.Issuers, rule.UpdatedAt}, []any{[]string{staff.URL, jobs.URL}, written})
		same(t, len(events(s.Client, "type=binding-rule.updated&name=r")), 1)
	})
}

func TestAStoredRuleThatHadNoIssuerGainsNone(t *testing.T) {
	settings, public := apptest.Settings(t, "", nil), oidctest.Start(t)
	storeRule(t, settings, "r", "true", time.Now())
	s := apptest.Start(t, settings)
	trusting(public)(&s.Settings)
	s.Restart()
	same(t, admitted(s, public), []int{403})
	same(t, strings.Contains(s.Log.String(), "is for no configured issuer"), true)
	saveRule(s, "true").Want(200)
	same(t, admitted(s, public), []int{200})
}

func TestAStoredRuleWithFourLoopsKeepsWorking(t *testing.T) {
	const loops = "[1].all(a, [1].all(b, [1].all(c, [1].all(d, true))))"
	settings, staff := apptest.Settings(t, "", nil), oidctest.Start(t)
	trusting(staff)(&settings)
	storeRule(t, settings, "r", loops, time.Now())
	s := apptest.Start(t, settings)
	same(t, admitted(s, staff), []int{200})
	saveRule(s, loops).Want(http.StatusOK)
	saveRule(s, loops+" && true").Refused(422, wire.CodeInvalid, "three loops")
}
