package api

import (
	"encoding/json"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/internal/fastjson"
)

const (
	configSchema  = "MachineConfig"
	requestSchema = "MachineConfigV2"
	schemaPrefix  = "#/components/schemas/"
)

// Huma has these two only as globals.
func init() {
	huma.NewError = parameterProblem
	huma.DefaultArrayNullable = false
}

func humaConfig(version string) huma.Config {
	schemas := huma.NewMapRegistry(schemaPrefix, schemaName)
	schemas.RegisterTypeAlias(reflect.TypeFor[drivers.Value](), reflect.TypeFor[fieldValue]())
	schemas.RegisterTypeAlias(reflect.TypeFor[drivers.JSONSchema](), reflect.TypeFor[anyObject]())
	schemas.RegisterTypeAlias(reflect.TypeFor[document.Node](), reflect.TypeFor[anyObject]())
	replies := huma.Format{Marshal: fastjson.Write} // bodies are read by the handlers
	return huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0",
			Info: &huma.Info{
				Title: "Paddock", Version: version,
				Description: "The front door to Rancher's machine configs. Any request body may be JSON or YAML.",
			},
			Components: &huma.Components{
				Schemas:         schemas,
				SecuritySchemes: map[string]*huma.SecurityScheme{"bearer": {Type: "http", Scheme: "bearer"}},
			},
			Security: []map[string][]string{{"bearer": {}}},
		},
		OpenAPIPath:   "/openapi",
		Formats:       map[string]huma.Format{"application/json": replies, "json": replies},
		DefaultFormat: "application/json",
	}
}

// schemaName gives the names that generated clients will use.
func schemaName(t reflect.Type, hint string) string {
	name := huma.DefaultSchemaNamer(t, hint)
	if item, isList := strings.CutPrefix(name, "List"); isList {
		name = item + "List"
	}
	return name
}

type fieldValue struct{}

func (fieldValue) Schema(huma.Registry) *huma.Schema {
	text := &huma.Schema{Type: huma.TypeString}
	return &huma.Schema{OneOf: []*huma.Schema{text, {Type: huma.TypeBoolean}, {Type: huma.TypeArray, Items: text}, {Type: "null"}}}
}

type anyObject struct{}

func (anyObject) Schema(huma.Registry) *huma.Schema { return &huma.Schema{Type: huma.TypeObject} }

func schemaRef(name string) *huma.Schema { return &huma.Schema{Ref: schemaPrefix + name} }

// bodyOf documents a request body, by default as JSON or YAML.
func bodyOf(schema *huma.Schema, mediaTypes ...string) *huma.RequestBody {
	if len(mediaTypes) == 0 {
		mediaTypes = []string{"application/json", "application/yaml"}
	}
	body := &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{}}
	for _, mediaType := range mediaTypes {
		body.Content[mediaType] = &huma.MediaType{Schema: schema}
	}
	return body
}

func bodyFor[T any](s *server) *huma.RequestBody {
	return bodyOf(s.huma.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[T](), true, ""))
}

func operationAt(spec *huma.OpenAPI, method, path string) *huma.Operation {
	item := spec.Paths[path]
	return map[string]*huma.Operation{
		http.MethodGet: item.Get, http.MethodPost: item.Post, http.MethodPut: item.Put, http.MethodPatch: item.Patch, http.MethodDelete: item.Delete,
	}[method]
}

// describeConfigs adds what Go's types cannot say: the request, and every driver's block.
func describeConfigs(spec *huma.OpenAPI) {
	schemas := spec.Components.Schemas.Map()
	for _, schema := range schemas {
		// Later releases may add to any reply, so no client should take these for closed.
		if schema.AdditionalProperties == false {
			schema.AdditionalProperties = nil
		}
	}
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
	for _, driver := range drivers.NewCatalog(nil).All() {
		name := strings.ToUpper(driver.Block[:1]) + driver.Block[1:]
		block := *driver.JSONSchema()
		block.Schema = ""
		schemas[name], request.Properties[driver.Block] = humaSchema(&block), schemaRef(name)
		// A config that came from a manifest or by adoption need not keep a request's rules.
		config.Properties[driver.Block] = &huma.Schema{
			Type: huma.TypeObject, AdditionalProperties: fieldValue{}.Schema(nil),
			Description: "The fields of " + name + " that are set, with secrets as (secret).",
		}
	}
	schemas[requestSchema] = request
}

func humaSchema(schema *drivers.JSONSchema) *huma.Schema {
	converted := &huma.Schema{}
	encoded, _ := json.Marshal(schema) // a table's schema always encodes, and decodes again
	_ = json.Unmarshal(encoded, &converted.Extensions)
	return converted
}
