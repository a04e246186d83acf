package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/policy"
)

// presetRoutes stands apart from collectionRoutes, because each reader is shown its own view of a preset.
func presetRoutes(s *server, presets *policy.Presets) {
	describeCollection[policy.Preset](s.huma.OpenAPI().Components.Schemas, "Preset")
	operation := func(method, path, id, summary string) huma.Operation {
		return huma.Operation{Method: method, Path: "/presets" + path, OperationID: id, Summary: summary, Tags: []string{"Presets"}}
	}
	giving := func(schema string, op huma.Operation) huma.Operation {
		op.Responses = map[string]*huma.Response{"200": {Content: map[string]*huma.MediaType{"application/json": {Schema: schemaRef(schema)}}}}
		return op
	}
	type filter struct {
		FleetNamespace string `query:"fleetNamespace" doc:"Only the presets that may be used there."`
	}
	type write struct {
		NamePath
		DryRunParam
	}

	list := giving("PresetList", operation(http.MethodGet, "", "listPresets", "List the presets"))
	route(s, list, func(ctx context.Context, x *exchange, in *filter) (*reply[any], error) {
		entries, err := presets.In(ctx, x.caller, in.FleetNamespace)
		return replyWith[any](map[string]any{"items": entries}, err)
	})

	get := giving("Preset", operation(http.MethodGet, "/{name}", "getPreset", "Read a preset"))
	route(s, get, func(ctx context.Context, x *exchange, in *NamePath) (*reply[any], error) {
		return replyWith[any](presets.Get(ctx, x.caller, in.Name))
	})

	schema := operation(http.MethodGet, "/{name}/schema", "getPresetSchema", "Read the JSON Schema of what a preset leaves to fill in")
	route(s, schema, func(ctx context.Context, x *exchange, in *NamePath) (*reply[*drivers.JSONSchema], error) {
		return replyWith(presets.Schema(ctx, x.caller, in.Name))
	})

	put := giving("Preset", operation(http.MethodPut, "/{name}", "putPreset", "Create or replace a preset"))
	put.RequestBody = bodyOf(schemaRef("PresetBody"))
	route(s, put, func(ctx context.Context, x *exchange, in *write) (*reply[any], error) {
		if err := presets.MayWrite(x.caller); err != nil {
			return nil, err
		}
		preset, err := bodyAs[policy.Preset](x, entryMembers...)
		if err != nil {
			return nil, err
		}
		return replyWith[any](presets.Put(ctx, x.caller, in.Name, preset, in.DryRun))
	})

	remove := operation(http.MethodDelete, "/{name}", "deletePreset", "Delete a preset")
	route(s, remove, func(ctx context.Context, x *exchange, in *write) (*removal, error) {
		return in.removal(presets.Delete(ctx, x.caller, in.Name, in.DryRun))
	})
}
