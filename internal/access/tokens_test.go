package access_test

import (
	"bytes"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

func listTokens(c apptest.Client) []wire.Token {
	c.T.Helper()
	return apptest.Decode[wire.List[wire.Token]](c.Do("GET", "/tokens", nil).Want(http.StatusOK)).Items
}

func TestATokenWorksUntilItIsRevokedAndItsSecretIsShownOnce(t *testing.T) {
	testenv.Databases(t, func(t *testing.T, url string) {
		s := apptest.Start(t, apptest.Settings(t, url, nil))
		token := newToken(s, "portal", "720h", ledgerEditor)
		if token.ExpiresAt.Sub(token.CreatedAt) != 720*time.Hour || token.CreatedBy != "admin" || !strings.Contains(token.Secret, token.ID) {
			t.Errorf("the new token is %+v", token)
		}
		same(t, selfOf(s, token.Secret), self{"portal", token.ID, []grant{ledgerEditor}})

		resources, err := s.App.Store.Resources(t.Context())
		check(t, err)
		traces := [][]byte{resources.Of("token")[0].Body, []byte(s.Log.String())}
		for _, path := range []string{"/tokens", "/tokens/" + token.ID, "/events"} {
			traces = append(traces, s.Do("GET", path, nil).Want(http.StatusOK).Body)
		}
		random := token.Secret[strings.LastIndex(token.Secret, "_")+1:]
		if all := bytes.Join(traces, nil); bytes.Contains(all, []byte(random)) {
			t.Errorf("the secret is in %s", all)
		}

		s.Do("DELETE", "/tokens/"+token.ID+"?dryRun=true", nil).Want(http.StatusOK)
		whoami(s, token.Secret).Want(http.StatusOK)
		s.Do("DELETE", "/tokens/"+token.ID, nil).Want(http.StatusNoContent)
		whoami(s, token.Secret).Refused(http.StatusUnauthorized, wire.CodeUnauthorized, "revoked")
		s.Do("DELETE", "/tokens/"+token.ID, nil).Refused(http.StatusNotFound, wire.CodeNotFound)
		s.Do("GET", "/tokens/"+token.ID, nil).Refused(http.StatusNotFound, wire.CodeNotFound)
	})
}

func TestOnlyTheWholeSecretAsABearerIsTaken(t *testing.T) {
	s := start(t)
	token, other := newToken(s, "a", "", ledgerViewer), newToken(s, "b", "", everything)
	for _, header := range []string{
		"", "Bearer", "Bearer ", token.Secret, "Basic " + token.Secret, "Bearer " + token.ID, "Bearer pdk_" + token.ID + "_",
		"Bearer " + token.Secret + "x", "Bearer " + token.Secret[:len(token.Secret)-1], "Bearer a.b.c", "Bearer ..",
		"Bearer " + strings.Replace(token.Secret, token.ID, other.ID, 1), "Bearer " + apptest.AdminToken[1:],
	} {
		reply := s.Do("GET", "/whoami", nil, "Authorization", header)
		if reply.Status != http.StatusUnauthorized || reply.Header.Get("WWW-Authenticate") == "" {
			t.Errorf("%q answered %d with %v", header, reply.Status, reply.Header)
		}
	}
	s.Do("GET", "/whoami", nil, "Authorization", "bearer  "+token.Secret).Want(http.StatusOK)
}

func TestAFaultyTokenRequestNamesEveryFault(t *testing.T) {
	s := start(t)
	s.Do("POST", "/tokens", "name: 'oidc:ops@example.com'\nttl: 30d\ngrants:\n- {role: owner, fleetNamespace: Ledger}\n- {role: admin, fleetNamespace: ledger}\n- {role: viewer}").
		Refused(http.StatusUnprocessableEntity, wire.CodeInvalid,
			"/name", "/ttl", "720h", "/grants/0/role", "/grants/0/fleetNamespace", "/grants/1/fleetNamespace", "/grants/2/fleetNamespace")
	s.Do("POST", "/tokens", object{"name": "ci", "ttl": "0s"}).Refused(http.StatusUnprocessableEntity, wire.CodeInvalid, "/grants", "/ttl")
	for _, name := range []string{"", "admin", "Admin", "admin ", "\u0430dmin", "reconciler", "paddock", "receiver:github", "a\nb", strings.Repeat("a", 64)} {
		s.Do("POST", "/tokens", wire.TokenRequest{Name: name, Grants: []grant{ledgerViewer}}).Refused(http.StatusUnprocessableEntity, wire.CodeInvalid, "/name")
	}
	dry := apptest.Decode[wire.Token](s.Do("POST", "/tokens?dryRun=true", wire.TokenRequest{Name: "ci", Grants: []grant{ledgerViewer}}).Want(http.StatusOK))
	if dry.Secret != "" || len(listTokens(s.Client)) > 0 || len(events(s.Client, "")) > 0 {
		t.Errorf("something was stored, or the dry run gave a secret: %+v", dry)
	}
}

func TestAnExpiredTokenIsRefusedThenListedThenPruned(t *testing.T) {
	s := start(t)
	brief, lasting := newToken(s, "brief", "1ms", ledgerViewer), newToken(s, "lasting", "", ledgerViewer)
	testenv.Eventually(t, "the token to expire", func() bool { return listTokens(s.Client)[0].Expired })
	whoami(s, brief.Secret).Refused(http.StatusUnauthorized, wire.CodeUnauthorized, "expired")

	check(t, s.App.Access.Prune(t.Context(), time.Now().AddDate(0, 0, 29)))
	same(t, len(listTokens(s.Client)), 2)
	check(t, s.App.Access.Prune(t.Context(), time.Now().AddDate(0, 0, 31)))
	if left := listTokens(s.Client); len(left) != 1 || left[0].ID != lasting.ID {
		t.Errorf("left are %+v", left)
	}
	same(t, len(events(s.Client, "type=token.deleted&name=brief&actor=paddock")), 1)
}

func TestLastUseIsSavedOnceAMinuteAndLeavesTheSnapshotAlone(t *testing.T) {
	testenv.Databases(t, func(t *testing.T, url string) {
		s := apptest.Start(t, apptest.Settings(t, url, nil))
		token := newToken(s, "ci", "", ledgerViewer)
		s.Restart() // so that no task of the first start is still reading the snapshot from before the token
		before, err := s.App.Store.Resources(t.Context())
		check(t, err)
		if used := listTokens(s.Client)[0].LastUsedAt; used != nil {
			t.Fatalf("an unused token was used at %v", used)
		}
		whoami(s, token.Secret).Want(http.StatusOK)
		first := *listTokens(s.Client)[0].LastUsedAt
		saved := func() map[string]time.Time {
			uses, err := s.App.Store.TokenUses(t.Context())
			check(t, err)
			return uses
		}
		testenv.Eventually(t, "the use to be saved", func() bool { return saved()[token.ID].Equal(first) && time.Since(first) > 2*time.Millisecond })
		whoami(s, token.Secret).Want(http.StatusOK)
		if after, err := s.App.Store.Resources(t.Context()); err != nil || after != before {
			t.Errorf("using a token changed the snapshot (%v)", err)
		}

		s.Restart()
		if used := listTokens(s.Client)[0].LastUsedAt; used == nil || !used.Equal(first) && used.Sub(first) < time.Minute {
			t.Errorf("the last use is %v, and the first was %v", used, first)
		}
		for _, want := range []int{1, 0} {
			check(t, s.App.Access.Prune(t.Context(), time.Now()))
			same(t, len(saved()), want)
			s.Do("DELETE", "/tokens/"+token.ID, nil)
		}
	})
}

func TestRevocationHoldsAtOnceOnAnotherReplica(t *testing.T) {
	settings := apptest.Settings(t, testenv.PostgresURL(t), nil)
	one, two := apptest.Start(t, settings), apptest.Start(t, settings)
	for range 10 {
		token, b := newToken(one, "ci", "", ledgerViewer), browser{}
		whoami(two, token.Secret).Want(http.StatusOK)
		check(t, b.signIn(one, token.Secret))
		b.wantCaller(two, "ci", ledgerViewer)
		one.Do("DELETE", "/tokens/"+token.ID, nil).Want(http.StatusNoContent)
		whoami(two, token.Secret).Want(http.StatusUnauthorized)
		b.wantSignedOut(two)
		one, two = two, one
	}
}

func TestOfReplicasStartingAtOnceOneGeneratesTheAdminToken(t *testing.T) {
	settings := apptest.Settings(t, testenv.PostgresURL(t), nil)
	settings.AdminToken = ""
	replicas := make([]*app.App, 4)
	var starting sync.WaitGroup
	for i := range replicas {
		starting.Go(func() {
			replica, err := app.Start(t.Context(), settings, slog.New(slog.DiscardHandler))
			if err != nil {
				t.Error(err)
				return
			}
			replicas[i] = replica
			t.Cleanup(func() { check(t, replica.Close()) })
		})
	}
	if starting.Wait(); t.Failed() {
		return
	}
	shown := slices.DeleteFunc(slices.Clone(replicas), func(replica *app.App) bool { return replica.NewAdminToken == "" })
	if len(shown) != 1 {
		t.Fatalf("%d replicas generated a token", len(shown))
	}
	for _, replica := range replicas {
		same(t, len(listTokens(apptest.Client{T: t, URL: replica.URL, Token: shown[0].NewAdminToken})), 1)
	}
}

func TestAnAdminTokenIsGeneratedAtTheVeryFirstStartOnly(t *testing.T) {
	s := start(t, func(s *app.Settings) { s.AdminToken = "" })
	generated := s.App.NewAdminToken
	s.Restart()
	me := selfOf(s, generated)
	same(t, me, self{"admin", me.ID, []grant{everything}})
	same(t, s.App.NewAdminToken, "")
	s.As(generated).Do("DELETE", "/tokens/"+me.ID, nil).Want(http.StatusNoContent)
	s.Restart()
	same(t, s.App.NewAdminToken, "")
	if strings.Contains(s.Log.String(), generated) {
		t.Error("the token is in the log")
	}

	s = start(t)
	same(t, s.App.NewAdminToken, "")
	s.Settings.AdminToken = ""
	s.Restart()
	same(t, s.App.NewAdminToken, "")
	whoami(s, apptest.AdminToken).Want(http.StatusUnauthorized)
}

func TestAnAdminTokenMayComeFromAFileAndLookLikeAJWT(t *testing.T) {
	const token = "k3Vq9xLm.Zr7Tb2Wc.Hy5Nd8Fs"
	file := filepath.Join(t.TempDir(), "token")
	check(t, os.WriteFile(file, []byte("\uFEFF"+token+"\r\n"), 0o600))
	s := start(t, func(s *app.Settings) { s.AdminToken, s.AdminTokenFile = "", file })
	same(t, selfOf(s, token), self{"admin", "admin", []grant{everything}})
}
