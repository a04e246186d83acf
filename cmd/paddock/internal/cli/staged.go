package cli

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/machineconfig"
)

// strategyFlags are the parts of a change's request that do not say what it changes. The server checks their values.
type strategyFlags struct {
	Title             string   `placeholder:"TEXT" help:"A few words that tell an approver what this is."`
	Reason            string   `placeholder:"TEXT" help:"Why it is needed."`
	Waves             []string `name:"wave" sep:"none" placeholder:"NAME:SELECTOR" help:"A wave of clusters, as in staging:env=staging. May be repeated, in order."`
	Gates             []string `name:"gate" placeholder:"WAVE" help:"Pause before this wave until an operator resumes. May be repeated."`
	NotBefore         string   `placeholder:"TIME" help:"Start no step before a time such as 2027-01-09T02:00:00Z."`
	MaxConcurrent     string   `placeholder:"5" help:"Steps at once."`
	Soak              string   `placeholder:"5m" help:"How long a step's pools must stay Healthy."`
	Deadline          string   `placeholder:"30m" help:"How long a step may go without progress."`
	MaxFailedMachines string   `placeholder:"2" help:"This many failed VMs fail a step."`
	OnFailure         string   `placeholder:"undo" help:"undo writes a failed step's old values back, and halt leaves them."`
	HoldCanary        *bool    `negatable:"" help:"Soak each wave's first new machine before any old one goes. This is the default."`
}

// setFrom gives a path the value of a flag, unless that is empty.
func (d *source) setFrom(flag, value string, path ...string) {
	if value != "" {
		node := document.NewString(value)
		d.record(node, flag)
		d.Node = d.Node.With(path, node)
	}
}

func emptySource() *source { return &source{Document: document.Document{Node: document.NewMap()}} }

// request begins a change's request. title serves unless the flags have one.
func (f *strategyFlags) request(title string) (*source, error) {
	request := emptySource()
	request.setFrom("--title", cmp.Or(f.Title, core.Clip(oneLine(title), 150)), "title")
	request.setFrom("--reason", f.Reason, "reason")
	request.setFrom("--not-before", f.NotBefore, "notBefore")
	request.setFrom("--max-concurrent", f.MaxConcurrent, "strategy", "maxConcurrent")
	request.setFrom("--soak", f.Soak, "strategy", "soak")
	request.setFrom("--deadline", f.Deadline, "strategy", "deadline")
	request.setFrom("--max-failed-machines", f.MaxFailedMachines, "strategy", "maxFailedMachines")
	request.setFrom("--on-failure", f.OnFailure, "strategy", "onFailure")
	if f.HoldCanary != nil {
		request.Node = request.Node.With([]string{"strategy", "holdCanary"}, document.NewBool(*f.HoldCanary))
	}
	var waves []*document.Node
	ungated := slices.Clone(f.Gates)
	for _, text := range f.Waves {
		name, selector, found := strings.Cut(text, ":")
		if !found {
			return nil, failf(exitUsage, "--wave takes NAME:SELECTOR, as in --wave staging:env=staging.")
		}
		wave := document.NewMap().With([]string{"name"}, document.NewString(name)).With([]string{"clusterSelector"}, document.NewString(selector))
		if slices.Contains(f.Gates, name) {
			wave = wave.With([]string{"gate"}, document.NewString(wire.GateManual))
		}
		request.record(wave, "--wave "+text)
		waves, ungated = append(waves, wave), slices.DeleteFunc(ungated, func(gate string) bool { return gate == name })
	}
	if len(ungated) > 0 {
		return nil, failf(exitUsage, "--gate %s names no wave. Add --wave %[1]s:SELECTOR.", ungated[0])
	}
	if len(waves) > 0 {
		request.Node = request.Node.With([]string{"strategy", "waves"}, document.NewList(waves...))
	}
	return request, nil
}

// stagedFlags turn a direct write into a proposal.
type stagedFlags struct {
	Staged bool `help:"Propose it as a change, which replaces machines a few pools at a time and stops at a failure. --allow-rollout approves it, and --wait-for machines follows it."`
	strategyFlags
}

func (f *stagedFlags) check(author authorFlags, write writeFlags) error {
	switch {
	case !f.Staged && !reflect.ValueOf(f.strategyFlags).IsZero():
		// Passing over a wave or a soak would replace every machine at once.
		return failf(exitUsage, "A title, waves and the rest of a strategy go with --staged. Add it.")
	case f.Staged && author.FieldManager != "":
		return failf(exitUsage, "--field-manager does not go with --staged: what a change sets belongs to the manager changes.")
	}
	return write.check()
}

