package store_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/machineconfig"
)

func search(text string) machineconfig.Query {
	return machineconfig.Query{Scope: everywhere, Search: text}
}

func withText(config *machineconfig.Config, text string) *machineconfig.Batch {
	return &machineconfig.Batch{
		Saved:  []machineconfig.Saved{{Config: config, Index: &machineconfig.Index{Search: text}}},
		Events: []*wire.Event{eventAbout(config.ID)},
	}
}

func TestSearchKeepsUpWithAnotherReplicasWrites(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		writer, searcher, ctx := db.open(), db.open(), t.Context()
		configs, texts := map[string]*machineconfig.Config{}, map[string]string{}
		ids := rapid.SampledFrom([]string{"team/a", "team/b", "team/c", "other/a"})
		rapid.Check(t, func(r *rapid.T) {
			for range rapid.IntRange(0, 3).Draw(r, "steps") {
				id := ids.Draw(r, "id")
				switch step := rapid.IntRange(0, 5).Draw(r, "step"); {
				case step == 0:
					check(t, writer.Prune(ctx, time.Now().Add(time.Hour), time.Minute))
				case step == 1 && configs[id] != nil:
					commit(t, writer, &machineconfig.Batch{Removed: []*machineconfig.Config{configs[id]}, Events: []*wire.Event{eventAbout(idOf(id))}})
					delete(configs, id)
					delete(texts, id)
				default:
					if configs[id] == nil {
						configs[id] = newConfig(id)
					}
					texts[id] = rapid.StringMatching(`[abé]{3,8}`).Draw(r, "text")
					batch := withText(configs[id], texts[id])
					if rapid.Bool().Draw(r, "without an event") {
						batch.Events = nil
					}
					commit(t, writer, batch)
					configs[id].Version++
				}
			}
			text := rapid.StringMatching(`[abé]{1,3}`).Draw(r, "search")
			want := slices.DeleteFunc(slices.Sorted(maps.Keys(texts)), func(id string) bool { return !strings.Contains(texts[id], text) })
			if got := storedIDs(t, searcher, search(text)); !slices.Equal(got, want) {
				r.Fatalf("found %v among %v, want %v", got, texts, want)
			}
		})
	})
}

func TestSearchNoticesADatabaseThatWentBackAndOnAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		s := db.open()
		create(t, s, "team/lost")
		equal(t, "before", storedIDs(t, s, search("team")), []string{"team/lost"})

		for _, statement := range []string{`DELETE FROM configs`, `DELETE FROM events`, `UPDATE installation SET last_event = 0`} {
			must(db.raw().Exec(statement))
		}
		for _, id := range []string{"team/a", "team/b"} {
			batch := creation(newConfig(id))
			batch.Events[0].Time = batch.Events[0].Time.Add(time.Minute)
			commit(t, s, batch)
		}
		equal(t, "after", storedIDs(t, s, search("team")), []string{"team/a", "team/b"})
	})
}

func TestSearchFindsAllOfVeryManyMatches(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		s, all := db.open(), &machineconfig.Batch{}
		for i := range 1200 {
			one := creation(newConfig(fmt.Sprintf("team/web-%04d", 1199-i)))
			all.Saved, all.Events = append(all.Saved, one.Saved...), append(all.Events, one.Events...)
		}
		commit(t, s, all)
		equal(t, "the matches", len(storedIDs(t, s, search("web"))), 1200)
		page := machineconfig.Query{Scope: everywhere, Search: "web", After: "team/web-0500", Limit: 2}
		equal(t, "a later page", storedIDs(t, s, page), []string{"team/web-0501", "team/web-0502"})
	})
}

func TestAWriteSearchesWhatIsStoredWhateverTheIndexHolds(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		s := db.open()
		create(t, s, "team/web")
		equal(t, "before", storedIDs(t, s, search("renamed")), nil)
		must(db.raw().Exec(`UPDATE configs SET search = 'renamed'`))
		check(t, s.Write(t.Context(), deciding(func(ctx context.Context, r machineconfig.Reader) (*machineconfig.Batch, error) {
			ids, err := r.FindIDs(ctx, search("renamed"))
			if err == nil && len(ids) != 1 {
				err = errors.New("the config was not found")
			}
			return nil, err
		})))
	})
}
