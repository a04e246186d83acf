package cli

import (
	"cmp"
	"strings"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
)

type tokenCommands struct {
	readCommands
	Create createToken   `cmd:"" help:"Make a token, and print its secret this once."`
	Revoke deleteEntries `cmd:"" aliases:"delete" help:"Revoke tokens by id."`
}

type createToken struct {
	Name   string   `arg:"" help:"Who the audit log says that it is."`
	Grants []string `name:"grant" required:"" placeholder:"ROLE:NAMESPACE[:TEAM]" help:"viewer, editor or operator with a namespace or *, and perhaps a team; or admin. May be repeated."`
	TTL    string   `name:"ttl" placeholder:"SPAN" help:"How long it lasts, as in 12h or 30d. Unset, it never expires."`
	dryRunFlag
	dataFlags
}

func (c *createToken) Run(s *session) error {
	body := wire.TokenRequest{Name: c.Name, TTL: c.TTL}
	if span, ok := parseSpan(c.TTL); ok {
		body.TTL = span.String()
	}
	for _, text := range c.Grants {
		role, place, _ := strings.Cut(text, ":")
		namespace, team, limited := strings.Cut(place, ":")
		if namespace == "" && wire.Role(role) == wire.RoleAdmin {
			namespace = wire.AllNamespaces
		}
		if namespace == "" || limited && team == "" {
			return failf(exitUsage, "--grant takes ROLE:NAMESPACE or ROLE:NAMESPACE:TEAM, as in 'viewer:*' or editor:fleet-default:ledger.")
		}
		body.Grants = append(body.Grants, wire.Grant{Role: wire.Role(role), FleetNamespace: namespace, Team: team})
	}
	token, err := s.api.CreateToken(s.ctx, body, client.AdminOptions{DryRun: c.DryRun})
	if err != nil {
		return err
	}
	defer c.say(s)
	if isData(c.Output) {
		return s.printData(c.Output, token)
	}
	if !c.DryRun {
		s.log.line("Made the token %s. Its secret is shown only this once:", token.ID)
		s.out.line("%s", token.Secret)
	}
	return nil
}

type whoamiCommand struct{ outputFlags }

func (c *whoamiCommand) Run(s *session) error {
	caller, err := s.api.Whoami(s.ctx)
	if err != nil {
		return err
	}
	return newPrinter(s, c.outputFlags, layout[wire.Whoami]{
		[]string{"NAME", "ID", "GRANTS"},
		func(who wire.Whoami) []string {
			return []string{textCell(who.Name), textCell(who.ID), shownGrants(who.Grants)}
		},
		func(who wire.Whoami) string { return who.Name },
	}).stream(caller)
}

// shownGrants spells grants as --grant takes them.
func shownGrants(grants []wire.Grant) string {
	var parts []string
	for _, grant := range grants {
		parts = append(parts, strings.TrimSuffix(string(grant.Role)+":"+grant.FleetNamespace+":"+grant.Team, ":"))
	}
	return cmp.Or(strings.Join(parts, ","), "-")
}
