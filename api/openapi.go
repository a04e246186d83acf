package api

import (
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/internal/fastjson"
)

const schemaPrefix = "#/components/schemas/"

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

// Schema spells out that any member is allowed, or generators would allow none.
func (anyObject) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeObject, AdditionalProperties: true}
}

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

// complete finishes the document, once every route is in it.
func complete(spec *huma.OpenAPI) {
	schemas := spec.Components.Schemas.Map()
	for _, schema := range schemas {
		// Later releases may add to any reply, so no client should take these for closed.
		if schema.AdditionalProperties == false {
			schema.AdditionalProperties = nil
		}
	}
	describeConfigs(schemas)
	for _, schema := range schemas {
		tuckDefaults(schema)
	}
}
