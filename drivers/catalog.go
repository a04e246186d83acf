package drivers

import (
	"maps"
	"slices"
	"strings"
)

//go:generate go test -run TestReferencePagesAreCurrent . -update

// tables make the built-in drivers. Each call gives a new Driver, so catalogs share nothing.
var tables = []func() *Driver{amazonec2, azure, digitalocean, google, harvester, linode, nutanix, openstack, vsphere}

// Catalog holds the drivers that Paddock knows. It never changes, and is safe for concurrent use.
type Catalog struct {
	all                     []*Driver
	byName, byBlock, byKind map[string]*Driver
}

// NewCatalog joins the built-in tables with what a live Rancher publishes. With no schemas
// it holds the tables alone.
func NewCatalog(live []Schema) *Catalog {
	c := &Catalog{byName: map[string]*Driver{}, byBlock: map[string]*Driver{}, byKind: map[string]*Driver{}}
	schemas := make(map[string]Schema, len(live))
	for _, schema := range live {
		schemas[schema.RancherName] = schema
	}
	for _, table := range tables {
		d := table()
		d.deriveNames()
		if len(live) > 0 {
			d.follow(schemas[d.RancherName])
		}
		c.add(d)
	}
	for _, name := range slices.Sorted(maps.Keys(schemas)) {
		if schema := schemas[name]; name != "" && len(schema.Fields) > 0 && c.byName[name] == nil {
			d := &Driver{Name: name, Title: capitalize(name)}
			d.deriveNames()
			d.follow(schema)
			c.add(d)
		}
	}
	return c
}

// deriveNames names the block, and the kind and resource as Rancher does.
func (d *Driver) deriveNames() {
	if d.RancherName == "" {
		d.RancherName = d.Name
	}
	d.Block = d.Name + "Config"
	d.Kind = capitalize(d.RancherName) + "Config"
	d.Resource = strings.ToLower(d.Kind) + "s"
}

func (c *Catalog) add(d *Driver) {
	d.index()
	c.all = append(c.all, d)
	c.byKind[d.Kind] = d
	for _, name := range []string{d.Name, d.RancherName} {
		c.byName[name] = d
		c.byBlock[name+"Config"] = d
		c.byBlock[name+"_config"] = d
	}
}

// All gives the built-in drivers and then Rancher's others, each part by name.
func (c *Catalog) All() []*Driver { return slices.Clone(c.all) }

// ByName finds a driver by Paddock's name or Rancher's. It gives nil for an unknown one.
func (c *Catalog) ByName(name string) *Driver { return c.byName[name] }

// ByBlock finds a driver by a request's key: "vsphereConfig", "vsphere_config" or "vmwarevsphereConfig".
func (c *Catalog) ByBlock(key string) *Driver { return c.byBlock[key] }

// ByKind finds a driver by the kind of its objects in Rancher.
func (c *Catalog) ByKind(kind string) *Driver { return c.byKind[kind] }
