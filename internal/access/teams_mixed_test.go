package access_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

const receiverSecret = "k7Qp2xVm9Lr4Tz8Wc3Hn6Bd1"

func changeIDs(c apptest.Client, query string) (ids []string) {
	c.T.Helper()
	for _, change := range apptest.Decode[wire.List[wire.StagedChange]](c.Do("GET", "/changes?"+query, nil).Want(http.StatusOK)).Items {
		ids = append(ids, change.ID)
	}
	return ids
}

func moveTo(name, search string) object {
	return object{"title": "Move", "select": object{"q": search}, "patch": region(name)}
}

func propose(c apptest.Client, request object) string {
	c.T.Helper()
	return apptest.Decode[wire.StagedChange](c.Do("POST", "/changes", request).Want(http.StatusCreated)).ID
}

func TestATeamCannotTouchTheMachinesOfAnotherThatUsesItsConfig(t *testing.T) {
	testenv.Databases(t, func(t *testing.T, url string) {
		s, rancher := startTeams(t, url)
		books := member(s, wire.RoleOperator, "books")
		config := s.UseInTeam(rancher, books.Create(droplet("ledger", "lent")), "payroll-prod", "payroll")
		path := apptest.Path(config)
		for _, p := range []probe{
			{"PATCH", path + "?allowRollout=true", region("lon1")},
			{"PATCH", path + "?dryRun=true", region("lon1")},
			{"PATCH", path, object{"suspended": true}},
			{"PATCH", path, object{"driftPolicy": "enforce"}},
			{"POST", path + "/rollout", nil},
			{"POST", path + "/accept-drift", nil},
			{"DELETE", path, nil},
			{"DELETE", path + "?orphan=true", nil},
			{"POST", "/changes?allowRollout=true", moveTo("lon1", "lent")},
		} {
			reply := books.Do(p.method, p.path, p.body)
			reply.Refused(http.StatusForbidden, wire.CodeForbidden, "a cluster outside the team")
			lacks(t, reply, "payroll")
		}
		lacks(t, books.Do("PATCH", path, object{"labels": object{"tier": "gold"}}).Want(http.StatusOK), "payroll")

		// To consent takes an operator on both sides.
		half := s.As(newToken(s, "half", "", teamGrant(wire.RoleOperator, "books"), teamGrant(wire.RoleEditor, "payroll")).Secret)
		half.Do("PATCH", path+"?allowRollout=true", region("lon1")).Refused(http.StatusForbidden, wire.CodeForbidden, "operator")
		change := propose(half, moveTo("fra1", "lent"))
		half.Do("POST", "/changes/"+change+"/approve", nil).Refused(http.StatusForbidden, wire.CodeForbidden, "for team payroll")
		books.Do("POST", "/changes/"+change+"/approve", nil).Want(http.StatusNotFound)
		both := s.As(newToken(s, "both", "", teamGrant(wire.RoleOperator, "books"), teamGrant(wire.RoleOperator, "payroll")).Secret)
		both.Do("PATCH", path+"?allowRollout=true&wait=60s", region("lon1")).Want(http.StatusOK)

		same(t, len(events(s.Client, "consented=true")[0].Consented), 1)
		for _, path := range []string{path, "/machine-configs", "/events", "/pools", "/changes"} {
			lacks(t, books.Do("GET", path, nil).Want(http.StatusOK), "payroll")
		}
		for _, query := range []string{"cluster=payroll-prod", "clusterSelector=team%3Dpayroll"} {
			same(t, len(books.Do("GET", "/machine-configs?"+query, nil).Want(http.StatusOK).Configs()), 0)
			same(t, len(both.Do("GET", "/machine-configs?"+query, nil).Want(http.StatusOK).Configs()), 1)
		}
	})
}

func TestAHeldConfigAndAnUnmanagedOneNameNoClusterOutsideTheTeam(t *testing.T) {
	s, rancher := startTeams(t, "")
	books := member(s, wire.RoleOperator, "books")
	config := books.Create(droplet("ledger", "lent"))
	books.Do("PATCH", apptest.Path(config), object{"suspended": true}).Want(http.StatusOK)
	books.Do("PATCH", apptest.Path(config), region("lon1")).Want(http.StatusOK)
	s.Use(rancher, config, "of-no-team", 3)
	s.Do("PATCH", apptest.Path(config), object{"suspended": false}).Want(http.StatusOK)
	s.AwaitState(config, wire.StateHeld, "of-no-team")
	books.AwaitState(config, wire.StateHeld, "a cluster outside the team")

	_, err := rancher.Create(dropletKind, "ledger", "stray", sandbox.Object{"metadata": inTeam("books", object{})})
	check(t, err)
	check(t, rancher.PutCluster("ledger", "of-no-team-either", sandbox.Pool{Name: "workers", Kind: dropletKind, ConfigName: "stray", Machines: 1}))
	for _, path := range []string{apptest.Path(config), "/events", "/unmanaged"} {
		lacks(t, books.Do("GET", path, nil).Want(http.StatusOK), "of-no-team")
	}
	books.Do("POST", "/adopt", object{"items": []object{{"fleetNamespace": "ledger", "kind": dropletKind, "name": "stray"}}}).
		Refused(http.StatusForbidden, wire.CodeForbidden, "a cluster outside the team")
}

