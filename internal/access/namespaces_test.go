package access_test

import (
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
)

func TestANamespaceThatRancherLacksIsRefusedWhereAWriteAddsIt(t *testing.T) {
	const grants, secret = `grants: [{role: editor, fleetNamespace: "*"}, {role: editor, fleetNamespace: NS}]`, "secret: whsec_bm90IGEgc2VjcmV0OiBvbmx5IGZvciB0ZXN0cw=="
	writes := []struct{ method, path, body, pointer string }{
		{"POST", "/tokens", `{name: ci, ` + grants + `}`, "/grants/1/fleetNamespace"},
		{"PUT", "/binding-rules/a", `{selector: "true", ` + grants + `}`, "/grants/1/fleetNamespace"},
		{"PUT", "/receivers/a", `{scheme: standard, action: create, ` + secret + `, ` + grants + `}`, "/grants/1/fleetNamespace"},
		{"PUT", "/quotas/NS", `{maxConfigs: 1}`, "/fleetNamespace"},
		{"PUT", "/policies/a", `{expression: "true", fleetNamespaces: ["*", NS]}`, "/fleetNamespaces/1"},
		{"PUT", "/presets/a", `{config: {digitaloceanConfig: {}}, fleetNamespaces: [NS]}`, "/fleetNamespaces/0"},
		{"PUT", "/subscriptions/a", `{url: "https://portal.invalid/", disabled: true, ` + secret + `, fleetNamespaces: [NS]}`, "/fleetNamespaces/0"},
	}
	rancher := sandboxtest.Memory(t)
	s := apptest.Start(t, apptest.Settings(t, "", rancher))
	survey := func() { check(t, s.App.Surveyor.Survey(t.Context())) }
	each := func(namespace string, refused func(method string) bool) {
		t.Helper()
		for _, write := range writes {
			reply := s.Do(write.method, strings.ReplaceAll(write.path, "NS", namespace), strings.ReplaceAll(write.body, "NS", namespace))
			if refused(write.method) {
				faults := reply.Refused(422, wire.CodeInvalid, namespace).Errors
				same(t, []any{len(faults), faults[0].Code, faults[0].Pointer}, []any{1, wire.CodeUnknownNamespace, write.pointer})
			} else if reply.Status >= 300 {
				t.Errorf("%s with %s answered %d: %s", write.path, namespace, reply.Status, reply.Body)
			}
		}
	}
	all, none := func(string) bool { return true }, func(string) bool { return false }

	survey()
	each("just-made", all)
	check(t, rancher.AddNamespace("just-made"))
	each("just-made", none)

	check(t, rancher.DeleteNamespace("just-made"))
	survey()
	each("just-made", func(method string) bool { return method == "POST" })

	rancher.SetToken("token-other:secret")
	each("while-away", none)
}
