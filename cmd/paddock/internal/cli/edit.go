package cli

import (
	"net/http"
	"strconv"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/document"
)

const (
	mergePatchType = "application/merge-patch+json"
	applyPatchType = "application/apply-patch+yaml"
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
		contentType := mergePatchType
		if c.Type == "apply" {
			contentType = applyPatchType
		}
		r := request{method: http.MethodPatch, path: configPath(id)}.withBody(contentType, body).withFlag("force", c.Force)
		// An apply patch also unsets the settings that it has stopped listing.
		return change{request: c.on(r), locate: patch.locate, planFirst: c.Type == "apply" || patch.hasSettings()}, err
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

type rollbackCommand struct {
	oneConfig
	To *int64 `aliases:"to-revision" placeholder:"GENERATION" help:"The generation to go back to. The default is the one before the latest."`
	consentFlags
	authorFlags
	writeFlags
}

func (c *rollbackCommand) Run(s *session) error {
	return s.writeEach([]string{c.Name}, c.writeFlags, c.consentFlags, func(id wire.ID) (change, error) {
		r, to := c.on(post(configPath(id)+"/rollback")), c.To
		if to == nil {
			config, err := s.config(id)
			if err != nil {
				return change{}, err
			}
			if config.Generation == 1 {
				return change{}, failf(exitInvalid, "%s has only one revision.", id)
			}
			r, to = r.ifGeneration(config.Generation), new(config.Generation-1)
		}
		return change{request: r.withJSON(map[string]int64{"generation": *to})}, nil
	})
}

type rolloutCommand struct {
	someConfigs
	consentFlags
	writeFlags
}

func (c *rolloutCommand) Run(s *session) error {
	return s.writeEach(c.Names, c.writeFlags, c.consentFlags, func(id wire.ID) (change, error) {
		return change{request: post(configPath(id) + "/rollout"), planFirst: true}, nil
	})
}

type acceptDriftCommand struct {
	someConfigs
	consentFlags
	authorFlags
	writeFlags
}

func (c *acceptDriftCommand) Run(s *session) error {
	return s.writeEach(c.Names, c.writeFlags, c.consentFlags, func(id wire.ID) (change, error) {
		return change{request: c.on(post(configPath(id) + "/accept-drift"))}, nil
	})
}

// plainWrite is a command that never replaces a machine.
type plainWrite struct {
	someConfigs
	writeFlags
}

func (c *plainWrite) send(s *session, r request) error {
	return s.writeEach(c.Names, c.writeFlags, consentFlags{}, func(id wire.ID) (change, error) {
		one := r
		one.path = configPath(id) + r.path
		return change{request: one}, nil
	})
}

type syncCommand struct{ plainWrite }

func (c *syncCommand) Run(s *session) error { return c.send(s, post("/sync")) }

func suspension(suspended bool) request {
	return request{method: http.MethodPatch}.withBody(mergePatchType, []byte(`{"suspended":`+strconv.FormatBool(suspended)+`}`))
}

type suspendCommand struct{ plainWrite }

func (c *suspendCommand) Run(s *session) error { return c.send(s, suspension(true)) }

type resumeCommand struct {
	someConfigs
	consentFlags
	writeFlags
}

func (c *resumeCommand) Run(s *session) error {
	return s.writeEach(c.Names, c.writeFlags, c.consentFlags, func(id wire.ID) (change, error) {
		r := suspension(false)
		r.path = configPath(id)
		return change{request: r, planFirst: true}, nil
	})
}

type deleteCommand struct {
	Orphan bool `help:"Let go of the config and leave it in Rancher, in use or not. Takes an operator."`
	plainWrite
}

func (c *deleteCommand) Run(s *session) error {
	return c.send(s, request{method: http.MethodDelete}.withFlag("orphan", c.Orphan))
}
