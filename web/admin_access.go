package web

import (
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/access"
	"github.com/paddock/paddock/internal/bind"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/internal/registry"
	"github.com/paddock/paddock/web/internal/form"
)

func tokenKind(tokens *access.Tokens) *adminKind {
	return &adminKind{
		Slug: "tokens", Title: "Tokens", Noun: "token", Intro: "A token lets a person or a program call Paddock, with the roles that it is granted.",
		Columns: []string{"Grants", "Made", "Made by", "Last used", "Expires"},
		Removal: "Revoke", Aftermath: "It stops working at once, and every session that it began ends.",
		rows: func(v *visit) (rows []adminRow, _ error) {
			list, err := tokens.List(v.ctx, v.caller)
			for _, token := range list {
				expiry := adminCell{Text: "never", Time: token.ExpiresAt}
				if token.Expired {
					expiry = adminCell{Text: "expired"}
				}
				cells := []adminCell{grantsCell(token.Grants), {Time: &token.CreatedAt}, {Text: token.CreatedBy}, {Text: "never", Time: token.LastUsedAt}, expiry}
				rows = append(rows, adminRow{ID: token.ID, Name: token.Name, Cells: cells})
			}
			return rows, err
		},
		inputs: func(*visit, *document.Node) ([]*form.Input, error) {
			ttl := newInput("Token", "ttl", "Expires", "")
			ttl.Default, ttl.Allowed = drivers.Text("never"), []string{"24h", "168h", "720h", "2160h", "8760h"}
			ttl.Captions = map[string]string{
				"never": "Never", "24h": "After a day", "168h": "After 7 days", "720h": "After 30 days", "2160h": "After 90 days", "8760h": "After a year",
			}
			return []*form.Input{newInput("Token", "name", "Name", "Who or what uses it, as the audit log will show."), ttl, grantsInput("Token")}, nil
		},
		save: func(v *visit, page *adminFormPage, name string, body *document.Node) error {
			request, err := bind.Read[wire.TokenRequest](grantsAsObjects(body))
			if err != nil {
				return err
			}
			request.Name = name
			token, err := tokens.Create(v.ctx, v.caller, request, false)
			page.Secret = token.Secret
			return err
		},
		remove: func(v *visit, id string) error { return tokens.Revoke(v.ctx, v.caller, id, false) },
	}
}

func bindingRuleKind(rules *registry.Collection[access.BindingRule]) *adminKind {
	return keptIn(&adminKind{
		Slug: "binding-rules", Title: "Binding rules", Noun: "binding rule", Columns: []string{"Issuers", "Selector", "Grants"},
		Intro:     "A binding rule grants roles to those who sign in through OIDC. Whoever matches none has no access.",
		Aftermath: "Those who match it lose its grants at once.",
		inputs: func(*visit, *document.Node) ([]*form.Input, error) {
			const group = "Binding rule"
			selector := required(celInput(group, "selector", "Selector", `CEL over claims, such as "platform" in claims.groups.`))
			issuers := newInput(group, "issuers", "Issuers", "Whose users it is for, each by URL, by name or as main. The default is the main issuer.")
			return []*form.Input{nameInput(group), typedInput(drivers.TypeList, issuers, "main"), selector, grantsInput(group)}, nil
		},
	}, rules, func(_ *visit, rule registry.Entry[access.BindingRule]) []adminCell {
		return []adminCell{{Text: "none", Tags: rule.Value.Issuers}, {Text: rule.Value.Selector, Code: true}, grantsCell(rule.Value.Grants)}
	})
}

func grantsCell(grants []wire.Grant) (cell adminCell) {
	for _, grant := range grants {
		cell.Tags = append(cell.Tags, describeGrant(grant))
	}
	return cell
}

func describeGrant(grant wire.Grant) string {
	return strings.Replace(grant.String(), "in "+wire.AllNamespaces, "everywhere", 1)
}

func grantsInput(group string) *form.Input {
	in := required(newInput(group, "grants", "Grants", "A viewer reads, an editor writes, an operator also consents to replacing machines, and an admin manages Paddock. "+
		"With a team, it covers only the configs and clusters that have that label."))
	var roles []string
	for _, role := range wire.Roles() {
		roles = append(roles, string(role))
	}
	in.Table = form.Tuples("grant", form.Column{Label: "Role", Allowed: roles}, form.Column{Label: "Fleet namespace", Example: "fleet-default, or * for all"},
		form.Column{Label: "Team", Example: "all teams"})
	return in
}

// grantsAsRows writes each grant as role=namespace=team, which is what grantsInput edits.
func grantsAsRows(body *document.Node) *document.Node {
	return mapGrants(body, func(grant *document.Node) *document.Node {
		team, _ := grant.Get("team").Scalar()
		return document.NewString(grant.Get("role").Text + "=" + grant.Get("fleetNamespace").Text + "=" + team)
	})
}

func grantsAsObjects(body *document.Node) *document.Node {
	return mapGrants(body, func(row *document.Node) *document.Node {
		role, place, _ := strings.Cut(row.Text, "=")
		namespace, team, _ := strings.Cut(place, "=")
		grant := document.NewMap(
			document.Member{Key: "role", Value: document.NewString(role)}, document.Member{Key: "fleetNamespace", Value: document.NewString(namespace)},
		)
		if team == "" {
			return grant
		}
		return grant.With([]string{"team"}, document.NewString(team))
	})
}

func mapGrants(body *document.Node, convert func(*document.Node) *document.Node) *document.Node {
	if body.Get("grants").IsNull() {
		return body
	}
	converted := document.NewList()
	for _, grant := range body.Get("grants").Items {
		converted.Items = append(converted.Items, convert(grant))
	}
	return body.With([]string{"grants"}, converted)
}
