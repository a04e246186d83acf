package rancher

import (
	"bytes"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/fastjson"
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

func decodeObject(about call, raw *item) (*machineconfig.Object, error) {
	if err := raw.check(about); err != nil {
		return nil, err
	}
	meta := &raw.Metadata
	labels, annotations := meta.Labels, meta.Annotations
	serial, _ := strconv.ParseInt(annotations[machineconfig.SerialAnnotation], 10, 64) // a damaged mark counts as none
	object := &machineconfig.Object{
		Namespace:       about.namespace,
		Name:            meta.Name,
		GenerateName:    meta.GenerateName,
		UID:             meta.UID,
		ResourceVersion: meta.ResourceVersion,
		Generation:      meta.Generation,
		Terminating:     meta.DeletionTimestamp != nil,
		Fields:          decodeFields(about.driver, raw.Rest),
		Marks: machineconfig.Marks{
			Installation: labels[machineconfig.InstallationLabel],
			UID:          annotations[machineconfig.UIDAnnotation],
			Serial:       serial,
			Repair:       annotations[machineconfig.RepairAnnotation],
		},
	}
	object.Labels = without(labels, machineconfig.InstallationLabel)
	object.Annotations = without(without(annotations, objectCopies...), machineconfig.UIDAnnotation, machineconfig.SerialAnnotation, machineconfig.RepairAnnotation)
	for _, owner := range meta.Owners {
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

func decodeFields(driver *drivers.Driver, stored map[string]jsontext.Value) drivers.Values {
	fields := make(drivers.Values, len(stored))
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

// decodeValue is unset for a nested object, which no driver's flag can be. raw is valid JSON.
func decodeValue(raw jsontext.Value, field *drivers.Field) drivers.Value {
	switch raw.Kind() {
	case 'n':
		if field == nil {
			return drivers.Text("")
		}
		return drivers.Empty(field.Type)
	case '"':
		text, _ := jsontext.AppendUnquote(make([]byte, 0, 64), raw) // it replaces any bad UTF-8
		return drivers.Text(string(text))
	case 't', 'f':
		return drivers.Flag(raw.Kind() == 't')
	case '0':
		if number, err := strconv.ParseFloat(string(raw), 64); err == nil && bytes.ContainsAny(raw, ".eE") {
			return drivers.Text(strconv.FormatFloat(number, 'f', -1, 64))
		}
		return drivers.Text(string(raw))
	case '[':
		var list []jsontext.Value
		_ = fastjson.Unmarshal(raw, &list)
		items := make([]string, len(list))
		for i, item := range list {
			items[i] = decodeValue(item, nil).String()
		}
		return drivers.List(items...)
	default:
		return drivers.Value{}
	}
}
