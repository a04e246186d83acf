package rancher

import (
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/machineconfig"
)

var (
	// envelope holds the top-level keys that are never a driver's fields.
	envelope = []string{"apiVersion", "kind", "metadata", "status", "common"}
	// steveKeys are added by Rancher's UI API. A driver may have a field of the same name.
	steveKeys = []string{"id", "type", "links", "actions"}
	// objectCopies are annotations that hold the whole object, secrets included.
	objectCopies = []string{"kubectl.kubernetes.io/last-applied-configuration", "objectset.rio.cattle.io/applied"}
)

// checkItem makes sure that a reply is a stored object of the kind that was asked for.
func checkItem(about call, item *unstructured.Unstructured) error {
	if item.GetKind() != about.kind || item.GetName() == "" || item.GetUID() == "" || item.GetResourceVersion() == "" ||
		about.name != "" && item.GetName() != about.name {
		return notUnderstood()
	}
	return nil
}

func decodeObject(about call, item *unstructured.Unstructured) (*machineconfig.Object, error) {
	if err := checkItem(about, item); err != nil {
		return nil, err
	}
	labels, annotations := item.GetLabels(), item.GetAnnotations()
	serial, _ := strconv.ParseInt(annotations[machineconfig.SerialAnnotation], 10, 64) // a damaged mark counts as none
	object := &machineconfig.Object{
		Namespace:       about.namespace,
		Name:            item.GetName(),
		GenerateName:    item.GetGenerateName(),
		UID:             string(item.GetUID()),
		ResourceVersion: item.GetResourceVersion(),
		Generation:      item.GetGeneration(),
		Terminating:     item.GetDeletionTimestamp() != nil,
		Fields:          decodeFields(about.driver, item.Object),
		Marks: machineconfig.Marks{
			Installation: labels[machineconfig.InstallationLabel],
			UID:          annotations[machineconfig.UIDAnnotation],
			Serial:       serial,
		},
	}
	object.Labels = without(labels, machineconfig.InstallationLabel)
	object.Annotations = without(without(annotations, objectCopies...), machineconfig.UIDAnnotation, machineconfig.SerialAnnotation)
	for _, owner := range item.GetOwnerReferences() {
		object.Owners = append(object.Owners, machineconfig.Owner{
			APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name, UID: string(owner.UID),
			Controller: owner.Controller, BlockOwnerDeletion: owner.BlockOwnerDeletion,
		})
	}
	return object, nil
}

// without removes keys in place, and gives nil for an empty map to save its memory.
func without(entries map[string]string, keys ...string) map[string]string {
	maps.DeleteFunc(entries, func(key, _ string) bool { return slices.Contains(keys, key) })
	if len(entries) == 0 {
		return nil
	}
	return entries
}

func decodeFields(driver *drivers.Driver, stored map[string]any) drivers.Values {
	fields := drivers.Values{}
	for key, raw := range stored {
		name, field := paddockField(driver, key)
		if slices.Contains(envelope, key) || field == nil && slices.Contains(steveKeys, key) {
			continue
		}
		if _, taken := fields[name]; taken && field == nil {
			continue // a stray key must not shadow the field that Paddock calls by that name
		}
		if value := decodeValue(raw, field); value.IsSet() {
			fields[name] = value
		}
	}
	return fields
}

// paddockField gives Paddock's name for one of Rancher's. The field is nil if the driver lacks it.
func paddockField(driver *drivers.Driver, rancherName string) (string, *drivers.Field) {
	if field := driver.ByRancher(rancherName); field != nil {
		return field.Name, field
	}
	return rancherName, nil
}

// decodeValue is unset for a nested object, which no driver's flag can be.
func decodeValue(raw any, field *drivers.Field) drivers.Value {
	switch raw := raw.(type) {
	case nil:
		if field == nil {
			return drivers.Text("")
		}
		return drivers.Empty(field.Type)
	case string:
		return drivers.Text(raw)
	case bool:
		return drivers.Flag(raw)
	case int64:
		return drivers.Text(strconv.FormatInt(raw, 10))
	case float64:
		return drivers.Text(strconv.FormatFloat(raw, 'f', -1, 64))
	case []any:
		items := make([]string, len(raw))
		for i, item := range raw {
			items[i] = decodeValue(item, nil).String()
		}
		return drivers.List(items...)
	default:
		return drivers.Value{}
	}
}
