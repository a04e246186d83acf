package fleet

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/paddock/paddock/client/wire"
)

// keptFailures is how many a pool remembers. Rancher deletes a failed machine within seconds.
const keptFailures = 10

// follow brings the history of a verdict up to date: its roll, its failures, its counts.
func (s *standing) follow(v *Verdict, now time.Time) {
	nodes := s.uids((*member).joined)
	target, _ := json.Marshal(s.target) // values always encode
	counts := s.counts()
	switch of := s.Digest(target); {
	case v.Roll.Of == "":
		s.begin(v, of, now)
	case v.Roll.Of != of:
		v.Roll, v.Counts.Failed = Roll{Of: of, ProgressAt: now}, 0
		v.Memory.Elders, v.Memory.Refusing = v.Memory.Nodes, false
	case !slices.Equal(nodes, v.Memory.Nodes), counts.Desired != v.Counts.Desired && v.Health != wire.HealthUnknown,
		!s.complete() && (v.Memory.Announced == wire.HealthHealthy || v.Memory.Announced == wire.HealthDegraded),
		v.Memory.Announced == wire.HealthBlocked && s.Blocked.Reason == "" && v.Reason != wire.ReasonPaused,
		v.Reason == wire.ReasonPaused && !s.paused(), v.Memory.Held && !s.held:
		v.Roll.ProgressAt = now
	}
	counts.Failed = max(v.Counts.Failed, len(v.Roll.Failures))
	v.Counts = counts

	if s.first(func(m *member) bool {
		return m.upToDate && (m.Created || m.joined()) && !slices.Contains(v.Memory.Nodes, m.UID) && !slices.Contains(v.Memory.Created, m.UID)
	}) != nil {
		v.Memory.Refusing = false
	}
	s.countFailures(v)
	if counts.UpToDate >= s.desired {
		v.Memory.Refusing = false // no further VM is needed
	}
	if s.complete() {
		v.Counts.Failed, v.Roll.Failures = 0, nil
	}

	v.Memory.Nodes, v.Memory.Held = nodes, s.held
	v.Memory.Created = s.uids(func(m *member) bool { return m.Created && !m.joined() })
	v.Memory.Elders = s.uids(func(m *member) bool { return slices.Contains(v.Memory.Elders, m.UID) })
	s.name(v)
}

// begin takes up a pool that has never been judged, and may be in the middle of a roll.
func (s *standing) begin(v *Verdict, of string, now time.Time) {
	midway := s.first((*member).outdated) != nil
	v.Roll = Roll{Of: of, ProgressAt: now}
	v.Memory.Elders = s.uids(func(m *member) bool { return m.joined() && (!midway || m.outdated()) })
	if len(s.members) == 0 {
		return
	}
	newest := s.members[len(s.members)-1]
	v.Memory.Unfinished = now.Sub(newest.CreatedAt) < StallAfter
	if s.rendered && !newest.joined() && newest.CreatedAt.Before(now) && !newest.CreatedAt.IsZero() {
		v.Roll.ProgressAt = newest.CreatedAt
	}
}

func (s *standing) countFailures(v *Verdict) {
	remember := func(failures []wire.Failure, failure wire.Failure) []wire.Failure {
		return append([]wire.Failure{failure}, failures[:min(len(failures), keptFailures-1)]...)
	}
	var counted []string
	for _, failed := range s.Failed {
		if counted = append(counted, failed.key()); slices.Contains(v.Memory.Counted, failed.key()) {
			continue
		}
		failed.Failure = s.suspecting(failed.Failure)
		v.Failures = remember(v.Failures, failed.Failure)
		if failed.Reason == wire.ReasonCreateFailed && s.current(failed.Origin) {
			v.Roll.Failures, v.Memory.Refusing = remember(v.Roll.Failures, failed.Failure), true
			v.Counts.Failed++
		}
	}
	slices.Sort(counted)
	v.Memory.Counted = counted
}

// name picks out the machines that decide whether a roll may be taken back.
func (s *standing) name(v *Verdict) {
	nameOf := func(m *member) string {
		if m == nil {
			return ""
		}
		return m.Name
	}
	isNew := func(m *member) bool { return m.upToDate && m.joined() && !slices.Contains(v.Memory.Elders, m.UID) }
	ailing := func(m *member) bool { return !m.NodeHealthy && !m.deleting() }
	v.Roll.Joined = v.Roll.Joined || s.first(isNew) != nil
	v.Roll.Sick = nameOf(s.first(func(m *member) bool { return isNew(m) && ailing(m) }))
	v.Roll.UnreadyOld = nameOf(s.first(func(m *member) bool { return slices.Contains(v.Memory.Elders, m.UID) && ailing(m) }))
	v.Roll.Deleting, v.Roll.Undeletable = nameOf(s.longestDeleting()), ""
	if failed := s.undeletable(); failed != nil {
		v.Roll.Undeletable = failed.Machine
	}
}

func (s *standing) uids(matches func(*member) bool) (uids []string) {
	for _, m := range s.members {
		if matches(m) {
			uids = append(uids, m.UID)
		}
	}
	return uids
}
