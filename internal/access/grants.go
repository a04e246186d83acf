package access

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/registry"
)

const maxGrants = 1000

// CheckGrants gives what is wrong with the member "grants" of a body.
func CheckGrants(grants []wire.Grant) (faults []wire.Fault) {
	if len(grants) == 0 || len(grants) > maxGrants {
		code := wire.CodeRequired
		if len(grants) > 0 {
			code = wire.CodeTooLarge
		}
		return []wire.Fault{{
			Pointer: "/grants", Code: code,
			Detail: fmt.Sprintf(`grants must list 1 to %d grants, such as {"role": "editor", "fleetNamespace": "fleet-default"}.`, maxGrants),
		}}
	}
	for i, grant := range grants {
		refuse := func(member, detail string) {
			faults = append(faults, wire.Fault{Pointer: core.Pointer("grants", strconv.Itoa(i), member), Code: wire.CodeInvalidValue, Detail: detail})
		}
		if !slices.Contains(wire.Roles(), grant.Role) {
			refuse("role", "role must be viewer, editor, operator or admin.")
		}
		switch {
		case grant.FleetNamespace == wire.AllNamespaces:
		case grant.Role == wire.RoleAdmin:
			refuse("fleetNamespace", `The admin role holds everywhere. Write "*", or use operator for one fleet namespace.`)
		case !core.ValidNamespace(grant.FleetNamespace):
			refuse("fleetNamespace", `fleetNamespace must be a name such as fleet-default, or "*" for all.`)
		}
		switch {
		case grant.Team == "":
		case grant.Role == wire.RoleAdmin:
			refuse("team", "The admin role holds for every team. Remove team, or use operator for one team.")
		case len(validation.IsValidLabelValue(grant.Team)) > 0:
			refuse("team", "team must be a label's value such as ledger: up to 63 letters, digits, dashes, dots and underscores. Leave it out for all teams.")
		}
	}
	return faults
}

// GrantedNamespaces gives the namespaces in the member "grants" of a body.
func GrantedNamespaces(grants []wire.Grant) []registry.Mention {
	mentions := make([]registry.Mention, min(len(grants), maxGrants))
	for i := range mentions {
		mentions[i] = registry.Mention{Pointer: core.Pointer("grants", strconv.Itoa(i), "fleetNamespace"), Namespace: grants[i].FleetNamespace}
	}
	return mentions
}

// DescribeGrants words grants for the audit log.
func DescribeGrants(grants []wire.Grant) string {
	words := make([]string, len(grants))
	for i, grant := range grants {
		words[i] = grant.String()
	}
	return "Grants: " + strings.Join(words, ", ") + "."
}

func adminGrants() []wire.Grant {
	return []wire.Grant{{Role: wire.RoleAdmin, FleetNamespace: wire.AllNamespaces}}
}
