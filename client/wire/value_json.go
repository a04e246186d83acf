package wire

import (
	"encoding/json"
	"fmt"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MarshalJSONTo writes an unset value as null.
func (v Value) MarshalJSONTo(encoder *jsontext.Encoder) error {
	switch v.Type() {
	case TypeString:
		return encoder.WriteToken(jsontext.String(v.text))
	case TypeBoolean:
		return encoder.WriteToken(jsontext.Bool(v.Bool()))
	default:
		return jsonv2.MarshalEncode(encoder, v.Native())
	}
}

// UnmarshalJSONFrom reads what MarshalJSONTo wrote. It takes no numbers.
func (v *Value) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() == '[' {
		*v = Strings()
		return jsonv2.UnmarshalDecode(decoder, v.list)
	}
	token, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	switch token.Kind() {
	case 'n':
		*v = Value{}
	case 't', 'f':
		*v = Flag(token.Bool())
	case '"':
		*v = Text(token.String())
	default:
		return fmt.Errorf("a field value cannot be a JSON %s", token.Kind())
	}
	return nil
}

// MarshalJSON is MarshalJSONTo for encoding/json.
func (v Value) MarshalJSON() ([]byte, error) { return json.Marshal(v.Native()) }

// UnmarshalJSON is UnmarshalJSONFrom for encoding/json.
func (v *Value) UnmarshalJSON(data []byte) error {
	return jsonv2.Unmarshal(data, v, jsontext.AllowInvalidUTF8(true))
}
