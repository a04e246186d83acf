package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
)

// await keeps the configs' statuses up to date until all have settled.
func (s *session) await(configs []*wire.MachineConfig, timeout time.Duration) error {
	ctx, stop := signal.NotifyContext(s.ctx, os.Interrupt)
	defer stop()
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	defer s.log.status("")

	meter := progress{screen: s.log, total: len(configs), start: time.Now()}
	err := s.api.Await(ctx, configs, client.AwaitOptions{Progress: meter.show})
	const goesOn = "The change is stored, and Paddock goes on with it."
	switch stuck, isStuck := errors.AsType[*client.StuckError](err); {
	case err == nil:
		return nil
	case isStuck:
		return s.stuck(stuck.Configs)
	case errors.Is(ctx.Err(), context.Canceled):
		return failf(exitInterrupted, "Stopped waiting. %s", goesOn)
	case ctx.Err() != nil:
		pending := slices.DeleteFunc(slices.Clone(configs), func(config *wire.MachineConfig) bool { return config.Status.State.Settled() })
		late := failf(exitTimeout, "%s had not settled after %s. %s", count(len(pending), "config"), timeout, goesOn)
		late.hints = adviceOnStatus(pending...)
		return late
	default:
		return failf(asFailure(err, nowhere).code, "The change is stored, but its state cannot be read. %s", inWords(err))
	}
}

func (s *session) stuck(configs []*wire.MachineConfig) error {
	f := &failure{code: exitStuck, hints: adviceOnStatus(configs...)}
	for _, config := range configs {
		detail := fmt.Sprintf("%s is %s. %s", config.ID, config.Status.State, config.Status.Message)
		switch {
		case client.Kept(config):
			detail = fmt.Sprintf("%s was not %s. %s", config.ID, pastTense[config.Plan.Action], s.whyKept(config))
		case config.Status.State == client.StateGone:
			detail += "It was deleted meanwhile."
		}
		f.notes = append(f.notes, note{Severity: severityError, Detail: detail})
	}
	return f
}

func (s *session) whyKept(config *wire.MachineConfig) string {
	filter := wire.EventFilter{FleetNamespace: config.FleetNamespace, Name: config.Name, Type: string(wire.EventKept), Since: config.UpdatedAt}
	if kept, err := s.api.Events(filter).Take(s.ctx, "", 1); err == nil && len(kept.Items) > 0 {
		return kept.Items[0].Message
	}
	return "The deletion lapsed or was called off."
}

// progress is a line that changes on a terminal. A log gets a line now and then instead.
type progress struct {
	screen        *screen
	total         int
	start, logged time.Time
}

func (p *progress) show(pending []*wire.MachineConfig, trouble error) {
	const quietAtFirst, logEvery = 5 * time.Second, 30 * time.Second
	reason := pending[0].Status.Message
	if trouble != nil {
		reason = inWords(trouble)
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
