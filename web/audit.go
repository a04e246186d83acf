package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
)

const configEvents = "machineconfig."

// wordsByEvent holds the types whose own name would mislead.
var wordsByEvent = map[wire.EventType]string{
	wire.EventKept:                   "deletion called off",
	machineconfig.EventSecretGuessed: "other value tried for a secret",
}

// eventWords gives a type as in "ready" or "policy created".
func eventWords(kind wire.EventType) string {
	return cmp.Or(wordsByEvent[kind], strings.ReplaceAll(strings.TrimPrefix(string(kind), configEvents), ".", " "))
}

// subjectPath gives the page of what an event names, which is a config also in an event of its pool.
func subjectPath(kind wire.EventType, namespace, name string) string {
	if slices.Contains(wire.ChangeEventTypes(), kind) {
		return changePath(name)
	}
	return configPath(namespace, name)
}

// eventTypeOf takes a type, or what eventWords makes of one.
func eventTypeOf(text string) wire.EventType {
	words := strings.Fields(strings.ToLower(text))
	for kind, own := range wordsByEvent {
		if own == strings.Join(words, " ") {
			return kind
		}
	}
	kind := strings.Join(words, ".")
	if kind != "" && !strings.Contains(kind, ".") {
		kind = configEvents + kind
	}
	return wire.EventType(kind)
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
		FleetNamespace: text("fleetNamespace"), Name: text("name"), Type: string(eventTypeOf(text("type"))),
		Actor: text("actor"), Entrance: text("entrance"), RequestID: text("requestId"), Consented: text("consented") == "true",
	}
	if namespace, name, found := strings.Cut(filter.Name, "/"); found {
		filter.FleetNamespace, filter.Name = namespace, name
	}
	// The table says Consented also of the edits that came with a consent.
	if filter.Type == string(wire.EventConsented) {
		filter.Type, filter.Consented = "", true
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
		Namespaces: v.namespaces(wire.RoleViewer, filter.FleetNamespace),
		Types:      slices.Concat(wire.EventTypes(), wire.PoolEventTypes(), wire.ChangeEventTypes(), []wire.EventType{machineconfig.EventSecretGuessed}),
		Entrances:  wire.Entrances(),
	}
	var err error
	if page.Events, page.Paging, err = v.events(filter); err != nil {
		return err
	}
	return v.render(http.StatusOK, "audit", page)
}
