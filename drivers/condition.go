package drivers

import (
	"slices"
	"strings"
)

// Condition is a test of another field's effective value. It is plain data, so that a page
// can evaluate it as Holds does.
type Condition struct {
	Field  string   `json:"field"`
	Test   Test     `json:"test"`
	Values []string `json:"values,omitempty"`
}

// Test is the kind of a Condition.
type Test string

// The tests. A value is empty if it is "", false or [].
const (
	TestSet    Test = "set"    // not empty
	TestUnset  Test = "unset"  // empty
	TestOneOf  Test = "oneOf"  // exactly one of Values
	TestNoneOf Test = "noneOf" // none of Values
)

func isSet(field string) Condition   { return Condition{Field: field, Test: TestSet} }
func isUnset(field string) Condition { return Condition{Field: field, Test: TestUnset} }

func is(field string, values ...string) Condition {
	return Condition{Field: field, Test: TestOneOf, Values: values}
}

func isNot(field string, values ...string) Condition {
	return Condition{Field: field, Test: TestNoneOf, Values: values}
}

// Holds tests the effective value of the condition's field.
func (c Condition) Holds(effective Value) bool {
	switch c.Test {
	case TestSet:
		return !effective.IsEmpty()
	case TestUnset:
		return effective.IsEmpty()
	case TestOneOf:
		return slices.Contains(c.Values, effective.String())
	default:
		return !slices.Contains(c.Values, effective.String())
	}
}

// String words the condition to follow "only when".
func (c Condition) String() string {
	switch c.Test {
	case TestSet:
		return c.Field + " is set"
	case TestUnset:
		return c.Field + " is not set"
	case TestOneOf:
		return c.Field + " is " + alternatives(c.Values)
	default:
		return c.Field + " is not " + alternatives(c.Values)
	}
}

// Applies reports whether the driver would use the field, given the rest of the block.
func (d *Driver) Applies(f *Field, values Values) bool {
	_, unmet := d.firstUnmet(f, values)
	return !unmet
}

func (d *Driver) firstUnmet(f *Field, values Values) (Condition, bool) {
	for _, condition := range f.AppliesWhen {
		if !condition.Holds(d.effective(condition.Field, values)) {
			return condition, true
		}
	}
	return Condition{}, false
}

// alternatives gives "a, b or c".
func alternatives(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " or " + words[last]
}
