package access

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// mainIssuer stands for PADDOCK_OIDC_ISSUER in a rule. It is stored only if there is none yet.
const mainIssuer = "main"

func (r BindingRule) appliesTo(issuer Issuer) bool {
	return slices.Contains(r.Issuers, issuer.URL) || issuer.Main && slices.Contains(r.Issuers, mainIssuer)
}

// Issuers gives the URLs that a binding rule may name, the main one first.
func (s *Service) Issuers() []string {
	urls := make([]string, len(s.issuers))
	for i, issuer := range s.issuers {
		urls[i] = issuer.URL
	}
	return urls
}

// settle puts URLs in a rule's issuers, since a name may later be given to another issuer.
func (all issuers) settle(rule *BindingRule, old BindingRule) (faults []wire.Fault) {
	if len(rule.Issuers) == 0 {
		return all.settleUnnamed(rule, old)
	}
	var urls []string
	for i, given := range rule.Issuers {
		given = strings.TrimSpace(given)
		named := all.find(func(p *provider) bool { return p.URL == given || given != "" && p.Name == given })
		switch {
		case named != nil:
			given = named.URL
		case given == mainIssuer:
			given = all.mainURL()
		case !slices.Contains(old.Issuers, given):
			faults = append(faults, wire.Fault{
				Pointer: core.Pointer("issuers", strconv.Itoa(i)), Code: wire.CodeInvalidValue,
				Detail: fmt.Sprintf("%s is not an issuer that Paddock trusts. %s", core.Quote(given), all.choices()),
			})
		}
		if !slices.Contains(urls, given) {
			urls = append(urls, given)
		}
	}
	rule.Issuers = urls
	return faults
}

// settleUnnamed gives a rule that names no issuer the main one. A selector that is sent again keeps
// the issuers that it was written for.
func (all issuers) settleUnnamed(rule *BindingRule, old BindingRule) []wire.Fault {
	if len(old.Issuers) > 0 && strings.TrimSpace(old.Selector) == strings.TrimSpace(rule.Selector) {
		rule.Issuers = old.Issuers
		return nil
	}
	url := all.mainURL()
	if len(all) == 1 {
		url = all[0].URL
	}
	rule.Issuers = []string{url}
	other := all.find(func(p *provider) bool {
		return p.URL != url && (strings.Contains(rule.Selector, `"`+p.URL+`"`) || strings.Contains(rule.Selector, `'`+p.URL+`'`))
	})
	detail := ""
	switch {
	case other != nil:
		detail = fmt.Sprintf("selector tests for %s, but a rule without issuers is only for the main issuer. List those that it is for in issuers.", other.URL)
	case len(all) > 1 && url == mainIssuer:
		detail = "issuers is required, since there is no main issuer. " + all.choices()
	default:
		return nil
	}
	return []wire.Fault{{Pointer: "/issuers", Code: wire.CodeRequired, Detail: detail}}
}

func (all issuers) mainURL() string {
	if found := all.find(func(p *provider) bool { return p.Main }); found != nil {
		return found.URL
	}
	return mainIssuer
}

func (all issuers) choices() string {
	if len(all) == 0 {
		return "None is configured yet."
	}
	names := make([]string, len(all))
	for i, issuer := range all {
		names[i] = fmt.Sprintf("%s (%s)", cmp.Or(issuer.Name, mainIssuer), issuer.URL)
	}
	return "Give the name or the URL of one of these: " + strings.Join(names, ", ") + "."
}

// The Resource that lists the issuers for rules that were stored without any, and so were for all.
const formerIssuersKind, formerIssuersName = "access", "former-issuers"

// PinRules gives each rule that was stored without issuers those that were configured when it first
// ran on this database, so that nobody gains or loses access. Every replica calls it before it serves.
func (s *Service) PinRules(ctx context.Context) error {
	var rules map[string]BindingRule
	err := s.store.Write(ctx, func(ctx context.Context, tx *core.Tx) error {
		resources, err := tx.Resources(ctx)
		if err != nil {
			return err
		}
		former, err := s.formerIssuers(tx, resources)
		if err != nil {
			return err
		}
		rules = map[string]BindingRule{}
		for _, resource := range resources.Of(ruleKind) {
			if rules[resource.Name], err = pin(tx, resource, former); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("give the binding rules their issuers: %w", err)
	}
	for name, rule := range rules {
		if s.issuers.find(func(p *provider) bool { return rule.appliesTo(p.Issuer) }) == nil {
			s.log.Warn("a binding rule is for no configured issuer, and matches nobody: set its issuers", "rule", name, "issuers", rule.Issuers)
		}
	}
	return nil
}

func (s *Service) formerIssuers(tx *core.Tx, resources *core.Resources) (urls []string, _ error) {
	if stored, found := resources.Get(formerIssuersKind, formerIssuersName); found {
		err := json.Unmarshal(stored.Body, &urls)
		return urls, err
	}
	body, err := json.Marshal(s.Issuers())
	tx.Put(core.Resource{Kind: formerIssuersKind, Name: formerIssuersName, Body: body, UpdatedAt: tx.Now})
	return s.Issuers(), err
}

// pin keeps the resource's times, since what the rule does stays the same.
func pin(tx *core.Tx, resource core.Resource, urls []string) (rule BindingRule, err error) {
	if err := json.Unmarshal(resource.Body, &rule); err != nil || rule.Issuers != nil {
		return rule, err
	}
	rule.Issuers = urls
	resource.Body, err = json.Marshal(rule)
	event := core.NewEvent(ruleKind+".updated", ownActor("server"), resource.Name, tx.Now)
	event.Message = "Named the issuers that it applied to. " + rule.describe()
	tx.Put(resource, event)
	return rule, err
}
