package machineconfig

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// Unmanaged asks Rancher for what could be adopted in the namespaces that the caller may read.
// The namespace and driver are optional filters.
func (s *Service) Unmanaged(ctx context.Context, caller core.Caller, namespace, driverName string) (*wire.UnmanagedList, error) {
	if err := s.surveyor.Refresh(ctx); err != nil {
		return nil, err
	}
	known, err := s.known(ctx)
	if err != nil {
		return nil, err
	}
	query, err := queryOf(wire.Filter{FleetNamespace: namespace, Driver: driverName}, known.Catalog, caller.Scope(wire.RoleViewer))
	if err != nil {
		return nil, err
	}
	shelves := shelvesOf(query, known)
	live := s.readLive(ctx, shelves)

	list := &wire.UnmanagedList{Items: []wire.Unmanaged{}, Warnings: []wire.Fault{}}
	failures := 0
	for _, shelf := range shelves {
		if err := live.trouble(shelf); err != nil {
			if failures++; failures == len(shelves) {
				return nil, RancherAway(err)
			}
			if warning := (wire.Fault{Code: wire.CodeIncomplete, Detail: fmt.Sprintf("The list for %s is not whole. %v", shelf.namespace, err)}); !slices.Contains(list.Warnings, warning) {
				list.Warnings = append(list.Warnings, warning)
			}
			continue
		}
		items, err := s.unmanagedOn(ctx, query.Scope, shelf, live)
		if err != nil {
			return nil, err
		}
		list.Items = append(list.Items, items...)
	}
	return list, nil
}

func shelvesOf(query Query, known Known) []shelf {
	reach := query.Scope.Reach()
	namespaces := reach.Namespaces
	if reach.All {
		namespaces = append([]string{wire.DefaultNamespace}, known.Workspaces...)
	}
	var shelves []shelf
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
		for _, driver := range known.Catalog.All() {
			if !driver.Inactive && (query.Driver == "" || query.Driver == driver.Name) {
				shelves = append(shelves, shelf{namespace, driver})
			}
		}
	}
	return shelves
}

func (s *Service) unmanagedOn(ctx context.Context, scope core.Scope, shelf shelf, live *liveState) ([]wire.Unmanaged, error) {
	objects := cloneMap(live.objects[shelf.key()])
	if len(objects) == 0 {
		return nil, nil
	}
	managed, err := s.store.FindIDs(ctx, Query{Scope: core.Scope{Namespaces: []string{shelf.namespace}}, Driver: shelf.driver.Name})
	if err != nil {
		return nil, err
	}
	for _, id := range managed {
		delete(objects, id.Name)
	}
	var items []wire.Unmanaged
	for name, object := range objects {
		if !object.Terminating && scope.Covers(core.PlaceOf(shelf.namespace, object.Labels)) {
			pools := live.pools(shelf.driver, wire.ID{Namespace: shelf.namespace, Name: name})
			items = append(items, wire.Unmanaged{
				Identity: wire.Identity{FleetNamespace: shelf.namespace, Kind: shelf.driver.Kind, Name: name}, Driver: shelf.driver.Name,
				Labels: cloneMap(object.Labels), UsedBy: poolUses(poolsIn(scope, shelf.namespace, pools)),
				Warnings: s.ownerWarnings(object),
			})
		}
	}
	slices.SortFunc(items, func(a, b wire.Unmanaged) int { return cmp.Compare(a.Name, b.Name) })
	return items, nil
}

// ownerWarnings names the tools that seem to own an object, and would fight Paddock for it.
func (s *Service) ownerWarnings(object *Object) []wire.Fault {
	warnings := []wire.Fault{}
	warn := func(detail string) {
		warnings = append(warnings, wire.Fault{Code: wire.CodeOtherOwner, Detail: detail})
	}
	has := func(prefix string) bool {
		for _, keys := range []map[string]string{object.Labels, object.Annotations} {
			for key := range keys {
				if strings.HasPrefix(key, prefix) {
					return true
				}
			}
		}
		return false
	}
	if has(helmKeyPrefix) || object.Labels["app.kubernetes.io/managed-by"] == "Helm" {
		warn("Helm seems to own it. Add the annotation helm.sh/resource-policy: keep to its template and upgrade, then take it out of the chart, or Helm will change or delete it.")
	}
	if has(fleetKeyPrefix) || has("fleet.cattle.io/") {
		warn("Fleet seems to own it. Set keepResources and take it out of the repository, or Fleet will change or delete it.")
	}
	if mark := object.Marks.Installation; mark != "" && mark != s.store.Installation() {
		warn("Another Paddock installation has marked it. Adopting takes it away from that one.")
	}
	return warnings
}
