package machineconfig

import (
	"cmp"
	"context"
	"encoding/base64"
	"io"
	"math"
	"strconv"
	"time"

	"github.com/paddock/paddock/internal/document"
)

// The sizes of a page.
const (
	DefaultLimit = 100
	MaxLimit     = 1000
)

// Page asks for part of a list. The zero Page is the first DefaultLimit items.
type Page struct {
	Limit  int
	Cursor string
}

// List is one page of a list.
type List[T any] struct {
	Items      []T    `json:"items"`
	NextCursor string `json:"nextCursor" doc:"Send it as cursor for the next page. It is empty on the last."`
}

var errCursor = Refuse(Unreadable, Fault{Pointer: "/cursor", Detail: "cursor must be the nextCursor of an earlier page."})

// open gives the page's size and the position that it starts after.
func (p Page) open() (limit int, after string, err error) {
	if p.Limit < 0 || p.Limit > MaxLimit {
		return 0, "", Refuse(Unreadable, Fault{Pointer: "/limit", Detail: "limit must be from 1 to 1000."})
	}
	position, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	if err != nil || !storable(string(position)) {
		return 0, "", errCursor
	}
	return cmp.Or(p.Limit, DefaultLimit), string(position), nil
}

// openNumbered is open for a list in order of a positive number. The first page starts after 0.
func (p Page) openNumbered() (limit int, after int64, err error) {
	limit, position, err := p.open()
	if err != nil || position == "" {
		return limit, 0, err
	}
	if after, err = strconv.ParseInt(position, 10, 64); err != nil || after < 1 {
		return 0, 0, errCursor
	}
	return limit, after, nil
}

// pageOf cuts items, of which one more than the limit were asked for.
func pageOf[T any](items []T, limit int, position func(T) string) *List[T] {
	if len(items) <= limit {
		return &List[T]{Items: append([]T{}, items...)}
	}
	return &List[T]{items[:limit], base64.RawURLEncoding.EncodeToString([]byte(position(items[limit-1])))}
}

// Get gives one config. An editor also sees its user data.
func (s *Service) Get(ctx context.Context, caller Caller, id ID) (*View, error) {
	config, err := load(ctx, s.store, caller, id)
	if err != nil {
		return nil, err
	}
	catalog, err := s.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	return readView(config, catalog.ByName(config.Driver), caller.Can(Editor, id.Namespace)), nil
}

// List gives, in order of id, the matching configs that the caller may read.
func (s *Service) List(ctx context.Context, caller Caller, filter Filter, page Page) (*List[*View], error) {
	limit, after, err := page.open()
	if err != nil {
		return nil, err
	}
	catalog, err := s.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	query, err := filter.query(catalog, caller.Scope(Viewer))
	if err != nil {
		return nil, err
	}
	query.After, query.Limit = after, limit+1
	configs, err := s.store.Find(ctx, query)
	if err != nil {
		return nil, err
	}
	views := make([]*View, len(configs))
	for i, config := range configs {
		views[i] = readView(config, catalog.ByName(config.Driver), false)
	}
	return pageOf(views, limit, func(view *View) string { return view.ID }), nil
}

// Count counts the matching configs that the caller may read.
func (s *Service) Count(ctx context.Context, caller Caller, filter Filter) ([]Count, error) {
	catalog, err := s.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	query, err := filter.query(catalog, caller.Scope(Viewer))
	if err != nil {
		return nil, err
	}
	return s.store.Count(ctx, query)
}

// Export writes the matching configs as Rancher manifests in YAML, which Apply reads back as no
// change. Secrets and user data are masked, and configs that are being deleted are left out.
func (s *Service) Export(ctx context.Context, caller Caller, filter Filter, out io.Writer) error {
	catalog, err := s.Catalog(ctx)
	if err != nil {
		return err
	}
	query, err := filter.query(catalog, caller.Scope(Viewer))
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
	for query.Limit = MaxLimit; ; {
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

// RevisionView is one generation of a config as callers see it.
type RevisionView struct {
	Generation int64     `json:"generation"`
	Time       time.Time `json:"time"`
	Actor
	Cause   string   `json:"cause" enum:"create,update,rollback,accept-drift,adopt"`
	Changes []Change `json:"changes" doc:"The masked difference from the generation before."`
}

// Revisions gives a config's history, newest first.
func (s *Service) Revisions(ctx context.Context, caller Caller, id ID, page Page) (*List[RevisionView], error) {
	limit, before, err := page.openNumbered()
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
	views := make([]RevisionView, len(revisions))
	for i, revision := range revisions {
		var earlier Spec
		if i+1 < len(revisions) {
			earlier = revisions[i+1].Spec
		}
		views[i] = RevisionView{
			revision.Generation, revision.Time, revision.By, revision.Cause,
			changesBetween(catalog.ByName(config.Driver), earlier, revision.Spec),
		}
	}
	return pageOf(views, limit, func(view RevisionView) string { return strconv.FormatInt(view.Generation, 10) }), nil
}
