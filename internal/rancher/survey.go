package rancher

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/rancher/norman/clientbase"
	"github.com/rancher/norman/types"
	management "github.com/rancher/rancher/pkg/client/generated/management/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/paddock/paddock/drivers"
)

// Survey is what Rancher says of itself. The last one is stored, for when Rancher is away.
type Survey struct {
	Version    string           `json:"version"`
	Workspaces []string         `json:"workspaces"`
	Drivers    []drivers.Schema `json:"drivers"`
	// NotBackedUp are those of the workspaces that rancher-backup leaves out.
	NotBackedUp []string `json:"notBackedUp,omitempty"`
}

// Survey reads Rancher's version, Fleet workspaces and node drivers, each sorted by name.
func (c *Client) Survey(ctx context.Context) (Survey, error) {
	version, err := c.Version(ctx)
	if err != nil {
		return Survey{}, err
	}
	workspaces, err := listManagement(ctx, c, management.FleetWorkspaceType,
		func(page *management.FleetWorkspaceCollection) (types.Collection, []management.FleetWorkspace) {
			return page.Collection, page.Data
		})
	if err != nil {
		return Survey{}, err
	}
	nodeDrivers, err := listManagement(ctx, c, management.NodeDriverType,
		func(page *management.NodeDriverCollection) (types.Collection, []management.NodeDriver) {
			return page.Collection, page.Data
		})
	if err != nil {
		return Survey{}, err
	}
	// Only an active driver is sure to have a schema.
	var schemas []management.DynamicSchema
	if slices.ContainsFunc(nodeDrivers, func(driver management.NodeDriver) bool { return driver.Active }) {
		if schemas, err = c.dynamicSchemas(ctx); err != nil {
			return Survey{}, err
		}
	}

	survey := Survey{Version: version, Drivers: driverSchemas(nodeDrivers, schemas)}
	for _, workspace := range workspaces {
		name := cmp.Or(workspace.Name, workspace.ID)
		survey.Workspaces = append(survey.Workspaces, name)
		if !backedUp(name, workspace.Labels) {
			survey.NotBackedUp = append(survey.NotBackedUp, name)
		}
	}
	slices.Sort(survey.Workspaces)
	slices.Sort(survey.NotBackedUp)
	return survey, nil
}

func (c *Client) dynamicSchemas(ctx context.Context) ([]management.DynamicSchema, error) {
	return listManagement(ctx, c, management.DynamicSchemaType,
		func(page *management.DynamicSchemaCollection) (types.Collection, []management.DynamicSchema) {
			return page.Collection, page.Data
		})
}

func managementCall(schemaType, id string) call {
	about := call{verb: verbList, resource: schema.GroupVersionResource{Resource: strings.ToLower(schemaType) + "s"}, name: id}
	if id != "" {
		about.verb = verbGet
	}
	return about
}

func (c *Client) readManagement(ctx context.Context, about call, query string, into any) error {
	return c.onManagement(ctx, about, query, func(operations *clientbase.APIOperations, address string) error {
		return operations.DoGet(address, nil, into)
	})
}

// onManagement calls a /v3 route with the operations that Rancher's client is built on. That
// client's constructor is avoided: it takes no context, replaces the transport, and sends the
// token to whatever address a response header names.
func (c *Client) onManagement(ctx context.Context, about call, query string, send func(_ *clientbase.APIOperations, address string) error) error {
	address := c.base.JoinPath("v3", about.resource.Resource, about.name)
	address.RawQuery = query
	return c.do(ctx, about, func(ctx context.Context) error {
		operations := clientbase.APIOperations{
			Opts:   &clientbase.ClientOpts{},
			Client: &http.Client{Transport: withContext{ctx, c.transport}},
		}
		return send(&operations, address.String())
	})
}

// withContext gives a context to the requests of a library that takes none.
type withContext struct {
	ctx  context.Context
	next http.RoundTripper
}

func (w withContext) RoundTrip(req *http.Request) (*http.Response, error) {
	return w.next.RoundTrip(req.WithContext(w.ctx))
}

// listManagement reads every page of a collection that is never empty in a working Rancher.
// An empty one is how /v3 answers a caller who may not list it.
func listManagement[Page, Item any](ctx context.Context, c *Client, schemaType string, open func(*Page) (types.Collection, []Item)) ([]Item, error) {
	all, err := readCollection(ctx, c, schemaType, open)
	if err == nil && len(all) == 0 {
		return nil, forbidden(managementCall(schemaType, ""))
	}
	return all, err
}

func readCollection[Page, Item any](ctx context.Context, c *Client, schemaType string, open func(*Page) (types.Collection, []Item)) ([]Item, error) {
	about := managementCall(schemaType, "")
	var all []Item
	for query, seen := "", map[string]bool{}; !seen[query]; {
		seen[query] = true
		var page Page
		if err := c.readManagement(ctx, about, query, &page); err != nil {
			return nil, err
		}
		header, items := open(&page)
		if header.Type != "collection" {
			break
		}
		all = append(all, items...)
		if header.Pagination == nil || header.Pagination.Next == "" {
			return all, nil
		}
		// Behind a proxy the link may name another host, so only its query is used.
		next, err := url.Parse(header.Pagination.Next)
		if err != nil {
			break
		}
		query = next.RawQuery
	}
	return nil, notUnderstood()
}

// driverSchemas pairs drivers with schemas by the driver's name: an added driver's id is random.
func driverSchemas(nodeDrivers []management.NodeDriver, schemas []management.DynamicSchema) []drivers.Schema {
	published := map[string]map[string]management.Field{}
	for _, dynamic := range schemas {
		published[strings.ToLower(dynamic.ID)] = dynamic.ResourceFields
	}
	active := map[string]bool{}
	for _, driver := range nodeDrivers {
		if driver.Name != "" { // a driver has no name until it has been downloaded
			active[driver.Name] = active[driver.Name] || driver.Active
		}
	}
	var result []drivers.Schema
	for _, name := range slices.Sorted(maps.Keys(active)) {
		result = append(result, drivers.Schema{
			RancherName: name, Active: active[name], Fields: schemaFields(published[strings.ToLower(name)+"config"]),
		})
	}
	return result
}

func schemaFields(published map[string]management.Field) map[string]drivers.SchemaField {
	fields := map[string]drivers.SchemaField{}
	for name, source := range published {
		defaults := cmp.Or(source.Default, &management.Values{})
		field := drivers.SchemaField{Type: drivers.TypeString, Description: source.Description}
		switch source.Type {
		case "string", "password":
			field.Password, field.Default = source.Type == "password", drivers.Text(defaults.StringValue)
		case "int":
			field.Integer, field.Default = true, drivers.Text(cmp.Or(defaults.StringValue, strconv.FormatInt(defaults.IntValue, 10)))
		case "boolean":
			field.Type, field.Default = drivers.TypeBoolean, drivers.Flag(defaults.BoolValue)
		case "array[string]":
			field.Type = drivers.TypeList
			if len(defaults.StringSliceValue) > 0 {
				field.Default = drivers.List(defaults.StringSliceValue...)
			}
		default:
			continue // no driver flag has another type
		}
		fields[name] = field
	}
	if len(fields) == 0 {
		return nil // as after a round trip through JSON
	}
	return fields
}
