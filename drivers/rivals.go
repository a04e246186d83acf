package drivers

import "slices"

// Rivals names the other fields that choose the same thing as the named one, such as flavorId
// for flavorName, in the order of the table. Rivalry is mutual, but does not chain: diskInfo is
// a rival of both imageName and diskSize, which are not rivals of each other.
func (d *Driver) Rivals(name string) []string {
	named := d.Field(name)
	if named == nil {
		return nil
	}
	var rivals []string
	for i := range d.Fields {
		if other := &d.Fields[i]; named.claims(other) || other.claims(named) {
			rivals = append(rivals, other.Name)
		}
	}
	return rivals
}

func (f *Field) claims(other *Field) bool {
	return f.ReplacedBy == other.Name || slices.Contains(f.rivals, other.Name)
}

// ImageOf names the image that a block's machines boot from, defaults included. It gives "" if
// the block names none, and Masked if Rancher calls the field a secret.
func (d *Driver) ImageOf(values Values) string {
	at := slices.IndexFunc(d.Fields, func(f Field) bool { return f.Image })
	if at < 0 {
		return ""
	}
	main := &d.Fields[at]
	for _, f := range []*Field{main, d.Field(d.otherImage)} {
		if f == nil {
			break
		}
		image := f.effective(values[f.Name]).String()
		switch {
		case image == "", !d.Applies(f, values):
		case f.Sensitive():
			return Masked
		case f == main && d.imageIn != nil:
			return d.imageIn(image)
		default:
			return image
		}
	}
	return ""
}
