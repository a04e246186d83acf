// Package memkube simulates, in memory, the part of the Kubernetes API that Paddock needs:
// namespaces, CRDs with flat schemas, their objects and their discovery. It has no access control,
// garbage collector, managedFields or server-side apply.
package memkube

import (
	"errors"
	"net/http"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/paddock/paddock/internal/fastjson"
)

// Engine is the simulated API server.
type Engine struct {
	routes *http.ServeMux

	mu               sync.Mutex
	version          int64 // the last resourceVersion given out
	kinds            map[schema.GroupVersionResource]*kind
	namespaces, crds *kind
}

// New makes an Engine that holds nothing.
func New() *Engine {
	e := &Engine{routes: http.NewServeMux(), version: 1, kinds: map[schema.GroupVersionResource]*kind{}}
	e.namespaces = e.addKind(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}, "Namespace", false)
	e.namespaces.validName = validation.ValidateNamespaceName
	e.crds = e.addKind(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"},
		"CustomResourceDefinition", false)

	for _, collection := range []string{
		"/api/{version}/{resource}",
		"/apis/{group}/{version}/{resource}",
		"/apis/{group}/{version}/namespaces/{namespace}/{resource}",
	} {
		e.handle("GET "+collection, e.list)
		e.handle("POST "+collection, e.create)
		e.handle("GET "+collection+"/{name}", e.get)
		e.handle("PUT "+collection+"/{name}", e.replace)
		e.handle("PATCH "+collection+"/{name}", e.patch)
		e.handle("DELETE "+collection+"/{name}", e.delete)
	}
	const subresource = "/apis/{group}/{version}/namespaces/{namespace}/{resource}/{name}/{subresource}"
	e.handle("GET "+subresource, e.get)
	e.handle("PUT "+subresource, e.replace)
	e.handle("PATCH "+subresource, e.patch)
	e.routes.HandleFunc("GET /apis", e.serveGroups)
	e.routes.HandleFunc("GET /apis/{group}", e.serveGroup)
	e.routes.HandleFunc("GET /apis/{group}/{version}", e.serveResources)
	return e
}

func (e *Engine) ServeHTTP(w http.ResponseWriter, r *http.Request) { e.routes.ServeHTTP(w, r) }

// A verb runs under the Engine's lock. What it returns runs after, so that encoding a long list
// or streaming to a slow client holds nobody up.
type verb func(*request) (reply, error)

type reply func(http.ResponseWriter)

func (e *Engine) handle(pattern string, do verb) {
	e.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		send, err := e.run(do, w, r)
		if err != nil {
			status := statusOf(err)
			send = jsonReply(int(status.Code), status)
		}
		send(w)
	})
}

func (e *Engine) run(do verb, w http.ResponseWriter, r *http.Request) (reply, error) {
	req, err := readRequest(w, r)
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	req.kind = e.kinds[schema.GroupVersionResource{Group: r.PathValue("group"), Version: r.PathValue("version"), Resource: r.PathValue("resource")}]
	if req.kind == nil || req.key.namespace != "" && !req.kind.namespaced || !req.kind.serves(req.subresource) {
		return func(w http.ResponseWriter) { http.NotFound(w, r) }, nil
	}
	return do(req)
}

var statusType = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}

func statusOf(err error) metav1.Status {
	known, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		known = apierrors.NewBadRequest(err.Error())
	}
	status := known.Status()
	status.TypeMeta = statusType
	return status
}

func jsonReply(code int, body any) reply {
	return func(w http.ResponseWriter) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_ = fastjson.Write(w, body)
	}
}
