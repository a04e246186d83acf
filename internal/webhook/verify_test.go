package webhook_test

import (
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/webhook"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

func TestOnlyAFreshCallWithTheSecretIsAccepted(t *testing.T) {
	s := start(t)
	body, now := encode(ec2("web")), time.Now()
	unknown := hook{s.Client, "unknown", webhook.Standard}.call(body).Refused(401, wire.CodeUnauthorized)
	for i, scheme := range allSchemes {
		h := newHook(s.Client, string(scheme), receiver(scheme, webhook.Create))
		refused := []*apptest.Reply{
			h.post(body),
			h.post(body, "Authorization", "Bearer "+apptest.AdminToken),
			h.post(body, signed(scheme, newSecret, "1", now, body)...),
			h.post(body, signed(scheme, "", "1", now, body)...),
			h.post(body, signed(allSchemes[(i+1)%len(allSchemes)], secret, "1", now, body)...),
		}
		if scheme != webhook.GitLab {
			refused = append(refused, h.post(body+" ", signed(scheme, secret, "1", now, body)...))
		}
		if scheme == webhook.Standard || scheme == webhook.Port {
			refused = append(refused,
				h.post(body, signed(scheme, secret, "1", now.Add(-10*time.Minute), body)...),
				h.post(body, signed(scheme, secret, "1", now.Add(10*time.Minute), body)...))
		}
		for _, reply := range refused {
			problem := reply.Refused(401, wire.CodeUnauthorized)
			problem.RequestID = unknown.RequestID
			equal(t, string(scheme)+"'s refusal", problem, unknown)
		}
		equal(t, "the number of configs", len(configs(s.Client, "")), i)
		equal(t, "the result", answer(h.call(body), 201).Result, webhook.Accepted)
	}
}

func TestAReceiverTakesBothSecretsWhileOneIsRotated(t *testing.T) {
	s := start(t)
	for _, scheme := range allSchemes {
		h := newHook(s.Client, string(scheme), receiver(scheme, webhook.Create))
		status := func(secret string) int {
			const ping = `{"type": "ping"}`
			return h.post(ping, signed(scheme, secret, "1", time.Now(), ping)...).Status
		}
		rotating := receiver(scheme, webhook.Create, "secret", newSecret+"\n", "previousSecret", "(secret)")
		for range 2 {
			newHook(s.Client, h.name, rotating)
			equal(t, "the answers to the old and new secrets", []int{status(secret), status(newSecret)}, []int{200, 200})
		}
		newHook(s.Client, h.name, receiver(scheme, webhook.Create, "secret", "(secret)"))
		equal(t, "the answers after rotation", []int{status(secret), status(newSecret)}, []int{401, 200})
	}
}

func TestARepeatHasItsEffectOnce(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, s *apptest.Server) {
		body := encode(object{"runId": "r_1", "request": ec2("web")})
		for i, scheme := range allSchemes {
			h := newHook(s.Client, string(scheme), receiver(scheme, webhook.Create, "mapping", "body.request"))
			first := answer(h.post(body, signed(scheme, secret, "1", time.Now().Add(-time.Minute), body)...), 201)
			s.Restart()
			// Only Standard Webhooks signs the id, so in the others a new one must make no difference.
			id := map[bool]string{true: "1", false: "2"}[scheme == webhook.Standard]
			h = newHook(s.Client, h.name, receiver(scheme, webhook.Create, "mapping", "body.request", "secret", newSecret))
			again := answer(h.post(body, signed(scheme, newSecret, id, time.Now(), body)...), 201)
			equal(t, "the repeat's config", again.Items[0].ID, first.Items[0].ID)
			equal(t, "the repeat's result", again.Result, webhook.Repeated)
			equal(t, "the number of configs", len(configs(s.Client, "")), i+1)
		}
	})
}

func TestRepeatsAtTwoReplicasAtOnceMakeOneConfig(t *testing.T) {
	t.Parallel()
	shared := settings(t, testenv.PostgresURL(t), nil)
	replicas := []*apptest.Server{apptest.Start(t, shared), apptest.Start(t, shared)}
	newHook(replicas[0].Client, "hook", receiver(webhook.GitHub, webhook.Create))
	statuses := make([]int, 16)
	var calls sync.WaitGroup
	for i := range statuses {
		calls.Go(func() { statuses[i] = hook{replicas[i%2].Client, "hook", webhook.GitHub}.call(ec2("web")).Status })
	}
	calls.Wait()
	for _, status := range statuses {
		equal(t, "a call's status", status, 201)
	}
	equal(t, "the number of configs", len(configs(replicas[1].Client, "")), 1)
}

