package registry

import (
	"context"
	"slices"
	"strconv"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// Mention is a fleet namespace, with its place in a body.
type Mention struct{ Pointer, Namespace string }

// Listed gives the mentions of the member fleetNamespaces.
func Listed(namespaces []string) []Mention {
	mentions := make([]Mention, len(namespaces))
	for i, namespace := range namespaces {
		mentions[i] = Mention{core.Pointer("fleetNamespaces", strconv.Itoa(i)), namespace}
	}
	return mentions
}

// Lacking words, by namespace, the fault of each that Rancher is known to lack. It gives none
// while Rancher is away.
type Lacking func(ctx context.Context, namespaces []string) (map[string]string, error)

// Faults judges only the namespaces that next adds, so that what names a workspace which has
// since gone can still be changed. Names that could be no namespace are left to other checks.
func (lacking Lacking) Faults(ctx context.Context, next, old []Mention) (faults []wire.Fault, _ error) {
	had := map[string]bool{}
	for _, mention := range old {
		had[mention.Namespace] = true
	}
	var added []string
	for _, mention := range next {
		if core.ValidNamespace(mention.Namespace) && !had[mention.Namespace] {
			added = append(added, mention.Namespace)
		}
	}
	if len(added) == 0 {
		return nil, nil
	}
	slices.Sort(added)
	details, err := lacking(ctx, slices.Compact(added))
	for _, mention := range next {
		if detail, lacked := details[mention.Namespace]; lacked {
			faults = append(faults, wire.Fault{Pointer: mention.Pointer, Code: wire.CodeUnknownNamespace, Detail: detail})
		}
	}
	return faults, err
}
