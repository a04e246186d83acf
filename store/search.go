package store

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/paddock/paddock/machineconfig"
)

const (
	// With this many matches, reading the table in order soon fills a page.
	maxCandidates = 1000
	// Further behind than this, reading every text again is about as quick as catching up.
	maxSearchLag = 20000
)

var likeEscaper = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

// addSearch adds the condition of a query's text, and narrows the id column to the matches if they are few.
func (r reader) addSearch(ctx context.Context, c *conditions, id string, query machineconfig.Query) error {
	c.add("c.search LIKE " + c.arg("%"+likeEscaper.Replace(query.Search)+"%") + ` ESCAPE '\'`)
	if r.search == nil {
		return nil
	}
	ids, few, err := r.search.candidates(ctx, r, query)
	if few {
		c.add(r.dialect.among(id, c.arg(r.dialect.list(append([]string{}, ids...)))))
	}
	return err
}

// searchIndex narrows a search to the configs that match it. A substring index in the database would
// slow every write, so each replica keeps the texts in memory from its first search on, and before
// each search reads again those of the configs that new events are about, or that were reindexed without one.
type searchIndex struct {
	// turn is a lock that a request can stop waiting for.
	turn  chan struct{}
	texts *searchTexts
	asOf  logPosition
}

// logPosition is the last event of the log. Its time tells it from another of the same number in a
// database that has been restored, and is 0 if the event has been pruned.
type logPosition struct {
	sequence, time int64
	// reindex counts the commits that changed a text without an event.
	reindex int64
}

// candidates gives the ids of all the configs that hold the query's text, or false if they are many.
func (x *searchIndex) candidates(ctx context.Context, r reader, query machineconfig.Query) (ids []string, few bool, err error) {
	select {
	case x.turn <- struct{}{}:
		defer func() { <-x.turn }()
	case <-ctx.Done():
		return nil, false, unavailable(ctx.Err())
	}
	// A first read that outlasts its caller's patience must still finish, or no search ever would.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sharedReadTimeout)
	defer cancel()
	if err := x.refresh(ctx, r); err != nil {
		return nil, false, err
	}
	ids = x.texts.find(query.Search, query.After, maxCandidates)
	return ids, len(ids) < maxCandidates, nil
}

// refresh reads the log's position first, so the texts are never older than it.
func (x *searchIndex) refresh(ctx context.Context, r reader) error {
	now, err := r.logPosition(ctx)
	if err != nil || x.texts != nil && now == x.asOf {
		return err
	}
	changed, complete, err := x.changedUntil(ctx, r, now)
	if err != nil {
		return err
	}
	texts, c := x.texts, conditions{}
	if complete {
		c.add(r.dialect.among("id", c.arg(r.dialect.list(changed))))
	} else {
		texts = &searchTexts{}
	}
	found, err := collect(ctx, r.db, func(rows *sql.Rows) (entry searchEntry, err error) {
		err = rows.Scan(&entry.id, &entry.text)
		return entry, err
	}, `SELECT id, search FROM configs`+c.where(), c.args...)
	if err != nil {
		return err
	}
	for _, id := range changed {
		texts.remove(id)
	}
	for _, entry := range found {
		texts.put(entry.id, entry.text)
	}
	x.texts, x.asOf = texts, now
	return nil
}

// changedUntil gives the ids whose texts may have changed since the last refresh, if the log still tells.
func (x *searchIndex) changedUntil(ctx context.Context, r reader, now logPosition) (ids []string, complete bool, err error) {
	lag := now.sequence - x.asOf.sequence
	if x.texts == nil || lag < 0 || lag > maxSearchLag || now.reindex < x.asOf.reindex {
		return nil, false, nil
	}
	times, err := collect(ctx, r.db, func(rows *sql.Rows) (time int64, err error) {
		var namespace, name string
		err = rows.Scan(&time, &namespace, &name)
		ids = append(ids, namespace+"/"+name)
		return time, err
	}, `SELECT time, namespace, name FROM events WHERE sequence BETWEEN $1 AND $2 ORDER BY sequence`, x.asOf.sequence, now.sequence)
	if err != nil || int64(len(times)) != lag+1 || times[0] != x.asOf.time {
		return nil, false, err
	}
	if ids = ids[1:]; now.reindex > x.asOf.reindex {
		reindexed, err := collect(ctx, r.db, scanOne[string], `SELECT id FROM configs WHERE reindexed > $1`+limitClause(maxSearchLag), x.asOf.reindex)
		if err != nil || len(reindexed) == maxSearchLag {
			return nil, false, err
		}
		ids = append(ids, reindexed...)
	}
	slices.Sort(ids)
	return slices.Compact(ids), true, nil
}

func (r reader) logPosition(ctx context.Context) (logPosition, error) {
	return readInstallation(ctx, r.db, func(rows *sql.Rows) (at logPosition, err error) {
		err = rows.Scan(&at.sequence, &at.time, &at.reindex)
		return at, err
	}, `last_event, COALESCE((SELECT time FROM events WHERE sequence = last_event), 0), last_reindex`)
}
