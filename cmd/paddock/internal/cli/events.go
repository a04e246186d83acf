package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

type eventsCommand struct {
	Name      string `arg:"" optional:"" complete:"config" help:"Only the events of this config or administrative resource."`
	Type      string `complete:"event" help:"An event type, such as machineconfig.ready or pool.failing, or just ready or failing."`
	Actor     string `help:"Who did it."`
	Entrance  string `help:"api, web, webhook, command, change, reconciler or observer."`
	RequestID string `placeholder:"ID" help:"The request that caused it."`
	Consented bool   `help:"Only the events that record a consent, whatever their type."`
	Since     moment `placeholder:"TIME" help:"A time such as 2026-01-31T09:00:00Z, a day, or an age such as 2h or 7d."`
	Until     moment `placeholder:"TIME" xor:"until" help:"Written as --since is."`
	Limit     uint   `default:"100" help:"Show the newest so many; 0 is all."`
	Cursor    string `xor:"cursor" help:"Go on to older events, where an earlier --limit stopped."`
	Watch     bool   `short:"w" xor:"until,cursor" help:"Go on printing events as they happen."`
	outputFlags
}

// moment is a time, as people write one.
type moment struct{ at time.Time }

func (m *moment) UnmarshalText(text []byte) error {
	at, err := time.Parse(time.RFC3339, string(text))
	if err != nil {
		at, err = time.Parse(time.DateOnly, string(text))
	}
	if ago, ok := parseSpan(string(text)); ok {
		at, err = time.Now().Add(-ago), nil
	}
	if err != nil {
		return fmt.Errorf("write a time such as 2026-01-31T09:00:00Z, a day such as 2026-01-31, or an age such as 2h or 7d")
	}
	m.at = at
	return nil
}

// parseSpan reads a duration, which may be in days.
func parseSpan(text string) (time.Duration, bool) {
	scale := time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		text, scale = days+"h", 24
	}
	span, err := time.ParseDuration(text)
	return span * scale, err == nil && span >= 0 && span*scale/scale == span
}

func (c *eventsCommand) Run(s *session) error {
	id := wire.ID{Namespace: s.namespace, Name: c.Name}
	if strings.Contains(c.Name, "/") {
		var err error
		if id, err = s.configID(c.Name); err != nil {
			return err
		}
	}
	filter := wire.EventFilter{
		FleetNamespace: id.Namespace, Name: id.Name, Type: fullEventType(c.Type), Actor: c.Actor, Entrance: c.Entrance, RequestID: c.RequestID,
		Since: c.Since.at, Until: c.Until.at, Consented: c.Consented,
	}

	var position int64
	if c.Watch {
		var err error
		if position, err = s.api.LastSequence(s.ctx); err != nil {
			return err
		}
	}
	list, err := s.api.Events(filter).Take(s.ctx, c.Cursor, c.Limit)
	if err != nil {
		return err
	}
	slices.Reverse(list.Items)
	out := newPrinter(s, c.outputFlags, eventLayout)
	if !c.Watch {
		return out.list(list)
	}
	if err := out.stream(list.Items...); err != nil {
		return err
	}
	for _, event := range list.Items {
		position = max(position, event.Sequence)
	}
	return s.follow(s.ctx, filter, position, func(event *wire.Event) error { return out.stream(event) })
}

func fullEventType(word string) string {
	switch {
	case word == "" || strings.Contains(word, "."):
		return word
	case slices.Contains(wire.PoolEventTypes(), wire.EventType("pool."+word)):
		return "pool." + word
	case slices.Contains(wire.ChangeEventTypes(), wire.EventType("change."+word)):
		return "change." + word
	default:
		return "machineconfig." + word
	}
}

var eventLayout = layout[*wire.Event]{
	[]string{"TIME", "TYPE", "NAME", "ACTOR", "DETAIL"},
	func(event *wire.Event) []string {
		name := strings.TrimPrefix(event.FleetNamespace+"/"+event.Name, "/")
		return []string{timestamp(event.Time), string(event.Type), name, event.Actor.Name, eventDetail(event)}
	},
	func(event *wire.Event) string { return event.ID },
}

func eventDetail(event *wire.Event) string {
	parts := []string{changedFields(event.Changes)}
	// That a write was waiting at the time is no news.
	if parts[0] == "" && event.State != wire.StatePending {
		parts[0] = event.Message
	}
	if event.Pool != "" {
		parts[0] = strings.TrimSuffix(event.Cluster+"/"+event.Pool+": "+parts[0], ": ")
	}
	if len(event.Consented) > 0 {
		parts = append(parts, "consent to replace "+core.Count(wire.MachinesIn(event.Consented), "machine"))
	}
	if event.Change != "" && event.Change != event.Name {
		parts = append(parts, "a step of "+event.Change)
	}
	if event.BreakGlass != "" {
		parts = append(parts, "set the rollout rules aside: "+event.BreakGlass)
	}
	if len(event.Overridden) > 0 {
		parts = append(parts, "overrode "+strings.Join(event.Overridden, ", "))
	}
	return strings.TrimPrefix(strings.Join(parts, "; "), "; ")
}
