package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
)

// leftovers gives the configs that the files no longer hold, each with the plan to delete it, and a
// warning for each such config that must stay. matched are those that the files' documents came to.
func (f *applyFlags) leftovers(s *session, b *bundle, matched []*wire.MachineConfig) (pruned []*wire.MachineConfig, spared []note, _ error) {
	excluded, err := parseSelector("--exclude", f.Exclude)
	if err != nil {
		return nil, nil, err
	}
	namespaces, held := map[string]bool{}, map[identity]bool{}
	for _, config := range matched {
		namespaces[config.FleetNamespace], held[identity{namespace: config.FleetNamespace, name: config.Name}] = true, true
	}
	// A document that a selector leaves out is still in the files. Without a generateName its name may have served as one.
	for _, doc := range b.leftOut {
		id := doc.identity()
		held[identity{namespace: id.namespace, name: id.name}] = true
		held[identity{namespace: id.namespace, generateName: cmp.Or(id.generateName, id.name)}] = true
	}
	for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
		for config, err := range s.api.Configs(wire.Filter{FleetNamespace: namespace, LabelSelector: f.Selector}).All(s.ctx) {
			if err != nil {
				return nil, nil, err
			}
			spare := func(why string) {
				spared = append(spared, note{Severity: severityWarning, Detail: fmt.Sprintf("The files no longer hold %s, but it is not pruned: %s.", config.ID, why)})
			}
			switch pools := config.Status.UsedBy; {
			case held[identity{namespace: namespace, name: config.Name}], held[identity{namespace: namespace, generateName: config.GenerateName}]:
			case !strings.HasPrefix(config.GenerateName, f.NamePrefix), !excluded.Empty() && excluded.Matches(labels.Set(config.Labels)):
			case config.Status.State == wire.StateDeleting:
			case len(pools) > 0:
				spare("pool " + pools[0].Pool + " of cluster " + pools[0].Cluster + " uses it")
			case config.Suspended:
				spare("it is suspended")
			default:
				config.Plan = &wire.Plan{Action: wire.ActionDelete, Changes: []wire.Change{}, Replaces: []wire.PoolUse{}}
				pruned = append(pruned, config)
			}
		}
	}
	return pruned, spared, nil
}

// prune deletes each leftover that is still as it was seen, and that the apply has not come to after all.
func (s *session) prune(leftovers, applied []*wire.MachineConfig, dryRun bool) (deleted []*wire.MachineConfig, _ error) {
	held := map[string]bool{}
	for _, config := range applied {
		held[config.ID] = true
	}
	err := forEach(s, where(leftovers, func(config *wire.MachineConfig) bool { return !held[config.ID] }), func(config *wire.MachineConfig) error {
		answer, err := s.api.DeleteConfig(s.ctx, config.ConfigID(), client.WriteOptions{DryRun: dryRun, IfGeneration: config.Generation})
		if err == nil {
			deleted = append(deleted, answer)
		} else if client.HasCode(err, wire.CodeNotFound) {
			return nil
		}
		return err
	})
	return deleted, err
}
