// Package drivers knows the fields of Rancher's node drivers, and the rules that those
// drivers enforce only when they make a VM. Validation, name mapping, masking, JSON Schema,
// the web form and the reference docs all derive from its tables.
package drivers

// Masked stands in for a secret or for user data wherever it may not be shown.
const Masked = "(secret)"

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
	UserData bool // cloud-init text: shown only to editors
	Address  bool // where the driver sends its secrets

	// Unsupported means that the live Rancher's schema lacks the field.
	Unsupported bool

	Description string
}

// Sensitive reports whether the field's value stays out of logs, plans, events and errors.
func (f *Field) Sensitive() bool { return f.Secret || f.UserData }

// Finding is a fault or a warning about one field. Its Detail names the field and the fix,
// and never quotes a sensitive value.
type Finding struct {
	Field  string
	Detail string
}

// Report is the outcome of checking a block.
type Report struct {
	Faults   []Finding
	Warnings []Finding
}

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
