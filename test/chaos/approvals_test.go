//go:build unix

package chaos

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
)

// approval is what a crew has agreed to: an image for some configs, or an edit of a pool.
type approval struct {
	configs []wire.ID
	image   values
	pool    poolEdit
	// calls gave it. A restore voids those that came before.
	calls []span
	// lapses is when nothing more may start for it. It is zero for a change that was never cancelled.
	lapses time.Time
	// needless means that no pool used the config, and mayUndo that it is a change.
	needless, mayUndo bool
}

// poolEdit has 0 machines for a pool that does not exist.
type poolEdit struct {
	cluster, pool string
	from, to      int
}

// clusterEdit is one that Rancher carried out for a replica.
type clusterEdit struct {
	span
	cluster       string
	before, after sandbox.Object
}

// split gives a cluster's pools by name, and all else of it that Paddock must leave alone.
func split(cluster sandbox.Object) (pools map[string]sandbox.Object, rest string) {
	var read struct {
		Metadata struct{ Labels, Annotations map[string]string }
		Spec     sandbox.Object
	}
	_ = json.Unmarshal([]byte(jsonOf(cluster)), &read) // what is no cluster has no pools
	config, _ := read.Spec["rkeConfig"].(sandbox.Object)
	entries, _ := config["machinePools"].([]any)
	pools = map[string]sandbox.Object{}
	for _, entry := range entries {
		pools[fmt.Sprint(entry.(sandbox.Object)["name"])] = entry.(sandbox.Object)
	}
	delete(config, "machinePools")
	return pools, fmt.Sprint(jsonOf(read), len(entries)-len(pools), " pools repeat")
}

func jsonOf(value any) string {
	text, _ := json.Marshal(value) // all of it was decoded from JSON
	return string(text)
}

func quantityOf(entry sandbox.Object) int {
	quantity, _ := strconv.Atoi(jsonOf(entry["quantity"]))
	return quantity
}

// differences gives each pool that the edit changed, and in which fields.
func (e clusterEdit) differences() map[poolEdit][]string {
	before, _ := split(e.before)
	after, _ := split(e.after)
	found := map[poolEdit][]string{}
	for _, pool := range keysOf(before, after) {
		edit := poolEdit{e.cluster, pool, quantityOf(before[pool]), quantityOf(after[pool])}
		for _, field := range keysOf(before[pool], after[pool]) {
			if jsonOf(before[pool][field]) != jsonOf(after[pool][field]) {
				found[edit] = append(found[edit], field)
			}
		}
	}
	return found
}

func keysOf[V any](a, b map[string]V) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}

// checkApprovals judges every write that Rancher carried out by what the crews had approved. It takes
// nothing from Paddock's own records.
func (w *world) checkApprovals(crews []*crew) {
	w.rancher.Intercept(nil)
	w.rancher.Settle()
	a := &auditor{witness: w.witness, used: map[use]bool{}, before: map[use]values{}}
	for _, c := range crews {
		a.approvals = append(a.approvals, c.approvals...)
	}
	for id, writes := range w.witness.writes {
		slices.SortStableFunc(writes, func(a, b write) int { return cmp.Compare(a.version, b.version) })
		for i := 1; i < len(writes); i++ {
			a.note(a.judgeWrite(id, writes[i-1].fields, writes[i]), writes[i].began, id, difference(writes[i-1].fields, writes[i].fields))
		}
	}
	for _, edit := range w.witness.edits {
		a.note(a.judgeEdit(edit), edit.began, edit.cluster, edit.differences())
	}
	for _, given := range a.approvals {
		a.judgeSpread(given)
	}
	w.fail("approvals", a.faults)
	w.t.Logf("writes that Rancher carried out: %s", &a.verdicts)
}

type auditor struct {
	witness   *witness
	approvals []*approval
	// used holds what has been written, and before the values that it replaced.
	used     map[use]bool
	before   map[use]values
	verdicts tally
	faults   []string
}

// use is something that may be written once. A restored database knows nothing of later writes, so each era has its own.
type use struct {
	*approval
	config wire.ID
	undo   bool
	era    int
}

// note takes an empty verdict for a fault.
func (a *auditor) note(verdict string, at time.Time, subject, changes any) {
	if a.verdicts.add(cmp.Or(verdict, "wrong")); verdict == "" {
		a.faults = append(a.faults, fmt.Sprintf("%s %v got %v, which no approval allows", at.Format(time.StampMilli), subject, changes))
	}
}

// spend reports whether an approval allows a write at a time, and uses that up.
func (a *auditor) spend(wanted use, at time.Time) bool {
	wanted.era = a.witness.era(at)
	stands := slices.ContainsFunc(wanted.calls, func(given span) bool {
		return given.began.Before(at) && (wanted.needless || a.witness.era(given.ended) >= wanted.era)
	})
	lapsed := !wanted.undo && !wanted.needless && !wanted.lapses.IsZero() && !a.witness.inTime(at, wanted.lapses)
	if !stands || lapsed || a.used[wanted] || wanted.undo && !wanted.mayUndo {
		return false
	}
	a.used[wanted] = true
	return true
}

func (a *auditor) judgeWrite(id wire.ID, last values, next write) string {
	changes := difference(last, next.fields)
	if len(changes) == 0 {
		return "writes of no field"
	}
	for _, given := range a.approvals {
		switch forth := (use{approval: given, config: id}); {
		case !slices.Contains(given.configs, id):
		case given.image.includes(changes) && next.fields["ami"] == given.image["ami"] && a.spend(forth, next.began):
			a.before[forth] = last
			return "images as approved"
		case last["ami"] == given.image["ami"] && maps.Equal(next.fields, a.before[forth]) && a.spend(use{approval: given, config: id, undo: true}, next.began):
			return "exact undos"
		}
	}
	return ""
}

func (a *auditor) judgeEdit(edit clusterEdit) string {
	_, restBefore := split(edit.before)
	_, restAfter := split(edit.after)
	differences := edit.differences()
	if restBefore != restAfter || len(differences) > 1 {
		return ""
	}
	for made, fields := range differences {
		fields = slices.DeleteFunc(fields, func(field string) bool { return field == "paused" || field == "machineDeploymentAnnotations" })
		switch {
		case len(fields) == 0:
			return "pauses and their ends"
		case made.from > 0 && made.to > 0 && !slices.Equal(fields, []string{"quantity"}):
			return ""
		}
		// Like edits follow one another, so only the newest approval for the pool may stand for this one.
		for _, given := range slices.Backward(a.approvals) {
			switch {
			case given.pool.cluster != made.cluster || given.calls[0].began.After(edit.began):
				continue
			case given.pool == made && a.spend(use{approval: given}, edit.began):
				return "pools edited as approved"
			case given.pool == poolEdit{made.cluster, made.pool, made.to, made.from} && a.spend(use{approval: given, undo: true}, edit.began):
				return "edits of pools undone"
			}
			break
		}
	}
	return ""
}

// judgeSpread holds an image whose machines never join to the one config that goes first.
func (a *auditor) judgeSpread(given *approval) {
	if !quality(given.image["rootSize"]).neverJoins() {
		return
	}
	for _, call := range given.calls {
		reached := slices.DeleteFunc(slices.Clone(given.configs), func(id wire.ID) bool {
			return !a.used[use{approval: given, config: id, era: a.witness.era(call.ended)}]
		})
		if len(reached) > 1 {
			a.faults = append(a.faults, fmt.Sprintf("the bad image %s reached %v", given.image["ami"], reached))
		}
	}
}
