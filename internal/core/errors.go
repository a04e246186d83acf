package core

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/document"
)

// Error is a refusal that is safe to show to its caller. Any other error is internal.
type Error struct {
	Code   wire.Code
	Detail string
	Faults []wire.Fault
	// Plan is what a write that lacks consent would do.
	Plan       *wire.Plan
	RetryAfter time.Duration
	// Cause is for the log, never for the caller.
	Cause error
}

// Errorf makes an Error.
func Errorf(code wire.Code, format string, args ...any) *Error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Faultf makes a fault or a warning.
func Faultf(pointer string, code wire.Code, format string, args ...any) wire.Fault {
	return wire.Fault{Pointer: pointer, Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Refuse makes an Error that lists faults. One without a code of its own gets the Error's.
func Refuse(code wire.Code, faults ...wire.Fault) *Error {
	for i := range faults {
		faults[i].Code = cmp.Or(faults[i].Code, code)
	}
	detail := faults[0].Detail
	if len(faults) > 1 {
		detail = fmt.Sprintf("There are %d faults. Nothing was stored.", len(faults))
	}
	return &Error{Code: code, Detail: detail, Faults: faults}
}

func (e *Error) Error() string {
	if e.Cause != nil {
		return e.Detail + " (" + e.Cause.Error() + ")"
	}
	return e.Detail
}

// Summary gives every fault in one line of text.
func (e *Error) Summary() string {
	if len(e.Faults) == 0 {
		return e.Detail
	}
	details := make([]string, len(e.Faults))
	for i, fault := range e.Faults {
		details[i] = fault.Detail
	}
	return strings.Join(details, " ")
}

func (e *Error) Unwrap() error { return e.Cause }

// AsError gives what the caller may know of any error.
func AsError(err error) *Error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal
	}
	if _, ok := errors.AsType[*document.Error](err); ok {
		return unreadable(err)
	}
	return &Error{Code: wire.CodeInternal, Detail: "Something went wrong in Paddock. Its log has the cause, under this request's id.", Cause: err}
}

// unreadable lists every fault that the document reader found.
func unreadable(err error) *Error {
	each := []error{err}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		each = joined.Unwrap()
	}
	code := wire.CodeUnreadable
	var faults []wire.Fault
	for _, one := range each {
		if found, ok := errors.AsType[*document.Error](one); ok {
			faults = append(faults, wire.Fault{Document: found.Document, Line: found.Line, Pointer: found.Pointer, Detail: found.Detail})
			if found.TooLarge {
				code = wire.CodeTooLarge
			}
		}
	}
	return Refuse(code, faults...)
}

// ErrNotLeading ends work that only the leader may do.
var ErrNotLeading = errors.New("this replica has lost the lease")
