package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strconv"
	"sync"

	"github.com/riverqueue/river"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/change"
	"github.com/paddock/paddock/internal/fastjson"
	"github.com/paddock/paddock/machineconfig"
)

// upgradeChunk keeps each transaction short, since other replicas may be serving.
const upgradeChunk = 200

// upgradeSteps has an entry for each place that holds values unsealed. Each gives how many rows it rewrote.
var upgradeSteps = []struct {
	counts string
	run    func(*Store, context.Context, *drivers.Catalog) (int, error)
}{
	{"eventsMasked", (*Store).maskEvents},
	{"deliveriesMasked", (*Store).maskDeliveries},
	{"stepsMasked", (*Store).maskSteps},
	{"configsIndexed", (*Store).reindexConfigs},
}

// ownEdition is that of this program's tables.
var ownEdition = sync.OnceValue(func() string { return machineconfig.Edition(drivers.NewCatalog(nil)) })

// writerMark is last_writer as this program leaves it. Any other value means that a release with other
// tables has written since, as it may during a rolling upgrade.
func writerMark(lastEvent int64) string { return ownEdition() + "/" + strconv.FormatInt(lastEvent, 10) }

// Upgrade brings all that is derived from configs in line with the drivers: it masks what has become
// sensitive, and indexes the configs. It costs one query unless the drivers have changed or another
// release has written. It is safe to interrupt, to repeat, and to run on several replicas at once.
func (s *Store) Upgrade(ctx context.Context, catalog *drivers.Catalog) error {
	edition := machineconfig.Edition(catalog)
	done, err := readInstallation(ctx, s.reads, func(rows *sql.Rows) (bool, error) {
		var upgradedTo, lastWriter string
		var lastEvent int64
		err := rows.Scan(&upgradedTo, &lastWriter, &lastEvent)
		return upgradedTo == edition && lastWriter == writerMark(lastEvent), err
	}, `upgraded_to, last_writer, last_event`)
	if err != nil || done {
		return err
	}
	// Another release's write clears this mark, and so keeps the upgrade from counting as finished.
	begun := "begun " + edition
	err = s.transact(ctx, func(t *transaction) {
		t.lastWriter = writerMark(t.lastEvent)
		t.queue(`UPDATE installation SET upgraded_to = $1`, begun)
	})
	var rewritten []any
	for _, step := range upgradeSteps {
		var rows int
		if err == nil {
			rows, err = step.run(s, ctx, catalog)
		}
		if rows > 0 {
			rewritten = append(rewritten, step.counts, rows)
		}
	}
	if err == nil && len(rewritten) > 0 {
		s.dropOldPages(ctx)
	}
	if err == nil {
		err = s.execute(ctx,
			newStatement(`DELETE FROM bundled_terms WHERE NOT EXISTS (SELECT 1 FROM config_terms WHERE config_terms.term = bundle)`),
			newStatement(`UPDATE installation SET upgraded_to = $1 WHERE upgraded_to = $2`, edition, begun))
	}
	if err != nil {
		return fmt.Errorf("index and mask what is stored: %w", err)
	}
	if len(rewritten) > 0 {
		s.log.Info("brought what is stored up to date", rewritten...)
	}
	return nil
}

// execute commits statements that depend on no read.
func (s *Store) execute(ctx context.Context, statements ...statement) error {
	if len(statements) == 0 {
		return nil
	}
	return s.transact(ctx, func(t *transaction) {
		for _, statement := range statements {
			t.queue(statement.sql, statement.args...)
		}
	})
}

func (s *Store) maskEvents(ctx context.Context, catalog *drivers.Catalog) (masked int, err error) {
	for after := int64(0); ; {
		events, err := collect(ctx, s.reads, scanEvent,
			`SELECT body FROM events WHERE sequence > $1 AND body LIKE '%"changes":%' ORDER BY sequence`+limitClause(upgradeChunk), after)
		if err != nil || len(events) == 0 {
			return masked, err
		}
		var updates []statement
		for _, event := range events {
			if after = event.Sequence; !machineconfig.MaskEvent(event, catalog) {
				continue
			}
			body, err := fastjson.Marshal(event)
			if err != nil {
				return masked, err
			}
			updates = append(updates, newStatement(`UPDATE events SET body = $1 WHERE sequence = $2`, string(body), event.Sequence))
		}
		if err := s.execute(ctx, updates...); err != nil {
			return masked, err
		}
		masked += len(updates)
	}
}

