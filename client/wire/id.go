package wire

import "strings"

// DefaultNamespace is where a config goes when its request names no fleet namespace.
const DefaultNamespace = "fleet-default"

// ID names a config. A name is unique in its namespace across drivers.
type ID struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (id ID) String() string { return id.Namespace + "/" + id.Name }

// APIVersion is the Kubernetes group and version of every machine config.
const APIVersion = "rke-machine-config.cattle.io/v1"

// ConfigRef is ready to be a machine pool's machineConfigRef.
type ConfigRef struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

// NameStart begins every name that is made from a generateName.
const NameStart = "nc-"

// NamePrefix gives the name that a generateName leads to, less its five random characters.
func NamePrefix(generateName string) string {
	const longest = 58 // Kubernetes cuts it there
	prefix := NameStart + strings.TrimSuffix(generateName, "-") + "-"
	return prefix[:min(len(prefix), longest)]
}
