package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/wire"
)

type machinesCommand struct {
	Name  string `arg:"" name:"pool" complete:"pool" help:"CLUSTER/POOL or NAMESPACE/CLUSTER/POOL."`
	Watch bool   `short:"w" help:"Go on printing each machine as it changes."`
	outputFlags
}

func (c *machinesCommand) Run(s *session) error {
	id, err := s.poolID(c.Name)
	if err != nil {
		return err
	}
	var last *wire.Pool
	read := func() ([]wire.Machine, error) {
		pool, err := s.api.Pool(s.ctx, id)
		if last != nil && client.HasCode(err, wire.CodeNotFound) {
			return nil, nil // the pool has gone, and its machines with it
		} else if err != nil {
			return nil, err
		}
		s.printNotes(newsOfPool(last, pool))
		last = pool
		machines, err := s.api.Machines(s.ctx, id)
		if c.Watch && client.HasCode(err, wire.CodeNotFound) {
			err = nil
		}
		return machines, err
	}
	out := newPrinter(s, c.outputFlags, machineLayout)
	if c.Watch {
		return poll(s, out, func(last wire.Machine) (wire.Machine, error) {
			last.Phase, last.Ready, last.Message = gone, false, ""
			return last, nil
		}, read)
	}
	machines, err := read()
	if err != nil {
		return err
	}
	return out.list(wire.List[wire.Machine]{Items: machines})
}

// newsOfPool tells what its machines do not: that they are only as last seen, and of those that
// failed, which Rancher deletes within seconds. before is nil at the first look.
func newsOfPool(before, pool *wire.Pool) (notes []note) {
	if before == nil {
		before = &wire.Pool{}
	}
	if pool.Health == wire.HealthUnknown && before.Health != wire.HealthUnknown {
		notes = append(notes, note{Severity: severityWarning, Detail: "The machines are as last seen. " + pool.Message})
	}
	for _, failure := range slices.Backward(pool.Failures) {
		known := func(other wire.Failure) bool {
			return other.Machine == failure.Machine && other.Reason == failure.Reason
		}
		if pool.Health != wire.HealthHealthy && !slices.ContainsFunc(before.Failures, known) {
			notes = append(notes, note{Severity: severityWarning, Detail: fmt.Sprintf("%s failed %s ago: %s", failure.Machine, age(failure.Time), failure.Message)})
		}
	}
	return notes
}

var machineLayout = layout[wire.Machine]{
	[]string{"NAME", "PHASE", "READY", "UP-TO-DATE", "AGE", "DIFFERS", "MESSAGE"},
	func(machine wire.Machine) []string {
		var differences []string
		for _, difference := range machine.Differences {
			differences = append(differences, difference.Field+"="+shownValue(difference.Machine))
		}
		return []string{
			machine.Name, cmp.Or(machine.Phase, "-"), strconv.FormatBool(machine.Ready), strconv.FormatBool(machine.UpToDate), age(machine.CreatedAt),
			textCell(strings.Join(differences, ",")), machine.Message,
		}
	},
	func(machine wire.Machine) string { return machine.Name },
}
