package cli

import (
	"context"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/document"
)

type oneConfig struct {
	Name string `arg:"" complete:"config" help:"NAME or NAMESPACE/NAME."`
}

type someConfigs struct {
	Names []string `arg:"" name:"name" complete:"config" help:"NAME or NAMESPACE/NAME."`
}

type patchCommand struct {
	oneConfig
	Patch string `short:"p" xor:"patch" placeholder:"TEXT" help:"The patch, in JSON or YAML."`
	File  string `name:"filename" short:"f" aliases:"patch-file" xor:"patch" placeholder:"FILE" help:"A file, URL or - that holds the patch."`
	setFlags
	Type  string `enum:"merge,apply" default:"merge" help:"merge changes what the patch names. apply lists all that one field manager wants."`
	Force bool   `help:"With --type apply, take over fields that another manager owns."`
	consentFlags
	authorFlags
	writeFlags
}

func (c *patchCommand) Run(s *session) error {
	if c.Force && c.Type != "apply" {
		return failf(exitUsage, "--force goes with --type apply. A merge patch always takes over what it changes.")
	}
	return s.writeEach([]string{c.Name}, c.writeFlags, c.consentFlags, func(id wire.ID) (change, error) {
		patch, err := c.read(s, id)
		if err != nil {
			return change{}, err
		}
		body, err := encode(patch)
		write := s.api.MergePatch
		if c.Type == "apply" {
			write = s.api.ApplyPatch
		}
		options := c.options()
		options.Force = c.Force
		return change{
			send: func(options client.WriteOptions) (*written, error) {
				return oneWritten(write(s.ctx, id, body, options))
			},
			options: options, locate: patch.locate,
			// An apply patch also unsets the settings that it has stopped listing.
			reviewFirst: c.Type == "apply" || patch.hasSettings(),
		}, err
	})
}

func (c *patchCommand) read(s *session, id wire.ID) (*source, error) {
	changes, err := c.transformation()
	if err != nil {
		return nil, err
	}
	patch := &source{Document: document.Document{Node: document.NewMap()}}
	switch {
	case c.File != "":
		patch, err = s.readOne(c.File)
	case c.Patch != "":
		patch, err = parseOne("--patch", []byte(c.Patch))
	case len(changes.assignments) == 0:
		err = failf(exitUsage, "Say what to change, with -p, -f, --set or --unset.")
	}
	if err != nil || len(changes.assignments) == 0 {
		return patch, err
	}
	if patch.block().name == "" {
		config, err := s.config(id)
		if err != nil {
			return nil, err
		}
		patch.Node = patch.Node.With([]string{config.Block}, document.NewMap())
	}
	changes.oneDriver = true
	if faults := changes.apply(patch); len(faults) > 0 {
		return nil, &failure{code: exitInvalid, notes: faults}
	}
	return patch, changes.checkUsed([]*source{patch})
}

// action is a write that takes nothing but a config's id.
type action func(context.Context, wire.ID, client.WriteOptions) (*wire.MachineConfig, error)

// each makes the action a change like the model, for any config.
func (s *session) each(do action, model change) func(wire.ID) (change, error) {
	return func(id wire.ID) (change, error) {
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
	return s.writeEach([]string{c.Name}, c.writeFlags, c.consentFlags, s.each(rollback, change{options: c.options()}))
}

type rolloutCommand struct {
	someConfigs
	consentFlags
	writeFlags
}

func (c *rolloutCommand) Run(s *session) error {
	return s.writeEach(c.Names, c.writeFlags, c.consentFlags, s.each(s.api.Rollout, change{reviewFirst: true}))
}

type acceptDriftCommand struct {
	someConfigs
	consentFlags
	authorFlags
	writeFlags
}

func (c *acceptDriftCommand) Run(s *session) error {
	return s.writeEach(c.Names, c.writeFlags, c.consentFlags, s.each(s.api.AcceptDrift, change{options: c.options()}))
}

type resumeCommand struct {
	someConfigs
	consentFlags
	writeFlags
}

func (c *resumeCommand) Run(s *session) error {
	return s.writeEach(c.Names, c.writeFlags, c.consentFlags, s.each(s.api.Resume, change{reviewFirst: true}))
}

// plainWrite is a command that never replaces a machine.
type plainWrite struct {
	someConfigs
	writeFlags
}

func (c *plainWrite) run(s *session, do action) error {
	return s.writeEach(c.Names, c.writeFlags, consentFlags{}, s.each(do, change{}))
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
