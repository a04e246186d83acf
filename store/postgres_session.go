package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// schemaLockID spells "paddock" in ASCII.
	schemaLockID = 0x70616464_6f636b
	// probeTimeout allows for a pooler that has no connection to spare at once.
	probeTimeout = 30 * time.Second
	// lockPatience is how long a wait for the schema lock goes unmentioned.
	lockPatience = 5 * time.Second
)

var errSharedSessions = errors.New("PADDOCK_DATABASE_URL leads to a pooler in transaction or statement mode, which would leave Paddock's locks " +
	"on other clients' connections and lose its notifications: connect to PostgreSQL itself, or set the pooler to session mode (PgBouncer: pool_mode = session)")

// requireOwnSessions leaves no state on any connection. Two clients ask which server process has them. A
// pooler that reuses the last free process gives both the same, and one that takes turns gives one of them two.
func (d *postgres) requireOwnSessions(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var clients [2]*pgx.Conn
	for i := range clients {
		conn, err := pgx.ConnectConfig(ctx, d.config)
		if err != nil {
			return fmt.Errorf("PADDOCK_DATABASE_URL: %w", err)
		}
		defer conn.Close(context.WithoutCancel(ctx))
		clients[i] = conn
	}
	var processes [2]string
	for _, i := range []int{0, 0, 1, 1, 0, 1, 0, 0} {
		results, err := clients[i].PgConn().Exec(ctx, `SELECT pg_backend_pid()`).ReadAll()
		if err != nil {
			return fmt.Errorf("PADDOCK_DATABASE_URL: ask for a session (a pooler must allow 21 for each replica): %w", err)
		}
		process := string(results[0].Rows[0][0])
		if process == processes[1-i] || processes[i] != "" && process != processes[i] {
			return errSharedSessions
		}
		processes[i] = process
	}
	return nil
}

func (d *postgres) lockSchema(ctx context.Context) (func(), error) {
	if err := d.requireOwnSessions(ctx); err != nil {
		return nil, err
	}
	conn, err := pgx.ConnectConfig(ctx, d.config)
	if err != nil {
		return nil, fmt.Errorf("PADDOCK_DATABASE_URL: %w", err)
	}
	unlock := func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseTimeout)
		defer cancel()
		// A pooler may keep the session when its client has gone.
		_, _ = conn.Exec(ctx, `SELECT pg_advisory_unlock_all()`)
		_ = conn.Close(ctx)
	}
	defer time.AfterFunc(lockPatience, func() { d.nameLockHolder(ctx) }).Stop()
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock($1)`, int64(schemaLockID)); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

func (d *postgres) nameLockHolder(ctx context.Context) {
	holders, _ := collect(ctx, d.reads, scanOne[int], `SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND granted
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) AND (classid::bigint << 32 | objid::bigint) = $1`, int64(schemaLockID))
	d.log.Warn("waiting for the schema lock; if no other Paddock is starting, end its holder with pg_terminate_backend", "pids", holders)
}

// isWithheld reports whether PostgreSQL forbids a function, or a hosted variant of it lacks one.
func isWithheld(err error) bool {
	const insufficientPrivilege, undefinedFunction, notSupported, notInState = "42501", "42883", "0A000", "55000"
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (refusal.Code == insufficientPrivilege || refusal.Code == undefinedFunction || refusal.Code == notSupported || refusal.Code == notInState)
}
