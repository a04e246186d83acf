package store

import (
	"cmp"

	"github.com/paddock/paddock/internal/fastjson"
	"github.com/paddock/paddock/internal/fleet"
	"github.com/paddock/paddock/machineconfig"
)

var (
	savedPools = &rowSet{
		table: "pools",
		columns: []column{
			{"id", "text"}, {"namespace", "text"}, {"cluster", "text"}, {"config", "text"}, {"driver", "text"}, {"removed", "boolean"},
			{"health", "text"}, {"serial", "bigint"}, {"body", "text"}, {"variants", "text"}, {"machines", "text"},
		},
		onConflict: `
		ON CONFLICT (id) DO UPDATE SET config = excluded.config, driver = excluded.driver, removed = excluded.removed, health = excluded.health,
		serial = excluded.serial, awaited_at = NULL, body = excluded.body, variants = excluded.variants, machines = excluded.machines`,
	}
	newPoolTerms = &rowSet{table: "pool_terms", columns: []column{{"term", "bigint"}, {"pool_id", "text"}}, onConflict: " ON CONFLICT DO NOTHING"}
)

func (t *transaction) addPools(batch *fleet.Batch) {
	encode := func(value any) string {
		text, err := fastjson.Marshal(value)
		t.failure = cmp.Or(t.failure, err)
		return string(text)
	}
	for _, saved := range batch.Saved {
		pool, id := saved.Pool, asText(saved.Pool.Path())
		t.insert(savedPools, id, pool.FleetNamespace, pool.Cluster, asText(pool.Config), pool.Driver, pool.Removed,
			string(pool.Health), pool.Serial, encode(pool), encode(saved.Variants), encode(saved.Machines))
		t.notice.Add(fleet.TopicPools, pool.ConfigID())
		var had []machineconfig.Term
		if before := saved.Before; before.Pool != nil {
			if had = fleet.Terms(before.Pool, before.Variants); before.Pool.Config != pool.Config {
				t.notice.Add(fleet.TopicPools, before.Pool.ConfigID())
			}
		}
		has := fleet.Terms(pool, saved.Variants)
		t.dropPoolTerms(id, machineconfig.MissingFrom(has, had))
		for _, term := range machineconfig.MissingFrom(had, has) {
			t.insert(newPoolTerms, int64(term), id)
		}
	}
	for _, record := range batch.Removed {
		id := asText(record.Pool.Path())
		t.queue(`DELETE FROM pools WHERE id = $1`, id)
		t.dropPoolTerms(id, fleet.Terms(record.Pool, record.Variants))
		t.notice.Add(fleet.TopicPools, record.Pool.ConfigID())
	}
	for _, event := range batch.Events {
		t.addEvent(event)
	}
	// A later write in this transaction may await these pools, and must find them.
	t.queueRows()
}

func (t *transaction) dropPoolTerms(id string, terms []machineconfig.Term) {
	if len(terms) > 0 {
		t.queue(`DELETE FROM pool_terms WHERE pool_id = $1 AND `+t.dialect.among("term", "$2"), id, t.termList(terms))
	}
}

// awaitPools commits, with a write that will replace machines, that their pools' verdicts are out of date.
// The column health follows fleet.Pool.Await, so that filters and counts agree with what is read.
func (t *transaction) awaitPools(config *machineconfig.Config) {
	now := t.Now()
	if len(config.Incoming(now)) == 0 {
		return
	}
	t.queue(`UPDATE pools SET awaited_at = COALESCE(awaited_at, $1), health = CASE WHEN health IN ('Unknown', 'Blocked') THEN health ELSE 'Rolling' END
		WHERE config = $2 AND namespace = $3 AND driver = $4 AND serial <> $5 AND NOT removed`,
		now.UnixMilli(), config.ID.Name, config.ID.Namespace, config.Driver, config.Serial)
	t.notice.Add(fleet.TopicPools, config.ID)
}
