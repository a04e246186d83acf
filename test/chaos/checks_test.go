//go:build unix

package chaos

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/sandbox"
	"github.com/paddock/paddock/test/apptest"
)

// quietPeriod is longer than the reconciler puts off any retry.
const quietPeriod = 6 * time.Second

// fail reports the first few faults that a check found.
func (w *world) fail(check string, faults []string) {
	w.t.Helper()
	if len(faults) > 0 {
		w.t.Errorf("%s: %d faults, such as:\n%s", check, len(faults), strings.Join(faults[:min(len(faults), 10)], "\n"))
	}
}

// await repeats a check until it finds no fault, or reports the faults that last.
func (w *world) await(check string, find func() []string) {
	w.t.Helper()
	faults := find()
	for deadline := time.Now().Add(patience); len(faults) > 0 && time.Now().Before(deadline) && w.t.Context().Err() == nil; faults = find() {
		time.Sleep(lookAgain)
	}
	w.fail(check, faults)
}

func listAll[T any](w *world, path string) (items []T) {
	for cursor := ""; ; {
		page := apptest.Decode[wire.List[T]](w.replicas[0].Do("GET", path+"?limit=1000&cursor="+url.QueryEscape(cursor), nil).Want(http.StatusOK))
		if items, cursor = append(items, page.Items...), page.NextCursor; cursor == "" {
			return items
		}
	}
}

// checkSettled has Paddock get as far as it may by itself. Then it plays the operator, who rolls out
// what is held or drifted and frees what waits to be deleted, after which nothing may be left over.
func (w *world) checkSettled(operator *caller) {
	for _, replica := range w.replicas {
		replica.AwaitReady()
	}
	w.await("settling unaided", func() []string { return w.differences(true) })
	for _, r := range w.ledger.records {
		for _, p := range w.outsider.standing() {
			if p.config == r.id && r.deleted() {
				w.outsider.removePool(p)
			}
		}
		if !r.deleted() && len(w.outsider.usersThroughout(r.id, time.Now(), time.Now())) > 0 {
			operator.rollOut(r)
		}
	}
	w.await("settling after rollouts", func() []string { return w.differences(false) })
}

// differences compares the ledger with Paddock and with Rancher.
func (w *world) differences(mayAwaitOperator bool) (faults []string) {
	views, objects := map[wire.ID]*wire.MachineConfig{}, map[wire.ID]sandbox.Object{}
	for _, view := range listAll[*wire.MachineConfig](w, "/machine-configs") {
		views[view.ConfigID()] = view
	}
	all, err := w.rancher.List(ec2Kind, "")
	if err != nil {
		w.t.Fatal(err)
	}
	for _, object := range all {
		objects[idOf(object)] = object
	}

	for _, r := range w.ledger.records {
		users := w.outsider.usersThroughout(r.id, time.Now(), time.Now())
		if fault := r.differenceFrom(views[r.id], objects[r.id], users, mayAwaitOperator); fault != "" {
			faults = append(faults, r.id.String()+" "+fault)
		}
		delete(views, r.id)
		delete(objects, r.id)
	}
	for id := range views {
		faults = append(faults, id.String()+" is in Paddock, and no create was acknowledged with that name")
	}
	for id := range objects {
		faults = append(faults, id.String()+" is in Rancher, and no create was acknowledged with that name")
	}
	return faults
}

func (r *record) differenceFrom(view *wire.MachineConfig, object sandbox.Object, users []string, mayAwaitOperator bool) string {
	switch {
	case view == nil && !r.deleted():
		return "is lost"
	case view == nil && object != nil:
		return "was deleted, and is left behind in Rancher"
	case view == nil:
		return ""
	}
	state, shown := view.Status.State, []string{}
	for _, use := range view.Status.UsedBy {
		shown = append(shown, use.Cluster)
	}
	awaitsOperator := r.deleted() && state == wire.StateDeleting || !r.deleted() && (state == wire.StateHeld || state == wire.StateDrifted)
	switch {
	case !slices.Equal(slices.Sorted(slices.Values(shown)), slices.Sorted(slices.Values(users))):
		return fmt.Sprintf("is shown as used by %v, and is used by %v", shown, users)
	case awaitsOperator && mayAwaitOperator && len(users) > 0:
		return ""
	case r.deleted() || state != wire.StateReady:
		return fmt.Sprintf("is %s: %s", state, view.Status.Message)
	case object == nil:
		return "is Ready, and missing from Rancher"
	}
	held := fieldsOf(object)
	held[stampLabel] = (&unstructured.Unstructured{Object: object}).GetLabels()["stamp"]
	if !held.includes(r.desired()) || held[strayField] != "" {
		return fmt.Sprintf("is Ready and should hold %v, but Rancher has ami %s, rootSize %s, %s %q and stamp %s",
			r.desired(), held["ami"], held["rootSize"], strayField, held[strayField], held[stampLabel])
	}
	return ""
}

