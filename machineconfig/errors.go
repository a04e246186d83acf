package machineconfig

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/paddock/paddock/internal/document"
)

// Code is the stable name of a kind of error.
type Code string

// The error codes.
const (
	Unreadable       Code = "unreadable"
	Unauthorized     Code = "unauthorized"
	Forbidden        Code = "forbidden"
	NotFound         Code = "not-found"
	RolloutRequired  Code = "rollout-required"
	InUse            Code = "in-use"
	FieldConflict    Code = "field-conflict"
	AmbiguousName    Code = "ambiguous-name"
	NameTaken        Code = "name-taken"
	BeingDeleted     Code = "being-deleted"
	StaleGeneration  Code = "precondition-failed"
	TooLarge         Code = "too-large"
	UnsupportedMedia Code = "unsupported-media-type"
	Invalid          Code = "invalid"
	PolicyDenied     Code = "policy-denied"
	QuotaExceeded    Code = "quota-exceeded"
	KeyReused        Code = "idempotency-key-reused"
	RateLimited      Code = "rate-limited"
	Unavailable      Code = "unavailable"
	Internal         Code = "internal"
)

// Error is a refusal that is safe to show to its caller. Any other error is internal.
type Error struct {
	Code   Code
	Detail string
	Faults []Fault
	// Plan is what a write that lacks consent would do.
	Plan       *Plan
	RetryAfter time.Duration
	// Cause is for the log, never for the caller.
	Cause error
}

// Fault is one thing wrong with a request or, as a warning, doubtful about it.
type Fault struct {
	Document int    `json:"document,omitempty" doc:"Which document of a file, from 1."`
	Line     int    `json:"line,omitempty"`
	Pointer  string `json:"pointer" doc:"A JSON pointer into the document as it was sent."`
	Detail   string `json:"detail" doc:"What is wrong and what to write instead."`
}

// Errorf makes an Error.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Refuse makes an Error that lists faults.
func Refuse(code Code, faults ...Fault) *Error {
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
	return &Error{Code: Internal, Detail: "Something went wrong in Paddock. Its log has the cause, under this request's id.", Cause: err}
}

// unreadable lists every fault that the document reader found.
func unreadable(err error) *Error {
	each := []error{err}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		each = joined.Unwrap()
	}
	code := Unreadable
	var faults []Fault
	for _, one := range each {
		if found, ok := errors.AsType[*document.Error](one); ok {
			faults = append(faults, Fault{found.Document, found.Line, found.Pointer, found.Detail})
			if found.TooLarge {
				code = TooLarge
			}
		}
	}
	return Refuse(code, faults...)
}

// Pointer joins keys into a JSON pointer.
func Pointer(keys ...string) string {
	var pointer strings.Builder
	for _, key := range keys {
		pointer.WriteByte('/')
		pointer.WriteString(pointerEscaper.Replace(clip(key, 320)))
	}
	return pointer.String()
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// quote shows a caller's word in a message, at a length that cannot flood it.
func quote(word string) string { return strconv.Quote(clip(word, 80)) }

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
