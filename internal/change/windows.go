package change

import (
	"fmt"
	"iter"
	"strings"
	"time"
	_ "time/tzdata" // a container or Windows may have no zones of its own

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// horizon is how far ahead an opening is looked for.
const horizon = 2 * 366 * 24 * time.Hour

// window opens at a time of day in its zone, and stays open for a real length of time. So daylight
// saving moves its start, and never makes it shorter or longer.
type window struct {
	days         [7]bool
	hour, minute int
	length       time.Duration
	zone         *time.Location
}

func readWindow(at string, sent wire.Window, found *faults) window {
	w := window{length: found.duration(at+"/duration", sent.Duration, 0, time.Minute)}
	for i, name := range sent.Days {
		known := false
		for day := range w.days {
			if long := time.Weekday(day).String(); strings.EqualFold(name, long) || strings.EqualFold(name, long[:3]) {
				w.days[day], known = true, true
			}
		}
		if !known {
			found.add(fmt.Sprint(at, "/days/", i), wire.CodeInvalidValue, "%s is not a day. List each as Mon, Tue, Wed, Thu, Fri, Sat or Sun.", core.Quote(name))
		}
	}
	for day := range w.days {
		w.days[day] = w.days[day] || len(sent.Days) == 0
	}
	start, err := time.Parse("15:04", strings.TrimSpace(sent.Start))
	if w.hour, w.minute = start.Hour(), start.Minute(); err != nil {
		found.add(at+"/start", wire.CodeInvalidValue, `start must be a time of day from "00:00" to "23:59".`)
	}
	// Go takes the empty name for UTC, and Local for wherever the server happens to run.
	if w.zone, err = time.LoadLocation(sent.TimeZone); err != nil || sent.TimeZone == "" || sent.TimeZone == "Local" {
		found.add(at+"/timeZone", wire.CodeInvalidValue, "timeZone must be the name of a zone, such as Europe/Oslo, America/New_York or UTC.")
	}
	return w
}

// around gives the window's spans, in order, from the first that may still be open at t.
func (w window) around(t time.Time) iter.Seq[wire.Opening] {
	return func(yield func(wire.Opening) bool) {
		year, month, today := t.In(w.zone).Date()
		for day := today - int(w.length/(24*time.Hour)) - 2; day <= today+8; day++ {
			if wall := time.Date(year, month, day, w.hour, w.minute, 0, 0, time.UTC); w.days[wall.Weekday()] {
				from := w.instantOf(wall)
				if until := from.Add(w.length); until.After(t) && !yield(wire.Opening{From: from, Until: until}) {
					return
				}
			}
		}
	}
}

// instantOf gives when the zone's clocks first show a time, or would have if they had not skipped it.
// Go leaves both choices open.
func (w window) instantOf(wall time.Time) time.Time {
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(w.zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offsetAt(wall.Add(-24*time.Hour)), offsetAt(wall.Add(24*time.Hour))
	if offsetAt(wall.Add(-before)) != before && offsetAt(wall.Add(-after)) == after {
		return wall.Add(-after)
	}
	return wall.Add(-before)
}

func (r *Rule) freezeAt(t time.Time) *wire.Opening {
	for i, freeze := range r.freezes {
		if !t.Before(freeze.From) && t.Before(freeze.Until) {
			return &r.freezes[i]
		}
	}
	return nil
}

// notBefore gives t if the rule allows a start then, and otherwise the next time at which it might.
func (r *Rule) notBefore(t time.Time) time.Time {
	if freeze := r.freezeAt(t); freeze != nil {
		return freeze.Until
	}
	var next time.Time
	for _, w := range r.windows {
		for span := range w.around(t) {
			if sooner(span.From, next) {
				next = span.From
			}
			break
		}
	}
	if next.After(t) {
		return next
	}
	return t
}

// closedBy gives a rule that allows no start at t, or nil.
func (rules Rules) closedBy(t time.Time) *Rule {
	for _, rule := range rules {
		if rule.notBefore(t).After(t) {
			return rule
		}
	}
	return nil
}

// nextOpening gives the first time from t on at which every rule allows a start, or zero if there is none.
func (rules Rules) nextOpening(t time.Time) time.Time {
	for limit := t.Add(horizon); t.Before(limit); {
		closed := rules.closedBy(t)
		if closed == nil {
			return t
		}
		t = closed.notBefore(t)
	}
	return time.Time{}
}

// nextClosing gives the end of the opening that t is in, or zero if it has none.
func (rules Rules) nextClosing(t time.Time) (closing time.Time) {
	closesAt := func(end time.Time) {
		if end.After(t) && sooner(end, closing) {
			closing = end
		}
	}
	for _, rule := range rules {
		for _, freeze := range rule.freezes {
			closesAt(freeze.From)
		}
		closesAt(rule.windowsEnd(t))
	}
	return closing
}

// windowsEnd follows windows that touch or overlap. It is zero if they leave no gap for over a week.
func (r *Rule) windowsEnd(t time.Time) time.Time {
	for limit := t.Add(8 * 24 * time.Hour); len(r.windows) > 0 && t.Before(limit); {
		end := t
		for _, w := range r.windows {
			for span := range w.around(t) {
				if !span.From.After(t) && span.Until.After(end) {
					end = span.Until
				}
			}
		}
		if end.Equal(t) {
			return end
		}
		t = end
	}
	return time.Time{}
}

// Openings gives the next few spans, from t on, in which every rule allows a start.
func (rules Rules) Openings(t time.Time, most int) []wire.Opening {
	openings := []wire.Opening{}
	for len(openings) < most {
		from := rules.nextOpening(t)
		if from.IsZero() {
			break
		}
		t = rules.nextClosing(from)
		if openings = append(openings, wire.Opening{From: from, Until: t}); t.IsZero() {
			break
		}
	}
	return openings
}
