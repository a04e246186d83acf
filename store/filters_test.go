package store_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
)

// Some of these begin with another, and languages sort them otherwise than bytes do.
var namespaces = []string{"team", "team-a", "team-b", "team0", "teama"}

var scopes = rapid.Custom(func(t *rapid.T) core.Scope {
	if rapid.Bool().Draw(t, "all") {
		return everywhere
	}
	places := rapid.Custom(func(t *rapid.T) core.Place {
		return core.Place{Namespace: rapid.SampledFrom(append([]string{"*"}, namespaces...)).Draw(t, "namespace"), Team: rapid.SampledFrom(teams).Draw(t, "team")}
	})
	return core.ScopeOf(rapid.SliceOfN(places, 0, 4).Draw(t, "places")...)
})

var teams = []string{"", "books", "payroll"}

// orUnset leaves most parts of a query out, so that most queries match something.
func orUnset[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(append(make([]T, 2*len(values)), values...)).Draw(t, label)
}

func matches(query machineconfig.Query, saved machineconfig.Saved) bool {
	config := saved.Config
	for _, test := range query.Terms {
		if test.Not == slices.ContainsFunc(test.AnyOf, func(term machineconfig.Term) bool { return slices.Contains(config.Terms, term) }) {
			return false
		}
	}
	return query.Scope.Covers(core.Place{Namespace: config.ID.Namespace, Team: config.Spec.Team()}) && cmp.Or(query.Driver, config.Driver) == config.Driver &&
		cmp.Or(query.State, config.State()) == config.State() && (!query.Unseen || config.Unseen()) &&
		strings.Contains(saved.Index.Search, query.Search)
}

func variedConfigs() []machineconfig.Saved {
	var all []machineconfig.Saved
	for i := range 90 {
		config := newConfig(fmt.Sprintf("%s/%s%d", namespaces[i%5], []string{"a-", "a", "a."}[i%3], i))
		config.Driver = []string{"linode", "azure"}[i%2]
		if i%7 < 3 {
			config.Spec["suspended"] = drivers.Flag(true)
		}
		if i%11 < 5 {
			config.Observed.Serial = config.Serial
		}
		for term := range machineconfig.Term(4) {
			if i>>term&1 == 1 {
				config.Terms = append(config.Terms, term)
			}
		}
		if team := teams[i/7%3]; team != "" {
			config.Spec["labels.team"], config.Terms = drivers.Text(team), append(config.Terms, machineconfig.TeamTerm(team))
		} else {
			delete(config.Spec, "labels.team")
		}
		search := []string{"100%", "a_b", "axb", `c:\dir`, "größe", "1000"}[i/2%6]
		all = append(all, machineconfig.Saved{Config: config, Index: &machineconfig.Index{Search: search, Add: config.Terms}})
	}
	slices.SortFunc(all, func(a, b machineconfig.Saved) int { return cmp.Compare(a.Config.ID.String(), b.Config.ID.String()) })
	return all
}

