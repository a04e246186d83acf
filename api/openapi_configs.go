package api

import (
	"maps"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

const (
	configSchema  = "MachineConfig"
	requestSchema = "MachineConfigV2"
	patchSchema   = "MachineConfigPatch"
)

// describeConfigs adds what Go's types cannot say: a request, a patch, and every driver's block in each of them and in a reply.
func describeConfigs(schemas map[string]*huma.Schema) {
	config := schemas[configSchema]
	request := &huma.Schema{
		Type: huma.TypeObject,
		Description: "A request has a generateName and exactly one driver block, or a preset. Any other node driver that is " +
			"active in Rancher takes a block named <driver>Config. Terraform's and Rancher's spellings are accepted too.",
		Required: []string{"generateName"},
		Properties: map[string]*huma.Schema{
			"generateName":   {Type: huma.TypeString, Description: "The config is named nc-<generateName>-<5 random characters>."},
			"fleetNamespace": {Type: huma.TypeString, Default: wire.DefaultNamespace},
		},
	}
	for _, shared := range []string{"labels", "annotations", "preset", "driftPolicy", "suspended"} {
		request.Properties[shared] = config.Properties[shared]
	}
	keys := orNull(huma.Schema{Type: huma.TypeObject, AdditionalProperties: orNull(huma.Schema{Type: huma.TypeString})})
	patch := &huma.Schema{
		Type: huma.TypeObject, Description: "Part of a request. In a merge patch, null unsets.",
		Properties: map[string]*huma.Schema{
			"labels": keys, "annotations": keys, "driftPolicy": orNull(*config.Properties["driftPolicy"]), "suspended": orNull(*config.Properties["suspended"]),
		},
	}
	for _, driver := range drivers.NewCatalog(nil).All() {
		name, block := strings.ToUpper(driver.Block[:1])+driver.Block[1:], humaSchema(driver.JSONSchema())
		schemas[name], request.Properties[driver.Block] = block, schemaRef(name)
		schemas[name+"Patch"], patch.Properties[driver.Block] = blockPatch(name, block), schemaRef(name+"Patch")
		schemas[name+"Values"], config.Properties[driver.Block] = blockValues(name, block), schemaRef(name+"Values")
	}
	schemas[requestSchema], schemas[patchSchema] = request, patch
	if change := schemas["ChangeRequest"]; change != nil {
		change.Properties["patch"] = &huma.Schema{Ref: schemaPrefix + patchSchema, Description: change.Properties["patch"].Description}
	}
}

// blockPatch requires nothing and has no defaults: a client that filled those in would replace machines.
func blockPatch(name string, block *huma.Schema) *huma.Schema {
	patch := &huma.Schema{
		Type: huma.TypeObject, Description: "The fields of " + name + " to change.", Properties: map[string]*huma.Schema{}, AdditionalProperties: false,
	}
	for key, field := range block.Properties {
		patch.Properties[key] = orNull(*field)
	}
	return patch
}

// blockValues has only types, since a config that came from a manifest or by adoption need not keep a request's rules.
func blockValues(name string, block *huma.Schema) *huma.Schema {
	values := &huma.Schema{
		Type: huma.TypeObject, Description: "The fields of " + name + " that are set, with secrets as (secret). A newer Rancher may have more.",
		Properties: map[string]*huma.Schema{}, AdditionalProperties: fieldValue{}.Schema(nil),
	}
	for key, field := range block.Properties {
		values.Properties[key] = &huma.Schema{Type: field.Type, Items: field.Items, AnyOf: field.AnyOf, Description: field.Description, Deprecated: field.Deprecated}
	}
	return values
}

// orNull also drops the default.
func orNull(schema huma.Schema) *huma.Schema {
	schema.Default = nil
	if schema.Type == "" {
		schema.AnyOf = append(slices.Clone(schema.AnyOf), &huma.Schema{Type: "null"})
	} else if schema.Nullable = true; schema.Enum != nil {
		schema.Enum = append(slices.Clone(schema.Enum), nil)
	}
	return &schema
}

func humaSchema(schema *drivers.JSONSchema) *huma.Schema {
	if schema == nil {
		return nil
	}
	converted := &huma.Schema{
		Title: schema.Title, Description: schema.Description, Type: schema.Type, Default: schema.Default.Native(),
		Enum: natives(schema.Enum), Examples: natives(schema.Examples), Pattern: schema.Pattern,
		WriteOnly: schema.WriteOnly, Deprecated: schema.Deprecated, Items: humaSchema(schema.Items), Required: schema.Required,
	}
	for _, alternative := range schema.AnyOf {
		converted.AnyOf = append(converted.AnyOf, humaSchema(alternative))
	}
	if schema.Properties != nil {
		converted.Properties, converted.AdditionalProperties = map[string]*huma.Schema{}, *schema.AdditionalProperties
	}
	for name, property := range schema.Properties {
		converted.Properties[name] = humaSchema(property)
	}
	return converted
}

func natives(values []drivers.Value) (plain []any) {
	for _, value := range values {
		plain = append(plain, value.Native())
	}
	return plain
}

// tuckDefaults moves each default into a lone alternative, where it means the same. On the property
// itself, openapi-typescript takes a default to mean that the property is required.
func tuckDefaults(schema *huma.Schema) {
	schema.Properties = maps.Clone(schema.Properties)
	for name, property := range schema.Properties {
		if property.Default == nil {
			continue
		}
		outer := *property
		outer.AnyOf = []*huma.Schema{{Type: outer.Type, Items: outer.Items, Enum: outer.Enum, Pattern: outer.Pattern, Default: outer.Default}}
		outer.Default, schema.Properties[name] = nil, &outer
	}
}
