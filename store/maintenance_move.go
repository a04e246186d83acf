package store

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
)

// movedSuffix names the file that keeps a moved database from being served beside its copy. The
// two would have one installation id, and undo each other's writes in Rancher.
const movedSuffix = ".moved"

// MoveTo copies a SQLite store that no other process has open into an empty PostgreSQL store, in one
// transaction, and gives the number of rows. Both stores must then be closed.
func (s *Store) MoveTo(ctx context.Context, target *Store) (rows int64, err error) {
	from, isSQLite := s.dialect.(*sqlite)
	to, isPostgres := target.dialect.(*postgres)
	if !isSQLite || !isPostgres {
		return 0, errors.New("only a move from SQLite to PostgreSQL is possible")
	}
	if err := from.occupy(); err != nil {
		return 0, err
	}
	// A server that starts meanwhile waits, and so reads the installation id that is moved in.
	unlock, err := to.lockSchema(ctx)
	if err != nil {
		return 0, err
	}
	defer unlock()
	conn, err := pgx.ConnectConfig(ctx, to.config)
	if err != nil {
		return 0, err
	}
	defer conn.Close(context.WithoutCancel(ctx))
	tx, err := conn.Begin(ctx)
	if err != nil {
		return 0, err
	}
	if err := vacate(ctx, tx); err != nil {
		return 0, err
	}
	for _, table := range tables {
		var copied int64
		switch {
		case table.local:
			continue
		case table.name == jobTable:
			copied, err = s.copyJobs(ctx, tx)
		default:
			copied, err = from.copyTable(ctx, table.name, tx)
		}
		if err == nil {
			// The planner would otherwise take the table for empty until autovacuum comes round.
			_, err = tx.Exec(ctx, "ANALYZE "+table.name)
		}
		if err != nil {
			return 0, fmt.Errorf("copy the table %s: %w", table.name, err)
		}
		rows += copied
	}
	// The mark comes first: a crash between the two then leaves no database to serve, and not two.
	if err := os.WriteFile(from.path+movedSuffix, []byte("This database was moved to PostgreSQL.\n"), 0o600); err != nil {
		return 0, err
	}
	if err := tx.Commit(ctx); err != nil {
		return 0, fmt.Errorf("the commit failed; if PostgreSQL holds no configs, delete %s and try again: %w", from.path+movedSuffix, err)
	}
	// Whoever goes back to the file goes back in time.
	if err := s.transact(ctx, func(t *transaction) { t.recordOrigin(s, true) }); err != nil {
		s.log.Warn("the move is complete, but run mark-restored if you ever go back to the SQLite file", "cause", err)
	}
	return rows, nil
}

// occupy keeps other processes out of the file until it is closed.
func (d *sqlite) occupy() error {
	if err := d.inUse.Unlock(); err != nil {
		return err
	}
	if alone, err := d.inUse.TryLock(); err != nil || alone {
		return err
	}
	return fmt.Errorf("a server is using %s, and what it wrote from now on would be left behind: stop it first", d.path)
}

// vacate removes what opening put into a new database, and refuses one that holds any more.
func vacate(ctx context.Context, tx pgx.Tx) error {
	var found bool
	if err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT 1 FROM leases WHERE expires_at > clock_timestamp())`).Scan(&found); err != nil {
		return err
	} else if found {
		return errors.New("a server is using the PostgreSQL database: stop it first")
	}
	for _, table := range tables {
		var err error
		switch {
		case table.seeded:
			_, err = tx.Exec(ctx, "DELETE FROM "+table.name)
		case !table.local:
			if err = tx.QueryRow(ctx, "SELECT EXISTS (SELECT 1 FROM "+table.name+")").Scan(&found); found {
				err = fmt.Errorf("the PostgreSQL database already holds %s, and a move replaces nothing: name a new, empty database", table.name)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *sqlite) copyTable(ctx context.Context, name string, to pgx.Tx) (int64, error) {
	rows, err := d.reads.QueryContext(ctx, "SELECT * FROM "+name)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return 0, err
	}
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name()
	}
	return to.CopyFrom(ctx, pgx.Identifier{name}, names, pgx.CopyFromFunc(func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		values, err := scanValues(rows, len(columns))
		for i, value := range values {
			if number, ok := value.(int64); ok && columns[i].DatabaseTypeName() == "BOOLEAN" {
				values[i] = number != 0
			}
		}
		return values, err
	}))
}

// copyJobs reads through River, which knows its own encodings, and keeps the ids, which callers have seen.
func (s *Store) copyJobs(ctx context.Context, to pgx.Tx) (copied int64, err error) {
	client, err := river.NewClient(s.jobDriver(s.reads), &river.Config{Logger: s.jobLog()})
	if err != nil {
		return 0, err
	}
	for page := river.NewJobListParams().OrderBy(river.JobListOrderByID, river.SortOrderAsc).First(insertChunk); ; {
		found, err := client.JobList(ctx, page)
		if err != nil {
			return 0, err
		}
		if len(found.Jobs) == 0 {
			_, err = to.Exec(ctx, `SELECT setval(pg_get_serial_sequence('river_job', 'id'), MAX(id)) FROM river_job`)
			return copied, err
		}
		var batch pgx.Batch
		for _, job := range found.Jobs {
			batch.Queue(`INSERT INTO river_job (id, state, attempt, max_attempts, attempted_at, attempted_by, created_at, finalized_at, scheduled_at,
				priority, args, errors, kind, metadata, queue, tags) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)`,
				job.ID, string(job.State), job.Attempt, job.MaxAttempts, job.AttemptedAt, job.AttemptedBy, job.CreatedAt, job.FinalizedAt, job.ScheduledAt,
				job.Priority, job.EncodedArgs, job.Errors, job.Kind, job.Metadata, job.Queue, append([]string{}, job.Tags...))
		}
		if err := to.SendBatch(ctx, &batch).Close(); err != nil {
			return 0, err
		}
		copied, page = copied+int64(len(found.Jobs)), page.After(found.LastCursor)
	}
}
