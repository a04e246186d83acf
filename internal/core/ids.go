package core

import (
	"crypto/rand"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// NewID gives a random identifier that is valid in labels, names and URLs.
func NewID() string { return strings.ToLower(rand.Text()) }

// ValidNamespace reports whether Kubernetes would take the name for a namespace.
func ValidNamespace(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }
