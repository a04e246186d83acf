package cli

import (
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/document"
)

type poolCommands struct {
	List   listPools   `cmd:"" default:"withargs" aliases:"ls,get" help:"List pools with their health. This is the default."`
	Add    addPool     `cmd:"" help:"Propose a change that adds a worker pool to a cluster."`
	Scale  scalePools  `cmd:"" help:"Propose a change that gives worker pools another number of machines."`
	Remove removePools `cmd:"" help:"Propose a change that takes worker pools away, with all their machines."`
}

// poolEditFlags are what every command that edits pools takes.
type poolEditFlags struct {
	proposalFlags
	strategyFlags `group:"Staging:"`
}

// propose asks for the same edit of each pool.
func (f *poolEditFlags) propose(s *session, verb string, names []string, edit wire.PoolRequest) error {
	request, err := f.request(verb + " pool " + strings.Join(names, ", "))
	if err != nil {
		return err
	}
	entries := make([]*document.Node, len(names))
	for i, name := range names {
		id, err := s.poolID(name)
		if err != nil {
			return err
		}
		edit.FleetNamespace, edit.Cluster, edit.Pool = id.FleetNamespace, id.Cluster, id.Pool
		if entries[i], err = nodeOf(edit); err != nil {
			return err
		}
	}
	request.Node = request.Node.With([]string{"pools"}, document.NewList(entries...))
	p, err := s.proposalOf(request, func(fault wire.Fault) note {
		if strings.HasPrefix(fault.Pointer, "/pools") {
			return nowhere(fault)
		}
		return request.locate(fault)
	})
	if err != nil {
		return err
	}
	return s.propose(p, f.proposalFlags)
}

type machinesFlag struct {
	Machines int `required:"" placeholder:"N" help:"How many machines the pool is to have."`
}

type addPool struct {
	Name   string `arg:"" name:"pool" help:"CLUSTER/POOL or NAMESPACE/CLUSTER/POOL."`
	Config string `required:"" complete:"config" placeholder:"NAME" help:"Its machine config, in the cluster's namespace."`
	machinesFlag
	Labels []string `name:"label" sep:"none" placeholder:"KEY=VALUE" help:"A label for its nodes. May be repeated."`
	Taints []string `name:"taint" sep:"none" placeholder:"KEY[=VALUE]:EFFECT" help:"A taint for its nodes, as in gpu=a100:NoSchedule. May be repeated."`
	poolEditFlags
}

func (c *addPool) Run(s *session) error {
	if c.Config == "" {
		// Without one, the request would scale a pool of this name.
		return failf(exitUsage, "--config takes the name of a machine config. paddock get --unused lists those that are free.")
	}
	edit := wire.PoolRequest{Config: c.Config, Machines: &c.Machines, Labels: map[string]string{}}
	for _, text := range c.Labels {
		key, value, found := strings.Cut(text, "=")
		if !found {
			return failf(exitUsage, "--label takes KEY=VALUE, as in --label gpu=a100.")
		}
		edit.Labels[key] = value
	}
	for _, text := range c.Taints {
		pair, effect, found := strings.Cut(text, ":")
		if !found {
			return failf(exitUsage, "--taint takes KEY=VALUE:EFFECT or KEY:EFFECT, as in --taint gpu=a100:NoSchedule.")
		}
		key, value, _ := strings.Cut(pair, "=")
		edit.Taints = append(edit.Taints, wire.Taint{Key: key, Value: value, Effect: effect})
	}
	return c.propose(s, "Add", []string{c.Name}, edit)
}

type somePools struct {
	Names []string `arg:"" name:"pool" complete:"pool" help:"CLUSTER/POOL or NAMESPACE/CLUSTER/POOL."`
}

type scalePools struct {
	somePools
	machinesFlag
	poolEditFlags
}

func (c *scalePools) Run(s *session) error {
	return c.propose(s, "Scale", c.Names, wire.PoolRequest{Machines: &c.Machines})
}

type removePools struct {
	somePools
	poolEditFlags
}

func (c *removePools) Run(s *session) error {
	return c.propose(s, "Remove", c.Names, wire.PoolRequest{Remove: true})
}
