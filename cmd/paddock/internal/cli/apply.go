package cli

import (
	"slices"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/machineconfig"
)

// applyFlags are what apply and diff share.
type applyFlags struct {
	fileFlags
	Force bool `help:"Take over fields that another manager has set by an apply patch."`
	authorFlags
}

type applyCommand struct {
	applyFlags
	consentFlags
	writeFlags
	stagedFlags `group:"Staging:"`
}

func (c *applyCommand) Run(s *session) error {
	if err := c.stagedFlags.check(c.authorFlags, c.writeFlags); err != nil {
		return err
	}
	b, err := c.load(s)
	if err != nil {
		return err
	}
	apply, err := c.prepare(s, b)
	if err != nil {
		return err
	}
	if c.Staged {
		return c.propose(s, b)
	}
	configs, err := s.write(apply, c.writeFlags, c.consentFlags)
	if err != nil {
		return err
	}
	return s.conclude(configs, c.writeFlags, resultLayout(c.DryRun), asList)
}

// prepare makes one apply of the files.
func (f *applyFlags) prepare(s *session, b *bundle) (directWrite, error) {
	s.printNotes(b.skipped)
	body, err := encode(b.sources...)
	if err != nil {
		return directWrite{}, err
	}
	if len(body) > document.MaxApplyBytes || len(b.sources) > document.MaxDocuments {
		return directWrite{}, failf(exitInvalid, "The files hold %s in %d MiB, and one apply takes up to %d in %d MiB. Apply them in parts.",
			count(len(b.sources), "config"), len(body)>>20, document.MaxDocuments, document.MaxApplyBytes>>20)
	}
	apply := directWrite{options: f.options(), locate: b.locate, stageable: !f.KeepNames, reviewFirst: slices.ContainsFunc(b.sources, (*source).hasSettings)}
	apply.options.Force, apply.options.KeepNames = f.Force, f.KeepNames
	apply.send = func(options client.WriteOptions) (*written, error) {
		result, err := s.api.Apply(s.ctx, body, options)
		if err != nil {
			return nil, err
		}
		return &written{configs: result.Items, plan: result.Plan}, nil
	}
	if f.KeepNames {
		apply.keptNames = b.names()
	}
	if len(b.faults) == 0 {
		return apply, nil
	}
	// The files that could be read are checked too, so that one run shows every fault.
	faults := b.faults
	if len(b.sources) > 0 {
		if _, err := apply.plan(apply.options); err != nil {
			faults = append(faults, asFailure(err, b.locate).notes...)
		}
	}
	return directWrite{}, &failure{code: exitInvalid, message: "Nothing was stored.", notes: faults}
}

type diffCommand struct {
	applyFlags
	outputFlags
}

func (c *diffCommand) Run(s *session) error {
	b, err := c.load(s)
	if err != nil {
		return err
	}
	apply, err := c.prepare(s, b)
	if err != nil {
		return err
	}
	configs, err := s.write(apply, writeFlags{dryRunFlag: dryRunFlag{true}}, consentFlags{})
	if err != nil {
		return err
	}
	configs = slices.DeleteFunc(configs, func(config *wire.MachineConfig) bool { return config.Plan.Action == wire.ActionNone })
	if c.Output == formatTable {
		printPlans(s.out, configs)
	} else if err := newPrinter(s, c.outputFlags, resultLayout(true)).named(configs, asList); err != nil {
		return err
	}
	if len(configs) > 0 {
		return &failure{code: exitDiffers}
	}
	return nil
}

type validateCommand struct {
	fileFlags
	Strict bool `help:"Fail on warnings too."`
	dataFlags
}

type validation struct {
	Valid   bool   `json:"valid"`
	Configs int    `json:"configs"`
	Notes   []note `json:"notes"`
}

func (c *validateCommand) Run(s *session) error {
	b, err := c.load(s)
	if err != nil {
		return err
	}
	faults, warnings := machineconfig.Validate(b.documents(), c.KeepNames)
	failures := len(b.faults) + len(faults)
	notes := slices.Concat(b.skipped, notesOf(severityWarning, warnings, b.locate), b.faults, notesOf(severityError, faults, b.locate))
	result := validation{failures == 0 && (!c.Strict || len(warnings) == 0), len(b.sources), append([]note{}, notes...)}
	if isData(c.Output) {
		err = s.printData(c.Output, result)
	} else {
		s.printNotes(notes)
		s.out.line("Checked %s: %s, %s.", count(result.Configs, "config"), count(failures, "error"), count(len(warnings), "warning"))
	}
	if err == nil && !result.Valid {
		return &failure{code: exitInvalid}
	}
	return err
}

type exportCommand struct {
	filterFlags
}

func (c *exportCommand) Run(s *session) error {
	manifests, err := s.api.Export(s.ctx, c.filter(s))
	if err == nil {
		_, err = s.out.Write(manifests)
	}
	return err
}