func TestASignedIdTellsDeliveriesApart(t *testing.T) {
	s := start(t)
	h := newHook(s.Client, "hook", receiver(webhook.Standard, webhook.Create))
	send := func(id string, request object) *apptest.Reply {
		return h.post(encode(request), signed(h.scheme, secret, id, time.Now(), encode(request))...)
	}
	send("1", with(ec2("web"), "generateName", nil)).Refused(422, wire.CodeInvalid, "generateName")
	send("1", ec2("web")).Want(201)
	send("2", ec2("web")).Want(201)
	send("2", ec2("other")).Refused(422, wire.CodeKeyReused, "webhook-id")
	equal(t, "the number of configs", len(configs(s.Client, "")), 2)
}

func TestGitHubsOwnPayloadsAreFilteredAndMapped(t *testing.T) {
	s := start(t)
	config := store(s.Client, ec2("web", "image", "ubuntu"))
	h := newHook(s.Client, "releases", receiver(webhook.GitHub, webhook.Patch, "labelSelector", "image",
		"filter", `headers["x-github-event"] == "release" && body.action == "published"`,
		"mapping", `{"amazonec2Config": {"ami": body.release.name}}`))
	release := func(action, ami string) string {
		return encode(object{"action": action, "release": object{"name": ami}})
	}

	for event, body := range map[string]string{"ping": `{"zen": "Keep it simple.", "hook_id": 1}`, "push": `{"ref": "main"}`, "release": release("edited", "ami-9")} {
		equal(t, "the result of "+event, answer(h.call(body, "X-GitHub-Event", event), 200).Result, webhook.Ignored)
	}
	if ignored := answer(h.call(`{}`, "X-GitHub-Event", "release"), 200); !strings.Contains(ignored.Detail, `"action" is missing`) {
		t.Fatalf("the answer does not say why the filter failed: %s", ignored.Detail)
	}
	h.call(`{"action": "published"}`, "X-GitHub-Event", "release").Refused(422, wire.CodeInvalid, "mapping", `"release" is missing`)
	h.call(`{"action": `, "X-GitHub-Event", "release").Refused(400, wire.CodeUnreadable)
	equal(t, "the generation", s.Get(config).Generation, 1)

	h.call(release("published", "ami-2"), "X-GitHub-Event", "release").Want(200)
	equal(t, "the image", s.Get(config).Fields["ami"].String(), "ami-2")
	h.call("payload="+url.QueryEscape(release("published", "ami-3")), "X-GitHub-Event", "release", "Content-Type", "application/x-www-form-urlencoded").Want(200)
	equal(t, "the image after a form", s.Get(config).Fields["ami"].String(), "ami-3")
}

func TestAMappingCannotReadTheSendersToken(t *testing.T) {
	s := start(t)
	config := store(s.Client, ec2("web", "image", "ubuntu"))
	h := newHook(s.Client, "hook", receiver(webhook.GitLab, webhook.Patch, "labelSelector", "image", "mapping", `{"annotations": headers}`))
	h.call(`{}`, "X-Gitlab-Event", "Push Hook").Want(200)
	equal(t, "an ordinary header", s.Get(config).Annotations["x-gitlab-event"], "Push Hook")
	lacks(t, "the config", encode(s.Get(config)), secret)
}

func TestACallIsBoundedAndTakesNoDryRun(t *testing.T) {
	s := start(t)
	h := newHook(s.Client, "hook", receiver(webhook.Standard, webhook.Create))
	h.post(strings.Repeat(" ", 2<<20+1)).Refused(413, wire.CodeTooLarge, "2 MiB")
	hook{s.Client, "hook?dryRun=true", h.scheme}.call(ec2("web")).Refused(400, wire.CodeUnreadable, "dryRun")
	equal(t, "the number of configs", len(configs(s.Client, "")), 0)
}

func TestAReceiverHasARateLimitThatStrangersCannotSpend(t *testing.T) {
	s := start(t)
	newHook(s.Client, "hook", receiver(webhook.Standard, webhook.Create))
	s.Settings.RateLimit = 1
	s.Restart()
	h := hook{s.Client, "hook", webhook.Standard}
	for range 5 {
		h.post(`{}`).Want(401)
	}
	h.call(`{"type": "ping"}`).Want(200)
	testenv.Eventually(t, "the limit", func() bool { return h.call(`{"type": "ping"}`).Status == 429 })
}
