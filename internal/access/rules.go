package access

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/expression"
	"github.com/paddock/paddock/internal/registry"
)

const ruleKind = "binding-rule"

// BindingRule gives grants to whoever has signed in by OIDC with matching claims.
type BindingRule struct {
	Issuers  []string     `json:"issuers" required:"false" doc:"Whose users it is for, each by URL, by name or as main. The default is the main issuer."`
	Selector string       `json:"selector" doc:"CEL over claims."`
	Grants   []wire.Grant `json:"grants"`
}

func newRules(store core.Store, all issuers, lacking registry.Lacking) *registry.Collection[BindingRule] {
	return registry.New(store, registry.Kind[BindingRule]{
		Name: ruleKind, Check: all.checkRule, Describe: BindingRule.describe,
		Lacking: lacking, Namespaces: func(rule BindingRule) []registry.Mention { return GrantedNamespaces(rule.Grants) },
	})
}

func (all issuers) checkRule(_ context.Context, _ string, rule, old *BindingRule) error {
	old = cmp.Or(old, &BindingRule{})
	faults := all.settle(rule, *old)
	condition, err := rule.compile()
	if err == nil && rule.Selector != old.Selector {
		err = condition.CheckNesting()
	}
	if err != nil {
		faults = append(faults, wire.Fault{
			Pointer: "/selector", Code: wire.CodeInvalidValue, Detail: fmt.Sprintf(`selector must be CEL such as "ops" in claims.groups: %v.`, err),
		})
	}
	return registry.Refusal(append(faults, CheckGrants(rule.Grants)...))
}

func (r BindingRule) describe() string {
	return fmt.Sprintf("%s Issuers: %s. Selector: %.500s", DescribeGrants(r.Grants), cmp.Or(strings.Join(r.Issuers, ", "), "none"), r.Selector)
}

func (r BindingRule) compile() (*expression.Condition, error) {
	return expression.NewCondition(r.Selector, "claims")
}

// selectors keeps the rules compiled, by their text. One that no longer compiles is nil.
type selectors struct {
	mu       sync.Mutex
	from     *core.Resources
	compiled map[string]*expression.Condition
}

func (s *Service) compiled(from *core.Resources, rules []registry.Entry[BindingRule]) map[string]*expression.Condition {
	cached := &s.selectors
	cached.mu.Lock()
	defer cached.mu.Unlock()
	if cached.from == from {
		return cached.compiled
	}
	compiled := map[string]*expression.Condition{}
	for _, rule := range rules {
		condition, known := cached.compiled[rule.Value.Selector]
		if !known {
			var err error
			if condition, err = rule.Value.compile(); err != nil {
				s.log.Warn("a binding rule no longer compiles, and matches nobody", "rule", rule.Name, "cause", err)
			}
		}
		compiled[rule.Value.Selector] = condition
	}
	cached.from, cached.compiled = from, compiled
	return compiled
}

// bind gives the caller behind verified claims, with the grants of every rule that matches.
func (s *Service) bind(ctx context.Context, claims claims) (core.Caller, error) {
	var none core.Caller
	issuer := s.issuers.byURL(claims.text("iss"))
	if issuer == nil {
		return none, unauthorized("Your identity provider is no longer trusted here. Sign in again.")
	}
	caller := issuer.caller(claims)
	if err := s.Limit(caller); err != nil {
		return none, err
	}
	resources, err := s.store.Resources(ctx)
	if err != nil {
		return none, err
	}
	rules, err := s.Rules.All(resources)
	if err != nil {
		return none, err
	}
	conditions := s.compiled(resources, rules)
	for _, rule := range rules {
		if !rule.Value.appliesTo(issuer.Issuer) || !matches(ctx, conditions[rule.Value.Selector], claims) {
			continue
		}
		for _, grant := range rule.Value.Grants {
			if !slices.Contains(caller.Grants, grant) {
				caller.Grants = append(caller.Grants, grant)
			}
		}
	}
	if len(caller.Grants) == 0 {
		return none, core.Errorf(wire.CodeForbidden, "You are %s, and no binding rule gives you access. Ask an admin for one.", caller.Name)
	}
	return caller, nil
}

// matches takes an error, such as a claim that this issuer does not give, for no match.
func matches(ctx context.Context, condition *expression.Condition, claims claims) bool {
	if condition == nil {
		return false
	}
	holds, err := condition.Holds(ctx, expression.Variables{"claims": map[string]any(claims)})
	return holds && err == nil
}
