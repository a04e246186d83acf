package store

import (
	"context"
	"database/sql"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

const (
	// resealChunk keeps each transaction short, since it holds up every write.
	resealChunk = 100
	// sealedKeyID is where package seal puts the key's id.
	sealedKeyID = "substr(sealed, 2, 4)"
)

// sealers tells whether a running process seals with a key. Both dialects do.
type sealers interface {
	anySealsWith(ctx context.Context, keyID string) (bool, error)
}

// Rotation is what RotateKey did.
type Rotation struct {
	// Key is the id of the key that seals everything now, and Retired those that are no longer needed.
	Key      string
	Retired  []string
	Resealed int
}

// RotateKey seals every value with the newest key, while servers run, and then lets start-up do
// without the older keys. It is safe to interrupt and to repeat.
func (s *Store) RotateKey(ctx context.Context) (Rotation, error) {
	ids := s.keys.IDs()
	rotation := Rotation{Key: ids[0], Retired: ids[1:]}
	// Such a server may lack the newest key, and could then read nothing.
	for _, id := range rotation.Retired {
		if running, err := s.dialect.(sealers).anySealsWith(ctx, id); err != nil {
			return rotation, err
		} else if running {
			// Opening made start-up ask for the newest key, which a refused attempt must not.
			if _, err := s.retire(ctx, ids[:1]); err != nil {
				return rotation, err
			}
			return rotation, stillSealing([]string{id})
		}
	}
	for _, table := range tables {
		for after := []any{}; table.sealedBy != nil; {
			rows, err := s.sealedWithOlderKeys(ctx, table, after)
			if err == nil {
				err = s.reseal(ctx, table, rows)
			}
			if err != nil {
				return rotation, err
			}
			if rotation.Resealed += len(rows); len(rows) < resealChunk {
				break
			}
			after = rows[len(rows)-1].key
		}
	}
	needed, err := s.retire(ctx, rotation.Retired)
	if err == nil && len(needed) > 0 {
		err = stillSealing(needed)
	}
	return rotation, err
}

func stillSealing(ids []string) error {
	return fmt.Errorf("a running server still encrypts with key id %s: restart every server with the new key first in PADDOCK_ENCRYPTION_KEY, then run this again",
		strings.Join(ids, ", "))
}

type sealedRow struct {
	key    []any
	sealed []byte
}

func rawKeyID(id string) []byte {
	raw, _ := hex.DecodeString(id) // a keyring's ids are hexadecimal
	return raw
}

func (s *Store) sealedWithOlderKeys(ctx context.Context, table table, after []any) ([]sealedRow, error) {
	var c conditions
	key := strings.Join(table.sealedBy, ", ")
	c.add(sealedKeyID + " <> " + c.arg(rawKeyID(s.keys.IDs()[0])))
	if len(after) > 0 {
		c.add("(" + key + ") > " + c.tuple(after))
	}
	return collect(ctx, s.reads, func(rows *sql.Rows) (sealedRow, error) {
		values, err := scanValues(rows, len(table.sealedBy)+1)
		sealed, _ := values[0].([]byte)
		return sealedRow{values[1:], sealed}, err
	}, "SELECT sealed, "+key+" FROM "+table.name+c.where()+" ORDER BY "+key+limitClause(resealChunk), c.args...)
}

func (c *conditions) tuple(values []any) string {
	parameters := make([]string, len(values))
	for i, value := range values {
		parameters[i] = c.arg(value)
	}
	return "(" + strings.Join(parameters, ", ") + ")"
}

func scanValues(rows *sql.Rows, columns int) ([]any, error) {
	values, pointers := make([]any, columns), make([]any, columns)
	for i := range values {
		pointers[i] = &values[i]
	}
	return values, rows.Scan(pointers...)
}

// reseal replaces a value only if it is still the one that was read, so it undoes no write.
func (s *Store) reseal(ctx context.Context, table table, rows []sealedRow) error {
	var statements []statement
	for _, row := range rows {
		place := table.name
		for _, part := range row.key {
			place += "/" + fmt.Sprint(part)
		}
		var c conditions
		c.add("(" + strings.Join(table.sealedBy, ", ") + ") = " + c.tuple(row.key))
		c.add("sealed = " + c.arg(row.sealed))
		change := "DELETE FROM " + table.name
		if plain, err := s.open(row.sealed, place); err == nil {
			change = "UPDATE " + table.name + " SET sealed = " + c.arg(s.keys.Seal(plain, place))
		} else if !table.expendable {
			return err
		}
		statements = append(statements, newStatement(change+c.where(), c.args...))
	}
	return s.transact(ctx, func(t *transaction) {
		t.requireKey()
		for _, statement := range statements {
			t.queue(statement.sql, statement.args...)
		}
	})
}

// retire lets start-up do without the keys, except for those that still seal a value, which it gives.
// No write comes between the search and its result, and a later one asks for its key again.
func (s *Store) retire(ctx context.Context, ids []string) (needed []string, err error) {
	err = s.transact(ctx, func(t *transaction) {
		for _, id := range ids {
			if slices.ContainsFunc(tables, func(table table) bool { return t.sealsAny(id, table) }) {
				needed = append(needed, id)
			} else {
				t.queue(`DELETE FROM sealing_keys WHERE id = $1`, id)
			}
		}
	})
	return needed, err
}

func (t *transaction) sealsAny(keyID string, table table) bool {
	if table.sealedBy == nil {
		return false
	}
	found, err := collect(t.ctx, t, scanOne[int], "SELECT 1 FROM "+table.name+" WHERE "+sealedKeyID+" = $1 LIMIT 1", rawKeyID(keyID))
	if err != nil {
		t.failure = err
	}
	return len(found) > 0
}
