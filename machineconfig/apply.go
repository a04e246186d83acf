package machineconfig

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

// Apply creates or replaces a config for each document, all or none. It takes an editor, and with
// Options.KeepNames an operator.
func (s *Service) Apply(ctx context.Context, caller core.Caller, documents []document.Document, options Options) (*Outcome, error) {
	requests, err := s.readAll(ctx, documents)
	if err != nil {
		return nil, err
	}
	namespaces := make([]string, len(requests))
	for i, req := range requests {
		namespaces[i] = req.fleetNamespace()
	}
	caller, options = previewing(caller, options, namespaces...)
	op, err := s.applying(ctx, caller, documents, requests, options)
	if err != nil {
		return nil, err
	}
	return s.write(ctx, caller, options, op)
}

const manyDocuments = 500

func (s *Service) readAll(ctx context.Context, documents []document.Document) ([]*request, error) {
	return s.read(ctx, func(catalog *drivers.Catalog) []*request { return readDocuments(catalog, documents) })
}

// applying does the part of an apply that needs no transaction.
func (s *Service) applying(ctx context.Context, caller core.Caller, documents []document.Document, requests []*request, options Options) (op operation, _ error) {
	if err := s.confirmNamespaces(ctx, caller, requests...); err != nil {
		return op, err
	}
	live, err := s.lookUpNames(ctx, caller, requests, options.KeepNames)
	if err != nil {
		return op, err
	}
	return operation{identity: []any{"apply", documents}, large: len(documents) > manyDocuments, run: func(w *writing) error {
		a := &application{writing: w, live: live, claims: claims{}}
		if err := a.loadCandidates(requests); err != nil {
			return err
		}
		refused := refusals{plan: newPlan(wire.ActionNone)}
		for _, req := range requests {
			if err := w.ctx.Err(); err != nil {
				return err
			}
			if refused.code == wire.CodeInvalid && len(refused.faults) >= maxListedFaults {
				break // no more would be listed
			}
			id, err := a.apply(req)
			if err == nil {
				continue
			}
			if plan := core.AsError(err).Plan; plan != nil {
				include(refused.plan, id, plan)
			}
			if err := refused.add(err, req.fault(req.blockAt, "", "")); err != nil {
				return err
			}
		}
		return refused.err()
	}}, nil
}

func readDocuments(catalog *drivers.Catalog, documents []document.Document) []*request {
	requests := make([]*request, len(documents))
	for i, doc := range documents {
		requests[i] = readDocument(catalog, doc)
	}
	return requests
}

func (r *request) fleetNamespace() string { return cmp.Or(r.namespace.text, wire.DefaultNamespace) }

func (r *request) id() wire.ID { return wire.ID{Namespace: r.fleetNamespace(), Name: r.name.text} }

// family names the configs that share a namespace and generateName.
func (r *request) family() wire.ID {
	return wire.ID{Namespace: r.fleetNamespace(), Name: r.generateName.text}
}

const namesPatience = 6 * time.Second

// lookUpNames asks Rancher about the names in documents that would make a config. If Rancher is away
// they are accepted all the same: the reconciler asks again before it creates anything under a kept name.
func (s *Service) lookUpNames(ctx context.Context, caller core.Caller, requests []*request, keepNames bool) (*liveState, error) {
	requests = slices.DeleteFunc(slices.Clone(requests), func(req *request) bool {
		return req.driver == nil || !validID(req.id()) || !caller.CanWithin(wire.RoleEditor, req.fleetNamespace())
	})
	ids := make([]wire.ID, len(requests))
	for i, req := range requests {
		ids[i] = req.id()
	}
	managed, err := s.store.Heads(ctx, ids...)
	if err != nil {
		return nil, err
	}
	requests = slices.DeleteFunc(requests, func(req *request) bool { return managed[req.id()].UID != "" })
	if !keepNames {
		if requests, err = s.withoutFamily(ctx, caller, requests); err != nil {
			return nil, err
		}
	}
	shelves := make([]shelf, len(requests))
	for i, req := range requests {
		shelves[i] = shelf{req.fleetNamespace(), req.driver}
	}
	ctx, cancel := context.WithTimeout(ctx, namesPatience)
	defer cancel()
	return s.readLive(ctx, shelves), nil
}

