package memkube

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

type crdSpec struct {
	Group string `json:"group"`
	Scope string `json:"scope"`
	Names struct {
		Kind   string `json:"kind"`
		Plural string `json:"plural"`
	} `json:"names"`
	Versions []struct {
		Name   string `json:"name"`
		Schema struct {
			Shape shape `json:"openAPIV3Schema"`
		} `json:"schema"`
		Subresources struct {
			Status *struct{} `json:"status"`
		} `json:"subresources"`
	} `json:"versions"`
}

func readCRD(crd *object) (spec crdSpec, err error) {
	data, err := json.Marshal(crd.fields["spec"])
	if err == nil {
		err = json.Unmarshal(data, &spec)
	}
	if err == nil && (len(spec.Versions) != 1 || crd.meta.Name != spec.Names.Plural+"."+spec.Group) {
		err = errors.New("the simulator needs one version, and the name <plural>.<group>")
	}
	return spec, err
}

func (s crdSpec) resource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: s.Group, Version: s.Versions[0].Name, Resource: s.Names.Plural}
}

// followCRD serves, changes or removes the kind of a CRD that was just written, and so is valid.
func (e *Engine) followCRD(before, after *object) {
	objects := map[key]*object{}
	if before != nil {
		if after != nil && after.meta.Generation == before.meta.Generation {
			return
		}
		spec, _ := readCRD(before)
		old := e.kinds[spec.resource()]
		if objects = old.objects; after == nil {
			for _, o := range objects {
				e.commit(old, o, nil)
			}
		}
		e.retire(old)
	}
	if after != nil {
		spec, _ := readCRD(after)
		k := e.addKind(spec.resource(), spec.Names.Kind, spec.Scope == "Namespaced")
		k.shape, k.objects = spec.Versions[0].Schema.Shape, objects
		k.hasStatus = spec.Versions[0].Subresources.Status != nil
	}
}

// shape is an OpenAPI schema. Only an object's top level is pruned and given defaults.
type shape struct {
	Type       string           `json:"type"`
	Nullable   bool             `json:"nullable"`
	Default    any              `json:"default"`
	Items      *shape           `json:"items"`
	Properties map[string]shape `json:"properties"`
	Open       bool             `json:"x-kubernetes-preserve-unknown-fields"`
}

func (s shape) unknown(fields map[string]any) (names []string) {
	for name := range fields {
		if _, known := s.Properties[name]; !known && !s.Open {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// conform copies fields without unknown ones or forbidden nulls, and with defaults filled in.
func (s shape) conform(fields map[string]any) map[string]any {
	conformed := make(map[string]any, len(s.Properties))
	if s.Open {
		maps.Copy(conformed, fields)
	}
	for name, property := range s.Properties {
		if value, present := fields[name]; present && (value != nil || property.Nullable) {
			conformed[name] = value
		} else if property.Default != nil {
			conformed[name] = property.Default
		}
	}
	return conformed
}

func (s shape) check(path *field.Path, value any) (faults field.ErrorList) {
	if s.Type == "" || value == nil && s.Nullable {
		return nil
	}
	if got := typeOf(value); got != s.Type {
		return field.ErrorList{field.TypeInvalid(path, got, fmt.Sprintf("%s in body must be of type %s: %q", path, s.Type, got))}
	}
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			faults = append(faults, s.Properties[name].check(path.Child(name), value[name])...)
		}
	case []any:
		for i := 0; s.Items != nil && i < len(value); i++ {
			faults = append(faults, s.Items.check(path.Index(i), value[i])...)
		}
	}
	return faults
}

func typeOf(value any) string {
	switch value.(type) {
	case string:
		return "string"
	case bool:
		return "boolean"
	case int64:
		return "integer"
	case float64:
		return "number"
	case []any:
		return "array"
	case map[string]any, rawObject:
		return "object"
	default:
		return "null"
	}
}
