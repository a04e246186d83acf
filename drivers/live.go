package drivers

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// liveGroup holds the fields that only the live Rancher knows.
const liveGroup = "Other settings"

// A field that no table describes is judged by its name.
var (
	userDataName = regexp.MustCompile(`userdata|networkdata|vendordata|customdata|cloudinit|cloudconfig`)
	addressName  = regexp.MustCompile(`endpoint|(url|uri|host|hostname|server|vcenter)$`)
)

// follow brings a driver that is not yet in a Catalog in line with Rancher's schema.
func (d *Driver) follow(schema Schema) {
	d.Inactive = !schema.Active
	if len(schema.Fields) == 0 {
		return
	}
	title := liveGroup
	if len(d.Fields) == 0 {
		title = MainGroup
	}
	added := maps.Clone(schema.Fields)
	taken := make(map[string]bool, len(d.Fields))
	for i := range d.Fields {
		f := &d.Fields[i]
		taken[f.Name] = true
		if f.Rancher == "" {
			continue
		}
		live, published := schema.Fields[f.Rancher]
		f.Unsupported = !published
		if published {
			f.follow(live)
			delete(added, f.Rancher)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(added)) {
		f := liveField(name, added[name])
		f.Group = title
		if taken[name] { // a table uses this name for something else
			f.Name = "rancher" + capitalize(name)
		}
		d.Fields = append(d.Fields, f)
	}
}

func (f *Field) follow(live SchemaField) {
	if live.Type != "" && live.Type != f.Type { // what the table says of the value's form no longer holds
		f.Type, f.Integer, f.Allowed, f.Control, f.check = live.Type, false, nil, "", nil
	}
	if live.Integer && !f.Integer && f.Type == TypeString {
		f.Integer, f.signed = true, true
	}
	f.Secret = f.Secret || live.Password
	switch {
	case live.Default.Type() == f.Type:
		f.Default = live.Default
	case f.Type == TypeList:
		f.Default = Value{}
	default:
		f.Default = Empty(f.Type)
	}
}

func liveField(name string, live SchemaField) Field {
	label := capitalize(strings.ReplaceAll(snakeCase(name), "_", " "))
	f := Field{Name: name, Rancher: name, Type: TypeString, Label: label, Description: live.Description}
	f.follow(live)
	if f.Type == TypeString && !f.Integer {
		f.UserData = userDataName.MatchString(fold(name))
		f.Address = addressName.MatchString(fold(name))
	}
	if f.UserData {
		f.Control = ControlMultiline
	}
	return f
}
