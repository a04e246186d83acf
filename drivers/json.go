package drivers

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	"github.com/paddock/paddock/client/wire"
)

// decodeJSON reads text as the drivers do, with encoding/json. The example shows the shape
// that is wanted. The decoder's errors quote their input, so none is passed on.
func decodeJSON[Document any](s subject, text, example string) (document Document, ok bool) {
	err := json.Unmarshal([]byte(text), &document)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		s.fault(wire.CodeInvalidValue, "is not valid JSON at line %d: write it like %s", lineAt(text, syntax.Offset), example)
		return document, false
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		where := ""
		if mismatch.Field != "" && reflect.TypeFor[Document]().Kind() == reflect.Struct {
			where = " for " + s.quote(mismatch.Field)
		}
		s.fault(wire.CodeInvalidValue, "needs %s%s at line %d: write it like %s", jsonShape(mismatch.Type), where, lineAt(text, mismatch.Offset), example)
		return document, false
	}
	strict := json.NewDecoder(strings.NewReader(text))
	strict.DisallowUnknownFields()
	if unknown := strict.Decode(new(Document)); unknown != nil {
		key := strings.Trim(strings.TrimPrefix(unknown.Error(), "json: unknown field "), `"`)
		s.warn(wire.CodeNoEffect, "has a key that the driver ignores, %s: check its spelling against %s", s.quote(key), example)
	}
	return document, err == nil
}

// jsonDocument is the check of a field that need only have the right shape.
func jsonDocument[Document any](example string) fieldCheck {
	return func(s subject, value string) { decodeJSON[Document](s, value, example) }
}

func lineAt(text string, offset int64) int {
	return 1 + strings.Count(text[:min(max(int(offset)-1, 0), len(text))], "\n")
}

func jsonShape(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string in quotes"
	case reflect.Bool:
		return "true or false without quotes"
	case reflect.Slice:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Uint:
		return "a whole number of 0 or more without quotes"
	default:
		return "a whole number without quotes"
	}
}

// orBase64 lets a check see through base64, for fields whose driver tries that first.
func orBase64(check fieldCheck) fieldCheck {
	return func(s subject, value string) {
		if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
			value = string(decoded)
		}
		if value != "" {
			check(s, value)
		}
	}
}
