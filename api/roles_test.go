package api_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
)

// roleCallers are in the order of a roleRow's statuses. The outsider is another team's operator.
var roleCallers = [...]string{"anonymous", "outsider", "viewer", "editor", "operator", "admin"}

type roleRow struct {
	// call is an operation as /openapi.json names it, less /api/v1, and perhaps a query.
	call string
	want [len(roleCallers)]int
	// prepare makes what one call needs, and gives the values of the path's parameters and a body.
	prepare func(*roleStage) (parameters []string, body string)
}

func roleRows() []roleRow {
	const config = "/machine-configs/{fleetNamespace}/{name}"
	type statuses = [len(roleCallers)]int
	var (
		anyone     = statuses{401, 200, 200, 200, 200, 200}
		viewers    = statuses{401, 404, 200, 200, 200, 200}
		editors    = statuses{401, 404, 403, 200, 200, 200}
		operators  = statuses{401, 404, 403, 403, 200, 200}
		onlyAdmins = func(status int) statuses { return statuses{401, 403, 403, 403, 403, status} }
		admins     = onlyAdmins(200)
		resize     = `{"digitaloceanConfig": {"size": "s-4vcpu-8gb"}}`
	)
	rows := []roleRow{
		{"GET /whoami", anyone, nil},
		{"GET /drivers", anyone, nil},
		{"GET /drivers/{driver}/schema", anyone, func(*roleStage) ([]string, string) { return []string{"azure"}, "" }},
		{"GET /rancher", anyone, nil},
		{"GET /machine-configs", anyone, nil},
		{"GET /export", anyone, nil},
		{"GET /unmanaged", anyone, nil},
		{"GET /events", anyone, nil},
		{"GET /events/stream", anyone, nil},
		{"GET /pools", anyone, nil},
		{"GET /inventory", anyone, nil},
		{"GET /pools/{fleetNamespace}/{cluster}/{pool}", viewers, (*roleStage).pool},
		{"GET /pools/{fleetNamespace}/{cluster}/{pool}/machines", viewers, (*roleStage).pool},

		{"POST /machine-configs", statuses{401, 403, 403, 201, 201, 201}, newRequest("ams3")},
		{"POST /machine-configs?dryRun=true", statuses{401, 403, 200, 200, 200, 200}, newRequest("ams3")},
		{"POST /machine-configs?override=true", statuses{401, 403, 403, 403, 201, 201}, newRequest("nyc1")},
		{"POST /apply", statuses{401, 403, 403, 200, 200, 200}, newRequest("ams3")},
		{"POST /apply?keepNames=true", statuses{401, 403, 403, 403, 200, 200}, newRequest("ams3")},
		// A viewer's dry run plans an operator's write, and an editor's tries their own.
		{"POST /apply?dryRun=true", statuses{401, 403, 200, 200, 200, 200}, newRequest("ams3")},
		{"POST /apply?dryRun=true&keepNames=true", statuses{401, 403, 200, 403, 200, 200}, newRequest("ams3")},
		{"PATCH " + config + "?dryRun=true", viewers, onDriftedConfigInUse(resize)},
		{"PATCH " + config + "?dryRun=true&allowRollout=true", operators, onDriftedConfigInUse(resize)},
		{"DELETE " + config + "?dryRun=true", viewers, onConfig("")},
		{"POST /adopt", statuses{401, 403, 403, 403, 200, 200}, (*roleStage).stray},
		{"GET " + config, viewers, onConfig("")},
		{"GET " + config + "/revisions", viewers, onConfig("")},
		{"PUT " + config, editors, onConfig(roleRequest("pool", "fra1"))},
		{"PATCH " + config, editors, onConfig(resize)},
		{"PATCH " + config, operators, onConfig(`{"driftPolicy": "enforce"}`)},
		{"PATCH " + config + "?allowRollout=true", operators, onDriftedConfigInUse(resize)},
		{"DELETE " + config, statuses{401, 404, 403, 202, 202, 202}, onConfig("")},
		{"DELETE " + config + "?orphan=true", statuses{401, 404, 403, 403, 202, 202}, onConfig("")},
		{"POST " + config + "/rollback", editors, onConfig(`{"generation": 1}`)},
		{"POST " + config + "/rollout", editors, onConfig("")},
		{"POST " + config + "/rollout", operators, onDriftedConfigInUse("")},
		{"POST " + config + "/accept-drift", editors, onDriftedConfigInUse("")},
		{"POST " + config + "/sync", editors, onConfig("")},

		{"GET /changes", anyone, nil},
		{"POST /changes", statuses{401, 422, 403, 201, 201, 201}, (*roleStage).proposal},
		{"POST /changes?allowRollout=true", statuses{401, 422, 403, 403, 201, 201}, (*roleStage).proposal},
		{"POST /changes?breakGlass=outage", onlyAdmins(201), (*roleStage).proposal},
		{"GET /changes/{id}", viewers, onChange()},
		{"GET /changes/{id}/steps", viewers, onChange()},
		{"POST /changes/{id}/approve", operators, onChange()},
		{"POST /changes/{id}/cancel", editors, onChange()},
		{"POST /changes/{id}/pause", editors, onChange("approve")},
		{"POST /changes/{id}/resume", operators, onChange("approve", "pause")},
		{"POST /changes/{id}/steps/{number}/skip", operators, onChange("approve")},
		{"POST /changes/{id}/steps/{number}/retry", operators, (*roleStage).staleChange},
		{"POST /changes/{id}/undo", statuses{401, 404, 403, 201, 201, 201}, (*roleStage).finishedChange},
		{"GET /rollout-rules/{name}/openings", viewers, onEntry("/rollout-rules")},

		{"GET /credentials", statuses{401, 200, 403, 403, 200, 200}, nil},
		{"GET /credentials/{id}", statuses{401, 404, 403, 403, 200, 200}, (*roleStage).credential},
		{"PATCH /credentials/{id}", admins, (*roleStage).credential},
		{"PATCH /credentials/{id}?dryRun=true", admins, (*roleStage).credential},

		{"GET /tokens", admins, nil},
		{"POST /tokens", onlyAdmins(201), func(*roleStage) ([]string, string) {
			return nil, `{name: ci, grants: [{role: viewer, fleetNamespace: ledger}]}`
		}},
		{"GET /tokens/{id}", admins, (*roleStage).spareToken},
		{"DELETE /tokens/{id}", onlyAdmins(204), (*roleStage).spareToken},

		{"POST /policies/{name}/try", admins, onEntry("/policies")},
		{"GET /presets/{name}/schema", viewers, onEntry("/presets")},
		{"GET /subscriptions/{name}/deliveries", admins, onEntry("/subscriptions")},
		{"POST /subscriptions/{name}/test", onlyAdmins(202), onEntry("/subscriptions")},
		{"POST /subscriptions/{name}/deliveries/{id}/redeliver", onlyAdmins(202), (*roleStage).delivery},
		// No token stands in for a signature.
		{"POST /hooks/{receiver}", statuses{401, 401, 401, 401, 401, 401}, onEntry("/receivers")},
	}
	for _, c := range []struct {
		path      string
		list, get statuses
	}{
		{"/binding-rules", admins, admins},
		{"/policies", admins, admins},
		{"/quotas", anyone, viewers},
		{"/presets", anyone, viewers},
		{"/rollout-rules", anyone, viewers},
		{"/receivers", admins, admins},
		{"/subscriptions", admins, admins},
	} {
		rows = append(rows,
			roleRow{"GET " + c.path, c.list, nil},
			roleRow{"GET " + c.path + "/{name}", c.get, onEntry(c.path)},
			roleRow{"PUT " + c.path + "/{name}", admins, onEntry(c.path)},
			roleRow{"DELETE " + c.path + "/{name}", onlyAdmins(204), onEntry(c.path)})
	}
	return rows
}

