package cli

import (
	"slices"
	"time"

	"github.com/paddock/paddock/client"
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

func (f authorFlags) options() client.WriteOptions {
	return client.WriteOptions{FieldManager: f.FieldManager, Override: f.Override}
}

// change is one all-or-none write to configs.
type change struct {
	send    func(client.WriteOptions) (*written, error)
	options client.WriteOptions
	locate  locator
	// reviewFirst marks a write that could replace machines without being refused first: a
	// rollout, or a change of settings that lets through what has consent or sets off a repair.
	reviewFirst bool
	// keptNames are the names that a create does not draw at random.
	keptNames map[wire.ID]bool
}

// written is the answer to a change: its configs, each with its plan.
type written struct {
	configs []*wire.MachineConfig
	// digest is that of the whole plan.
	digest string
	// reviewed is the dry run that the user was asked about, if there was one.
	reviewed []*wire.MachineConfig
}

func oneWritten(config *wire.MachineConfig, err error) (*written, error) {
	if err != nil {
		return nil, err
	}
	return &written{configs: []*wire.MachineConfig{config}, digest: config.Plan.Digest}, nil
}

// plan makes a dry run.
func (c change) plan(options client.WriteOptions) (*written, error) {
	options.DryRun = true
	planned, err := c.send(options)
	if err != nil {
		return nil, err
	}
	for _, config := range planned.configs {
		if config.Plan.Action == wire.ActionCreate && !c.keptNames[config.ConfigID()] {
			hideDrawnName(config)
		}
	}
	return planned, nil
}

func (c change) warnings(configs []*wire.MachineConfig) (notes []note) {
	for _, config := range configs {
		notes = append(notes, notesOf(severityWarning, config.Warnings, func(fault wire.Fault) note {
			if located := c.locate(fault); located.File != "" {
				return located
			}
			return about(config.ID)(fault)
		})...)
	}
	return notes
}

// firstWait is how long the server holds its answer. Most writes settle within it, and need no polling.
const firstWait = time.Second

// write stores a change, with consent where it replaces machines, and prints its warnings.
func (s *session) write(c change, flags writeFlags, consent consentFlags) ([]*wire.MachineConfig, error) {
	if flags.Timeout < 0 {
		return nil, failf(exitUsage, "--timeout cannot be negative.")
	}
	options := c.options
	if flags.Wait {
		options.Wait = firstWait
	}
	var answer *written
	var err error
	if flags.DryRun {
		answer, err = c.plan(options)
	} else {
		answer, err = s.writeWithConsent(c, options, consent)
	}
	if err != nil {
		return nil, asFailure(err, c.locate)
	}
	// The words of a warning may hold a time, so one that the review has shown is known by its code and place.
	place := func(n note) note { n.Detail = ""; return n }
	shown := map[note]bool{}
	for _, n := range c.warnings(answer.reviewed) {
		shown[place(n)] = true
	}
	s.printNotes(slices.DeleteFunc(c.warnings(answer.configs), func(n note) bool { return shown[place(n)] }))
	return answer.configs, nil
}

// writeEach makes one change to each named config.
func (s *session) writeEach(names []string, flags writeFlags, consent consentFlags, prepare func(wire.ID) (change, error)) error {
	ids, err := s.configIDs(names)
	if err != nil {
		return err
	}
	var stored []*wire.MachineConfig
	refused := forEach(s, ids, func(id wire.ID) error {
		c, err := prepare(id)
		if err != nil {
			return err
		}
		if c.locate == nil {
			c.locate = nowhere
		}
		configs, err := s.write(c, flags, consent)
		stored = append(stored, configs...)
		return err
	})
	err = s.conclude(stored, flags, resultLayout(flags.DryRun), len(ids))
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

func resultOf(config *wire.MachineConfig) string {
	if client.Kept(config) {
		return "kept"
	}
	return pastTense[config.Plan.Action]
}

func resultLayout(dryRun bool) layout[*wire.MachineConfig] {
	if dryRun {
		return layout[*wire.MachineConfig]{[]string{"NAME", "PLAN"}, func(config *wire.MachineConfig) []string {
			return []string{config.ID, string(config.Plan.Action)}
		}, idOf}
	}
	return layout[*wire.MachineConfig]{[]string{"NAME", "RESULT", "STATE", "MESSAGE"}, func(config *wire.MachineConfig) []string {
		return []string{config.ID, resultOf(config), string(config.Status.State), config.Status.Message}
	}, idOf}
}

func idOf(config *wire.MachineConfig) string { return config.ID }
