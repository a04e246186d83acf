package cli

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"

	"github.com/paddock/paddock/client/wire"
)

// watch lists, and then reads a config again whenever an event names it.
func (c *getCommand) watch(s *session, ids []wire.ID, out *printer[*wire.MachineConfig]) error {
	position, err := s.latestEvent()
	if err != nil {
		return err
	}
	list := configList{}
	if len(ids) > 0 {
		list.Items, err = s.configs(ids)
	} else {
		list, err = fetchList[*wire.MachineConfig](s, get(configsPath, c.query(s)), 0)
	}
	if err := cmp.Or(out.stream(list.Items...), err); err != nil {
		return err
	}
	shown := map[wire.ID]*wire.MachineConfig{}
	for _, config := range list.Items {
		shown[config.ConfigID()] = config
	}
	return s.follow(get(streamPath, nil).with("fleetNamespace", c.query(s).Get("fleetNamespace")), position, func(event *wire.Event) error {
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
	if now, err = s.findInList(id, c.query(s)); now != nil || err != nil || last == nil {
		return now, true, err
	}
	if now, err = s.findInList(id, nil); now == nil {
		now = new(*last)
		now.Status = wire.Status{State: gone}
	}
	return now, false, err
}

// findInList leaves the matching to the server, and gives the config as a list does, with user data masked.
func (s *session) findInList(id wire.ID, filters url.Values) (*wire.MachineConfig, error) {
	r := get(configsPath, filters).with("fleetNamespace", id.Namespace).with("q", cmp.Or(filters.Get("q"), id.String()))
	list, err := fetchList[*wire.MachineConfig](s, r, 0)
	for _, config := range list.Items {
		if config.ConfigID() == id {
			return config, nil
		}
	}
	return nil, err
}

func summary(config *wire.MachineConfig) string {
	return fmt.Sprint(config.Generation, config.Status.State, config.Status.Message, config.Status.UsedBy)
}