// maskDeliveries includes the finished ones, which can be sent again.
func (s *Store) maskDeliveries(ctx context.Context, catalog *drivers.Catalog) (masked int, err error) {
	client, err := river.NewClient(s.jobDriver(s.reads), &river.Config{Logger: s.jobLog()})
	if err != nil {
		return 0, err
	}
	for page := river.NewJobListParams().OrderBy(river.JobListOrderByID, river.SortOrderAsc).First(upgradeChunk); ; {
		found, err := client.JobList(ctx, page)
		if err != nil || len(found.Jobs) == 0 {
			return masked, err
		}
		var updates []statement
		for _, job := range found.Jobs {
			if args, err := maskedMessage(job.EncodedArgs, catalog); err != nil {
				return masked, fmt.Errorf("delivery %d: %w", job.ID, err)
			} else if args != nil {
				updates = append(updates, newStatement(`UPDATE river_job SET args = jsonb(CAST($1 AS TEXT)) WHERE id = $2`, string(args), job.ID))
			}
		}
		if err := s.execute(ctx, updates...); err != nil {
			return masked, err
		}
		masked, page = masked+len(updates), page.After(found.LastCursor)
	}
}

// maskedMessage gives nil for a message that needs no masking. A body holds its event as "data".
func maskedMessage(args []byte, catalog *drivers.Catalog) ([]byte, error) {
	var message Message
	var body map[string]json.RawMessage
	var event wire.Event
	if json.Unmarshal(args, &message) != nil || json.Unmarshal([]byte(message.Body), &body) != nil ||
		json.Unmarshal(body["data"], &event) != nil || !machineconfig.MaskEvent(&event, catalog) {
		return nil, nil
	}
	data, dataErr := json.Marshal(event)
	body["data"] = data
	encoded, err := json.Marshal(body)
	if err := cmp.Or(dataErr, err); err != nil {
		return nil, err
	}
	message.Body = string(encoded)
	return json.Marshal(message)
}

// maskSteps reads under the write lock, since a step's row also holds its progress.
func (s *Store) maskSteps(ctx context.Context, catalog *drivers.Catalog) (masked int, err error) {
	var last change.Step
	for more := true; more && err == nil; {
		err = s.transact(ctx, func(t *transaction) {
			type row struct {
				step   change.Step
				driver string
			}
			var rows []row
			rows, t.failure = collect(t.ctx, t, func(rows *sql.Rows) (r row, err error) {
				var body []byte
				if err = rows.Scan(&body, &r.driver); err == nil {
					err = fastjson.Unmarshal(body, &r.step)
				}
				return r, err
			}, `SELECT body, COALESCE((SELECT driver FROM configs WHERE id = config_id), '') FROM change_steps
				WHERE (change_id, number) > ($1, $2) ORDER BY change_id, number`+limitClause(upgradeChunk), last.Change, last.Number)
			more = len(rows) == upgradeChunk
			for _, r := range rows {
				if last = r.step; machineconfig.MaskPlan(&wire.Plan{Changes: last.Changes, Drift: last.Drift}, catalog, r.driver) {
					body, err := fastjson.Marshal(last)
					t.failure, masked = cmp.Or(t.failure, err), masked+1
					t.queue(`UPDATE change_steps SET body = $1 WHERE change_id = $2 AND number = $3`, string(body), last.Change, last.Number)
				}
			}
		})
	}
	return masked, err
}

// reindexConfigs looks without the write lock, and takes it only for the configs that need it.
func (s *Store) reindexConfigs(ctx context.Context, catalog *drivers.Catalog) (indexed int, err error) {
	for after := ""; ; {
		rows, err := collect(ctx, s.reads, scanSealedConfig, `SELECT id, sealed FROM configs WHERE id > $1 ORDER BY id`+limitClause(upgradeChunk), after)
		if err != nil || len(rows) == 0 {
			return indexed, err
		}
		var outdated []wire.ID
		for _, row := range rows {
			after = row.id
			if config, err := openRecord[machineconfig.Config](s.reader, row.sealed, configContext(row.id)); err != nil {
				s.log.Error("a damaged config was not indexed", "cause", err) // it must not keep the rest from being served
			} else if new(machineconfig.Batch).Reindex(config, catalog) {
				outdated = append(outdated, config.ID)
			}
		}
		if len(outdated) == 0 {
			continue
		}
		err = s.transact(ctx, func(t *transaction) {
			var configs map[wire.ID]*machineconfig.Config
			configs, t.failure = t.Configs(t.ctx, outdated...)
			batch := &machineconfig.Batch{}
			for _, config := range configs {
				batch.Reindex(config, catalog)
			}
			t.stage(batch)
			indexed += len(batch.Saved)
		})
		if err != nil {
			return indexed, err
		}
	}
}

// dropOldPages rewrites a SQLite file, whose free pages still hold what was masked. PostgreSQL's
// autovacuum reuses its own.
func (s *Store) dropOldPages(ctx context.Context) {
	if _, isSQLite := s.dialect.(*sqlite); !isSQLite {
		return
	}
	if _, err := s.writes.ExecContext(ctx, `VACUUM; PRAGMA wal_checkpoint(TRUNCATE)`); err != nil {
		s.log.Warn("could not compact the database, so its free space may still hold values that are now masked", "cause", err)
	}
}
