package machineconfig

import (
	"cmp"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// Gate says what the rollout rules make of replacing the machines of some pools now.
type Gate func(resources *core.Resources, namespace string, pools []Pool, now time.Time) (Passage, error)

// Passage is a Gate's answer. The zero Passage allows anything.
type Passage struct {
	// Approval names a rule that asks for a second person, and Closed says which window or freeze is in the way.
	Approval, Closed string
	// Until, unless zero, is when an open window closes or a freeze begins.
	Until time.Time
}

// CheckBreakGlass refuses a reason to set the rollout rules aside that is not an admin's, or is not one line.
func CheckBreakGlass(caller core.Caller, reason string) error {
	switch {
	case reason == "":
		return nil
	case strings.TrimSpace(reason) == "" || !core.Printable(reason, 500):
		return core.Refuse(wire.CodeUnreadable, wire.Fault{Pointer: "/breakGlass", Detail: "breakGlass must give the reason, in up to 500 printable characters."})
	case !caller.IsAdmin():
		return core.Errorf(wire.CodeForbidden, "Setting the rollout rules aside takes the admin role.")
	}
	return nil
}

// pass gives the fault of a direct consent that the rollout rules do not allow, or else when one must end.
func (w *writing) pass(d *draft, next *Config) (_ *wire.Fault, until time.Time, _ error) {
	if w.gate == nil || w.options.BreakGlass != "" || w.staging != nil {
		return nil, w.expiry(), nil
	}
	passage, err := w.gate(next.ID.Namespace, next.rolled())
	if why := cmp.Or(passage.Approval, passage.Closed); why != "" {
		return new(d.req.fault(d.req.blockAt, wire.CodeChangeRequired, "Writing %s replaces every machine of %s. %s Propose it as a change.",
			next.ID, DescribePools(next.rolled()), why)), until, err
	}
	if until = w.expiry(); !passage.Until.IsZero() && passage.Until.Before(until) {
		until = passage.Until
	}
	return nil, until, err
}
