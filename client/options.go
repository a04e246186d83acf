package client

import (
	"cmp"
	"crypto/rand"
	"errors"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/paddock/paddock/client/wire"
)

// WriteOptions are what a write to configs takes. The zero value stores the write, replaces no
// machine and does not wait.
type WriteOptions struct {
	// DryRun checks and plans, but stores nothing. The random end of a new config's name is drawn
	// again by the real write.
	DryRun bool
	// Wait has the server answer once the state has settled, or after this long. It is cut to
	// [wire.MaxWait] and to half the client's timeout; [Client.Await] waits for longer.
	Wait time.Duration
	// WaitForMachines makes that Wait last until the pools are past Rolling.
	WaitForMachines bool
	// PlanDigest consents to exactly the plan that has this digest, and refuses any other.
	PlanDigest string
	// AllowRollout consents to whatever the write replaces, unseen.
	AllowRollout bool
	// BreakGlass is a reason to set the rollout rules aside, which is audited. It takes an admin.
	BreakGlass string
	// Override sets aside soft policies. It takes an operator.
	Override bool
	// FieldManager is who the changed fields belong to. The default is the caller.
	FieldManager string
	// IfGeneration, unless 0, refuses the write if the config is at another generation.
	IfGeneration int64
	// IdempotencyKey makes a repeat within 24 hours give the first answer and change nothing. The
	// default is a new one for each call, which covers that call's own retries.
	IdempotencyKey string

	// Force, in Apply and ApplyPatch alone, takes over fields that another manager holds.
	Force bool
	// KeepNames, in Apply alone, keeps each document's name and matches by name. It takes an operator.
	KeepNames bool
}

// write adds the options to a request.
func (c *Client) write(r request, o WriteOptions) request {
	r = r.withDryRun(o.DryRun).with("planDigest", o.PlanDigest).withFlag("allowRollout", o.AllowRollout).withFlag("override", o.Override).
		with("breakGlass", o.BreakGlass).with("fieldManager", o.FieldManager).withFlag("force", o.Force).withFlag("keepNames", o.KeepNames)
	if o.IfGeneration != 0 {
		r = r.withHeader("If-Match", strconv.Quote(strconv.FormatInt(o.IfGeneration, 10)))
	}
	if o.DryRun {
		return r
	}
	if o.WaitForMachines {
		r, o.Wait = r.with("waitFor", wire.WaitForMachines), cmp.Or(o.Wait, wire.MaxWait)
	}
	wait := min(o.Wait, wire.MaxWait)
	if c.timeout > 0 {
		wait = min(wait, c.timeout/2)
	}
	if wait > 0 {
		r = r.with("wait", wait.String())
	}
	if strings.ContainsFunc(o.IdempotencyKey, unicode.IsControl) {
		r.err = errors.New("the IdempotencyKey must be printable text")
	}
	return r.withHeader(keyHeader, cmp.Or(o.IdempotencyKey, rand.Text()))
}

// AdminOptions are what a write to an administrative resource takes.
type AdminOptions struct {
	// DryRun checks, but stores nothing.
	DryRun bool
}
