package drivers

// CheckAlone holds one field's value to the rules that need no other field, as for a cloud credential.
func (d *Driver) CheckAlone(f *Field, value string) []Finding {
	c := &checker{driver: d, values: Values{f.Name: Text(value)}}
	c.checkField(f)
	return c.report.Faults
}

// SignIn gives those of a block's values that a cloud credential could hold in its place: masked,
// by Rancher's names, and without the empty ones.
func (d *Driver) SignIn(values Values) map[string]string {
	var own map[string]string
	for i := range d.Fields {
		f := &d.Fields[i]
		if v := values[f.Name]; (f.Credential || f.Secret || f.Address) && v.Type() == TypeString && !v.IsEmpty() {
			if own == nil {
				own = map[string]string{}
			}
			own[f.Rancher] = d.MaskValue(f.Name, v).String()
		}
	}
	return own
}
