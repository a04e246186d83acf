package cli

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"

	"github.com/paddock/paddock/client"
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
	hints   []string
}

func (f *failure) Error() string { return f.message }

func failf(code exitCode, format string, args ...any) *failure {
	return &failure{code: code, message: fmt.Sprintf(format, args...)}
}

func exitCodeOf(refusal *client.Error) exitCode {
	switch status := refusal.Status; {
	case refusal.Code == wire.CodeRolloutRequired, refusal.Code == wire.CodeChangeRequired:
		return exitNoConsent
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return exitDenied
	case status == http.StatusNotFound:
		return exitNotFound
	case status == http.StatusConflict, status == http.StatusPreconditionFailed:
		return exitConflict
	case status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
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
	if unknown, ok := errors.AsType[*client.UnknownOutcomeError](err); ok {
		return failf(exitTrouble, "%s The change may have been stored: look before you repeat it.", inWords(unknown.Err))
	}
	if name, ok := errors.AsType[*client.NameError](err); ok {
		return failf(exitUsage, "%v.", name)
	}
	refusal, ok := errors.AsType[*client.Error](err)
	if !ok {
		return failf(exitTrouble, "%s", inWords(err))
	}
	f := &failure{code: exitCodeOf(refusal), message: refusal.Detail, notes: notesOf(severityError, refusal.Faults, locate), hints: []string{adviceByCode[refusal.Code]}}
	if len(refusal.Faults) == 1 && refusal.Faults[0].Detail == refusal.Detail {
		f.message = ""
	}
	if f.code == exitTrouble && refusal.RequestID != "" {
		last := &f.message
		if f.message == "" && len(f.notes) > 0 {
			last = &f.notes[0].Detail
		}
		*last += " (request " + refusal.RequestID + ")"
	}
	return f
}

// inWords gives an error as sentences, with the setting to check where the server was not reached.
func inWords(err error) string {
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return refusal.Detail
	}
	if foreign, ok := errors.AsType[*client.ReplyError](err); ok {
		if foreign.Location != "" {
			return foreign.Error() + ". Set PADDOCK_URL to Paddock's own address."
		}
		return foreign.Error() + ". Check PADDOCK_URL and any proxy in between."
	}
	silence, ok := errors.AsType[*client.ConnectionError](err)
	if !ok {
		return err.Error()
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Sprintf("%s is not trusted: %v. Set PADDOCK_CA_FILE to the certificate of its CA.", silence.Server, silence.Err)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return silence.Server + " does not speak HTTPS. Check PADDOCK_URL."
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound {
		return "There is no host " + lookup.Name + ". Check PADDOCK_URL."
	}
	return silence.Error() + "."
}

// report prints an error, if there is one, and gives its exit code.
func (s *session) report(err error) exitCode {
	if err == nil {
		return exitOK
	}
	f := asFailure(err, nowhere)
	for _, n := range f.notes {
		s.log.line("%s", n)
	}
	if f.message != "" {
		s.log.line("error: %s", f.message)
	}
	s.hint(append(adviceOn(f.notes), f.hints...)...)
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

// bareCause drops the URL or path that an error repeats.
func bareCause(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}
