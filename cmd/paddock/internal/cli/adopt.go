package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock/paddock/client"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/document"
)

const maxStateBytes = 1 << 30

type unmanagedFlags struct {
	Driver   string `complete:"driver" group:"Filters:" help:"A driver, such as amazonec2."`
	Selector string `short:"l" group:"Filters:" help:"Labels, as in team=ledger,env!=test."`
	Cluster  string `placeholder:"NAME" group:"Filters:" help:"Only what a pool of this cluster uses."`
}

func (f unmanagedFlags) list(s *session, namespace string) (wire.UnmanagedList, error) {
	selector, err := parseSelector("--selector", f.Selector)
	if err != nil {
		return wire.UnmanagedList{}, err
	}
	list, err := s.api.Unmanaged(s.ctx, namespace, f.Driver)
	list.Items = slices.DeleteFunc(list.Items, func(item wire.Unmanaged) bool {
		inCluster := slices.ContainsFunc(item.UsedBy, func(pool wire.PoolUse) bool { return pool.Cluster == f.Cluster })
		return !selector.Matches(labels.Set(item.Labels)) || f.Cluster != "" && !inCluster
	})
	s.printNotes(notesOf(severityWarning, list.Warnings, nowhere))
	return list, err
}

type unmanagedCommand struct {
	unmanagedFlags
	outputFlags
}

func (c *unmanagedCommand) Run(s *session) error {
	list, err := c.list(s, s.namespace)
	if err != nil {
		return err
	}
	id := func(item wire.Unmanaged) string { return item.FleetNamespace + "/" + item.Name }
	for _, item := range list.Items {
		s.printNotes(notesOf(severityWarning, item.Warnings, about(id(item))))
	}
	return newPrinter(s, c.outputFlags, layout[wire.Unmanaged]{
		[]string{"NAMESPACE", "NAME", "DRIVER", "MACHINES", "USED BY"}, func(item wire.Unmanaged) []string {
			var pools []string
			for _, pool := range item.UsedBy {
				pools = append(pools, pool.Key())
			}
			return []string{item.FleetNamespace, item.Name, item.Driver, fmt.Sprint(wire.MachinesIn(item.UsedBy)), strings.Join(pools, ",")}
		}, id}).list(wire.List[wire.Unmanaged]{Items: list.Items})
}

type adoptCommand struct {
	Names     []string `arg:"" optional:"" name:"name" complete:"unmanaged" help:"NAME or NAMESPACE/NAME."`
	All       bool     `xor:"source" help:"Adopt all that paddock unmanaged lists with the same filters."`
	FromState string   `xor:"source" placeholder:"FILE" help:"Adopt the machine configs in a Terraform state file, terraform show -json or pulumi stack export; - is standard input. Only their identities are sent."`
	unmanagedFlags
	writeFlags
}

func (c *adoptCommand) Run(s *session) error {
	var found []document.Identity
	var err error
	switch {
	case (len(c.Names) > 0) == (c.All || c.FromState != ""):
		return failf(exitUsage, "Say what to adopt, in one way: names, --all or --from-state.")
	case !c.All && c.Selector+c.Cluster != "":
		return failf(exitUsage, "--selector and --cluster go with --all.")
	case c.All:
		found, err = c.all(s)
	case c.FromState != "":
		found, err = c.fromState(s)
	default:
		found, err = c.named(s)
	}
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return newPrinter(s, c.outputFlags, resultLayout(false)).list(configList{Items: []*wire.MachineConfig{}})
	}
	items, addresses := make([]wire.Identity, len(found)), map[string]string{}
	for i, item := range found {
		items[i] = wire.Identity{FleetNamespace: item.Namespace, Kind: item.Kind, Name: item.Name}
		addresses[item.Namespace+"/"+item.Name] = item.Address
	}
	send := func(options client.WriteOptions) (*written, error) {
		result, err := s.api.Adopt(s.ctx, items, options)
		if err != nil {
			return nil, err
		}
		return &written{configs: result.Items}, nil
	}
	adoption := directWrite{send: send, locate: func(fault wire.Fault) note {
		i := fault.Document - 1
		if i < 0 {
			_, _ = fmt.Sscanf(fault.Pointer, "/items/%d", &i) // without a match there is no item to name
		}
		if i < 0 || i >= len(found) || c.FromState == "" {
			return nowhere(fault)
		}
		return note{File: shownName(c.FromState), Pointer: found[i].Address, Detail: fault.Detail}
	}}
	configs, err := s.write(adoption, c.writeFlags, consentFlags{})
	if err != nil {
		return err
	}
	err = s.conclude(configs, c.writeFlags, resultLayout(c.DryRun), asList)
	if c.FromState != "" && !c.DryRun {
		adviseOnState(s.log, configs, addresses)
	}
	return err
}

