package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/paddock/paddock/client/wire"
)

// noPools limits a consent to nothing. An empty consentPools would not limit it at all.
const noPools = "/"

// writeWithConsent shows what a write replaces, gets consent, and binds it to what was shown.
func (s *session) writeWithConsent(r request, flags consentFlags) ([]*wire.MachineConfig, error) {
	shown, err := s.plan(r)
	if err != nil {
		return nil, err
	}
	rolling := replacing(shown)
	var pools []string
	for _, config := range rolling {
		for _, pool := range config.Plan.Replaces {
			pool.FleetNamespace = config.FleetNamespace
			pools = append(pools, pool.Key())
		}
	}
	slices.Sort(pools)
	r = r.with("consentPools", cmp.Or(strings.Join(slices.Compact(pools), ","), noPools)).withFlag("allowRollout", len(rolling) > 0)
	if len(rolling) == 0 {
		return s.sendChange(r)
	}
	if len(shown) == 1 && shown[0].Plan.Action != wire.ActionCreate && r.header.Get("If-Match") == "" {
		stored, err := s.config(shown[0].ConfigID())
		if err != nil {
			return nil, err
		}
		r = r.ifGeneration(stored.Generation)
	}

	printPlans(s.log, rolling)
	if others := len(shown) - len(rolling); others > 0 {
		s.log.line("The same write holds %s that will replace no machine.", count(others, "other config"))
	}
	if !flags.AllowRollout {
		if err := s.confirm(); err != nil {
			return nil, err
		}
		// Pools and generations do not say everything: other values may have come due meanwhile.
		now, err := s.plan(r)
		if err != nil {
			return nil, err
		}
		if !slices.EqualFunc(rolling, replacing(now), samePlan) {
			return nil, failf(exitConflict, "The plan has changed since it was shown. Nothing was stored. Run the command again to see the new one.")
		}
	}
	return s.sendChange(r)
}

// hasSettings reports whether a document names driftPolicy or suspended. The server refuses no change
// to these, though one may replace machines.
func (d *source) hasSettings() bool {
	return slices.ContainsFunc(keysOf(d.Node), func(key string) bool { return sameSpelling(key, "driftPolicy") || sameSpelling(key, "suspended") })
}

func replacing(configs []*wire.MachineConfig) []*wire.MachineConfig {
	return slices.DeleteFunc(slices.Clone(configs), func(config *wire.MachineConfig) bool { return len(config.Plan.Replaces) == 0 })
}

// samePlan lets a pool's size differ, since an autoscaler may change it at any time.
func samePlan(a, b *wire.MachineConfig) bool {
	return a.ID == b.ID &&
		slices.EqualFunc(a.Plan.Replaces, b.Plan.Replaces, func(a, b wire.PoolUse) bool { return a.Key() == b.Key() }) &&
		slices.EqualFunc(a.Plan.Changes, b.Plan.Changes, func(a, b wire.Change) bool {
			return a.Field == b.Field && a.From.Equal(b.From) && a.To.Equal(b.To)
		})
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
