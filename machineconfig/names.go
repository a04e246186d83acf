package machineconfig

import (
	"math/rand/v2"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

const (
	// Kubernetes draws the end of a name from letters that spell no word.
	suffixLength  = 5
	suffixLetters = "bcdfghjklmnpqrstvwxz2456789"
)

func generateName(base string) string {
	name := []byte(wire.NamePrefix(base + "-"))
	for range suffixLength {
		name = append(name, suffixLetters[rand.IntN(len(suffixLetters))])
	}
	return string(name)
}

// generateNameOf gives the generateName that stands for an object's own metadata.
func generateNameOf(metadataGenerateName, metadataName string) string {
	base := strings.TrimRight(strings.TrimPrefix(metadataGenerateName, wire.NameStart), "-.")
	if !validName(base) && metadataName != "" {
		return metadataName
	}
	return base
}

func validName(name string) bool { return len(validation.IsDNS1123Subdomain(name)) == 0 }

func validID(id wire.ID) bool { return core.ValidNamespace(id.Namespace) && validName(id.Name) }

// reservedKeys belong to Rancher, or would copy a secret or grant access.
var reservedKeys = map[string]bool{
	CreatorAnnotation:                                  true,
	NoCreatorAnnotation:                                true,
	"ownerBindingsCreated":                             true,
	"cluster.x-k8s.io/cluster-name":                    true,
	"kubectl.kubernetes.io/last-applied-configuration": true,
}

// Helm and Fleet take an object that carries their keys for their own, and may then delete it.
const (
	helmKeyPrefix  = "meta.helm.sh/"
	fleetKeyPrefix = "objectset.rio.cattle.io/"
)

// reserved reports whether a label or annotation key is not a caller's to set.
func reserved(key string) bool {
	return reservedKeys[key] || strings.HasPrefix(key, MarkPrefix) ||
		strings.HasPrefix(key, helmKeyPrefix) || strings.HasPrefix(key, fleetKeyPrefix)
}