// withoutFamily leaves out the requests that a config will match by generateName, so that applying a file again asks Rancher nothing.
func (s *Service) withoutFamily(ctx context.Context, caller core.Caller, requests []*request) ([]*request, error) {
	known, err := s.known(ctx)
	if err != nil || known.Trouble != "" || len(requests) == 0 {
		return nil, err
	}
	test := TermTest{AnyOf: make([]Term, len(requests))}
	for i, req := range requests {
		test.AnyOf[i] = familyTerm(req.family())
	}
	ids, err := s.store.FindIDs(ctx, Query{Scope: caller.Scope(wire.RoleEditor), Terms: []TermTest{test}})
	prefixes := make(map[wire.ID]bool, len(ids))
	for _, id := range ids {
		prefixes[wire.ID{Namespace: id.Namespace, Name: id.Name[:max(0, len(id.Name)-suffixLength)]}] = true
	}
	return slices.DeleteFunc(requests, func(req *request) bool {
		return prefixes[wire.ID{Namespace: req.fleetNamespace(), Name: wire.NamePrefix(req.generateName.text)}]
	}), err
}

// application matches the documents of one apply to configs.
type application struct {
	*writing
	live     *liveState
	byName   map[wire.ID]*Config
	byFamily map[wire.ID][]*Config
	claims   claims
}

func (a *application) loadCandidates(requests []*request) error {
	var ids []wire.ID
	for _, req := range requests {
		if validID(req.id()) {
			ids = append(ids, req.id())
		}
	}
	var err error
	if a.byName, err = a.reader.Configs(a.ctx, ids...); err != nil {
		return err
	}
	maps.DeleteFunc(a.byName, func(_ wire.ID, config *Config) bool { return !config.visibleTo(a.caller) })
	terms := map[Term]bool{}
	for _, req := range requests {
		if a.byName[req.id()] == nil && !a.matchesByNameAlone(req) {
			terms[familyTerm(req.family())] = true
		}
	}
	a.byFamily = map[wire.ID][]*Config{}
	if len(terms) == 0 {
		return nil
	}
	found, err := a.reader.Find(a.ctx, Query{Scope: a.caller.Scope(wire.RoleEditor), Terms: []TermTest{{AnyOf: slices.Collect(maps.Keys(terms))}}})
	for _, config := range found {
		if family := (wire.ID{Namespace: config.ID.Namespace, Name: config.GenerateName}); config.Removal == nil {
			a.byFamily[family] = append(a.byFamily[family], config)
		}
	}
	return err
}

func (a *application) matchesByNameAlone(req *request) bool {
	return a.options.KeepNames && req.name.text != ""
}

// apply stores one document, and gives the id of its config where that is known beforehand.
func (a *application) apply(req *request) (wire.ID, error) {
	namespace := req.fleetNamespace()
	if !core.ValidNamespace(namespace) {
		return wire.ID{}, a.create(req, "", nil)
	}
	needed, what := wire.RoleEditor, "Writing"
	if a.options.KeepNames {
		needed, what = wire.RoleOperator, "Keeping names"
	}
	if err := a.caller.RequireWithin(needed, namespace, what); err != nil {
		return wire.ID{}, err
	}

	old, err := a.match(req)
	switch {
	case err != nil:
		return wire.ID{}, err
	case old != nil:
		if err := cmp.Or(a.claims.claim(req, claim{id: old.ID}), a.caller.RequireAt(needed, old.Place(), what), a.mayEdit(namespace, old)); err != nil {
			return old.ID, err
		}
		if old.Removal != nil {
			return old.ID, beingDeleted(old)
		}
		if old.ID.Name != req.name.text {
			req = req.withoutName()
		}
		return old.ID, a.edit(old, req, filing)
	case a.matchesByNameAlone(req):
		// All teams share a namespace's names: any one may be another team's, or be what its pools refer to.
		if err := a.caller.Require(needed, namespace, "Choosing a new config's name"); err != nil {
			return wire.ID{}, err
		}
		return req.id(), a.createNamed(req)
	default:
		if err := a.claims.claim(req, claim{id: req.family(), family: true, team: a.teamOf(req)}); err != nil {
			return wire.ID{}, err
		}
		if err := a.nameIsFree(req); err != nil {
			return wire.ID{}, err
		}
		return wire.ID{}, a.create(req, "", nil)
	}
}

