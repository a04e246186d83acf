package sandbox

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// stevePrefix is where Rancher serves Steve, the API of its dashboard.
const stevePrefix = localCluster + "/v1"

// routeSteve adds as much as the rancher2 Terraform provider needs for machine configs.
func (r *Rancher) routeSteve(routes *http.ServeMux, kubernetes http.Handler) {
	routes.HandleFunc("GET /ping", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "pong") })
	schemas := r.authenticate(http.HandlerFunc(r.serveSteveSchemas))
	routes.Handle("GET "+stevePrefix, schemas)
	routes.Handle("GET "+stevePrefix+"/schemas", schemas)
	configs := func(w http.ResponseWriter, req *http.Request) { r.serveSteveConfig(w, req, kubernetes) }
	routes.HandleFunc("POST "+stevePrefix+"/{collection}", configs)
	routes.HandleFunc(stevePrefix+"/{collection}/{namespace}/{name}", configs)
}

func (d driver) steveType() string { return configGroup + "." + strings.ToLower(d.kind) }

func (d driver) steveCollection() string { return configGroup + "." + d.resource }

func (r *Rancher) serveSteveSchemas(w http.ResponseWriter, _ *http.Request) {
	schemas := []Object{}
	for _, d := range locked(r, &r.drivers) {
		if d.active {
			schemas = append(schemas, Object{
				"id": d.steveType(), "type": "schema", "links": Object{"collection": r.URL + stevePrefix + "/" + d.steveCollection()},
				"collectionMethods": []string{http.MethodPost}, "resourceMethods": []string{http.MethodGet, http.MethodPut, http.MethodDelete},
			})
		}
	}
	w.Header().Set("X-Api-Schemas", r.URL+stevePrefix+"/schemas")
	writeJSON(w, http.StatusOK, Object{"type": "collection", "resourceType": "schema", "data": schemas})
}

// serveSteveConfig turns a request into one of the Kubernetes API, which also checks its token and rights.
func (r *Rancher) serveSteveConfig(w http.ResponseWriter, req *http.Request, kubernetes http.Handler) {
	all := locked(r, &r.drivers)
	at := slices.IndexFunc(all, func(d driver) bool { return d.steveCollection() == req.PathValue("collection") })
	if at < 0 {
		refuse(w, req, http.StatusNotFound, metav1.StatusReasonNotFound)
		return
	}
	d, inner := all[at], req.Clone(req.Context())
	inner.URL.Path, inner.URL.RawPath = d.crd().uri(req.PathValue("namespace"), req.PathValue("name")), ""
	var sent Object
	if json.NewDecoder(req.Body).Decode(&sent) == nil {
		for _, member := range []string{"id", "type", "links", "actions"} {
			delete(sent, member)
		}
		body, _ := json.Marshal(sent) // it has just come from JSON
		inner.Body = io.NopCloser(bytes.NewReader(body))
	}
	if req.Method == http.MethodPost {
		inner.URL.Path = d.crd().collection(text(sent, "metadata", "namespace"))
	}
	reply := httptest.NewRecorder()
	kubernetes.ServeHTTP(reply, inner)

	var object Object
	_ = json.Unmarshal(reply.Body.Bytes(), &object) // what is no JSON is an error without a message
	if reply.Code >= http.StatusMultipleChoices || object == nil {
		writeJSON(w, reply.Code, Object{"type": "error", "status": reply.Code, "code": text(object, "reason"), "message": text(object, "message")})
		return
	}
	id := text(object, "metadata", "namespace") + "/" + text(object, "metadata", "name")
	self := r.URL + stevePrefix + "/" + d.steveCollection() + "/" + id
	object["id"], object["type"], object["links"] = id, d.steveType(), Object{"self": self, "update": self, "remove": self}
	writeJSON(w, reply.Code, object)
}
