package doctor

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/paddock/paddock/internal/core"
)

// Verdict is how one check went, as it is printed.
type Verdict string

// The verdicts. Only Failed keeps Paddock from working.
const (
	Passed  Verdict = "ok"
	Skipped Verdict = "skip"
	Warned  Verdict = "warn"
	Failed  Verdict = "FAIL"
)

// Report prints findings as they come.
type Report struct {
	Out      io.Writer
	failures int
}

// Err says how many checks have failed, and is nil if none has.
func (r *Report) Err() error {
	if r.failures == 0 {
		return nil
	}
	return fmt.Errorf("%s failed", core.Count(r.failures, "check"))
}

func (r *Report) add(verdict Verdict, subject, text, fix string) {
	const line = "%-4s  %-12s %s\n"
	_, _ = fmt.Fprintf(r.Out, line, verdict, subject, printable(text))
	if fix != "" && verdict != Skipped {
		fix = "Fix: " + fix
	}
	if fix != "" {
		_, _ = fmt.Fprintf(r.Out, line, "", "", printable(fix))
	}
	if verdict == Failed {
		r.failures++
	}
}

// failWith reports a failed call, whose message is a sentence of cause and then what to do.
func (r *Report) failWith(subject string, err error) {
	cause, fix, _ := strings.Cut(err.Error(), ". ")
	r.add(Failed, subject, strings.TrimSuffix(cause, ".")+".", fix)
}

// printable keeps Rancher's words from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}
