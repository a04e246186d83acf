// Package drivers knows the fields of Rancher's node drivers, and the rules that those
// drivers enforce only when they make a VM. Validation, name mapping, masking, JSON Schema,
// the web form and the reference docs all derive from its tables.
package drivers

// Driver describes one cloud's block. It never changes once it is in a Catalog.
type Driver struct {
	Name        string // "vsphere"
	Title       string // "VMware vSphere"
	Block       string // the request's key: "vsphereConfig"
	RancherName string // the node driver: "vmwarevsphere"
	Kind        string // "VmwarevsphereConfig"
	Resource    string // "vmwarevsphereconfigs"

	// Inactive means that Rancher was last seen without this driver active.
	Inactive bool

	// Fields are in the order in which a form shows them.
	Fields []Field

	otherImage      string              // the field that names the image when the Image field does not
	imageIn         func(string) string // where the Image field holds more than the image's name
	rules           func(*checker)      // what no single row can say
	requestDefaults func(Values) Values // where Rancher's default is a poor one

	byName, byRancher, bySpelling map[string]*Field
}

// Field finds a field by Field.Name alone. It gives nil for an unknown name.
func (d *Driver) Field(name string) *Field { return d.byName[name] }

// ByRancher finds a field by Rancher's name for it.
func (d *Driver) ByRancher(name string) *Field { return d.byRancher[name] }

// Lookup finds a field by its Pulumi, Terraform or Rancher spelling. The snake_case of a
// name works also where the Terraform provider lacks the field.
func (d *Driver) Lookup(spelling string) *Field { return d.bySpelling[spelling] }

// index builds the look-up maps. Where two fields share a spelling, the more canonical use wins.
func (d *Driver) index() {
	d.byName = make(map[string]*Field, len(d.Fields))
	d.byRancher = make(map[string]*Field, len(d.Fields))
	d.bySpelling = make(map[string]*Field, 2*len(d.Fields))
	for i := range d.Fields {
		f := &d.Fields[i]
		d.byName[f.Name], d.bySpelling[f.Name] = f, f
		if f.Rancher != "" {
			d.byRancher[f.Rancher] = f
		}
	}
	for i := range d.Fields {
		f := &d.Fields[i]
		for _, spelling := range []string{f.Rancher, f.Terraform, snakeCase(f.Name)} {
			if spelling != "" && d.bySpelling[spelling] == nil {
				d.bySpelling[spelling] = f
			}
		}
	}
}

// Field is one row of a driver's table.
type Field struct {
	Name      string // Pulumi's spelling, which is Paddock's
	Terraform string // empty where the provider lacks the field
	Rancher   string // empty where Rancher lacks it: such a field is never stored or sent
	Type      Type
	Default   Value // Rancher's

	Integer  bool // a string that holds a whole number
	Required bool // in a request; a manifest may leave it out
	Secret   bool // write-only
	UserData bool // a script or its inputs, which often hold passwords: shown only to editors
	Address  bool // where the driver sends its secrets, or how it makes sure who receives them
	Image    bool // names the machine image; Driver.ImageOf also reads the fields that stand in for it

	// Unsupported means that the live Rancher's schema lacks the field.
	Unsupported bool

	Description string
	Label       string // a caption for people
	Group       string // the heading that a form shows it under; MainGroup comes first
	Unit        string
	Control     Control

	// Allowed lists the values that the driver knows, if there is such a list. "" is always allowed.
	Allowed []string
	AnyCase bool // the driver ignores the case of Allowed
	Open    bool // values outside Allowed are accepted too, so a form only suggests them

	Deprecated bool
	ReplacedBy string // the successor of a deprecated field
	Credential bool   // the cloud credential can supply it

	// AppliesWhen lists what must all hold for the driver to use the field.
	AppliesWhen []Condition

	rivals         []string   // each pair is written on one of its two rows
	signed         bool       // an integer that may be negative
	takesBootstrap bool       // Rancher adds its bootstrap script to it
	check          fieldCheck // the form of a non-empty value, or of each item of a list
}

// MainGroup holds the few fields that matter most. Every driver's table starts with it.
const MainGroup = "Essentials"

// Control hints at how a form should edit a field. The zero Control leaves that to the
// field's Type, Allowed, Integer and Secret.
type Control string

// The controls. All but ControlKeyValues are for strings.
const (
	ControlMultiline         Control = "multiline"          // a file's contents
	ControlCommaList         Control = "comma-list"         // a,b,c
	ControlCommaPairs        Control = "comma-pairs"        // key1,value1,key2,value2
	ControlKeyValues         Control = "key-values"         // a list of key=value items
	ControlJSON              Control = "json"               // a JSON document
	ControlHarvesterDisks    Control = "harvester-disks"    // {"disks": [...]}
	ControlHarvesterNetworks Control = "harvester-networks" // {"interfaces": [...]}
)

// Sensitive reports whether the field's value stays out of logs, plans, events and errors.
func (f *Field) Sensitive() bool { return f.Secret || f.UserData }

// Schema is what a live Rancher publishes about one node driver. Its JSON form is stored.
type Schema struct {
	RancherName string                 `json:"rancherName"`
	Active      bool                   `json:"active"`
	Fields      map[string]SchemaField `json:"fields,omitempty"` // by Rancher's names; empty if none are published
}

// SchemaField is one field of a Schema.
type SchemaField struct {
	Type        Type   `json:"type"`
	Integer     bool   `json:"integer,omitempty"`
	Password    bool   `json:"password,omitempty"`
	Default     Value  `json:"default"`
	Description string `json:"description,omitempty"`
}
