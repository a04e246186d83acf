package cli

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

type credentialCommands struct {
	List     listCredentials    `cmd:"" default:"withargs" help:"List cloud credentials, and count who uses each. This is the default."`
	Describe describeCredential `cmd:"" aliases:"get" help:"Show a credential's visible fields, its pools, and the configs that override it."`
	Rotate   rotateCredential   `cmd:"" aliases:"patch" help:"Change fields of a credential in place, which replaces no machine."`
}

// refuseNamespace keeps a rotation from seeming narrower than it is.
func refuseNamespace(s *session) error {
	if s.namespace == "" {
		return nil
	}
	return failf(exitUsage, "-n has no effect on paddock credentials, which all namespaces share. Leave it out.")
}

type listCredentials struct{ outputFlags }

func (c *listCredentials) Run(s *session) error {
	if err := refuseNamespace(s); err != nil {
		return err
	}
	list, err := s.api.Credentials(s.ctx)
	if err != nil {
		return err
	}
	s.printNotes(notesOf(severityWarning, list.Warnings, nowhere))
	return newPrinter(s, c.outputFlags, credentialLayout).list(wire.List[*wire.Credential]{Items: list.Items})
}

var credentialLayout = layout[*wire.Credential]{
	[]string{"ID", "NAME", "DRIVER", "POOLS", "OVERRIDDEN BY", "CHANGED", "NOTE"},
	func(c *wire.Credential) []string {
		changed := "-"
		if c.LastChange != nil {
			changed = age(c.LastChange.Time)
		}
		return []string{c.ID, textCell(c.Name), c.Driver, strconv.Itoa(len(c.UsedBy)), strconv.Itoa(len(c.OverriddenBy)), changed, credentialNote(c)}
	},
	func(c *wire.Credential) string { return c.ID },
}

func credentialNote(c *wire.Credential) string {
	switch {
	case c.Suspect():
		return "New machines have failed since its last change."
	case c.LastChange != nil && !c.LastChange.Confirmed:
		return "Rancher did not confirm its last change."
	case !c.ExpiresAt.IsZero():
		return "Its token is valid until " + timestamp(c.ExpiresAt) + "."
	default:
		return ""
	}
}

type oneCredential struct {
	ID string `arg:"" help:"The credential's id, such as cc-abcde."`
	dataFlags
}

func (c *oneCredential) read(s *session) (*wire.Credential, error) {
	if err := refuseNamespace(s); err != nil {
		return nil, err
	}
	return s.api.Credential(s.ctx, c.ID)
}

type describeCredential struct{ oneCredential }

func (c *describeCredential) Run(s *session) error {
	credential, err := c.read(s)
	if err != nil {
		return err
	}
	s.printNotes(notesOf(severityWarning, credential.Warnings, nowhere))
	if isData(c.Output) {
		return s.printData(c.Output, credential)
	}
	changed := ""
	if last := credential.LastChange; last != nil {
		changed = timestamp(last.Time) + " (" + strings.Join(last.Fields, ", ") + ")"
	}
	facts(s.out, "ID", credential.ID, "Name", credential.Name, "Description", credential.Description, "Driver", credential.Driver,
		"Changed", changed, "Note", credentialNote(credential))
	section(s.out, "Fields", nil, append(slices.Sorted(maps.Keys(credential.Fields)), credential.SecretFields...), func(name string) []string {
		if value, visible := credential.Fields[name]; visible {
			return []string{name, textCell(value)}
		}
		return []string{name, "(secret)"}
	})
	section(s.out, "Used by", []string{"NAMESPACE", "CLUSTER", "POOL", "MACHINES", "HEALTH", "CONFIG"}, credential.UsedBy, func(use wire.CredentialUse) []string {
		return []string{use.FleetNamespace, use.Cluster, use.Pool, strconv.Itoa(use.Machines), string(use.Health), use.Config}
	})
	section(s.out, "Overridden by", []string{"NAMESPACE", "CONFIG", "FIELDS"}, credential.OverriddenBy, func(config wire.CredentialOverride) []string {
		return []string{config.FleetNamespace, config.Name, strings.Join(config.Fields, ",")}
	})
	return nil
}

// rotateCredential has no flag that takes a secret, which would show in the list of processes and in the shell's history.
type rotateCredential struct {
	oneCredential
	FromFile []string `sep:"none" placeholder:"FIELD=FILE" help:"Take a field's value from a file. - is standard input, which a terminal does not echo. May be repeated."`
	Set      []string `sep:"none" placeholder:"FIELD=VALUE" help:"The value of a field that is no secret. May be repeated."`
	dryRunFlag
}

