package drivers

import (
	"fmt"
	"maps"

	"github.com/paddock/paddock/client/wire"
)

// Missing names the required fields that are empty. Only requests are held to it.
func (d *Driver) Missing(values Values) []Finding {
	var missing []Finding
	for i := range d.Fields {
		if f := &d.Fields[i]; f.Required && !f.Unsupported && values[f.Name].IsEmpty() {
			missing = append(missing, f.missing())
		}
	}
	return missing
}

func (f *Field) missing() Finding {
	return Finding{Field: f.Name, Code: wire.CodeRequired, Detail: fmt.Sprintf("%s is required. %s", f.Name, f.Description)}
}

// RequestDefaults gives the defaults that Paddock itself fills in when a request creates this
// block, whether or not the block sets those fields. All other defaults are Rancher's.
func (d *Driver) RequestDefaults(values Values) Values {
	if d.requestDefaults == nil {
		return Values{}
	}
	defaults := d.requestDefaults(values)
	maps.DeleteFunc(defaults, func(name string, _ Value) bool { return d.Field(name).Unsupported })
	return defaults
}

func always(name, text string) func(Values) Values {
	return func(Values) Values { return Values{name: Text(text)} }
}

// Effective gives what the driver works with: values over Rancher's defaults. An empty value
// gives the driver no argument, so it too falls back to the default.
func (d *Driver) Effective(values Values) Values {
	effective := make(Values, len(d.Fields))
	maps.Copy(effective, values)
	for i := range d.Fields {
		f := &d.Fields[i]
		if v := f.effective(values[f.Name]); v.IsSet() {
			effective[f.Name] = v
		}
	}
	return effective
}

func (d *Driver) effective(name string, values Values) Value {
	return d.Field(name).effective(values[name])
}

func (f *Field) effective(v Value) Value {
	switch {
	case !v.IsEmpty(), !f.Default.IsSet(), f.Unsupported:
		return v
	case v.IsSet() && f.Credential:
		return v // an explicit "" lets the cloud credential's value through
	default:
		return f.Default
	}
}

// Mask gives a copy of values that is safe to show. Since nothing says that a field unknown
// to the driver is harmless, such a field is masked too.
func (d *Driver) Mask(values Values, showUserData bool) Values {
	masked := make(Values, len(values))
	for name, v := range values {
		if f := d.Field(name); showUserData && f != nil && !f.Secret {
			masked[name] = v
		} else {
			masked[name] = d.MaskValue(name, v)
		}
	}
	return masked
}

// MaskValue masks one value as Mask does, user data included.
func (d *Driver) MaskValue(name string, v Value) Value {
	switch f := d.Field(name); {
	case v.IsEmpty(), f != nil && !f.Sensitive():
		return v
	case f != nil && f.Type == TypeList: // it stays a list for clients that have types
		return List(Masked)
	default:
		return Text(Masked)
	}
}

// IsMasked reports whether v is what MaskValue gives in place of a value.
func IsMasked(v Value) bool { return v.String() == Masked }