// wantByTeam has the rows that differ where the callers share a namespace, and teams part them.
var wantByTeam = map[string][len(roleCallers)]int{
	"POST /adopt":        {401, 422, 403, 403, 200, 200}, // as for an object that Rancher lacks
	"GET /quotas/{name}": {401, 200, 200, 200, 200, 200},
}

func TestEveryRouteAnswersEveryRoleAsItShould(t *testing.T) {
	t.Run("by namespace", func(t *testing.T) {
		t.Parallel()
		tryEveryRoute(t, newRoleStage(t, "ledger", "payroll"), nil)
	})
	t.Run("by team", func(t *testing.T) {
		t.Parallel()
		tryEveryRoute(t, newRoleStage(t, "ledger, team: books", "ledger, team: payroll"), wantByTeam)
	})
}

func tryEveryRoute(t *testing.T, s *roleStage, instead map[string][len(roleCallers)]int) {
	untried := s.operations()
	for _, row := range roleRows() {
		method, pattern, _ := strings.Cut(row.call, " ")
		if !strings.HasPrefix(pattern, "/hooks/") {
			pattern = "/api/v1" + pattern
		}
		bare, _, _ := strings.Cut(pattern, "?")
		delete(untried, method+" "+bare)
		if want, differs := instead[row.call]; differs {
			row.want = want
		}
		for i, caller := range roleCallers {
			path, body := s.fill(pattern, row)
			id := s.unique("request")
			status, answer := s.send(method, path, body, s.tokens[caller], id)
			if status != row.want[i] {
				t.Errorf("%s as %s answered %d, want %d: %.300s", row.call, caller, status, row.want[i], answer)
			}
			if log := s.Do("GET", "/events?requestId="+id, nil).Want(http.StatusOK).Body; status >= 400 && bytes.Contains(log, []byte(id)) {
				t.Errorf("%s as %s was refused, and yet left %s", row.call, caller, log)
			}
		}
	}
	for _, operation := range slices.Sorted(maps.Keys(untried)) {
		t.Errorf("%s has no row in roleRows", operation)
	}
}

