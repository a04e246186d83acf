package rancher

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/drivers"
	"github.com/paddock/paddock/machineconfig"
)

func stream(events ...tree) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		for _, event := range events {
			_ = json.NewEncoder(w).Encode(event)
		}
	}
}

func event(kind string, object tree) tree { return tree{"type": kind, "object": object} }

// play answers requests with the replies in turn, and writes each request to the journal.
func play(t *testing.T, journal chan<- string, replies ...http.HandlerFunc) *Client {
	var played atomic.Int32
	return scripted(t, func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if query.Has("watch") {
			journal <- "watch from " + query.Get("resourceVersion")
			if query.Get("allowWatchBookmarks") != "true" || !query.Has("timeoutSeconds") {
				t.Errorf("the watch %s lacks bookmarks or a term", r.URL)
			}
		} else {
			journal <- strings.TrimSpace("list " + query.Get("resourceVersion") + query.Get("continue"))
		}
		if turn := int(played.Add(1)) - 1; turn < len(replies) {
			replies[turn](w, r)
		} else {
			<-r.Context().Done()
		}
	})
}

func watchInto(t *testing.T, journal chan<- string, client *Client, driver *drivers.Driver, namespace string) {
	inBackground(t, func(ctx context.Context) {
		client.WatchObjects(ctx, driver, namespace, Events[*machineconfig.Object]{
			Listed:  func(objects []*machineconfig.Object) { journal <- fmt.Sprint("Listed ", len(objects)) },
			Changed: func(object *machineconfig.Object) { journal <- "Changed " + object.Name },
			Deleted: func(object *machineconfig.Object) { journal <- "Deleted " + object.Name },
			Failed:  func(err error) { journal <- "Failed " + string(ReasonOf(err)) },
		})
	})
}

func wantJournal(t *testing.T, journal <-chan string, lines ...string) {
	t.Helper()
	for i, want := range lines {
		if got := receive(t, journal); got != want {
			t.Fatalf("after %q came %q, want %q", lines[:i], got, want)
		}
	}
}

func TestWatchRecovers(t *testing.T) {
	web := stored(ocean.Kind, "web", "6")
	bookmark := tree{"apiVersion": wire.APIVersion, "kind": ocean.Kind, "metadata": tree{"resourceVersion": "9"}}
	empty := answer(200, listOf(ocean.Kind, "20", ""))
	for name, test := range map[string]struct {
		replies []http.HandlerFunc
		want    []string
	}{
		"an end resumes silently": {
			[]http.HandlerFunc{stream(event("MODIFIED", web)), stream(event("BOOKMARK", bookmark)), stream()},
			[]string{"Changed web", "watch from 6", "watch from 9", "watch from 9"},
		},
		"half an event is asked for again": {
			[]http.HandlerFunc{page(200, "application/json", `{"type":"DELETED","object":{`), stream(event("DELETED", web))},
			[]string{"watch from 5", "Deleted web", "watch from 6"},
		},
		"expiry relists, and what is missing was not seen deleted": {
			[]http.HandlerFunc{stream(event("ERROR", status(410, "Expired", "", nil))), empty},
			[]string{"list", "Listed 0", "watch from 20"},
		},
		"so does a 410 reply": {
			[]http.HandlerFunc{refuse(410, "Gone", "", nil), empty},
			[]string{"list", "Listed 0"},
		},
		"Listed follows Failed": {
			[]http.HandlerFunc{http.NotFound, page(503, "text/html", ""), empty},
			[]string{"Failed KindMissing", "list", "Failed Unreachable", "list", "Listed 0", "watch from 20"},
		},
		"an error event is a failure": {
			[]http.HandlerFunc{stream(event("ERROR", status(500, "InternalError", "", nil))), empty},
			[]string{"Failed Unreachable", "list", "Listed 0"},
		},
		"so is an event of another kind": {
			[]http.HandlerFunc{stream(event("DELETED", stored("Other", "web", "6"))), empty},
			[]string{"Failed Unreachable", "list", "Listed 0"},
		},
		"so is a connection that breaks before the reply": {
			[]http.HandlerFunc{func(w http.ResponseWriter, _ *http.Request) {
				conn, _, _ := http.NewResponseController(w).Hijack()
				_, _ = conn.Write([]byte("HTTP/1.1 200"))
				_ = conn.Close()
			}, empty},
			[]string{"Failed Unreachable", "list", "Listed 0"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			journal := make(chan string, 100)
			first := answer(200, listOf(ocean.Kind, "5", "", web))
			watchInto(t, journal, play(t, journal, append([]http.HandlerFunc{first}, test.replies...)...), ocean, "team")
			wantJournal(t, journal, append([]string{"list", "Listed 1", "watch from 5"}, test.want...)...)
		})
	}
}

func TestWatchesThatCloseAtOnceAreNotReopenedAtOnce(t *testing.T) {
	t.Parallel()
	journal := make(chan string, 100)
	start := time.Now()
	watchInto(t, journal, play(t, journal, answer(200, listOf(ocean.Kind, "5", "")), stream(), stream()), ocean, "team")
	wantJournal(t, journal, "list", "Listed 0", "watch from 5", "watch from 5", "watch from 5")
	if took := time.Since(start); took < 3*minBackoff {
		t.Errorf("two growing pauses took only %s", took)
	}
}

func TestBackoffGrowsWithinItsBounds(t *testing.T) {
	var retry backoff
	var pause time.Duration
	for range 100 {
		if pause = retry.next(); pause < minBackoff || pause > maxBackoff {
			t.Fatalf("paused for %s", pause)
		}
	}
	if retry.reset(); pause < maxBackoff/2 || retry.next() >= 2*minBackoff {
		t.Errorf("the pause grew to %s, or did not shrink on a reset", pause)
	}
}

func TestListIsWholeOrAnError(t *testing.T) {
	first := answer(200, listOf(ocean.Kind, "5", "more", stored(ocean.Kind, "a", "1")))
	last := answer(200, listOf(ocean.Kind, "5", "", stored(ocean.Kind, "b", "2")))

	journal := make(chan string, 100)
	objects, err := play(t, journal, first, refuse(410, "Expired", "", nil), first, last).Objects(t.Context(), ocean, "team")
	if err != nil || len(objects) != 2 {
		t.Fatalf("got %d objects and %v, want 2", len(objects), err)
	}
	wantJournal(t, journal, "list", "list more", "list", "list more")

	for _, second := range []http.HandlerFunc{page(502, "text/html", ""), first, answer(200, tree{"kind": "Other"})} {
		objects, err := play(t, journal, first, second).Objects(t.Context(), ocean, "team")
		if wantReason(t, err, Unreachable); objects != nil {
			t.Errorf("got a part: %v", objects)
		}
	}
}
