package web

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/machineconfig"
	"github.com/paddock/paddock/web/internal/form"
)

// cloning works out the changes that lead from a preset, or from nothing, to a source.
type cloning struct {
	draft
	source *subject
	// preset names the one that the clone is made from. It is newer if it has been saved since the source was made.
	preset            string
	newer, mayEnforce bool
}

// cloneOf gives a draft that holds each of the source's values, or says why it does not.
func (c *creation) cloneOf(source *subject, mayEnforce bool) draft {
	clone := &cloning{source: source, preset: c.Preset, newer: c.presetSaved.After(source.CreatedAt), mayEnforce: mayEnforce}
	clone.Stored, clone.Changes = c.stored, form.Values{"generateName": drivers.Text(source.GenerateName + "-copy")}
	if source.Preset != "" && c.Preset == "" {
		clone.notice("The source was made from the preset %s and this clone is not, so nothing is locked.", source.Preset)
	}
	values := source.values()
	// Where the source has Rancher's default, a new config would get Paddock's.
	for name := range c.Cloud.RequestDefaults(source.Fields) {
		if key := c.Cloud.Block + "." + name; !values[key].IsSet() {
			values[key] = machineconfig.Stored(c.Cloud, name, drivers.Value{})
		}
	}
	for _, in := range configInputs(c.Cloud, values, c.locked, true) {
		clone.carry(in, values[in.Key()])
	}
	return clone.draft
}

func (c *cloning) notice(format string, args ...any) {
	c.Notices = append(c.Notices, fmt.Sprintf(format, args...))
}

func (c *cloning) carry(in *form.Input, value drivers.Value) {
	key := in.Key()
	presets := c.Stored[key]
	switch inherited := drivers.IsMasked(presets) && !value.IsEmpty() && c.inherited(in.Name); {
	case in.Unsupported:
		if !value.IsEmpty() {
			c.notice("“%s” is not copied, because Rancher's driver no longer has it.", in.Label)
		}
	case inherited && (in.Locked || drivers.IsMasked(value)):
		if c.newer {
			c.notice("“%s” is the preset's as it is today. The preset has been saved since the source was made, so the two may differ.", in.Label)
		}
	case in.Locked:
		if !value.Equivalent(presets) || drivers.IsMasked(value) {
			c.notice("“%s” is %s, as the preset %s now locks it. In the source it is %s.", in.Label, describe(presets), c.preset, describe(value))
		}
	case in.Sensitive() && drivers.IsMasked(value):
		c.Retype = append(c.Retype, key)
	case key == "driftPolicy" && value.String() == string(wire.DriftEnforce) && !c.mayEnforce:
		c.notice("The source always undoes drift. Only an operator can choose that, so this clone undoes it only while no pool uses it.")
		c.Changes[key] = drivers.Value{}
	case len(in.LockedKeys) > 0:
		c.Changes[key] = c.underLocks(in, form.MapOf(value), form.MapOf(presets))
	case in.Secret && value.IsEmpty():
		c.Changes[key] = drivers.Value{}
	default:
		if c.Changes[key] = value; in.UserData {
			c.Readable = append(c.Readable, key)
		}
	}
}

// inherited reports whether the source took a field from its preset: whoever sets one becomes its manager.
func (c *cloning) inherited(name string) bool {
	return c.source.Preset == c.preset &&
		!slices.ContainsFunc(slices.Collect(maps.Values(c.source.ManagedFields)), func(names []string) bool { return slices.Contains(names, name) })
}

func (c *cloning) underLocks(in *form.Input, entries, presets map[string]string) drivers.Value {
	entry := func(entries map[string]string, key string) (value drivers.Value) {
		if text, found := entries[key]; found {
			value = drivers.Text(text)
		}
		return value
	}
	for _, key := range in.LockedKeys {
		own, locked := entry(entries, key), entry(presets, key)
		if !own.Equal(locked) {
			c.notice("In “%s”, %s is %s, as the preset %s now locks it. In the source it is %s.", in.Label, key, describe(locked), c.preset, describe(own))
		}
		if entries[key] = locked.String(); !locked.IsSet() {
			delete(entries, key)
		}
	}
	return form.MapValue(entries)
}

// describe words a value for a sentence.
func describe(value drivers.Value) string {
	switch text := value.String(); {
	case !value.IsSet() || text == "":
		return "not set"
	case drivers.IsMasked(value):
		return "a hidden value"
	case len(text) > 80 || strings.ContainsAny(text, "\r\n"):
		return "a longer text"
	default:
		return text
	}
}
