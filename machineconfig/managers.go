package machineconfig

import (
	"maps"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
)

// manage gives the config its managers after an edit, and the conflicts that only force may overrule.
func manage(d *draft, next *Config, mode editMode, manager string) (conflicts []wire.Fault) {
	changed := changedPaths(d.old.Spec, d.spec)
	next.Applied = slices.DeleteFunc(slices.Clone(d.old.Applied), func(path Path) bool { return slices.Contains(changed, path) })
	if mode == applying {
		next.Managers, conflicts = share(d, manager)
		next.Applied = slices.AppendSeq(next.Applied, maps.Keys(d.req.values))
		next.Applied = slices.DeleteFunc(next.Applied, func(path Path) bool { return len(next.Managers[path]) == 0 })
		slices.Sort(next.Applied)
		next.Applied = slices.Compact(next.Applied)
		return conflicts
	}
	next.Managers = takeOver(d, manager)
	for _, path := range changed {
		if holders := d.old.holders(path, manager); mode == filing && len(holders) > 0 {
			conflicts = append(conflicts, conflict(d, path, holders))
		}
	}
	return conflicts
}

// holders gives the other managers who have set a path by an apply patch.
func (c *Config) holders(path Path, manager string) []string {
	if !slices.Contains(c.Applied, path) {
		return nil
	}
	return without(c.Managers[path], manager)
}

func conflict(d *draft, path Path, managers []string) wire.Fault {
	return d.about(path, wire.CodeFieldConflict, "%s is managed by %s. Leave it out, or take it over by force.", path, strings.Join(managers, " and "))
}

// takeOver gives the managers after a create, PUT or merge patch: it owns what it changed.
// Defaults and a preset's values start with no manager, so that anyone may claim them.
func takeOver(d *draft, manager string) map[Path][]string {
	managers := map[Path][]string{}
	if d.old != nil {
		maps.Copy(managers, d.old.Managers)
	}
	for _, path := range changedPaths(d.oldSpec(), d.spec) {
		if _, sent := d.req.values[path]; d.spec[path].IsSet() && (sent || d.old != nil) {
			managers[path] = []string{manager}
		} else {
			delete(managers, path)
		}
	}
	return managers
}

// share gives the managers after an apply patch, and the conflicts that only force may overrule.
func share(d *draft, manager string) (managers map[Path][]string, conflicts []wire.Fault) {
	managers = map[Path][]string{}
	for path, owners := range d.old.Managers {
		if others := without(owners, manager); len(others) > 0 {
			managers[path] = others
		}
	}
	for _, path := range slices.Sorted(maps.Keys(d.req.values)) {
		if others := managers[path]; len(others) > 0 && !d.spec[path].Equal(d.old.Spec[path]) {
			conflicts = append(conflicts, conflict(d, path, others))
			delete(managers, path)
		}
		if d.spec[path].IsSet() {
			managers[path] = append(managers[path], manager)
			slices.Sort(managers[path])
		}
	}
	return managers, conflicts
}

func without(owners []string, manager string) []string {
	return slices.DeleteFunc(slices.Clone(owners), func(owner string) bool { return owner == manager })
}

// managedFields turns the managers round, to list each one's fields.
func managedFields(managers map[Path][]string) map[string][]string {
	fields := map[string][]string{}
	for _, path := range slices.Sorted(maps.Keys(managers)) {
		for _, manager := range managers[path] {
			fields[manager] = append(fields[manager], path.String())
		}
	}
	return fields
}
