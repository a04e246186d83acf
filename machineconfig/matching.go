package machineconfig

import (
	"context"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
)

// PatchMatching merge-patches, in one transaction, every config that the filter matches, that the
// caller may edit and that has the patch's driver. A config that refuses the patch is left as it is.
func (s *Service) PatchMatching(ctx context.Context, caller core.Caller, filter wire.Filter, patch *document.Node, options Options) (*Outcome, error) {
	req, err := s.readOne(ctx, patch)
	if err != nil {
		return nil, err
	}
	if faults := req.ownFaults(); len(faults) > 0 {
		return nil, core.Refuse(wire.CodeInvalid, faults...)
	}
	return s.writeMatching(ctx, caller, filter, options, []any{"patch", filter, patch}, func(w *writing, config *Config) error {
		if req.driver != nil && req.driver.Name != config.Driver {
			return nil
		}
		return w.edit(config, req, merging)
	})
}

// ownFaults gives what is wrong with a request whatever config it is for.
func (r *request) ownFaults() []wire.Fault {
	faults := slices.Clone(r.faults)
	for _, stray := range r.strays {
		faults = append(faults, r.fault(stray.at, wire.CodeUnknownField, "%s", unknownField(r.driver, stray.key)))
	}
	return faults
}

// DeleteMatching deletes, in one transaction, every config that the filter matches and the caller
// may edit. A config in use is left as it is.
func (s *Service) DeleteMatching(ctx context.Context, caller core.Caller, filter wire.Filter, options Options) (*Outcome, error) {
	return s.writeMatching(ctx, caller, filter, options, []any{"delete", filter}, (*writing).remove)
}

func (s *Service) writeMatching(ctx context.Context, caller core.Caller, filter wire.Filter, options Options, identity []any, each func(*writing, *Config) error) (*Outcome, error) {
	return s.write(ctx, caller, options, operation{identity: identity, run: func(w *writing) error {
		configs, err := w.matching(filter)
		if err != nil {
			return err
		}
		for _, config := range configs {
			err := each(w, config)
			if err == nil {
				continue
			}
			refusal := core.AsError(err)
			if !slices.Contains(refusalOrder, refusal.Code) {
				return err
			}
			w.shows(config)
			w.outcome.Left = append(w.outcome.Left, wire.Left{ID: config.ID.String(), Code: refusal.Code, Detail: refusal.Summary(), Plan: refusal.Plan})
		}
		return nil
	}})
}

// matching gives the configs that the filter matches and the caller may edit.
func (w *writing) matching(filter wire.Filter) ([]*Config, error) {
	query, err := queryOf(filter, w.known.Catalog, w.caller.Scope(wire.RoleEditor))
	if err != nil {
		return nil, err
	}
	query.Limit = document.MaxDocuments + 1
	configs, err := w.reader.Find(w.ctx, query)
	if len(configs) > document.MaxDocuments {
		return nil, core.Errorf(wire.CodeTooLarge, "The selector matches more than %d configs. Narrow it.", document.MaxDocuments)
	}
	return configs, err
}
