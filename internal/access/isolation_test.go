package access_test

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/sandboxtest"
	"github.com/paddock/paddock/test/testenv"
)

const dropletKind = "DigitaloceanConfig"

// startTeams runs a server whose Rancher has the workspaces ledger and payroll.
func startTeams(t *testing.T, databaseURL string) (*apptest.Server, *sandbox.Rancher) {
	t.Helper()
	rancher := sandboxtest.Memory(t)
	check(t, rancher.AddNamespace("ledger"))
	check(t, rancher.AddNamespace("payroll"))
	return apptest.Start(t, apptest.Settings(t, databaseURL, rancher)), rancher
}

func manifest(namespace, team, name string) object {
	return object{
		"apiVersion": wire.APIVersion, "kind": dropletKind, "size": "s-8vcpu-16gb",
		"metadata": object{"namespace": namespace, "name": name, "labels": object{"team": team}},
	}
}

type probe struct {
	method, path string
	body         any
}

// probes are all the ways to ask about the things of the team payroll in a namespace, by name or at large.
func probes(namespace, change string) []probe {
	salaries := inTeam("payroll", droplet(namespace, "salaries"))
	patch := object{"digitaloceanConfig": object{"region": "lon1"}}
	all := []probe{
		{"POST", "/machine-configs?dryRun=true", salaries},
		{"POST", "/machine-configs?dryRun=true", object{"generateName": "mine", "fleetNamespace": namespace, "preset": "salaries"}},
		{"POST", "/apply?dryRun=true", salaries},
		{"POST", "/apply?dryRun=true", manifest(namespace, "payroll", "salaries")},
		{"POST", "/apply?dryRun=true", manifest(namespace, "payroll", "stray")},
		{"POST", "/apply?dryRun=true&keepNames=true", manifest(namespace, "ledger", "salaries")},
		{"POST", "/apply?dryRun=true&keepNames=true", manifest(namespace, "ledger", "stray")},
		{"POST", "/changes?dryRun=true", object{"title": "All", "select": object{"labelSelector": "team=payroll"}, "patch": patch}},
		{"POST", "/changes?dryRun=true", object{"title": "Waves", "select": object{"q": "books"}, "patch": patch,
			"strategy": object{"waves": []object{{"name": "theirs", "clusterSelector": "team=payroll"}}}}},
	}
	for _, item := range [][2]string{{namespace, "stray"}, {namespace, "salaries"}, {"ledger", "stray"}} {
		all = append(all, probe{"POST", "/adopt?dryRun=true", object{"items": []object{{"fleetNamespace": item[0], "kind": dropletKind, "name": item[1]}}}})
	}
	get := func(paths ...string) {
		for _, path := range paths {
			all = append(all, probe{"GET", path, nil})
		}
	}
	there := "fleetNamespace=" + namespace
	for _, query := range []string{"", "limit=1", there, "fleetNamespace=*", "name=salaries", "actor=admin", "type=token.created", "consented=true"} {
		get("/events?" + query)
	}
	for _, query := range []string{"", there, "q=salaries", "labelSelector=team%3Dpayroll", "labelSelector=!none", "field=size%3Ds-8vcpu-16gb", "state=Ready",
		"cluster=payroll-prod", "clusterSelector=team%3Dpayroll", "inUse=true", "health=Unknown,Rolling,Healthy"} {
		get("/machine-configs?limit=1&"+query, "/export?"+query)
	}
	for _, query := range []string{"", there, "cluster=payroll-prod", "clusterSelector=team%3Dpayroll", "config=salaries", "role=worker"} {
		get("/pools?limit=1&"+query, "/inventory?"+query)
	}
	get("/unmanaged", "/unmanaged?"+there, "/rancher", "/presets", "/presets?"+there, "/presets/salaries", "/presets/salaries/schema",
		"/policies", "/policies/salaries", "/rollout-rules", "/rollout-rules/salaries", "/changes?limit=1", "/changes?"+there,
		"/pools/"+namespace+"/payroll-prod/workers", "/pools/"+namespace+"/payroll-prod/workers/machines")
	for _, call := range []string{"GET ", "PUT ", "PATCH ", "DELETE ", "GET /revisions", "POST /rollout", "POST /accept-drift", "POST /sync"} {
		method, action, _ := strings.Cut(call, " ")
		all = append(all, probe{method, "/machine-configs/" + namespace + "/salaries" + action, salaries})
	}
	for _, call := range []string{"GET ", "GET /steps", "POST /approve", "POST /pause", "POST /cancel", "POST /undo", "POST /steps/1/skip"} {
		method, action, _ := strings.Cut(call, " ")
		all = append(all, probe{method, "/changes/" + change + action, nil})
	}
	if namespace == "payroll" {
		get("/quotas", "/quotas/payroll") // the teams in a namespace share its quota
	}
	return append(all, probe{"POST", "/machine-configs/" + namespace + "/salaries/rollback", object{"generation": 1}})
}

// answers gives all that a token is told in reply to the probes, and its counts.
func answers(s *apptest.Server, token, namespace, change string) (told []string) {
	for _, p := range probes(namespace, change) {
		reply := s.As(token).Do(p.method, p.path, p.body, "X-Request-Id", "probe")
		told = append(told, strings.ReplaceAll(fmt.Sprintf("%s %s: %d %s %s", p.method, p.path, reply.Status, reply.Header.Get("ETag"), reply.Body), change, "ID"))
	}
	counts, err := s.App.Configs.Count(s.T.Context(), core.Caller{Grants: selfOf(s, token).Grants}, wire.Filter{})
	return append(told, fmt.Sprint("counts: ", counts, err))
}

