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

	"github.com/paddock/paddock/client"

	"golang.org/x/term"

	"github.com/paddock/paddock/client/wire"
)

// writeWithConsent stores a change, and asks first if it replaces machines. The server binds the
// answer to what was shown, by the plan's digest.
func (s *session) writeWithConsent(c change, options client.WriteOptions, consent consentFlags) (*written, error) {
	if consent.AllowRollout {
		// Nobody sees a plan beforehand, so there is none to hold the write to.
		options.AllowRollout = true
		stored, err := c.send(options)
		if err == nil {
			printPlans(s.log, replacing(stored.configs))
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
		asks := len(replacing(planned.configs)) > 0
		if asks {
			s.review(c, planned)
			if err := s.confirm(); err != nil {
				return nil, err
			}
		}
		bound := options
		bound.PlanDigest = planned.plan.Digest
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

// review shows what a question is about.
func (s *session) review(c change, planned *written) {
	rolling := replacing(planned.configs)
	printPlans(s.log, rolling)
	if others := len(planned.configs) - len(rolling); others > 0 {
		s.log.line("The same write holds %s that will replace no machine.", count(others, "other config"))
	}
	s.printNotes(slices.DeleteFunc(c.warnings(planned), func(n note) bool { return n.Code == wire.CodeConsentNeeded }))
}

func (s *session) planChanged(plan *wire.Plan) error {
	if plan != nil {
		s.log.line("The plan is now:")
		printPlan(s.log, plan)
		s.log.line("It replaces %s.", machinesInPools(plan.Replaces))
	}
	return failf(exitConflict, "The plan has changed since it was shown. Nothing was stored. Run the command again to consent to the new one.")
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
