package client_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
)

func (w *world) stored() int {
	return len(must(w.Configs(wire.Filter{}).Take(w.t.Context(), "", 0))(w.t).Items)
}

func TestOneConnectionServesReadsWritesAndRefusals(t *testing.T) {
	w := start(t)
	for range 5 {
		id := w.create("web").ConfigID()
		must(w.Config(t.Context(), id))(t)
		must(w.Sync(t.Context(), id, plainly))(t)
		_, err := w.MergePatch(t.Context(), id, client.Raw("nonsense: 1"), plainly)
		_ = failsWith[*client.Error](t, err)
	}
	equal(t, "the number of connections", w.connections.Load(), 1)
}

func TestConcurrentCallersKeepTheirConnections(t *testing.T) {
	const callers = 10
	w := start(t)
	for range 3 {
		var arrived, done sync.WaitGroup
		arrived.Add(callers)
		together := make([]mishap, callers)
		for i := range together {
			together[i] = func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				arrived.Done()
				arrived.Wait()
				server.ServeHTTP(w, r)
			}
		}
		w.next(together...)
		for range callers {
			done.Go(func() {
				if _, err := w.Whoami(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		done.Wait()
	}
	equal(t, "the number of connections", w.connections.Load(), callers)
}

func TestARetriedWriteIsStoredOnce(t *testing.T) {
	w := start(t)
	var retries []client.Retry
	paddock := w.another(client.WithRetryHook(func(retry client.Retry) { retries = append(retries, retry) }))
	w.next(answer(429, `{"code": "rate-limited"}`, "Retry-After", "1"), loseReply, answer(502, "Bad Gateway"))
	equal(t, "the action", must(paddock.CreateConfig(t.Context(), droplet("web"), plainly))(t).Plan.Action, wire.ActionCreate)
	equal(t, "the tries", len(w.requests()), 4)
	equal(t, "the pause that the server asked for", retries[0].Pause, time.Second)
	equal(t, "the stored configs", w.stored(), 1)
}

func TestALostReplyIsAnUnknownOutcomeThatItsKeyResolves(t *testing.T) {
	w := start(t)
	paddock := w.another(client.WithRetries(0))
	must(paddock.Whoami(t.Context()))(t) // on a kept connection, net/http is apt to repeat a write by itself
	w.next(loseReply)
	_, err := paddock.CreateConfig(t.Context(), droplet("web"), plainly)
	unknown := failsWith[*client.UnknownOutcomeError](t, err)
	_ = failsWith[*client.ConnectionError](t, err)
	must(paddock.CreateConfig(t.Context(), droplet("web"), client.WriteOptions{IdempotencyKey: unknown.IdempotencyKey}))(t)
	equal(t, "the stored configs", w.stored(), 1)
}

func TestWhichFailuresLeaveTheOutcomeUnknown(t *testing.T) {
	w := start(t)
	busy, refused := answer(503, `{"code": "unavailable"}`), answer(422, `{"code": "invalid"}`)
	unsure := answer(503, `{"code": "unavailable", "errors": [{"code": "outcome-unknown"}]}`)
	for name, c := range map[string]struct {
		mishaps []mishap
		dryRun  bool
		unknown bool
	}{
		"a busy server has stored nothing":     {mishaps: []mishap{busy, busy}},
		"unless it failed while committing":    {mishaps: []mishap{unsure, busy}, unknown: true},
		"or an earlier reply was lost":         {mishaps: []mishap{loseReply, busy}, unknown: true},
		"a revoked token settles nothing":      {mishaps: []mishap{loseReply, answer(401, `{"code": "unauthorized"}`)}, unknown: true},
		"a verdict on the write does":          {mishaps: []mishap{answer(504, ""), refused}},
		"a proxy's error may follow the write": {mishaps: []mishap{answer(500, "oops")}, unknown: true},
		"so may a success without a plan":      {mishaps: []mishap{answer(201, "{}")}, unknown: true},
		"a sign-in page comes before it":       {mishaps: []mishap{answer(200, "<html>", "Content-Type", "text/html")}},
		"a dry run stores nothing":             {mishaps: []mishap{loseReply, loseReply}, dryRun: true},
		"a long Retry-After is not waited for": {mishaps: []mishap{answer(429, `{"code": "rate-limited"}`, "Retry-After", "3600")}},
	} {
		w.next(c.mishaps...)
		_, err := w.another(client.WithRetries(1)).CreateConfig(t.Context(), droplet("web"), client.WriteOptions{DryRun: c.dryRun})
		if _, unknown := errors.AsType[*client.UnknownOutcomeError](err); err == nil || unknown != c.unknown || len(w.requests()) != len(c.mishaps) {
			t.Errorf("%s: after %d tries the error is %#v", name, len(w.requests()), err)
		}
	}
}

func TestAWriteThatIsCancelledOnItsWayHasAnUnknownOutcome(t *testing.T) {
	w := start(t)
	ctx, cancel := context.WithCancel(t.Context())
	w.next(func(_ http.ResponseWriter, r *http.Request, server http.Handler) {
		server.ServeHTTP(httptest.NewRecorder(), r)
		cancel()
		<-r.Context().Done()
	})
	_, err := w.CreateConfig(ctx, droplet("web"), plainly)
	_ = failsWith[*client.UnknownOutcomeError](t, err)
	equal(t, "whether it is the context's error", errors.Is(err, context.Canceled), true)
}

func TestAServerThatIsDownHasStoredNothing(t *testing.T) {
	w := start(t)
	w.front.Close()
	_, err := w.another(client.WithRetries(1)).CreateConfig(t.Context(), droplet("web"), plainly)
	_ = failsWith[*client.ConnectionError](t, err)
	_, unknown := errors.AsType[*client.UnknownOutcomeError](err)
	equal(t, "unknown and temporary", []bool{unknown, client.Temporary(err)}, []bool{false, true})
}

func TestATokenIsNeverMadeTwiceAndALostRevocationHasHappened(t *testing.T) {
	w := start(t)
	must(w.Whoami(t.Context()))(t)
	w.next(loseReply)
	_, err := w.CreateToken(t.Context(), wire.TokenRequest{Name: "ci", Grants: editor}, client.AdminOptions{})
	equal(t, "the key", failsWith[*client.UnknownOutcomeError](t, err).IdempotencyKey, "")
	tokens := must(w.Tokens(t.Context()))(t)
	equal(t, "the number of tokens", len(tokens), 1)
	w.next(loseReply)
	succeeds(t, w.RevokeToken(t.Context(), tokens[0].ID, client.AdminOptions{}))
}

func TestARedirectIsNotFollowedAndItsQueryIsNotShown(t *testing.T) {
	w := start(t)
	w.next(answer(302, "", "Location", "/login?code=hunter2"))
	_, err := w.Whoami(t.Context())
	equal(t, "the location", failsWith[*client.ReplyError](t, err).Location, "/login")
	equal(t, "the requests", len(w.requests()), 1)
}

func TestWhatCannotBeSentIsRefusedAtOnce(t *testing.T) {
	w := start(t)
	for _, name := range []string{"", ".", "..", "../tokens", "a/b"} {
		_, err := w.DeleteConfig(t.Context(), wire.ID{Namespace: "team-a", Name: name}, plainly)
		_ = failsWith[*client.NameError](t, err)
		_ = failsWith[*client.NameError](t, w.Policies().Delete(t.Context(), name, client.AdminOptions{}))
	}
	if _, err := w.CreateConfig(t.Context(), wire.ConfigRequest{Fields: droplet("web").Fields}, plainly); err == nil || !strings.Contains(err.Error(), "Block") {
		t.Errorf("fields without a block gave %v", err)
	}
	equal(t, "the requests", len(w.requests()), 0)
	for _, address := range []string{"", "paddock.example.com", "ftp://host", "https://user:password@host", "https://host?a=b"} {
		_, err := client.New(address, "token")
		equal(t, "the error of "+address, err, client.ErrInvalidURL)
	}
	_, err := client.New(w.front.URL, "Bearer token")
	equal(t, "the error of two words", err, client.ErrInvalidToken)
}
