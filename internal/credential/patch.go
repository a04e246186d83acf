package credential

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/bind"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/internal/registry"
)

// MayPatch refuses anyone but an admin. A handler may ask before it reads a body.
func MayPatch(caller core.Caller) error {
	return registry.RequireAdmin(caller, "Changing a cloud credential")
}

// ReadPatch reads a body. A null is a blank, to be refused and not passed over.
func ReadPatch(body *document.Node) (wire.CredentialPatch, error) {
	patch, err := bind.Read[wire.CredentialPatch](body)
	if err != nil || patch.Fields == nil {
		return patch, err
	}
	for _, member := range body.Get("fields").Members {
		if member.Value.IsNull() {
			patch.Fields[member.Key] = ""
		}
	}
	return patch, nil
}

// Patch changes some fields of a credential in place, which replaces no machine. It takes an admin.
// If Rancher's answer is lost, the refusal has a fault with the code outcome-unknown.
func (s *Service) Patch(ctx context.Context, caller core.Caller, id string, patch wire.CredentialPatch, dryRun bool) (*wire.Credential, error) {
	if err := MayPatch(caller); err != nil {
		return nil, err
	}
	seen, credential, err := s.find(ctx, caller, id)
	if err != nil {
		return nil, err
	}
	changes, err := changesOf(credential, seen.catalog.ByName(credential.Driver), patch.Fields)
	if err != nil {
		return nil, err
	}
	if len(changes) == 0 {
		return seen.view(credential), nil
	}
	for name := range credential.Visible {
		if value, changed := changes[name]; changed {
			credential.Visible[name] = value
		}
	}
	view := seen.view(credential)
	view.Changed, view.Warnings = slices.Sorted(maps.Keys(changes)), seen.warnings(credential, changes)
	if dryRun {
		if err := s.rancher.MayUpdateCredential(ctx, credential.ID); err != nil {
			return nil, refusalOf(err)
		}
		return view, nil
	}

	w := &write{store: s.store, by: caller.Actor, credential: credential, changes: changes, change: wire.CredentialChange{Fields: view.Changed}}
	if err := w.announce(ctx); err != nil {
		failed := *core.AsError(err)
		failed.Faults = nil // whatever became of that commit, Rancher was sent nothing
		return nil, &failed
	}
	// A caller who leaves must not turn a known outcome into an unknown one.
	ctx = context.WithoutCancel(ctx)
	outcome := s.rancher.UpdateCredential(ctx, credential, changes)
	unrecorded := w.conclude(ctx, outcome)
	if outcome != nil {
		refusal := w.refusal(outcome)
		refusal.Cause = unrecorded
		return nil, refusal
	}
	if unrecorded != nil {
		view.Warnings = append(view.Warnings, wire.Fault{Code: wire.CodeIncomplete, Detail: "Rancher has the change, but Paddock's database failed just then. The audit log shows only that it began."})
	}
	view.LastChange = &w.change
	return view, nil
}

// write is one change to a credential. Rancher and the database cannot commit together, so it is on
// record before it is sent: no crash can leave a change without its event.
type write struct {
	store      core.Store
	by         wire.Actor
	credential rancher.Credential
	changes    map[string]string

	change wire.CredentialChange
	before *wire.CredentialChange
}

func (w *write) announce(ctx context.Context) error {
	return w.commit(ctx, wire.EventCredentialUpdating, "Changing "+w.subject()+".", func(history *History, tx *core.Tx) {
		w.change.Time = tx.Now
		w.before, history.Last = history.Last, new(w.change)
		for _, name := range w.credential.Secrets {
			history.remember(w.changes[name], w.store.Digest)
		}
	})
}

func (w *write) conclude(ctx context.Context, outcome error) error {
	w.change.Confirmed = outcome == nil
	kind, message, last := wire.EventCredentialUpdated, "Changed "+w.subject()+".", &w.change
	if isUnknown(outcome) {
		kind, message = wire.EventCredentialUnconfirmed, "It is not known whether Rancher has changed "+w.subject()+"."
	} else if outcome != nil {
		kind, message, last = wire.EventCredentialRefused, "Did not change "+w.subject()+". "+outcome.Error(), w.before
	}
	return w.commit(ctx, kind, message, func(history *History, _ *core.Tx) {
		if history.Last != nil && history.Last.Time.Equal(w.change.Time) { // or another write has begun since
			history.Last = last
		}
	})
}

func (w *write) commit(ctx context.Context, kind wire.EventType, message string, edit func(*History, *core.Tx)) error {
	return w.store.Write(ctx, func(ctx context.Context, tx *core.Tx) error {
		resources, err := tx.Resources(ctx)
		if err != nil {
			return err
		}
		history := HistoryOf(resources, w.credential.ID)
		edit(&history, tx)
		history.record(tx, w.credential.ID)
		event := core.NewEvent(kind, w.by, w.credential.ID, tx.Now)
		event.Message = message
		tx.Put(event)
		return nil
	})
}

func (w *write) subject() string {
	return strings.Join(w.change.Fields, ", ") + " of " + core.Quote(w.credential.Name)
}

func isUnknown(outcome error) bool { return rancher.ReasonOf(outcome) == rancher.Unreachable }

func (w *write) refusal(outcome error) *core.Error {
	if !isUnknown(outcome) {
		return refusalOf(outcome)
	}
	advice := "Sending the same values again is safe."
	if w.credential.Driver == "harvester" {
		advice = "Send the same kubeconfig again: if Rancher refuses it as already held, it was stored."
	}
	return core.Refuse(wire.CodeUnavailable, wire.Fault{Code: wire.CodeOutcomeUnknown, Detail: "The outcome is unknown: Rancher may or may not have changed the credential, " +
		"so keep both the old and the new secret valid. " + advice + " " + outcome.Error()})
}
