package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	localCluster     = "/k8s/clusters/local"
	defaultBodyLimit = 1 << 20
)

// Stats count what has reached the front, whether or not it was then refused.
type Stats struct {
	Requests int
	// Writes are the requests to change a machine config, dry runs aside.
	Writes int
	// Watches is how many are open now.
	Watches int
}

// Stats gives the counts since Start.
func (r *Rancher) Stats() Stats {
	stats := locked(r, &r.stats)
	stats.Watches = r.watches.count()
	return stats
}

// An Interceptor sees each request before faults and the token check. To pause one, block before
// calling next; to drop it, or its reply, panic with http.ErrAbortHandler. The request's GetBody
// gives a copy of the body. A write that reaches next is carried out even if its client has gone.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Intercept sets the interceptor for new requests. Nil removes it.
func (r *Rancher) Intercept(interceptor Interceptor) { store(r, &r.interceptor, interceptor) }

// SetBodyLimit is Rancher's setting public-api-body-limit, which is 1 MiB at first.
func (r *Rancher) SetBodyLimit(bytes int64) { store(r, &r.bodyLimit, bytes) }

func (r *Rancher) front() http.Handler {
	kubernetes := r.authenticate(r.authorize(http.HandlerFunc(r.proxy)))
	management := r.authenticate(http.HandlerFunc(r.serveManagement))
	routes := http.NewServeMux()
	routes.Handle(localCluster+"/", http.StripPrefix(localCluster, kubernetes))
	routes.Handle("/api/", kubernetes)
	routes.Handle("/apis", kubernetes)
	routes.Handle("/apis/", kubernetes)
	for _, pattern := range []string{"/v3", "/v3/{$}", "/v3/{collection}", "/v3/{collection}/{id}"} {
		routes.Handle("GET "+pattern, management)
	}
	for _, method := range []string{"GET ", "PUT "} {
		routes.Handle(method+credentialsRoute+"/{id}", r.authenticate(http.HandlerFunc(r.serveCredential)))
	}
	routes.Handle("POST "+localCluster+selfReviews, r.authenticate(http.HandlerFunc(r.serveReview)))
	r.routeSteve(routes, kubernetes)
	routes.HandleFunc("GET /cacerts", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(r.CA) })
	routes.HandleFunc("GET /rancherversion", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, Object{"Version": locked(r, &r.release).Version, "GitCommit": "simulator", "RancherPrime": "false"})
	})
	return r.receive(r.applyFault(routes))
}

// receive counts a request and reads its body, so that it can wait while its client comes and goes.
func (r *Rancher) receive(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.mu.Lock()
		r.stats.Requests++
		if _, ok := configWrite(req); ok {
			r.stats.Writes++
		}
		interceptor := r.interceptor
		r.mu.Unlock()

		body, err := io.ReadAll(http.MaxBytesReader(w, req.Body, locked(r, &r.bodyLimit)))
		if err != nil {
			// Rancher's proxy answers so for whatever stops it, a body over the limit too.
			upstreamFailure(err).writeTo(w)
			return
		}
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		req.Body, _ = req.GetBody()
		if interceptor != nil {
			interceptor(w, req, next)
			return
		}
		next.ServeHTTP(w, req)
	})
}

func (r *Rancher) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		token, sent := strings.CutPrefix(req.Header.Get("Authorization"), "Bearer ")
		if name, secret, ok := req.BasicAuth(); ok {
			token, sent = name+":"+secret, true
		}
		if !sent || token != r.Token() {
			refuse(w, req, http.StatusUnauthorized, metav1.StatusReasonUnauthorized)
			return
		}
		next.ServeHTTP(w, req)
	})
}

// proxy hands a request to the engine.
func (r *Rancher) proxy(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body) // already in memory
	if isWatch(req) {
		r.proxyWatch(w, req)
		return
	}
	if write, ok := configWrite(req); ok {
		r.proxyWrite(w, req, write, body)
		return
	}
	reply := r.exchange(req.Context(), req, body)
	if req.Method == http.MethodGet {
		r.watches.allowFromList(path.Base(req.URL.Path), reply.body)
	}
	reply.writeTo(w)
}

// forward sends the engine a client's request, without that client's credentials.
func (r *Rancher) forward(ctx context.Context, req *http.Request, body []byte) (*http.Response, error) {
	header := http.Header{}
	for _, name := range []string{"Accept", "Content-Type", "User-Agent"} {
		if values := req.Header.Values(name); values != nil {
			header[name] = values
		}
	}
	if user := locked(r, &r.user); user != "" {
		header.Set("Impersonate-User", user)
	}
	return r.engine.send(ctx, req.Method, req.URL.RequestURI(), header, body)
}

// answer is a whole reply of the engine's.
type answer struct {
	code   int
	header http.Header
	body   []byte
}

func (r *Rancher) exchange(ctx context.Context, req *http.Request, body []byte) answer {
	response, err := r.forward(ctx, req, body)
	if err != nil {
		return upstreamFailure(err)
	}
	defer response.Body.Close()
	return readAnswer(response)
}

func readAnswer(response *http.Response) answer {
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return upstreamFailure(err)
	}
	return answer{response.StatusCode, response.Header, body}
}

func upstreamFailure(err error) answer {
	return answer{http.StatusInternalServerError, http.Header{"Content-Type": {"text/plain"}}, []byte(err.Error())}
}

func (a answer) writeTo(w http.ResponseWriter) {
	for _, name := range []string{"Content-Type", "Warning", "Retry-After"} {
		for _, value := range a.header.Values(name) {
			w.Header().Add(name, value)
		}
	}
	w.WriteHeader(a.code)
	_, _ = w.Write(a.body)
}

func jsonAnswer(code int, body any) answer {
	data, err := json.Marshal(body)
	if err != nil {
		return upstreamFailure(err)
	}
	return answer{code, http.Header{"Content-Type": {"application/json"}}, data}
}

func writeJSON(w http.ResponseWriter, code int, body any) { jsonAnswer(code, body).writeTo(w) }

func failure(code int, reason metav1.StatusReason, message string) metav1.Status {
	return metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: int32(code), Reason: reason, Message: message,
	}
}

// refuse answers in the error format of the route.
func refuse(w http.ResponseWriter, req *http.Request, code int, reason metav1.StatusReason) {
	switch {
	case !strings.HasPrefix(req.URL.Path, "/v3"):
		writeJSON(w, code, failure(code, reason, http.StatusText(code)))
	case code == http.StatusUnauthorized:
		// Rancher gives this one status as a string.
		writeJSON(w, code, Object{"type": "error", "status": "401", "message": "Unauthorized 401: must authenticate"})
	default:
		writeJSON(w, code, Object{"type": "error", "status": code, "code": reason, "message": http.StatusText(code)})
	}
}
