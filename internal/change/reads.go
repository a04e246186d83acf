package change

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/machineconfig"
)

// Get gives one change. With a wait it holds the answer until the change is not Running, for at most that long.
func (s *Service) Get(ctx context.Context, caller core.Caller, id string, wait time.Duration) (*wire.StagedChange, error) {
	saved := make(chan struct{}, 1)
	defer s.store.Subscribe(func(notice core.Notice) {
		if notice.Unknown || slices.Contains(notice.Changed[TopicChanges], wire.ID{Name: id}) {
			core.Signal(saved)
		}
	})()
	deadline, poll := time.After(wait), time.Tick(core.PollInterval)
	for waiting := wait > 0; ; {
		change, err := find(ctx, s.store, caller, id)
		if err != nil {
			return nil, err
		}
		if !waiting || change.State != wire.ChangeRunning {
			run, err := loadRun(ctx, s.store, change)
			return run.viewFor(caller), err
		}
		select {
		case <-saved:
		case <-poll:
		case <-deadline:
			waiting = false
		case <-s.drain.Begun():
			waiting = false
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Filter selects changes. Every part that is set must match.
type Filter struct {
	FleetNamespace string
	// State may be several, parted by commas.
	State string
}

// named gives the states that a filter's text names, in any case.
func named[S ~string](text string, all []S) (states []S, _ error) {
	for name := range strings.SplitSeq(text, ",") {
		if state, known := core.Named(name, all); known {
			states = append(states, state)
		} else if text != "" {
			return nil, core.Refuse(wire.CodeUnreadable, wire.Fault{Pointer: "/state", Detail: fmt.Sprintf("state must be one or more of %v, parted by commas.", all)})
		}
	}
	return states, nil
}

// List gives the matching changes that the caller may read, newest first and without their plans.
func (s *Service) List(ctx context.Context, caller core.Caller, filter Filter, page core.Page) (*wire.List[*wire.StagedChange], error) {
	limit, before, err := page.Open()
	if err != nil {
		return nil, err
	}
	if !core.Storable(filter.FleetNamespace) {
		return nil, core.Refuse(wire.CodeUnreadable, wire.Fault{Pointer: "/fleetNamespace", Detail: "fleetNamespace must be the name of a namespace."})
	}
	query := Query{Within: new(caller.Scope(wire.RoleViewer)), Namespace: filter.FleetNamespace, Before: before, Limit: limit + 1}
	if query.States, err = named(filter.State, wire.ChangeStates()); err != nil {
		return nil, err
	}
	visible, err := s.store.Changes(ctx, query)
	if err != nil {
		return nil, err
	}
	cut := core.PageOf(visible, limit, (*Change).Position)
	list := &wire.List[*wire.StagedChange]{Items: make([]*wire.StagedChange, len(cut.Items)), NextCursor: cut.NextCursor}
	for i, change := range cut.Items {
		list.Items[i] = change.summary()
	}
	return list, nil
}

// Steps gives a change's steps in order of number. state may name several, parted by commas, or none for all.
func (s *Service) Steps(ctx context.Context, caller core.Caller, id, state string, page core.Page) (*wire.List[wire.Step], error) {
	limit, after, err := page.OpenNumbered()
	if err != nil {
		return nil, err
	}
	states, err := named(state, wire.StepStates())
	if err != nil {
		return nil, err
	}
	run, err := findRun(ctx, s.store, caller, id)
	if err != nil {
		return nil, err
	}
	steps := slices.DeleteFunc(slices.Clone(run.Steps), func(step Step) bool {
		return int64(step.Number) <= after || len(states) > 0 && !slices.Contains(states, step.State)
	})
	cut := core.PageOf(steps, limit, func(step Step) string { return strconv.Itoa(step.Number) })
	clusters, err := clustersOf(ctx, s.store, run.Namespaces, (&Run{Steps: cut.Items}).stepsWhere((*Step).showsPools))
	return &wire.List[wire.Step]{Items: run.stepViews(cut.Items, clusters), NextCursor: cut.NextCursor}, err
}

// Whole gives a change with all of its steps, from one reading.
func (s *Service) Whole(ctx context.Context, caller core.Caller, id string) (*wire.StagedChange, []wire.Step, error) {
	run, err := findRun(ctx, s.store, caller, id)
	if err != nil {
		return nil, nil, err
	}
	clusters, err := clustersOf(ctx, s.store, run.Namespaces, run.stepsWhere((*Step).showsPools))
	if err != nil {
		return nil, nil, err
	}
	steps := run.stepViews(run.Steps, clusters)
	if run.may(caller, wire.RoleEditor) {
		err = s.reveal(ctx, steps, func(numbers ...int) (map[int]*machineconfig.Edit, error) {
			return s.store.StepEdits(ctx, id, numbers...)
		})
	}
	return run.viewFor(caller), steps, err
}

// reveal puts the user data back into the steps' changes, for a page that an editor reads.
func (s *Service) reveal(ctx context.Context, steps []wire.Step, editsOf func(...int) (map[int]*machineconfig.Edit, error)) error {
	var masked []int
	for _, step := range steps {
		if slices.ContainsFunc(step.Changes, func(c wire.Change) bool { return drivers.IsMasked(c.From) || drivers.IsMasked(c.To) }) {
			masked = append(masked, step.Number)
		}
	}
	edits, err := editsOf(masked...)
	for _, number := range masked {
		if step := &steps[number-1]; err == nil {
			step.Changes = slices.Clone(step.Changes)
			err = s.configs.RevealEdit(ctx, edits[number], step.Written, step.Changes)
		}
	}
	return err
}
