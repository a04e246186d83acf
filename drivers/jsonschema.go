package drivers

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// integerPattern admits "" and all that parseInteger does.
const integerPattern = `^([+-]?[0-9][0-9a-fA-FoOxX_]*)?$`

// JSONSchema is the part of JSON Schema 2020-12 that describes a driver's block.
type JSONSchema struct {
	Schema               string                 `json:"$schema,omitempty"`
	Title                string                 `json:"title,omitempty"`
	Description          string                 `json:"description,omitempty"`
	Type                 string                 `json:"type,omitempty"`
	Default              Value                  `json:"default,omitzero"`
	Enum                 []Value                `json:"enum,omitempty"`
	Examples             []Value                `json:"examples,omitempty"`
	Pattern              string                 `json:"pattern,omitempty"`
	WriteOnly            bool                   `json:"writeOnly,omitempty"`
	Deprecated           bool                   `json:"deprecated,omitempty"`
	AnyOf                []*JSONSchema          `json:"anyOf,omitempty"`
	Items                *JSONSchema            `json:"items,omitempty"`
	Properties           map[string]*JSONSchema `json:"properties,omitempty"`
	Required             []string               `json:"required,omitempty"`
	AdditionalProperties *bool                  `json:"additionalProperties,omitempty"`
}

// JSONSchema describes the block in Pulumi's names and Rancher's types. It is looser than
// Check, which also knows the rules between fields. Each call gives a new schema.
func (d *Driver) JSONSchema() *JSONSchema {
	schema := &JSONSchema{
		Schema:               "https://json-schema.org/draft/2020-12/schema",
		Title:                d.Block,
		Description:          "The VM template of a machine pool on " + d.Title + ".",
		Type:                 "object",
		Properties:           make(map[string]*JSONSchema, len(d.Fields)),
		AdditionalProperties: new(false),
	}
	requestDefaults := d.RequestDefaults(nil)
	for i := range d.Fields {
		f := &d.Fields[i]
		property := f.jsonSchema()
		if v, ok := requestDefaults[f.Name]; ok && !f.Sensitive() {
			property.Default = v
		}
		schema.Properties[f.Name] = property
		if f.Required && !f.Unsupported {
			schema.Required = append(schema.Required, f.Name)
		}
	}
	return schema
}

func (f *Field) jsonSchema() *JSONSchema {
	schema := &JSONSchema{Title: f.Label, Description: f.Help(), Type: string(f.Type), WriteOnly: f.Secret, Deprecated: f.Deprecated}
	if f.Type == TypeList {
		schema.Type, schema.Items = "array", &JSONSchema{Type: "string"}
	}
	if f.Sensitive() { // it reads as Masked, which fits no pattern, and is no boolean
		if f.Type == TypeBoolean {
			schema.AnyOf = []*JSONSchema{{Type: schema.Type}, {Enum: texts(Masked)}}
			schema.Type = ""
		}
		return schema
	}
	if !f.Default.IsEmpty() || f.Type == TypeBoolean {
		schema.Default = f.Default
	}
	switch {
	case f.Rancher == "": // accepted only while it says nothing
		schema.Enum = []Value{Empty(f.Type)}
	case f.Open:
		schema.Examples = texts(f.Allowed...)
	case f.AnyCase:
		schema.Examples, schema.Pattern = texts(f.Allowed...), anyCasePattern(f.Allowed)
	case len(f.Allowed) > 0:
		schema.Enum = texts(slices.Concat(f.Allowed, []string{""})...)
	case f.Integer:
		schema.Pattern = integerPattern
	}
	return schema
}

// Help is the Description followed by what else a reader must know about the field.
func (f *Field) Help() string {
	sentences := []string{f.Description}
	if f.Unit != "" {
		sentences = append(sentences, "In "+f.Unit+".")
	}
	if len(f.AppliesWhen) > 0 {
		conditions := make([]string, len(f.AppliesWhen))
		for i, condition := range f.AppliesWhen {
			conditions[i] = condition.String()
		}
		sentences = append(sentences, "Applies only when "+strings.Join(conditions, " and ")+".")
	}
	if f.Deprecated {
		sentences = append(sentences, "Deprecated: use "+f.ReplacedBy+".")
	}
	if f.Credential {
		sentences = append(sentences, "The cloud credential can supply it.")
	}
	if f.Unsupported {
		sentences = append(sentences, "This Rancher does not have it.")
	}
	return strings.TrimSpace(strings.Join(sentences, " "))
}

func texts(words ...string) []Value {
	values := make([]Value, len(words))
	for i, word := range words {
		values[i] = Text(word)
	}
	return values
}

// anyCasePattern spells out each letter's cases, as patterns in JSON Schema take no flags.
func anyCasePattern(words []string) string {
	spelled := make([]string, len(words))
	for i, word := range words {
		for _, r := range word {
			if unicode.IsLetter(r) {
				spelled[i] += "[" + string(unicode.ToUpper(r)) + string(unicode.ToLower(r)) + "]"
			} else {
				spelled[i] += regexp.QuoteMeta(string(r))
			}
		}
	}
	return "^(" + strings.Join(spelled, "|") + ")?$"
}
