package webhook_test

import (
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/webhook"
	"github.com/paddock/paddock/test/apptest"
)

func holder(s *apptest.Server, role wire.Role) apptest.Client {
	return s.As(apptest.Decode[struct{ Secret string }](s.Do("POST", "/tokens", object{"name": role, "grants": grants(role)}).Want(201)).Secret)
}

func consentingHook(s *apptest.Server, selector string) hook {
	return newHook(s.Client, "images", receiver(webhook.Standard, webhook.Patch, "labelSelector", selector, "grants", grants(wire.RoleOperator), "allowRollout", true))
}

func TestAReceiversConsentDoesNotCarryAnEditorsWaitingValue(t *testing.T) {
	s, rancher := startWithRancher(t)
	editor, h := holder(s, wire.RoleEditor), consentingHook(s, "image=ubuntu")
	h.name += "?wait=60s"
	held, plain := editor.Create(ec2("held", "image", "ubuntu")), editor.Create(ec2("plain", "image", "ubuntu"))
	editor.Do("PATCH", apptest.Path(held), object{"suspended": true}).Want(200)
	editor.Do("PATCH", apptest.Path(held), object{"amazonec2Config": object{"instanceType": "m6i.32xlarge"}}).Want(200)
	s.Use(rancher, held, "prod", 7)
	s.Use(rancher, plain, "staging", 2)
	editor.Do("PATCH", apptest.Path(held), object{"suspended": false}).Want(200)
	before := s.AwaitState(held, wire.StateHeld, "")

	got := answer(h.call(amiPatch(imageA)), 200)
	equal(t, "what changed", reached(got), []string{plain.ID})
	equal(t, "what was left", []any{len(got.Left), got.Left[0].ID, got.Left[0].Code}, []any{1, held.ID, wire.CodeRolloutRequired})
	equal(t, "whether it names the waiting value", strings.Contains(got.Left[0].Detail, "instanceType"), true)
	h.call(with(amiPatch(imageA), "name", held.Name)).Refused(409, wire.CodeRolloutRequired, "instanceType")

	live, err := rancher.Get(held.Kind, held.FleetNamespace, held.Name)
	check(t, err)
	lacks(t, "the object in Rancher", encode(live), imageA, "m6i.32xlarge")
	equal(t, "the generation", s.Get(held).Generation, before.Generation)
}

func TestAnEditorCannotBringAConfigInUseUnderAConsentingReceiver(t *testing.T) {
	s, rancher := startWithRancher(t)
	editor := holder(s, wire.RoleEditor)
	consentingHook(s, "image,!frozen")
	label := func(c apptest.Client, config *wire.MachineConfig, key string, value any) *apptest.Reply {
		return c.Do("PATCH", apptest.Path(config), object{"labels": object{key: value}})
	}
	used := s.Use(rancher, s.Create(ec2("used")), "prod", 7)
	label(editor, s.Create(ec2("unused")), "image", "ubuntu").Want(200)
	label(editor, used, "image", "ubuntu").Refused(403, wire.CodeForbidden, "the receiver images")
	label(holder(s, wire.RoleOperator), used, "image", "ubuntu").Want(200)

	label(editor, used, "team", "a").Want(200)
	label(editor, used, "image", "debian").Refused(403, wire.CodeForbidden, "the receiver images")
	label(editor, used, "frozen", "yes").Want(200)
	label(editor, used, "frozen", nil).Refused(403, wire.CodeForbidden, "the receiver images")
}
