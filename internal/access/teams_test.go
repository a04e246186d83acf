package access_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/test/apptest"
)

// teamGrant is for a team in the namespace ledger, which all teams of these tests share.
func teamGrant(role wire.Role, team string) grant {
	return grant{Role: role, FleetNamespace: "ledger", Team: team}
}

// member gives a client that has the role for each of the teams.
func member(s *apptest.Server, role wire.Role, teams ...string) apptest.Client {
	var grants []grant
	for _, team := range teams {
		grants = append(grants, teamGrant(role, team))
	}
	return s.As(newToken(s, strings.Join(teams, "-")+"-"+string(role), "", grants...).Secret)
}

func inTeam(team any, request object) object {
	request["labels"] = object{"team": team}
	return request
}

func region(name string) object { return object{"digitaloceanConfig": object{"region": name}} }

func lacks(t *testing.T, reply *apptest.Reply, words ...string) {
	t.Helper()
	for _, word := range words {
		if strings.Contains(string(reply.Body), word) {
			t.Errorf("%q is in %s", word, reply.Body)
		}
	}
}

func TestATeamIsALabelsValueAndNeverAnAdmin(t *testing.T) {
	s := start(t)
	for _, wrong := range []string{
		`{role: admin, fleetNamespace: "*", team: books}`,
		`{role: editor, fleetNamespace: ledger, team: "*"}`,
		`{role: editor, fleetNamespace: ledger, team: "a b"}`,
		`{role: editor, fleetNamespace: ledger, team: ""}`,
		`{role: editor, fleetNamespace: ledger, team: }`,
	} {
		grants := "grants: [" + wrong + "]}"
		s.Do("POST", "/tokens", "{name: ci, "+grants).Refused(http.StatusUnprocessableEntity, wire.CodeInvalid, "/grants/0/team")
		s.Do("PUT", "/binding-rules/ci", `{selector: "true", `+grants).Refused(http.StatusUnprocessableEntity, wire.CodeInvalid, "/grants/0/team")
		s.Do("PUT", "/receivers/ci", "{scheme: gitlab, secret: "+receiverSecret+", action: create, "+grants).Refused(http.StatusUnprocessableEntity, wire.CodeInvalid, "/grants/0/team")
	}
	books := teamGrant(wire.RoleEditor, "books")
	same(t, selfOf(s, newToken(s, "ci", "", books).Secret).Grants, []grant{books})
	if message := events(s.Client, "type=token.created")[0].Message; !strings.Contains(message, "editor in ledger for team books") {
		t.Errorf("the audit log says %q", message)
	}
}

func TestAConfigGetsItsMakersTeamAndMovesOnlyWithBoth(t *testing.T) {
	s, _ := startTeams(t, "")
	books, payroll, both := member(s, wire.RoleEditor, "books"), member(s, wire.RoleEditor, "payroll"), member(s, wire.RoleEditor, "books", "payroll")
	both.Do("POST", "/machine-configs", droplet("ledger", "a")).Refused(http.StatusUnprocessableEntity, wire.CodeInvalid, "/labels/team", "books, payroll")
	books.Do("POST", "/machine-configs", inTeam("payroll", droplet("ledger", "a"))).Refused(http.StatusForbidden, wire.CodeForbidden)
	books.Do("POST", "/machine-configs", droplet("payroll", "a")).Refused(http.StatusForbidden, wire.CodeForbidden)

	first := []string{"Idempotency-Key", "first"}
	config := books.Do("POST", "/machine-configs?wait=60s", droplet("ledger", "a"), first...).Want(http.StatusCreated).Config()
	path := apptest.Path(config)
	same(t, config.Labels, object{"team": "books"})
	same(t, books.Do("PUT", path, droplet("ledger", "a")).Want(http.StatusOK).Config().Plan.Action, wire.ActionNone)
	books.Do("PATCH", path, region("lon1")).Want(http.StatusOK)
	for _, team := range []any{"payroll", "", nil} {
		books.Do("PATCH", path, inTeam(team, object{})).Refused(http.StatusForbidden, wire.CodeForbidden, "team")
	}
	both.Do("PATCH", path, inTeam("payroll", region("fra1"))).Want(http.StatusOK)
	payroll.Do("PATCH", path, region("sgp1")).Want(http.StatusOK)

	books.Do("GET", path, nil).Want(http.StatusNotFound)
	lacks(t, books.Do("POST", "/machine-configs?wait=1s", droplet("ledger", "a"), first...).Want(http.StatusCreated), "payroll", "sgp1")
	lacks(t, books.Do("GET", "/events", nil), "payroll", "sgp1")
	same(t, len(events(books, "type=machineconfig.created")), 1)
	same(t, len(events(payroll, "type=machineconfig.created")), 0)
	lacks(t, payroll.Do("GET", path+"/revisions", nil).Want(http.StatusOK), "books-editor", "lon1")
	payroll.Do("POST", path+"/rollback", object{"generation": 2}).Refused(http.StatusUnprocessableEntity, wire.CodeInvalid, "/generation")
	payroll.Do("POST", path+"/rollback", object{"generation": 3}).Want(http.StatusOK)
}

