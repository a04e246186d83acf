package cli

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

type explainCommand struct {
	Subject string `arg:"" optional:"" name:"driver[.field]" complete:"field" help:"In any spelling. Without it, the drivers are listed."`
	Live    bool   `help:"Ask the server, which knows what its Rancher has, even about a built-in driver."`
	dataFlags
}

type driverSummary struct {
	Name  string `json:"name"`
	Title string `json:"title"`
	Block string `json:"block"`
	Kind  string `json:"kind"`
	// Active is known only to a server.
	Active *bool `json:"active,omitempty"`
}

func (c *explainCommand) Run(s *session) error {
	if c.Subject == "" {
		return c.listDrivers(s)
	}
	word, spelling, _ := strings.Cut(c.Subject, ".")
	name := driverName(word)
	driver := builtIn().ByName(name)
	schema, err := c.schema(s, name)
	if err != nil {
		return err
	}
	fields := slices.Sorted(maps.Keys(schema.Properties))
	if driver != nil {
		// The table's order puts what matters most first.
		rank := func(name string) uint {
			return uint(slices.IndexFunc(driver.Fields, func(field drivers.Field) bool { return field.Name == name }))
		}
		slices.SortStableFunc(fields, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
	}
	if spelling == "" {
		if isData(c.Output) {
			return s.printData(c.Output, schema)
		}
		explainDriver(s.out, name, schema, fields)
		return nil
	}

	var row *drivers.Field
	if driver != nil {
		if row = driver.Lookup(spelling); row != nil {
			spelling = row.Name
		}
	}
	at := slices.IndexFunc(fields, func(field string) bool { return sameSpelling(field, spelling) })
	switch {
	case at < 0:
		return failf(exitNotFound, "%s has no field %q.%s", name, spelling, suggestion(spelling, fields))
	case isData(c.Output):
		return s.printData(c.Output, schema.Properties[fields[at]])
	}
	explainField(s.out, schema, fields[at], row)
	return nil
}

func suggestion(word string, candidates []string) string {
	if nearest := drivers.Nearest(word, candidates); nearest != "" {
		return " Did you mean " + nearest + "?"
	}
	return ""
}

func driverNames() (names []string) {
	for _, driver := range builtIn().All() {
		names = append(names, driver.Name)
	}
	return names
}

func (c *explainCommand) schema(s *session, name string) (*drivers.JSONSchema, error) {
	driver := builtIn().ByName(name)
	switch {
	case driver != nil && !c.Live:
		return driver.JSONSchema(), nil
	case !isSegment(name):
		return nil, failf(exitUsage, "Write DRIVER or DRIVER.FIELD, as in amazonec2.zone.")
	}
	schema, err := s.liveSchema(name)
	if err != nil && driver == nil {
		f := asFailure(err, nowhere)
		return nil, failf(f.code, "%q is no built-in driver, so the server was needed. %s%s", name, f.message, suggestion(name, driverNames()))
	}
	return schema, err
}

func (s *session) liveSchema(driver string) (schema *drivers.JSONSchema, err error) {
	if err := s.connect(); err != nil {
		return nil, err
	}
	text, err := s.api.DriverSchema(s.ctx, driver)
	if err == nil {
		err = json.Unmarshal(text, &schema)
	}
	return schema, err
}

func (s *session) liveDrivers() (summaries []driverSummary, err error) {
	if err := s.connect(); err != nil {
		return nil, err
	}
	live, err := s.api.Drivers(s.ctx)
	for _, driver := range live {
		summaries = append(summaries, driverSummary{driver.Name, driver.Title, driver.Block, driver.Kind, &driver.Active})
	}
	return summaries, err
}

func (c *explainCommand) listDrivers(s *session) (err error) {
	var list wire.List[driverSummary]
	if c.Live {
		if list.Items, err = s.liveDrivers(); err != nil {
			return err
		}
	} else {
		for _, driver := range builtIn().All() {
			list.Items = append(list.Items, driverSummary{driver.Name, driver.Title, driver.Block, driver.Kind, nil})
		}
	}
	if isData(c.Output) {
		return s.printData(c.Output, list)
	}
	rows := [][]string{{"DRIVER", "BLOCK", "KIND", "CLOUD"}}
	for _, driver := range list.Items {
		if driver.Active != nil && !*driver.Active {
			driver.Title += " (not active in Rancher)"
		}
		rows = append(rows, []string{driver.Name, driver.Block, driver.Kind, driver.Title})
	}
	s.out.table("", rows...)
	return nil
}

func explainDriver(out *screen, name string, schema *drivers.JSONSchema, fields []string) {
	out.line("%s: %s", schema.Title, schema.Description)
	out.line("")
	rows := [][]string{{"FIELD", "TYPE", "DEFAULT", "NOTES"}}
	for _, field := range fields {
		property := schema.Properties[field]
		rows = append(rows, []string{field, typeOf(property), clip(defaultOf(property), 30), traits(schema, field)})
	}
	out.table("", rows...)
	out.line("")
	out.line("paddock explain %s.FIELD describes one.", name)
}

func explainField(out *screen, schema *drivers.JSONSchema, name string, row *drivers.Field) {
	property := schema.Properties[name]
	if row == nil {
		row = &drivers.Field{}
	}
	facts(out, "Field", schema.Title+"."+name, "Type", typeOf(property), "Default", defaultOf(property),
		"One of", choices(property.Enum), "Such as", choices(property.Examples), "Notes", traits(schema, name),
		"In Terraform", row.Terraform, "In Rancher", row.Rancher)
	out.line("")
	out.wrap(property.Description)
}

func typeOf(property *drivers.JSONSchema) string {
	switch {
	case len(property.AnyOf) > 0:
		return typeOf(property.AnyOf[0])
	case property.Type == "array":
		return "list"
	default:
		return property.Type
	}
}

func defaultOf(property *drivers.JSONSchema) string {
	if !property.Default.IsSet() {
		return ""
	}
	return shownValue(property.Default)
}

func choices(values []drivers.Value) string {
	var shown []string
	for _, value := range values {
		if !value.IsEmpty() {
			shown = append(shown, shownValue(value))
		}
	}
	return strings.Join(shown, ", ")
}

func traits(schema *drivers.JSONSchema, name string) string {
	var notes []string
	if slices.Contains(schema.Required, name) {
		notes = append(notes, "required")
	}
	if schema.Properties[name].WriteOnly {
		notes = append(notes, "secret")
	}
	if schema.Properties[name].Deprecated {
		notes = append(notes, "deprecated")
	}
	return strings.Join(notes, ", ")
}
