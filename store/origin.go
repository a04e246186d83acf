package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/paddock/paddock/internal/core"
)

// place holds the facts about a database that a restart keeps, and that a restore or a copy does not.
// Its keys are stored.
type place map[string]string

// differences leaves out a fact that either side could not learn, as after a change of privileges.
func (p place) differences(other place) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p)), func(fact string) bool {
		return p[fact] == "" || other[fact] == "" || p[fact] == other[fact]
	})
}

// origin is where the database says that it was last served, and where it is.
type origin struct {
	// id is empty in a new database, and in one from the first release.
	id              string
	recorded, found place
	restored        bool
	installation    string
	lastEvent       int64
}

// eventMark is how far the audit log was known to have come, under one origin or, without an id, under any.
type eventMark struct {
	originID  string
	lastEvent int64
}

// signOfRestore words why the database counts as restored, or gives "".
func (o origin) signOfRestore(seen eventMark) string {
	switch changed := o.recorded.differences(o.found); {
	case o.id == "":
		return ""
	case o.restored:
		return "it was marked so"
	case len(changed) > 0:
		return "it has another " + strings.Join(changed, ", ")
	case o.lastEvent < seen.lastEvent && (seen.originID == "" || seen.originID == o.id):
		return "it lacks events that it once had"
	}
	return ""
}

func (s *Store) readOrigin(ctx context.Context, db querier) (origin, error) {
	rows, err := collect(ctx, db, func(rows *sql.Rows) (o origin, err error) {
		var recorded, found []byte
		if err := rows.Scan(&o.id, &recorded, &o.restored, &o.installation, &o.lastEvent, &found); err != nil {
			return o, err
		}
		return o, errors.Join(json.Unmarshal(recorded, &o.recorded), json.Unmarshal(found, &o.found))
	}, `SELECT origin.id, place, restored, installation.id, last_event, `+s.placeSQL+` FROM origin, installation`)
	if err != nil || len(rows) == 0 {
		return origin{}, err
	}
	return rows[0], nil
}

// recordOrigin says that the database belongs where it is now. The row's own transaction id is one of
// the facts, so the row is written before they are read.
func (t *transaction) recordOrigin(s *Store, restored bool) {
	t.queue(`DELETE FROM origin`)
	t.queue(`INSERT INTO origin VALUES ($1, '{}', $2)`, core.NewID(), restored)
	t.queue(`UPDATE origin SET place = ` + s.placeSQL)
}

// placeSQL needs no privilege that a role may lack: it leaves out the facts that this one cannot read.
//
// A dump that is restored gives the origin row another transaction id, and mostly the tables other ids.
// The configs' key is made after their rows are loaded, so a restore that is under way shows again as it
// ends. A database made from a template has another id, and recovery to a point in time or the promotion
// of a standby begins a timeline.
func (d *postgres) placeSQL(ctx context.Context) (string, error) {
	facts := `'database id', (SELECT oid::text FROM pg_database WHERE datname = current_database()),
		'table identity', concat('configs'::regclass::oid, '/', (SELECT oid FROM pg_constraint WHERE conrelid = 'configs'::regclass AND contype = 'p')),
		'writing transaction', origin.xmin::text`
	for _, optional := range []struct{ fact, expression string }{
		{"system identifier", `(SELECT system_identifier::text FROM pg_control_system())`},
		// The control file learns of a new timeline only at the next checkpoint.
		{"timeline", `left(pg_walfile_name(pg_current_wal_lsn()), 8)`},
	} {
		_, err := d.reads.ExecContext(ctx, `SELECT `+optional.expression)
		if err == nil {
			facts += `, '` + optional.fact + `', ` + optional.expression
		} else if !isWithheld(err) {
			return "", err
		} else {
			d.log.Warn("PostgreSQL does not tell Paddock its "+optional.fact+", so run mark-restored after a recovery to a point in time or a failover", "cause", err)
		}
	}
	return `json_build_object(` + facts + `)::text`, nil
}
