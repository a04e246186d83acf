package cli

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/document"
)

// readCommands and collectionCommands serve every resource of the table.
type readCommands struct {
	List listEntries `cmd:"" default:"withargs" aliases:"ls" help:"List them. This is the default."`
	Get  getEntries  `cmd:"" help:"Show some by name."`
}

type collectionCommands struct {
	readCommands
	Put    putEntry      `cmd:"" aliases:"apply" help:"Create or replace one from a file."`
	Delete deleteEntries `cmd:"" help:"Delete some by name."`
}

type listEntries struct{ outputFlags }

func (c *listEntries) Run(s *session, r *resource) error {
	entries, err := r.entries(s).ListIn(s.ctx, s.namespace)
	if err != nil {
		return err
	}
	return newPrinter(s, c.outputFlags, layoutOf(r.columns)).list(wire.List[*document.Node]{Items: entries})
}

type someEntries struct {
	Names []string `arg:"" name:"name" complete:"entry" help:"A name; of a token, its id."`
}

type getEntries struct {
	someEntries
	outputFlags
}

func (c *getEntries) Run(s *session, r *resource) error {
	var entries []*document.Node
	missing := forEach(s, c.Names, func(name string) error {
		entry, err := r.entries(s).Get(s.ctx, name)
		if err == nil {
			entries = append(entries, entry)
		}
		return err
	})
	return cmp.Or(newPrinter(s, c.outputFlags, layoutOf(r.columns)).named(entries, len(c.Names)), missing)
}

// entryFile names an entry and the file that holds it.
type entryFile struct {
	Name string `arg:"" optional:"" complete:"entry" help:"The default is the name in the file, or else the file's own."`
	File string `name:"filename" short:"f" placeholder:"FILE" help:"A file, URL or - that holds the body, in JSON or YAML."`
}

func (f *entryFile) load(s *session) (name string, body *source, err error) {
	if body, err = s.readOne(f.File); err != nil {
		return "", nil, err
	}
	inFile, _ := body.Node.Get("name").Scalar()
	if name = cmp.Or(f.Name, inFile); name == "" && filepath.Ext(body.file) != "" {
		name = strings.TrimSuffix(filepath.Base(body.file), filepath.Ext(body.file))
	}
	if name == "" {
		return "", nil, failf(exitUsage, "Give a name: the input has none.")
	}
	return name, body, nil
}

type putEntry struct {
	entryFile
	SecretFile string `placeholder:"FILE" help:"For a receiver or subscription: take secret from this file, or - for standard input."`
	dryRunFlag
	outputFlags
}

func (c *putEntry) Run(s *session, r *resource) error {
	if c.File == "" {
		return failf(exitUsage, "Name the file that holds the %s with -f.", r.singular)
	}
	name, body, err := c.load(s)
	if err != nil {
		return err
	}
	if c.SecretFile != "" {
		if err := c.addSecret(s, body); err != nil {
			return err
		}
	}
	data, err := encode(body)
	if err != nil {
		return err
	}
	entry, err := r.entries(s).PutDocument(s.ctx, name, data, client.AdminOptions{DryRun: c.DryRun})
	if err != nil {
		return asFailure(err, body.locate)
	}
	defer c.say(s)
	return newPrinter(s, c.outputFlags, layoutOf(r.columns)).stream(entry)
}

func (c *putEntry) addSecret(s *session, body *source) error {
	var text string
	data, err := s.read(c.SecretFile, 1<<20)
	if err == nil {
		text, err = document.ReadText(data)
	}
	if err != nil {
		return unreadable("--secret-file", err)
	}
	secret := document.NewString(strings.TrimSpace(text))
	body.record(secret, "--secret-file")
	body.Node = body.Node.With([]string{"secret"}, secret)
	return nil
}

type deleteEntries struct {
	someEntries
	dryRunFlag
}

func (c *deleteEntries) Run(s *session, r *resource) error {
	defer c.say(s)
	return forEach(s, c.Names, func(name string) error {
		err := r.entries(s).Delete(s.ctx, name, client.AdminOptions{DryRun: c.DryRun})
		if err == nil && !c.DryRun {
			s.out.line("%s %s is gone.", r.singular, name)
		}
		return err
	})
}
