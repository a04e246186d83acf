package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/paddock/paddock/drivers"
)

// Field is one field of a node driver, under Rancher's name for it.
type Field struct {
	Name string
	// Type is a string if left out.
	Type drivers.Type
	// Default, if left out, is "" for a string, false for a boolean and nothing for a list.
	Default  drivers.Value
	Password bool
}

// driver is a node driver. A change replaces the whole value, so copies can be read without a lock.
type driver struct {
	id, name, kind, resource string
	active                   bool
	fields                   map[string]Field
}

func standardDrivers() (all []driver) {
	for _, table := range drivers.NewCatalog(nil).All() {
		d := driver{
			id: table.RancherName, name: table.RancherName, kind: table.Kind, resource: table.Resource,
			active: true, fields: map[string]Field{},
		}
		for _, f := range table.Fields {
			if f.Rancher != "" {
				d.fields[f.Rancher] = Field{Name: f.Rancher, Type: f.Type, Default: f.Default, Password: f.Secret}
			}
		}
		all = append(all, d)
	}
	// A driver that an operator has added has a generated id, unlike its name.
	return append(all, driver{
		id: "nd-x7k2p", name: "examplecloud", kind: "ExamplecloudConfig", resource: "examplecloudconfigs", active: true,
		fields: map[string]Field{
			"apiToken":   {Name: "apiToken", Password: true},
			"serverType": {Name: "serverType", Default: drivers.Text("small")},
			"backups":    {Name: "backups", Type: drivers.TypeBoolean},
			"networks":   {Name: "networks", Type: drivers.TypeList},
		},
	})
}

func (r *Rancher) driver(kind string) (driver, error) {
	var kinds []string
	for _, d := range locked(r, &r.drivers) {
		if d.kind == kind {
			return d, nil
		}
		kinds = append(kinds, d.kind)
	}
	return driver{}, fmt.Errorf("the simulator has no kind %q: use one of %v", kind, kinds)
}

// SetDriverActive switches a node driver on or off. Off deletes its CRD, and with it all its
// configs; a real engine waits for their finalizers first.
func (r *Rancher) SetDriverActive(kind string, active bool) error {
	return r.changeDriver(kind, func(d *driver) { d.active = active })
}

// AddField gives a driver a new field, or a new default for one that it has, as an upgrade of
// Rancher does. The kind's watches end.
func (r *Rancher) AddField(kind string, field Field) error {
	return r.changeDriver(kind, func(d *driver) { d.fields[field.Name] = field })
}

// RemoveField takes a field from a driver, as an upgrade of Rancher may. The kind's watches end.
func (r *Rancher) RemoveField(kind, name string) error {
	return r.changeDriver(kind, func(d *driver) { delete(d.fields, name) })
}

// changeDriver changes the CRD, then /v3, and returns when both show the change.
func (r *Rancher) changeDriver(kind string, change func(*driver)) error {
	r.reshaping.Lock()
	defer r.reshaping.Unlock()
	before, err := r.driver(kind)
	if err != nil {
		return err
	}
	after := before
	after.fields = maps.Clone(before.fields)
	change(&after)

	ctx := context.Background()
	if !after.active {
		err = r.engine.removeCRDs(ctx, after.crd())
	} else if err = r.engine.installCRDs(ctx, after.crd()); err == nil && before.active {
		err = r.awaitFields(ctx, before, after)
	}
	if err != nil {
		return err
	}
	all := slices.Clone(locked(r, &r.drivers))
	all[slices.IndexFunc(all, func(d driver) bool { return d.kind == kind })] = after
	store(r, &r.drivers, all)
	return nil
}

// awaitFields covers the moment in which a real engine has a new CRD but still applies the old.
// Two dry runs show its schema: an empty config gets the defaults, a full one loses unknown fields.
func (r *Rancher) awaitFields(ctx context.Context, before, after driver) error {
	full, kept, defaults := Object{}, Object{}, Object{}
	for name, f := range before.fields {
		full[name] = drivers.Empty(f.typ())
	}
	for name, f := range after.fields {
		full[name], kept[name] = drivers.Empty(f.typ()), drivers.Empty(f.typ())
		if value := f.plainDefault(); value != nil {
			defaults[name] = value
		}
	}
	c := after.crd()
	for _, probe := range []struct{ sent, want Object }{{nil, defaults}, {full, kept}} {
		if err := await(ctx, func(ctx context.Context) (bool, error) {
			got, err := r.engine.call(ctx, http.MethodPost, c.collection("fleet-local")+"?dryRun=All", c.object("schema-probe", probe.sent))
			delete(got, "metadata")
			delete(got, "apiVersion")
			delete(got, "kind")
			gotJSON, _ := json.Marshal(got)
			wantJSON, _ := json.Marshal(probe.want)
			return string(gotJSON) == string(wantJSON), err
		}); err != nil {
			return err
		}
	}
	return r.engine.awaitServed(ctx, c)
}

func (d driver) crd() crd {
	properties := Object{}
	for name, f := range d.fields {
		properties[name] = f.property()
	}
	return crd{group: configGroup, kind: d.kind, plural: d.resource, schema: Object{"type": "object", "properties": properties}}
}

func (f Field) typ() drivers.Type { return cmp.Or(f.Type, f.Default.Type(), drivers.TypeString) }

// property is the field in a CRD. As in Rancher's, all but booleans may be null.
func (f Field) property() Object {
	property := Object{"type": "string", "nullable": true}
	switch f.typ() {
	case drivers.TypeBoolean:
		property = Object{"type": "boolean"}
	case drivers.TypeList:
		property = Object{"type": "array", "nullable": true, "items": property}
	}
	if value := f.plainDefault(); value != nil {
		property["default"] = value
	}
	return property
}

func (f Field) plainDefault() any {
	if !f.Default.IsSet() && f.typ() != drivers.TypeList {
		return drivers.Empty(f.typ()).Native()
	}
	return f.Default.Native()
}

// boxedDefault is how a dynamic schema gives a default: a slot for each type, all present.
func (f Field) boxedDefault() any {
	box := Object{"stringValue": "", "intValue": 0, "boolValue": f.Default.Bool(), "stringSliceValue": f.Default.Items()}
	if f.typ() == drivers.TypeString {
		box["stringValue"] = f.Default.String()
	}
	return box
}

// resourceFields gives fields as the schemas of /v3 do.
func resourceFields(fields map[string]Field, defaultOf func(Field) any) Object {
	described := Object{}
	for name, f := range fields {
		typeName := string(f.typ())
		if f.typ() == drivers.TypeList {
			typeName = "array[string]"
		} else if f.Password {
			typeName = "password"
		}
		described[name] = Object{"type": typeName, "default": defaultOf(f), "create": true, "update": true}
	}
	return described
}
