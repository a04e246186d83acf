package machineconfig

import (
	"cmp"
	"context"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

// Get gives one config. An editor also sees its user data.
func (s *Service) Get(ctx context.Context, caller core.Caller, id wire.ID) (*wire.MachineConfig, error) {
	config, err := load(ctx, s.store, caller, id)
	if err != nil {
		return nil, err
	}
	known, err := s.known(ctx)
	if err != nil {
		return nil, err
	}
	view := known.explain(readView(config.seenBy(caller), known.Catalog.ByName(config.Driver), caller.CanAt(wire.RoleEditor, config.Place())))
	return view, s.addMachines(ctx, caller, view)
}

// List gives, in order of id, the matching configs that the caller may read.
func (s *Service) List(ctx context.Context, caller core.Caller, filter wire.Filter, page core.Page) (*wire.List[*wire.MachineConfig], error) {
	limit, after, err := page.Open()
	if err != nil {
		return nil, err
	}
	known, err := s.known(ctx)
	if err != nil {
		return nil, err
	}
	query, err := queryOf(filter, known.Catalog, caller.Scope(wire.RoleViewer))
	if err != nil {
		return nil, err
	}
	query.After, query.Limit = after, limit+1
	configs, err := s.store.Find(ctx, query)
	if err != nil {
		return nil, err
	}
	views := make([]*wire.MachineConfig, len(configs))
	for i, config := range configs {
		views[i] = known.explain(readView(config.seenBy(caller), known.Catalog.ByName(config.Driver), false))
	}
	list := core.PageOf(views, limit, func(view *wire.MachineConfig) string { return view.ID })
	return list, s.addMachines(ctx, caller, list.Items...)
}

// Count counts the matching configs that the caller may read.
func (s *Service) Count(ctx context.Context, caller core.Caller, filter wire.Filter) ([]Count, error) {
	catalog, err := s.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	query, err := queryOf(filter, catalog, caller.Scope(wire.RoleViewer))
	if err != nil {
		return nil, err
	}
	return s.store.Count(ctx, query)
}

// Export writes the matching configs as Rancher manifests in YAML, which Apply reads back as no
// change. Secrets and user data are masked, and configs that are being deleted are left out.
func (s *Service) Export(ctx context.Context, caller core.Caller, filter wire.Filter, out io.Writer) error {
	catalog, err := s.Catalog(ctx)
	if err != nil {
		return err
	}
	query, err := queryOf(filter, catalog, caller.Scope(wire.RoleViewer))
	if err != nil {
		return err
	}
	var manifests []*document.Node
	err = s.eachConfig(ctx, query, func(config *Config) {
		manifests = append(manifests, manifestOf(config, catalog.ByName(config.Driver)))
	})
	if err != nil {
		return err
	}
	if len(manifests) == 0 {
		_, err := io.WriteString(out, "# No machine config matches.\n")
		return err
	}
	return document.WriteYAML(out, manifests...)
}

// eachConfig goes through all the matching configs but those that are being deleted, a page at a time.
func (s *Service) eachConfig(ctx context.Context, query Query, visit func(*Config)) error {
	for query.Limit = wire.MaxLimit; ; {
		configs, err := s.store.Find(ctx, query)
		for _, config := range configs {
			if query.After = config.ID.String(); config.Removal == nil {
				visit(config)
			}
		}
		if err != nil || len(configs) < query.Limit {
			return cmp.Or(err, ctx.Err())
		}
	}
}

// Revisions gives a config's history, newest first.
func (s *Service) Revisions(ctx context.Context, caller core.Caller, id wire.ID, page core.Page) (*wire.List[wire.Revision], error) {
	limit, before, err := page.OpenNumbered()
	if err != nil {
		return nil, err
	}
	config, err := load(ctx, s.store, caller, id)
	if err != nil {
		return nil, err
	}
	catalog, err := s.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	revisions, err := s.store.Revisions(ctx, config.UID, cmp.Or(before, math.MaxInt64)-1, limit+1)
	if err != nil {
		return nil, err
	}
	if joined := slices.IndexFunc(revisions, func(r *Revision) bool { return r.ofOtherTeam(caller, id.Namespace) }); joined >= 0 {
		revisions = revisions[:joined]
	}
	views := make([]wire.Revision, len(revisions))
	for i, revision := range revisions {
		var earlier Spec
		if i+1 < len(revisions) {
			earlier = revisions[i+1].Spec
		}
		views[i] = wire.Revision{
			Generation: revision.Generation, Time: revision.Time, Actor: revision.By, Cause: revision.Cause,
			Changes: changesBetween(catalog.ByName(config.Driver), earlier, revision.Spec),
		}
	}
	return core.PageOf(views, limit, func(view wire.Revision) string { return strconv.FormatInt(view.Generation, 10) }), nil
}
