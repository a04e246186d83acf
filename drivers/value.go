package drivers

import (
	"slices"
	"strconv"
	"strings"
)

// Type is the shape of a field in Rancher, where numbers are strings too.
type Type string

// The three shapes that a machine config's fields take.
const (
	TypeString  Type = "string"
	TypeBoolean Type = "boolean"
	TypeList    Type = "list"
)

// Value is the content of one field. The zero Value is unset. Values never change once made.
type Value struct {
	typ   Type
	text  string
	items []string
}

// Values is a driver block, keyed by Field.Name.
type Values map[string]Value

// Text makes a string value.
func Text(text string) Value { return Value{typ: TypeString, text: text} }

// Flag makes a boolean value.
func Flag(on bool) Value {
	if on {
		return Value{typ: TypeBoolean, text: "true"}
	}
	return Value{typ: TypeBoolean}
}

// List makes a list value.
func List(items ...string) Value {
	return Value{typ: TypeList, items: append([]string{}, items...)}
}

// Empty makes the value of a type that gives the driver no argument: "", false or [].
func Empty(t Type) Value {
	if t == TypeList {
		return List()
	}
	return Value{typ: t}
}

// Type is empty for an unset value.
func (v Value) Type() Type { return v.typ }

// IsSet is false only for the zero Value.
func (v Value) IsSet() bool { return v.typ != "" }

// IsEmpty reports whether the value is unset, "", false or [].
func (v Value) IsEmpty() bool { return v.text == "" && len(v.items) == 0 }

// Bool is true only for a true boolean.
func (v Value) Bool() bool { return v.typ == TypeBoolean && v.text != "" }

// Items gives a list's items, which the caller must not change.
func (v Value) Items() []string { return v.items }

// String gives a string as it is, and any other value as people read it.
func (v Value) String() string {
	switch v.typ {
	case TypeBoolean:
		return strconv.FormatBool(v.Bool())
	case TypeList:
		return strings.Join(v.items, ", ")
	default:
		return v.text
	}
}

// Equal tells "" from unset.
func (v Value) Equal(other Value) bool {
	return v.typ == other.typ && v.text == other.text && slices.Equal(v.items, other.items)
}

// Equivalent reports whether two stored values make the same machine. All empty values do.
func (v Value) Equivalent(other Value) bool {
	return v.Equal(other) || v.IsEmpty() && other.IsEmpty()
}

// Native gives nil, a string, a bool or a []string, for encoders and expressions.
func (v Value) Native() any {
	switch v.typ {
	case TypeString:
		return v.text
	case TypeBoolean:
		return v.Bool()
	case TypeList:
		return v.items
	default:
		return nil
	}
}
