package wire

import (
	"encoding/json"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

type plainConfig MachineConfig

// MarshalJSONTo puts the block under its driver's key.
func (v *MachineConfig) MarshalJSONTo(encoder *jsontext.Encoder) error {
	return jsonv2.MarshalEncode(encoder, struct {
		*plainConfig
		Keyed map[string]Values `json:",embed"` //nolint:staticcheck // an option of encoding/json/v2
	}{(*plainConfig)(v), map[string]Values{v.Block: v.Fields}})
}

// MarshalJSON is MarshalJSONTo for encoding/json.
func (v MachineConfig) MarshalJSON() ([]byte, error) {
	return jsonv2.Marshal(&v, jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false))
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (v *MachineConfig) UnmarshalJSON(data []byte) error {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(data, &members); err != nil {
		return err
	}
	for key, block := range members {
		if strings.HasSuffix(key, "Config") {
			v.Block = key
			if err := json.Unmarshal(block, &v.Fields); err != nil {
				return err
			}
		}
	}
	return json.Unmarshal(data, (*plainConfig)(v))
}