// roleStage is a server with a token for each role over the team books, in the namespace ledger.
type roleStage struct {
	*apptest.Server
	rancher *sandbox.Rancher
	tokens  map[string]string
	// entries has a body for each collection.
	entries map[string]string
	names   int
}

// newRoleStage takes how the grants of the insiders and of the outsider go on after "fleetNamespace: ".
func newRoleStage(t *testing.T, inside, outside string) *roleStage {
	rancher := sandboxtest.Memory(t)
	for _, team := range []string{"ledger", "payroll"} {
		if err := rancher.AddNamespace(team); err != nil {
			t.Fatal(err)
		}
	}
	subscriber := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(subscriber.Close)
	settings := apptest.Settings(t, "", rancher)
	settings.WebhookAllowedNetworks = "127.0.0.1/32"
	const secret = "whsec_c2VjcmV0LWZvci10ZXN0cy1zZWNyZXQtZm9yLXRlc3Rz"
	s := &roleStage{Server: apptest.Start(t, settings), rancher: rancher, tokens: map[string]string{}, entries: map[string]string{
		"/binding-rules": `{selector: "false", grants: [{role: viewer, fleetNamespace: ledger}]}`,
		"/policies":      `{expression: "true", fleetNamespaces: [ledger]}`,
		"/rollout-rules": `{clusterSelector: "env=none,team=books", approvals: 1, fleetNamespaces: [ledger]}`,
		"/quotas":        `{maxConfigs: 1000}`,
		"/presets":       `{config: {labels: {team: books}, digitaloceanConfig: {region: ams3}}, fleetNamespaces: [ledger]}`,
		"/receivers":     `{scheme: standard, secret: "` + secret + `", action: create, grants: [{role: editor, fleetNamespace: ledger}]}`,
		"/subscriptions": `{url: "` + subscriber.URL + `", secret: "` + secret + `", events: [machineconfig.held]}`,
	}}
	for caller, grant := range map[string]string{
		"outsider": "operator, fleetNamespace: " + outside, "viewer": "viewer, fleetNamespace: " + inside, "editor": "editor, fleetNamespace: " + inside,
		"operator": "operator, fleetNamespace: " + inside, "admin": `admin, fleetNamespace: "*"`,
	} {
		_, s.tokens[caller] = s.token(grant)
	}
	s.Do("PUT", "/policies/europe", `{expression: 'fields.region != "nyc1"', enforcement: soft}`).Want(http.StatusOK)
	return s
}

func (s *roleStage) operations() map[string]bool {
	_, text := s.send("GET", "/openapi.json", "", "", "")
	var document struct{ Paths map[string]map[string]any }
	if err := json.Unmarshal(text, &document); err != nil || len(document.Paths) == 0 {
		s.T.Fatalf("/openapi.json has no paths: %v", err)
	}
	operations := map[string]bool{}
	for path, methods := range document.Paths {
		for method := range methods {
			operations[strings.ToUpper(method)+" "+path] = true
		}
	}
	return operations
}

