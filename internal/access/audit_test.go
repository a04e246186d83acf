package access_test

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

// auditor makes calls as one actor, and checks what each leaves in the audit log.
type auditor struct {
	apptest.Client
	actor string
	calls int
}

func (a *auditor) call(want wire.EventType, method, path string, body any) (*apptest.Reply, *wire.Event) {
	a.T.Helper()
	a.calls++
	id, began := "call-"+strconv.Itoa(a.calls), time.Now().Truncate(time.Millisecond)
	reply := a.Do(method, path, body, "X-Request-Id", id)
	logged := events(a.Client, "requestId="+id)
	at := slices.IndexFunc(logged, func(event *wire.Event) bool { return event.Type == want })
	if at < 0 {
		a.T.Fatalf("%s %s left %d events and no %s. It answered %d: %s", method, path, len(logged), want, reply.Status, reply.Body)
	}
	event := logged[at]
	if event.Actor != (wire.Actor{Name: a.actor, Entrance: "api", RequestID: id}) || event.Time.Before(began) || event.Time.After(time.Now()) {
		a.T.Errorf("%s %s left %+v", method, path, event)
	}
	return reply, event
}

func TestEveryChangeToAConfigIsAudited(t *testing.T) {
	s, rancher := startTeams(t, "")
	a := &auditor{Client: s.As(newToken(s, "ops", "", grant{Role: wire.RoleOperator, FleetNamespace: "ledger"}).Secret), actor: "ops"}
	set := func(field, value string) object { return object{"digitaloceanConfig": object{field: value}} }
	reply, _ := a.call(wire.EventCreated, "POST", "/machine-configs?wait=60s", droplet("ledger", "books"))
	config := reply.Config()
	path := apptest.Path(config)
	a.call(wire.EventUpdated, "PATCH", path+"?wait=60s", set("size", "s-4vcpu-8gb"))
	a.call(wire.EventUpdated, "PUT", path+"?wait=60s", droplet("ledger", "books"))
	a.call(wire.EventUpdated, "POST", path+"/rollback?wait=60s", object{"generation": 2})
	a.call(wire.EventUpdated, "POST", "/apply?wait=60s", droplet("ledger", "books"))

	s.Use(rancher, config, "prod", 3)
	s.Do("PUT", "/policies/amsterdam", object{"expression": `fields.region == "ams3"`, "enforcement": "soft"}).Want(http.StatusOK)
	_, event := a.call(wire.EventUpdated, "PATCH", path+"?wait=60s&allowRollout=true&override=true", set("region", "fra1"))
	pools := []wire.PoolUse{{Cluster: "prod", Pool: "workers", Machines: 3, Roles: []wire.PoolRole{wire.PoolWorker}}}
	same(t, []any{event.Consented, event.Overridden, event.Changes[0].To}, []any{pools, []string{"amsterdam"}, "fra1"})
	s.Do("DELETE", "/policies/amsterdam", nil).Want(http.StatusNoContent)

	drift := func() {
		_, err := rancher.Patch(dropletKind, "ledger", config.Name, sandbox.Object{"size": "s-8vcpu-16gb"})
		check(t, err)
		s.AwaitState(config, wire.StateDrifted, "")
	}
	drift()
	_, event = a.call(wire.EventConsented, "POST", path+"/rollout?wait=60s", nil)
	same(t, event.Consented, pools)
	drift()
	a.call(wire.EventUpdated, "POST", path+"/accept-drift?wait=60s", nil)
	a.call(wire.EventDeleting, "DELETE", path+"?orphan=true&wait=60s", nil)
	a.call(wire.EventAdopted, "POST", "/adopt?wait=60s", object{"items": []object{{"fleetNamespace": "ledger", "kind": dropletKind, "name": config.Name}}})
	reply, _ = a.call(wire.EventCreated, "POST", "/apply", droplet("ledger", "spare"))
	a.call(wire.EventDeleting, "DELETE", apptest.Path(reply.Configs()[0]), nil)
}