func (c *rotateCredential) Run(s *session) error {
	credential, err := c.read(s)
	if err != nil {
		return err
	}
	fields, err := c.fields(s, credential)
	if err != nil {
		return err
	}
	credential, err = s.api.PatchCredential(s.ctx, credential.ID, wire.CredentialPatch{Fields: fields}, client.AdminOptions{DryRun: c.DryRun})
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return refusal // Paddock's own words about an unknown outcome say more than the usual ones
	} else if err != nil {
		return err
	}
	defer c.say(s)
	defer s.printNotes(notesOf(severityWarning, credential.Warnings, nowhere))
	if isData(c.Output) {
		return s.printData(c.Output, credential)
	}
	s.out.line("%s: %s changed, for %s", credential.ID, cmp.Or(strings.Join(credential.Changed, ", "), "nothing"), core.Count(len(credential.UsedBy), "pool"))
	return nil
}

// fields quotes no argument in its errors, since a mistaken one may be a secret.
func (c *rotateCredential) fields(s *session, credential *wire.Credential) (map[string]string, error) {
	known := append(slices.Sorted(maps.Keys(credential.Fields)), credential.SecretFields...)
	fields := map[string]string{}
	for i, argument := range slices.Concat(c.Set, c.FromFile) {
		name, value, paired := strings.Cut(argument, "=")
		_, repeated := fields[name]
		var err error
		switch inline := i < len(c.Set); {
		case !paired || !slices.Contains(known, name):
			err = failf(exitUsage, "Each --from-file and --set starts with a field and =. This credential has %s.", strings.Join(known, ", "))
		case repeated:
			err = failf(exitUsage, "%s is given twice. Give it once.", name)
		case inline && slices.Contains(credential.SecretFields, name):
			err = failf(exitUsage, "%s is a secret, and a flag shows in the shell's history and the list of processes. Use --from-file %[1]s=FILE, or %[1]s=- for standard input.", name)
		case inline:
		case value == "-":
			value, err = s.readSecret(credential, name)
		default:
			value, err = readSetting("The file for "+name, value)
		}
		if err != nil {
			return nil, err
		}
		fields[name] = value
	}
	if len(fields) == 0 {
		return nil, failf(exitUsage, "Give a new value with --from-file FIELD=FILE. This credential has %s.", strings.Join(known, ", "))
	}
	return fields, nil
}

// readSecret reads one line of a terminal without echoing it, or else all of standard input.
func (s *session) readSecret(credential *wire.Credential, name string) (text string, err error) {
	var data []byte
	switch input := int(os.Stdin.Fd()); {
	case term.IsTerminal(input) && hasSeveralLines(credential, name):
		return "", failf(exitUsage, "%s has several lines, which cannot be typed. Name its file, or pipe it in.", name)
	case term.IsTerminal(input):
		return s.askSecret(input, name)
	case s.stdinRead:
		return "", failf(exitUsage, "Standard input can give only one field. Take the others from files.")
	default:
		data, err = s.read("-", 1<<20)
	}
	if err == nil {
		text, err = document.ReadText(data)
	}
	if err != nil {
		return "", failf(exitUsage, "Standard input cannot be read: %v.", err)
	}
	return text, nil
}

func hasSeveralLines(credential *wire.Credential, name string) bool {
	driver := builtIn().ByName(credential.Driver)
	return driver != nil && driver.ByRancher(name) != nil && driver.ByRancher(name).Control == drivers.ControlMultiline
}

// askSecret reads keys itself, so that Ctrl-C leaves the terminal as it was.
func (s *session) askSecret(input int, name string) (string, error) {
	state, err := term.MakeRaw(input)
	if err != nil {
		return "", failf(exitUsage, "The terminal cannot hide what is typed: %v. Name a file.", err)
	}
	defer func() { _ = term.Restore(input, state) }()
	text, err := term.NewTerminal(keyboard{}, "").ReadPassword("New " + name + ": ")
	if err != nil {
		return "", failf(exitInterrupted, "Nothing was changed.")
	}
	return text, nil
}

type keyboard struct{}

func (keyboard) Read(into []byte) (int, error)  { return os.Stdin.Read(into) }
func (keyboard) Write(text []byte) (int, error) { return os.Stderr.Write(text) }
