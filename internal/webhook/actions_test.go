package webhook_test

import (
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/webhook"
	"github.com/paddock/paddock/test/apptest"
)

func amiPatch(ami string) object { return object{"amazonec2Config": object{"ami": ami}} }

func reached(got webhook.Answer) []string {
	ids := []string{}
	for _, item := range got.Items {
		ids = append(ids, item.ID)
	}
	return ids
}

func TestANewImageChangesUnusedConfigsAndLeavesThoseInUse(t *testing.T) {
	s, rancher := startWithRancher(t)
	all := storeMany(s.Client, 200, "?wait=60s", ec2("pool", "image", "ubuntu"))
	bystander := s.Create(ec2("bystander", "image", "debian"))
	used := []*wire.MachineConfig{s.Use(rancher, all[0], "prod", 12), s.Use(rancher, all[1], "staging", 3)}
	liveAMI := func(config *wire.MachineConfig) any {
		live, err := rancher.Get(config.Kind, config.FleetNamespace, config.Name)
		check(t, err)
		return live["ami"]
	}
	announce := func(ami string, pairs ...any) webhook.Answer {
		h := newHook(s.Client, "images", with(receiver(webhook.Standard, webhook.Patch, "labelSelector", "image=ubuntu"), pairs...))
		h.name += "?wait=60s"
		return answer(h.call(amiPatch(ami)), 200)
	}
	elsewhere := append(grants(wire.RoleEditor), wire.Grant{Role: wire.RoleOperator, FleetNamespace: "team-a"})

	for ami, setting := range map[string][]any{
		"ami-2": nil, "ami-3": {"grants", grants(wire.RoleOperator)}, "ami-4": {"grants", elsewhere, "allowRollout", true},
	} {
		got := announce(ami, setting...)
		equal(t, "the summary", got.Detail, "198 changed, 0 needed no change, 2 left.")
		equal(t, "what was left", []string{got.Left[0].ID, got.Left[1].ID}, []string{used[0].ID, used[1].ID})
		if setting == nil {
			equal(t, "why", got.Left[0].Code, wire.CodeRolloutRequired)
			equal(t, "the machines at stake", got.Left[0].Plan.Machines, 12)
		}
		equal(t, "Rancher's images", []any{liveAMI(all[199]), liveAMI(used[0]), liveAMI(used[1])}, []any{ami, "ami-1", "ami-1"})
		equal(t, "the generation of one in use", s.Get(used[0]).Generation, 1)
	}

	got := announce("ami-5", "grants", grants(wire.RoleOperator), "allowRollout", true)
	equal(t, "the summary with consent", got.Detail, "200 changed, 0 needed no change, 0 left.")
	equal(t, "Rancher's images with consent", []any{liveAMI(used[0]), liveAMI(bystander)}, []any{"ami-5", "ami-1"})
	event := apptest.Decode[wire.List[wire.Event]](s.Do("GET", "/events?type=machineconfig.updated&name="+used[0].Name, nil)).Items[0]
	equal(t, "who consented", []string{event.Actor.Name, event.Entrance, event.Consented[0].Cluster}, []string{"receiver:images", "webhook", "prod"})
}

func TestACallCanNarrowItsReceiversSelectorButNotWidenIt(t *testing.T) {
	s := start(t)
	a := store(s.Client, ec2("a", "image", "ubuntu", "team", "a"))
	b := store(s.Client, ec2("b", "image", "ubuntu", "team", "b"))
	outsider := store(s.Client, ec2("c", "team", "a"))
	foreign := store(s.Client, with(ec2("d", "image", "ubuntu"), "fleetNamespace", "team-a"))
	h := newHook(s.Client, "hook", receiver(webhook.Standard, webhook.Patch, "labelSelector", "image=ubuntu"))
	call := func(pairs ...any) *apptest.Reply { return h.call(with(amiPatch("ami-2"), pairs...)) }

	equal(t, "the narrowed call", reached(answer(call("labelSelector", "team=a"), 200)), []string{a.ID})
	equal(t, "the contrary call", reached(answer(call("labelSelector", "!image"), 200)), []string{})
	equal(t, "the named call", reached(answer(call("name", b.Name), 200)), []string{b.ID})
	equal(t, "the plain call", reached(answer(call(), 200)), []string{a.ID, b.ID})
	call("name", outsider.Name).Refused(404, wire.CodeNotFound)
	call("name", foreign.Name, "fleetNamespace", "team-a").Refused(404, wire.CodeNotFound)
	call("fleetNamespace", "team-a").Refused(403, wire.CodeForbidden)
	call("labelSelector", "team in (a").Refused(422, wire.CodeInvalid, "/labelSelector")
	equal(t, "the others' generations", []int64{s.Get(outsider).Generation, s.Get(foreign).Generation}, []int64{1, 1})
}

