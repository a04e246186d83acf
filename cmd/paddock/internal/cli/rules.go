package cli

import (
	"cmp"

	"github.com/paddock/paddock/internal/document"
)

type policyCommands struct {
	collectionCommands
	Try tryPolicy `cmd:"" help:"List the configs that break a policy: the one in a file, or a stored one. Nothing is stored."`
}

type tryPolicy struct {
	entryFile
	outputFlags
}

type trial struct {
	Checked    int              `json:"checked"`
	Broken     int              `json:"broken"`
	Violations []*document.Node `json:"violations"`
}

func (c *tryPolicy) Run(s *session, r *resource) error {
	result, err := c.try(s, r)
	if err != nil {
		return err
	}
	if isData(c.Output) {
		err = s.printData(c.Output, result)
	} else {
		err = newPrinter(s, c.outputFlags, layoutOf([]column{{"NAME", "id", cell}, {"ERROR", "error", cell}})).stream(result.Violations...)
		s.log.line("Checked %s, of which %d would be in breach.", count(result.Checked, "config"), result.Broken)
	}
	if err == nil && result.Broken > 0 {
		return &failure{code: exitDiffers}
	}
	return err
}

func (c *tryPolicy) try(s *session, r *resource) (trial, error) {
	if c.Name+c.File == "" {
		return trial{}, failf(exitUsage, "Name a stored policy, or a file with -f.")
	}
	path, err := r.path(cmp.Or(c.Name, "trial"), "try")
	if err != nil {
		return trial{}, err
	}
	if c.File == "" {
		return fetch[trial](s, post(path))
	}
	body, err := s.readOne(c.File)
	if err != nil {
		return trial{}, err
	}
	return submit[trial](s, post(path), body)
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

func (c *presetSchema) Run(s *session, r *resource) error {
	schema, err := r.read(s, c.Name, "schema")
	if err != nil {
		return err
	}
	return s.printData(c.Output, schema)
}
