package tofutest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// Result is what a plan or an apply said.
type Result struct {
	// Actions has what was planned for each address, such as create, update, replace, move or import.
	Actions map[string]string
	// Diagnostics each read "severity address: summary: detail <- the line of the configuration".
	Diagnostics []string
	// Outputs has each output's value as JSON, after an apply.
	Outputs map[string]string

	t    testing.TB
	exit int
	said string
}

type message struct {
	Type   string
	Change struct {
		Resource struct{ Addr string }
		Action   string
	}
	Diagnostic struct {
		Severity, Address, Summary, Detail string
		Snippet                            struct{ Code string }
	}
	Outputs map[string]struct{ Value json.RawMessage }
}

func (p *Project) result(args []string) *Result {
	p.t.Helper()
	stdout, stderr, exit := p.run(args...)
	r := &Result{Actions: map[string]string{}, Outputs: map[string]string{}, t: p.t, exit: exit}
	for line := range bytes.Lines(stdout) {
		var m message
		if err := json.Unmarshal(line, &m); err != nil {
			p.t.Fatalf("tofu %v printed %s: %v", args, line, err)
		}
		switch d := m.Diagnostic; {
		case m.Type == "planned_change":
			r.Actions[m.Change.Resource.Addr] = m.Change.Action
		case m.Type == "diagnostic" && !strings.Contains(d.Summary, "development overrides"):
			text := fmt.Sprintf("%s %s: %s: %s <- %s", d.Severity, d.Address, d.Summary, d.Detail, d.Snippet.Code)
			r.Diagnostics = append(r.Diagnostics, strings.Join(strings.Fields(text), " "))
		}
		for name, output := range m.Outputs {
			r.Outputs[name] = string(output.Value)
		}
	}
	r.said = fmt.Sprintf("tofu %v exited with %d:\n%s\n%s", args, exit, strings.Join(r.Diagnostics, "\n"), stderr)
	return r
}

// Succeeds fails the test if the command did.
func (r *Result) Succeeds() *Result {
	r.t.Helper()
	if r.exit != 0 {
		r.t.Fatal(r.said)
	}
	return r
}

// Fails fails the test unless the command did, with one error that mentions all the texts.
func (r *Result) Fails(mentions ...string) *Result {
	r.t.Helper()
	if r.exit == 0 {
		r.t.Fatal("want a failure, but " + r.said)
	}
	return r.says("error ", mentions)
}

// Warns fails the test unless one warning mentions all the texts.
func (r *Result) Warns(mentions ...string) *Result {
	r.t.Helper()
	return r.says("warning ", mentions)
}

func (r *Result) says(severity string, mentions []string) *Result {
	r.t.Helper()
	if !slices.ContainsFunc(r.Diagnostics, func(text string) bool {
		return strings.HasPrefix(text, severity) && !slices.ContainsFunc(mentions, func(part string) bool { return !strings.Contains(text, part) })
	}) {
		r.t.Fatalf("no %smentions %q, and %s", severity, mentions, r.said)
	}
	return r
}

// Plans fails the test unless the command succeeded with just these actions. Nil stands for an empty plan.
func (r *Result) Plans(actions map[string]string) *Result {
	r.t.Helper()
	if !maps.Equal(r.Succeeds().Actions, actions) {
		r.t.Fatalf("planned %v, want %v, and %s", r.Actions, actions, r.said)
	}
	return r
}
