package store

import (
	"maps"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
)

// teamTest gives the condition that a row belongs to one of some teams.
type teamTest func(c *conditions, teams []string) string

// covered gives the condition that a scope covers a row, whose namespace is in a column.
func (r reader) covered(c *conditions, scope core.Scope, column string, inTeams teamTest) string {
	if scope.All {
		return "1 = 1"
	}
	either := []string{"1 = 0"}
	if len(scope.Namespaces) > 0 {
		either = []string{r.oneOf(c, column, scope.Namespaces)}
	} else if len(scope.Teams) > 0 {
		either = nil
	}
	teams := map[string][]string{}
	for _, place := range scope.Teams {
		teams[place.Namespace] = append(teams[place.Namespace], place.Team)
	}
	for _, namespace := range slices.Sorted(maps.Keys(teams)) {
		test := inTeams(c, teams[namespace])
		if namespace != wire.AllNamespaces {
			test += " AND " + column + " = " + c.arg(namespace)
		}
		either = append(either, test)
	}
	return "(" + strings.Join(either, " OR ") + ")"
}

func (r reader) oneOf(c *conditions, column string, values []string) string {
	if len(values) == 1 {
		return column + " = " + c.arg(values[0])
	}
	return r.dialect.among(column, c.arg(r.dialect.list(values)))
}

// byTeamColumn spells out that the team is not empty, which lets a planner use a partial index.
func (r reader) byTeamColumn(c *conditions, teams []string) string {
	return "team <> '' AND " + r.oneOf(c, "team", teams)
}

func (r reader) byConfigLabel(c *conditions, teams []string) string {
	return "EXISTS (SELECT 1 FROM config_terms WHERE config_id = c.id AND " + r.amongTeamTerms(c, teams) + ")"
}

func (r reader) byClusterLabel(c *conditions, teams []string) string {
	return "EXISTS (SELECT 1 FROM pool_terms WHERE pool_id = p.id AND " + r.amongTeamTerms(c, teams) + ")"
}

func (r reader) amongTeamTerms(c *conditions, teams []string) string {
	terms := make([]machineconfig.Term, len(teams))
	for i, team := range teams {
		terms[i] = machineconfig.TeamTerm(team)
	}
	return r.dialect.among("term", c.arg(r.termList(terms)))
}

// withSoleTeam adds the test that a scope of one team implies. A page can then walk that team's entries alone.
func withSoleTeam(tests []machineconfig.TermTest, scope core.Scope) []machineconfig.TermTest {
	if scope.All || len(scope.Namespaces) > 0 || len(scope.Teams) == 0 ||
		slices.ContainsFunc(scope.Teams, func(place core.Place) bool { return place.Team != scope.Teams[0].Team }) {
		return tests
	}
	return append(slices.Clip(tests), machineconfig.TermTest{AnyOf: []machineconfig.Term{machineconfig.TeamTerm(scope.Teams[0].Team)}})
}
