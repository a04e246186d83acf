package fleet

import (
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
)

// suspecting makes a failure point to the pool's credential, if that has changed since the last VM was made.
// Nothing else tests a credential, so such a failure is the first sign of a wrong secret.
func (e *Evidence) suspecting(failure wire.Failure) wire.Failure {
	change := e.CredentialChange
	if change == nil || failure.Time.Before(change.Time) ||
		slices.ContainsFunc(e.Members, func(m Member) bool { return m.Created && m.CreatedAt.After(change.Time) }) {
		return failure
	}
	own := e.Driver.SignIn(e.Wanted)
	if !slices.ContainsFunc(change.Fields, func(name string) bool { return own[name] == "" }) {
		return failure // the config's own values win over all that has changed
	}
	failure.SuspectCredential = e.Shape.Credential
	failure.Message = strings.TrimRight(failure.Message, ". ") + ". Check the cloud credential " + e.Shape.Credential + ": it was changed at " +
		change.Time.UTC().Format(time.RFC3339) + ", and this pool had made no machine with it yet."
	return failure
}
