package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client/wire"
)

type describeCommand struct {
	someConfigs
}

const describedEvents = 10

func (c *describeCommand) Run(s *session) error {
	ids, err := s.configIDs(c.Names)
	if err != nil {
		return err
	}
	configs, missing := s.configs(ids)
	for i, config := range configs {
		events, err := s.api.Events(wire.EventFilter{FleetNamespace: config.FleetNamespace, Name: config.Name}).Take(s.ctx, "", describedEvents)
		if err != nil {
			return err
		}
		pools, err := s.api.Pools(wire.PoolFilter{FleetNamespace: config.FleetNamespace, Config: config.Name}).Take(s.ctx, "", 0)
		if err != nil {
			return err
		}
		if i > 0 {
			s.out.line("")
		}
		describe(s.out, config, pools.Items, events.Items)
	}
	return missing
}

// facts prints the pairs of caption and value whose value is not empty.
func facts(out *screen, pairs ...string) {
	var rows [][]string
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			rows = append(rows, []string{pair[0] + ":", pair[1]})
		}
	}
	out.table("", rows...)
}

// section prints a table under a title, unless it has no rows.
func section[T any](out *screen, title string, header []string, items []T, row func(T) []string) {
	if len(items) == 0 {
		return
	}
	var rows [][]string
	if header != nil {
		rows = append(rows, header)
	}
	for _, item := range items {
		rows = append(rows, row(item))
	}
	out.line("")
	out.line("%s:", title)
	out.table("  ", rows...)
}

func describe(out *screen, config *wire.MachineConfig, pools []*wire.Pool, events []*wire.Event) {
	status, machines := config.Status, ""
	if status.Machines != nil {
		machines = strings.TrimSpace(fmt.Sprintf("%s, %s. %s", status.Machines.Health, shownProgress(status.Machines.MachineCounts), status.Machines.Message))
	}
	facts(out,
		"Name", config.Name, "Namespace", config.FleetNamespace, "Generate name", config.GenerateName,
		"Driver", config.Driver, "Kind", config.Kind, "State", string(status.State), "Message", status.Message, "Hint", adviceByReason[status.Reason],
		"Machines", machines, "Owner cluster", status.OwnerCluster,
		"Generation", fmt.Sprintf("%d (Rancher has %d)", config.Generation, status.ObservedGeneration),
		"Drift policy", string(config.DriftPolicy), "Preset", config.Preset, "Locked", strings.Join(config.LockedFields, ", "),
		"Created", timestamp(config.CreatedAt), "Updated", timestamp(config.UpdatedAt))
	entries := func(title string, values map[string]string) {
		section(out, title, nil, slices.Sorted(maps.Keys(values)), func(key string) []string { return []string{key, shownText(values[key], "")} })
	}
	entries("Labels", config.Labels)
	entries("Annotations", config.Annotations)
	describeFields(out, config)
	section(out, "Used by", []string{"CLUSTER", "POOL", "MACHINES", "ROLES", "HEALTH", "MESSAGE"}, status.UsedBy, func(use wire.PoolUse) []string {
		seen := &wire.Pool{Health: wire.HealthUnknown}
		if at := slices.IndexFunc(pools, func(pool *wire.Pool) bool { return pool.Cluster == use.Cluster && pool.Pool == use.Pool }); at >= 0 {
			seen = pools[at]
		}
		return []string{use.Cluster, use.Pool, strconv.Itoa(use.Machines), shownRoles(use.Roles), string(seen.Health), seen.Message}
	})
	section(out, "Drift", []string{"FIELD", "DESIRED", "IN RANCHER"}, status.Drift, func(drift wire.Drift) []string {
		return []string{drift.Field, shownValue(drift.Desired), shownValue(drift.Actual)}
	})
	section(out, "Warnings", nil, config.Warnings, func(warning wire.Fault) []string { return []string{warning.Detail} })
	section(out, "Conditions", []string{"TYPE", "STATUS", "REASON", "AGE"}, status.Conditions, func(c wire.Condition) []string {
		return []string{c.Type, c.Status, c.Reason, age(c.LastTransitionTime)}
	})
	slices.Reverse(events)
	section(out, "Events", []string{"AGE", "TYPE", "ACTOR", "DETAIL"}, events, func(event *wire.Event) []string {
		return []string{age(event.Time), string(event.Type), event.Actor.Name, eventDetail(event)}
	})
}

// describeFields shows what the config sets, and then what Rancher fills in.
func describeFields(out *screen, config *wire.MachineConfig) {
	managers := map[string][]string{}
	for _, manager := range slices.Sorted(maps.Keys(config.ManagedFields)) {
		for _, field := range config.ManagedFields[manager] {
			managers[field] = append(managers[field], manager)
		}
	}
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(config.Fields)) {
		row := []string{name, cmp.Or(strings.Join(managers[name], ","), "-"), shownValue(config.Fields[name])}
		text := config.Fields[name].String()
		if !strings.Contains(text, "\n") {
			rows = append(rows, row)
			continue
		}
		rows = append(rows, append(row[:2], "|"))
		for line := range strings.Lines(text) {
			rows = append(rows, []string{"", "", strings.TrimSuffix(line, "\n")})
		}
	}
	section(out, "Fields", []string{"FIELD", "MANAGERS", "VALUE"}, rows, slices.Clone)
	defaults := slices.DeleteFunc(slices.Sorted(maps.Keys(config.Status.Effective)), func(name string) bool {
		return config.Fields[name].IsSet() || config.Status.Effective[name].IsEmpty()
	})
	section(out, "Also in Rancher", nil, defaults, func(name string) []string { return []string{name, shownValue(config.Status.Effective[name])} })
}
