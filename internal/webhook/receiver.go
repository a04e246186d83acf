package webhook

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/access"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/expression"
	"github.com/paddock/paddock/machineconfig"
)

// Action is what a receiver does with a call.
type Action string

// The actions.
const (
	Create Action = "create"
	Apply  Action = "apply"
	Patch  Action = "patch"
	Delete Action = "delete"
	Change Action = "change"
)

// Receiver turns the signed calls to /hooks/<name> into writes. Its JSON form is the storage format.
type Receiver struct {
	Scheme Scheme `json:"scheme" enum:"standard,github,gitlab,port"`
	Secrets
	Grants        []wire.Grant `json:"grants"`
	Action        Action       `json:"action" enum:"create,apply,patch,delete,change"`
	LabelSelector string       `json:"labelSelector,omitempty" doc:"For patch, delete and change: the only configs that a call can reach."`
	Filter        string       `json:"filter,omitempty" doc:"CEL over body and headers. A call for which it is not true is ignored."`
	Mapping       string       `json:"mapping,omitempty" doc:"CEL over body and headers that gives the request. Without it the body is the request."`
	AllowRollout  bool         `json:"allowRollout,omitempty" doc:"Consent to replacing machines, or approve its own changes, where a grant is an operator's."`
}

func (r Receiver) masked() Receiver {
	r.Secrets = r.Secrets.masked()
	return r
}

func checkReceiver(_ context.Context, _ string, next, old *Receiver) error {
	var found faults
	if old == nil {
		old = &Receiver{}
	}
	if scheme, known := schemes[next.Scheme]; known {
		next.settle(old.Secrets, noneStored, scheme.form, &found)
	} else {
		found.add("scheme", wire.CodeInvalidValue, "scheme must be standard, github, gitlab or port.")
	}
	if !slices.Contains([]Action{Create, Apply, Patch, Delete, Change}, next.Action) {
		found.add("action", wire.CodeInvalidValue, "action must be create, apply, patch, delete or change.")
	}
	next.checkGrants(&found)

	switch next.LabelSelector = strings.TrimSpace(next.LabelSelector); {
	case !machineconfig.ValidSelector(next.LabelSelector):
		found.add("labelSelector", wire.CodeInvalidValue, selectorAdvice)
	case next.LabelSelector != "" && (next.Action == Create || next.Action == Apply):
		found.add("labelSelector", wire.CodeConflictingFields, "labelSelector limits only patch, delete and change. Remove it, and limit this receiver by its grants.")
	}
	compiled, unusable := next.compile()
	if compiled.filter != nil && next.Filter != old.Filter {
		unusable.ofExpression("filter", compiled.filter.CheckNesting())
	}
	if compiled.mapping != nil && next.Mapping != old.Mapping {
		unusable.ofExpression("mapping", compiled.mapping.CheckNesting())
	}
	return append(found, unusable...).err()
}

const selectorAdvice = "labelSelector must read like team=ledger, env!=test, tier in (a,b), key or !key, joined by commas."

func (r *Receiver) checkGrants(found *faults) {
	if wrong := access.CheckGrants(r.Grants); len(wrong) > 0 {
		*found = append(*found, wrong...)
		return
	}
	holds := func(role wire.Role) bool { return !core.Caller{Grants: r.Grants}.Scope(role).Empty() }
	if !holds(wire.RoleEditor) {
		found.add("grants", wire.CodeInvalidValue, "A receiver writes, so grants must hold the editor or operator role somewhere.")
	} else if r.AllowRollout && !holds(wire.RoleOperator) {
		found.add("allowRollout", wire.CodeNeedsField, "allowRollout takes a grant with the operator role. Add one, or remove allowRollout.")
	}
}

// programs are a receiver's expressions. Either may be nil.
type programs struct {
	filter  *expression.Condition
	mapping *expression.Mapping
}

func (r *Receiver) compile() (compiled programs, found faults) {
	var err error
	if r.Filter != "" {
		compiled.filter, err = expression.NewCondition(r.Filter, "body", "headers")
		found.ofExpression("filter", err)
	}
	if r.Mapping != "" {
		compiled.mapping, err = expression.NewMapping(r.Mapping, "body", "headers")
		found.ofExpression("mapping", err)
	}
	return compiled, found
}

func (f *faults) ofExpression(field string, err error) {
	if err != nil {
		f.add(field, wire.CodeInvalidValue, "%s cannot be used: %v.", field, err)
	}
}

// programCache holds what has been compiled for one snapshot, by the receiver's name.
type programCache struct {
	from   *core.Resources
	byName sync.Map
}

func (s *Service) programsOf(resources *core.Resources, name string, receiver *Receiver) (programs, error) {
	cache := s.programs.Load()
	if cache == nil || cache.from != resources {
		cache = &programCache{from: resources}
		s.programs.Store(cache)
	}
	if compiled, ok := cache.byName.Load(name); ok {
		return compiled.(programs), nil
	}
	compiled, found := receiver.compile()
	if len(found) == 0 {
		cache.byName.Store(name, compiled)
	}
	return compiled, found.err()
}
