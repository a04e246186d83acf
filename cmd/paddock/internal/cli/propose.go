package cli

import (
	"cmp"
	"errors"
	"slices"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/document"
)

// proposalFlags are what every command that proposes a change takes.
type proposalFlags struct {
	AllowRollout bool `help:"Approve it too, unseen. Takes an operator."`
	breakGlassFlag
	overrideFlag
	dryRunFlag
	watchFlags
	outputFlags
}

// proposal is one request for a staged change.
type proposal struct {
	send    func(client.ProposalOptions) (*wire.StagedChange, error)
	options client.ProposalOptions
	locate  locator
	// ifEmpty is the outcome where there is nothing to change. Mostly it is none, so that a pipeline may repeat itself.
	ifEmpty error
}

func (s *session) proposalOf(request *source, locate locator) (proposal, error) {
	body, err := encode(request)
	return proposal{locate: locate, send: func(options client.ProposalOptions) (*wire.StagedChange, error) {
		return s.api.ProposeChange(s.ctx, body, options)
	}}, err
}

// propose stores a change and shows it.
func (s *session) propose(p proposal, flags proposalFlags) error {
	if err := flags.check(); err != nil {
		return err
	}
	if flags.BreakGlass != "" && !flags.AllowRollout {
		return failf(exitUsage, "--break-glass approves the change too, so it goes with --allow-rollout. Or give it to paddock changes approve.")
	}
	options := p.options
	options.DryRun, options.Approve, options.BreakGlass, options.Override = flags.DryRun, flags.AllowRollout, string(flags.BreakGlass), flags.Override
	change, err := p.send(options)
	switch refusal, refused := errors.AsType[*client.Error](err); {
	case refused && slices.ContainsFunc(refusal.Faults, hasCode(wire.CodeNothingToChange)):
		s.log.line("%s", refusal.Detail)
		return p.ifEmpty
	case refused && refusal.Code == wire.CodePlanChanged:
		return s.planChanged(refusal.Plan)
	case err != nil:
		return asFailure(err, p.locate)
	}
	watches := flags.Watch && !flags.DryRun
	if !watches || flags.Output == formatTable {
		if err := s.showChange(change, flags.outputFlags); err != nil {
			return err
		}
	}
	if flags.say(s); watches {
		return s.watchChange(change.ID, flags.Timeout, flags.outputFlags)
	} else if !flags.DryRun {
		s.hint(adviceOnChange(change))
	}
	return nil
}

func hasCode(code wire.Code) func(wire.Fault) bool {
	return func(fault wire.Fault) bool { return fault.Code == code }
}

type createChange struct {
	File  string `name:"filename" short:"f" required:"" placeholder:"FILE" help:"A file, URL or - that holds the change, in JSON or YAML."`
	Force bool   `help:"With documents, take over fields that another manager has set by an apply patch."`
	proposalFlags
}

func (c *createChange) Run(s *session) error {
	if s.namespace != "" {
		// Passing over it would let the change seem narrower than it is.
		return failf(exitUsage, "-n has no effect on paddock changes create. Set fleetNamespace in the file.")
	}
	request, err := s.readWith(c.File, document.ReadLarge)
	if err != nil {
		return err
	}
	p, err := s.proposalOf(request, func(fault wire.Fault) note {
		documents, _, _ := document.Collect(cmp.Or(request.Node.Get("documents"), document.NewList())) // the server has said what is wrong with them
		if at := slices.IndexFunc(documents, func(doc document.Document) bool { return doc.Index == fault.Document }); at >= 0 {
			return (&source{Document: documents[at], file: request.file}).locate(fault)
		}
		return request.locate(fault)
	})
	if err != nil {
		return err
	}
	p.options.Force = c.Force
	return s.propose(p, c.proposalFlags)
}

type undoChange struct {
	oneChange
	proposalFlags
}

func (c *undoChange) Run(s *session) error {
	return s.propose(proposal{locate: nowhere, ifEmpty: &failure{code: exitInvalid}, send: func(options client.ProposalOptions) (*wire.StagedChange, error) {
		return s.api.UndoChange(s.ctx, c.ID, options)
	}}, c.proposalFlags)
}
