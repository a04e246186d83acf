package webhook_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/webhook"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

const imageA, imageB = "ami-0aaaaaaaaaaaaaaa1", "ami-0bbbbbbbbbbbbbbb2"

func TestPortsSignedTimeTellsEqualBodiesApart(t *testing.T) {
	s := start(t)
	config := store(s.Client, ec2("web", "image", "ubuntu"))
	h := newHook(s.Client, "images", receiver(webhook.Port, webhook.Patch, "labelSelector", "image"))
	began := time.Now()
	announce := func(ami string, second time.Duration) webhook.Result {
		body := encode(amiPatch(ami))
		return answer(h.post(body, signed(h.scheme, secret, "", began.Add(second*time.Second), body)...), 200).Result
	}
	equal(t, "the results of A, B, A and a replay of B",
		[]webhook.Result{announce(imageA, 0), announce(imageB, 1), announce(imageA, 2), announce(imageB, 1)},
		[]webhook.Result{webhook.Accepted, webhook.Accepted, webhook.Accepted, webhook.Repeated})
	equal(t, "the image", s.Get(config).Fields["ami"].String(), imageA)
}

func TestAnOldBodyIsKnownForARepeatLongAfterItsAnswerIsGone(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *apptest.Server) {
		var days atomic.Int64
		s.Settings.Clock = func() time.Time { return time.Now().AddDate(0, 0, int(days.Load())) }
		s.Restart()
		config := store(s.Client, ec2("web", "image", "ubuntu"))
		h := newHook(s.Client, "images", receiver(webhook.GitHub, webhook.Patch, "labelSelector", "image"))
		h.call(amiPatch(imageA)).Want(200)
		h.call(amiPatch(imageB)).Want(200)
		refused := object{"name": config.Name, "labels": object{"tier": "gold"}}
		s.Do("PUT", "/policies/no", object{"expression": "false"}).Want(200)
		h.call(refused).Want(422)
		s.Do("DELETE", "/policies/no", nil).Want(204)

		for _, c := range []struct{ days, items int }{{29, 1}, {31, 0}, {5 * 365, 0}} {
			days.Store(int64(c.days))
			check(t, s.App.Store.Prune(t.Context(), s.App.Store.Now(), 0))
			replay := answer(h.call(amiPatch(imageA)), 200)
			equal(t, "the replay's answer", []any{replay.Result, len(replay.Items)}, []any{webhook.Repeated, c.items})
			equal(t, "the image", s.Get(config).Fields["ami"].String(), imageB)
		}
		equal(t, "the result of what was once refused", answer(h.call(refused), 200).Result, webhook.Accepted)
	})
}

func TestBadSignaturesAreThrottledAndGoodOnesStillTaken(t *testing.T) {
	s := start(t)
	s.Settings.FailedSignInLimit = 2
	s.Restart()
	h := newHook(s.Client, "hook", receiver(webhook.GitLab, webhook.Create))
	for _, target := range []hook{h, {s.Client, "absent", h.scheme}} {
		target.post(`{}`, "X-Gitlab-Token", "wrong").Want(401)
		target.post(`{}`, "X-Gitlab-Token", "wrong").Want(401)
		testenv.Eventually(t, "the limit", func() bool {
			reply := target.post(`{}`, "X-Gitlab-Token", "wrong")
			return reply.Status == 429 && reply.Header.Get("Retry-After") != ""
		})
	}
	h.call(`{"type": "ping"}`).Want(200)
}

func TestASecretThatIsAPatternIsRefused(t *testing.T) {
	s := start(t)
	s.Do("PUT", "/receivers/r", receiver(webhook.GitLab, webhook.Create, "secret", "passwordpassword")).Refused(422, wire.CodeInvalid, "/secret", "guessed")
	zeros := "whsec_" + strings.Repeat("A", 32)
	s.Do("PUT", "/receivers/r", receiver(webhook.Standard, webhook.Create, "previousSecret", zeros)).Refused(422, wire.CodeInvalid, "/previousSecret", "guessed")
}