func TestATeamsEnforceRepairsOnlyItsOwnClusters(t *testing.T) {
	s, rancher := startTeams(t, "")
	request := droplet("ledger", "lent")
	request["driftPolicy"] = wire.DriftEnforce
	config := s.UseInTeam(rancher, member(s, wire.RoleOperator, "books").Create(request), "prod", "payroll")
	_, err := rancher.Patch(config.Kind, "ledger", config.Name, sandbox.Object{"region": "fra1"})
	check(t, err)
	s.AwaitState(config, wire.StateDrifted, "region")
	s.Do("POST", apptest.Path(config)+"/sync?wait=60s", nil).Want(http.StatusOK)
	same(t, len(events(s.Client, "type=machineconfig.repaired")), 0)

	check(t, rancher.LabelCluster("ledger", "prod", map[string]string{"team": "books"}))
	s.AwaitState(config, wire.StateReady, "")
	same(t, len(events(s.Client, "type=machineconfig.repaired")), 1)
}

func TestAChangeOfSeveralTeamsIsOnlyForThoseWhoHaveAll(t *testing.T) {
	testenv.Databases(t, func(t *testing.T, url string) {
		s, _ := startTeams(t, url)
		books, both := member(s, wire.RoleOperator, "books"), member(s, wire.RoleOperator, "books", "payroll")
		books.Create(droplet("ledger", "workers"))
		s.Create(inTeam("payroll", droplet("ledger", "workers")))
		own, spanning := propose(books, moveTo("lon1", "workers")), propose(s.Client, moveTo("lon1", "workers"))

		same(t, changeIDs(books, "limit=1"), []string{own})
		same(t, len(changeIDs(both, "")), 2)
		same(t, len(changeIDs(both, "fleetNamespace=payroll")), 0)
		same(t, apptest.Decode[wire.StagedChange](books.Do("GET", "/changes/"+own, nil)).Steps.Total, 1)
		books.Do("POST", "/changes/"+spanning+"/cancel", nil).Want(http.StatusNotFound)
		lacks(t, books.Do("GET", "/events", nil), spanning)
		same(t, len(events(books, "type=change.proposed")), 1)
		same(t, len(events(s.Client, "type=change.proposed")), 2)
		both.Do("POST", "/changes/"+spanning+"/approve", nil).Want(http.StatusOK)
	})
}

func TestAStepIsStaleOnceItsConfigOrClusterHasLeftTheTeam(t *testing.T) {
	s, rancher := startTeams(t, "")
	books := member(s, wire.RoleOperator, "books")
	config := books.Create(droplet("ledger", "workers"))
	change := "/changes/" + propose(books, moveTo("lon1", "workers"))
	lent := books.Create(droplet("ledger", "lent"))
	other := "/changes/" + propose(books, moveTo("lon1", "lent"))
	s.Do("PATCH", apptest.Path(config), inTeam("payroll", object{})).Want(http.StatusOK)
	s.UseInTeam(rancher, lent, "payroll-prod", "payroll")

	for path, config := range map[string]*wire.MachineConfig{change: config, other: lent} {
		books.Do("POST", path+"/approve", nil).Want(http.StatusOK)
		ended := books.Do("GET", path+"?wait=60s", nil).Want(http.StatusOK)
		same(t, apptest.Decode[wire.StagedChange](ended).Steps.Stale, 1)
		lacks(t, ended, "payroll")
		same(t, s.Get(config).Fields["region"], "ams3")
	}
}

func TestATeamsReceiverKeepsToItsTeam(t *testing.T) {
	s, rancher := startTeams(t, "")
	grantTo := func(team string) {
		s.Do("PUT", "/receivers/images", object{
			"scheme": "gitlab", "secret": receiverSecret, "action": "patch", "allowRollout": true, "grants": []grant{teamGrant(wire.RoleOperator, team)},
		}).Want(http.StatusOK)
	}
	call := func() (status int, body []byte) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+"/hooks/images",
			strings.NewReader(`{"fleetNamespace": "ledger", "labelSelector": "team", "digitaloceanConfig": {"region": "lon1"}}`))
		check(t, err)
		request.Header.Set("X-Gitlab-Token", receiverSecret)
		response, err := apptest.HTTP.Do(request)
		check(t, err)
		defer response.Body.Close()
		body, err = io.ReadAll(response.Body)
		check(t, err)
		return response.StatusCode, body
	}
	create := func(team, name, clusterTeam string) *wire.MachineConfig {
		return s.UseInTeam(rancher, s.Create(inTeam(team, droplet("ledger", name))), name+"-prod", clusterTeam)
	}
	own, lent, theirs := create("books", "own", "books"), create("books", "lent", "payroll"), create("payroll", "theirs", "payroll")
	grantTo("books")

	var answer struct {
		Items []struct{ ID string }
		Left  []struct{ ID, Code string }
	}
	_, body := call()
	check(t, json.Unmarshal(body, &answer))
	same(t, answer, json.RawMessage(`{"Items":[{"ID":"`+own.ID+`"}],"Left":[{"ID":"`+lent.ID+`","Code":"forbidden"}]}`))
	member(s, wire.RoleEditor, "books", "payroll").Do("PATCH", apptest.Path(theirs), inTeam("books", object{})).
		Refused(http.StatusForbidden, wire.CodeForbidden, "the receiver images")

	grantTo("payroll")
	if status, body := call(); status < 400 || strings.Contains(string(body), own.Name) {
		t.Errorf("a repeat under another team's grant answered %d: %s", status, body)
	}
}
