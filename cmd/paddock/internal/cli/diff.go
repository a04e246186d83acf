package cli

import (
	"fmt"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
)

type diffCommand struct {
	applyFlags
	Staged    bool   `help:"Plan as apply --staged does, which may set what an earlier change has set. A saved plan is then proposed as a change."`
	SavePlan  string `placeholder:"FILE" help:"Save the plan, for apply --plan. It holds no secret."`
	Output    string `short:"o" enum:"table,markdown,json,yaml,name" default:"table" help:"table, markdown, json, yaml or name."`
	NoHeaders bool   `help:"Has no effect, since a diff has no header."`
}

func (c *diffCommand) Run(s *session) error {
	if c.Staged {
		if err := c.checkStageable(); err != nil {
			return err
		}
	}
	b, apply, err := c.prepare(s)
	if err != nil {
		return err
	}
	if c.Staged {
		apply.options.FieldManager = machineconfig.EditManager
	}
	found, err := c.compare(s, b, apply)
	if err != nil {
		return err
	}
	s.printNotes(slices.Concat(found.warnings, found.spared))
	if found.uncompared > 0 {
		s.log.line("warning: %s", found.onSecrets())
	}
	if c.SavePlan != "" {
		if err := c.save(s, found); err != nil {
			return err
		}
	}
	all := slices.Concat(found.changed, found.pruned)
	switch c.Output {
	case formatTable:
		found.print(s.out)
	case formatMarkdown:
		found.printMarkdown(s.out, c.Staged)
	default:
		err = newPrinter(s, outputFlags{Output: c.Output}, resultLayout(true)).named(all, asList)
	}
	if err == nil && len(all) > 0 && s.out.err == nil {
		return &failure{code: exitDiffers}
	}
	return err
}

// comparison is what applying some files would do now.
type comparison struct {
	digest string
	// changed and pruned are configs with their plans.
	changed, pruned []*wire.MachineConfig
	// spared says which configs are not pruned, although the files no longer hold them.
	warnings, spared []note
	// uncompared counts the secrets that the server took to be unchanged.
	uncompared int
}

func (f *applyFlags) compare(s *session, b *bundle, apply directWrite) (*comparison, error) {
	planned, err := apply.plan(apply.options)
	if err != nil {
		return nil, asFailure(err, apply.locate)
	}
	found := &comparison{
		digest:  planned.plan.Digest,
		changed: where(planned.configs, func(config *wire.MachineConfig) bool { return config.Plan.Action != wire.ActionNone }),
	}
	for _, warning := range apply.warnings(planned) {
		if warning.Code == wire.CodeNotCompared {
			found.uncompared++
		} else {
			found.warnings = append(found.warnings, warning)
		}
	}
	if f.Prune {
		found.pruned, found.spared, err = f.leftovers(s, b, planned.configs)
	}
	return found, err
}

func (c *comparison) onSecrets() string {
	return fmt.Sprintf("Secrets and user data were not compared, since that takes an editor. The plan takes %s to be unchanged.", core.Count(c.uncompared, "such value"))
}

func (c *comparison) print(to *screen) {
	for _, config := range c.pruned {
		printConfigPlan(to, config)
	}
	printPlans(to, c.changed)
}
