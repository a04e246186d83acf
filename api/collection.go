package api

import (
	"context"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paddock/paddock/internal/registry"
)

// NamePath names an administrative resource.
type NamePath struct {
	Name string `path:"name"`
}

// DryRunParam is what every write to an administrative resource takes.
type DryRunParam struct {
	DryRun bool `query:"dryRun" doc:"Check, but store nothing."`
}

// removal answers a DELETE: 204, or 200 for a dry run.
type removal struct{ Status int }

func (p DryRunParam) removal(err error) (*removal, error) {
	if p.DryRun {
		return &removal{http.StatusOK}, err
	}
	return &removal{http.StatusNoContent}, err
}

// entryMembers are what a GET adds to a resource. A PUT passes over them.
var entryMembers = []string{"name", "createdAt", "updatedAt"}

// collectionRoutes registers list, get, PUT and delete under path, as in "/policies". title is
// singular, as in "BindingRule", and names the operations and schemas.
func collectionRoutes[T any](s *server, path, title, tag string, collection *registry.Collection[T]) {
	describeCollection[T](s.huma.OpenAPI().Components.Schemas, title)
	noun, plural := inWords(title), strings.ReplaceAll(path[1:], "-", " ")
	operation := func(method, path, id, summary, replySchema string) huma.Operation {
		op := huma.Operation{Method: method, Path: path, OperationID: id, Summary: summary, Tags: []string{tag}}
		if replySchema != "" {
			op.Responses = map[string]*huma.Response{"200": {Content: map[string]*huma.MediaType{"application/json": {Schema: schemaRef(replySchema)}}}}
		}
		return op
	}
	type write struct {
		NamePath
		DryRunParam
	}

	// Replies are typed any, since Huma would describe an Entry by its Go fields.
	list := operation(http.MethodGet, path, "list"+inCamelCase(plural), "List the "+plural, title+"List")
	route(s, list, func(ctx context.Context, x *exchange, _ *struct{}) (*reply[any], error) {
		entries, err := collection.List(ctx, x.caller)
		return replyWith[any](map[string][]registry.Entry[T]{"items": entries}, err)
	})

	get := operation(http.MethodGet, path+"/{name}", "get"+title, "Read a "+noun, title)
	route(s, get, func(ctx context.Context, x *exchange, in *NamePath) (*reply[any], error) {
		entry, err := collection.Get(ctx, x.caller, in.Name)
		return replyWith[any](entry, err)
	})

	put := operation(http.MethodPut, path+"/{name}", "put"+title, "Create or replace a "+noun, title)
	put.RequestBody = bodyOf(schemaRef(title + "Body"))
	route(s, put, func(ctx context.Context, x *exchange, in *write) (*reply[any], error) {
		if err := collection.MayWrite(x.caller); err != nil {
			return nil, err
		}
		value, err := bodyAs[T](x, entryMembers...)
		if err != nil {
			return nil, err
		}
		entry, _, err := collection.Put(ctx, x.caller, in.Name, value, in.DryRun)
		return replyWith[any](entry, err)
	})

	remove := operation(http.MethodDelete, path+"/{name}", "delete"+title, "Delete a "+noun, "")
	route(s, remove, func(ctx context.Context, x *exchange, in *write) (*removal, error) {
		return in.removal(collection.Delete(ctx, x.caller, in.Name, in.DryRun))
	})
}

// describeCollection adds the schemas <title>Body for a PUT, <title> for a reply, and <title>List.
func describeCollection[T any](schemas huma.Registry, title string) {
	body := huma.SchemaFromType(schemas, reflect.TypeFor[T]())
	entry := &huma.Schema{
		Type:     huma.TypeObject,
		Required: slices.Concat(entryMembers, body.Required),
		Properties: map[string]*huma.Schema{
			"name":      {Type: huma.TypeString},
			"createdAt": {Type: huma.TypeString, Format: "date-time"},
			"updatedAt": {Type: huma.TypeString, Format: "date-time"},
		},
	}
	maps.Copy(entry.Properties, body.Properties)
	maps.Copy(schemas.Map(), map[string]*huma.Schema{
		title + "Body": body,
		title:          entry,
		title + "List": {
			Type: huma.TypeObject, Required: []string{"items"},
			Properties: map[string]*huma.Schema{"items": {Type: huma.TypeArray, Items: schemaRef(title)}},
		},
	})
}

var capital = regexp.MustCompile(`\B[A-Z]`)

func inWords(camelCase string) string {
	return strings.ToLower(capital.ReplaceAllString(camelCase, " $0"))
}

func inCamelCase(words string) (joined string) {
	for word := range strings.FieldsSeq(words) {
		joined += strings.ToUpper(word[:1]) + word[1:]
	}
	return joined
}
