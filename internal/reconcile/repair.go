package reconcile

import (
	"cmp"
	"encoding/json"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/machineconfig"
)

// A repair leaves no trace in the config, so the write that makes it carries a mark of what it took
// back. The event comes from that mark, whether or not the reply arrived or the process lived.

// maxRepairMark keeps the mark within the room that configs leave among the annotations.
const maxRepairMark = 4 << 10

// repairMark is empty unless the fields take drift back to the baseline. It holds only masked values.
func repairMark(config *machineconfig.Config, w world, fields drivers.Values) string {
	repair := machineconfig.Repair{Of: w.live.ResourceVersion}
	for _, drift := range config.DriftChanges(w.driver) {
		if written, ok := fields[drift.Field]; ok && written.Equal(config.Observed.Baseline[drift.Field]) {
			repair.Changes = append(repair.Changes, wire.Change{Field: drift.Field, From: drift.To, To: drift.From})
		}
	}
	if len(repair.Changes) == 0 {
		return ""
	}
	mark, _ := json.Marshal(repair) // changes always encode
	if len(mark) > maxRepairMark {
		for i, change := range repair.Changes {
			repair.Changes[i] = wire.Change{Field: change.Field, From: drivers.Text("…"), To: drivers.Text("…")}
		}
		mark, _ = json.Marshal(repair)
	}
	return string(mark)
}

// unrecordedRepair gives the repair that the object tells of, if the audit log lacks it.
func unrecordedRepair(config *machineconfig.Config, w world) (repair machineconfig.Repair, found bool) {
	object := cmp.Or(w.live, w.last)
	if !w.owns(config, object) || object.Marks.UID != config.UID || object.Marks.Repair == "" {
		return repair, false
	}
	return repair, json.Unmarshal([]byte(object.Marks.Repair), &repair) == nil && repair.Of != config.Observed.Repair
}

// noteRepair keeps a repair for the events, with the drift that it took back if that is not on record either.
// No further repair may write over the mark until this one has been recorded.
func (p *pass) noteRepair() {
	repair, found := unrecordedRepair(p.config, p.world)
	if !found {
		return
	}
	p.config.Observed.Repair, p.world.resting = repair.Of, true
	for _, change := range repair.Changes {
		p.repaired = append(p.repaired, change)
		if _, known := p.config.Observed.Drift[change.Field]; !known && !p.work {
			p.drifted = append(p.drifted, wire.Change{Field: change.Field, From: change.To, To: change.From})
		}
	}
}