func (c *adoptCommand) all(s *session) (found []document.Identity, err error) {
	list, err := c.list(s, s.namespace)
	for _, item := range list.Items {
		found = append(found, document.Identity{Namespace: item.FleetNamespace, Kind: item.Kind, Name: item.Name})
	}
	return found, err
}

// named finds each name's kind, which the server needs and people do not type.
func (c *adoptCommand) named(s *session) (found []document.Identity, err error) {
	ids, err := s.configIDs(c.Names)
	if err != nil {
		return nil, err
	}
	lists := map[string][]wire.Unmanaged{}
	err = forEach(s, ids, func(id wire.ID) error {
		if _, listed := lists[id.Namespace]; !listed {
			list, err := c.list(s, id.Namespace)
			if err != nil {
				return err
			}
			lists[id.Namespace] = list.Items
		}
		var kinds []string
		for _, item := range lists[id.Namespace] {
			if item.Name == id.Name {
				kinds = append(kinds, item.Kind)
			}
		}
		if len(kinds) > 1 {
			return failf(exitConflict, "Rancher has %s as %s. Choose one with --driver.", id, strings.Join(kinds, " and as "))
		}
		if len(kinds) == 0 {
			managed, err := s.config(id)
			if client.HasCode(err, wire.CodeNotFound) {
				return failf(exitNotFound, "Rancher has no machine config %s. paddock unmanaged lists what can be adopted.", id)
			} else if err != nil {
				return err
			}
			kinds = []string{managed.Kind}
		}
		found = append(found, document.Identity{Namespace: id.Namespace, Kind: kinds[0], Name: id.Name})
		return nil
	})
	return found, err
}

func (c *adoptCommand) fromState(s *session) (found []document.Identity, err error) {
	data, err := s.read(c.FromState, maxStateBytes)
	if err == nil {
		found, err = document.ReadState(data)
	}
	if err == nil && len(found) == 0 {
		err = errors.New("this state holds no rancher2_machine_config_v2 or MachineConfigV2 resource")
	}
	if err != nil {
		return nil, unreadable(shownName(c.FromState), err)
	}
	found = slices.DeleteFunc(found, func(item document.Identity) bool {
		return s.namespace != "" && item.Namespace != s.namespace || c.Driver != "" && driverName(item.Kind) != driverName(c.Driver)
	})
	if len(found) == 0 {
		return nil, unreadable(shownName(c.FromState), errors.New("-n and --driver leave out every machine config of this state"))
	}
	return found, nil
}

// adviseOnState gives the commands that keep the old tool from undoing or destroying what was adopted.
func adviseOnState(log *screen, configs []*wire.MachineConfig, addresses map[string]string) {
	log.line("")
	log.line("The old tool still manages these too. Take them out of its code and drop them from its state,")
	log.line("which destroys nothing, before you next run it (see docs/migrating.md):")
	for _, config := range configs {
		command := "terraform state rm"
		if strings.HasPrefix(addresses[config.ID], "urn:") {
			command = "pulumi state delete"
		}
		log.line("  %s '%s'", command, strings.ReplaceAll(addresses[config.ID], "'", `'\''`))
	}
}
