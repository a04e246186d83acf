package cli

import (
	"cmp"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

type policyCommands struct {
	collectionCommands
	Try tryPolicy `cmd:"" help:"List the configs that break a policy: the one in a file, or a stored one. Nothing is stored."`
}

type tryPolicy struct {
	entryFile
	outputFlags
}

var violationLayout = layout[wire.Violation]{
	[]string{"NAME", "ERROR"},
	func(v wire.Violation) []string { return []string{v.ID, textCell(v.Error)} },
	func(v wire.Violation) string { return v.ID },
}

func (c *tryPolicy) Run(s *session) error {
	result, err := c.try(s)
	if err != nil {
		return err
	}
	if isData(c.Output) {
		err = s.printData(c.Output, result)
	} else {
		err = newPrinter(s, c.outputFlags, violationLayout).stream(result.Violations...)
		s.log.line("Checked %s, of which %d would be in breach.", core.Count(result.Checked, "config"), result.Broken)
		if result.Truncated {
			s.log.line("Only the first %d are listed.", len(result.Violations))
		}
	}
	if err == nil && result.Broken > 0 {
		return &failure{code: exitDiffers}
	}
	return err
}

func (c *tryPolicy) try(s *session) (wire.Trial, error) {
	if c.Name+c.File == "" {
		return wire.Trial{}, failf(exitUsage, "Name a stored policy, or a file with -f.")
	}
	if c.File == "" {
		return s.api.TryPolicy(s.ctx, c.Name, nil)
	}
	body, err := s.readOne(c.File)
	if err != nil {
		return wire.Trial{}, err
	}
	data, err := encode(body)
	if err != nil {
		return wire.Trial{}, err
	}
	result, err := s.api.TryPolicy(s.ctx, cmp.Or(c.Name, "trial"), data)
	if err != nil {
		return result, asFailure(err, body.locate)
	}
	return result, nil
}

type presetCommands struct {
	collectionCommands
	Schema presetSchema `cmd:"" help:"Print the JSON Schema of what a preset leaves to fill in."`
}

type oneEntry struct {
	Name string `arg:"" complete:"entry" help:"Its name."`
}

type presetSchema struct {
	oneEntry
	Output string `short:"o" enum:"json,yaml" default:"json" help:"json or yaml."`
}

func (c *presetSchema) Run(s *session) error {
	schema, err := s.api.PresetSchema(s.ctx, c.Name)
	if err != nil {
		return err
	}
	return s.printData(c.Output, schema)
}
