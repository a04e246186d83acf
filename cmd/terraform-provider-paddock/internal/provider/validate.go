package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

// ValidateConfig refuses what cannot be made into a request. All else is for the server to judge.
func (*machineConfig) ValidateConfig(_ context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	config := modelOf(req.Config.Raw)
	refuse := func(at path.Path, format string, args ...any) {
		resp.Diagnostics.AddAttributeError(at, "Invalid machine config", fmt.Sprintf(format, args...))
	}
	for name, attribute := range resourceSchema().Attributes {
		switch isNull := config.object[name].IsNull(); {
		case attribute.IsRequired() && isNull:
			refuse(path.Root(name), "%s is required.", name)
		case !attribute.IsRequired() && !attribute.IsOptional() && !isNull:
			refuse(path.Root(name), "%s is an output. Remove it.", name)
		}
	}
	var all, given []string
	for _, d := range catalog.All() {
		all = append(all, blockName(d))
		given = append(given, slices.Repeat([]string{blockName(d)}, len(itemsOf(config.object[blockName(d)])))...)
	}
	switch {
	case len(given) > 1:
		refuse(path.Root(given[1]), "A config takes one driver block, and this has %s. Keep one.", strings.Join(given, " and "))
	case len(given) == 0 && config.object["preset"].IsNull() && config.known():
		refuse(path.Empty(), "A config takes a preset or a driver block. Add one of %s.", strings.Join(all, ", "))
	}
	for f := range fieldsOf(config.driver) {
		names := []string{f.Argument()}
		if config.writeOnly(f) {
			names = append(names, writeOnlyName(f))
			if !req.ClientCapabilities.WriteOnlyAttributesAllowed {
				refuse(fieldPath(config.driver, names[1]), "Write-only arguments need Terraform or OpenTofu 1.11. Upgrade, or use %s.", names[0])
			}
			if twin := config.block[f.Argument()]; twin.IsKnown() && !twin.IsNull() && config.block[writeOnlyName(f)].IsKnown() {
				refuse(fieldPath(config.driver, names[1]), "%s and %s set the same field. Keep one.", names[0], names[1])
			}
		}
		for _, name := range names {
			if f.Type == drivers.TypeList && slices.ContainsFunc(itemsOf(config.block[name]), tftypes.Value.IsNull) {
				refuse(fieldPath(config.driver, name), "%s must hold only strings. Remove the item that is null, as compact() does.", name)
			}
		}
	}
	policies := []wire.DriftPolicy{"", wire.DriftAuto, wire.DriftReport, wire.DriftEnforce}
	if !slices.Contains(policies, wire.DriftPolicy(config.text("drift_policy"))) {
		refuse(path.Root("drift_policy"), "drift_policy must be auto, report or enforce.")
	}
	timeouts := objectOf(config.object["timeouts"])
	for _, step := range slices.Sorted(maps.Keys(timeouts)) {
		if limit, err := time.ParseDuration(timeouts.text(step)); timeouts.text(step) != "" && (err != nil || limit <= 0) {
			refuse(path.Root("timeouts").AtName(step), "%s must be a time above zero, such as 90s or 30m.", step)
		}
	}
}