func TestAPatchOrDeleteNeverMatchesEverythingByAccident(t *testing.T) {
	s := start(t)
	config := store(s.Client, ec2("web", "env", "test"))
	for action, base := range map[webhook.Action]object{webhook.Patch: amiPatch("ami-2"), webhook.Delete: {}} {
		open := newHook(s.Client, "open", receiver(webhook.Standard, action))
		for _, pairs := range [][]any{nil, {"fleetNamespace", wire.DefaultNamespace}, {"labelSelector", "env!=prod"}, {"labelSelector", ","}} {
			open.call(with(base, pairs...)).Refused(422, wire.CodeInvalid, "/labelSelector")
		}
		bound := newHook(s.Client, "bound", receiver(webhook.Standard, action, "labelSelector", "env=test"))
		for _, key := range []string{"name", "labelSelector", "fleetNamespace", "selector"} {
			for _, blank := range []any{"", " ", nil, []string{}} {
				bound.call(with(base, key, blank)).Refused(422, wire.CodeInvalid, "/"+key)
			}
		}
		bound.call(`[]`).Refused(422, wire.CodeInvalid)
		bound.call(``).Refused(400, wire.CodeUnreadable)
	}
	after := s.Get(config)
	equal(t, "the config", []any{after.Generation, after.Status.State}, []any{int64(1), wire.StatePending})
}

func TestADeleteLeavesWhatIsInUseAndMayBeRepeated(t *testing.T) {
	s, rancher := startWithRancher(t)
	named, other := s.Create(ec2("a", "env", "preview")), s.Create(ec2("b", "env", "preview"))
	used := s.Use(rancher, s.Create(ec2("c", "env", "preview")), "prod", 1)
	h := newHook(s.Client, "hook", receiver(webhook.GitHub, webhook.Delete, "labelSelector", "env=preview"))
	h.name += "?wait=60s"

	h.call(object{"name": used.Name}).Refused(409, wire.CodeInUse)
	for range 2 {
		equal(t, "the named delete", reached(answer(h.call(object{"name": named.Name}), 202)), []string{named.ID})
		s.Do("GET", apptest.Path(named), nil).Want(404)
	}
	got := answer(h.call(object{}), 202)
	equal(t, "the delete by selector", []any{reached(got), got.Left[0].ID, got.Left[0].Code}, []any{[]string{other.ID}, used.ID, wire.CodeInUse})
	equal(t, "what remains", len(configs(s.Client, "")), 1)
}

func TestAnApplyTakesAFileOrAMappedList(t *testing.T) {
	s := start(t)
	file := newHook(s.Client, "file", receiver(webhook.Standard, webhook.Apply))
	got := answer(file.call(encode(ec2("a"))+"\n---\n"+encode(ec2("b"))+"\n---\napiVersion: v1\nkind: Secret\n"), 200)
	equal(t, "the counts", []int{len(got.Items), len(got.Skipped)}, []int{2, 1})
	file.call("").Refused(422, wire.CodeInvalid, "no machine config")

	mapped := newHook(s.Client, "mapped", receiver(webhook.Standard, webhook.Apply,
		"mapping", `body.pools.map(pool, {"generateName": pool, "amazonec2Config": body.block})`))
	got = answer(mapped.call(object{"pools": []string{"b", "c"}, "block": ec2Block}), 200)
	equal(t, "the summary", got.Detail, "1 changed, 1 needed no change, 0 left.")
}

func TestAReceiverIsBoundByItsGrantsPoliciesAndQuotas(t *testing.T) {
	s := start(t)
	s.Do("PUT", "/policies/owned", object{"expression": `"team" in config.labels`, "message": "Name a team.", "enforcement": "soft"}).Want(200)
	s.Do("PUT", "/quotas/fleet-default", object{"maxConfigs": 1}).Want(200)
	h := newHook(s.Client, "hook", receiver(webhook.Standard, webhook.Create))
	h.call(with(ec2("web", "team", "a"), "fleetNamespace", "team-a")).Refused(403, wire.CodeForbidden)
	h.call(with(ec2("web", "team", "a"), "amazonec2Config", with(ec2Block, "zone", "eu-west-1b"))).Refused(422, wire.CodeInvalid, "/amazonec2Config/zone")
	h.call(ec2("web")).Refused(422, wire.CodePolicyDenied, "Name a team.")
	h.call(ec2("web", "team", "a")).Want(201)
	h.call(ec2("web", "team", "a")).Refused(422, wire.CodeQuotaExceeded)
}

