package machineconfig

import (
	"errors"
	"fmt"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// refusalOrder ranks the codes that one write may earn together: the earliest is the one to mend first.
var refusalOrder = []wire.Code{
	wire.CodeForbidden, wire.CodeTooLarge, wire.CodeInvalid, wire.CodeNotFound, wire.CodeStaleGeneration, wire.CodeAmbiguousName, wire.CodeNameTaken, wire.CodeBeingDeleted, wire.CodeFieldConflict,
	wire.CodePolicyDenied, wire.CodeQuotaExceeded, wire.CodeInUse, wire.CodeChangeRequired, wire.CodeRolloutRequired,
}

// refusals gathers what is wrong with each item of a write, to report all of it at once.
type refusals struct {
	code   wire.Code
	faults []wire.Fault
	plan   *wire.Plan
}

// add gives back only an error that is no item's fault. where locates an error that lists no faults.
func (r *refusals) add(err error, where wire.Fault) error {
	refusal, ok := errors.AsType[*core.Error](err)
	if !ok || !slices.Contains(refusalOrder, refusal.Code) {
		return err
	}
	if r.code == "" || slices.Index(refusalOrder, refusal.Code) < slices.Index(refusalOrder, r.code) {
		r.code = refusal.Code
	}
	if len(refusal.Faults) == 0 {
		where.Code, where.Detail = refusal.Code, refusal.Detail
		r.faults = append(r.faults, where)
	}
	r.faults = append(r.faults, refusal.Faults...)
	return nil
}

// maxListedFaults keeps the reply to a huge and wholly wrong file within reason.
const maxListedFaults = 10000

func (r *refusals) err() error {
	if r.code == "" {
		return nil
	}
	refusal := core.Refuse(r.code, r.faults...)
	refusal.Faults = r.faults[:min(len(r.faults), maxListedFaults)]
	if r.code == wire.CodeChangeRequired {
		refusal.Plan = r.plan
	}
	if r.code == wire.CodeRolloutRequired {
		refusal.Plan = sumWarnings(r.plan)
		refusal.Detail = fmt.Sprintf("This would replace %s in %s. Nothing was stored.",
			core.Count(r.plan.Machines, "machine"), core.Count(len(r.plan.Replaces), "pool"))
	}
	return refusal
}
