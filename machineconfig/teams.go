package machineconfig

import (
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
)

// A config belongs to the team in its own label, and its machines to the team in their cluster's.
// Where those differ, a team reads and labels its config, and all else takes a role over the cluster too.

const teamPath Path = inLabels + wire.TeamLabel

// Team gives the team that the labels name, if any.
func (s Spec) Team() string { return s[teamPath].String() }

// TeamTerm is the term of the configs and the pools that belong to a team.
func TeamTerm(team string) Term { return TermOf("label", wire.TeamLabel, team) }

// PresetReach gives the namespaces in which the caller holds the role over a preset with these values.
// One that sets a team is that team's, and any other is for every team.
func (s Spec) PresetReach(caller core.Caller, role wire.Role) core.Scope {
	return caller.Scope(role).ReachOf(func(team string) bool { return s.Team() == "" || s.Team() == team })
}

// Place is where the config itself belongs.
func (c *Config) Place() core.Place {
	return core.Place{Namespace: c.ID.Namespace, Team: c.Spec.Team()}
}

func (p Pool) placeIn(namespace string) core.Place { return core.PlaceOf(namespace, p.ClusterLabels) }

// places gives the config's own, and those of the clusters whose machines it makes.
func (c *Config) places() []core.Place {
	places := []core.Place{c.Place()}
	for _, pool := range c.rolled() {
		places = append(places, pool.placeIn(c.ID.Namespace))
	}
	return places
}

// shared reports whether a team's config is named by a cluster outside that team.
func (c *Config) shared() bool {
	own := c.Place()
	return own.Team != "" && slices.ContainsFunc(c.Observed.Pools, func(pool Pool) bool { return pool.placeIn(own.Namespace) != own })
}

// enforcedOn reports whether the operator who chose enforce could consent to replacing the pools' machines.
func (c *Config) enforcedOn(pools []Pool) bool {
	rolled := c.Rolled(pools)
	return len(c.EnforcedFor) == 0 || len(poolsIn(core.ScopeOf(c.EnforcedFor...), c.ID.Namespace, rolled)) == len(rolled)
}

func poolsIn(scope core.Scope, namespace string, pools []Pool) []Pool {
	return slices.DeleteFunc(slices.Clone(pools), func(pool Pool) bool { return !scope.Covers(pool.placeIn(namespace)) })
}

const outsideCluster = "a cluster outside the team"

// describePoolsIn is DescribePools that names only those in the scope.
func describePoolsIn(scope core.Scope, namespace string, pools []Pool) string {
	known := poolsIn(scope, namespace, pools)
	if len(known) == len(pools) {
		return DescribePools(pools)
	}
	return strings.TrimPrefix(DescribePools(known)+" and "+outsideCluster, " and ")
}

// SeenFrom gives the config without the names of the clusters that a scope does not cover. It is only to be shown.
func (c *Config) SeenFrom(scope core.Scope) *Config {
	if scope.Has(c.ID.Namespace) {
		return c
	}
	seen := *c
	observed := &seen.Observed
	observed.Pools = poolsIn(scope, c.ID.Namespace, c.Observed.Pools)
	if !slices.ContainsFunc(observed.Pools, func(pool Pool) bool { return pool.Cluster == observed.Owner.Name }) {
		observed.Owner = ClusterRef{}
	}
	if len(observed.Pools) == len(c.Observed.Pools) {
		return &seen
	}
	users := describePoolsIn(scope, c.ID.Namespace, c.Observed.Pools)
	if obstacle := observed.Obstacle; obstacle != nil && (obstacle.State == wire.StateHeld || obstacle.Reason == wire.ReasonInUse) {
		observed.Obstacle = &Obstacle{obstacle.State, obstacle.Reason, "It is used by " + users + ". Ask an operator of " + c.ID.Namespace + "."}
	}
	seen.Conditions = slices.Clone(c.Conditions)
	for i := range seen.Conditions {
		switch condition, was := &seen.Conditions[i], c.Observed.Obstacle; {
		case condition.Type == conditionInUse:
			condition.Message = "Used by " + users + "."
		case was != nil && condition.Message == was.Message:
			condition.Message = observed.Obstacle.Message
		}
	}
	return &seen
}

