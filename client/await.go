package client

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/paddock/paddock/client/wire"
)

// StateGone is what Await makes the state of a config that the server no longer has.
const StateGone wire.State = "Gone"

const (
	// fewConfigs is the number up to which reading each costs less than listing their namespaces.
	fewConfigs = 25
	pollPause  = 500 * time.Millisecond
)

// AwaitOptions are what Await takes.
type AwaitOptions struct {
	// Machines waits on until the pools of each config are past Rolling, and wants them Healthy.
	Machines bool
	// Progress, unless nil, is called after each look with the configs that are still awaited, and
	// with the error of a look that failed.
	Progress func(pending []*wire.MachineConfig, trouble error)
}

// StuckError lists the configs that settled otherwise than their write meant: Failed, Held, deleted
// meanwhile, or still there after a deletion that lapsed or was called off. Where machines were
// awaited, so are those whose machines are not Healthy, or wait for a suspension to end.
type StuckError struct{ Configs []*wire.MachineConfig }

func (e *StuckError) Error() string {
	first := e.Configs[0]
	text := fmt.Sprintf("%s is %s", first.ID, first.Status.State)
	if Kept(first) {
		text = first.ID + " was kept, and is " + string(first.Status.State)
	}
	if first.Status.Message != "" {
		text += ": " + first.Status.Message
	}
	if unwell(first) {
		text += fmt.Sprintf("; its machines are %s: %s", first.Status.Machines.Health, first.Status.Machines.Message)
	}
	if len(e.Configs) > 1 {
		text += fmt.Sprintf(" (and %d more)", len(e.Configs)-1)
	}
	return text
}

// Await takes the configs that writes gave, and keeps their Status up to date until all have
// settled or ctx ends. It outlasts a restart of the server. If any settled badly, it gives a [*StuckError].
func (c *Client) Await(ctx context.Context, configs []*wire.MachineConfig, options AwaitOptions) error {
	for pending := where(configs, options.awaits); len(pending) > 0; {
		began := time.Now()
		trouble := c.refresh(ctx, pending)
		if pending = where(pending, options.awaits); len(pending) == 0 {
			break
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case trouble != nil && !Temporary(trouble):
			return trouble
		case options.Progress != nil:
			options.Progress(pending, trouble)
		}
		if !sleep(ctx, max(pollPause, time.Since(began))) {
			return ctx.Err()
		}
	}
	if stuck := where(configs, options.isStuck); len(stuck) > 0 {
		return &StuckError{stuck}
	}
	return nil
}

func where(configs []*wire.MachineConfig, wanted func(*wire.MachineConfig) bool) []*wire.MachineConfig {
	return slices.DeleteFunc(slices.Clone(configs), func(config *wire.MachineConfig) bool { return !wanted(config) })
}

func (o AwaitOptions) awaits(config *wire.MachineConfig) bool {
	machines := config.Status.Machines
	return !config.Status.State.Settled() && !Kept(config) || o.Machines && !o.isBarred(config) && machines != nil && !machines.Settled
}

func removes(config *wire.MachineConfig) bool {
	return config.Plan != nil && (config.Plan.Action == wire.ActionDelete || config.Plan.Action == wire.ActionRelease)
}

// Kept reports whether the config that a deletion or a release gave has since been seen to stay.
func Kept(config *wire.MachineConfig) bool {
	return removes(config) && config.Status.State != wire.StateDeleting && config.Status.State != StateGone
}

// isBarred reports whether the write has ended without reaching Rancher as it was meant to.
func (o AwaitOptions) isBarred(config *wire.MachineConfig) bool {
	switch state := config.Status.State; {
	case removes(config):
		return Kept(config)
	case state == wire.StateSuspended:
		// Healthy machines would say nothing of values that have not been written.
		return o.Machines && len(config.Status.UsedBy) > 0
	default:
		return state == wire.StateFailed || state == wire.StateHeld || state == StateGone
	}
}

func unwell(config *wire.MachineConfig) bool {
	return config.Status.Machines != nil && config.Status.Machines.Health != wire.HealthHealthy
}

func (o AwaitOptions) isStuck(config *wire.MachineConfig) bool {
	return o.isBarred(config) || o.Machines && unwell(config)
}

func (c *Client) refresh(ctx context.Context, configs []*wire.MachineConfig) error {
	current, listed := map[string]*wire.MachineConfig{}, map[string]bool{}
	for _, config := range configs {
		switch {
		case len(configs) <= fewConfigs:
			now, err := c.Config(ctx, config.ConfigID())
			if err != nil && !HasCode(err, wire.CodeNotFound) {
				return err
			}
			current[config.ID] = now
		case !listed[config.FleetNamespace]:
			listed[config.FleetNamespace] = true
			for now, err := range c.Configs(wire.Filter{FleetNamespace: config.FleetNamespace}).All(ctx) {
				if err != nil {
					return err
				}
				current[now.ID] = now
			}
		}
		if now := current[config.ID]; now != nil && now.CreatedAt.Equal(config.CreatedAt) {
			config.Status, config.ResourceVersion = now.Status, now.ResourceVersion
		} else {
			config.Status = wire.Status{State: StateGone}
		}
	}
	return nil
}
