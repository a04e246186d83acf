// Package cli is the paddock command. It holds what concerns a terminal, and reaches a server through package client.
package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/paddock/paddock/internal/version"
)

type commandLine struct {
	Connection connection `embed:"" group:"Connection:"`
	Namespace  string     `short:"n" complete:"namespace" placeholder:"NAME" help:"The fleet namespace: where a bare name is looked for (fleet-default), what a list is narrowed to, and where the documents of a file are put."`

	Apply    applyCommand    `cmd:"" group:"Files:" help:"Create or replace configs from files, all or none."`
	Diff     diffCommand     `cmd:"" group:"Files:" help:"Show what apply would change. A viewer may run it."`
	Validate validateCommand `cmd:"" group:"Files:" help:"Check files without a server."`
	Export   exportCommand   `cmd:"" group:"Files:" help:"Print configs as Rancher manifests, or write a file for each."`

	Get      getCommand      `cmd:"" group:"Reading:" help:"List configs."`
	Describe describeCommand `cmd:"" group:"Reading:" help:"Show all about a config."`
	History  historyCommand  `cmd:"" group:"Reading:" help:"List a config's revisions."`
	Events   eventsCommand   `cmd:"" group:"Reading:" help:"List the audit log."`
	Explain  explainCommand  `cmd:"" group:"Reading:" help:"Describe a driver or one of its fields."`

	Pools     poolCommands     `cmd:"" group:"Machines:" help:"List machine pools with their health, or propose to add, scale or remove one."`
	Machines  machinesCommand  `cmd:"" group:"Machines:" help:"List a pool's machines, and the last that failed."`
	Inventory inventoryCommand `cmd:"" group:"Machines:" help:"Count the machines that really run each image, or each value of a field."`

	Changes     changeCommands     `cmd:"" group:"Changing:" help:"Propose, approve and follow staged changes, which replace machines a few pools at a time."`
	Patch       patchCommand       `cmd:"" group:"Changing:" help:"Change part of a config, or with --staged of many."`
	Rollback    rollbackCommand    `cmd:"" group:"Changing:" help:"Write an earlier revision as a new one."`
	Rollout     rolloutCommand     `cmd:"" group:"Changing:" help:"Consent to writing a Held or Drifted config's values now."`
	AcceptDrift acceptDriftCommand `cmd:"" group:"Changing:" help:"Take Rancher's values as a new revision."`
	Sync        syncCommand        `cmd:"" group:"Changing:" help:"Have Paddock try again now."`
	Suspend     suspendCommand     `cmd:"" group:"Changing:" help:"Stop all writes to Rancher for a config."`
	Resume      resumeCommand      `cmd:"" group:"Changing:" help:"Lift a suspension."`
	Delete      deleteCommand      `cmd:"" group:"Changing:" help:"Delete configs, or let go of them."`

	Unmanaged unmanagedCommand `cmd:"" group:"Moving in:" help:"List what Rancher has and Paddock does not manage."`
	Adopt     adoptCommand     `cmd:"" group:"Moving in:" help:"Take over configs that Rancher has, without changing a field."`

	Credentials credentialCommands `cmd:"" group:"Administration:" help:"See who uses Rancher's cloud credentials, and rotate them."`

	Whoami     whoamiCommand     `cmd:"" group:"Other:" help:"Show your own name and grants."`
	Version    versionCommand    `cmd:"" group:"Other:" help:"Print the version."`
	Completion completionCommand `cmd:"" group:"Other:" help:"Print the completion script for bash, zsh or fish."`
}

const description = `The client of Paddock, the front door to Rancher's machine configs.

Set PADDOCK_URL, and PADDOCK_TOKEN or PADDOCK_TOKEN_FILE. Name a config as NAME, with -n, or as NAMESPACE/NAME.`

func newParser(line *commandLine, stdout, stderr io.Writer) *kong.Kong {
	return kong.Must(line, append(resourceCommands(), kong.Name("paddock"), kong.Description(description), kong.Writers(stdout, stderr),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, FlagsLast: true, WrapUpperBound: 110}))...)
}

// Main runs one command on the process's standard streams, and gives its exit code.
func Main(args []string) int {
	var line commandLine
	s := &session{ctx: context.Background(), connection: &line.Connection, out: &screen{w: os.Stdout}, log: &screen{w: os.Stderr}, hinted: map[string]bool{}}
	s.out.beside = s.log
	defer s.log.status()
	parser := newParser(&line, s.out, s.log)
	switch {
	case len(args) == 0:
		args = []string{"--help"}
	case args[0] == "help":
		args = append(slices.Clone(args[1:]), "--help")
	case args[0] == completeWord:
		s.complete(parser.Model.Node, args[1:])
		return 0
	}
	command, err := parser.Parse(args)
	if err != nil {
		return int(s.report(usageError(err)))
	}
	s.namespace = line.Namespace
	kind := resourceOf(command.Selected())
	if kind != nil && s.namespace != "" && (!kind.byNamespace || command.Selected().Name != "list") {
		// Passing over it would let a policy or a token seem narrower than it is.
		return int(s.report(failf(exitUsage, "-n has no effect on paddock %s. Leave it out.", commandPath(command.Selected()))))
	}
	if _, ok := command.Selected().Target.Addr().Interface().(offline); !ok {
		if err := s.connect(); err != nil {
			return int(s.report(err))
		}
	}
	if err = command.Run(s, kind); err == nil && s.out.err != nil {
		err = failf(exitTrouble, "The output could not be written: %v.", s.out.err)
	}
	return int(s.report(err))
}

// offline is a command that can run without a server and a token. If it needs them, it connects by itself.
type offline interface{ offline() }

func (*versionCommand) offline()    {}
func (*completionCommand) offline() {}
func (*validateCommand) offline()   {}
func (*explainCommand) offline()    {}

type versionCommand struct{}

func (*versionCommand) Run(s *session) error {
	s.out.line("%s", version.String())
	return nil
}

func usageError(err error) error {
	path := "paddock"
	if parse, ok := errors.AsType[*kong.ParseError](err); ok && parse.Context.Selected() != nil {
		path += " " + commandPath(parse.Context.Selected())
	}
	return failf(exitUsage, "%v (see %s --help)", err, path)
}

func commandPath(node *kong.Node) string {
	if node.Parent.Parent == nil {
		return node.Name
	}
	return commandPath(node.Parent) + " " + node.Name
}
