package provider

import (
	"maps"
	"math/big"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/paddock/paddock/client/wire"
)

// object is the attributes of a Terraform object. The schema comes from the drivers' tables, so no
// struct can stand for it. Reading an attribute that is null or unknown gives the zero value.
type object map[string]tftypes.Value

// as takes the schema's word for the type.
func as[T any](value tftypes.Value) (content T) {
	if value.IsKnown() && !value.IsNull() {
		_ = value.As(&content)
	}
	return content
}

func objectOf(value tftypes.Value) object { return maps.Clone(as[map[string]tftypes.Value](value)) }

func itemsOf(value tftypes.Value) []tftypes.Value { return as[[]tftypes.Value](value) }

// blankObject has each attribute null.
func blankObject(of tftypes.Object) object {
	blank := make(object, len(of.AttributeTypes))
	for name, kind := range of.AttributeTypes {
		blank[name] = tftypes.NewValue(kind, nil)
	}
	return blank
}

func (o object) value(of tftypes.Type) tftypes.Value {
	return tftypes.NewValue(of, map[string]tftypes.Value(maps.Clone(o)))
}

func (o object) text(name string) string { return as[string](o[name]) }

func (o object) flag(name string) bool { return as[bool](o[name]) }

func (o object) number(name string) int64 {
	content := as[big.Float](o[name])
	number, _ := content.Int64()
	return number
}

// texts leaves out the keys whose value is null.
func (o object) texts(name string) map[string]string {
	texts := map[string]string{}
	for key, value := range objectOf(o[name]) {
		if !value.IsNull() {
			texts[key] = as[string](value)
		}
	}
	return texts
}

// set takes what tftypes.NewValue does, or a map of strings.
func (o object) set(name string, content any) {
	if texts, ok := content.(map[string]string); ok {
		values := make(map[string]tftypes.Value, len(texts))
		for key, text := range texts {
			values[key] = tftypes.NewValue(tftypes.String, text)
		}
		content = values
	}
	o[name] = tftypes.NewValue(o[name].Type(), content)
}

func (o object) setUnknown(names ...string) {
	for _, name := range names {
		o.set(name, tftypes.UnknownValue)
	}
}

// field reads an attribute as a driver's field.
func (o object) field(name string) wire.Value {
	switch value := o[name]; {
	case value.IsNull() || !value.IsFullyKnown():
		return wire.Value{}
	case value.Type().Is(tftypes.String):
		return wire.Text(o.text(name))
	case value.Type().Is(tftypes.Bool):
		return wire.Flag(o.flag(name))
	default:
		var texts []string
		for _, item := range itemsOf(value) {
			texts = append(texts, as[string](item))
		}
		return wire.Strings(texts...)
	}
}

// setField writes null where the value is unset, or where a Rancher has given the field another type.
func (o object) setField(name string, value wire.Value) {
	content := value.Native()
	if value.Type() == wire.TypeList {
		items := make([]tftypes.Value, len(value.Items()))
		for i, item := range value.Items() {
			items[i] = tftypes.NewValue(tftypes.String, item)
		}
		content = items
	}
	if tftypes.ValidateValue(o[name].Type(), content) != nil {
		content = nil
	}
	o.set(name, content)
}
