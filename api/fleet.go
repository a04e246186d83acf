package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/fleet"
)

// PoolFilterParams select pools.
type PoolFilterParams struct {
	FleetNamespace  string   `query:"fleetNamespace"`
	Cluster         string   `query:"cluster"`
	ClusterSelector string   `query:"clusterSelector" doc:"The cluster's labels, as in Kubernetes: env=prod."`
	Role            string   `query:"role" doc:"etcd, controlPlane or worker."`
	Health          string   `query:"health" doc:"One health, or several parted by commas."`
	Config          string   `query:"config" doc:"The name or the id of a machine config."`
	Runs            []string `query:"runs,explode" doc:"A field and a value that some machine of the pool really has: ami=ami-1. May be repeated."`
	Image           string   `query:"image" doc:"An image that some machine of the pool really has, whatever its driver calls the field."`
}

// PoolPath names a pool.
type PoolPath struct {
	FleetNamespace string `path:"fleetNamespace"`
	Cluster        string `path:"cluster"`
	Pool           string `path:"pool"`
}

// FleetRoutes gives the routes of pools and machines.
func FleetRoutes(pools *fleet.Service) Routes {
	const poolPath = "/pools/{fleetNamespace}/{cluster}/{pool}"
	op := func(path, id, summary string) huma.Operation {
		return huma.Operation{Method: http.MethodGet, Path: path, OperationID: id, Summary: summary, Tags: []string{"Pools and machines"}}
	}
	return func(s *server) {
		route(s, op("/pools", "listPools", "List machine pools with their health"), func(ctx context.Context, x *exchange, in *struct {
			PoolFilterParams
			PageParams
		}) (*reply[*wire.List[*wire.Pool]], error) {
			return replyWith(pools.List(ctx, x.caller, wire.PoolFilter(in.PoolFilterParams), in.page()))
		})

		route(s, op(poolPath, "getPool", "Read a pool, with its last failures"), func(ctx context.Context, x *exchange, in *PoolPath) (*reply[*wire.Pool], error) {
			return replyWith(pools.Get(ctx, x.caller, wire.PoolID(*in)))
		})

		machines := op(poolPath+"/machines", "listMachines", "List a pool's machines, oldest first")
		route(s, machines, func(ctx context.Context, x *exchange, in *PoolPath) (*reply[*wire.List[wire.Machine]], error) {
			return replyWith(pools.Machines(ctx, x.caller, wire.PoolID(*in)))
		})

		route(s, op("/inventory", "getInventory", "Count the machines that really run each value of a field"), func(ctx context.Context, x *exchange, in *struct {
			Field string `query:"field" doc:"A driver's field, such as ami. The default is each driver's image."`
			PoolFilterParams
		}) (*reply[*wire.Inventory], error) {
			return replyWith(pools.Inventory(ctx, x.caller, in.Field, wire.PoolFilter(in.PoolFilterParams)))
		})
	}
}
