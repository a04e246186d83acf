package cli

import (
	"context"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
)

type oneConfig struct {
	Name string `arg:"" complete:"config" help:"NAME or NAMESPACE/NAME."`
}

type someConfigs struct {
	Names []string `arg:"" name:"name" complete:"config" help:"NAME or NAMESPACE/NAME."`
}

// action is a write that takes nothing but a config's id.
type action func(context.Context, wire.ID, client.WriteOptions) (*wire.MachineConfig, error)

// each makes the action a change like the model, for any config.
func (s *session) each(do action, model directWrite) func(wire.ID) (directWrite, error) {
	return func(id wire.ID) (directWrite, error) {
		model.send = func(options client.WriteOptions) (*written, error) { return oneWritten(do(s.ctx, id, options)) }
		return model, nil
	}
}

type rollbackCommand struct {
	oneConfig
	To *int64 `aliases:"to-revision" placeholder:"GENERATION" help:"The generation to go back to. The default is the last whose values differ."`
	consentFlags
	authorFlags
	writeFlags
}

func (c *rollbackCommand) Run(s *session) error {
	var generation int64
	if c.To != nil {
		if generation = *c.To; generation < 1 {
			return failf(exitInvalid, "--to takes a generation, from 1. paddock history lists them.")
		}
	}
	rollback := func(ctx context.Context, id wire.ID, options client.WriteOptions) (*wire.MachineConfig, error) {
		return s.api.Rollback(ctx, id, generation, options)
	}
	return s.writeEach([]string{c.Name}, c.writeFlags, c.consentFlags, s.each(rollback, directWrite{options: c.options()}))
}

type rolloutCommand struct {
	someConfigs
	consentFlags
	writeFlags
}

func (c *rolloutCommand) Run(s *session) error {
	return s.writeEach(c.Names, c.writeFlags, c.consentFlags, s.each(s.api.Rollout, directWrite{reviewFirst: true}))
}

type acceptDriftCommand struct {
	someConfigs
	consentFlags
	authorFlags
	writeFlags
}

func (c *acceptDriftCommand) Run(s *session) error {
	return s.writeEach(c.Names, c.writeFlags, c.consentFlags, s.each(s.api.AcceptDrift, directWrite{options: c.options()}))
}

type resumeCommand struct {
	someConfigs
	consentFlags
	writeFlags
}

func (c *resumeCommand) Run(s *session) error {
	return s.writeEach(c.Names, c.writeFlags, c.consentFlags, s.each(s.api.Resume, directWrite{reviewFirst: true}))
}

// plainWrite is a command that never replaces a machine.
type plainWrite struct {
	someConfigs
	writeFlags
}

func (c *plainWrite) run(s *session, do action) error {
	return s.writeEach(c.Names, c.writeFlags, consentFlags{}, s.each(do, directWrite{}))
}

type syncCommand struct{ plainWrite }

func (c *syncCommand) Run(s *session) error { return c.run(s, s.api.Sync) }

type suspendCommand struct{ plainWrite }

func (c *suspendCommand) Run(s *session) error { return c.run(s, s.api.Suspend) }

type deleteCommand struct {
	Orphan bool `help:"Let go of the config and leave it in Rancher, in use or not. Takes an operator."`
	plainWrite
}

func (c *deleteCommand) Run(s *session) error {
	if c.Orphan {
		return c.run(s, s.api.ReleaseConfig)
	}
	return c.run(s, s.api.DeleteConfig)
}
