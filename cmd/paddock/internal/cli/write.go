package cli

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
)

type configList = wire.List[*wire.MachineConfig]

// writeFlags are what every command that changes configs takes.
type writeFlags struct {
	dryRunFlag
	waitFlags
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
	breakGlassFlag
}

type breakGlassFlag struct {
	BreakGlass excuse `placeholder:"REASON" help:"Set the rollout rules aside, for a reason that is audited. Takes an admin."`
}

// excuse is a reason that cannot be empty, as an unset variable would make it.
type excuse string

func (e *excuse) UnmarshalText(text []byte) error {
	if *e = excuse(strings.TrimSpace(string(text))); *e == "" {
		return errors.New("give the reason, which is audited")
	}
	return nil
}

type overrideFlag struct {
	Override bool `help:"Set aside soft policies. Takes an operator."`
}

// authorFlags are for the writes that make a revision.
type authorFlags struct {
	FieldManager string `placeholder:"NAME" help:"Who the changed fields belong to. The default is the caller."`
	overrideFlag
}

func (f authorFlags) options() client.WriteOptions {
	return client.WriteOptions{FieldManager: f.FieldManager, Override: f.Override}
}

// directWrite is one all-or-none write to configs.
type directWrite struct {
	send    func(client.WriteOptions) (*written, error)
	options client.WriteOptions
	locate  locator
	// reviewFirst marks a write that could replace machines without being refused first: a
	// rollout, or a change of settings that lets through what has consent or sets off a repair.
	reviewFirst bool
	// reviewedDigest, unless empty, is that of the one plan which may be carried out, and is consent to it.
	reviewedDigest string
	// stageable means that the same command with --staged proposes it as a change.
	stageable bool
	// keptNames are the names that a create does not draw at random.
	keptNames map[wire.ID]bool
}

// written is the answer to a change: its configs, each with its plan.
type written struct {
	configs []*wire.MachineConfig
	// plan is that of the whole write. An adoption has none.
	plan *wire.Plan
	// reviewed is the dry run that the user was asked about, if there was one.
	reviewed *written
}

func oneWritten(config *wire.MachineConfig, err error) (*written, error) {
	if err != nil {
		return nil, err
	}
	return &written{configs: []*wire.MachineConfig{config}, plan: config.Plan}, nil
}

// plan makes a dry run.
func (c directWrite) plan(options client.WriteOptions) (*written, error) {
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

func (c directWrite) warnings(answer *written) (notes []note) {
	if answer == nil {
		return nil
	}
	if answer.plan != nil {
		notes = notesOf(severityWarning, answer.plan.Warnings, nowhere)
	}
	for _, config := range answer.configs {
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
func (s *session) write(c directWrite, flags writeFlags, consent consentFlags) ([]*wire.MachineConfig, error) {
	if err := flags.check(); err != nil {
		return nil, err
	}
	options := c.options
	options.BreakGlass = string(consent.BreakGlass)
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
		return nil, c.refusal(err, options)
	}
	place := func(n note) note {
		if n.Code == wire.CodeSuspended {
			n.Detail = "" // it may hold a time, which has moved on since the review
		}
		return n
	}
	shown := map[note]bool{}
	for _, n := range c.warnings(answer.reviewed) {
		shown[place(n)] = true
	}
	s.printNotes(slices.DeleteFunc(c.warnings(answer), func(n note) bool { return shown[place(n)] }))
	return answer.configs, nil
}

// writeEach makes one change to each named config.
func (s *session) writeEach(names []string, flags writeFlags, consent consentFlags, prepare func(wire.ID) (directWrite, error)) error {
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
	return s.firstOf(refused, s.conclude(stored, flags, resultLayout(flags.DryRun), len(ids)))
}

// firstOf gives the first failure, and reports a second.
func (s *session) firstOf(first, second error) error {
	if first == nil {
		return second
	}
	s.report(second)
	return first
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
		outcome = s.await(configs, flags.waitFlags)
		if flags.forMachines() {
			shape = rollLayout
		}
	}
	if flags.DryRun && flags.Output == formatTable && printPlans(s.out, configs) {
		s.out.line("")
	}
	defer flags.say(s)
	if err := newPrinter(s, flags.outputFlags, shape).named(configs, asked); err != nil {
		return err
	}
	if !flags.DryRun && !flags.forMachines() {
		s.sayMachinesFollow(configs)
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

// rollLayout leaves the messages to the errors that follow it.
var rollLayout = layout[*wire.MachineConfig]{[]string{"NAME", "RESULT", "STATE", "HEALTH", "UP-TO-DATE", "FAILED"}, func(config *wire.MachineConfig) []string {
	counts := machinesOf([]*wire.MachineConfig{config})
	return []string{config.ID, resultOf(config), string(config.Status.State), healthOf(config), outOf(counts.UpToDate, counts.Desired), strconv.Itoa(counts.Failed)}
}, idOf}

func idOf(config *wire.MachineConfig) string { return config.ID }
