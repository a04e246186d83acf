package sandbox

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"path"
	"strconv"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var errExpired = errors.New("too old resource version")

// watches are the ones open through the front.
type watches struct {
	mu       sync.Mutex
	open     map[context.Context]context.CancelCauseFunc
	holds    int
	released chan struct{}
	// horizons has, by resource, the oldest version from which a watch may still start.
	horizons map[string]int64
}

// CutWatches ends every open watch, as an ingress does with idle ones. Clients can resume.
func (r *Rancher) CutWatches() { r.watches.end(nil, nil) }

// ExpireWatches ends every open watch with a 410, and gives the same to any watch that later
// resumes from before now. Clients have to list again, and so miss the events in between.
func (r *Rancher) ExpireWatches() error {
	horizons := map[string]int64{}
	for _, c := range r.servedCRDs() {
		list, err := r.Call(http.MethodGet, c.collection("")+"?limit=1", nil)
		if err != nil {
			return err
		}
		horizons[c.plural], _ = strconv.ParseInt(text(list, "metadata", "resourceVersion"), 10, 64)
	}
	r.watches.end(errExpired, horizons)
	return nil
}

// HoldWatches withholds the events of all watches, new ones too, until release is called, so that
// clients' caches go stale. What a watch was withholding is lost if it is cut or expires.
func (r *Rancher) HoldWatches() (release func()) {
	ws := &r.watches
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.holds++; ws.holds == 1 {
		ws.released = make(chan struct{})
	}
	return sync.OnceFunc(func() {
		ws.mu.Lock()
		defer ws.mu.Unlock()
		if ws.holds--; ws.holds == 0 {
			close(ws.released)
		}
	})
}

func (ws *watches) count() int {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return len(ws.open)
}

func (ws *watches) end(cause error, horizons map[string]int64) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if horizons != nil {
		ws.horizons = horizons
	}
	for _, cancel := range ws.open {
		cancel(cause)
	}
	clear(ws.open)
}

// allowFromList lets a watch follow any list made since the expiry. A real engine may serve one
// from its cache, at the version of the kind's last change, which can be before the horizon.
func (ws *watches) allowFromList(resource string, reply []byte) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	var list struct{ Metadata metav1.ListMeta }
	if ws.horizons[resource] == 0 || json.Unmarshal(reply, &list) != nil {
		return
	}
	if version, err := strconv.ParseInt(list.Metadata.ResourceVersion, 10, 64); err == nil {
		ws.horizons[resource] = min(ws.horizons[resource], version)
	}
}

// begin gives a context that ends with the watch, at once if the watch starts from too far back.
func (ws *watches) begin(req *http.Request) (ctx context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(req.Context())
	query := req.URL.Query()
	from, _ := strconv.ParseInt(query.Get("resourceVersion"), 10, 64)

	ws.mu.Lock()
	defer ws.mu.Unlock()
	if from > 0 && from < ws.horizons[path.Base(req.URL.Path)] && query.Get("sendInitialEvents") != "true" {
		cancel(errExpired)
	}
	ws.open[ctx] = cancel
	return ctx, func() {
		cancel(nil)
		ws.mu.Lock()
		defer ws.mu.Unlock()
		delete(ws.open, ctx)
	}
}

// pass waits out any hold, and reports whether the watch is still on.
func (ws *watches) pass(ctx context.Context) bool {
	ws.mu.Lock()
	held, released := ws.holds > 0, ws.released
	ws.mu.Unlock()
	if held {
		select {
		case <-released:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

func (r *Rancher) proxyWatch(w http.ResponseWriter, req *http.Request) {
	ctx, done := r.watches.begin(req)
	defer done()
	response, err := r.forward(ctx, req, nil)
	if err == nil {
		defer response.Body.Close()
	}
	switch {
	case ctx.Err() != nil:
		w.Header().Set("Content-Type", "application/json")
	case err != nil:
		upstreamFailure(err).writeTo(w)
		return
	case response.StatusCode != http.StatusOK:
		readAnswer(response).writeTo(w)
		return
	default:
		answer{code: http.StatusOK, header: response.Header}.writeTo(w)
		r.relayEvents(ctx, w, bufio.NewReader(response.Body))
	}
	if errors.Is(context.Cause(ctx), errExpired) {
		_ = json.NewEncoder(w).Encode(Object{
			"type": "ERROR", "object": failure(http.StatusGone, metav1.StatusReasonExpired, errExpired.Error()),
		})
	}
}

// relayEvents copies whole lines, so that a watch never ends in the middle of an event.
func (r *Rancher) relayEvents(ctx context.Context, w http.ResponseWriter, events *bufio.Reader) {
	for {
		_ = http.NewResponseController(w).Flush()
		event, err := events.ReadBytes('\n')
		if err != nil || !r.watches.pass(ctx) {
			return
		}
		_, _ = w.Write(event)
	}
}
