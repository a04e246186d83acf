package cli

import (
	"reflect"
	"slices"
	"strings"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/document"
)

type patchCommand struct {
	Name  string `arg:"" optional:"" complete:"config" help:"NAME or NAMESPACE/NAME. With --staged, filters may stand in its place."`
	Patch string `short:"p" xor:"patch" placeholder:"TEXT" help:"The patch, in JSON or YAML."`
	File  string `name:"filename" short:"f" aliases:"patch-file" xor:"patch" placeholder:"FILE" help:"A file, URL or - that holds the patch."`
	setFlags
	Type  string `enum:"merge,apply" default:"merge" help:"merge changes what the patch names. apply lists all that one field manager wants."`
	Force bool   `help:"With --type apply, take over fields that another manager owns."`
	consentFlags
	authorFlags
	writeFlags
	stagedFlags `group:"Staging:"`
	filterFlags
	Role string `complete:"role" group:"Filters:" help:"Only the configs of a pool with this role: etcd, controlPlane or worker."`
}

func (c *patchCommand) Run(s *session) error {
	if err := c.check(c.authorFlags, c.writeFlags); err != nil {
		return err
	}
	switch filters := !reflect.ValueOf(c.filterFlags).IsZero() || c.Role != ""; {
	case c.Force && c.Type != "apply":
		return failf(exitUsage, "--force goes with --type apply. A merge patch always takes over what it changes.")
	case filters == (c.Name != ""):
		return failf(exitUsage, "Give either a name, or filters such as -l with --staged.")
	case c.Staged:
		return c.propose(s)
	case filters:
		return failf(exitUsage, "Many configs are patched by a staged change. Add --staged.")
	}
	return s.writeEach([]string{c.Name}, c.writeFlags, c.consentFlags, func(id wire.ID) (directWrite, error) {
		patch, err := c.read(s, s.blockOf(id))
		if err != nil {
			return directWrite{}, err
		}
		body, err := encode(patch)
		write := s.api.MergePatch
		if c.Type == "apply" {
			write = s.api.ApplyPatch
		}
		options := c.options()
		options.Force = c.Force
		return directWrite{
			send: func(options client.WriteOptions) (*written, error) {
				return oneWritten(write(s.ctx, id, body, options))
			},
			options: options, locate: patch.locate, stageable: c.Type == "merge" && !patch.hasSettings(),
			// An apply patch also unsets the settings that it has stopped listing.
			reviewFirst: c.Type == "apply" || patch.hasSettings(),
		}, err
	})
}

func (s *session) blockOf(id wire.ID) func() ([]string, error) {
	return func() ([]string, error) {
		config, err := s.config(id)
		if err != nil {
			return nil, err
		}
		return []string{config.Block}, nil
	}
}

// read gives the patch. blocks gives those of the configs that it is for, where a flag names a field alone.
func (c *patchCommand) read(s *session, blocks func() ([]string, error)) (*source, error) {
	changes, err := c.transformation()
	if err != nil {
		return nil, err
	}
	patch := emptySource()
	switch {
	case c.File != "":
		patch, err = s.readOne(c.File)
	case c.Patch != "":
		patch, err = parseOne("--patch", []byte(c.Patch), document.ReadOne)
	case len(changes.assignments) == 0:
		err = failf(exitUsage, "Say what to change, with -p, -f, --set or --unset.")
	}
	if err != nil || len(changes.assignments) == 0 {
		return patch, err
	}
	if fields := changes.fields(); len(fields) > 0 && patch.block().name == "" {
		candidates, err := blocks()
		if err != nil {
			return nil, err
		}
		block, err := blockWith(fields, candidates)
		if err != nil {
			return nil, err
		}
		patch.Node = patch.Node.With([]string{block}, document.NewMap())
	}
	changes.oneDriver = true
	if faults := changes.apply(patch); len(faults) > 0 {
		return nil, &failure{code: exitInvalid, notes: faults}
	}
	return patch, changes.checkUsed([]*source{patch})
}

// fields gives the paths that stand for a driver's field: those that fit no document without a block.
func (t *transformation) fields() (paths []string) {
	for _, a := range t.assignments {
		if trial := *a; trial.apply(emptySource(), false) == nil && !trial.used {
			paths = append(paths, a.path)
		}
	}
	return paths
}

// blockWith picks the one block that can have all of the fields.
func blockWith(fields, blocks []string) (string, error) {
	fitting := slices.DeleteFunc(slices.Clone(blocks), func(block string) bool {
		return len(blocks) > 1 && slices.ContainsFunc(fields, func(field string) bool {
			if named, _, qualified := strings.Cut(field, "."); qualified {
				return driverName(named) != driverName(block)
			}
			driver := builtIn().ByBlock(block)
			return driver != nil && driver.Lookup(field) == nil
		})
	})
	if len(fitting) != 1 {
		return "", failf(exitUsage, "A patch is for one driver, and the configs have %s. Add --driver, or write BLOCK.FIELD.", strings.Join(blocks, " and "))
	}
	return fitting[0], nil
}
