package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
)

// follow hands on each event after a position, until that or the stream fails.
func (s *session) follow(ctx context.Context, filter wire.EventFilter, position int64, handle func(*wire.Event) error) error {
	for event, err := range s.api.Follow(ctx, filter, position) {
		if err == nil {
			err = handle(event)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// watch lists, and then reads a config again whenever an event names it.
func (c *getCommand) watch(s *session, ids []wire.ID, out *printer[*wire.MachineConfig]) error {
	position, err := s.api.LastSequence(s.ctx)
	if err != nil {
		return err
	}
	list := configList{}
	if len(ids) > 0 {
		list.Items, err = s.configs(ids)
	} else {
		list, err = s.api.Configs(c.filter(s)).Take(s.ctx, "", 0)
	}
	if err := cmp.Or(out.stream(list.Items...), err); err != nil {
		return err
	}
	shown := map[wire.ID]*wire.MachineConfig{}
	for _, config := range list.Items {
		shown[config.ConfigID()] = config
	}
	update := func(id wire.ID) error {
		if len(ids) > 0 && !slices.Contains(ids, id) {
			return nil
		}
		last := shown[id]
		now, matches, err := c.reread(s, id, last)
		if err != nil || now == nil {
			return err
		}
		if last == nil || summary(last) != summary(now) {
			err = out.stream(now)
		}
		if shown[id] = now; !matches {
			delete(shown, id)
		}
		return err
	}
	sight := &sight{namespace: c.filter(s).FleetNamespace, unknown: map[wire.ID]bool{}}
	for id, config := range shown {
		if healthOf(config) == string(wire.HealthUnknown) {
			sight.unknown[id] = true
		}
	}
	for {
		ctx, cancel := context.WithTimeout(s.ctx, sightPause)
		err := s.follow(ctx, wire.EventFilter{FleetNamespace: sight.namespace}, position, func(event *wire.Event) (err error) {
			if event.MachineConfigRef != nil {
				err = update(wire.ID{Namespace: event.FleetNamespace, Name: event.Name})
			}
			if err == nil {
				position = event.Sequence
			}
			return err
		})
		if cancel(); errors.Is(err, context.DeadlineExceeded) {
			err = sight.check(s, update)
		}
		switch {
		case client.Temporary(err):
			time.Sleep(time.Second)
		case err != nil:
			return err
		}
	}
}

const sightPause = 10 * time.Second

// sight finds the configs whose health has become Unknown, or known again. No event tells of either.
type sight struct {
	namespace string
	unknown   map[wire.ID]bool
}

func (v *sight) check(s *session, changed func(wire.ID) error) error {
	list, err := s.api.Configs(wire.Filter{FleetNamespace: v.namespace, Health: string(wire.HealthUnknown)}).Take(s.ctx, "", 0)
	if err != nil {
		return err
	}
	now, either := map[wire.ID]bool{}, slices.Collect(maps.Keys(v.unknown))
	for _, config := range list.Items {
		now[config.ConfigID()], either = true, append(either, config.ConfigID())
	}
	for _, id := range either {
		if now[id] != v.unknown[id] {
			if err := changed(id); err != nil {
				return err
			}
		}
	}
	v.unknown = now
	return nil
}

// reread gives a config if it matches the filters, and once more when it has stopped matching.
func (c *getCommand) reread(s *session, id wire.ID, last *wire.MachineConfig) (now *wire.MachineConfig, matches bool, err error) {
	if now, err = s.findInList(id, c.filter(s)); now != nil || err != nil || last == nil {
		return now, true, err
	}
	if now, err = s.findInList(id, wire.Filter{}); now == nil {
		now = new(*last)
		now.Status = wire.Status{State: client.StateGone}
	}
	return now, false, err
}

// findInList leaves the matching to the server, and gives the config as a list does, with user data masked.
func (s *session) findInList(id wire.ID, filter wire.Filter) (*wire.MachineConfig, error) {
	filter.FleetNamespace, filter.Search = id.Namespace, cmp.Or(filter.Search, id.String())
	for config, err := range s.api.Configs(filter).All(s.ctx) {
		if err != nil || config.ConfigID() == id {
			return config, err
		}
	}
	return nil, nil
}

func summary(config *wire.MachineConfig) string {
	return fmt.Sprint(config.Generation, config.Status.State, config.Status.Message, config.Status.UsedBy, healthOf(config))
}
