package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"time"

	"github.com/paddock/paddock/client/wire"
)

const (
	// gone is the state of a config that the server no longer has.
	gone wire.State = "Gone"

	// fewConfigs is the number up to which reading each costs less than listing their namespaces.
	fewConfigs = 25
	pollPause  = 500 * time.Millisecond
)

// await keeps the configs' statuses up to date until all have settled.
func (s *session) await(configs []*wire.MachineConfig, timeout time.Duration) error {
	interruptible, stop := signal.NotifyContext(s.ctx, os.Interrupt)
	defer stop()
	waiter := *s
	if waiter.ctx = interruptible; timeout > 0 {
		var cancel context.CancelFunc
		waiter.ctx, cancel = context.WithTimeout(interruptible, timeout)
		defer cancel()
	}
	defer s.log.status("")

	meter := progress{screen: s.log, total: len(configs), start: time.Now()}
	var trouble error
	for pending := unsettled(configs); len(pending) > 0; {
		began := time.Now()
		if err := waiter.refresh(pending); waiter.ctx.Err() == nil {
			trouble = err
		}
		// The server may be restarting. The change is stored, so it is worth waiting for.
		if trouble != nil && !mayPass(trouble) {
			return failf(asFailure(trouble, nowhere).code, "The change is stored, but its state cannot be read. %v", trouble)
		}
		if pending = unsettled(pending); len(pending) == 0 {
			break
		}
		meter.show(pending, trouble)
		if waiter.sleep(max(pollPause, time.Since(began))) {
			continue
		}
		const goesOn = "The change is stored, and Paddock goes on with it."
		if errors.Is(waiter.ctx.Err(), context.Canceled) {
			return failf(exitInterrupted, "Stopped waiting. %s", goesOn)
		}
		return failf(exitTimeout, "%s had not settled after %s. %s", count(len(pending), "config"), timeout, goesOn)
	}
	return stuck(configs)
}

func unsettled(configs []*wire.MachineConfig) []*wire.MachineConfig {
	return slices.DeleteFunc(slices.Clone(configs), func(config *wire.MachineConfig) bool { return config.Status.State.Settled() })
}

func stuck(configs []*wire.MachineConfig) error {
	var notes []note
	for _, config := range configs {
		state, detail := config.Status.State, inClientTerms(config.Status.Message)
		removed := config.Plan.Action == wire.ActionDelete || config.Plan.Action == wire.ActionRelease
		if state == gone {
			detail = "It was deleted meanwhile."
		}
		if state == wire.StateFailed || state == wire.StateHeld || state == gone && !removed {
			notes = append(notes, note{Severity: severityError, Detail: fmt.Sprintf("%s is %s. %s", config.ID, state, detail)})
		}
	}
	if len(notes) == 0 {
		return nil
	}
	return &failure{code: exitStuck, notes: notes}
}

func (s *session) refresh(configs []*wire.MachineConfig) error {
	current, listed := map[string]*wire.MachineConfig{}, map[string]bool{}
	for _, config := range configs {
		switch {
		case len(configs) <= fewConfigs:
			now, err := s.config(config.ConfigID())
			if err != nil && !refusedWith(err, wire.CodeNotFound) {
				return err
			}
			current[config.ID] = now
		case !listed[config.FleetNamespace]:
			listed[config.FleetNamespace] = true
			list, err := fetchList[*wire.MachineConfig](s, get(configsPath, nil).with("fleetNamespace", config.FleetNamespace), 0)
			if err != nil {
				return err
			}
			for _, now := range list.Items {
				current[now.ID] = now
			}
		}
		if now := current[config.ID]; now != nil && now.CreatedAt.Equal(config.CreatedAt) {
			config.Status, config.ResourceVersion = now.Status, now.ResourceVersion
		} else {
			config.Status = wire.Status{State: gone}
		}
	}
	return nil
}

// progress is a line that changes on a terminal. A log gets a line now and then instead.
type progress struct {
	screen        *screen
	total         int
	start, logged time.Time
}

func (p *progress) show(pending []*wire.MachineConfig, trouble error) {
	const quietAtFirst, logEvery = 5 * time.Second, 30 * time.Second
	reason := inClientTerms(pending[0].Status.Message)
	if trouble != nil {
		reason = trouble.Error()
	}
	elapsed := time.Since(p.start)
	text := fmt.Sprintf("Waiting %s, %d of %d settled. %s", elapsed.Round(time.Second), p.total-len(pending), p.total, reason)
	switch {
	case p.screen.width() > 0:
		p.screen.status(text)
	case elapsed > quietAtFirst && time.Since(p.logged) > logEvery:
		p.logged = time.Now()
		p.screen.line("%s", text)
	}
}
