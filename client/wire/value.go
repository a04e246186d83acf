package wire

import (
	"slices"
	"strconv"
	"strings"
)

// Masked stands in for a secret or for user data wherever it may not be shown.
const Masked = "(secret)"

// Type is the shape of a field in Rancher, where numbers are strings too.
type Type string

// The three shapes that a machine config's fields take.
const (
	TypeString  Type = "string"
	TypeBoolean Type = "boolean"
	TypeList    Type = "list"
)

// Value is the content of one field. The zero Value is unset. Values never change once made.
// It is kept small, since every config is several maps of dozens of them.
type Value struct {
	_     [0]func() // == would compare lists by address
	shape shape
	text  string
	list  *[]string
}

type shape uint8

const (
	shapeUnset shape = iota
	shapeString
	shapeBoolean
	shapeList
)

var typeByShape = [...]Type{shapeString: TypeString, shapeBoolean: TypeBoolean, shapeList: TypeList}

// Values is a driver block, keyed by field name.
type Values map[string]Value

// Text makes a string value.
func Text(text string) Value { return Value{shape: shapeString, text: text} }

// Flag makes a boolean value.
func Flag(on bool) Value {
	if on {
		return Value{shape: shapeBoolean, text: "true"}
	}
	return Value{shape: shapeBoolean}
}

// Strings makes a list value.
func Strings(items ...string) Value {
	return Value{shape: shapeList, list: new(append([]string{}, items...))}
}

// Empty makes the value of a type that gives the driver no argument: "", false or [].
func Empty(t Type) Value {
	switch t {
	case TypeString:
		return Text("")
	case TypeBoolean:
		return Flag(false)
	case TypeList:
		return Strings()
	default:
		return Value{}
	}
}

// Type is empty for an unset value.
func (v Value) Type() Type { return typeByShape[v.shape] }

// IsSet is false only for the zero Value.
func (v Value) IsSet() bool { return v.shape != shapeUnset }

// IsEmpty reports whether the value is unset, "", false or [].
func (v Value) IsEmpty() bool { return v.text == "" && len(v.Items()) == 0 }

// Bool is true only for a true boolean.
func (v Value) Bool() bool { return v.shape == shapeBoolean && v.text != "" }

// Items gives a list's items, which the caller must not change.
func (v Value) Items() []string {
	if v.list == nil {
		return nil
	}
	return *v.list
}

// String gives a string as it is, and any other value as people read it.
func (v Value) String() string {
	switch v.Type() {
	case TypeBoolean:
		return strconv.FormatBool(v.Bool())
	case TypeList:
		return strings.Join(v.Items(), ", ")
	default:
		return v.text
	}
}

// Equal tells "" from unset.
func (v Value) Equal(other Value) bool {
	return v.shape == other.shape && v.text == other.text && slices.Equal(v.Items(), other.Items())
}

// Equivalent reports whether two stored values make the same machine. All empty values do.
func (v Value) Equivalent(other Value) bool {
	return v.Equal(other) || v.IsEmpty() && other.IsEmpty()
}

// Native gives nil, a string, a bool or a []string, for encoders and expressions.
func (v Value) Native() any {
	switch v.Type() {
	case TypeString:
		return v.text
	case TypeBoolean:
		return v.Bool()
	case TypeList:
		return v.Items()
	default:
		return nil
	}
}
