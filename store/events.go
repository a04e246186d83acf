package store

import (
	"cmp"
	"context"
	"database/sql"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/fastjson"
)

// Events gives matching events.
func (r reader) Events(ctx context.Context, query core.EventQuery) ([]*wire.Event, error) {
	var c conditions
	scope := query.Scope
	if query.Administrative {
		scope.Namespaces = append(slices.Clip(scope.Namespaces), "")
	}
	switch {
	case scope.All && query.Administrative:
	case scope.All:
		c.add("namespace <> ''")
	case scope.Empty():
		return nil, nil
	default:
		c.add(r.covered(&c, scope, "namespace", r.byTeamColumn))
	}
	c.equal("name", query.Name)
	c.equal("type", string(query.Type))
	c.equal("actor", query.Actor)
	c.equal("entrance", query.Entrance)
	c.equal("request_id", query.RequestID)
	if query.Consented {
		c.add("consented")
	}
	if !query.Since.IsZero() {
		c.add("time >= " + c.arg(query.Since.UnixMilli()))
	}
	if !query.Until.IsZero() {
		c.add("time < " + c.arg(query.Until.UnixMilli()))
	}
	past, order := "sequence < ", " ORDER BY sequence DESC"
	if query.Oldest {
		past, order = "sequence > ", " ORDER BY sequence"
	}
	if query.Past > 0 {
		c.add(past + c.arg(query.Past))
	}
	return collect(ctx, r.db, scanEvent, `SELECT body FROM events`+c.where()+order+limitClause(query.Limit), c.args...)
}

func scanEvent(rows *sql.Rows) (*wire.Event, error) {
	body, err := scanOne[[]byte](rows)
	if err != nil {
		return nil, err
	}
	var event wire.Event
	return &event, fastjson.Unmarshal(body, &event)
}

func (t *transaction) addEvent(event *wire.Event) {
	t.lastEvent++
	event.Sequence = t.lastEvent
	t.events, t.notice.Events = append(t.events, event), true
	body, err := fastjson.Marshal(event)
	t.failure = cmp.Or(t.failure, err)
	t.insert(newEvents, event.Sequence, event.Time.UnixMilli(), string(event.Type), event.FleetNamespace, asText(event.Name),
		asText(event.Actor.Name), event.Entrance, asText(event.RequestID), string(body), event.IsConsent(), asText(event.Team))
}
