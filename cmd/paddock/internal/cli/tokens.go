package cli

import (
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/document"
)

type tokenCommands struct {
	readCommands
	Create createToken   `cmd:"" help:"Make a token, and print its secret this once."`
	Revoke deleteEntries `cmd:"" aliases:"delete" help:"Revoke tokens by id."`
}

type createToken struct {
	Name   string   `arg:"" help:"Who the audit log says that it is."`
	Grants []string `name:"grant" required:"" placeholder:"ROLE:NAMESPACE" help:"viewer, editor or operator with a namespace or *; or admin. May be repeated."`
	TTL    string   `name:"ttl" placeholder:"SPAN" help:"How long it lasts, as in 12h or 30d. Unset, it never expires."`
	dryRunFlag
	dataFlags
}

type tokenRequest struct {
	Name   string       `json:"name"`
	Grants []wire.Grant `json:"grants"`
	TTL    string       `json:"ttl,omitempty"`
}

func (c *createToken) Run(s *session, r *resource) error {
	body := tokenRequest{Name: c.Name, TTL: c.TTL}
	if span, ok := parseSpan(c.TTL); ok {
		body.TTL = span.String()
	}
	for _, text := range c.Grants {
		role, namespace, _ := strings.Cut(text, ":")
		if namespace == "" && wire.Role(role) == wire.RoleAdmin {
			namespace = wire.AllNamespaces
		}
		if namespace == "" {
			return failf(exitUsage, "--grant takes ROLE:NAMESPACE, as in editor:team-a or 'viewer:*'.")
		}
		body.Grants = append(body.Grants, wire.Grant{Role: wire.Role(role), FleetNamespace: namespace})
	}
	create := post("/"+r.name).withJSON(body).withFlag("dryRun", c.DryRun)
	// The server keeps no secret, so it could not give the same one again.
	create.once = true
	token, err := fetch[*document.Node](s, create)
	if err != nil {
		return err
	}
	defer c.say(s)
	if isData(c.Output) {
		return s.printData(c.Output, token)
	}
	if !c.DryRun {
		s.log.line("Made the token %s. Its secret is shown only this once:", cell(token.Get("id")))
		s.out.line("%s", cell(token.Get("secret")))
	}
	return nil
}

type whoamiCommand struct{ outputFlags }

func (c *whoamiCommand) Run(s *session) error {
	caller, err := fetch[*document.Node](s, get("/whoami", nil))
	if err != nil {
		return err
	}
	return newPrinter(s, c.outputFlags, layoutOf([]column{nameColumn, {"ID", "id", cell}, grantsColumn})).stream(caller)
}