// asProposal gives what the flags of a direct write mean for a staged one.
func asProposal(consent consentFlags, author authorFlags, write writeFlags) proposalFlags {
	flags := proposalFlags{consent.AllowRollout, consent.breakGlassFlag, author.overrideFlag, write.dryRunFlag, watchFlags{Watch: write.forMachines()}, write.outputFlags}
	if flags.Watch && write.Timeout != nil {
		flags.Timeout = *write.Timeout
	}
	return flags
}

// propose takes nil where no plan was reviewed.
func (c *applyCommand) propose(s *session, reviewed *savedPlan) error {
	if err := c.checkStageable(); err != nil {
		return err
	}
	b, apply, err := c.prepare(s)
	if err != nil {
		return err
	}
	request, err := c.request("Apply " + b.files())
	if err != nil {
		return err
	}
	request.Node = request.Node.With([]string{"documents"}, document.NewList(nodesOf(b.sources)...))
	p, err := s.proposalOf(request, func(fault wire.Fault) note {
		if fault.Document > 0 {
			return b.locate(fault)
		}
		return request.locate(fault)
	})
	if err != nil {
		return err
	}
	if p.options.Force = c.Force; reviewed != nil {
		apply.options.FieldManager = machineconfig.EditManager
		found, err := c.compare(s, b, apply)
		if err != nil {
			return err
		}
		if err := reviewed.check(s, found); err != nil {
			return err
		}
		p.options.PlanDigest = reviewed.Digest
	}
	return s.propose(p, asProposal(c.consentFlags, c.authorFlags, c.writeFlags))
}

func (c *patchCommand) propose(s *session) error {
	if c.Type != "merge" {
		return failf(exitUsage, "--staged takes a merge patch. Leave --type out.")
	}
	selected, blocks, err := c.selection(s)
	if err != nil {
		return err
	}
	patch, err := c.read(s, blocks)
	if err != nil {
		return err
	}
	request, err := c.request("Set " + strings.Join(patch.paths(), ", ") + " on " + cmp.Or(c.Name, c.Selector, c.Cluster, "the selected configs"))
	if err != nil {
		return err
	}
	chosen, err := nodeOf(selected)
	if err != nil {
		return err
	}
	request.Node = request.Node.With([]string{"select"}, chosen).With([]string{"patch"}, patch.Node)
	p, err := s.proposalOf(request, func(fault wire.Fault) note {
		if pointer, inPatch := strings.CutPrefix(fault.Pointer, "/patch"); inPatch {
			fault.Pointer = pointer
			return patch.locate(fault)
		}
		return request.locate(fault)
	})
	if err != nil {
		return err
	}
	return s.propose(p, asProposal(c.consentFlags, c.authorFlags, c.writeFlags))
}

// selection gives the configs of a staged patch, and a way to learn their driver blocks.
func (c *patchCommand) selection(s *session) (wire.Select, func() ([]string, error), error) {
	if c.Name != "" {
		id, err := s.configID(c.Name)
		return wire.Select{FleetNamespace: id.Namespace, Name: id.Name}, s.blockOf(id), err
	}
	f := c.filter(s)
	selected := wire.Select{
		FleetNamespace: f.FleetNamespace, Driver: f.Driver, State: f.State, LabelSelector: f.LabelSelector, Fields: f.Fields, Search: f.Search,
		Cluster: f.Cluster, ClusterSelector: f.ClusterSelector, InUse: c.InUse, Health: f.Health, Preset: f.Preset, Role: wire.PoolRole(c.Role),
	}
	return selected, func() (blocks []string, _ error) {
		for config, err := range s.api.Configs(f).All(s.ctx) {
			if err != nil {
				return nil, err
			}
			if !slices.Contains(blocks, config.Block) {
				blocks = append(blocks, config.Block)
			}
		}
		if len(blocks) == 0 {
			return nil, failf(exitInvalid, "No config matches. Try the same filters with paddock get.")
		}
		return blocks, nil
	}, nil
}

// paths names what a patch sets, without the values, which may be secrets.
func (d *source) paths() (paths []string) {
	b := d.block()
	for _, key := range keysOf(d.Node) {
		if key != b.name {
			paths = append(paths, key)
		}
	}
	return append(keysOf(b.fields), paths...)
}
