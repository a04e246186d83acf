package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
)

// Error is the server's refusal.
type Error struct {
	// Status is the HTTP status.
	Status int
	Code   wire.Code
	Detail string
	// Faults lists all that is wrong with the request, each with its own code.
	Faults []wire.Fault
	// Plan, with rollout-required and plan-changed, is what the write would do now.
	Plan *wire.Plan
	// RequestID finds the request in the server's log.
	RequestID  string
	RetryAfter time.Duration
}

// Error gives the detail and the first few faults.
func (e *Error) Error() string {
	const most = 10
	lines := []string{e.Detail}
	for _, fault := range e.Faults[:min(len(e.Faults), most)] {
		if fault.Detail != e.Detail {
			lines = append(lines, strings.TrimPrefix(fault.Pointer+": "+fault.Detail, ": "))
		}
	}
	return strings.Join(lines, "\n")
}

// HasCode reports whether an error is the server's refusal with a code.
func HasCode(err error, code wire.Code) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Code == code
}

// ConnectionError is a request that got no answer, or only part of one.
type ConnectionError struct {
	// Server is the server's address.
	Server string
	Err    error
}

func (e *ConnectionError) Error() string {
	return fmt.Sprintf("%s did not answer: %v", e.Server, e.Err)
}

func (e *ConnectionError) Unwrap() error { return e.Err }

// misdirected reports a wrong setting, which no second try mends.
func (e *ConnectionError) misdirected() bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](e.Err)
	lookup, looked := errors.AsType[*net.DNSError](e.Err)
	return untrusted || errors.Is(e.Err, http.ErrSchemeMismatch) || looked && lookup.IsNotFound
}

// ReplyError is an answer that is not Paddock's, such as a proxy's error or a sign-in page.
type ReplyError struct {
	// Server is the server's address.
	Server      string
	Status      int
	ContentType string
	// Location is where a redirect leads, without its user and query. Redirects are never followed.
	Location   string
	RetryAfter time.Duration
}

func (e *ReplyError) Error() string {
	switch {
	case e.Location != "":
		return fmt.Sprintf("%s redirects to %s", e.Server, e.Location)
	case e.Status >= http.StatusMultipleChoices:
		return fmt.Sprintf("%s answered %d %s, and not as Paddock does", e.Server, e.Status, http.StatusText(e.Status))
	case isWebPage(e.ContentType):
		return e.Server + " answered with a web page"
	default:
		return e.Server + " gave a reply that this client does not know"
	}
}

func isWebPage(contentType string) bool { return strings.HasPrefix(contentType, "text/html") }

// UnknownOutcomeError is a write that may have been stored, although no try was seen to succeed.
type UnknownOutcomeError struct {
	// IdempotencyKey, in the WriteOptions of the same write within 24 hours, makes repeating it safe.
	// It is empty for a write that is neither to a config nor a proposal.
	IdempotencyKey string
	// Err is the last try's error.
	Err error
}

func (e *UnknownOutcomeError) Error() string {
	return "the write may have been stored: " + e.Err.Error()
}

func (e *UnknownOutcomeError) Unwrap() error { return e.Err }

// NameError is a name or an id that would lead to another route than its own. Nothing was sent.
type NameError struct{ Name string }

func (e *NameError) Error() string { return fmt.Sprintf("%q cannot be a name or an id", e.Name) }

// Temporary reports whether the same call may succeed later: the server did not answer, or it or a proxy was busy.
func Temporary(err error) bool {
	if silence, ok := errors.AsType[*ConnectionError](err); ok {
		return !silence.misdirected() && !errors.Is(err, context.Canceled)
	}
	status, _ := statusOf(err)
	return slices.Contains([]int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}, status)
}

func statusOf(err error) (status int, retryAfter time.Duration) {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Status, refusal.RetryAfter
	}
	if foreign, ok := errors.AsType[*ReplyError](err); ok {
		return foreign.Status, foreign.RetryAfter
	}
	return 0, 0
}

// mayHaveActed reports whether the server may have carried out the request of a try that failed.
func mayHaveActed(err error) bool {
	if silence, ok := errors.AsType[*ConnectionError](err); ok {
		operation, ok := errors.AsType[*net.OpError](err)
		return !silence.misdirected() && (!ok || operation.Op != "dial" && operation.Op != "proxyconnect")
	}
	if foreign, ok := errors.AsType[*ReplyError](err); ok {
		return foreign.Status >= http.StatusInternalServerError || foreign.Status < http.StatusMultipleChoices && !isWebPage(foreign.ContentType)
	}
	refusal, ok := errors.AsType[*Error](err)
	return ok && slices.ContainsFunc(refusal.Faults, func(fault wire.Fault) bool { return fault.Code == wire.CodeOutcomeUnknown })
}

// isVerdict reports whether the server judged the write itself. It would have answered a repeat of
// a stored write with that write's answer, so no earlier try can have been stored.
func isVerdict(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && slices.Contains([]int{http.StatusNotFound, http.StatusConflict, http.StatusPreconditionFailed, http.StatusUnprocessableEntity}, refusal.Status)
}
