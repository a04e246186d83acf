package cli

import (
	"context"
	"strings"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
)

type changeCommands struct {
	Create  createChange  `cmd:"" help:"Propose the change in a file. No config changes until it is approved."`
	List    listChanges   `cmd:"" default:"withargs" aliases:"ls" help:"List changes, newest first. This is the default."`
	Get     getChange     `cmd:"" aliases:"describe" help:"Show a change with its waves, values and steps."`
	Steps   listSteps     `cmd:"" help:"List a change's steps."`
	Watch   watchChange   `cmd:"" help:"Follow a change to its end, and fail unless it succeeds."`
	Approve approveChange `cmd:"" help:"Consent to a change's plan. Takes an operator."`
	Pause   pauseChange   `cmd:"" help:"Start no more steps for now."`
	Resume  resumeChange  `cmd:"" help:"Go on after a pause, or open a manual gate. Takes an operator."`
	Cancel  cancelChange  `cmd:"" help:"End a change, or turn a proposal down. What it has written stays."`
	Retry   retryStep     `cmd:"" help:"Give a step another turn. Takes an operator."`
	Skip    skipStep      `cmd:"" help:"Go on without a step. Takes an operator."`
	Undo    undoChange    `cmd:"" help:"Propose to take back the steps that were written."`
}

type oneChange struct {
	ID string `arg:"" complete:"change" help:"The change's id."`
}

type listChanges struct {
	States []wire.ChangeState `name:"state" complete:"change-state" help:"Proposed, Running, Paused, Halted, Succeeded or Cancelled, or several with commas."`
	Limit  uint               `default:"100" help:"Show the newest so many; 0 is all."`
	Cursor string             `help:"Go on where an earlier --limit stopped."`
	outputFlags
}

func (c *listChanges) Run(s *session) error {
	list, err := s.api.Changes(s.namespace, c.States...).Take(s.ctx, c.Cursor, c.Limit)
	if err != nil {
		return err
	}
	return newPrinter(s, c.outputFlags, changeLayout).list(list)
}

type getChange struct {
	oneChange
	outputFlags
}

func (c *getChange) Run(s *session) error {
	change, err := s.api.Change(s.ctx, c.ID)
	if err != nil {
		return err
	}
	defer s.hint(adviceOnChange(change))
	return s.showChange(change, c.outputFlags)
}

type listSteps struct {
	oneChange
	States []wire.StepState `name:"state" complete:"step-state" help:"A step's state, such as Failed, or several with commas."`
	outputFlags
}

func (c *listSteps) Run(s *session) error {
	list, err := s.api.Steps(c.ID, c.States...).Take(s.ctx, "", 0)
	if err != nil {
		return err
	}
	return newPrinter(s, c.outputFlags, stepLayout).list(list)
}

type watchChange struct {
	oneChange
	Timeout time.Duration `placeholder:"SPAN" help:"How long to watch, as in 4h. The default is no limit."`
	outputFlags
}

func (c *watchChange) Run(s *session) error {
	if err := checkTimeout(c.Timeout); err != nil {
		return err
	}
	return s.watchChange(c.ID, c.Timeout, c.outputFlags)
}

// watchFlags are for the commands after which a change may run.
type watchFlags struct {
	Watch   bool          `short:"w" help:"Then follow the change to its end, and fail unless it succeeds."`
	Timeout time.Duration `placeholder:"SPAN" help:"How long to watch, as in 4h. The default is no limit."`
}

func (f watchFlags) check() error {
	if f.Timeout != 0 && !f.Watch {
		return failf(exitUsage, "--timeout goes with --watch.")
	}
	return checkTimeout(f.Timeout)
}

// steering is what every command to a stored change takes.
type steering struct {
	oneChange
	dryRunFlag
	outputFlags
}

type changeCommand func(context.Context, string, client.ChangeOptions) (*wire.StagedChange, error)

func (c *steering) run(s *session, then watchFlags, do changeCommand) error {
	if err := then.check(); err != nil {
		return err
	}
	change, err := do(s.ctx, c.ID, client.ChangeOptions{DryRun: c.DryRun})
	switch {
	case err != nil:
		return err
	case c.DryRun:
		defer c.say(s)
	case then.Watch:
		return s.watchChange(c.ID, then.Timeout, c.outputFlags)
	default:
		defer s.hint(adviceOnChange(change))
	}
	return newPrinter(s, c.outputFlags, changeLayout).stream(change)
}

type approveChange struct {
	steering
	breakGlassFlag
	watchFlags
}

func (c *approveChange) Run(s *session) error {
	return c.run(s, c.watchFlags, func(ctx context.Context, id string, options client.ChangeOptions) (*wire.StagedChange, error) {
		options.BreakGlass = string(c.BreakGlass)
		return s.api.ApproveChange(ctx, id, options)
	})
}

type pauseChange struct{ steering }

func (c *pauseChange) Run(s *session) error { return c.run(s, watchFlags{}, s.api.PauseChange) }

type resumeChange struct {
	steering
	watchFlags
}

func (c *resumeChange) Run(s *session) error { return c.run(s, c.watchFlags, s.api.ResumeChange) }

type cancelChange struct {
	steering
	Reason string `placeholder:"TEXT" help:"Why, for the proposer and the audit log."`
}

func (c *cancelChange) Run(s *session) error {
	return c.run(s, watchFlags{}, func(ctx context.Context, id string, options client.ChangeOptions) (*wire.StagedChange, error) {
		return s.api.CancelChange(ctx, id, c.Reason, options)
	})
}

// decision is an operator's word on one step.
type decision struct {
	steering
	Step int `arg:"" help:"The step's number."`
	watchFlags
}

func (c *decision) decide(s *session, do func(context.Context, string, int, client.ChangeOptions) (*wire.StagedChange, error)) error {
	return c.run(s, c.watchFlags, func(ctx context.Context, id string, options client.ChangeOptions) (*wire.StagedChange, error) {
		return do(ctx, id, c.Step, options)
	})
}

type retryStep struct{ decision }

func (c *retryStep) Run(s *session) error { return c.decide(s, s.api.RetryStep) }

type skipStep struct{ decision }

func (c *skipStep) Run(s *session) error { return c.decide(s, s.api.SkipStep) }

func adviceOnChange(change *wire.StagedChange) string {
	return strings.ReplaceAll(adviceByChangeState[change.State], "ID", change.ID)
}