func TestNoSecretOrUserDataComesBackOut(t *testing.T) {
	s := start(t)
	const userData, password, urlSecret = "hidden-user-data", "hidden-password", "hidden-in-url"
	subscriber := newEndpoint(t, 500)
	subscribe(s.Client, "all", strings.Replace(subscriber.url, "//", "//user:"+urlSecret+"@", 1)+"/?key="+urlSecret, "previousSecret", newSecret)
	h := newHook(s.Client, "hook", receiver(webhook.Standard, webhook.Create, "previousSecret", newSecret))
	reply := h.call(with(ec2("web"), "amazonec2Config", with(ec2Block, "userdata", "#cloud-config\n# "+userData, "accessKey", "key", "secretKey", password))).Want(201)
	awaitDelivery(s.Client, "all", "pending")
	arrived := subscriber.await(1)[0]
	equal(t, "the URL that was called", arrived.url, "/?key="+urlSecret)

	shown := []string{string(reply.Body), arrived.body, s.Log.String()}
	for _, path := range []string{"/receivers", "/receivers/hook", "/subscriptions", "/subscriptions/all", "/subscriptions/all/deliveries", "/events"} {
		shown = append(shown, string(s.Do("GET", path, nil).Want(200).Body))
	}
	lacks(t, "Paddock", strings.Join(shown, "\n"), userData, password, urlSecret, secret[6:], newSecret[6:])
}

func TestAMistakenReceiverOrSubscriptionIsRefusedAtOnce(t *testing.T) {
	s := start(t)
	for path, mistakes := range map[string][][]any{
		"/receivers/new": {
			{"scheme", "bitbucket"}, {"secret", ""}, {"secret", "(secret)"}, {"secret", "not base64, though long enough"}, {"previousSecret", "c2hvcnQ="},
			{"action", "update"}, {"grants", nil}, {"grants", grants(wire.RoleViewer)}, {"allowRollout", true}, {"labelSelector", "a in ("},
			{"labelSelector", "team=a"}, {"filter", "body.a =="}, {"filter", `"text"`}, {"mapping", "payload.a"},
		},
		"/subscriptions/new": {
			{"url", ""}, {"url", "portal.example.com"}, {"url", "ftp://portal.example.com"}, {"url", "https://portal.example.com:99999"},
			{"secret", "(secret)"}, {"secret", "short"}, {"events", []string{"ready"}}, {"events", []string{"token.created"}}, {"fleetNamespaces", []string{"No Such"}},
		},
	} {
		valid := receiver(webhook.Standard, webhook.Create)
		if strings.HasPrefix(path, "/subscriptions") {
			valid = object{"url": "https://portal.example.com", "secret": secret}
		}
		s.Do("PUT", path+"?dryRun=true", valid).Want(200)
		for _, mistake := range mistakes {
			s.Do("PUT", path, with(valid, mistake...)).Refused(422, wire.CodeInvalid, "/"+mistake[0].(string))
		}
		s.Do("GET", path, nil).Want(404)
	}
}

func TestOnlyAdminsSeeOrUseReceiversAndSubscriptions(t *testing.T) {
	s := start(t)
	subscribe(s.Client, "all", newEndpoint(t, 200).url)
	_, operator := newToken(s.Client, wire.Grant{Role: wire.RoleOperator, FleetNamespace: wire.AllNamespaces})
	for _, request := range []string{
		"GET /receivers", "PUT /receivers/new", "GET /subscriptions/all", "GET /subscriptions/all/deliveries",
		"POST /subscriptions/all/test", "POST /subscriptions/all/deliveries/1/redeliver",
	} {
		method, path, _ := strings.Cut(request, " ")
		operator.Do(method, path, nil).Refused(403, wire.CodeForbidden)
	}
}

func newToken(c apptest.Client, grants ...wire.Grant) (id string, holder apptest.Client) {
	c.T.Helper()
	token := apptest.Decode[struct{ ID, Secret string }](c.Do("POST", "/tokens", object{"name": "reader", "grants": grants}).Want(201))
	return token.ID, c.As(token.Secret)
}
