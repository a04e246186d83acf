package access

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/machineconfig"
)

const maxGrants = 1000

// CheckGrants gives what is wrong with the member "grants" of a body.
func CheckGrants(grants []machineconfig.Grant) (faults []machineconfig.Fault) {
	if len(grants) == 0 || len(grants) > maxGrants {
		return []machineconfig.Fault{{
			Pointer: "/grants",
			Detail:  fmt.Sprintf(`grants must list 1 to %d grants, such as {"role": "editor", "fleetNamespace": "fleet-default"}.`, maxGrants),
		}}
	}
	for i, grant := range grants {
		refuse := func(member, detail string) {
			faults = append(faults, machineconfig.Fault{Pointer: machineconfig.Pointer("grants", strconv.Itoa(i), member), Detail: detail})
		}
		if !slices.Contains(machineconfig.Roles(), grant.Role) {
			refuse("role", "role must be viewer, editor, operator or admin.")
		}
		switch {
		case grant.FleetNamespace == machineconfig.AllNamespaces:
		case grant.Role == machineconfig.Admin:
			refuse("fleetNamespace", `The admin role holds everywhere. Write "*", or use operator for one fleet namespace.`)
		case !machineconfig.ValidNamespace(grant.FleetNamespace):
			refuse("fleetNamespace", `fleetNamespace must be a name such as fleet-default, or "*" for all.`)
		}
	}
	return faults
}

// DescribeGrants words grants for the audit log.
func DescribeGrants(grants []machineconfig.Grant) string {
	words := make([]string, len(grants))
	for i, grant := range grants {
		words[i] = string(grant.Role) + " in " + grant.FleetNamespace
	}
	return "Grants: " + strings.Join(words, ", ") + "."
}

func adminGrants() []machineconfig.Grant {
	return []machineconfig.Grant{{Role: machineconfig.Admin, FleetNamespace: machineconfig.AllNamespaces}}
}
