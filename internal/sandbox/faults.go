package sandbox

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Fault is a way in which the front misbehaves.
type Fault string

// The faults that SetFault takes.
const (
	Healthy      Fault = ""
	Down         Fault = "down"           // an ingress's 503 page
	Unauthorized Fault = "unauthorized"   // 401, whatever the token
	Forbidden    Fault = "forbidden"      // 403
	PageNotFound Fault = "page-not-found" // a plain 404, as before Rancher has made its CRDs
	ServerError  Fault = "server-error"   // a plain 500
	LoseReplies  Fault = "lose-replies"   // writes are carried out, then answered 502
	Stall        Fault = "stall"          // no answer until the fault changes or the client leaves
	Throttle     Fault = "throttle"       // 429, with Retry-After: 1
	EmptyLists   Fault = "empty-lists"    // /v3 lists nothing, as for a user who may not list
)

// SetFault applies to new requests and to stalled ones. Open watches go on: see CutWatches.
func (r *Rancher) SetFault(fault Fault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fault = fault
	close(r.faultChanged)
	r.faultChanged = make(chan struct{})
}

func (r *Rancher) applyFault(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_, isWrite := configWrite(req)
		isWrite = isWrite || req.Method == http.MethodPatch && strings.Contains(req.URL.Path, "/provisioning.cattle.io/") && !req.URL.Query().Has("dryRun")
		switch fault := r.sitOutStall(req); {
		case fault == Stall:
			panic(http.ErrAbortHandler)
		case fault == Down:
			ingressPage(w, http.StatusServiceUnavailable)
		case fault == Unauthorized:
			refuse(w, req, http.StatusUnauthorized, metav1.StatusReasonUnauthorized)
		case fault == Forbidden:
			refuse(w, req, http.StatusForbidden, metav1.StatusReasonForbidden)
		case fault == PageNotFound:
			http.NotFound(w, req)
		case fault == ServerError:
			http.Error(w, "simulated failure", http.StatusInternalServerError)
		case fault == Throttle:
			w.Header().Set("Retry-After", "1")
			refuse(w, req, http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests)
		case fault == LoseReplies && (isWrite || isCredentialWrite(req)):
			next.ServeHTTP(lostReply{io.Discard}, req)
			ingressPage(w, http.StatusBadGateway)
		default:
			next.ServeHTTP(w, req)
		}
	})
}

// sitOutStall gives the fault that a request meets, which is Stall only if its client has left.
func (r *Rancher) sitOutStall(req *http.Request) Fault {
	for {
		r.mu.Lock()
		fault, changed := r.fault, r.faultChanged
		r.mu.Unlock()
		if fault != Stall {
			return fault
		}
		select {
		case <-changed:
		case <-req.Context().Done():
			return Stall
		}
	}
}

func ingressPage(w http.ResponseWriter, code int) {
	w.Header().Set("Content-Type", "text/html")
	w.WriteHeader(code)
	_, _ = fmt.Fprintf(w, "<html><body><h1>%d %s</h1></body></html>\n", code, http.StatusText(code))
}

type lostReply struct{ io.Writer }

func (lostReply) Header() http.Header { return http.Header{} }
func (lostReply) WriteHeader(int)     {}
