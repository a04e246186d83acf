package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// writeWithConsent stores a change, and asks first if it replaces machines. The server binds the
// answer to what was shown, by the plan's digest.
func (s *session) writeWithConsent(c directWrite, options client.WriteOptions, consent consentFlags) (*written, error) {
	if consent.AllowRollout || c.reviewedDigest != "" {
		// Under --allow-rollout alone nobody sees a plan beforehand, so there is none to hold the write to.
		options.AllowRollout, options.PlanDigest = consent.AllowRollout, c.reviewedDigest
		stored, err := c.send(options)
		if refusal, refused := errors.AsType[*client.Error](err); refused && refusal.Code == wire.CodePlanChanged {
			return nil, s.planChanged(refusal.Plan)
		} else if err == nil {
			printPlans(s.log, replacing(stored.configs))
			s.offerStaging(c, stored)
		}
		return stored, err
	}
	if !c.reviewFirst {
		// A dry run of every write would double its cost, and record each new secret as a guess at the old.
		if stored, err := c.send(options); !client.HasCode(err, wire.CodeRolloutRequired) {
			return stored, err
		}
	}
	const mostTries = 5
	for try := 1; ; try++ {
		planned, err := c.plan(options)
		if err != nil {
			return nil, err
		}
		bound := options
		bound.PlanDigest = planned.plan.Digest
		asks := len(replacing(planned.configs)) > 0
		if asks {
			if err := s.ask(c, planned, bound); err != nil {
				return nil, err
			}
		}
		stored, err := c.send(bound)
		refusal, refused := errors.AsType[*client.Error](err)
		switch {
		case !refused || refusal.Code != wire.CodePlanChanged:
			if stored != nil && asks {
				stored.reviewed = planned
			}
			return stored, err
		case asks || try == mostTries:
			return nil, s.planChanged(refusal.Plan)
		}
	}
}

// ask shows a plan and asks for consent, unless a dry run finds that the server would not take it.
func (s *session) ask(c directWrite, planned *written, bound client.WriteOptions) error {
	s.review(c, planned)
	switch _, err := c.plan(bound); {
	case client.HasCode(err, wire.CodeChangeRequired):
		return err
	case client.HasCode(err, wire.CodeForbidden):
		return &failure{code: exitNoConsent, message: "Nothing was stored. " + inWords(err), hints: []string{c.stagedWay()}}
	}
	s.offerStaging(c, planned)
	return s.confirm()
}

func (s *session) offerStaging(c directWrite, answer *written) {
	if c.stageable && len(answer.plan.Replaces) > 1 {
		s.hint("These pools all roll at once. With --staged they go a few at a time, and a failure stops the rest.")
	}
}

func (c directWrite) stagedWay() string {
	if c.stageable {
		return "Add --staged to propose it as a change, which an editor may do and an operator approves."
	}
	return "An editor may propose the values as a change, with paddock patch --staged or paddock changes create."
}

// refusal words a write's error, with the staged way where that is open.
func (c directWrite) refusal(err error, options client.WriteOptions) error {
	f := asFailure(err, c.locate)
	if client.HasCode(err, wire.CodeForbidden) && !options.DryRun {
		// The code does not say what was forbidden. It was the consent if the write passes without one.
		if planned, err := c.plan(options); err == nil && len(replacing(planned.configs)) > 0 {
			f.hints = append(f.hints, c.stagedWay())
		}
	} else if client.HasCode(err, wire.CodeChangeRequired) {
		f.hints = append(f.hints, c.stagedWay())
	}
	return f
}

// review shows what a question is about.
func (s *session) review(c directWrite, planned *written) {
	rolling := replacing(planned.configs)
	printPlans(s.log, rolling)
	if others := len(planned.configs) - len(rolling); others > 0 {
		s.log.line("The same write holds %s that will replace no machine.", core.Count(others, "other config"))
	}
	s.printNotes(slices.DeleteFunc(c.warnings(planned), func(n note) bool { return n.Code == wire.CodeConsentNeeded || n.Code == wire.CodeChangeRequired }))
}

func (s *session) planChanged(plan *wire.Plan) error {
	if plan != nil {
		s.log.line("The plan is now:")
		printPlan(s.log, plan)
		s.log.line("It replaces %s.", machinesInPools(plan.Replaces))
	}
	return failf(exitConflict, "The plan has changed since it was shown. Nothing was stored. Review the new one, and consent to that.")
}

// hasSettings reports whether a document names driftPolicy or suspended. The server refuses no change
// to these, though one may let through what has consent.
func (d *source) hasSettings() bool {
	return slices.ContainsFunc(keysOf(d.Node), func(key string) bool { return sameSpelling(key, "driftPolicy") || sameSpelling(key, "suspended") })
}

func replacing(configs []*wire.MachineConfig) []*wire.MachineConfig {
	return where(configs, func(config *wire.MachineConfig) bool { return len(config.Plan.Replaces) > 0 })
}

func (s *session) confirm() error {
	keyboard := s.keyboard()
	if keyboard == nil {
		return failf(exitNoConsent, "Nothing was stored. There is no terminal to ask on: add --allow-rollout to consent.")
	}
	defer keyboard.Close()
	fmt.Fprint(s.log, "Type yes to replace these machines: ")
	answer, err := bufio.NewReader(keyboard).ReadString('\n')
	if err != nil {
		s.log.line("")
	}
	if err != nil || !strings.EqualFold(strings.TrimSpace(answer), "yes") {
		return failf(exitNoConsent, "The answer was not yes. Nothing was stored.")
	}
	return nil
}

// keyboard gives the terminal that the user reads the plan on, or nil. An answer is never taken from a pipe.
func (s *session) keyboard() io.ReadCloser {
	switch {
	case s.log.width() == 0:
		return nil
	case term.IsTerminal(int(os.Stdin.Fd())):
		return io.NopCloser(os.Stdin)
	case !s.stdinRead:
		return nil
	}
	device := "/dev/tty"
	if runtime.GOOS == "windows" {
		device = "CONIN$"
	}
	terminal, err := os.Open(device)
	if err != nil {
		return nil
	}
	return terminal
}
