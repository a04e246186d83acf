package machineconfig

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// Unmanaged is a machine config that Rancher has and Paddock does not manage.
type Unmanaged struct {
	Identity
	Driver   string            `json:"driver"`
	Labels   map[string]string `json:"labels"`
	UsedBy   []PoolUse         `json:"usedBy"`
	Warnings []Fault           `json:"warnings"`
}

// UnmanagedList is what Rancher has and Paddock does not manage, in order of namespace, driver and name.
type UnmanagedList struct {
	Items    []Unmanaged `json:"items"`
	Warnings []Fault     `json:"warnings" doc:"The places that Rancher did not let Paddock list."`
}

// Unmanaged asks Rancher for what could be adopted in the namespaces that the caller may read.
// The namespace and driver are optional filters.
func (s *Service) Unmanaged(ctx context.Context, caller Caller, namespace, driverName string) (*UnmanagedList, error) {
	if err := s.surveyForRequest(ctx); err != nil {
		return nil, err
	}
	known, err := s.known.load(ctx, s.store)
	if err != nil {
		return nil, err
	}
	query, err := Filter{FleetNamespace: namespace, Driver: driverName}.query(known.catalog, caller.Scope(Viewer))
	if err != nil {
		return nil, err
	}
	shelves := shelvesOf(query, known)
	live := s.readLive(ctx, shelves)

	list := &UnmanagedList{Items: []Unmanaged{}, Warnings: []Fault{}}
	failures := 0
	for _, shelf := range shelves {
		if err := live.trouble(shelf); err != nil {
			if failures++; failures == len(shelves) {
				return nil, rancherAway(err)
			}
			if warning := (Fault{Detail: fmt.Sprintf("The list for %s is not whole. %v", shelf.namespace, err)}); !slices.Contains(list.Warnings, warning) {
				list.Warnings = append(list.Warnings, warning)
			}
			continue
		}
		items, err := s.unmanagedOn(ctx, shelf, live)
		if err != nil {
			return nil, err
		}
		list.Items = append(list.Items, items...)
	}
	return list, nil
}

func shelvesOf(query Query, known known) []shelf {
	namespaces := query.Scope.Namespaces
	if query.Scope.All {
		namespaces = append([]string{DefaultNamespace}, known.status.Workspaces...)
	}
	var shelves []shelf
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
		for _, driver := range known.catalog.All() {
			if !driver.Inactive && (query.Driver == "" || query.Driver == driver.Name) {
				shelves = append(shelves, shelf{namespace, driver})
			}
		}
	}
	return shelves
}

func (s *Service) unmanagedOn(ctx context.Context, shelf shelf, live *liveState) ([]Unmanaged, error) {
	objects := cloneMap(live.objects[shelf.key()])
	if len(objects) == 0 {
		return nil, nil
	}
	managed, err := s.store.FindIDs(ctx, Query{Scope: Scope{Namespaces: []string{shelf.namespace}}, Driver: shelf.driver.Name})
	if err != nil {
		return nil, err
	}
	for _, id := range managed {
		delete(objects, id.Name)
	}
	var items []Unmanaged
	for name, object := range objects {
		if !object.Terminating {
			items = append(items, Unmanaged{
				Identity: Identity{shelf.namespace, shelf.driver.Kind, name}, Driver: shelf.driver.Name,
				Labels: cloneMap(object.Labels), UsedBy: poolUses(live.pools(shelf.driver, ID{shelf.namespace, name})),
				Warnings: s.ownerWarnings(object),
			})
		}
	}
	slices.SortFunc(items, func(a, b Unmanaged) int { return cmp.Compare(a.Name, b.Name) })
	return items, nil
}

// ownerWarnings names the tools that seem to own an object, and would fight Paddock for it.
func (s *Service) ownerWarnings(object *Object) []Fault {
	warnings := []Fault{}
	warn := func(detail string) { warnings = append(warnings, Fault{Detail: detail}) }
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
