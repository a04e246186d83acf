package cli

import (
	"fmt"
	"slices"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// progress is a line that changes on a terminal. A log gets a line now and then instead.
type progress struct {
	screen        *screen
	configs       []*wire.MachineConfig
	start, logged time.Time
	// loggedMachines is how the machines stood at the last line.
	loggedMachines wire.MachineCounts
}

func (p *progress) show(pending []*wire.MachineConfig, trouble error) {
	const quietAtFirst, logEvery = 5 * time.Second, 30 * time.Second
	var summary, reason string
	var machines wire.MachineCounts
	if at := slices.IndexFunc(pending, isUnsettled); at >= 0 {
		unsettled := len(where(pending, isUnsettled))
		summary, reason = fmt.Sprintf("%d of %d settled", len(p.configs)-unsettled, len(p.configs)), pending[at].Status.Message
	} else {
		machines, reason = machinesOf(p.configs), worstMachines(pending).Message
		summary = shownProgress(machines)
	}
	if trouble != nil {
		reason = inWords(trouble)
	}
	elapsed := time.Since(p.start)
	text := fmt.Sprintf("Waiting %s, %s. %s", elapsed.Round(time.Second), summary, reason)
	moved := machines.UpToDate != p.loggedMachines.UpToDate || machines.Desired != p.loggedMachines.Desired
	switch {
	case p.screen.width() > 0:
		p.screen.status(text)
	case moved || elapsed > quietAtFirst && time.Since(p.logged) > logEvery:
		p.logged, p.loggedMachines = time.Now(), machines
		p.screen.line("%s", text)
	}
}

func isUnsettled(config *wire.MachineConfig) bool { return !config.Status.State.Settled() }

func where(configs []*wire.MachineConfig, wanted func(*wire.MachineConfig) bool) []*wire.MachineConfig {
	return slices.DeleteFunc(slices.Clone(configs), func(config *wire.MachineConfig) bool { return !wanted(config) })
}

func machinesOf(configs []*wire.MachineConfig) (total wire.MachineCounts) {
	for _, config := range configs {
		if config.Status.Machines != nil {
			total = total.Plus(config.Status.Machines.MachineCounts)
		}
	}
	return total
}

func worstMachines(configs []*wire.MachineConfig) wire.MachinesStatus {
	worst := wire.MachinesStatus{Health: wire.HealthHealthy}
	for _, config := range configs {
		if machines := config.Status.Machines; machines != nil && machines.Health.WorseThan(worst.Health) {
			worst = *machines
		}
	}
	return worst
}

func shownProgress(counts wire.MachineCounts) string {
	text := fmt.Sprintf("%d of %s up to date", counts.UpToDate, core.Count(counts.Desired, "machine"))
	if counts.Failed > 0 {
		text += fmt.Sprintf(", %d failed", counts.Failed)
	}
	return text
}

func healthOf(config *wire.MachineConfig) string {
	if config.Status.Machines == nil {
		return "-"
	}
	return string(config.Status.Machines.Health)
}
