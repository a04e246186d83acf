package change

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/fleet"
	"github.com/paddock/paddock/machineconfig"
)

// TopicChanges lists, by name alone, the changes that were saved.
const TopicChanges core.Topic = "changes"

// Store is a database that holds changes, and all that they are about.
type Store interface {
	core.Store
	Sources
}

// Sources is all that the World is read from.
type Sources interface {
	core.Reader
	Reader
	fleet.Reader
	machineconfig.Reader
}

// Reader reads changes. It checks no permission.
type Reader interface {
	// Changes gives matching changes, newest first.
	Changes(ctx context.Context, query Query) ([]*Change, error)
	// Steps gives a change's steps in order of number.
	Steps(ctx context.Context, change string) ([]Step, error)
	// StepsUnderWay gives those of all changes.
	StepsUnderWay(ctx context.Context) ([]Step, error)
	// StepEdits gives the edits of some steps by their numbers.
	StepEdits(ctx context.Context, change string, numbers ...int) (map[int]*machineconfig.Edit, error)
	// Claims gives the change that holds each config: one that is approved and unfinished, or has its step under way.
	Claims(ctx context.Context) (map[wire.ID]string, error)
}

// Query selects changes. Every part that is set must match.
type Query struct {
	ID      string
	Request string
	States  []wire.ChangeState
	// Within, unless nil, must cover each of a change's Places, and Namespace must be that of one.
	Within    *core.Scope
	Namespace string
	// Live selects those that the planner has anything to decide about.
	Live bool
	// Before is a Change's Position.
	Before string
	// Limit is unbounded when 0.
	Limit int
}

// Position orders changes by age. It is a storage format.
func (c *Change) Position() string { return fmt.Sprintf("%015d-%s", c.CreatedAt.UnixMilli(), c.ID) }

// Batch is what one write does to one change, to be put in a core.Tx.
type Batch struct {
	Change *Change
	// New means that the change has not been stored before.
	New   bool
	Steps []Step
	// Edits are stored sealed, by the number of their step.
	Edits map[int]*machineconfig.Edit
}

// diff gives the batch that stores a Run in place of an earlier one, or nil if they are the same.
func diff(before, after Run, now time.Time) *Batch {
	batch := &Batch{Change: &after.Change, New: before.ID == "", Edits: map[int]*machineconfig.Edit{}}
	for i, step := range after.Steps {
		if i >= len(before.Steps) || !step.same(before.Steps[i].Progress) {
			batch.Steps = append(batch.Steps, step)
		}
	}
	if len(batch.Steps) == 0 && after.same(before.Standing) && len(after.Approvals) == len(before.Approvals) && after.BreakGlass == before.BreakGlass {
		return nil
	}
	batch.Change.UpdatedAt = now
	return batch
}

// A time that has been through JSON is the same instant, and need not be the same value.
func (w Wait) normal() Wait {
	w.Until = w.Until.UTC()
	return w
}

func (s Standing) same(other Standing) bool {
	s.Wait, other.Wait = s.normal(), other.normal()
	return s == other
}

func (p Progress) same(other Progress) bool {
	p.Wait, other.Wait = p.normal(), other.normal()
	return p == other
}

func loadRun(ctx context.Context, r Reader, change *Change) (Run, error) {
	steps, err := r.Steps(ctx, change.ID)
	return Run{*change, steps}, err
}

// runOf gives a change that is known to exist.
func runOf(ctx context.Context, r Reader, id string) (Run, error) {
	changes, err := r.Changes(ctx, Query{ID: id})
	if len(changes) == 0 {
		return Run{}, cmp.Or[error](err, core.Errorf(wire.CodeNotFound, "There is no change %s.", id))
	}
	return loadRun(ctx, r, changes[0])
}
