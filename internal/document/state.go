package document

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

const (
	terraformType = "rancher2_machine_config_v2"
	pulumiType    = "rancher2:index/machineConfigV2:MachineConfigV2"
)

// Identity names a machine config that Terraform or Pulumi manages.
type Identity struct {
	Namespace, Kind, Name string
	// Address is the resource's address in Terraform, or its URN in Pulumi.
	Address string
}

// stateFile is the union of the formats, cut down to what identifies a resource.
type stateFile struct {
	// Terraform's and OpenTofu's own file.
	Version       int
	Resources     []terraformResource
	Lineage       string
	EncryptedData *skipValue `json:"encrypted_data"`

	// terraform show -json.
	FormatVersion string     `json:"format_version"`
	PlannedValues *skipValue `json:"planned_values"`
	Values        struct {
		RootModule shownModule `json:"root_module"`
	}

	// pulumi stack export.
	Deployment *struct{ Resources []pulumiResource }
}

type terraformResource struct {
	Module, Mode, Type, Name string
	Instances                []struct {
		IndexKey   json.RawMessage `json:"index_key"`
		Deposed    string
		Attributes attributes
	}
}

type shownModule struct {
	Resources []struct {
		Address, Mode, Type string
		DeposedKey          string `json:"deposed_key"`
		Values              attributes
	}
	ChildModules []shownModule `json:"child_modules"`
}

type pulumiResource struct {
	URN, Type, ID string
	// Delete marks one that was replaced, and External one that the stack only reads.
	Delete, External bool
	Outputs          attributes
}

type attributes struct {
	ID              attribute `json:"id"`
	Name            attribute `json:"name"`
	Kind            attribute `json:"kind"`
	Namespace       attribute `json:"fleet_namespace"`
	PulumiNamespace attribute `json:"fleetNamespace"`
}

// attribute is empty for anything but a string: other resources use these names for other things.
type attribute string

func (a *attribute) UnmarshalJSON(data []byte) error {
	// With --show-secrets, Pulumi wraps a secret's JSON in an object.
	var secret struct{ Plaintext string }
	if data[0] == '{' && json.Unmarshal(data, &secret) == nil {
		data = []byte(secret.Plaintext)
	}
	var text string
	if json.Unmarshal(data, &text) == nil {
		*a = attribute(text)
	}
	return nil
}

func (a attributes) identity(address string) Identity {
	namespace, name, found := strings.Cut(string(a.ID), "/")
	if !found {
		namespace = ""
	}
	return Identity{
		Namespace: cmp.Or(string(a.Namespace), string(a.PulumiNamespace), namespace),
		Kind:      string(a.Kind),
		Name:      cmp.Or(string(a.Name), name),
		Address:   address,
	}
}

// ReadState finds the machine configs in a Terraform or OpenTofu state file, in the output of
// terraform show -json, or in that of pulumi stack export. It leaves out data sources and
// instances that only wait to be destroyed. The package's limits do not bind it.
func ReadState(data []byte) ([]Identity, error) {
	const advice = "give a Terraform state file, or the output of terraform show -json or pulumi stack export"
	text, err := decodeJSON(data)
	if err != nil {
		err.Detail += ". To read state, " + advice
		return nil, err
	}
	var state stateFile
	var found []Identity
	switch err := json.Unmarshal(text, &state); {
	case err != nil:
		if misfit, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && misfit.Field != "" {
			return nil, &Error{Line: lineAt(text, int(misfit.Offset)), Detail: fmt.Sprintf(
				"this is not state as those tools write it, since %s has another type: %s", strings.ToLower(misfit.Field), advice)}
		}
		return nil, &Error{Detail: "this is not state: " + advice}
	case state.EncryptedData != nil:
		return nil, &Error{Detail: "the state is encrypted: give the output of tofu show -json"}
	case state.PlannedValues != nil:
		return nil, &Error{Detail: "this is a plan, not state: run terraform show -json without a plan file"}
	case state.Deployment != nil:
		found = pulumiIdentities(state.Deployment.Resources)
	case state.FormatVersion != "":
		found = state.Values.RootModule.identities()
	case state.Version == 4:
		found = terraformIdentities(state.Resources)
	case state.Lineage != "":
		return nil, &Error{Detail: "this state file is not of version 4: give the output of terraform show -json"}
	default:
		return nil, &Error{Detail: "this is not state: " + advice}
	}
	var faults []error
	for _, id := range found {
		if id.Namespace == "" || id.Kind == "" || id.Name == "" {
			faults = append(faults, &Error{Detail: fmt.Sprintf("%q has no readable namespace, kind or name: "+
				"refresh the state, and export a Pulumi stack with --show-secrets", id.Address)})
		}
	}
	if len(faults) > 0 {
		return nil, join(faults)
	}
	return found, nil
}

func terraformIdentities(resources []terraformResource) (found []Identity) {
	for _, resource := range resources {
		if resource.Type != terraformType || resource.Mode != "managed" {
			continue
		}
		address := strings.TrimPrefix(resource.Module+"."+resource.Type+"."+resource.Name, ".")
		for _, instance := range resource.Instances {
			if instance.Deposed == "" {
				found = append(found, instance.Attributes.identity(address+instanceKey(instance.IndexKey)))
			}
		}
	}
	return found
}

// instanceKey spells the key of count or for_each as an address does.
func instanceKey(key json.RawMessage) string {
	if len(key) == 0 || string(key) == "null" {
		return ""
	}
	var text string
	if json.Unmarshal(key, &text) != nil {
		return "[" + string(key) + "]"
	}
	return strings.NewReplacer("${", "$${", "%{", "%%{").Replace(fmt.Sprintf("[%q]", text))
}

func (m shownModule) identities() (found []Identity) {
	for _, resource := range m.Resources {
		if resource.Type == terraformType && resource.Mode == "managed" && resource.DeposedKey == "" {
			found = append(found, resource.Values.identity(resource.Address))
		}
	}
	for _, child := range m.ChildModules {
		found = append(found, child.identities()...)
	}
	return found
}

func pulumiIdentities(resources []pulumiResource) (found []Identity) {
	for _, resource := range resources {
		if resource.Type == pulumiType && !resource.Delete && !resource.External {
			resource.Outputs.ID = attribute(resource.ID)
			found = append(found, resource.Outputs.identity(resource.URN))
		}
	}
	return found
}
