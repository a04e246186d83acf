package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

type waitFlags struct {
	Wait    bool           `default:"true" negatable:"" help:"Wait until Rancher has the change. This is the default."`
	WaitFor string         `enum:"config,machines" default:"config" help:"With machines, wait on until the pools have finished replacing theirs, and fail unless they are Healthy."`
	Timeout *time.Duration `placeholder:"5m" help:"How long to wait; 0 is no limit. With --wait-for machines the default is 4h."`
}

func (f waitFlags) forMachines() bool { return f.WaitFor == wire.WaitForMachines }

func (f waitFlags) timeout() time.Duration {
	switch {
	case f.Timeout != nil:
		return *f.Timeout
	case f.forMachines():
		return 4 * time.Hour
	default:
		return 5 * time.Minute
	}
}

func (f waitFlags) check() error {
	if f.forMachines() && !f.Wait {
		return failf(exitUsage, "Give either --no-wait or --wait-for machines.")
	}
	return checkTimeout(f.timeout())
}

func checkTimeout(timeout time.Duration) error {
	if timeout < 0 {
		return failf(exitUsage, "--timeout cannot be negative.")
	}
	return nil
}

// waiting gives a context that an interrupt cancels, and that ends after the timeout unless that is 0.
func (s *session) waiting(timeout time.Duration) (context.Context, func()) {
	ctx, stop := signal.NotifyContext(s.ctx, os.Interrupt)
	if timeout == 0 {
		return ctx, stop
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	return ctx, func() { cancel(); stop() }
}

// await keeps the configs' statuses up to date until all have settled.
func (s *session) await(configs []*wire.MachineConfig, flags waitFlags) error {
	ctx, stop := s.waiting(flags.timeout())
	defer stop()
	defer s.log.status()

	meter := progress{screen: s.log, configs: configs, start: time.Now()}
	err := s.api.Await(ctx, configs, client.AwaitOptions{Machines: flags.forMachines(), Progress: meter.show})
	switch stuck, isStuck := errors.AsType[*client.StuckError](err); {
	case err == nil:
		return nil
	case isStuck:
		return s.stuck(stuck.Configs)
	case errors.Is(ctx.Err(), context.Canceled):
		return failf(exitInterrupted, "Stopped waiting. %s", goesOn)
	case ctx.Err() != nil:
		return timedOut(configs, flags.timeout())
	default:
		return failf(asFailure(err, nowhere).code, "The change is stored, but its state cannot be read. %s", inWords(err))
	}
}

const goesOn = "The change is stored, and Paddock goes on with it."

func timedOut(configs []*wire.MachineConfig, timeout time.Duration) error {
	pending := where(configs, isUnsettled)
	if len(pending) == 0 {
		return failf(exitTimeout, "The machines had not settled after %s, with %s. The change is stored, and Rancher goes on with it. %s",
			timeout, shownProgress(machinesOf(configs)), worstMachines(configs).Message)
	}
	late := failf(exitTimeout, "%s had not settled after %s. %s", core.Count(len(pending), "config"), timeout, goesOn)
	late.hints = adviceOnStatus(pending...)
	return late
}

func (s *session) stuck(configs []*wire.MachineConfig) error {
	f := &failure{code: exitStuck}
	for _, config := range configs {
		status := config.Status
		detail, hint := fmt.Sprintf("%s is %s. %s", config.ID, status.State, status.Message), adviceByReason[status.Reason]
		switch {
		case client.Kept(config):
			detail = fmt.Sprintf("%s was not %s. %s", config.ID, pastTense[config.Plan.Action], s.whyKept(config))
		case status.State == client.StateGone:
			detail += "It was deleted meanwhile."
		case isInRancher(config) && status.Machines != nil:
			detail, hint = fmt.Sprintf("The machines of %s are %s. %s", config.ID, status.Machines.Health, status.Machines.Message), adviceByHealth[status.Machines.Health]
		}
		f.notes, f.hints = append(f.notes, note{Severity: severityError, Detail: detail}), append(f.hints, hint)
	}
	return f
}

func isInRancher(config *wire.MachineConfig) bool {
	return config.Status.State == wire.StateReady || config.Status.State == wire.StateDrifted
}

func (s *session) whyKept(config *wire.MachineConfig) string {
	filter := wire.EventFilter{FleetNamespace: config.FleetNamespace, Name: config.Name, Type: string(wire.EventKept), Since: config.UpdatedAt}
	if kept, err := s.api.Events(filter).Take(s.ctx, "", 1); err == nil && len(kept.Items) > 0 {
		return kept.Items[0].Message
	}
	return "The deletion lapsed or was called off."
}

// sayMachinesFollow keeps Ready, which speaks of the config alone, from passing for the end of a roll.
func (s *session) sayMachinesFollow(configs []*wire.MachineConfig) {
	var now, soon []wire.PoolUse
	for _, config := range configs {
		switch {
		case isInRancher(config):
			now = append(now, config.Plan.Replaces...)
		case config.Status.State == wire.StatePending:
			soon = append(soon, config.Plan.Replaces...)
		}
	}
	if len(now) > 0 {
		s.log.line("Rancher is now replacing %s.", machinesInPools(now))
	}
	if len(soon) > 0 {
		s.log.line("Once Rancher has the change, it replaces %s.", machinesInPools(soon))
	}
	if len(now)+len(soon) > 0 {
		s.hint("paddock pools --watch follows them. With --wait-for machines, a write waits for them.")
	}
}