func TestAnotherTeamsConfigsChangeNoAnswer(t *testing.T) {
	for name, grants := range map[string][2]grant{
		"in its own namespace": {{Role: wire.RoleOperator, FleetNamespace: "ledger"}, {Role: wire.RoleViewer, FleetNamespace: "payroll"}},
		"in the same one":      {teamGrant(wire.RoleOperator, "ledger"), teamGrant(wire.RoleViewer, "payroll")},
		"in any":               {{Role: wire.RoleOperator, FleetNamespace: "*", Team: "ledger"}, teamGrant(wire.RoleViewer, "payroll")},
	} {
		t.Run(name, func(t *testing.T) {
			testenv.Databases(t, func(t *testing.T, url string) { leavesNoTrace(t, url, grants[0], grants[1]) })
		})
	}
}

func leavesNoTrace(t *testing.T, url string, outside, inside grant) {
	s, rancher := startTeams(t, url)
	outsider, namespace := newToken(s, "ledger-ops", "", outside).Secret, inside.FleetNamespace
	s.UseInTeam(rancher, s.As(outsider).Create(inTeam("ledger", droplet("ledger", "books"))), "ledger-prod", "ledger")
	before := answers(s, outsider, namespace, "chg-none")

	salaries := s.Do("POST", "/apply?keepNames=true&wait=60s", manifest(namespace, "payroll", "salaries")).Want(http.StatusOK).Configs()[0]
	s.UseInTeam(rancher, salaries, "payroll-prod", "payroll")
	s.Create(inTeam("payroll", droplet(namespace, "books")))
	s.Create(droplet(namespace, "of-no-team"))
	_, err := rancher.Create(dropletKind, namespace, "stray", sandbox.Object{"size": "s-8vcpu-16gb", "metadata": inTeam("payroll", object{})})
	check(t, err)
	change := apptest.Decode[wire.StagedChange](s.Do("POST", "/changes?allowRollout=true", object{
		"title": "Move", "select": object{"q": "salaries"}, "patch": object{"digitaloceanConfig": object{"region": "fra1"}}, "notBefore": "2100-01-01T00:00:00Z",
	}).Want(http.StatusCreated))
	only := []string{namespace}
	s.Do("PUT", "/presets/salaries", object{"config": inTeam("payroll", object{"digitaloceanConfig": object{"region": "ams3"}}), "fleetNamespaces": only}).Want(http.StatusOK)
	s.Do("PUT", "/policies/salaries", object{"expression": "true", "fleetNamespaces": only}).Want(http.StatusOK)
	s.Do("PUT", "/rollout-rules/salaries", object{"clusterSelector": "team=payroll", "approvals": 1, "fleetNamespaces": only}).Want(http.StatusOK)
	s.Do("PUT", "/quotas/payroll", object{"maxConfigs": 9}).Want(http.StatusOK)
	insider := newToken(s, "payroll-view", "", inside).Secret

	for i, after := range answers(s, outsider, namespace, change.ID) {
		if after != before[i] {
			t.Errorf("before: %s\nafter: %s", before[i], after)
		}
	}
	for _, path := range []string{"/machine-configs?q=salaries", "/machine-configs?cluster=payroll-prod", "/export", "/events", "/events?type=change.approved",
		"/unmanaged", "/presets", "/rollout-rules", "/pools", "/changes/" + change.ID} {
		if body := string(s.As(insider).Do("GET", path, nil).Want(http.StatusOK).Body); !strings.Contains(body, "payroll") {
			t.Errorf("the team itself finds nothing at %s: %s", path, body)
		}
	}
	same(t, changeIDs(s.As(insider), "fleetNamespace="+namespace), []string{change.ID})
}

func TestTheEventStreamKeepsToItsReaderAndEndsWithTheToken(t *testing.T) {
	s := start(t)
	token := newToken(s, "watcher", "", teamGrant(wire.RoleViewer, "books"), grant{Role: wire.RoleViewer, FleetNamespace: "archive"})
	create := func(namespace, team, name string) {
		s.Do("POST", "/machine-configs", inTeam(team, droplet(namespace, name))).Want(http.StatusCreated)
	}
	create("payroll", "books", "earlier")
	create("ledger", "payroll", "earlier")
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+"/api/v1/events/stream", nil)
	check(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + token.Secret}, "Last-Event-Id": {"0"}}
	response, err := (&http.Client{Timeout: time.Minute}).Do(request)
	check(t, err)
	defer response.Body.Close()

	create("payroll", "books", "later")
	create("ledger", "payroll", "later")
	create("ledger", "books", "seen")
	revoked, lines := false, bufio.NewScanner(response.Body)
	for lines.Scan() {
		switch line := lines.Text(); {
		case strings.Contains(line, "payroll") || strings.Contains(line, "token.") || strings.Contains(line, "too-late"):
			t.Errorf("the stream has %s", line)
		case strings.Contains(line, "nc-seen-") && !revoked:
			revoked = true
			s.Do("DELETE", "/tokens/"+token.ID, nil).Want(http.StatusNoContent)
			create("archive", "books", "too-late")
		}
	}
	if !revoked || lines.Err() != nil {
		t.Errorf("the stream answered %d and ended with %v; the reader's own event came: %v", response.StatusCode, lines.Err(), revoked)
	}
}
