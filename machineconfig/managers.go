package machineconfig

import (
	"maps"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
)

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
			conflicts = append(conflicts, d.about(path, wire.CodeFieldConflict,
				"%s is managed by %s. Leave it out, or take it over by force.", path, strings.Join(others, " and ")))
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
