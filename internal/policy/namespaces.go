package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// Namespaces lists where a policy or a preset applies. Empty, or with "*", it means everywhere.
type Namespaces []string

func (n Namespaces) scope() core.Scope {
	return core.Scope{All: len(n) == 0 || slices.Contains(n, wire.AllNamespaces), Namespaces: n}
}

func (n Namespaces) faults() []wire.Fault {
	var faults []wire.Fault
	for i, namespace := range n {
		if namespace != wire.AllNamespaces && !core.ValidNamespace(namespace) {
			faults = append(faults, invalidNamespace(fmt.Sprintf("/fleetNamespaces/%d", i), namespace))
		}
	}
	return faults
}

func invalidNamespace(pointer, name string) wire.Fault {
	return fault(pointer, wire.CodeInvalidValue, "%.80q cannot be a fleet namespace. Use up to 63 lower-case letters, digits and dashes.", name)
}

// knownIn leaves out the namespaces that a reader's scope lacks. ok is false if it has none of them.
func (n Namespaces) knownIn(scope core.Scope) (known Namespaces, ok bool) {
	known = slices.DeleteFunc(append(Namespaces{}, n...), func(namespace string) bool { return namespace != wire.AllNamespaces && !scope.Has(namespace) })
	return known, !scope.Empty() && (len(n) == 0 || len(known) > 0)
}

// within gives those of the namespaces that are in the scope too. ok is false if there are none.
func (n Namespaces) within(scope core.Scope) (both Namespaces, ok bool) {
	if scope.All {
		return n, true
	}
	both = slices.DeleteFunc(append(Namespaces{}, scope.Namespaces...), func(namespace string) bool { return !n.scope().Has(namespace) })
	return both, len(both) > 0
}

func (n Namespaces) describe() string {
	if n.scope().All {
		return "every namespace"
	}
	return strings.Join(n, ", ")
}

func fault(pointer string, code wire.Code, format string, args ...any) wire.Fault {
	return wire.Fault{Pointer: pointer, Code: code, Detail: fmt.Sprintf(format, args...)}
}
