package machineconfig

import (
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

// Path names one thing that a caller can set: "fields.ami", "labels.team", "driftPolicy".
type Path string

// The sections that a Path may start with.
const (
	inFields      = "fields."
	inLabels      = "labels."
	inAnnotations = "annotations."
)

// Paddock's own settings, which Rancher never receives.
const (
	driftPolicyPath Path = "driftPolicy"
	suspendedPath   Path = "suspended"
)

// FieldPath gives the path of a driver field.
func FieldPath(name string) Path { return Path(inFields + name) }

// LabelPath gives the path of a label.
func LabelPath(key string) Path { return Path(inLabels + key) }

// Field gives the driver field that the path names, if it names one.
func (p Path) Field() (string, bool) { return strings.CutPrefix(string(p), inFields) }

// Label gives the label key that the path names, if it names one.
func (p Path) Label() (string, bool) { return strings.CutPrefix(string(p), inLabels) }

// Annotation gives the annotation key that the path names, if it names one.
func (p Path) Annotation() (string, bool) { return strings.CutPrefix(string(p), inAnnotations) }

// String gives the path as plans and messages show it: a driver field goes by its name alone.
func (p Path) String() string { return strings.TrimPrefix(string(p), inFields) }

func (p Path) isField() bool { return strings.HasPrefix(string(p), inFields) }

func (p Path) isSetting() bool { return p == driftPolicyPath || p == suspendedPath }

// Spec is all that callers have set. It is flat so that diffs, patches, field managers and locks
// each work one way for fields, labels, annotations and settings.
type Spec map[Path]drivers.Value

// Fields gives the driver block.
func (s Spec) Fields() drivers.Values {
	fields := make(drivers.Values, len(s))
	for path, value := range s {
		if name, ok := path.Field(); ok {
			fields[name] = value
		}
	}
	return fields
}

// Labels gives the labels that callers have set.
func (s Spec) Labels() map[string]string { return s.section(Path.Label) }

// Annotations gives the annotations that callers have set.
func (s Spec) Annotations() map[string]string { return s.section(Path.Annotation) }

func (s Spec) section(keyOf func(Path) (string, bool)) map[string]string {
	entries := map[string]string{}
	for path, value := range s {
		if key, ok := keyOf(path); ok {
			entries[key] = value.String()
		}
	}
	return entries
}

// DriftPolicy gives the policy in force.
func (s Spec) DriftPolicy() wire.DriftPolicy {
	if policy := s[driftPolicyPath]; policy.IsSet() {
		return wire.DriftPolicy(policy.String())
	}
	return wire.DriftAuto
}

// Suspended reports whether writes to Rancher are stopped.
func (s Spec) Suspended() bool { return s[suspendedPath].Bool() }

// set stores a value. A setting at its default is left out, so that saying it is no change.
func (s Spec) set(path Path, value drivers.Value) {
	if path.isSetting() && (value.IsEmpty() || value.String() == string(wire.DriftAuto)) {
		value = drivers.Value{}
	}
	Put(s, path, value)
}

// changedPaths lists, in order, where two specs differ.
func changedPaths(before, after Spec) []Path {
	var paths []Path
	for path, value := range after {
		if !value.Equal(before[path]) {
			paths = append(paths, path)
		}
	}
	for path := range before {
		if !after[path].IsSet() {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// mask gives a value as plans, events and filters may see it.
func mask(driver *drivers.Driver, path Path, value drivers.Value) drivers.Value {
	if name, ok := path.Field(); ok {
		return driver.MaskValue(name, value)
	}
	return value
}