func TestEveryAdministrativeActionIsAuditedForAdminsAlone(t *testing.T) {
	s := start(t)
	a := &auditor{Client: s.As(newToken(s, "platform", "", everything).Secret), actor: "platform"}
	reply, event := a.call("token.created", "POST", "/tokens", object{"name": "ci", "grants": []grant{ledgerEditor}})
	id := apptest.Decode[self](reply).ID
	if event.Name != "ci" || !strings.Contains(event.Message, id) || !strings.Contains(event.Message, "editor in ledger") {
		t.Errorf("the event is %+v", event)
	}
	a.call("token.deleted", "DELETE", "/tokens/"+id, nil)

	const secret = "whsec_cGxhbnRlZC1mb3ItdGhlLWF1ZGl0LWxvZw=="
	for _, c := range []struct {
		kind         wire.EventType
		path         string
		body, change object
	}{
		{"binding-rule", "/binding-rules", object{"selector": "true", "grants": []grant{ledgerViewer}}, object{"selector": "false"}},
		{"policy", "/policies", object{"expression": "true"}, object{"enforcement": "soft"}},
		{"quota", "/quotas", object{"maxConfigs": 1}, object{"maxConfigs": 2}},
		{"preset", "/presets", object{"config": object{"digitaloceanConfig": object{"region": "ams3", "accessToken": secret}}}, object{"locked": []string{"region"}}},
		{"receiver", "/receivers", object{"scheme": "standard", "secret": secret, "action": "create", "grants": []grant{ledgerEditor}}, object{"action": "apply"}},
		// It is disabled, so that nothing is sent.
		{"subscription", "/subscriptions", object{"url": "https://hooks.invalid", "secret": secret, "disabled": true}, object{"fleetNamespaces": []string{"ledger"}}},
	} {
		path := c.path + "/ledger"
		stored, _ := a.call(c.kind+".created", "PUT", path, c.body)
		// What a GET gives can be sent back, and changes nothing.
		read := a.Do("GET", path, nil).Want(http.StatusOK).Body
		same(t, string(a.Do("PUT", path, read).Want(http.StatusOK).Body), string(stored.Body))
		maps.Copy(c.body, c.change)
		a.Do("PUT", path+"?dryRun=true", c.body).Want(http.StatusOK)
		a.Do("DELETE", path+"?dryRun=true", nil).Want(http.StatusOK)
		same(t, len(events(a.Client, "type="+string(c.kind)+".updated")), 0)
		a.call(c.kind+".updated", "PUT", path, c.body)
		a.call(c.kind+".deleted", "DELETE", path, nil)
	}
	if log := string(s.Do("GET", "/events", nil).Body); strings.Contains(log, secret[6:20]) {
		t.Errorf("a secret is in %s", log)
	}
	same(t, len(events(s.As(newToken(s, "ops", "", grant{Role: wire.RoleOperator, FleetNamespace: "*"}).Secret), "")), 0)
}

func TestTheAuditLogIsFilteredAndKeptForItsRetention(t *testing.T) {
	testenv.Databases(t, func(t *testing.T, url string) {
		s := apptest.Start(t, apptest.Settings(t, url, nil))
		ci := s.As(newToken(s, "ci", "", ledgerEditor).Secret)
		s.Do("POST", "/machine-configs", droplet("payroll", "old")).Want(http.StatusCreated)
		between := time.Now().Truncate(time.Millisecond).Add(time.Millisecond)
		testenv.Eventually(t, "the clock to move", func() bool { return time.Now().After(between) })
		reply := ci.Do("POST", "/machine-configs", droplet("ledger", "new")).Want(http.StatusCreated)
		name, at := reply.Config().Name, between.Format(time.RFC3339Nano)
		sequences := func(query string) (found []int64) {
			for _, event := range events(s.Client, query) {
				found = append(found, event.Sequence)
			}
			return found
		}
		for query, want := range map[string][]int64{
			"": {3, 2, 1}, "actor=admin": {2, 1}, "type=token.created": {1}, "fleetNamespace=payroll": {2}, "name=" + name: {3},
			"entrance=api&actor=ci": {3}, "entrance=web": nil, "requestId=" + reply.Header.Get("X-Request-Id"): {3}, "since=" + at: {3}, "until=" + at: {2, 1},
		} {
			if got := sequences(query); !slices.Equal(got, want) {
				t.Errorf("%q gives %v, want %v", query, got, want)
			}
		}

		check(t, s.App.Store.Prune(t.Context(), between.AddDate(10, 0, 0), 0))
		same(t, sequences(""), []int{3, 2, 1})
		check(t, s.App.Store.Prune(t.Context(), between.Add(time.Hour), time.Hour))
		same(t, sequences(""), []int{3})
	})
}
