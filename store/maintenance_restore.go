package store

import (
	"context"
	"fmt"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
)

// backupStamp is the user_version of a SQLite file that Backup made and no server has used yet.
const backupStamp = 1

const restoreChunk = 500

// noticeBackup calls MarkRestored on a file that Backup made.
func (s *Store) noticeBackup(ctx context.Context) error {
	if _, isSQLite := s.dialect.(*sqlite); !isSQLite {
		return nil
	}
	stamp, err := collect(ctx, s.reads, scanOne[int], `PRAGMA user_version`)
	if err != nil || stamp[0] != backupStamp {
		return err
	}
	if err := s.MarkRestored(ctx); err != nil {
		return err
	}
	_, err = s.writes.ExecContext(ctx, `PRAGMA user_version = 0`)
	return err
}

// MarkRestored readies a database that comes from a backup. What was still to be done then may since
// have been done, undone or called off, so every consent and deletion has to be given again, and no
// drift that is found is repaired unasked. It is safe to interrupt and to repeat.
func (s *Store) MarkRestored(ctx context.Context) error {
	page := machineconfig.Query{Scope: core.Scope{All: true}, Limit: restoreChunk}
	var consents, deletions int
	for more := true; more; {
		err := s.transact(ctx, func(t *transaction) {
			var configs []*machineconfig.Config
			if configs, t.failure = t.Find(t.ctx, page); t.failure != nil {
				return
			}
			batch, now := &machineconfig.Batch{}, s.Now()
			for _, config := range configs {
				if config.Consent != nil {
					config.Consent, consents = nil, consents+1
				}
				if config.Removal != nil && !config.Removal.Orphan {
					config.Removal, deletions = nil, deletions+1
				}
				config.Observed.Rewound, page.After = config.Observed.Exists(), config.ID.String()
				batch.Save(config, now)
			}
			if more = len(configs) == restoreChunk; !more {
				event := core.NewEvent("database.restored", wire.Actor{Name: "paddock", Entrance: "command"}, s.installation, now)
				event.Message = fmt.Sprintf("The database comes from a backup. Withdrawn: consents %d, deletions %d.", consents, deletions)
				batch.Events = append(batch.Events, event)
			}
			t.stage(batch)
		})
		if err != nil {
			return fmt.Errorf("mark the database as restored: %w", err)
		}
	}
	s.log.Warn("the database comes from a backup, so its pending consents and deletions were withdrawn", "consents", consents, "deletions", deletions)
	return nil
}
