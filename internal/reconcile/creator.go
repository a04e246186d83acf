package reconcile

import (
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/paddock/paddock/machineconfig"
)

// Paddock's user has its rights already, so the Role and RoleBinding that Rancher would make for it
// with each object are only load and clutter. Paddock opts out of them.

var firstOptOut = version.MajorMinor(2, 10)

// TakesOptOut reports whether a Rancher knows that annotation. It is true of a version that is unknown or is a development build's.
func TakesOptOut(rancherVersion string) bool {
	parsed, err := version.ParseGeneric(rancherVersion)
	return err != nil || parsed.AtLeast(firstOptOut)
}

// optOutIgnored finds an object that an older webhook stamped all the same, as happens in the minutes
// after an upgrade. A newer one refuses every update of it that keeps both annotations, Rancher's own too.
func optOutIgnored(config *machineconfig.Config, object *machineconfig.Object) bool {
	_, stamped := object.Annotations[machineconfig.CreatorAnnotation]
	_, optedOut := object.Annotations[machineconfig.NoCreatorAnnotation]
	return stamped && optedOut && object.Marks.UID == config.UID
}
