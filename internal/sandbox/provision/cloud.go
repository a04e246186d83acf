// Package provision decides what Rancher and Cluster API do with a machine pool, and says how the
// objects then look. It is pure: the simulator gives it what it has read, and the time.
package provision

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Version is a version of Cluster API.
type Version string

// The versions that Rancher stores: v1beta2 since 2.14, and v1beta1 before.
const (
	V1Beta2 Version = "v1beta2"
	V1Beta1 Version = "v1beta1"
)

// Times are how long things take.
type Times struct {
	// Render passes between a write to a config or cluster and the change to its deployments. A
	// deployment then keeps its old status for half as long; under v1beta2 its old counts stand
	// for another half, with observedGeneration current.
	Render time.Duration
	// Boot is the time to create a VM, and to delete one.
	Boot time.Duration
	// Sicken is how long a VM under a Sicken rule is healthy after it has joined.
	Sicken time.Duration
}

// Outcome is what goes wrong with a VM.
type Outcome string

// The outcomes of a Rule.
const (
	Refuse       Outcome = "refuse"        // it is not created, and its set tries again for ever
	Hang         Outcome = "hang"          // it is created, and never joins
	Sicken       Outcome = "sicken"        // it joins, and later turns unhealthy for good
	FailDeletion Outcome = "fail-deletion" // it works, but cannot be deleted while the rule stands
)

// Rule spoils each VM that has a value in a field, by Rancher's name. A list has each of its items.
type Rule struct {
	Field, Value string
	Outcome      Outcome
	// Message is the cloud's words. In it, {secretKey} stands for the VM's value of that field.
	Message string
}

// World is all that a step depends on, besides the pool.
type World struct {
	Version Version
	Times   Times
	Rules   []Rule
	Now     time.Time
	// Credentials holds the fields of each cloud credential, by its id.
	Credentials map[string]map[string]string
}

// signedIn gives what a driver works with. A credential is read at each use, and fills only empty fields.
func (w World) signedIn(values Object, credential string) Object {
	if len(w.Credentials[credential]) == 0 {
		return values
	}
	values = maps.Clone(values)
	for field, value := range w.Credentials[credential] {
		if values[field] == nil || values[field] == "" {
			values[field] = value
		}
	}
	return values
}

// verdict gives the first rule with one of these outcomes that spoils a VM, or else the zero Rule.
func (w World) verdict(values Object, outcomes ...Outcome) Rule {
	for _, rule := range w.Rules {
		if slices.Contains(outcomes, rule.Outcome) && holds(values[rule.Field], rule.Value) {
			rule.Message = echo(cmp.Or(rule.Message, fmt.Sprintf("the cloud does not accept %s %q", rule.Field, rule.Value)), values)
			return rule
		}
	}
	return Rule{}
}

func holds(value any, wanted string) bool {
	if list, ok := value.([]any); ok {
		return slices.Contains(list, any(wanted))
	}
	return value != nil && fmt.Sprint(value) == wanted
}

func echo(message string, values Object) string {
	var pairs []string
	for field, value := range values {
		pairs = append(pairs, "{"+field+"}", fmt.Sprint(value))
	}
	return strings.NewReplacer(pairs...).Replace(message)
}
