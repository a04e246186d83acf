package store_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/seal"
	"github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/store"
	"github.com/paddock/paddock/test/testenv"
)

func TestAChangeWaitsFromItsFirstSaveUntilItsConfigSettles(t *testing.T) {
	onBoth(t, func(t *testing.T, db database) {
		s, began := db.open(), clock.Now()
		config := create(t, s, "team-a/web")
		saved := func() store.Census {
			batch := &machineconfig.Batch{}
			batch.Save(config, clock.Now())
			commit(t, s, batch)
			return must(s.Census(t.Context()))
		}
		if oldest := saved().OldestChange; oldest.Before(began) || oldest.After(time.Now()) {
			t.Errorf("a config made at %s has waited since %s", began, oldest)
		}
		must(db.raw().Exec(`UPDATE configs SET waiting_since = 1000`))
		equal(t, "after another save", saved().OldestChange, time.UnixMilli(1000))

		config.Observed.Serial, config.Observed.Obstacle = config.Serial, &machineconfig.Obstacle{State: wire.StateHeld}
		held := saved()
		equal(t, "when held", held.OldestChange, time.Time{})
		equal(t, "states", held.Configs, map[wire.State]int{wire.StateHeld: 1})

		config.Removal = &machineconfig.Removal{}
		if saved().OldestChange.Before(began) {
			t.Error("a deletion does not wait from when it was asked for")
		}
		config.Spec["suspended"] = drivers.Flag(true)
		equal(t, "when suspended", saved().OldestChange, time.Time{})
	})
}

func BenchmarkCensusOf100000WaitingConfigs(b *testing.B) {
	for name, url := range map[string]string{"sqlite": "", "postgres": testenv.PostgresURL(b)} {
		b.Run(name, func(b *testing.B) {
			s := must(store.Open(b.Context(), store.Options{URL: url, Dir: b.TempDir(), Keys: must(seal.ParseKeys(seal.GenerateKey()))}))
			defer s.Close()
			for page := range 100 {
				batch := &machineconfig.Batch{}
				for i := range 1000 {
					batch.Saved = append(batch.Saved, creation(newConfig(fmt.Sprintf("team-a/n%d-%d", page, i))).Saved...)
				}
				if err := s.Write(b.Context(), giving(batch)); err != nil {
					b.Fatal(err)
				}
			}
			for b.Loop() {
				must(s.Census(b.Context()))
			}
		})
	}
}
