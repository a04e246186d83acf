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
	userDataName = regexp.MustCompile(`userdata|networkdata|vendordata|customdata|cloudinit|cloudconfig|ignition|guestinfo|script(s|data|contents?|file)?$`)
	secretName   = regexp.MustCompile(`(password|passwd|passphrase|(root|admin|ssh|user)pass|secret|token|credentials?|keycontents?|` +
		`(api|access|secret|auth)key|(privatekey|clientkey|kubeconfig)(contents?|data|file)?)$`)
	addressName = regexp.MustCompile(`endpoint|(url|uri|host|hostname|server|vcenter|proxy)$`)
	portName    = regexp.MustCompile(`^(api|host|server|vcenter|endpoint)?port$`)
	trustName   = regexp.MustCompile(`insecure|cacert|cafile|cabundle|certificateauthority|(skip|no|disable)(tls|ssl|cert|verif)|` +
		`(tls|ssl)verif|verify(tls|ssl|cert)|(ignore|use)(tls|ssl|https)|selfsigned|^(tls|ssl|https|scheme)$`)
	imageName = regexp.MustCompile(`^(vm|os|machine)?image(name|id)?$`)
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
		f.Image = imageName.MatchString(fold(name)) && !slices.ContainsFunc(d.Fields, func(f Field) bool { return f.Image })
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
	folded, holdsText := fold(name), f.Type != TypeBoolean && !f.Integer
	f.UserData = holdsText && userDataName.MatchString(folded)
	f.Secret = f.Secret || holdsText && secretName.MatchString(folded)
	f.Address = seemsAddress(folded, holdsText)
	if f.UserData && f.Type == TypeString {
		f.Control = ControlMultiline
	}
	return f
}

// SeemsAddress judges by its name alone whether a text field is an Address.
func SeemsAddress(name string) bool { return seemsAddress(fold(name), true) }

func seemsAddress(folded string, holdsText bool) bool {
	return holdsText && addressName.MatchString(folded) || portName.MatchString(folded) || trustName.MatchString(folded)
}
