package web

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// eventWords gives a type as in "ready" or "policy created".
func eventWords(kind wire.EventType) string {
	return strings.ReplaceAll(strings.TrimPrefix(string(kind), "machineconfig."), ".", " ")
}

func (v *visit) events(filter wire.EventFilter) ([]*wire.Event, paging, error) {
	list, err := v.Audit.Events(v.ctx, v.caller, filter, v.page())
	if err != nil {
		return nil, paging{}, err
	}
	return list.Items, v.paging(list.NextCursor), nil
}

type auditPage struct {
	frame
	Query      url.Values
	Namespaces []string
	Types      []wire.EventType
	Entrances  []string
	Events     []*wire.Event
	Paging     paging
}

func showAudit(v *visit) error {
	text := func(name string) string { return strings.TrimSpace(v.query(name)) }
	filter := wire.EventFilter{
		FleetNamespace: text("fleetNamespace"), Name: text("name"), Type: text("type"),
		Actor: text("actor"), Entrance: text("entrance"), RequestID: text("requestId"),
	}
	for name, bound := range map[string]*time.Time{"since": &filter.Since, "until": &filter.Until} {
		var err error
		if *bound, err = time.Parse(time.DateOnly, text(name)); err != nil && text(name) != "" {
			return core.Errorf(wire.CodeUnreadable, "%s must be a date such as 2026-01-31.", name)
		}
	}
	if !filter.Until.IsZero() {
		filter.Until = filter.Until.AddDate(0, 0, 1) // the last day counts
	}
	page := &auditPage{
		frame: frame{Title: "Audit log", Section: "audit"}, Query: v.r.URL.Query(),
		Namespaces: v.namespaces(wire.RoleViewer, filter.FleetNamespace), Types: wire.EventTypes(),
		Entrances: []string{"web", "api", "webhook", "command", "reconciler"},
	}
	var err error
	if page.Events, page.Paging, err = v.events(filter); err != nil {
		return err
	}
	return v.render(http.StatusOK, "audit", page)
}
