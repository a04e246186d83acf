package cli

import (
	"cmp"
	"reflect"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/paddock/paddock/client/wire"
)

type filterFlags struct {
	AllNamespaces bool     `short:"A" group:"Filters:" help:"Every namespace that you may read, as is the default without -n."`
	Selector      string   `short:"l" group:"Filters:" help:"Labels, as in team=ledger,env!=test."`
	Driver        string   `complete:"driver" group:"Filters:" help:"A driver, such as amazonec2."`
	State         string   `complete:"state" group:"Filters:" help:"Ready, Drifted, Pending, Held, Failed, Suspended or Deleting."`
	Fields        []string `name:"field" sep:"none" placeholder:"FIELD=VALUE" group:"Filters:" help:"A field and the value that it has. May be repeated."`
	Search        string   `short:"q" placeholder:"TEXT" group:"Filters:" help:"Text to find in names, labels and values."`
	Preset        string   `placeholder:"NAME" group:"Filters:" help:"The preset that it was made from."`
	InUse         *bool    `negatable:"unused" group:"Filters:" help:"Only those that a pool uses, or with --unused that none does."`
	clusterFlags
}

func (f *filterFlags) filter(s *session) wire.Filter {
	filter := wire.Filter{
		LabelSelector: f.Selector, Driver: f.Driver, State: f.State, Fields: f.Fields, Search: f.Search, Preset: f.Preset,
		Cluster: f.Cluster, ClusterSelector: f.ClusterSelector, Health: strings.Join(f.Health, ","),
	}
	if f.InUse != nil {
		filter.InUse = strconv.FormatBool(*f.InUse)
	}
	if !f.AllNamespaces {
		filter.FleetNamespace = s.namespace
	}
	return filter
}

type getCommand struct {
	Names      []string `arg:"" optional:"" name:"name" complete:"config" help:"NAME or NAMESPACE/NAME. Without any, all that match."`
	Watch      bool     `short:"w" xor:"limit,cursor" help:"Go on printing each config as it changes."`
	ShowLabels bool     `help:"Add a column of labels."`
	Limit      uint     `xor:"limit" placeholder:"N" help:"Stop after this many. The default is all."`
	Cursor     string   `xor:"cursor" help:"Go on where an earlier --limit stopped."`
	outputFlags
	filterFlags
}

func (c *getCommand) Run(s *session) error {
	ids, err := s.configIDs(c.Names)
	if err != nil {
		return err
	}
	if len(ids) > 0 && (!reflect.ValueOf(c.filterFlags).IsZero() || c.Limit > 0 || c.Cursor != "") {
		return failf(exitUsage, "Give either names or filters.")
	}
	out := newPrinter(s, c.outputFlags, c.layout())
	if c.Watch {
		return c.watch(s, ids, out)
	}
	if len(ids) == 0 {
		list, err := s.api.Configs(c.filter(s)).Take(s.ctx, c.Cursor, c.Limit)
		if err != nil {
			return err
		}
		return out.list(list)
	}
	configs, missing := s.configs(ids)
	return cmp.Or(out.named(configs, len(ids)), missing)
}

// configs reads the configs that it can, and reports the others.
func (s *session) configs(ids []wire.ID) (found []*wire.MachineConfig, err error) {
	err = forEach(s, ids, func(id wire.ID) error {
		config, err := s.config(id)
		if err == nil {
			found = append(found, config)
		}
		return err
	})
	return found, err
}

func (c *getCommand) layout() layout[*wire.MachineConfig] {
	header := []string{"NAMESPACE", "NAME", "DRIVER", "STATE", "GENERATION", "POOLS", "MACHINES", "HEALTH", "AGE"}
	if c.ShowLabels {
		header = append(header, "LABELS")
	}
	return layout[*wire.MachineConfig]{header, func(config *wire.MachineConfig) []string {
		used := config.Status.UsedBy
		return []string{
			config.FleetNamespace, config.Name, config.Driver, string(config.Status.State), strconv.FormatInt(config.Generation, 10),
			strconv.Itoa(len(used)), strconv.Itoa(wire.MachinesIn(used)), healthOf(config), age(config.CreatedAt), labels.FormatLabels(config.Labels),
		}[:len(header)]
	}, idOf}
}

func age(since time.Time) string { return duration.HumanDuration(max(0, time.Since(since))) }
