package cli

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/paddock/paddock/client/wire"
)

// exitCode is a promise to scripts: docs/cli.md lists each.
type exitCode int

const (
	exitOK        exitCode = 0
	exitDiffers   exitCode = 1
	exitUsage     exitCode = 2
	exitInvalid   exitCode = 3
	exitNoConsent exitCode = 4
	exitConflict  exitCode = 5
	exitNotFound  exitCode = 6
	exitDenied    exitCode = 7
	exitTrouble   exitCode = 8
	exitStuck     exitCode = 9
	exitTimeout   exitCode = 10

	exitInterrupted exitCode = 130
)

// failure ends a command. Its message is empty if all has been said.
type failure struct {
	code    exitCode
	message string
	notes   []note
}

func (f *failure) Error() string { return f.message }

func failf(code exitCode, format string, args ...any) *failure {
	return &failure{code: code, message: fmt.Sprintf(format, args...)}
}

// problem is the server's refusal.
type problem struct {
	Status    int          `json:"-"`
	Code      wire.Code    `json:"code"`
	Detail    string       `json:"detail"`
	RequestID string       `json:"requestId"`
	Faults    []wire.Fault `json:"errors"`
	// afterLostReply means that an earlier try may have had the effect that this one is refused for.
	afterLostReply bool
}

func (p *problem) Error() string { return p.Detail }

func refusedWith(err error, code wire.Code) bool {
	refusal, ok := errors.AsType[*problem](err)
	return ok && refusal.Code == code
}

func (p *problem) exitCode() exitCode {
	switch {
	case p.Code == wire.CodeRolloutRequired:
		return exitNoConsent
	case p.Status == http.StatusUnauthorized, p.Status == http.StatusForbidden:
		return exitDenied
	case p.Status == http.StatusNotFound:
		return exitNotFound
	case p.Status == http.StatusConflict, p.Status == http.StatusPreconditionFailed:
		return exitConflict
	case p.Status == http.StatusTooManyRequests, p.Status >= http.StatusInternalServerError:
		return exitTrouble
	default:
		return exitInvalid
	}
}

// locator says where, in what the user gave, a fault is.
type locator func(wire.Fault) note

func nowhere(fault wire.Fault) note { return note{Detail: fault.Detail} }

// asFailure words any error for the user.
func asFailure(err error, locate locator) *failure {
	if known, ok := errors.AsType[*failure](err); ok {
		return known
	}
	refusal, ok := errors.AsType[*problem](err)
	if !ok {
		return failf(exitTrouble, "%v", err)
	}
	f := &failure{code: refusal.exitCode(), message: inClientTerms(refusal.Detail), notes: notesOf(severityError, refusal.Faults, locate)}
	if len(refusal.Faults) == 1 && refusal.Faults[0].Detail == refusal.Detail {
		f.message = ""
	}
	if f.code == exitTrouble && refusal.RequestID != "" {
		f.message += " (request " + refusal.RequestID + ")"
	}
	return f
}

// report prints an error, if there is one, and gives its exit code.
func (s *session) report(err error) exitCode {
	if err == nil {
		return exitOK
	}
	f := asFailure(err, nowhere)
	s.printNotes(f.notes)
	if f.message != "" {
		s.log.line("error: %s", f.message)
	}
	return f.code
}

// forEach goes on past an item that fails, and ends with the first failure's code.
func forEach[T any](s *session, items []T, do func(T) error) error {
	first := exitOK
	for _, item := range items {
		code := s.report(do(item))
		if first == exitOK {
			first = code
		}
		if code == exitTrouble {
			break
		}
	}
	if first == exitOK {
		return nil
	}
	return &failure{code: first}
}

var (
	schemaRoute = regexp.MustCompile(`/api/v1/drivers/(\w+)/schema`)
	clientTerms = strings.NewReplacer(
		"Send allowRollout=true", "Use --allow-rollout", "allowRollout=true", "--allow-rollout",
		"send force=true", "use --force", "send override=true", "use --override",
		"keepNames=true", "--keep-names", "orphan=true", "paddock delete --orphan",
		"/api/v1/unmanaged", "paddock unmanaged", "/api/v1/drivers", "paddock explain --live", "/api/v1/presets", "paddock presets list",
	)
)

// inClientTerms turns the server's advice about parameters and routes into flags and commands.
func inClientTerms(advice string) string {
	return clientTerms.Replace(schemaRoute.ReplaceAllString(advice, "paddock explain $1"))
}
