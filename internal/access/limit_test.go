package access_test

import (
	"net/http"
	"strconv"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/app"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

// exhaust calls until it is answered 429, with a Retry-After.
func exhaust(s *apptest.Server, token string) {
	s.T.Helper()
	var reply *apptest.Reply
	testenv.Eventually(s.T, "a 429", func() bool {
		reply = whoami(s, token)
		return reply.Status == http.StatusTooManyRequests
	})
	reply.Refused(http.StatusTooManyRequests, wire.CodeRateLimited)
	if seconds, err := strconv.Atoi(reply.Header.Get("Retry-After")); err != nil || seconds < 1 || seconds > 60 {
		s.T.Errorf("Retry-After is %q", reply.Header.Get("Retry-After"))
	}
}

func TestEachCallerHasItsOwnRateLimit(t *testing.T) {
	s, provider := startOpen(t)
	busy, namesake := newToken(s, "ci", "", ledgerViewer), newToken(s, "ci", "", ledgerViewer)
	s.Settings.RateLimit = 1
	s.Restart()
	for _, token := range []string{busy.Secret, namesake.Secret, apptest.AdminToken, provider.JWT(nil), provider.JWT(claims{"sub": "user-2"})} {
		whoami(s, token).Want(http.StatusOK)
		exhaust(s, token)
	}
	testenv.Eventually(t, "the limit to lift", func() bool { return whoami(s, busy.Secret).Status == http.StatusOK })
}

func TestFailedSignInsAreLimitedAndValidOnesGoOn(t *testing.T) {
	s := start(t, func(s *app.Settings) { s.FailedSignInLimit = 2 })
	token := newToken(s, "ci", "", ledgerViewer)
	whoami(s, "wrong").Want(http.StatusUnauthorized)
	exhaust(s, "wrong")
	whoami(s, token.Secret).Want(http.StatusOK)
	whoami(s, "").Want(http.StatusUnauthorized)

	// A browser has an address of its own here.
	wantCode(t, browser{}.signIn(s, "wrong"), wire.CodeUnauthorized)
	testenv.Eventually(t, "a limit on the form", func() bool {
		return core.AsError(browser{}.signIn(s, "wrong")).Code == wire.CodeRateLimited
	})
	check(t, browser{}.signIn(s, token.Secret))
}
