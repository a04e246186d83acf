package webhook_test

import (
	"slices"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/internal/webhook"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

func TestAReceiverProposesWithinItsSelectorAndIsNoSecondPerson(t *testing.T) {
	t.Parallel()
	rancher := sandboxtest.Start(t, sandbox.Options{Machines: sandbox.V1Beta2})
	s := apptest.Start(t, settings(t, "", rancher))
	configsOnly, asking := newEndpoint(t, 200), newEndpoint(t, 200)
	subscribe(s.Client, "configs", configsOnly.url)
	subscribe(s.Client, "asking", asking.url, "events", []string{"change.*", "pool.rolling"})
	used := s.Use(rancher, s.Create(ec2("used", "image", "ubuntu")), "prod", 1)
	other := s.Use(rancher, s.Create(ec2("other")), "staging", 1)
	testenv.Eventually(t, "the pools", func() bool {
		return len(apptest.Decode[wire.List[wire.Pool]](s.Do("GET", "/pools?health=Healthy", nil)).Items) == 2
	})
	s.Do("PUT", "/rollout-rules/all", object{"approvals": 1}).Want(200)
	h := newHook(s.Client, "images", receiver(webhook.Standard, webhook.Change, "labelSelector", "image", "grants", grants(wire.RoleOperator), "allowRollout", true))
	proposal := object{"title": "Image", "select": object{"driver": "amazonec2"}, "patch": amiPatch(imageA), "strategy": object{"soak": "0s"}}

	proposed := answer(h.call(proposal), 201).Change
	equal(t, "the proposal", []any{proposed.State, proposed.Summary.Clusters}, []any{wire.ChangeProposed, 1})
	equal(t, "another delivery of it", answer(h.call(proposal), 200).Change.ID, proposed.ID)
	h.call(object{"title": "All", "documents": []object{ec2("other")}}).Refused(422, wire.CodeInvalid, "labelSelector")
	holder(s, wire.RoleEditor).Do("PATCH", apptest.Path(other), object{"labels": object{"image": "ubuntu"}}).Refused(403, wire.CodeForbidden, "the receiver images")

	s.Do("POST", "/changes/"+proposed.ID+"/approve", nil).Want(200)
	equal(t, "the change", apptest.Decode[wire.StagedChange](s.Do("GET", "/changes/"+proposed.ID+"?wait=60s", nil)).State, wire.ChangeSucceeded)
	equal(t, "the generations", []int64{s.Get(used).Generation, s.Get(other).Generation}, []int64{2, 1})
	equal(t, "a delivery with nothing left to do", answer(h.call(proposal), 200).Result, webhook.Ignored)

	for _, kind := range []wire.EventType{wire.EventChangeProposed, wire.EventPoolRolling, wire.EventChangeSucceeded} {
		is := func(a arrival) bool { return a.Type == kind }
		testenv.Eventually(t, "a delivery of "+string(kind), func() bool { return slices.ContainsFunc(asking.seen(), is) })
		equal(t, "whether a subscriber that did not ask is sent "+string(kind),
			slices.ContainsFunc(deliveries(s.Client, "configs", "").Items, func(d webhook.Delivery) bool { return d.EventType == kind }), false)
	}
}
