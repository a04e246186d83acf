package drivers

import (
	"strings"

	"github.com/paddock/paddock/client/wire"
)

// Placeholder gives the part of text that a Go template, such as Helm's, prints for a missing
// value. It gives "" if there is none.
func Placeholder(text string) string {
	for _, placeholder := range []string{"<no value>", "<nil>"} {
		if strings.Contains(text, placeholder) {
			return placeholder
		}
	}
	return ""
}

// filledIn reports whether a value is worth checking further.
func (s subject) filledIn(value string) bool {
	const detail = "holds %s, which a template prints for a value that it lacks: give the template that value, or leave the field out"
	switch placeholder := Placeholder(value); {
	case placeholder == "":
	case s.UserData && strings.TrimSpace(value) != placeholder: // a script may mean it
		s.warn(wire.CodePlaceholder, detail, placeholder)
	default:
		s.fault(wire.CodePlaceholder, detail, placeholder)
		return false
	}
	return true
}
