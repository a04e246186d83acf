package rancher

import (
	"maps"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/machineconfig"
)

// Patch is a change to a machine config. What it leaves out stays as it is.
type Patch struct {
	// Fields sends an unset Value as null, for which Rancher fills in its default.
	Fields drivers.Values
	// Labels and Annotations remove a key whose value is nil.
	Labels, Annotations map[string]*string
	// Marks replaces the marks. A zero Marks removes them all.
	Marks *machineconfig.Marks
	// Owners, unless nil, is the whole new list.
	Owners []machineconfig.Owner
}

// metadata is the part of an object's metadata that Paddock writes.
type metadata struct {
	Namespace       string                  `json:"namespace,omitempty"`
	Name            string                  `json:"name,omitempty"`
	GenerateName    string                  `json:"generateName,omitempty"`
	UID             string                  `json:"uid,omitempty"`
	ResourceVersion string                  `json:"resourceVersion,omitempty"`
	Labels          map[string]*string      `json:"labels,omitempty"`
	Annotations     map[string]*string      `json:"annotations,omitempty"`
	Owners          []metav1.OwnerReference `json:"ownerReferences,omitzero"`
}

func encodeObject(driver *drivers.Driver, object *machineconfig.Object) map[string]any {
	content := Patch{
		Fields:      maps.Clone(object.Fields),
		Labels:      pointers(object.Labels),
		Annotations: pointers(object.Annotations),
		Owners:      object.Owners,
	}
	// In a create, a null would be stored and keep the default out.
	maps.DeleteFunc(content.Fields, func(_ string, value drivers.Value) bool { return !value.IsSet() })
	if object.Marks != (machineconfig.Marks{}) {
		content.Marks = &object.Marks
	}
	body := encode(driver, metadata{Namespace: object.Namespace, Name: object.Name, GenerateName: object.GenerateName}, content)
	body["apiVersion"], body["kind"] = wire.APIVersion, driver.Kind
	return body
}

func encode(driver *drivers.Driver, meta metadata, content Patch) map[string]any {
	meta.Labels, meta.Annotations = map[string]*string{}, map[string]*string{}
	maps.Copy(meta.Labels, content.Labels)
	maps.Copy(meta.Annotations, content.Annotations)
	if marks := content.Marks; marks != nil {
		var installation, uid, serial *string
		if *marks != (machineconfig.Marks{}) {
			installation, uid, serial = &marks.Installation, &marks.UID, new(strconv.FormatInt(marks.Serial, 10))
		}
		meta.Labels[machineconfig.InstallationLabel] = installation
		meta.Annotations[machineconfig.UIDAnnotation] = uid
		meta.Annotations[machineconfig.SerialAnnotation] = serial
		if marks.Repair != "" {
			meta.Annotations[machineconfig.RepairAnnotation] = &marks.Repair
		} else if meta.Name == "" { // a create has nothing to remove
			meta.Annotations[machineconfig.RepairAnnotation] = nil
		}
	}
	if content.Owners != nil {
		meta.Owners = make([]metav1.OwnerReference, len(content.Owners))
	}
	for i, owner := range content.Owners {
		meta.Owners[i] = metav1.OwnerReference{
			APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name, UID: types.UID(owner.UID),
			Controller: owner.Controller, BlockOwnerDeletion: owner.BlockOwnerDeletion,
		}
	}

	body := map[string]any{"metadata": meta}
	for name, value := range content.Fields {
		if field := driver.Field(name); field != nil {
			name = field.Rancher
		}
		if name != "" && !slices.Contains(envelope, name) {
			body[name] = value
		}
	}
	return body
}

func pointers(entries map[string]string) map[string]*string {
	result := make(map[string]*string, len(entries))
	for key, value := range entries {
		result[key] = &value
	}
	return result
}

// sensitiveValues includes the fields that the driver does not know, as any may be a password.
func sensitiveValues(driver *drivers.Driver, blocks ...drivers.Values) []string {
	var secrets []string
	for _, block := range blocks {
		for name, value := range block {
			if field := driver.Field(name); field != nil && !field.Sensitive() {
				continue
			}
			if value.Type() == drivers.TypeString {
				secrets = append(secrets, value.String())
			}
			secrets = append(secrets, value.Items()...)
		}
	}
	return secrets
}
