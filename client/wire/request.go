package wire

import (
	"encoding/json"
	"errors"
)

// ConfigRequest is a whole config, for a create, a replace or an apply patch.
type ConfigRequest struct {
	// GenerateName names the config nc-<generateName>-<5 random characters>.
	GenerateName   string            `json:"generateName,omitempty"`
	FleetNamespace string            `json:"fleetNamespace,omitempty"`
	Labels         map[string]string `json:"labels,omitempty"`
	Annotations    map[string]string `json:"annotations,omitempty"`
	// Fields is the driver block, which JSON holds under the key Block, such as amazonec2Config.
	Block  string `json:"-"`
	Fields Values `json:"-"`

	Preset string `json:"preset,omitempty"`
	// DriftPolicy and Suspended stay as they are unless they are given.
	DriftPolicy DriftPolicy `json:"driftPolicy,omitempty"`
	Suspended   *bool       `json:"suspended,omitempty"`
}

// MarshalJSON puts the block under its driver's key.
func (r ConfigRequest) MarshalJSON() ([]byte, error) {
	type plain ConfigRequest
	return withBlock(plain(r), r.Block, r.Fields)
}

// Document gives the request as a body.
func (r ConfigRequest) Document() ([]byte, error) { return r.MarshalJSON() }

// ConfigPatch is a merge patch: it changes what it names. A nil label or annotation, and the zero
// Value in Fields, unset.
type ConfigPatch struct {
	Labels      map[string]*string `json:"labels,omitempty"`
	Annotations map[string]*string `json:"annotations,omitempty"`
	Block       string             `json:"-"`
	Fields      Values             `json:"-"`
	DriftPolicy DriftPolicy        `json:"driftPolicy,omitempty"`
	Suspended   *bool              `json:"suspended,omitempty"`
}

// MarshalJSON puts the block under its driver's key.
func (p ConfigPatch) MarshalJSON() ([]byte, error) {
	type plain ConfigPatch
	return withBlock(plain(p), p.Block, p.Fields)
}

// Document gives the patch as a body.
func (p ConfigPatch) Document() ([]byte, error) { return p.MarshalJSON() }

// Document gives the change as a body.
func (r ChangeRequest) Document() ([]byte, error) { return json.Marshal(r) }

func withBlock(rest any, block string, fields Values) ([]byte, error) {
	if block == "" && len(fields) > 0 {
		return nil, errors.New("the Fields have no Block: set it to the driver's, such as amazonec2Config")
	}
	data, err := json.Marshal(rest)
	if err != nil || block == "" {
		return data, err
	}
	var members map[string]any
	if err := json.Unmarshal(data, &members); err != nil {
		return nil, err
	}
	if members[block] = fields; fields == nil {
		members[block] = Values{} // null would stand for no block at all
	}
	return json.Marshal(members)
}
