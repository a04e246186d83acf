// Package bind reads a document into a Go value by its json tags, as forgivingly as a machine
// config is read, and with the same kind of message for what it refuses.
package bind

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

const maxFaults = 100

// Read gives the document as a T, made of structs, maps, slices, pointers, strings, booleans,
// integers and *document.Node. Null leaves a zero value. Top-level keys in ignored are passed over.
// A member with the tag minLength:"1" may be left out but not empty, as a variable that was not set leaves it.
// The error lists every fault and quotes no value.
func Read[T any](node *document.Node, ignored ...string) (T, error) {
	var value T
	var b binder
	for _, key := range ignored {
		if node.Get(key) != nil {
			node = node.Without(key)
		}
	}
	b.read(node, reflect.ValueOf(&value).Elem(), "", "The body")
	if len(b.faults) > 0 {
		return value, core.Refuse(wire.CodeInvalid, b.faults...)
	}
	return value, nil
}

type binder struct{ faults []wire.Fault }

func (b *binder) refuse(line int, pointer, format string, args ...any) {
	if len(b.faults) < maxFaults {
		b.faults = append(b.faults, wire.Fault{Line: line, Pointer: pointer, Detail: fmt.Sprintf(format, args...)})
	}
}

func (b *binder) read(node *document.Node, into reflect.Value, pointer, name string) {
	if node.IsNull() || len(b.faults) >= maxFaults {
		return
	}
	if into.Type() == reflect.TypeFor[*document.Node]() {
		into.Set(reflect.ValueOf(node))
		return
	}
	if want := b.readShape(node, into, pointer, name); want != "" {
		b.refuse(node.Line, pointer, "%s must be %s.", name, want)
	}
}

// readShape says what the node should have been, if it is something else.
func (b *binder) readShape(node *document.Node, into reflect.Value, pointer, name string) (want string) {
	text, isScalar := node.Scalar()
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return b.readShape(node, into.Elem(), pointer, name)
	case reflect.String:
		if !isScalar {
			return "a string"
		}
		into.SetString(text)
	case reflect.Bool:
		on, ok := node.Boolean()
		if !ok {
			return "true or false"
		}
		into.SetBool(on)
	case reflect.Int, reflect.Int64:
		number, err := strconv.ParseInt(text, 10, into.Type().Bits())
		if err != nil {
			return "a whole number"
		}
		into.SetInt(number)
	case reflect.Slice:
		if node.Kind != document.List {
			return "a list"
		}
		into.Set(reflect.MakeSlice(into.Type(), len(node.Items), len(node.Items)))
		for i, item := range node.Items {
			b.read(item, into.Index(i), pointer+"/"+strconv.Itoa(i), "Each item of "+name)
		}
	default:
		if node.Kind != document.Map {
			return "an object"
		}
		b.readMembers(node, into, pointer, name)
	}
	return ""
}

func (b *binder) readMembers(node *document.Node, into reflect.Value, pointer, name string) {
	if into.Kind() == reflect.Map {
		into.Set(reflect.MakeMap(into.Type()))
		for _, member := range node.Members {
			if value := reflect.New(into.Type().Elem()).Elem(); !member.Value.IsNull() {
				b.read(member.Value, value, pointer+core.Pointer(member.Key), "Each value of "+name)
				into.SetMapIndex(reflect.ValueOf(member.Key).Convert(into.Type().Key()), value)
			}
		}
		return
	}
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(into.Type()) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
			fields[key] = field
		}
	}
	for _, member := range node.Members {
		at := pointer + core.Pointer(member.Key)
		if field, known := fields[member.Key]; known && field.Tag.Get("minLength") == "1" && isBlank(member.Value) {
			b.refuse(member.Line, at, "%s is empty. Give it a value, or leave it out.", member.Key)
		} else if known {
			b.read(member.Value, into.FieldByIndex(field.Index), at, member.Key)
		} else if len(b.faults) < maxFaults {
			b.refuse(member.Line, at, "%.80q is not a field here. %s", member.Key, hint(member.Key, slices.Sorted(maps.Keys(fields))))
		}
	}
}

func isBlank(node *document.Node) bool {
	text, isScalar := node.Scalar()
	return node.IsNull() || isScalar && text == ""
}

func hint(key string, known []string) string {
	if nearest := drivers.Nearest(key, known); nearest != "" {
		return "Did you mean " + nearest + "?"
	}
	return "The fields are " + strings.Join(known, ", ") + "."
}
