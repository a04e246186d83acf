package rancher

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Reason is the kind of a failure.
type Reason string

// The reasons for which a call fails.
const (
	// Unreachable covers the network, TLS, time-outs, 5xx and replies that are not Rancher's.
	// A write that fails this way may have been carried out.
	Unreachable Reason = "Unreachable"
	// Unauthorized means that Rancher does not accept the token.
	Unauthorized Reason = "Unauthorized"
	// Forbidden means that the token lacks a right.
	Forbidden Reason = "Forbidden"
	// Throttled means that Rancher asked for a pause. Calls fail at once until it is over.
	Throttled Reason = "Throttled"
	// NotFound is the only proof of absence: Kubernetes named the very object that was asked for.
	NotFound Reason = "NotFound"
	// NamespaceMissing means that the namespace does not exist or is being deleted.
	NamespaceMissing Reason = "NamespaceMissing"
	// KindMissing means that the kind is not served, as when its driver is inactive.
	KindMissing Reason = "KindMissing"
	// AlreadyExists means that the name is taken.
	AlreadyExists Reason = "AlreadyExists"
	// Conflict means that the object has changed or been replaced since it was read.
	Conflict Reason = "Conflict"
	// Refused means that Rancher will not take this object, so a retry is unlikely to help.
	Refused Reason = "Refused"
)

// Error is a failed call.
type Error struct {
	Reason Reason
	// Message gives the cause and what to do. It stays the same between retries, and never
	// holds a secret, user data or the token.
	Message string
	// RetryAfter is how long a Throttled caller should wait.
	RetryAfter time.Duration

	expired bool  // a resourceVersion or a list's continue token is too old
	cause   error // only ever the context's error: others may quote a reply
}

func (e *Error) Error() string { return e.Message }

// Unwrap gives the context's error, where that ended the call.
func (e *Error) Unwrap() error { return e.cause }

// ReasonOf is empty for nil, and for an error that is not this package's.
func ReasonOf(err error) Reason {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Reason
	}
	return ""
}

// Lasting reports whether a call is likely to go on failing until someone changes Rancher's roles or drivers.
func Lasting(err error) bool { return ReasonOf(err) == Forbidden || ReasonOf(err) == KindMissing }

func failure(reason Reason, format string, args ...any) *Error {
	return &Error{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func notUnderstood() *Error {
	return failure(Unreachable, "The reply was cut short or is not Rancher's. Check the Rancher URL, and any proxy in front of Rancher.")
}

func timedOut() *Error {
	return failure(Unreachable, "Rancher did not answer in time. Check that it is running and that Paddock can reach it.")
}

func isExpired(err error) bool {
	known, ok := errors.AsType[*Error](err)
	return ok && known.expired
}

// asError digs the transport's verdict out of a library's error. Any other error arose while
// the library read a reply, and is dropped because it may quote that reply.
func asError(ctx context.Context, err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if ctx.Err() != nil {
		return interrupted(ctx.Err())
	}
	return notUnderstood()
}

func interrupted(cause error) *Error {
	err := timedOut()
	if errors.Is(cause, context.Canceled) {
		err = failure(Unreachable, "The call to Rancher was cancelled before it was answered.")
	}
	err.cause = cause
	return err
}
