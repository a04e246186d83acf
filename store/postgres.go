package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/paddock/paddock/internal/core"
)

const (
	postgresReaders = 12
	postgresWriters = 6
	noticeChannel   = "paddock"
	// PostgreSQL refuses a notification of 8000 bytes.
	maxNoticeBytes = 7500
)

type postgres struct {
	config *pgx.ConnConfig
	// leases has its own connection, so that no load on the others can cost the leader its lease.
	writes, reads, leases *sql.DB
	replica, keyID        string
	log                   *slog.Logger
}

func (s *Store) openPostgres(_ context.Context, options Options) (dialect, error) {
	config, err := pgx.ParseConfig(options.URL)
	if err != nil || !strings.HasPrefix(options.URL, "postgres://") && !strings.HasPrefix(options.URL, "postgresql://") {
		// The parser's own message may quote the password.
		return nil, errors.New("PADDOCK_DATABASE_URL must read like postgres://user:password@host:5432/database, with special characters percent-encoded and any files that it names readable")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	pool := func(size int) *sql.DB {
		db := stdlib.OpenDB(*config)
		db.SetMaxOpenConns(size)
		db.SetMaxIdleConns(size)
		db.SetConnMaxIdleTime(5 * time.Minute)
		return db
	}
	s.writes, s.reads = pool(postgresWriters), pool(postgresReaders)
	return &postgres{config, s.writes, s.reads, pool(1), core.NewID(), options.Keys.IDs()[0], s.log}, nil
}

func (*postgres) name() string { return "postgres" }

// lockClause also bounds how long a replica that freezes, or loses its network, can hold up the rest.
func (*postgres) lockClause() string {
	return ` WHERE set_config('idle_in_transaction_session_timeout', '15s', true) <> '' FOR UPDATE`
}

func (*postgres) among(column, parameter string) string { return column + " = ANY(" + parameter + ")" }

func (*postgres) numbers(parameter string) string {
	return "unnest(" + parameter + "::bigint[]) AS value"
}

func (*postgres) list(items any) any { return items }

// maxSentBytes bounds one round trip, which the driver copies several times over as its buffer grows.
const maxSentBytes = 256 << 10

// execAll sends the statements in few round trips, mostly one, on the connection that holds the transaction.
func (*postgres) execAll(ctx context.Context, conn *sql.Conn, _ *sql.Tx, statements []statement) error {
	return conn.Raw(func(raw any) error {
		batch, size := &pgx.Batch{}, 0
		for i, statement := range statements {
			batch.Queue(statement.sql, statement.args...)
			if size += statement.size; size < maxSentBytes && i < len(statements)-1 {
				continue
			}
			if err := raw.(*stdlib.Conn).Conn().SendBatch(ctx, batch).Close(); err != nil {
				return err
			}
			batch, size = &pgx.Batch{}, 0
		}
		return nil
	})
}

type announcement struct {
	Replica string      `json:"replica"`
	Notice  core.Notice `json:"notice"`
}

func (d *postgres) announce(notice core.Notice) []statement {
	payload, _ := json.Marshal(announcement{d.replica, notice}) // plain data always encodes
	if len(payload) > maxNoticeBytes {
		return d.announce(core.Notice{Unknown: true})
	}
	return []statement{newStatement(`SELECT pg_notify($1, $2)`, noticeChannel, string(payload))}
}

func (d *postgres) listen(ctx context.Context, publish func(core.Notice)) {
	for {
		err := d.listenOnce(ctx, publish)
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
			d.log.Debug("listening to the database again", "cause", err)
		}
	}
}

func (d *postgres) listenOnce(ctx context.Context, publish func(core.Notice)) error {
	conn, err := pgx.ConnectConfig(ctx, d.config)
	if err != nil {
		return err
	}
	defer conn.Close(context.WithoutCancel(ctx))
	if _, err := conn.Exec(ctx, "LISTEN "+noticeChannel); err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock_shared(`+sealingLockID+`)`, d.keyID); err != nil {
		return err
	}
	publish(core.Notice{Unknown: true})
	for {
		notification, err := conn.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		var heard announcement
		if json.Unmarshal([]byte(notification.Payload), &heard) == nil && heard.Replica != d.replica {
			publish(heard.Notice)
		}
	}
}

// sealingLockID makes a lock's id of the key id in $1. Replicas that seal with the key share that lock.
const sealingLockID = `('x' || $1::text)::bit(64)::bigint`

func (d *postgres) anySealsWith(ctx context.Context, keyID string) (taken bool, err error) {
	err = d.reads.QueryRowContext(ctx, `SELECT NOT pg_try_advisory_xact_lock(`+sealingLockID+`)`, keyID).Scan(&taken)
	return taken, err
}

func (*postgres) committed(int64) {}

func (d *postgres) lease() lease { return rowLease{d.leases, core.NewID()} }

func (d *postgres) close() error {
	return errors.Join(d.reads.Close(), d.writes.Close(), d.leases.Close())
}

// rowLease runs out by the database's clock, so replicas' clocks need not agree.
type rowLease struct {
	db     *sql.DB
	holder string
}

const (
	leaseLength = 7 * time.Second
	// The holder gives up this much earlier than any other may take over.
	leaseMargin = time.Second
)

func (l rowLease) take(ctx context.Context) (time.Duration, error) {
	taken, err := collect(ctx, l.db, scanOne[string], `
		INSERT INTO leases VALUES ('reconciler', $1, clock_timestamp() + make_interval(secs => $2))
		ON CONFLICT (name) DO UPDATE SET holder = excluded.holder, expires_at = excluded.expires_at
		WHERE leases.holder = excluded.holder OR leases.expires_at < clock_timestamp()
		RETURNING holder`, l.holder, leaseLength.Seconds())
	if len(taken) == 0 {
		return 0, err
	}
	return leaseLength - leaseMargin, nil
}

func (l rowLease) release(ctx context.Context) error {
	_, err := l.db.ExecContext(ctx, `DELETE FROM leases WHERE holder = $1`, l.holder)
	return err
}