func TestPagesOfAnyQueryAddUpToTheConfigsThatMatchIt(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		s, all, ctx := db.open(), variedConfigs(), t.Context()
		commit(t, s, &machineconfig.Batch{Saved: all})
		termTests := rapid.Custom(func(t *rapid.T) machineconfig.TermTest {
			terms := rapid.SliceOfN(rapid.SampledFrom([]machineconfig.Term{0, 1, 2, 3, 4}), 1, 2)
			return machineconfig.TermTest{AnyOf: terms.Draw(t, "terms"), Not: rapid.Bool().Draw(t, "not")}
		})
		rapid.Check(t, func(t *rapid.T) {
			query := machineconfig.Query{
				Scope: scopes.Draw(t, "scope"), Driver: orUnset(t, "driver", "linode", "azure"),
				State: orUnset(t, "state", wire.StatePending, wire.StateSuspended), Unseen: orUnset(t, "unseen", true),
				Terms: rapid.SliceOfN(termTests, 0, 3).Draw(t, "tests"), Search: orUnset(t, "search", "0%", "a_b", `\`, "öß", "'"),
			}
			var want, got []wire.ID
			for _, saved := range all {
				if matches(query, saved) {
					want = append(want, saved.Config.ID)
				}
			}
			counted := 0
			for _, count := range must(s.Count(ctx, query)) {
				counted += count.Configs
			}
			if ids := must(s.FindIDs(ctx, query)); !slices.Equal(ids, want) || counted != len(want) {
				t.Fatalf("counted %d and found %v, want %v", counted, ids, want)
			}
			query.Limit = rapid.IntRange(3, 40).Draw(t, "limit")
			for page := must(s.Find(ctx, query)); len(page) > 0; page = must(s.Find(ctx, query)) {
				if len(page) > query.Limit || len(got) > len(all) {
					t.Fatalf("a page of %d after %d configs", len(page), len(got))
				}
				for _, config := range page {
					got, query.After = append(got, config.ID), config.ID.String()
				}
			}
			if !slices.Equal(got, want) {
				t.Fatalf("the pages hold %v, want %v", got, want)
			}
		})
	})
}

func TestASaveMovesAConfigBetweenFilters(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		s, config := db.open(), newConfig("team-a/web")
		config.Terms = []machineconfig.Term{1, 2}
		commit(t, s, creation(config))
		config.Version++
		commit(t, s, &machineconfig.Batch{Saved: []machineconfig.Saved{
			{Config: config, Index: &machineconfig.Index{Search: "renamed", Add: []machineconfig.Term{3}, Drop: []machineconfig.Term{1}}},
		}})
		config.Spec["suspended"] = drivers.Flag(true)
		commit(t, s, &machineconfig.Batch{Saved: []machineconfig.Saved{{Config: config}}})

		for term, want := range map[machineconfig.Term]int{1: 0, 2: 1, 3: 1} {
			query := machineconfig.Query{Scope: everywhere, Search: "renamed", Terms: []machineconfig.TermTest{{AnyOf: []machineconfig.Term{term}}}}
			equal(t, fmt.Sprint("configs with term ", term), len(storedIDs(t, s, query)), want)
		}
		equal(t, "counts", must(s.Count(t.Context(), everything)),
			[]machineconfig.Count{{FleetNamespace: "team-a", Driver: "linode", State: wire.StateSuspended, Configs: 1}})
	})
}

func eventMatches(query core.EventQuery, event *wire.Event) bool {
	visible := query.Scope.Covers(core.Place{Namespace: event.FleetNamespace, Team: event.Team})
	if event.FleetNamespace == "" {
		visible = query.Administrative
	}
	return visible && cmp.Or(query.Name, event.Name) == event.Name && cmp.Or(query.Type, event.Type) == event.Type &&
		cmp.Or(query.Actor, event.Actor.Name) == event.Actor.Name && cmp.Or(query.Entrance, event.Entrance) == event.Entrance &&
		cmp.Or(query.RequestID, event.RequestID) == event.RequestID &&
		!event.Time.Before(query.Since) && (query.Until.IsZero() || event.Time.Before(query.Until))
}

func TestPagesOfAnyEventQueryAddUpToTheEventsThatMatchIt(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		s, start, ctx := db.open(), clock.Now(), t.Context()
		var all []*wire.Event
		for i := range 90 {
			by := wire.Actor{Name: fmt.Sprint("actor", i%2), Entrance: []string{"api", "web"}[i/2%2], RequestID: fmt.Sprint(i % 7)}
			event := core.NewEvent(wire.EventTypes()[i%5], by, fmt.Sprint("name", i/4%3), start.Add(time.Duration(i)*time.Second))
			event.FleetNamespace = append([]string{""}, namespaces...)[i/3%6]
			if event.FleetNamespace != "" {
				event.Team = teams[i%3]
			}
			all = append(all, event)
		}
		commit(t, s, &machineconfig.Batch{Events: all})
		rapid.Check(t, func(t *rapid.T) {
			query := core.EventQuery{
				Scope: scopes.Draw(t, "scope"), Administrative: rapid.Bool().Draw(t, "administrative"), Name: orUnset(t, "name", "name1"),
				Type: orUnset(t, "type", wire.EventUpdated), Actor: orUnset(t, "actor", "actor0"), Entrance: orUnset(t, "entrance", "web"),
				RequestID: orUnset(t, "request", "3"), Since: orUnset(t, "since", all[20].Time), Until: orUnset(t, "until", all[70].Time),
				Oldest: rapid.Bool().Draw(t, "oldest"), Limit: rapid.IntRange(3, 40).Draw(t, "limit"),
			}
			var want, got []int64
			for _, event := range all {
				if eventMatches(query, event) {
					want = append(want, event.Sequence)
				}
			}
			if !query.Oldest {
				slices.Reverse(want)
			}
			for page := must(s.Events(ctx, query)); len(page) > 0 && len(got) <= len(all); page = must(s.Events(ctx, query)) {
				for _, event := range page {
					got, query.Past = append(got, event.Sequence), event.Sequence
				}
			}
			if !slices.Equal(got, want) {
				t.Fatalf("the pages hold %v, want %v", got, want)
			}
		})
	})
}
