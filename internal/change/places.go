package change

import (
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// teamIn gives the one team that the change touches in a namespace. It is empty if there are more, or none.
func (c *Change) teamIn(namespace string) string {
	if teams := core.ScopeOf(c.Places...).TeamsIn(namespace); len(teams) == 1 {
		return teams[0]
	}
	return ""
}

// may reports whether the caller holds the role at every place that the change touches.
func (c *Change) may(caller core.Caller, role wire.Role) bool {
	return c.require(caller, role, "") == nil
}

func (c *Change) require(caller core.Caller, role wire.Role, what string) error {
	places := slices.Clone(c.Places)
	for _, namespace := range c.Namespaces {
		if !slices.ContainsFunc(places, func(place core.Place) bool { return place.Namespace == namespace }) {
			places = append(places, core.Place{Namespace: namespace})
		}
	}
	for _, place := range places {
		if err := caller.RequireAt(role, place, what); err != nil {
			return err
		}
	}
	return nil
}
