package store

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/change"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
)

// restoreEffects is all that is done to a restored database before anything in it is acted on. What was
// still to be done at the time of the backup may since have been done, undone or called off. Each effect
// is safe to interrupt and to repeat, and gives a sentence for the audit log or "".
var restoreEffects = []func(*Store, context.Context) (string, error){
	(*Store).skipUsedSequences,
	(*Store).withdrawIntentions,
	(*Store).pauseChanges,
}

// backupStamp is the user_version of a SQLite file that Backup made and no server has used yet.
const backupStamp = 1

const restoreChunk = 500

var restorer = wire.Actor{Name: "paddock", Entrance: "command"}

// noticeRestore is the last step of opening. The caller holds the schema lock.
func (s *Store) noticeRestore(ctx context.Context) (err error) {
	if s.placeSQL, err = s.dialect.placeSQL(ctx); err != nil {
		return err
	}
	file, isSQLite := s.dialect.(*sqlite)
	if !isSQLite {
		return s.settleOrigin(ctx, eventMark{}, "")
	}
	// The tally is read before the database, which a running server advances first.
	seen, tally, err := file.openTally()
	if err != nil {
		return fmt.Errorf("PADDOCK_DATA_DIR: %w", err)
	}
	var stamp int
	var sign string
	if err = s.writes.QueryRowContext(ctx, `PRAGMA user_version`).Scan(&stamp); stamp == backupStamp {
		sign = "it is a backup"
	}
	if err == nil {
		err = s.settleOrigin(ctx, eventMark{lastEvent: seen}, sign)
	}
	if file.tally = tally; err == nil && stamp == backupStamp {
		_, err = s.writes.ExecContext(ctx, `PRAGMA user_version = 0`)
	}
	if err == nil {
		seen, err = readInstallation(ctx, s.reads, scanOne[int64], "last_event")
	}
	if err == nil {
		file.committed(seen)
	}
	return err
}

// settleOrigin carries out a restore's effects if there is a sign of one, and records where the database is.
func (s *Store) settleOrigin(ctx context.Context, seen eventMark, sign string) error {
	o, err := s.readOrigin(ctx, s.reads)
	if sign == "" {
		sign = o.signOfRestore(seen)
	}
	switch {
	case err != nil:
		return err
	case sign != "":
		s.foundRestored = true
		return s.markRestored(ctx, sign)
	case o.id == "" || len(o.found) > len(o.recorded):
		return s.transact(ctx, func(t *transaction) { t.recordOrigin(s, false) })
	}
	return nil
}

// MarkRestored does what opening does by itself when it can tell that the database comes from a backup.
func (s *Store) MarkRestored(ctx context.Context) error {
	if s.foundRestored {
		s.foundRestored = false
		return nil
	}
	unlock, err := s.dialect.lockSchema(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return s.markRestored(ctx, "an operator said so")
}

// markRestored first stores that it has begun, so that whoever comes next finishes it.
func (s *Store) markRestored(ctx context.Context, sign string) error {
	err := s.transact(ctx, func(t *transaction) { t.recordOrigin(s, true) })
	message := "The database counts as restored, since " + sign + "."
	for i := 0; i < len(restoreEffects) && err == nil; i++ {
		var done string
		done, err = restoreEffects[i](s, ctx)
		message = strings.TrimSpace(message + " " + done)
	}
	if err == nil {
		err = s.transact(ctx, func(t *transaction) {
			var o origin
			if o, t.failure = s.readOrigin(t.ctx, t); t.failure == nil && (o.id == "" || len(o.recorded.differences(o.found)) > 0) {
				t.failure = errors.New("it is still being restored: wait until that has finished")
			}
			t.recordOrigin(s, false)
			event := core.NewEvent("database.restored", restorer, s.installation, t.Now())
			event.Message = message
			t.stage(event)
		})
	}
	if err != nil {
		return fmt.Errorf("mark the database as restored: %w", err)
	}
	s.log.Warn(message)
	return nil
}

// skipUsedSequences keeps a reader of the stream from missing events whose numbers it saw before the
// restore. Nothing says how many were lost, but events come more slowly than milliseconds.
func (s *Store) skipUsedSequences(ctx context.Context) (string, error) {
	return "", s.transact(ctx, func(t *transaction) { t.lastEvent, t.changed = max(t.lastEvent, t.Now().UnixMilli()), true })
}

// withdrawIntentions has every consent and deletion given again, and no drift that is found repaired unasked.
func (s *Store) withdrawIntentions(ctx context.Context) (string, error) {
	page := machineconfig.Query{Scope: core.Scope{All: true}, Limit: restoreChunk}
	var consents, deletions int
	for more := true; more; {
		err := s.transact(ctx, func(t *transaction) {
			var configs []*machineconfig.Config
			if configs, t.failure = t.Find(t.ctx, page); t.failure != nil {
				return
			}
			batch := &machineconfig.Batch{}
			for _, config := range configs {
				if config.Consent != nil {
					consents++
				}
				if config.Removal != nil && !config.Removal.Orphan {
					deletions++
					s.log.Warn("withdrew a deletion", "id", config.ID.String())
				}
				page.After = config.ID.String()
				config.Restored(t.Now())
				batch.Save(config, t.Now())
			}
			more = len(configs) == restoreChunk
			t.stage(batch)
		})
		if err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("Withdrawn: consents %d, deletions %d.", consents, deletions), nil
}

// pauseChanges has an operator look at each staged change that would go on by itself.
func (s *Store) pauseChanges(ctx context.Context) (string, error) {
	paused := 0
	err := s.transact(ctx, func(t *transaction) {
		var all []*change.Change
		all, t.failure = t.Changes(t.ctx, change.Query{})
		for _, stored := range all {
			if stored.State.Finished() && !stored.Live() {
				continue
			}
			before := change.Run{Change: *stored}
			if before.Steps, t.failure = t.Steps(t.ctx, stored.ID); t.failure != nil {
				return
			}
			tx, after := &core.Tx{Reader: t, Now: t.Now()}, before.Clone()
			after.Restored(tx.Now)
			if change.Save(tx, before, after, restorer); after.State == wire.ChangePaused {
				paused++
			}
			t.stage(tx.Records()...)
		}
	})
	if paused == 0 {
		return "", err
	}
	return "Paused: " + core.Count(paused, "change") + ".", err
}
