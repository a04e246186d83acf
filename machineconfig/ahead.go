package machineconfig

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// Writes take turns, so one of many configs is worked out before its turn. The turn then only confirms
// that all which it has read still stands, and works it out again if not.

// witness is a Reader that remembers its answers.
type witness struct {
	Reader
	resources *core.Resources
	// heads has the zero Head for a config that did not exist.
	heads  map[wire.ID]Head
	checks []func(context.Context, Reader) (bool, error)
	// torn means that one config was read at two versions.
	torn bool
}

func (w *witness) saw(id wire.ID, head Head) {
	head.State = ""
	if earlier, read := w.heads[id]; read && earlier != head {
		w.torn = true
	}
	w.heads[id] = head
}

func (w *witness) Configs(ctx context.Context, ids ...wire.ID) (map[wire.ID]*Config, error) {
	configs, err := w.Reader.Configs(ctx, ids...)
	for _, id := range ids {
		var head Head
		if config := configs[id]; config != nil {
			head = Head{UID: config.UID, Version: config.Version}
		}
		w.saw(id, head)
	}
	return configs, err
}

func (w *witness) Heads(ctx context.Context, ids ...wire.ID) (map[wire.ID]Head, error) {
	heads, err := w.Reader.Heads(ctx, ids...)
	for _, id := range ids {
		w.saw(id, heads[id])
	}
	return heads, err
}

func (w *witness) Find(ctx context.Context, query Query) ([]*Config, error) {
	configs, err := w.Reader.Find(ctx, query)
	ids := make([]wire.ID, len(configs))
	for i, config := range configs {
		ids[i] = config.ID
		w.saw(config.ID, Head{UID: config.UID, Version: config.Version})
	}
	w.found(query, ids)
	return configs, err
}

func (w *witness) FindIDs(ctx context.Context, query Query) ([]wire.ID, error) {
	ids, err := w.Reader.FindIDs(ctx, query)
	w.found(query, slices.Clone(ids))
	return ids, err
}

func (w *witness) found(query Query, ids []wire.ID) {
	w.checks = append(w.checks, func(ctx context.Context, r Reader) (bool, error) {
		now, err := r.FindIDs(ctx, query)
		return slices.Equal(now, ids), err
	})
}

func (w *witness) Count(ctx context.Context, query Query) ([]Count, error) {
	counts, err := w.Reader.Count(ctx, query)
	w.checks = append(w.checks, func(ctx context.Context, r Reader) (bool, error) {
		now, err := r.Count(ctx, query)
		return reflect.DeepEqual(now, counts), err
	})
	return counts, err
}

// stands reports whether a transaction would give the same answers.
func (w *witness) stands(ctx context.Context, tx *core.Tx) (bool, error) {
	if resources, err := tx.Resources(ctx); resources != w.resources || w.torn {
		return false, err
	}
	r := core.ReaderOf[Reader](tx)
	heads, err := r.Heads(ctx, slices.Collect(maps.Keys(w.heads))...)
	if err != nil {
		return false, err
	}
	for id, was := range w.heads {
		if is := heads[id]; is.UID != was.UID || is.Version != was.Version {
			return false, nil
		}
	}
	for _, check := range w.checks {
		if same, err := check(ctx, r); !same || err != nil {
			return false, err
		}
	}
	return true, nil
}

// workAhead makes an attempt outside any transaction.
func (s *Service) workAhead(ctx context.Context, caller core.Caller, options Options, op operation, key core.ReceiptKey[Outcome]) (attempt, *witness, error) {
	resources, err := s.store.Resources(ctx)
	if err != nil {
		return attempt{}, nil, err
	}
	seen, run := &witness{Reader: s.store, resources: resources, heads: map[wire.ID]Head{}}, op.run
	op.run = func(w *writing) error {
		w.reader = seen
		return run(w)
	}
	made, err := s.attempt(ctx, &core.Tx{Reader: s.store, Now: s.store.Now()}, caller, options, op, key)
	if err == nil && made.refusal == nil {
		made.sealed, err = s.store.Seal(&made.batch)
	}
	return made, seen, err
}

// commitAhead stores a write of many configs. A refusal takes no turn, unless it has wrong guesses to keep.
func (s *Service) commitAhead(ctx context.Context, caller core.Caller, options Options, op operation, key core.ReceiptKey[Outcome]) (attempt, error) {
	last, seen, err := s.workAhead(ctx, caller, options, op, key)
	if err != nil || (last.refusal != nil || last.outcome.Replayed) && len(last.guesses) == 0 {
		return last, err
	}
	err = s.store.Write(ctx, func(ctx context.Context, tx *core.Tx) error {
		// A second call follows a failure, which may be that a random name was taken.
		stands, err := seen != nil, error(nil)
		if stands {
			stands, err = seen.stands(ctx, tx)
		}
		if seen = nil; stands && err == nil {
			var first *Outcome
			first, err = key.Replay(ctx, tx)
			stands = first == nil
		}
		if !stands && err == nil {
			last, err = s.attempt(ctx, tx, caller, options, op, key)
		}
		if err != nil {
			return err
		}
		return last.commit(ctx, tx, key)
	})
	return last, err
}