func (s *roleStage) fill(pattern string, row roleRow) (path string, body string) {
	if row.prepare == nil {
		return pattern, ""
	}
	parameters, body := row.prepare(s)
	for _, value := range parameters[:strings.Count(pattern, "{")] {
		pattern = pattern[:strings.Index(pattern, "{")] + value + pattern[strings.Index(pattern, "}")+1:]
	}
	return pattern, body
}

// send, unlike Do, reaches outside /api/v1 and does not wait for the end of a stream.
func (s *roleStage) send(method, path string, body string, token, requestID string) (status int, answer []byte) {
	request, err := http.NewRequestWithContext(s.T.Context(), method, s.URL+path, strings.NewReader(body))
	if err != nil {
		s.T.Fatal(err)
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "X-Request-Id": {requestID}}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := apptest.HTTP.Do(request)
	if err != nil {
		s.T.Fatal(err)
	}
	defer response.Body.Close()
	if response.Header.Get("Content-Type") != "text/event-stream" {
		if answer, err = io.ReadAll(response.Body); err != nil {
			s.T.Fatal(err)
		}
	}
	return response.StatusCode, answer
}

func (s *roleStage) unique(prefix string) string {
	s.names++
	return fmt.Sprintf("%s-%d", prefix, s.names)
}

func (s *roleStage) token(grant string) (id, secret string) {
	token := apptest.Decode[struct{ ID, Secret string }](s.Do("POST", "/tokens", "{name: test, grants: [{role: "+grant+"}]}").Want(http.StatusCreated))
	return token.ID, token.Secret
}

func (s *roleStage) spareToken() ([]string, string) {
	id, _ := s.token("viewer, fleetNamespace: ledger")
	return []string{id}, ""
}

func (s *roleStage) stray() ([]string, string) {
	name := s.unique("stray")
	if _, err := s.rancher.Create("DigitaloceanConfig", "ledger", name, sandbox.Object{"region": "ams3", "metadata": sandbox.Object{"labels": sandbox.Object{"team": "books"}}}); err != nil {
		s.T.Fatal(err)
	}
	return nil, "{items: [{fleetNamespace: ledger, kind: DigitaloceanConfig, name: " + name + "}]}"
}

func (s *roleStage) pool() ([]string, string) {
	cluster := s.unique("cluster")
	s.UseInTeam(s.rancher, s.Create(roleRequest("pool", "ams3")), cluster, "books")
	return []string{"ledger", cluster, "workers"}, ""
}

func (s *roleStage) delivery() ([]string, string) {
	name, _ := onEntry("/subscriptions")(s)
	sent := s.Do("POST", "/subscriptions/"+name[0]+"/test", nil).Want(http.StatusAccepted)
	return append(name, apptest.Decode[struct{ ID string }](sent).ID), ""
}

func roleRequest(generateName, region string) string {
	return "{generateName: " + generateName + ", fleetNamespace: ledger, labels: {team: books}, digitaloceanConfig: {size: s-2vcpu-4gb, region: " + region + "}}"
}

func newRequest(region string) func(*roleStage) ([]string, string) {
	return func(s *roleStage) ([]string, string) { return nil, roleRequest(s.unique("pool"), region) }
}

func onConfig(body string) func(*roleStage) ([]string, string) {
	return func(s *roleStage) ([]string, string) {
		return []string{"ledger", s.Create(roleRequest("pool", "ams3")).Name}, body
	}
}

func onDriftedConfigInUse(body string) func(*roleStage) ([]string, string) {
	return func(s *roleStage) ([]string, string) {
		config := s.UseInTeam(s.rancher, s.Create(roleRequest("pool", "ams3")), s.unique("cluster"), "books")
		if _, err := s.rancher.Patch(config.Kind, "ledger", config.Name, sandbox.Object{"region": "fra1"}); err != nil {
			s.T.Fatal(err)
		}
		s.AwaitState(config, wire.StateDrifted, "")
		return []string{"ledger", config.Name}, body
	}
}

// onEntry stores a collection's entry named ledger, and gives its body too.
func onEntry(path string) func(*roleStage) ([]string, string) {
	return func(s *roleStage) ([]string, string) {
		s.Do("PUT", path+"/ledger", s.entries[path]).Want(http.StatusOK)
		return []string{"ledger"}, s.entries[path]
	}
}
