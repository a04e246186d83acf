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

	"github.com/paddock/paddock/internal/core"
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
	entryRoutes(s, path, title, tag, collection)
	plural := strings.ReplaceAll(path[1:], "-", " ")
	list := collectionOperation(http.MethodGet, path, "list"+inCamelCase(plural), "List the "+plural, tag, title+"List")
	route(s, list, func(ctx context.Context, x *exchange, _ *struct{}) (*reply[any], error) {
		entries, err := collection.List(ctx, x.caller)
		return replyWith[any](map[string][]registry.Entry[T]{"items": entries}, err)
	})
}

// entryKeeper is a registry.Collection, or something that shows each reader its own view of one.
type entryKeeper[T any] interface {
	Get(ctx context.Context, caller core.Caller, name string) (registry.Entry[T], error)
	MayWrite(caller core.Caller) error
	Put(ctx context.Context, caller core.Caller, name string, value T, dryRun bool) (_ registry.Entry[T], created bool, _ error)
	Delete(ctx context.Context, caller core.Caller, name string, dryRun bool) error
}

// entryRoutes is collectionRoutes without the list.
func entryRoutes[T any](s *server, path, title, tag string, keeper entryKeeper[T]) {
	describeCollection[T](s.huma.OpenAPI().Components.Schemas, title)
	operation := func(method, verb, summary, replySchema string) huma.Operation {
		return collectionOperation(method, path+"/{name}", verb+title, summary+" a "+inWords(title), tag, replySchema)
	}
	type write struct {
		NamePath
		DryRunParam
	}

	route(s, operation(http.MethodGet, "get", "Read", title), func(ctx context.Context, x *exchange, in *NamePath) (*reply[any], error) {
		return replyWith[any](keeper.Get(ctx, x.caller, in.Name))
	})

	put := operation(http.MethodPut, "put", "Create or replace", title)
	put.RequestBody = bodyOf(schemaRef(title + "Body"))
	route(s, put, func(ctx context.Context, x *exchange, in *write) (*reply[any], error) {
		if err := keeper.MayWrite(x.caller); err != nil {
			return nil, err
		}
		value, err := bodyAs[T](x, entryMembers...)
		if err != nil {
			return nil, err
		}
		entry, _, err := keeper.Put(ctx, x.caller, in.Name, value, in.DryRun)
		return replyWith[any](entry, err)
	})

	route(s, operation(http.MethodDelete, "delete", "Delete", ""), func(ctx context.Context, x *exchange, in *write) (*removal, error) {
		return in.removal(keeper.Delete(ctx, x.caller, in.Name, in.DryRun))
	})
}

// collectionOperation names its reply's schema, if it has a reply. Its handler then answers with an
// any, since Huma would describe an Entry by its Go fields.
func collectionOperation(method, path, id, summary, tag, replySchema string) huma.Operation {
	op := huma.Operation{Method: method, Path: path, OperationID: id, Summary: summary, Tags: []string{tag}}
	if replySchema != "" {
		op.Responses = map[string]*huma.Response{"200": {Content: map[string]*huma.MediaType{"application/json": {Schema: schemaRef(replySchema)}}}}
	}
	if method == http.MethodDelete {
		op.Responses = map[string]*huma.Response{"200": {Description: "A dry run"}}
	}
	return op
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