func (c *Config) seenBy(caller core.Caller) *Config {
	if caller.Can(wire.RoleViewer, c.ID.Namespace) {
		return c
	}
	return c.SeenFrom(caller.Scope(wire.RoleViewer))
}

func (c *Config) visibleTo(caller core.Caller) bool { return caller.CanAt(wire.RoleViewer, c.Place()) }

func (o *Object) visibleTo(caller core.Caller) bool {
	return caller.CanOver(wire.RoleViewer, o.Namespace, o.Labels)
}

// ofOtherTeam reports whether a revision is from the config's time in a team that the caller cannot see.
// To that caller, its history begins after it.
func (r *Revision) ofOtherTeam(caller core.Caller, namespace string) bool {
	return r.Spec.Team() != "" && !caller.CanAt(wire.RoleViewer, core.Place{Namespace: namespace, Team: r.Spec.Team()})
}

// requireOverMachines refuses a caller who lacks the role over the config, or over a cluster whose machines it makes.
func (w *writing) requireOverMachines(role wire.Role, config *Config, what string) error {
	if err := w.caller.RequireAt(role, config.Place(), what); err != nil {
		return err
	}
	if slices.ContainsFunc(config.places(), func(place core.Place) bool { return !w.caller.CanAt(role, place) }) {
		return core.Errorf(wire.CodeForbidden, "%s takes the %s role over the cluster too, and %s is used by %s. Ask someone with that role in all of %s.",
			what, role, config.ID, outsideCluster, config.ID.Namespace)
	}
	return nil
}

// loadForMachines is loadForEdit for a write that bears on the config's machines.
func (w *writing) loadForMachines(id wire.ID) (*Config, error) {
	config, err := w.loadForEdit(id)
	if err != nil {
		return nil, err
	}
	return config, w.requireOverMachines(wire.RoleEditor, config, "Writing")
}

// mayRevise refuses a revision that reaches beyond the caller's teams. The config as it was has been checked before.
func (w *writing) mayRevise(next *Config, changed []Path) error {
	if w.approved != nil {
		return nil
	}
	if err := w.caller.RequireAt(wire.RoleEditor, next.Place(), "Changing the label team"); err != nil {
		return err
	}
	// A change shows its pools, whatever it writes.
	if w.staging != nil || slices.ContainsFunc(changed, func(path Path) bool { return path.isField() || path.isSetting() }) {
		return w.requireOverMachines(wire.RoleEditor, next, "Writing")
	}
	return nil
}

// assignTeam gives a new config the team of a caller who may write only for teams.
func (w *writing) assignTeam(d *draft, namespace string) error {
	teams := w.caller.Scope(wire.RoleEditor).TeamsIn(namespace)
	switch team := d.spec.Team(); {
	case w.caller.Can(wire.RoleEditor, namespace), len(teams) == 0, d.driver == nil, d.req.unread[teamPath]:
	case team != "":
		return w.caller.RequireAt(wire.RoleEditor, core.Place{Namespace: namespace, Team: team}, "Creating a config with this label team")
	case len(teams) == 1:
		d.spec[teamPath] = drivers.Text(teams[0])
	default:
		d.faults = append(d.faults, d.about(teamPath, wire.CodeRequired, "%s is required, since you write for several teams. Set it to one of %s.", teamPath, strings.Join(teams, ", ")))
	}
	return nil
}

// keepTeam leaves a config in its team where values that say nothing of teams come from a caller who could not
// take it out. So a file without the label can be applied again.
func (w *writing) keepTeam(old *Config, spec Spec) {
	if !spec[teamPath].IsSet() && !w.caller.Can(wire.RoleEditor, old.ID.Namespace) {
		spec.set(teamPath, old.Spec[teamPath])
	}
}
