package cli

import (
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
)

type configList = wire.List[*wire.MachineConfig]

// writeFlags are what every command that changes configs takes.
type writeFlags struct {
	dryRunFlag
	Wait    bool          `default:"true" negatable:"" help:"Wait until Rancher has the change. This is the default."`
	Timeout time.Duration `default:"5m" help:"How long to wait; 0 is no limit."`
	outputFlags
}

type dryRunFlag struct {
	DryRun bool `help:"Check and plan, but store nothing."`
}

func (f dryRunFlag) say(s *session) {
	if f.DryRun {
		s.log.line("This was a dry run: nothing was stored.")
	}
}

type consentFlags struct {
	AllowRollout bool `help:"Replace the machines in the plan without asking. New consent takes an operator."`
}

// authorFlags are for the writes that make a revision.
type authorFlags struct {
	FieldManager string `placeholder:"NAME" help:"Who the changed fields belong to. The default is the caller."`
	Override     bool   `help:"Set aside soft policies. Takes an operator."`
}

func (f authorFlags) on(r request) request {
	return r.with("fieldManager", f.FieldManager).withFlag("override", f.Override)
}

// change is one all-or-none write to configs.
type change struct {
	request
	locate locator
	// planFirst marks a request that could replace machines without being refused first: a
	// rollout, or a change of settings that lets through what has consent or sets off a repair.
	planFirst bool
	// keptNames are the names that a create does not draw at random.
	keptNames map[string]bool
}

// sendChange gives the configs of a write's reply, each with its plan.
func (s *session) sendChange(r request) ([]*wire.MachineConfig, error) {
	var configs []*wire.MachineConfig
	if strings.HasPrefix(r.path, configsPath) {
		config, err := fetch[*wire.MachineConfig](s, r)
		if err != nil {
			return nil, err
		}
		configs = append(configs, config)
	} else {
		list, err := fetch[configList](s, r)
		if err != nil {
			return nil, err
		}
		configs = list.Items
	}
	for _, config := range configs {
		if config == nil || config.Plan == nil {
			return nil, failf(exitTrouble, "The server's reply has no plan. Check PADDOCK_URL.")
		}
	}
	return configs, nil
}

func (s *session) plan(r request) ([]*wire.MachineConfig, error) {
	return s.sendChange(r.withFlag("dryRun", true))
}

// firstWait is how long the server holds its answer. Most writes settle within it, and need no polling.
const firstWait = time.Second

// write stores a change, with consent where it replaces machines, and prints its warnings.
func (s *session) write(c change, flags writeFlags, consent consentFlags) (configs []*wire.MachineConfig, err error) {
	if flags.Timeout < 0 {
		return nil, failf(exitUsage, "--timeout cannot be negative.")
	}
	r := c.request
	if flags.Wait {
		r = r.with("wait", firstWait.String())
	}
	switch {
	case flags.DryRun:
		configs, err = s.plan(c.request)
	case c.planFirst:
		configs, err = s.writeWithConsent(r, consent)
	default:
		if configs, err = s.sendChange(r); refusedWith(err, wire.CodeRolloutRequired) {
			configs, err = s.writeWithConsent(r, consent)
		}
	}
	if err != nil {
		return nil, asFailure(err, c.locate)
	}
	for _, config := range configs {
		if flags.DryRun && config.Plan.Action == wire.ActionCreate && !c.keptNames[config.Name] {
			hideDrawnName(config)
		}
		s.printNotes(notesOf(severityWarning, config.Warnings, func(fault wire.Fault) note {
			if located := c.locate(fault); located.File != "" {
				return located
			}
			return about(config.ID)(fault)
		}))
	}
	return configs, nil
}

// writeEach makes one change to each named config.
func (s *session) writeEach(names []string, flags writeFlags, consent consentFlags, prepare func(wire.ID) (change, error)) error {
	ids, err := s.configIDs(names)
	if err != nil {
		return err
	}
	var written []*wire.MachineConfig
	refused := forEach(s, ids, func(id wire.ID) error {
		c, err := prepare(id)
		if err != nil {
			return err
		}
		if c.locate == nil {
			c.locate = nowhere
		}
		configs, err := s.write(c, flags, consent)
		written = append(written, configs...)
		return err
	})
	err = s.conclude(written, flags, resultLayout(flags.DryRun), len(ids))
	if refused != nil {
		s.report(err)
		return refused
	}
	return err
}

// asList makes conclude print a list in JSON and YAML, whatever the number of configs.
const asList = 2

// conclude waits for written configs, prints how they stand, and fails if one is stuck.
func (s *session) conclude(configs []*wire.MachineConfig, flags writeFlags, shape layout[*wire.MachineConfig], asked int) error {
	if len(configs) == 0 {
		return nil
	}
	var outcome error
	if flags.Wait && !flags.DryRun {
		outcome = s.await(configs, flags.Timeout)
	}
	if flags.DryRun && flags.Output == formatTable && printPlans(s.out, configs) {
		s.out.line("")
	}
	defer flags.say(s)
	if err := newPrinter(s, flags.outputFlags, shape).named(configs, asked); err != nil {
		return err
	}
	return outcome
}

var pastTense = map[wire.Action]string{
	wire.ActionNone: "unchanged", wire.ActionCreate: "created", wire.ActionUpdate: "updated",
	wire.ActionDelete: "deleted", wire.ActionRelease: "released", wire.ActionAdopt: "adopted",
}

func resultLayout(dryRun bool) layout[*wire.MachineConfig] {
	if dryRun {
		return layout[*wire.MachineConfig]{[]string{"NAME", "PLAN"}, func(config *wire.MachineConfig) []string {
			return []string{config.ID, string(config.Plan.Action)}
		}, idOf}
	}
	return layout[*wire.MachineConfig]{[]string{"NAME", "RESULT", "STATE", "MESSAGE"}, func(config *wire.MachineConfig) []string {
		return []string{config.ID, pastTense[config.Plan.Action], string(config.Status.State), inClientTerms(config.Status.Message)}
	}, idOf}
}

func idOf(config *wire.MachineConfig) string { return config.ID }
