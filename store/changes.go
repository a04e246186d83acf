package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/change"
	"github.com/paddock/paddock/internal/fastjson"
	"github.com/paddock/paddock/machineconfig"
)

var (
	savedChanges = &rowSet{
		table:      "changes",
		columns:    []column{{"id", "text"}, {"place", "text"}, {"state", "text"}, {"live", "boolean"}, {"request", "text"}, {"body", "text"}},
		onConflict: ` ON CONFLICT (id) DO UPDATE SET state = excluded.state, live = excluded.live, body = excluded.body`,
	}
	newPlaces  = &rowSet{table: "change_places", columns: []column{{"change_id", "text"}, {"namespace", "text"}, {"team", "text"}}}
	savedSteps = &rowSet{
		table:      "change_steps",
		columns:    []column{{"change_id", "text"}, {"number", "bigint"}, {"config_id", "text"}, {"under_way", "boolean"}, {"body", "text"}},
		onConflict: ` ON CONFLICT (change_id, number) DO UPDATE SET under_way = excluded.under_way, body = excluded.body`,
	}
	savedEdits = &rowSet{
		table:      "change_edits",
		columns:    []column{{"change_id", "text"}, {"number", "bigint"}, {"sealed", "bytea"}},
		onConflict: ` ON CONFLICT (change_id, number) DO UPDATE SET sealed = excluded.sealed`,
	}
)

func editContext(change string, number int) string {
	return fmt.Sprintf("change_edits/%s/%d", change, number)
}

func (t *transaction) addChange(batch *change.Batch) {
	saved := batch.Change
	encode := func(record any) string {
		body, err := fastjson.Marshal(record)
		t.failure = cmp.Or(t.failure, err)
		return string(body)
	}
	t.queueRows() // one statement cannot update a row twice
	t.notice.Add(change.TopicChanges, wire.ID{Name: saved.ID})
	t.insert(savedChanges, saved.ID, saved.Position(), string(saved.State), saved.Live(), saved.Request, encode(saved))
	if batch.New {
		for _, place := range saved.Places {
			t.insert(newPlaces, saved.ID, place.Namespace, asText(place.Team))
		}
	}
	for _, step := range batch.Steps {
		t.insert(savedSteps, saved.ID, int64(step.Number), step.Config.String(), step.State.UnderWay(), encode(step))
	}
	for number, edit := range batch.Edits {
		sealed, err := t.sealRecord(edit, editContext(saved.ID, number))
		t.failure = cmp.Or(t.failure, err)
		t.insert(savedEdits, saved.ID, int64(number), sealed)
	}
}

func scanBody[T any](rows *sql.Rows) (record T, err error) {
	var body sql.RawBytes
	if err := rows.Scan(&body); err != nil {
		return record, unavailable(err)
	}
	return record, fastjson.Unmarshal(body, &record)
}

// Changes gives matching changes, newest first.
func (r reader) Changes(ctx context.Context, query change.Query) ([]*change.Change, error) {
	var c conditions
	c.equal("id", query.ID)
	c.equal("request", query.Request)
	if len(query.States) > 0 {
		states := make([]string, len(query.States))
		for i, state := range query.States {
			states[i] = string(state)
		}
		c.add(r.dialect.among("state", c.arg(r.dialect.list(states))))
	}
	const itsPlaces = " FROM change_places WHERE change_id = changes.id"
	if query.Within != nil && !query.Within.All {
		c.add("(SELECT MIN(CASE WHEN " + r.covered(&c, *query.Within, "namespace", r.byTeamColumn) + " THEN 1 ELSE 0 END)" + itsPlaces + ") = 1")
	}
	if query.Namespace != "" {
		c.add("EXISTS (SELECT 1" + itsPlaces + " AND namespace = " + c.arg(query.Namespace) + ")")
	}
	if query.Live {
		c.add("live")
	}
	if query.Before != "" {
		c.add("place < " + c.arg(query.Before))
	}
	return collect(ctx, r.db, scanBody[*change.Change], `SELECT body FROM changes`+c.where()+` ORDER BY place DESC`+limitClause(query.Limit), c.args...)
}

// Steps gives a change's steps in order of number.
func (r reader) Steps(ctx context.Context, id string) ([]change.Step, error) {
	return collect(ctx, r.db, scanBody[change.Step], `SELECT body FROM change_steps WHERE change_id = $1 ORDER BY number`, id)
}

// StepsUnderWay gives those of all changes.
func (r reader) StepsUnderWay(ctx context.Context) ([]change.Step, error) {
	return collect(ctx, r.db, scanBody[change.Step], `SELECT body FROM change_steps WHERE under_way`)
}

// StepEdits gives the edits of some steps by their numbers.
func (r reader) StepEdits(ctx context.Context, id string, numbers ...int) (map[int]*machineconfig.Edit, error) {
	edits, wanted := make(map[int]*machineconfig.Edit, len(numbers)), make([]int64, len(numbers))
	if len(numbers) == 0 {
		return edits, nil
	}
	for i, number := range numbers {
		wanted[i] = int64(number)
	}
	_, err := collect(ctx, r.db, func(rows *sql.Rows) (_ struct{}, err error) {
		var number int
		var sealed []byte
		if err = unavailable(rows.Scan(&number, &sealed)); err == nil {
			edits[number], err = openRecord[machineconfig.Edit](r, sealed, editContext(id, number))
		}
		return struct{}{}, err
	}, `SELECT number, sealed FROM change_edits WHERE change_id = $1 AND `+r.dialect.among("number", "$2"), id, r.dialect.list(wanted))
	return edits, err
}

// Claims gives the change that holds each config: one that is approved and unfinished, or has its step under way.
func (r reader) Claims(ctx context.Context) (map[wire.ID]string, error) {
	claims := map[wire.ID]string{}
	_, err := collect(ctx, r.db, func(rows *sql.Rows) (struct{}, error) {
		var config, id string
		err := rows.Scan(&config, &id)
		claims[parseID(config)] = id
		return struct{}{}, unavailable(err)
	}, `SELECT config_id, change_id FROM change_steps WHERE change_id IN (SELECT id FROM changes WHERE state IN ($1, $2, $3))
		UNION ALL SELECT config_id, change_id FROM change_steps WHERE under_way`,
		string(wire.ChangeRunning), string(wire.ChangePaused), string(wire.ChangeHalted))
	return claims, err
}
