package reconcile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
	"github.com/paddock/paddock/internal/rancher"
	"github.com/paddock/paddock/machineconfig"
)

var errNoRancher = core.Errorf(wire.CodeUnavailable, machineconfig.NoRancher)

var obstacleReasons = map[rancher.Reason]string{
	rancher.Unreachable:      wire.ReasonUnreachable,
	rancher.Unauthorized:     wire.ReasonTokenRefused,
	rancher.Forbidden:        wire.ReasonForbidden,
	rancher.Throttled:        wire.ReasonThrottled,
	rancher.NamespaceMissing: wire.ReasonNamespaceMissing,
	rancher.KindMissing:      wire.ReasonDriverInactive,
	rancher.Conflict:         wire.ReasonContended,
	rancher.Refused:          wire.ReasonRefused,
}

// obstacleOf words an error from Rancher for a config's status.
func obstacleOf(err error, namespace string, known machineconfig.Known) machineconfig.Obstacle {
	reason := rancher.ReasonOf(err)
	obstacle := machineconfig.Obstacle{State: wire.StatePending, Reason: obstacleReasons[reason], Message: err.Error()}
	switch {
	case errors.Is(err, errNoRancher):
		obstacle.Reason = wire.ReasonNoRancher
	case reason == rancher.Refused:
		obstacle.State = wire.StateFailed
	case lacksWorkspace(err, namespace, known):
		obstacle.Reason = wire.ReasonNamespaceMissing
		obstacle.Message = fmt.Sprintf("Rancher has no Fleet workspace %s. %s", namespace, err)
	case obstacle.Reason == "":
		obstacle.Reason = wire.ReasonUnreachable
	}
	return obstacle
}

// lacksWorkspace sees through the 403 that a role for each workspace gets for one that does not exist.
func lacksWorkspace(err error, namespace string, known machineconfig.Known) bool {
	return rancher.ReasonOf(err) == rancher.Forbidden && len(known.Workspaces) > 0 && !slices.Contains(known.Workspaces, namespace)
}

// driverGone needs Rancher's list of drivers to agree with the plain 404, which alone proves nothing.
func (p *pass) driverGone(err error) bool {
	return rancher.ReasonOf(err) == rancher.KindMissing && p.world.driver.Inactive
}

// fail settles a pass that Rancher did not let finish.
func (p *pass) fail(err error, known machineconfig.Known) {
	config := p.config
	obstacle := obstacleOf(err, config.ID.Namespace, known)
	if config.Removal != nil {
		p.forgotten = p.mayForget(err, known)
		if lacksWorkspace(err, config.ID.Namespace, known) {
			obstacle.Message += " If the workspace is gone for good, release the config."
		}
	}
	// Without its driver, or once the watch has seen it go, the object is waiting to be restored.
	p.work = p.work || p.driverGone(err) || p.world.live == nil && p.world.last != nil && config.State() != wire.StateHeld
	p.stall(obstacle)
}

// mayForget reports whether a removal can end although Rancher cannot be asked about the object.
func (p *pass) mayForget(err error, known machineconfig.Known) bool {
	config := p.config
	orphan, noWorkspace := config.Removal.Orphan, lacksWorkspace(err, config.ID.Namespace, known)
	gone := p.driverGone(err) || rancher.ReasonOf(err) == rancher.KindMissing && p.world.owns(config, p.world.last)
	if !config.Observed.Exists() {
		return gone || orphan || noWorkspace || errors.Is(err, errNoRancher) && !known.Described
	}
	return gone && (orphan || len(p.world.pools) == 0) || orphan && noWorkspace
}
