package observer

import (
	"cmp"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/fleet"
	"github.com/paddock/paddock/internal/rancher"
)

const missingRules = " Following machines takes list and watch on machinedeployments and machines in cluster.x-k8s.io, and on * in rke-machine.cattle.io."

// sight says why nothing in the namespace can be judged, if that is so. starting means that a watch has yet to answer.
func (w *workspace) sight() (lost fleet.Cause, starting bool) {
	if w.clusters.err != nil {
		return causeOf(w.clusters.err), false
	}
	for _, state := range w.states {
		if state.err != nil && !rancher.Lasting(state.err) {
			return causeOf(state.err), false
		}
		starting = starting || !state.listed && state.err == nil
	}
	// A watch that was opened earlier may stay silent for minutes after Rancher has gone.
	if w.known.Trouble != "" {
		return fleet.Cause{Reason: wire.ReasonRancherAway, Message: w.known.Trouble}, false
	}
	return fleet.Cause{}, starting
}

func causeOf(err error) fleet.Cause {
	switch rancher.ReasonOf(err) {
	case rancher.Forbidden:
		return fleet.Cause{Reason: wire.ReasonNotAllowed, Message: err.Error()}
	case rancher.KindMissing:
		return fleet.Cause{Reason: wire.ReasonNotServed, Message: err.Error()}
	default:
		return fleet.Cause{Reason: wire.ReasonRancherAway, Message: err.Error()}
	}
}

// unseen says why the pools on one kind of config cannot be judged, although their namespace is in sight.
func (w *workspace) unseen(configKind string) fleet.Cause {
	err, k := cmp.Or(w.deployments.err, w.machines.err), w.kinds[configKind]
	if k != nil {
		err = cmp.Or(err, k.templates.err, k.vms.err, k.sources.err)
	}
	switch {
	case rancher.ReasonOf(err) == rancher.Forbidden:
		return fleet.Cause{Reason: wire.ReasonNotAllowed, Message: err.Error() + missingRules}
	case err != nil:
		return causeOf(err)
	case k == nil:
		return fleet.Cause{Reason: wire.ReasonNotServed, Message: "Rancher has no active node driver for the kind " + configKind + "."}
	}
	return fleet.Cause{}
}
