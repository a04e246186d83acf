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

func manifest(namespace, name string) object {
	return object{
		"apiVersion": wire.APIVersion, "kind": dropletKind, "size": "s-8vcpu-16gb",
		"metadata": object{"namespace": namespace, "name": name, "labels": object{"team": namespace}},
	}
}

type probe struct {
	method, path string
	body         any
}

// probes are all the ways to ask about payroll's configs, by name or at large.
func probes() []probe {
	all := []probe{
		{"POST", "/machine-configs?dryRun=true", droplet("payroll", "salaries")},
		{"POST", "/apply?dryRun=true", droplet("payroll", "salaries")},
		{"POST", "/apply?dryRun=true", manifest("payroll", "salaries")},
		{"POST", "/apply?dryRun=true&keepNames=true", manifest("payroll", "stray")},
		{"POST", "/adopt?dryRun=true", object{"items": []object{{"fleetNamespace": "payroll", "kind": dropletKind, "name": "stray"}}}},
		{"POST", "/adopt?dryRun=true", object{"items": []object{{"fleetNamespace": "ledger", "kind": dropletKind, "name": "stray"}}}},
	}
	for _, query := range []string{"", "limit=1", "fleetNamespace=payroll", "name=salaries", "actor=admin", "type=token.created"} {
		all = append(all, probe{"GET", "/events?" + query, nil})
	}
	for _, query := range []string{"", "fleetNamespace=payroll", "q=salaries", "labelSelector=team%3Dpayroll", "labelSelector=!none", "field=size%3Ds-8vcpu-16gb", "state=Ready"} {
		all = append(all, probe{"GET", "/machine-configs?limit=1&" + query, nil}, probe{"GET", "/export?" + query, nil})
	}
	for _, path := range []string{"/unmanaged", "/unmanaged?fleetNamespace=payroll", "/rancher", "/presets", "/presets/salaries", "/presets/salaries/schema", "/quotas", "/quotas/payroll", "/policies", "/policies/salaries"} {
		all = append(all, probe{"GET", path, nil})
	}
	for _, call := range []string{"GET ", "PUT ", "PATCH ", "DELETE ", "GET /revisions", "POST /rollout", "POST /accept-drift", "POST /sync"} {
		method, action, _ := strings.Cut(call, " ")
		all = append(all, probe{method, "/machine-configs/payroll/salaries" + action, droplet("payroll", "salaries")})
	}
	return append(all, probe{"POST", "/machine-configs/payroll/salaries/rollback", object{"generation": 1}})
}

// answers gives all that a token is told in reply to the probes, and its counts.
func answers(s *apptest.Server, token string) (told []string) {
	for _, p := range probes() {
		reply := s.As(token).Do(p.method, p.path, p.body, "X-Request-Id", "probe")
		told = append(told, fmt.Sprintf("%s %s: %d %s %s", p.method, p.path, reply.Status, reply.Header.Get("ETag"), reply.Body))
	}
	counts, err := s.App.Configs.Count(s.T.Context(), core.Caller{Grants: selfOf(s, token).Grants}, wire.Filter{})
	return append(told, fmt.Sprint("counts: ", counts, err))
}

func TestAnotherTeamsConfigsChangeNoAnswer(t *testing.T) {
	testenv.Databases(t, func(t *testing.T, url string) {
		s, rancher := startTeams(t, url)
		outsider := newToken(s, "ledger-ops", "", grant{Role: wire.RoleOperator, FleetNamespace: "ledger"}).Secret
		s.Use(rancher, s.As(outsider).Create(droplet("ledger", "books")), "ledger-prod", 1)
		before := answers(s, outsider)

		salaries := s.Do("POST", "/apply?keepNames=true&wait=60s", manifest("payroll", "salaries")).Want(http.StatusOK).Configs()[0]
		s.Use(rancher, salaries, "payroll-prod", 3)
		s.Create(droplet("payroll", "books"))
		_, err := rancher.Create(dropletKind, "payroll", "stray", sandbox.Object{"size": "s-8vcpu-16gb"})
		check(t, err)
		only := []string{"payroll"}
		s.Do("PUT", "/presets/salaries", object{"config": object{"digitaloceanConfig": object{"region": "ams3"}}, "fleetNamespaces": only}).Want(http.StatusOK)
		s.Do("PUT", "/policies/salaries", object{"expression": "true", "fleetNamespaces": only}).Want(http.StatusOK)
		s.Do("PUT", "/quotas/payroll", object{"maxConfigs": 2}).Want(http.StatusOK)
		insider := newToken(s, "payroll-view", "", grant{Role: wire.RoleViewer, FleetNamespace: "payroll"}).Secret

		for i, after := range answers(s, outsider) {
			if after != before[i] {
				t.Errorf("before: %s\nafter: %s", before[i], after)
			}
		}
		for _, path := range []string{"/machine-configs?q=salaries", "/export", "/events", "/unmanaged", "/presets"} {
			if body := string(s.As(insider).Do("GET", path, nil).Want(http.StatusOK).Body); !strings.Contains(body, "payroll") {
				t.Errorf("the team itself finds nothing at %s: %s", path, body)
			}
		}
	})
}

func TestTheEventStreamKeepsToItsReaderAndEndsWithTheToken(t *testing.T) {
	s := start(t)
	token := newToken(s, "watcher", "", ledgerViewer)
	create := func(namespace, name string) {
		s.Do("POST", "/machine-configs", droplet(namespace, name)).Want(http.StatusCreated)
	}
	create("payroll", "earlier")
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+"/api/v1/events/stream", nil)
	check(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + token.Secret}, "Last-Event-Id": {"0"}}
	response, err := (&http.Client{Timeout: time.Minute}).Do(request)
	check(t, err)
	defer response.Body.Close()

	create("payroll", "later")
	create("ledger", "seen")
	revoked, lines := false, bufio.NewScanner(response.Body)
	for lines.Scan() {
		switch line := lines.Text(); {
		case strings.Contains(line, "payroll") || strings.Contains(line, "token.") || strings.Contains(line, "too-late"):
			t.Errorf("the stream has %s", line)
		case strings.Contains(line, "nc-seen-") && !revoked:
			revoked = true
			s.Do("DELETE", "/tokens/"+token.ID, nil).Want(http.StatusNoContent)
			create("ledger", "too-late")
		}
	}
	if !revoked || lines.Err() != nil {
		t.Errorf("the stream answered %d and ended with %v; the reader's own event came: %v", response.StatusCode, lines.Err(), revoked)
	}
}
