package fleet

import (
	"context"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
)

// Service answers for pools and machines, on any replica. Its refusals are *core.Error values.
type Service struct {
	store    Store
	surveyor machineconfig.Surveyor
}

// NewService makes a Service.
func NewService(store Store, surveyor machineconfig.Surveyor) *Service {
	return &Service{store, surveyor}
}

func (s *Service) query(ctx context.Context, caller core.Caller, filter wire.PoolFilter) (Query, *drivers.Catalog, error) {
	known, err := s.surveyor.KnownIn(ctx, s.store)
	if err != nil {
		return Query{}, nil, err
	}
	query, err := queryOf(filter, known.Catalog, caller.Scope(wire.RoleViewer))
	return query, known.Catalog, err
}

// List gives, in order of id, the matching pools that the caller may read.
func (s *Service) List(ctx context.Context, caller core.Caller, filter wire.PoolFilter, page core.Page) (*wire.List[*wire.Pool], error) {
	limit, after, err := page.Open()
	if err != nil {
		return nil, err
	}
	query, _, err := s.query(ctx, caller, filter)
	if err != nil {
		return nil, err
	}
	query.After, query.Limit = after, limit+1
	pools, err := s.store.Pools(ctx, query)
	if err != nil {
		return nil, err
	}
	views := make([]*wire.Pool, len(pools))
	for i, pool := range pools {
		views[i] = pool.View()
	}
	return core.PageOf(views, limit, (*wire.Pool).Path), nil
}

// Count counts, by health, the matching pools that the caller may read.
func (s *Service) Count(ctx context.Context, caller core.Caller, filter wire.PoolFilter) (map[wire.Health]int, error) {
	query, _, err := s.query(ctx, caller, filter)
	if err != nil {
		return nil, err
	}
	return s.store.CountPools(ctx, query)
}

// Get gives one pool with its last failures. To a caller who may not see it, it does not exist.
func (s *Service) Get(ctx context.Context, caller core.Caller, id wire.PoolID) (*wire.Pool, error) {
	missing := core.Errorf(wire.CodeNotFound, "There is no machine pool %s.", core.Quote(id.Path()))
	if !core.ValidNamespace(id.FleetNamespace) || id.Pool == "" || !core.Storable(id.Path()) {
		return nil, missing
	}
	pools, err := s.store.Pools(ctx, Query{Scope: caller.Scope(wire.RoleViewer).Narrow(id.FleetNamespace), Clusters: []string{id.Cluster}, Pool: id.Pool})
	if err != nil {
		return nil, err
	}
	if len(pools) == 0 {
		return nil, missing
	}
	view := pools[0].View()
	view.Failures = pools[0].Failures
	return view, nil
}

// Machines gives all of a pool's machines, oldest first. They are as last seen while its health is Unknown.
func (s *Service) Machines(ctx context.Context, caller core.Caller, id wire.PoolID) (*wire.List[wire.Machine], error) {
	if _, err := s.Get(ctx, caller, id); err != nil {
		return nil, err
	}
	machines, err := s.store.PoolMachines(ctx, id)
	return &wire.List[wire.Machine]{Items: append([]wire.Machine{}, machines...)}, err
}

// Inventory says which values of a field really run in the matching pools. With no field it gives
// the images, whatever each driver calls them.
func (s *Service) Inventory(ctx context.Context, caller core.Caller, field string, filter wire.PoolFilter) (*wire.Inventory, error) {
	query, catalog, err := s.query(ctx, caller, filter)
	if err != nil {
		return nil, err
	}
	if field != "" && !slices.ContainsFunc(catalog.All(), func(driver *drivers.Driver) bool { return driver.Lookup(field) != nil }) {
		return nil, core.Refuse(wire.CodeUnreadable, wire.Fault{
			Pointer: "/field", Code: wire.CodeUnknownField, Detail: "No driver has a field " + core.Quote(field) + ". Name one such as ami, or none to see the images.",
		})
	}
	running, err := s.store.PoolVariants(ctx, query)
	if err != nil {
		return nil, err
	}
	return inventoryOf(running, catalog, field), nil
}
