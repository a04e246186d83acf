package drivers

// row is a Field while a table is being written. Each method gives a changed copy.
type row Field

func newRow(typ Type, name, label, description string) row {
	r := row{Name: name, Terraform: snakeCase(name), Rancher: name, Type: typ, Label: label, Description: description}
	if typ != TypeList {
		r.Default = Empty(typ) // Rancher defaults every string and boolean, and no list
	}
	return r
}

func text(name, label, description string) row { return newRow(TypeString, name, label, description) }
func flag(name, label, description string) row { return newRow(TypeBoolean, name, label, description) }
func list(name, label, description string) row { return newRow(TypeList, name, label, description) }

func number(name, label, description string) row {
	r := text(name, label, description)
	r.Integer = true
	return r
}

func port(name, label, description string) row {
	return number(name, label, description).checked(portNumber)
}

// pemFile is a key or a certificate, which Rancher writes to a file for the driver.
func pemFile(name, label, description, blockType string) row {
	return multiline(name, label, description).checked(pemText(blockType))
}

func multiline(name, label, description string) row {
	return text(name, label, description).control(ControlMultiline)
}

// bootScript is the user data to which Rancher adds its own bootstrap script. The cloud
// takes up to limit bytes of both together.
func bootScript(name string, limit int) row {
	r := multiline(name, "User data", "Text for cloud-init to run at first boot, starting with #cloud-config or #!. Not a path, and not base64.")
	r.takesBootstrap = true
	return r.userData().checked(func(s subject, value string) { s.fits(value, s.bootScript(value), limit) })
}

func sshUser(byDefault string) row {
	return text("sshUser", "SSH user", "The account on the image that the driver logs in to.").def(byDefault)
}

func sshPort() row {
	return port("sshPort", "SSH port", "The port on which the image's SSH server listens.").def("22")
}

func dockerPort() row {
	return port("dockerPort", "Docker port", "The port of the Docker daemon, which RKE2 and K3s nodes do not run.").def("2376")
}

func (r row) def(text string) row              { r.Default = Text(text); return r }
func (r row) defItems(items ...string) row     { r.Default = List(items...); return r }
func (r row) rancher(name string) row          { r.Rancher = name; return r }
func (r row) terraform(name string) row        { r.Terraform = name; return r }
func (r row) driverOnly() row                  { r.Terraform = ""; return r }
func (r row) required() row                    { r.Required = true; return r }
func (r row) secret() row                      { r.Secret = true; return r }
func (r row) userData() row                    { r.UserData = true; return r }
func (r row) address() row                     { r.Address = true; return r }
func (r row) image() row                       { r.Image = true; return r }
func (r row) rivalOf(names ...string) row      { r.rivals = names; return r }
func (r row) credential() row                  { r.Credential = true; return r }
func (r row) unit(unit string) row             { r.Unit = unit; return r }
func (r row) control(control Control) row      { r.Control = control; return r }
func (r row) oneOf(values ...string) row       { r.Allowed = values; return r }
func (r row) suggest(values ...string) row     { r.Allowed, r.Open = values, true; return r }
func (r row) anyCase() row                     { r.AnyCase = true; return r }
func (r row) mayBeNegative() row               { r.signed = true; return r }
func (r row) replacedBy(name string) row       { r.Deprecated, r.ReplacedBy = true, name; return r }
func (r row) when(all ...Condition) row        { r.AppliesWhen = all; return r }
func (r row) checkedOnly(check fieldCheck) row { r.check = check; return r }

// checked adds a check to those that the row has.
func (r row) checked(check fieldCheck) row {
	before := r.check
	r.check = check
	if before != nil {
		r.check = func(s subject, value string) { before(s, value); check(s, value) }
	}
	return r
}

// singular is for lists whose plural name Pulumi made up.
func (r row) singular(name string) row { return r.rancher(name).terraform(snakeCase(name)) }

func group(title string, rows ...row) []Field {
	fields := make([]Field, len(rows))
	for i, r := range rows {
		r.Group = title
		fields[i] = Field(r)
	}
	return fields
}