// checkHistory finds each acknowledged write once in the revisions, and once in the audit log, which
// also remembers deleted configs.
func (w *world) checkHistory() {
	audited := map[wire.ID][]values{}
	for _, event := range slices.Backward(listAll[wire.Event](w, "/events")) {
		if id := (wire.ID{Namespace: event.FleetNamespace, Name: event.Name}); event.Type == wire.EventCreated || event.Type == wire.EventUpdated {
			audited[id] = append(audited[id], valuesOf(event.Changes))
		}
	}
	var faults []string
	for _, r := range w.ledger.records {
		compare := func(where string, found []values) {
			if !slices.EqualFunc(found, r.revisions, func(got values, want revision) bool { return got.includes(want.changes) }) {
				faults = append(faults, fmt.Sprintf("%s had %d acknowledged writes, which are not the %d in %s", r.id, len(r.revisions), len(found), where))
			}
		}
		if compare("the audit log", audited[r.id]); r.deleted() || w.replicas[0].Do("GET", r.path(), nil).Status == http.StatusNotFound {
			continue
		}
		var stored []values
		for _, revision := range slices.Backward(listAll[wire.Revision](w, r.path()+"/revisions")) {
			stored = append(stored, valuesOf(revision.Changes))
		}
		compare("its revisions", stored)
	}
	w.fail("history", faults)
}

// checkDeliveries leaves out administrative events, which no subscription is sent.
func (w *world) checkDeliveries() {
	events := slices.DeleteFunc(listAll[wire.Event](w, "/events"), func(event wire.Event) bool { return event.FleetNamespace == "" })
	s, began := w.subscriber, time.Now()
	w.await("deliveries", func() (faults []string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, event := range events {
			if s.received[event.ID] == 0 {
				faults = append(faults, fmt.Sprintf("%s (%s at %s) never arrived", event.ID, event.Type, event.Time.Format(time.StampMilli)))
			}
		}
		return faults
	})

	s.mu.Lock()
	defer s.mu.Unlock()
	w.fail("signatures", s.faults)
	var kinds tally
	repeats := 0
	for _, event := range events {
		kinds.add(strings.TrimPrefix(string(event.Type), "machineconfig."))
		repeats += max(0, s.received[event.ID]-1)
	}
	w.t.Logf("%d events, with %d repeated deliveries and a wait of %s for the last: %s", len(events), repeats, time.Since(began).Round(time.Second), &kinds)
}

// checkQuiet expires the watches, so that every config is looked at again.
func (w *world) checkQuiet() {
	latest := func() int64 {
		return apptest.Decode[wire.List[wire.Event]](w.replicas[0].Do("GET", "/events?limit=1", nil).Want(http.StatusOK)).Items[0].Sequence
	}
	writes, events := w.rancher.Stats().Writes, latest()
	w.expireWatches()
	time.Sleep(quietPeriod)
	if writes, events := w.rancher.Stats().Writes-writes, latest()-events; writes > 0 || events > 0 {
		w.t.Errorf("quiet period: %d writes to Rancher and %d events", writes, events)
	}
}

// checkLogs finds the panics that a replica recovered from.
func (w *world) checkLogs() {
	var faults []string
	for _, replica := range w.replicas {
		for line := range strings.Lines(replica.Log.String()) {
			if strings.Contains(line, "panic") {
				faults = append(faults, fmt.Sprintf("%.1000s", line))
			}
		}
	}
	w.fail("logs", faults)
}
