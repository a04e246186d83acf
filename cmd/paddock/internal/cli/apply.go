package cli

import (
	"slices"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/machineconfig"
)

// applyFlags are what apply and diff share.
type applyFlags struct {
	fileFlags
	Force bool `help:"Take over fields that another manager has set by an apply patch."`
	Prune bool `help:"Also delete the unused configs that match -l and that the files no longer hold, in the files' namespaces."`
	authorFlags
}

func (f *applyFlags) checkStageable() error {
	if f.KeepNames || f.Prune || f.FieldManager != "" {
		return failf(exitUsage, "--staged goes with none of --keep-names, --prune and --field-manager. A document still updates the config that has its name.")
	}
	return nil
}

type applyCommand struct {
	applyFlags
	Plan *string `placeholder:"FILE" help:"Carry out, and consent to, exactly what diff --save-plan saved, or else nothing."`
	consentFlags
	writeFlags
	stagedFlags `group:"Staging:"`
}

func (c *applyCommand) Run(s *session) (err error) {
	var reviewed *savedPlan
	if c.Plan != nil {
		if reviewed, err = c.readPlan(s); err != nil {
			return err
		}
	}
	if err := c.check(c.authorFlags, c.writeFlags); err != nil {
		return err
	}
	if c.Staged {
		return c.propose(s, reviewed)
	}
	b, apply, err := c.prepare(s)
	if err != nil {
		return err
	}
	found := &comparison{}
	if c.Prune || reviewed != nil {
		if found, err = c.compare(s, b, apply); err != nil {
			return err
		}
	}
	if reviewed != nil {
		if err := reviewed.check(s, found); err != nil {
			return err
		}
		apply.reviewedDigest = reviewed.Digest
	}
	configs, err := s.write(apply, c.writeFlags, c.consentFlags)
	if err != nil {
		return err
	}
	s.printNotes(found.spared)
	deleted, refused := s.prune(found.pruned, configs, c.DryRun)
	return s.firstOf(refused, s.conclude(append(configs, deleted...), c.writeFlags, resultLayout(c.DryRun), asList))
}

// prepare reads the files into one apply.
func (f *applyFlags) prepare(s *session) (*bundle, directWrite, error) {
	if selector, err := parseSelector("--selector", f.Selector); f.Prune && err == nil && selector.Empty() {
		return nil, directWrite{}, failf(exitUsage, "--prune needs -l, with labels that only the configs of these files have, as in -l repo=platform.")
	}
	b, err := f.load(s)
	if err != nil {
		return nil, directWrite{}, err
	}
	apply, err := f.writeOf(s, b)
	return b, apply, err
}

func (f *applyFlags) writeOf(s *session, b *bundle) (directWrite, error) {
	s.printNotes(b.skipped)
	body, err := encode(b.sources...)
	if err != nil {
		return directWrite{}, err
	}
	if len(body) > document.MaxApplyBytes || len(b.sources) > document.MaxDocuments {
		return directWrite{}, failf(exitInvalid, "The files hold %s in %d MiB, and one apply takes up to %d in %d MiB. Apply them in parts.",
			core.Count(len(b.sources), "config"), len(body)>>20, document.MaxDocuments, document.MaxApplyBytes>>20)
	}
	apply := directWrite{options: f.options(), locate: b.locate, stageable: f.checkStageable() == nil, reviewFirst: slices.ContainsFunc(b.sources, (*source).hasSettings)}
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
		s.out.line("Checked %s: %s, %s.", core.Count(result.Configs, "config"), core.Count(failures, "error"), core.Count(len(warnings), "warning"))
	}
	if err == nil && !result.Valid {
		return &failure{code: exitInvalid}
	}
	return err
}