func TestARollbackToBeforeTheLabelKeepsTheTeam(t *testing.T) {
	s, _ := startTeams(t, "")
	books, path := member(s, wire.RoleEditor, "books"), apptest.Path(s.Create(droplet("ledger", "a")))
	books.Do("GET", path, nil).Want(http.StatusNotFound)
	s.Do("PATCH", path, inTeam("books", region("lon1"))).Want(http.StatusOK)
	back := books.Do("POST", path+"/rollback", object{"generation": 1}).Want(http.StatusOK).Config()
	same(t, []any{back.Labels, back.Fields["region"]}, []any{object{"team": "books"}, "ams3"})
}

func TestEachTeamHasItsOwnGenerateNames(t *testing.T) {
	s, _ := startTeams(t, "")
	apply := func(c apptest.Client, request object, want wire.Action) *wire.MachineConfig {
		t.Helper()
		config := c.Do("POST", "/apply", request).Want(http.StatusOK).Configs()[0]
		same(t, config.Plan.Action, want)
		return config
	}
	// Seeing another team's config does not make it the one that is meant.
	books := s.As(newToken(s, "ci", "", ledgerViewer, teamGrant(wire.RoleEditor, "books")).Secret)
	payroll, both := member(s, wire.RoleEditor, "payroll"), member(s, wire.RoleEditor, "books", "payroll")
	theirs := apply(payroll, droplet("ledger", "workers"), wire.ActionCreate)
	ours := apply(books, droplet("ledger", "workers"), wire.ActionCreate)
	same(t, apply(books, droplet("ledger", "workers"), wire.ActionNone).ID, ours.ID)
	same(t, apply(both, inTeam("payroll", droplet("ledger", "workers")), wire.ActionNone).ID, theirs.ID)
	both.Do("POST", "/apply", droplet("ledger", "workers")).Refused(http.StatusConflict, wire.CodeAmbiguousName)
	books.Do("PATCH", apptest.Path(theirs), region("lon1")).Refused(http.StatusForbidden, wire.CodeForbidden, "for team payroll")

	named := droplet("ledger", "workers")
	named["name"] = ours.Name
	same(t, apply(payroll, named, wire.ActionNone).ID, theirs.ID)
}

func TestPoliciesSeeTheRoleThatATeamHasOverItsConfig(t *testing.T) {
	s, _ := startTeams(t, "")
	s.Do("PUT", "/policies/teams", object{"expression": `caller.role == "operator" && caller.grants[0].team == config.labels.team`}).Want(http.StatusOK)
	member(s, wire.RoleEditor, "books").Do("POST", "/machine-configs", droplet("ledger", "a")).Want(http.StatusUnprocessableEntity)
	member(s, wire.RoleOperator, "books").Do("POST", "/machine-configs", droplet("ledger", "a")).Want(http.StatusCreated)
}
