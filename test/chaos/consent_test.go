//go:build unix

package chaos

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/internal/sandbox"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
)

// readToWrite is the longest that a busy replica is taken to need from a read of the clusters to the
// write that rests on it, pauses and stalls aside.
const readToWrite = 2 * time.Second

// newNameAge is how long Paddock may rely on a random name being unknown to any pool.
const newNameAge = 10 * time.Second

// checkConsent judges every write that Rancher carried out, by the pools that really used the config
// and the plans that callers were shown. It takes nothing from Paddock's own records.
func (w *world) checkConsent() {
	w.witness.mu.Lock()
	defer w.witness.mu.Unlock()
	var verdicts tally
	var faults []string
	for _, r := range w.ledger.records {
		writes := w.witness.writes[r.id]
		slices.SortStableFunc(writes, func(a, b write) int { return cmp.Compare(a.version, b.version) })
		j := &judge{world: w, record: r, spent: map[spending]bool{}}
		for _, next := range writes {
			if next.replica != "" {
				verdict, fault := j.judge(next)
				if verdicts.add(verdict); fault != "" {
					faults = append(faults, fmt.Sprintf("%s %s at %s %s", next.method, r.id, next.began.Format(time.StampMilli), fault))
				}
			}
			if next.method != http.MethodDelete {
				j.last = &next
			}
		}
	}
	w.fail("consent", faults)
	w.t.Logf("writes that Rancher carried out: %s", &verdicts)
}

// judge follows one config's object through its versions.
type judge struct {
	*world
	record *record
	last   *write
	spent  map[spending]bool
}

// spending is one field of one consent, which may be written once.
type spending struct {
	consent int
	field   string
}

func (j *judge) judge(next write) (verdict, fault string) {
	if next.method == http.MethodDelete {
		asked := j.record.deletionAsked
		if !j.record.deleted() || asked.After(next.began) {
			return "wrong", "was not asked for"
		}
		if users := j.users(next, asked); len(users) > 0 {
			return "wrong", fmt.Sprintf("deleted a config that %v used", users)
		}
		return "deletions", ""
	}

	changes := next.fields
	if j.last != nil {
		changes = difference(j.last.fields, next.fields)
	}
	users := j.users(next, j.cause(next, changes))
	switch {
	case len(changes) == 0 && next.method == http.MethodPost:
		return "exact restores", ""
	case len(changes) == 0:
		return "labels only", ""
	case len(users) == 0:
		return "changes while unused", ""
	case j.asJustAccepted(next):
		return "creations as just accepted", ""
	case j.spend(next, changes, users):
		return "changes in use with consent", ""
	}
	return "wrong", fmt.Sprintf("set %v without consent while %v used it", changes, users)
}

// asJustAccepted reports whether a write first makes a config, at once and with the values that it was
// accepted with. Whoever has since put its name in a pool has asked for just that.
func (j *judge) asJustAccepted(next write) bool {
	accepted := j.record.at(1)
	delete(accepted, stampLabel)
	return j.last == nil && next.fields.includes(accepted) && j.witness.inTime(next.began, j.record.acknowledged.Add(newNameAge))
}

// inTime reports whether a write that began at one time can have been decided on by another.
func (w *witness) inTime(began, deadline time.Time) bool {
	for _, frozen := range w.freezes {
		if frozen.began.Before(deadline.Add(readToWrite)) && frozen.ended.After(deadline) {
			deadline = frozen.ended
		}
	}
	return began.Before(deadline.Add(readToWrite))
}

func difference(before, after values) values {
	changes := values{}
	for _, name := range keysOf(before, after) {
		if before[name] != after[name] {
			changes[name] = after[name]
		}
	}
	return changes
}

// cause gives a time before which Paddock cannot have known that it would make the write.
func (j *judge) cause(next write, changes values) time.Time {
	var known time.Time
	if next.method == http.MethodPatch && j.last != nil {
		known = j.last.began // a patch names the version that it changes
	}
	for name, value := range changes {
		first := slices.IndexFunc(j.record.revisions, func(r revision) bool { return value != "" && r.changes[name] == value })
		if first >= 0 && j.record.revisions[first].asked.After(known) {
			known = j.record.revisions[first].asked
		}
	}
	return known
}

// users gives the clusters that used the config from the replica's read of the clusters until the
// write. A pool that appears after that read is beyond anyone's reach. Workers read side by side, so
// the earliest recent read counts; a replica that has not read since the cause has no such excuse.
func (j *judge) users(next write, cause time.Time) []string {
	recent := next.began.Add(-readToWrite)
	for _, frozen := range slices.Backward(j.witness.freezes) {
		if frozen.ended.After(recent) && frozen.began.Before(next.began) && frozen.began.Add(-readToWrite).Before(recent) {
			recent = frozen.began.Add(-readToWrite)
		}
	}
	from := next.began
	for _, read := range slices.Backward(j.witness.reads) {
		if read.ended.Before(cause) || read.ended.Before(recent) && from != next.began {
			break
		}
		if read.replica == next.replica && read.namespace == j.record.id.Namespace &&
			read.began.After(cause) && read.ended.Before(next.began) && read.began.Before(from) {
			from = read.began
		}
	}
	return j.outsider.usersThroughout(j.record.id, from, next.ended)
}

// spend finds a consent that names all the pools and all the values, and uses it up.
func (j *judge) spend(next write, changes values, users []string) bool {
	for i, given := range j.record.consents {
		needed, listed := slices.Collect(maps.Keys(changes)), given.changes.includes(changes)
		if next.method == http.MethodPost {
			needed, listed = []string{"the object"}, given.whole && maps.Equal(next.fields, objectOf(given.changes))
		}
		if given.asked.After(next.began) || !listed ||
			slices.ContainsFunc(users, func(cluster string) bool { return !slices.Contains(given.pools, cluster) }) ||
			slices.ContainsFunc(needed, func(field string) bool { return j.spent[spending{i, field}] }) {
			continue
		}
		for _, field := range needed {
			j.spent[spending{i, field}] = true
		}
		return true
	}
	return false
}

// objectOf gives the object that a plan of all its values stands for, as fieldsOf would read it.
func objectOf(listed values) values {
	object := sandbox.Object{"apiVersion": wire.APIVersion, "kind": ec2Kind}
	for _, field := range drivers.NewCatalog(nil).ByKind(ec2Kind).Fields {
		text, isListed := listed[field.Name]
		switch {
		case field.Rancher == "":
		case !isListed:
			object[field.Rancher] = field.Default.Native()
		case field.Type == drivers.TypeList:
			object[field.Rancher] = "[" + strings.ReplaceAll(text, ", ", " ") + "]"
		default:
			object[field.Rancher] = text
		}
	}
	return fieldsOf(object)
}