func (a *application) nameIsFree(req *request) error {
	if req.driver == nil {
		return nil
	}
	if object := a.live.object(req.driver, req.id()); object == nil || !object.visibleTo(a.caller) {
		return nil
	}
	return core.Refuse(wire.CodeNameTaken, req.fault(req.name.at, wire.CodeNameTaken,
		"Rancher already has %s, and Paddock does not manage it. Adopt it first, or remove the name to make a second config.", req.id()))
}

// teamOf gives the team among whose configs a generateName is looked for, since each team has its own.
// It is empty where that is all that the caller may edit.
func (a *application) teamOf(req *request) string {
	if namespace := req.fleetNamespace(); a.caller.Can(wire.RoleEditor, namespace) {
		return ""
	} else if teams := a.caller.Scope(wire.RoleEditor).TeamsIn(namespace); len(teams) == 1 {
		return teams[0]
	}
	return req.values.Team()
}

func (a *application) match(req *request) (*Config, error) {
	if named := a.byName[req.id()]; named != nil || a.matchesByNameAlone(req) {
		if named != nil && req.driver != nil && named.Driver != req.driver.Name {
			return nil, core.Refuse(wire.CodeNameTaken, req.fault(req.name.at, wire.CodeNameTaken,
				"%s is a %s config, and a name is unique in its namespace across drivers. Use another name.", named.ID, named.Driver))
		}
		return named, nil
	}
	family := a.byFamily[req.family()]
	if team := a.teamOf(req); team != "" {
		family = slices.DeleteFunc(slices.Clone(family), func(config *Config) bool { return config.Spec.Team() != team })
	}
	switch len(family) {
	case 0:
		return nil, nil
	case 1:
		return family[0], nil
	}
	var names []string
	for _, config := range family[:min(len(family), 5)] {
		names = append(names, config.ID.Name)
	}
	return nil, core.Refuse(wire.CodeAmbiguousName, req.fault(req.generateName.at, wire.CodeAmbiguousName,
		"%d configs have the generateName %s, among them %s. Set name to the one you mean.", len(family), req.generateName.text, strings.Join(names, ", ")))
}

func (a *application) createNamed(req *request) error {
	if err := a.claims.claim(req, claim{id: req.id()}); err != nil {
		return err
	}
	if req.generateName.text == "" {
		named := *req
		named.generateName = req.name
		req = &named
	}
	if err := a.nameIsFree(req); err != nil {
		return err
	}
	var pools []Pool
	if req.driver != nil {
		pools = a.live.pools(req.driver, req.id())
	}
	return a.create(req, req.name.text, pools)
}

// withoutName gives the request for a config that it matched by generateName.
func (r *request) withoutName() *request {
	unnamed := *r
	unnamed.name.text = ""
	return &unnamed
}

// claim is a config that a document resolves to: one with this name, or the one of this family.
type claim struct {
	id     wire.ID
	family bool
	team   string
}

// claims holds the document that first resolved to each config.
type claims map[claim]int

func (c claims) claim(req *request, target claim) error {
	if first, taken := c[target]; taken && target.id.Name != "" {
		return core.Refuse(wire.CodeInvalid, append(req.ownFaults(), req.fault(req.generateName.at, wire.CodeDuplicate,
			"This document and document %d both stand for %s. Remove one, or give each its own generateName.", first, core.Quote(target.id.String())))...)
	}
	c[target] = req.document
	return nil
}
