package store

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/fastjson"
	"github.com/paddock/paddock/internal/seal"
)

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// maxPrepared is above the number of shapes that everyday queries take. Pages are left out, as
// each size of page is a shape of its own.
const maxPrepared = 64

// preparing keeps the first queries that it sees prepared. PostgreSQL's driver does that itself, but
// SQLite's would parse each one again, which takes longer than reading a row.
type preparing struct {
	db *sql.DB

	mu       sync.Mutex
	prepared map[string]*sql.Stmt
}

func (p *preparing) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	p.mu.Lock()
	stmt := p.prepared[query]
	if stmt == nil && len(p.prepared) < maxPrepared && !strings.Contains(query, " LIMIT ") {
		if stmt, _ = p.db.PrepareContext(ctx, query); stmt != nil { // running it unprepared gives the error
			p.prepared[query] = stmt
		}
	}
	p.mu.Unlock()
	if stmt == nil {
		return p.db.QueryContext(ctx, query, args...)
	}
	return stmt.QueryContext(ctx, args...)
}

// reader implements core.Reader and every service's own, on the pool or inside a transaction.
type reader struct {
	db      querier
	dialect dialect
	keys    *seal.Keyring
	cache   *resourceCache
	clock   core.Clock
	// search is nil inside a transaction, whose rows may never be committed.
	search *searchIndex
}

// Now is the time by the clock that every service goes by.
func (r reader) Now() time.Time { return r.clock.Now() }

// collect reads every row of a query.
func collect[T any](ctx context.Context, db querier, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, unavailable(err)
	}
	defer rows.Close()
	var items []T
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, unavailable(rows.Err())
}

func scanOne[T any](rows *sql.Rows) (value T, err error) {
	err = rows.Scan(&value)
	return value, err
}

func (r reader) open(sealed []byte, context string) ([]byte, error) {
	plain, err := r.keys.Open(sealed, context)
	if err != nil {
		return nil, fmt.Errorf("decrypt %s: %w", context, err)
	}
	return plain, nil
}

func (r reader) sealRecord(record any, context string) ([]byte, error) {
	plain, err := fastjson.Marshal(record)
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", context, err)
	}
	return r.keys.Seal(plain, context), nil
}

func openRecord[T any](r reader, sealed []byte, context string) (*T, error) {
	plain, err := r.open(sealed, context)
	if err != nil {
		return nil, err
	}
	var record T
	if err := fastjson.Unmarshal(plain, &record); err != nil {
		return nil, fmt.Errorf("decode %s: %w", context, err)
	}
	return &record, nil
}

// conditions builds a WHERE clause. A caller's text only ever enters it as a parameter.
type conditions struct {
	parts []string
	args  []any
}

// arg gives the parameter that stands for a value.
func (c *conditions) arg(value any) string {
	c.args = append(c.args, value)
	return "$" + strconv.Itoa(len(c.args))
}

func (c *conditions) add(condition string) { c.parts = append(c.parts, condition) }

// equal adds nothing for an empty value.
func (c *conditions) equal(column, value string) {
	if value != "" {
		c.add(column + " = " + c.arg(value))
	}
}

func (c *conditions) where() string {
	if len(c.parts) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(c.parts, " AND ")
}

// limitClause is no parameter, so that PostgreSQL plans for it even in a prepared statement.
func limitClause(limit int) string {
	if limit == 0 {
		return ""
	}
	return " LIMIT " + strconv.Itoa(limit)
}
