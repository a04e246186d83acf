package drivers

import (
	"github.com/paddock/paddock/client/wire"
)

// The tables are written in these words, which the API shares.
type (
	Type   = wire.Type
	Value  = wire.Value
	Values = wire.Values
)

// The three shapes that a machine config's fields take.
const (
	TypeString  = wire.TypeString
	TypeBoolean = wire.TypeBoolean
	TypeList    = wire.TypeList
)

// Masked stands in for a secret or for user data wherever it may not be shown.
const Masked = wire.Masked

// Text makes a string value.
func Text(text string) Value { return wire.Text(text) }

// Flag makes a boolean value.
func Flag(on bool) Value { return wire.Flag(on) }

// List makes a list value.
func List(items ...string) Value { return wire.Strings(items...) }

// Empty makes the value of a type that gives the driver no argument.
func Empty(t Type) Value { return wire.Empty(t) }
