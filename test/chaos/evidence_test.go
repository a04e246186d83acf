//go:build unix

package chaos

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

func (w *world) mark(what string) {
	w.timelineMu.Lock()
	defer w.timelineMu.Unlock()
	w.timeline = append(w.timeline, time.Now().Format(time.StampMilli)+" "+what)
}

// keepEvidence saves what is needed to explain a failure, since no run can be repeated exactly.
func (w *world) keepEvidence() {
	if !w.t.Failed() {
		return
	}
	dir, err := os.MkdirTemp("", "paddock-chaos-")
	if err != nil {
		w.t.Error(err)
		return
	}
	lines := slices.Clone(w.timeline)
	note := func(at time.Time, format string, args ...any) {
		lines = append(lines, at.Format(time.StampMilli)+" "+fmt.Sprintf(format, args...))
	}
	for _, r := range w.ledger.records {
		for i, revision := range r.revisions {
			note(revision.asked, "%s asked for generation %d: %v", r.id, i+1, revision.changes)
		}
		for _, given := range r.consents {
			note(given.asked, "%s consent to %v for %v, to create %t", r.id, given.changes, given.pools, given.whole)
		}
		if r.deleted() {
			note(r.deletionAsked, "%s asked to delete", r.id)
		}
	}
	for _, p := range w.outsider.pools {
		note(p.made, "%s used by %s until %s", p.config, p.cluster, p.removing.Format(time.StampMilli))
	}
	w.witness.mu.Lock()
	defer w.witness.mu.Unlock()
	for id, writes := range w.witness.writes {
		for _, done := range writes {
			note(done.began, "%s %s by %q took %s: version %d, ami %s, rootSize %s, %s %s", id, done.method, done.replica,
				done.ended.Sub(done.began), done.version, done.fields["ami"], done.fields["rootSize"], strayField, done.fields[strayField])
		}
	}
	for _, edit := range w.witness.edits {
		note(edit.began, "%s edited: %v", edit.cluster, edit.differences())
	}
	for _, read := range w.witness.reads {
		note(read.began, "clusters of %s read by %q", read.namespace, read.replica)
	}
	slices.Sort(lines)
	for name, text := range map[string]string{"timeline": strings.Join(lines, "\n"), "first.log": w.replicas[0].Log.String(), "second.log": w.replicas[1].Log.String()} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			w.t.Error(err)
		}
	}
	w.t.Logf("the timeline and the replicas' logs are in %s", dir)
}
