package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/riverqueue/river/rivertype"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/fleet"
	"github.com/paddock/paddock/machineconfig"
)

// Census is what the metrics say of the database. A time is zero if nothing waits.
type Census struct {
	Configs map[wire.State]int
	// OldestChange is when the config that has waited longest for Rancher began to.
	OldestChange time.Time

	Pools map[wire.Health]int
	// Changes counts the staged ones.
	Changes map[wire.ChangeState]int

	Deliveries     map[wire.DeliveryState]int
	OldestDelivery time.Time
}

// Census counts from indexes, and decrypts nothing.
func (s *Store) Census(ctx context.Context) (Census, error) {
	census := Census{Configs: map[wire.State]int{}, Deliveries: map[wire.DeliveryState]int{}}
	counts, err := collect(ctx, s.reads, func(rows *sql.Rows) (count machineconfig.Count, err error) {
		err = rows.Scan(&count.State, &count.Configs)
		return count, err
	}, `SELECT state, COUNT(*) FROM configs GROUP BY state`)
	if err != nil {
		return census, err
	}
	for _, count := range counts {
		census.Configs[count.State] = count.Configs
	}
	oldest, err := collect(ctx, s.reads, scanOne[int64], `SELECT waiting_since FROM configs WHERE waiting_since IS NOT NULL ORDER BY 1 LIMIT 1`)
	if err != nil {
		return census, err
	}
	if len(oldest) > 0 {
		census.OldestChange = time.UnixMilli(oldest[0])
	}
	if census.Pools, err = s.CountPools(ctx, fleet.Query{Scope: core.Scope{All: true}}); err != nil {
		return census, err
	}
	if census.Changes, err = s.countChanges(ctx); err != nil {
		return census, err
	}
	err = s.countDeliveries(ctx, &census)
	return census, err
}

func (s *Store) countChanges(ctx context.Context) (map[wire.ChangeState]int, error) {
	counts := map[wire.ChangeState]int{}
	_, err := collect(ctx, s.reads, func(rows *sql.Rows) (none struct{}, err error) {
		var state wire.ChangeState
		var count int
		err = rows.Scan(&state, &count)
		counts[state] = count
		return none, err
	}, `SELECT state, COUNT(*) FROM changes GROUP BY state`)
	return counts, err
}

func (s *Store) countDeliveries(ctx context.Context, census *Census) error {
	type group struct {
		state       rivertype.JobState
		jobs, first int64
	}
	groups, err := collect(ctx, s.reads, func(rows *sql.Rows) (g group, err error) {
		err = rows.Scan(&g.state, &g.jobs, &g.first)
		return g, err
	}, `SELECT state, COUNT(*), MIN(id) FROM river_job GROUP BY state ORDER BY 3`)
	if err != nil {
		return err
	}
	for _, g := range groups {
		state := deliveryStateOf(g.state)
		census.Deliveries[state] += int(g.jobs)
		if state != wire.DeliveryPending || !census.OldestDelivery.IsZero() {
			continue
		}
		created, err := collect(ctx, s.reads, scanOne[time.Time], `SELECT created_at FROM river_job WHERE id = $1`, g.first)
		if err != nil {
			return err
		}
		if len(created) > 0 {
			census.OldestDelivery = time.UnixMilli(created[0].UnixMilli())
		}
	}
	return nil
}
