package api

import (
	"context"
	"net/http"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/policy"
)

func presetRoutes(s *server, presets *policy.Presets) {
	const tag = "Presets"
	entryRoutes(s, "/presets", "Preset", tag, presets)

	type filter struct {
		FleetNamespace string `query:"fleetNamespace" doc:"Only the presets that may be used there."`
		Usable         bool   `query:"usable" doc:"Only the presets that you can create a config from, each with the namespaces in which you can."`
	}
	list := collectionOperation(http.MethodGet, "/presets", "listPresets", "List the presets", tag, "PresetList")
	route(s, list, func(ctx context.Context, x *exchange, in *filter) (*reply[any], error) {
		find := presets.In
		if in.Usable {
			find = presets.Usable
		}
		entries, err := find(ctx, x.caller, in.FleetNamespace)
		return replyWith[any](map[string]any{"items": entries}, err)
	})

	schema := collectionOperation(http.MethodGet, "/presets/{name}/schema", "getPresetSchema", "Read the JSON Schema of what a preset leaves to fill in", tag, "")
	route(s, schema, func(ctx context.Context, x *exchange, in *NamePath) (*reply[*drivers.JSONSchema], error) {
		return replyWith(presets.Schema(ctx, x.caller, in.Name))
	})
}
