package policy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/expression"
	"github.com/paddock/paddock/internal/registry"
	"github.com/paddock/paddock/machineconfig"
)

const maxMessageLength = 1000

// Policy is a condition that every write to a config must meet.
type Policy struct {
	Expression      string                    `json:"expression" doc:"CEL that must be true, over driver, fields, config, old and caller."`
	Message         string                    `json:"message" required:"false" doc:"What a caller who breaks the policy is told."`
	Enforcement     machineconfig.Enforcement `json:"enforcement" required:"false" enum:"advisory,soft,hard" doc:"The default is hard."`
	FleetNamespaces Namespaces                `json:"fleetNamespaces" required:"false" doc:"Where it applies. Empty means everywhere."`
}

func checkPolicy(_ context.Context, _ string, next, old *Policy) error {
	next.Enforcement = cmp.Or(next.Enforcement, machineconfig.Hard)
	next.FleetNamespaces = append(Namespaces{}, next.FleetNamespaces...)
	var faults []wire.Fault
	test := compile(next.Expression)
	if test.broken == nil && (old == nil || old.Expression != next.Expression) {
		test.broken = test.condition.CheckNesting()
	}
	if test.broken != nil {
		faults = append(faults, fault("/expression", wire.CodeInvalidValue, "expression cannot be used: %s.", test.broken))
	}
	if utf8.RuneCountInString(next.Message) > maxMessageLength {
		faults = append(faults, fault("/message", wire.CodeTooLarge, "message may have up to %d characters. Shorten it.", maxMessageLength))
	}
	if !slices.Contains([]machineconfig.Enforcement{machineconfig.Advisory, machineconfig.Soft, machineconfig.Hard}, next.Enforcement) {
		faults = append(faults, fault("/enforcement", wire.CodeInvalidValue, "enforcement must be advisory, soft or hard."))
	}
	return registry.Refusal(append(faults, next.FleetNamespaces.faults()...))
}

func (p Policy) describe() string {
	return fmt.Sprintf("It is %s in %s: %s", p.Enforcement, p.FleetNamespaces.describe(), p.Expression)
}

// complaint words a breach. cause is nil where the expression simply gave false.
func (p Policy) complaint(cause error) string {
	message := cmp.Or(strings.TrimSpace(p.Message), "The config does not meet it.")
	if cause != nil {
		message += fmt.Sprintf(" (The policy could not be evaluated, which counts as false: %s.)", cause)
	}
	return message
}

// test is a policy's expression. A stored one that no longer compiles fails each write that it
// applies to, and no other.
type test struct {
	condition *expression.Condition
	broken    error
}

func compile(source string) test {
	condition, err := expression.NewCondition(source, variableNames...)
	return test{condition, err}
}

func (t test) run(ctx context.Context, write subject) (bool, error) {
	if t.broken != nil {
		return false, t.broken
	}
	return t.condition.Holds(ctx, expression.Variables(write))
}

// Try judges every config that the policy would apply to, as if an editor saved it again
// unchanged. It stores nothing, and takes an admin.
func (b *Book) Try(ctx context.Context, caller core.Caller, policy Policy) (*wire.Trial, error) {
	if err := MayTry(caller); err != nil {
		return nil, err
	}
	if err := checkPolicy(ctx, "", &policy, nil); err != nil {
		return nil, err
	}
	catalog, err := b.configs().Catalog(ctx)
	if err != nil {
		return nil, err
	}
	trial, test := &wire.Trial{Violations: []wire.Violation{}}, compile(policy.Expression)
	err = b.configs().ReviewAll(ctx, caller, policy.FleetNamespaces.scope(), func(review machineconfig.Review) {
		trial.Checked++
		holds, err := test.run(ctx, newSubject(catalog, review))
		if holds {
			return
		}
		violation := wire.Violation{ID: review.Config.ID, FleetNamespace: review.Config.FleetNamespace, Name: review.Config.Name}
		if err != nil {
			violation.Error = err.Error()
		}
		trial.Violations = append(trial.Violations, violation)
	})
	if err != nil {
		return nil, err
	}
	trial.Broken = len(trial.Violations)
	return trial, nil
}

// MayTry refuses a caller who may not try policies. A handler may ask before it reads a body.
func MayTry(caller core.Caller) error {
	return registry.RequireAdmin(caller, "Trying a policy")
}
