package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
)

// EventParams select events.
type EventParams struct {
	FleetNamespace string    `query:"fleetNamespace"`
	Name           string    `query:"name"`
	Type           string    `query:"type" example:"machineconfig.ready"`
	Actor          string    `query:"actor"`
	Entrance       string    `query:"entrance"`
	RequestID      string    `query:"requestId"`
	Since          time.Time `query:"since"`
	Until          time.Time `query:"until"`
	Consented      bool      `query:"consented" doc:"Only the events that record a consent, whatever their type."`
}

func (p EventParams) filter() wire.EventFilter { return wire.EventFilter(p) }

func (s *server) catalogRoutes() {
	get := func(path, id, tag, summary string) huma.Operation {
		return huma.Operation{Method: http.MethodGet, Path: path, OperationID: id, Summary: summary, Tags: []string{tag}}
	}
	route(s, get("/drivers", "listDrivers", "Drivers", "List the drivers"), s.listDrivers)
	route(s, get("/drivers/{driver}/schema", "getDriverSchema", "Drivers", "Read the JSON Schema of a driver's block"), s.driverSchema)
	route(s, get("/rancher", "getRancher", "Drivers", "Read what was last learned of Rancher"), s.rancher)
	route(s, get("/events", "listEvents", "Events", "List the audit log, newest first"), func(ctx context.Context, x *exchange, in *struct {
		EventParams
		PageParams
	}) (*reply[*wire.List[*wire.Event]], error) {
		return replyWith(s.Audit.Events(ctx, x.caller, in.filter(), in.page()))
	})
}

func (s *server) listDrivers(ctx context.Context, _ *exchange, _ *struct{}) (*reply[wire.DriverList], error) {
	catalog, err := s.Configs.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	var list wire.DriverList
	for _, d := range catalog.All() {
		list.Items = append(list.Items, wire.DriverSummary{
			Name: d.Name, Title: d.Title, Block: d.Block, Kind: d.Kind, RancherName: d.RancherName, Active: !d.Inactive,
		})
	}
	return replyWith(list, nil)
}

func (s *server) driverSchema(ctx context.Context, _ *exchange, in *struct {
	Driver string `path:"driver"`
}) (*reply[*drivers.JSONSchema], error) {
	catalog, err := s.Configs.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	driver := catalog.ByName(in.Driver)
	if driver == nil {
		return nil, core.Errorf(wire.CodeNotFound, "There is no driver %.80q. /api/v1/drivers lists them.", in.Driver)
	}
	return replyWith(driver.JSONSchema(), nil)
}

func (s *server) rancher(ctx context.Context, x *exchange, _ *struct{}) (*reply[wire.RancherSummary], error) {
	status, err := s.Surveyor.Known(ctx)
	summary := wire.RancherSummary{
		Reachable: status.Trouble == "" && status.Described, Message: status.Trouble, Version: status.Version, FleetNamespaces: []string{},
	}
	for _, workspace := range status.Workspaces {
		if x.caller.CanWithin(wire.RoleViewer, workspace) {
			summary.FleetNamespaces = append(summary.FleetNamespaces, workspace)
		}
	}
	return replyWith(summary, err)
}
