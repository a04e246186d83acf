package machineconfig

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
)

// A reply shows whether a secret that was sent is the stored one, since sending it again is no change.
// So each caller has only so many wrong values for each secret. The right one, and a wrong one that is
// sent again, cost nothing. A write that is stored is no guess: it replaces the secret, and is audited.
const (
	maxGuesses  = 10
	guessWindow = time.Hour

	// EventSecretGuessed records a wrong value in a request that stored nothing.
	EventSecretGuessed wire.EventType = "secret.guessed"
)

// guess is a value that a caller sent for a secret that Paddock holds.
type guess struct {
	// subject is the config, or the preset of a config that is yet to be made.
	subject      wire.ID
	team, field  string
	stored, sent drivers.Value
}

// guessesOf gives the request's guesses. Several configs may hold one secret, so it goes by its value.
func guessesOf(d *draft) (guesses []guess) {
	var subject wire.ID
	team := d.spec.Team()
	held := func(Path) drivers.Value { return drivers.Value{} }
	switch {
	case d.driver == nil:
		return nil
	case d.old != nil:
		subject, team, held = d.old.ID, d.old.Spec.Team(), d.old.heldValue
	case d.preset != nil:
		subject = wire.ID{Namespace: d.req.fleetNamespace(), Name: d.preset.Name}
		held = func(path Path) (value drivers.Value) {
			for locked := range d.preset.locks(d.driver) {
				if locked == path {
					value = d.preset.Spec[path]
				}
			}
			return value
		}
	}
	note := func(name string, sent drivers.Value) {
		if stored := held(FieldPath(name)); !stored.IsEmpty() && !sent.IsEmpty() && !drivers.IsMasked(sent) {
			guesses = append(guesses, guess{subject, team, name, stored, sent})
		}
	}
	for path, sent := range d.req.values {
		if name, isField := path.Field(); isField && d.req.driver.Name == d.driver.Name && d.driver.Field(name).Secret {
			note(name, sent)
		}
	}
	for _, stray := range d.req.strays {
		sent, _ := valueOf(held(FieldPath(stray.key)).Type(), stray.node)
		note(stray.key, sent)
	}
	return guesses
}

// heldValue gives a field's desired value, or else the one that Rancher has.
func (c *Config) heldValue(path Path) drivers.Value {
	name, _ := path.Field()
	for _, value := range []drivers.Value{c.Spec[path], c.Observed.Drift[name]} {
		if !value.IsEmpty() {
			return value
		}
	}
	return c.Observed.Baseline[name]
}

func (w *writing) noteGuesses(d *draft) {
	if !w.options.blind {
		w.guesses = append(w.guesses, guessesOf(d)...)
	}
}

// tally holds one caller's wrong guesses by the secret that they were at, all as digests. Its JSON form is stored.
type tally map[string]*misses

type misses struct {
	Until  time.Time `json:"until"`
	Values []string  `json:"values"`
}

// countGuesses gives the refusal of a caller who has had too many. It covers the right value too, or it would tell.
func (w *writing) countGuesses(ctx context.Context, tx *core.Tx, stored bool) (limited *core.Error, _ error) {
	if len(w.guesses) == 0 {
		return nil, nil
	}
	key := "guesses-" + w.digest([]byte(w.caller.ID))
	counted, err := readTally(ctx, tx, key)
	if err != nil {
		return nil, err
	}
	digest := func(value drivers.Value) string { return w.digest([]byte("secret " + value.String())) }
	events := map[string]*wire.Event{}
	for _, g := range w.guesses {
		secret := digest(g.stored)
		missed := cmp.Or(counted[secret], &misses{Until: tx.Now.Add(guessWindow)})
		if !stored && len(missed.Values) <= maxGuesses && !g.sent.Equal(g.stored) && !slices.Contains(missed.Values, digest(g.sent)) {
			missed.Values = append(missed.Values, digest(g.sent))
			counted[secret], events[secret] = missed, g.event(w.caller, len(missed.Values), tx.Now)
		}
		if len(missed.Values) > maxGuesses && limited == nil {
			limited = core.Errorf(wire.CodeRateLimited,
				"You have sent more than %d values for %s that are not the stored one. Leave it out or send %s, or try again after %s.",
				maxGuesses, core.Clip(g.field, 80), drivers.Masked, missed.Until.Format(time.RFC3339))
			limited.RetryAfter = missed.Until.Sub(tx.Now)
		}
	}
	if len(events) == 0 {
		return limited, nil
	}
	for _, secret := range slices.Sorted(maps.Keys(events)) {
		tx.Put(events[secret])
	}
	body, err := json.Marshal(counted)
	tx.Put(core.Receipt{Key: key, Body: body, ExpiresAt: tx.Now.Add(guessWindow)})
	return limited, err
}

func readTally(ctx context.Context, tx *core.Tx, key string) (tally, error) {
	counted := tally{}
	receipt, err := tx.Receipt(ctx, key)
	if receipt != nil && err == nil {
		err = json.Unmarshal(receipt.Body, &counted)
	}
	maps.DeleteFunc(counted, func(_ string, missed *misses) bool { return !tx.Now.Before(missed.Until) })
	return counted, err
}

func (g guess) event(by core.Caller, count int, now time.Time) *wire.Event {
	event := core.NewEvent(EventSecretGuessed, by.Actor, g.subject.Name, now)
	event.FleetNamespace, event.Team = g.subject.Namespace, g.team
	event.Message = fmt.Sprintf("Sent a value for %s that is not the stored one, in a request that stored nothing. That makes %d within the hour, of %d allowed.",
		core.Clip(g.field, 80), count, maxGuesses)
	return event
}
