package policy

import (
	"context"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
)

// Schema describes a request that uses the preset, for whoever may read it. Locked fields are
// left out, the preset's other values are the defaults, and only what it lacks is required.
func (p *Presets) Schema(ctx context.Context, caller core.Caller, name string) (*drivers.JSONSchema, error) {
	entry, err := p.Get(ctx, caller, name)
	if err != nil {
		return nil, err
	}
	catalog, err := p.configs().Catalog(ctx)
	if err != nil {
		return nil, err
	}
	return entry.Value.requestSchema(name, catalog.ByName(entry.Value.Driver)), nil
}

func (p Preset) requestSchema(name string, driver *drivers.Driver) *drivers.JSONSchema {
	block, namespace := p.blockSchema(driver), p.namespaceSchema()
	request := &drivers.JSONSchema{
		Schema: block.Schema, Title: name, Type: "object", AdditionalProperties: new(false),
		Description: "A request for a machine config on " + driver.Title + ", from the preset " + name + ".",
		Required:    []string{"generateName", "preset"},
		Properties: map[string]*drivers.JSONSchema{
			"generateName":   {Title: "Name", Description: "The config's name is made from it.", Type: "string", Pattern: `^[a-z0-9]([a-z0-9.-]*[a-z0-9])?-?$`},
			"preset":         {Title: "Preset", Type: "string", Enum: []drivers.Value{drivers.Text(name)}, Default: drivers.Text(name)},
			"fleetNamespace": namespace,
			"labels":         p.metadataSchema("Labels", machineconfig.Path.Label),
			"annotations":    p.metadataSchema("Annotations", machineconfig.Path.Annotation),
			driver.Block:     block,
		},
	}
	block.Schema = ""
	if !p.FleetNamespaces.scope().Has(wire.DefaultNamespace) {
		request.Required = append(request.Required, "fleetNamespace")
	}
	if len(block.Required) > 0 {
		request.Required = append(request.Required, driver.Block)
	}
	return request
}

func (p Preset) blockSchema(driver *drivers.Driver) *drivers.JSONSchema {
	block := driver.JSONSchema()
	block.Required = slices.DeleteFunc(block.Required, func(name string) bool { return !p.Spec[machineconfig.FieldPath(name)].IsEmpty() })
	for name, property := range block.Properties {
		switch value := p.Spec[machineconfig.FieldPath(name)]; {
		case slices.Contains(p.Locked, name):
			delete(block.Properties, name)
		case !value.IsSet():
		case driver.Field(name).Sensitive():
			property.Description += " The preset has a value, which is used if this is left out."
		default:
			property.Default = value
		}
	}
	return block
}

func (p Preset) namespaceSchema() *drivers.JSONSchema {
	schema, scope := &drivers.JSONSchema{Title: "Fleet namespace", Type: "string"}, p.FleetNamespaces.scope()
	if !scope.All {
		for _, namespace := range p.FleetNamespaces {
			schema.Enum = append(schema.Enum, drivers.Text(namespace))
		}
	}
	if scope.Has(wire.DefaultNamespace) {
		schema.Default = drivers.Text(wire.DefaultNamespace)
	} else if len(schema.Enum) == 1 {
		schema.Default = schema.Enum[0]
	}
	return schema
}

// metadataSchema admits any key, and a locked one only with the preset's value.
func (p Preset) metadataSchema(title string, keyOf func(machineconfig.Path) (string, bool)) *drivers.JSONSchema {
	schema := &drivers.JSONSchema{Title: title, Type: "object", Properties: map[string]*drivers.JSONSchema{}}
	for path, value := range p.Spec {
		if key, ok := keyOf(path); ok {
			schema.Properties[key] = &drivers.JSONSchema{Type: "string", Default: value}
			if slices.Contains(p.Locked, path.String()) {
				schema.Properties[key].Enum = []drivers.Value{value}
			}
		}
	}
	return schema
}
