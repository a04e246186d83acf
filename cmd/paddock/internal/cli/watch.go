package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
)

// follow hands on each event after a position, until that or the stream fails.
func (s *session) follow(filter wire.EventFilter, position int64, handle func(*wire.Event) error) error {
	for event, err := range s.api.Follow(s.ctx, filter, position) {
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
	return s.follow(wire.EventFilter{FleetNamespace: c.filter(s).FleetNamespace}, position, func(event *wire.Event) error {
		id := wire.ID{Namespace: event.FleetNamespace, Name: event.Name}
		if event.MachineConfigRef == nil || len(ids) > 0 && !slices.Contains(ids, id) {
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
	})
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
	return fmt.Sprint(config.Generation, config.Status.State, config.Status.Message, config.Status.UsedBy)
}
