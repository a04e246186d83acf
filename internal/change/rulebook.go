package change

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/registry"
	"github.com/paddock/paddock/machineconfig"
)

// Rulebook keeps the rollout rules.
type Rulebook struct {
	*registry.Collection[wire.RolloutRule]
	store core.Store
	last  atomic.Pointer[compiledRules]
}

type compiledRules struct {
	from  *core.Resources
	rules Rules
}

// NewRulebook makes a Rulebook.
func NewRulebook(store core.Store, surveyor machineconfig.Surveyor) *Rulebook {
	b := &Rulebook{store: store}
	b.Collection = registry.New(store, registry.Kind[wire.RolloutRule]{
		Name: "rollout-rule",
		Check: func(ctx context.Context, name string, next, old *wire.RolloutRule) error {
			for i, freeze := range next.Freezes {
				next.Freezes[i] = wire.Freeze{From: asRFC3339(freeze.From), Until: asRFC3339(freeze.Until)}
			}
			rule, err := newRule(name, *next)
			if err != nil {
				return err
			}
			known, err := surveyor.Confirm(ctx, slices.DeleteFunc(slices.Clone(next.FleetNamespaces), func(name string) bool { return name == wire.AllNamespaces })...)
			var found faults
			for i, namespace := range next.FleetNamespaces {
				if namespace != wire.AllNamespaces && known.Lacks(namespace) && (old == nil || !slices.Contains(old.FleetNamespaces, namespace)) {
					found.add(fmt.Sprint("/fleetNamespaces/", i), wire.CodeUnknownNamespace, "%s", machineconfig.NoWorkspace(namespace))
				}
			}
			if len(rule.windows) > 0 && (Rules{rule}).nextOpening(store.Now()).IsZero() {
				found.add("/windows", wire.CodeNeverOpens, "No window opens within two years, since the freezes cover them all. Shorten a freeze.")
			}
			return cmp.Or(err, found.err())
		},
		Readable: mayReadRule,
		Describe: func(rule wire.RolloutRule) string {
			return fmt.Sprintf("It asks for %s, with %s and %s.",
				core.Count(rule.Approvals, "approval"), core.Count(len(rule.Windows), "window"), core.Count(len(rule.Freezes), "freeze"))
		},
	})
	return b
}

// mayReadRule lets whoever is held up by a rule read it, unless it names others' namespaces or is for other teams.
func mayReadRule(caller core.Caller, rule wire.RolloutRule) bool {
	requirements, _ := labels.ParseToRequirements(rule.ClusterSelector)
	reach := caller.Scope(wire.RoleViewer).ReachOf(func(team string) bool {
		return !slices.ContainsFunc(requirements, func(r labels.Requirement) bool {
			return r.Key() == wire.TeamLabel && !r.Matches(labels.Set{wire.TeamLabel: team})
		})
	})
	return !reach.Empty() && !slices.ContainsFunc(rule.FleetNamespaces, func(namespace string) bool {
		return namespace != wire.AllNamespaces && !reach.Has(namespace)
	})
}

// inForce gives an error for a stored rule that cannot be read, so that it allows nothing.
func (b *Rulebook) inForce(resources *core.Resources) (Rules, error) {
	if last := b.last.Load(); last != nil && last.from == resources {
		return last.rules, nil
	}
	entries, err := b.All(resources)
	if err != nil {
		return nil, err
	}
	rules := make(Rules, len(entries))
	for i, entry := range entries {
		if rules[i], err = newRule(entry.Name, entry.Value); err != nil {
			return nil, fmt.Errorf("read the rollout rule %s: %s", entry.Name, core.AsError(err).Summary())
		}
	}
	b.last.Store(&compiledRules{resources, rules})
	return rules, nil
}

// Gate is the machineconfig.Gate that binds every other way of replacing machines.
func (b *Rulebook) Gate(resources *core.Resources, namespace string, pools []machineconfig.Pool, now time.Time) (machineconfig.Passage, error) {
	rules, err := b.inForce(resources)
	return rules.passage(namespace, pools, now), err
}

// Openings gives the next few spans in which one rule lets steps start.
func (b *Rulebook) Openings(ctx context.Context, caller core.Caller, name string) ([]wire.Opening, error) {
	entry, err := b.Get(ctx, caller, name)
	if err != nil {
		return nil, err
	}
	rule, err := newRule(name, entry.Value)
	if err != nil {
		return nil, err
	}
	return Rules{rule}.Openings(b.store.Now(), 5), nil
}
