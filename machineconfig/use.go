package machineconfig

import (
	"maps"
	"slices"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

// ClusterRef names a provisioning cluster.
type ClusterRef struct {
	Name string `json:"name"`
	UID  string `json:"uid"`
}

const clusterAPIVersion = "provisioning.cattle.io/v1"

// OwnerCluster gives the first cluster that used the object, and is zero if none has.
func (o *Object) OwnerCluster() ClusterRef {
	for _, owner := range o.Owners {
		if owner.APIVersion == clusterAPIVersion && owner.Kind == "Cluster" {
			return ClusterRef{owner.Name, owner.UID}
		}
	}
	return ClusterRef{}
}

// AsOwner gives the reference by which Rancher keeps a config for one cluster. It does not block the
// cluster's deletion, since setting that takes a right to the cluster.
func (c ClusterRef) AsOwner() Owner {
	return Owner{APIVersion: clusterAPIVersion, Kind: "Cluster", Name: c.Name, UID: c.UID, Controller: new(true)}
}

// Rolled gives those of the pools whose machines a write replaces. Rancher cannot render a cluster that
// names another's config, so that one's pools are left out.
func (c *Config) Rolled(pools []Pool) []Pool {
	owner := c.Observed.Owner
	other := func(pool Pool) bool { return pool.Cluster != owner.Name }
	// A restored object keeps its owner only if that cluster still exists.
	ownerLives := !c.Observed.Missing || slices.ContainsFunc(pools, func(pool Pool) bool { return pool.ClusterUID == owner.UID })
	if owner.Name == "" || !ownerLives || !slices.ContainsFunc(pools, other) {
		return pools
	}
	return slices.DeleteFunc(slices.Clone(pools), other)
}

func (c *Config) rolled() []Pool { return c.Rolled(c.Observed.Pools) }

// Incoming gives the fields that are on their way to the pools' machines without anyone's further word:
// those that have consent, and repairs. An unset value stands for the field's default.
func (c *Config) Incoming(now time.Time) drivers.Values {
	pools := c.Observed.Pools
	if len(pools) == 0 || len(c.Due)+len(c.Observed.Drift) == 0 || c.Spec.Suspended() || c.Removal != nil || c.State() == wire.StateFailed {
		return nil
	}
	incoming := drivers.Values{}
	// Once the reconciler has looked, a repair has been written, or waits for a window.
	if c.Repairs(pools) && c.Unseen() {
		for name := range c.Observed.Drift {
			incoming[name] = c.Observed.Baseline[name]
		}
	}
	if c.Consent != nil && c.Consents(pools, now) {
		maps.Copy(incoming, c.DueFields())
	}
	return incoming
}

var inUseTerm, unusedTerm = TermOf("inUse", "true"), TermOf("inUse", "false")

func clusterTerm(name string) Term { return TermOf("cluster", name) }
func presetTerm(name string) Term  { return TermOf("preset", name) }

// useTerms gives what filters see of the config's pools and preset.
func useTerms(config *Config) []Term {
	terms := []Term{unusedTerm}
	for _, pool := range config.Observed.Pools {
		terms[0] = inUseTerm
		terms = append(terms, clusterTerm(pool.Cluster))
	}
	if name := config.presetName(); name != "" {
		terms = append(terms, presetTerm(name))
	}
	return terms
}

func useTests(f wire.Filter) (tests []TermTest) {
	require := func(asked bool, term Term) {
		if asked {
			tests = append(tests, TermTest{AnyOf: []Term{term}})
		}
	}
	require(f.Cluster != "", clusterTerm(f.Cluster))
	require(f.Preset != "", presetTerm(f.Preset))
	require(f.InUse == "false", unusedTerm)
	require(f.InUse == "true" || f.Health != "", inUseTerm)
	return tests
}
