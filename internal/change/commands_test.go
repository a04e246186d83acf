package change

import (
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
)

func TestWhatPeopleAskOfAChange(t *testing.T) {
	const two = "a/workers 1, b/workers 2"
	halt := func(s *scene, rest string) {
		s.pool("a-workers").flaky = 2
		s.begin(everything, "good", rest)
		s.wait(longEnough)
	}
	tell(t, []story{
		{"an editor proposes, and cannot approve", two, func(s *scene) {
			_, err := s.propose(editor, asking(everything, "good", ""), Options{})
			s.must(err)
			s.refused(s.approve(editor, s.id, Options{}), wire.CodeForbidden)
			s.refused(s.command(viewer, s.id, "cancel"), wire.CodeForbidden)
			s.refused(s.command(operator, s.id, "resume"), wire.CodeWrongState)
		}, "Proposed for Approval: a-workers Waiting, b-workers Waiting"},
		{"the proposer under another token is no second person, and nobody counts twice", two, func(s *scene) {
			s.rule("six-eyes", wire.RolloutRule{Approvals: 2})
			s.begin(everything, "good", "")
			s.must(s.approve(callerOf("Operator", wire.RoleAdmin), s.id, Options{}))
			s.must(s.approve(second, s.id, Options{}))
			s.must(s.approve(second, s.id, Options{}))
			s.expect("Proposed for Approval: a-workers Waiting, b-workers Waiting")
			s.must(s.approve(third, s.id, Options{}))
		}, "Succeeded: a-workers Succeeded, b-workers Succeeded"},
		{"a config is in one approved change at most", two, func(s *scene) {
			s.begin(everything, "good", "")
			_, err := s.propose(operator, asking("self=b-workers", "better", ""), Options{Approve: true})
			s.refused(err, wire.CodeChangeConflict)
		}, "Succeeded: a-workers Succeeded, b-workers Succeeded"},
		{"a pause lets the step under way finish", two, func(s *scene) {
			s.begin(everything, "good", "")
			s.until(1, wire.StepRolling)
			s.do("pause")
		}, "Paused for Resume: a-workers Succeeded, b-workers Waiting"},
		{"a cancel still undoes a step that fails", two, func(s *scene) {
			s.begin(everything, hanging, "")
			s.until(1, wire.StepRolling)
			s.do("cancel")
			s.refused(s.command(operator, s.id, "resume"), wire.CodeWrongState)
		}, "Cancelled: a-workers Undone, b-workers Waiting"},
		{"a halt is lifted by a retry, and not by a resume", two, func(s *scene) {
			halt(s, "")
			s.refused(s.command(operator, s.id, "resume"), wire.CodeWrongState)
			s.refused(s.command(editor, s.id, "retry 1"), wire.CodeForbidden)
			s.refused(s.command(operator, s.id, "retry 2"), wire.CodeWrongState)
			s.refused(s.command(operator, s.id, "retry 3"), wire.CodeNotFound)
			s.do("retry 1")
		}, "Succeeded: a-workers Succeeded, b-workers Succeeded"},
		{"a retry of values that still stand writes nothing", two, func(s *scene) {
			halt(s, "strategy: {onFailure: halt}")
			s.expect("Halted: a-workers Failed, b-workers Waiting")
			s.do("retry 1")
		}, "Succeeded: a-workers Succeeded, b-workers Succeeded"},
		{"a retry writes the approved values, though they had never reached Rancher", two, func(s *scene) {
			s.begin(everything, "good", "")
			s.tick()
			s.setAway(true)
			s.wait(longEnough)
			s.setAway(false)
			s.until(1, wire.StepUndone)
			s.do("retry 1")
			s.wait(longEnough)
			s.holds("a-workers", "good")
		}, "Succeeded: a-workers Succeeded, b-workers Succeeded"},
		{"a skip goes on without the step", two, func(s *scene) {
			halt(s, "")
			s.do("skip 1")
		}, "Succeeded: a-workers Skipped, b-workers Succeeded"},
		{"a pause outlasts a halt", two, func(s *scene) {
			halt(s, "")
			s.do("pause")
			s.do("skip 1")
		}, "Paused for Resume: a-workers Skipped, b-workers Waiting"},
		{"an undo takes back the steps that were written", two, func(s *scene) {
			s.begin(everything, "good", "")
			s.until(1, wire.StepSoaking)
			s.refused(s.undo(operator, s.id, Options{}), wire.CodeWrongState)
			s.do("pause")
			s.wait(longEnough)
			s.must(s.undo(operator, s.id, Options{Approve: true}))
			s.wait(longEnough)
			s.holds("a-workers", "old")
		}, "Succeeded: a-workers Succeeded"},
		{"a restored change writes nothing until it is resumed, not even an undo", two, func(s *scene) {
			s.begin(everything, hanging, "")
			s.until(1, wire.StepRolling)
			s.restore()
			s.wait(longEnough)
			s.expect("Paused for Resume: a-workers Waiting, b-workers Waiting")
			s.holds("a-workers", hanging)
			s.do("resume")
		}, "Halted: a-workers Undone, b-workers Waiting"},
		{"a proposal lapses after a week", two, func(s *scene) {
			_, err := s.propose(editor, asking(everything, "good", ""), Options{})
			s.must(err)
			s.wait(7*24*time.Hour - time.Minute)
			s.expect("Proposed for Approval: a-workers Waiting, b-workers Waiting")
		}, "Cancelled: a-workers Waiting, b-workers Waiting"},
	})
}
