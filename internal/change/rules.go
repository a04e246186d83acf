package change

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
)

const (
	maxApprovals = 10
	maxSpans     = 50
)

// Rule is a wire.RolloutRule that is ready to be asked.
type Rule struct {
	name      string
	scope     core.Scope
	selector  labels.Selector
	approvals int
	windows   []window
	freezes   []wire.Opening
}

// Rules must all allow whatever they match.
type Rules []*Rule

// newRule checks a rule, and gives every fault that it has.
func newRule(name string, sent wire.RolloutRule) (*Rule, error) {
	var found faults
	rule := &Rule{
		name: name, scope: core.Scope{All: len(sent.FleetNamespaces) == 0 || slices.Contains(sent.FleetNamespaces, wire.AllNamespaces), Namespaces: sent.FleetNamespaces},
		selector: found.selector("/clusterSelector", sent.ClusterSelector), approvals: found.count("/approvals", sent.Approvals, 0, maxApprovals),
	}
	for i, namespace := range sent.FleetNamespaces {
		if namespace != wire.AllNamespaces && !core.ValidNamespace(namespace) {
			found.add(fmt.Sprint("/fleetNamespaces/", i), wire.CodeInvalidValue, "%s cannot be a fleet namespace. Use up to 63 lower-case letters, digits and dashes.", core.Quote(namespace))
		}
	}
	if len(sent.Windows)+len(sent.Freezes) > maxSpans {
		found.add("", wire.CodeTooLarge, "A rule takes up to %d windows and freezes. Remove those that have passed.", maxSpans)
		return nil, found.err()
	}
	for i, sentWindow := range sent.Windows {
		rule.windows = append(rule.windows, readWindow(fmt.Sprint("/windows/", i), sentWindow, &found))
	}
	for i, freeze := range sent.Freezes {
		at, before := fmt.Sprint("/freezes/", i), len(found)
		span := wire.Opening{From: found.instant(at+"/from", freeze.From), Until: found.instant(at+"/until", freeze.Until)}
		if rule.freezes = append(rule.freezes, span); len(found) == before && !span.Until.After(span.From) {
			found.add(at+"/until", wire.CodeInvalidValue, "until must be later than from.")
		}
	}
	if sent.Approvals == 0 && len(sent.Windows)+len(sent.Freezes) == 0 {
		found.add("", wire.CodeRequired, "The rule limits nothing. Give it approvals, windows or freezes.")
	}
	return rule, found.err()
}

// For gives the rules that match a cluster.
func (rules Rules) For(namespace string, clusterLabels map[string]string) (matching Rules) {
	for _, rule := range rules {
		if rule.scope.Has(namespace) && rule.selector.Matches(labels.Set(clusterLabels)) {
			matching = append(matching, rule)
		}
	}
	return matching
}

// strictest gives the rule that asks for the most approvals, or nil if none asks for any.
func (rules Rules) strictest() (strictest *Rule) {
	for _, rule := range rules {
		if rule.approvals > 0 && (strictest == nil || rule.approvals > strictest.approvals) {
			strictest = rule
		}
	}
	return strictest
}

func (r *Rule) asksApproval() string {
	return fmt.Sprintf("The rollout rule %s asks for the approval of %s other than the proposer.", r.name, core.Count(r.approvals, "operator"))
}

// saysClosed takes a zero opens for rules that never do.
func (r *Rule) saysClosed(now, opens time.Time) string {
	why := "is outside its windows"
	if r.freezeAt(now) != nil {
		why = "has a freeze"
	}
	if opens.IsZero() {
		return fmt.Sprintf("The rollout rule %s %s, and the rules leave no opening within two years.", r.name, why)
	}
	return fmt.Sprintf("The rollout rule %s %s. The next opening is %s.", r.name, why, wordedTime(opens))
}

// passage is what the rules make of replacing the pools' machines without a change.
func (rules Rules) passage(namespace string, pools []machineconfig.Pool, now time.Time) (passage machineconfig.Passage) {
	var matching Rules
	for _, pool := range pools {
		matching = append(matching, rules.For(namespace, pool.ClusterLabels)...)
	}
	if rule := matching.strictest(); rule != nil {
		passage.Approval = rule.asksApproval()
	}
	if rule := matching.closedBy(now); rule != nil {
		passage.Closed = rule.saysClosed(now, matching.nextOpening(now))
	} else {
		passage.Until = matching.nextClosing(now)
	}
	return passage
}
