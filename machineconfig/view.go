package machineconfig

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/fastjson"
)

// View is a config as callers see it. It never holds a secret.
type View struct {
	ID               string            `json:"id" doc:"<fleetNamespace>/<name>"`
	Name             string            `json:"name"`
	GenerateName     string            `json:"generateName"`
	FleetNamespace   string            `json:"fleetNamespace"`
	Driver           string            `json:"driver"`
	Kind             string            `json:"kind"`
	MachineConfigRef ConfigRef         `json:"machineConfigRef"`
	Labels           map[string]string `json:"labels"`
	Annotations      map[string]string `json:"annotations"`
	// Fields is the driver block, which JSON holds under the key Block.
	Block  string         `json:"-"`
	Fields drivers.Values `json:"-"`

	Preset          string              `json:"preset,omitempty"`
	LockedFields    []string            `json:"lockedFields,omitempty"`
	DriftPolicy     DriftPolicy         `json:"driftPolicy" enum:"auto,report,enforce"`
	Suspended       bool                `json:"suspended"`
	Generation      int64               `json:"generation" doc:"Counts the revisions, and is the ETag."`
	ResourceVersion string              `json:"resourceVersion" doc:"Rancher's, as last seen."`
	CreatedAt       time.Time           `json:"createdAt"`
	UpdatedAt       time.Time           `json:"updatedAt"`
	ManagedFields   map[string][]string `json:"managedFields" doc:"The fields that each field manager has set."`
	Warnings        []Fault             `json:"warnings"`
	Status          Status              `json:"status"`
	Plan            *Plan               `json:"plan,omitempty" doc:"Only in the reply to a write."`
	// Replayed is as in Outcome.
	Replayed bool `json:"-"`
}

// ConfigRef is ready to be a machine pool's machineConfigRef.
type ConfigRef struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

// Status is how a config stands in Rancher.
type Status struct {
	State              State          `json:"state" enum:"Deleting,Suspended,Failed,Held,Pending,Drifted,Ready"`
	Message            string         `json:"message"`
	ObservedGeneration int64          `json:"observedGeneration" doc:"The last generation that was read back from Rancher."`
	Conditions         []Condition    `json:"conditions"`
	Effective          drivers.Values `json:"effective" doc:"What Rancher holds, with its defaults and without empty strings and lists."`
	UsedBy             []PoolUse      `json:"usedBy"`
	Drift              []Drift        `json:"drift"`
}

// Drift is one field that was changed in Rancher.
type Drift struct {
	Field   string        `json:"field"`
	Desired drivers.Value `json:"desired"`
	Actual  drivers.Value `json:"actual"`
}

// ConfigID gives the id that the Service's methods take.
func (v *View) ConfigID() ID { return ID{v.FleetNamespace, v.Name} }

// newView leaves Warnings empty. Every View that leaves the package is made here.
func newView(config *Config, driver *drivers.Driver, showUserData bool) *View {
	view := &View{
		ID: config.ID.String(), Name: config.ID.Name, GenerateName: config.GenerateName, FleetNamespace: config.ID.Namespace,
		Driver: driver.Name, Kind: driver.Kind, MachineConfigRef: ConfigRef{APIVersion, driver.Kind, config.ID.Name},
		Labels: config.Spec.Labels(), Annotations: config.Spec.Annotations(),
		Block: driver.Block, Fields: driver.Mask(config.Spec.Fields(), showUserData),
		Preset: config.presetName(), DriftPolicy: config.Spec.DriftPolicy(), Suspended: config.Spec.Suspended(),
		Generation: config.Generation, ResourceVersion: config.Observed.ResourceVersion,
		CreatedAt: config.CreatedAt, UpdatedAt: config.UpdatedAt, ManagedFields: managedFields(config.Managers),
		Warnings: []Fault{}, Status: newStatus(config, driver),
	}
	if config.Preset != nil {
		for _, path := range config.Preset.Locked {
			view.LockedFields = append(view.LockedFields, path.String())
		}
	}
	return view
}

func newStatus(config *Config, driver *drivers.Driver) Status {
	standing, observed := config.standing(), &config.Observed
	effective := observed.Seen()
	maps.DeleteFunc(effective, func(_ string, value drivers.Value) bool {
		return value.IsEmpty() && value.Type() != drivers.TypeBoolean
	})
	return Status{
		State: standing.State, Message: standing.Message, ObservedGeneration: observed.Generation,
		Conditions: config.Conditions, Effective: driver.Mask(effective, false), UsedBy: poolUses(observed.Pools),
		Drift: driftOf(config, driver),
	}
}

func driftOf(config *Config, driver *drivers.Driver) []Drift {
	drift := []Drift{}
	for _, name := range slices.Sorted(maps.Keys(config.Observed.Drift)) {
		drift = append(drift, Drift{
			name, driver.MaskValue(name, config.Observed.Baseline[name]), driver.MaskValue(name, config.Observed.Drift[name]),
		})
	}
	return drift
}

// DriftChanges gives the config's drift, masked, as changes from the baseline.
func (c *Config) DriftChanges(driver *drivers.Driver) []Change {
	var changes []Change
	for _, drift := range driftOf(c, driver) {
		changes = append(changes, Change{Field: drift.Field, From: drift.Desired, To: drift.Actual})
	}
	return changes
}

// readView gives a stored config with its warnings. A fault that it was adopted with is one too.
func readView(config *Config, driver *drivers.Driver, showUserData bool) *View {
	view := newView(config, driver, showUserData)
	view.Warnings = standingWarnings(config.Spec, driver)
	return view
}

func standingWarnings(spec Spec, driver *drivers.Driver) []Fault {
	report := inspect(driver, spec.Fields(), false)
	warnings := []Fault{}
	for _, finding := range slices.Concat(report.Faults, report.Warnings) {
		warnings = append(warnings, Fault{Pointer: Pointer(driver.Block, finding.Field), Detail: finding.Detail})
	}
	return warnings
}

type plainView View

// MarshalJSONTo puts the block under its driver's key.
func (v *View) MarshalJSONTo(encoder *jsontext.Encoder) error {
	return jsonv2.MarshalEncode(encoder, struct {
		*plainView
		Keyed map[string]drivers.Values `json:",embed"` //nolint:staticcheck // an option of encoding/json/v2
	}{(*plainView)(v), map[string]drivers.Values{v.Block: v.Fields}})
}

// MarshalJSON is MarshalJSONTo for encoding/json.
func (v View) MarshalJSON() ([]byte, error) {
	var encoded bytes.Buffer
	err := fastjson.Write(&encoded, &v)
	return encoded.Bytes(), err
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (v *View) UnmarshalJSON(data []byte) error {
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
	return json.Unmarshal(data, (*plainView)(v))
}
