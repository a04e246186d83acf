package sandbox

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The annotations that Rancher keeps on a machine config, and the user it takes every caller for.
const (
	creatorAnnotation   = "field.cattle.io/creatorId"
	noCreatorAnnotation = "field.cattle.io/no-creator-rbac"
	bindingsAnnotation  = "ownerBindingsCreated"
	userID              = "u-sandbox"
)

// Write is a client's request to change a machine config that got past faults and the token check.
type Write struct {
	Method                string
	Kind, Namespace, Name string
	// Body is as the client sent it. Readers share it and must not change it.
	Body Object
	// Status is the HTTP status that the write earned, even if the reply was then lost.
	Status int

	resource string
}

// Journal gives every Write so far, in the order in which they ended. Dry runs are left out.
func (r *Rancher) Journal() []Write { return slices.Clone(locked(r, &r.journal)) }

// Settle returns when no write is under way, including Rancher's own that follows each creation.
func (r *Rancher) Settle() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.writing > 0 {
		r.idle.Wait()
	}
}

func (r *Rancher) beginWrite() (end func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writing++
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.writing--
		r.idle.Broadcast()
	}
}

// configWrite gives what a request's method and URL say of the Write that it is, if it is one.
func configWrite(req *http.Request) (Write, bool) {
	rest, ok := strings.CutPrefix(strings.TrimPrefix(req.URL.Path, localCluster), "/apis/"+configGroup+"/v1/namespaces/")
	if !ok || req.Method == http.MethodGet || req.URL.Query().Has("dryRun") {
		return Write{}, false
	}
	write := Write{Method: req.Method}
	write.Namespace, rest, _ = strings.Cut(rest, "/")
	write.resource, write.Name, _ = strings.Cut(rest, "/")
	return write, true
}

// proxyWrite does to a machine config what Rancher's webhook and controllers do.
func (r *Rancher) proxyWrite(w http.ResponseWriter, req *http.Request, write Write, body []byte) {
	defer r.beginWrite()()
	_ = json.Unmarshal(body, &write.Body) // the engine refuses what is not JSON
	var reply answer
	switch {
	case req.Method == http.MethodPost:
		reply, write.Name = r.create(req, write.Body, body)
	case r.changesCreator(req, write.Body):
		reply = jsonAnswer(http.StatusUnprocessableEntity, failure(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid,
			`admission webhook denied the request: the annotation `+creatorAnnotation+` cannot be changed`))
	default:
		reply = r.exchange(r.alive, req, body)
	}
	write.Status = reply.code

	r.mu.Lock()
	if i := slices.IndexFunc(r.drivers, func(d driver) bool { return d.resource == write.resource }); i >= 0 {
		write.Kind = r.drivers[i].kind
	}
	r.journal = append(r.journal, write)
	r.mu.Unlock()
	reply.writeTo(w)
}

func (r *Rancher) create(req *http.Request, sent Object, body []byte) (reply answer, name string) {
	if _, optedOut := annotation(sent, noCreatorAnnotation); !optedOut || locked(r, &r.release).StampsAll {
		body = withCreator(body)
	}
	reply = r.exchange(r.alive, req, body)
	var created metav1.PartialObjectMetadata
	if reply.code != http.StatusCreated || json.Unmarshal(reply.body, &created) != nil {
		return reply, text(sent, "metadata", "name")
	}
	if created.Annotations[creatorAnnotation] != "" && created.Annotations[bindingsAnnotation] == "" {
		end, uri := r.beginWrite(), req.URL.Path+"/"+created.Name
		go func() {
			defer end()
			// This fails if the config has gone meanwhile, and then nothing is left to do.
			_, _ = r.engine.call(r.alive, http.MethodPatch, uri, Object{
				"metadata": Object{"uid": created.UID, "annotations": Object{bindingsAnnotation: "true"}},
			})
		}()
	}
	return reply, created.Name
}

// withCreator leaves a body that is no object as it is, for the engine to refuse.
func withCreator(body []byte) []byte {
	var config Object
	if json.Unmarshal(body, &config) != nil || config == nil {
		return body
	}
	if metadata, ok := config["metadata"].(Object); ok && metadata["annotations"] == nil {
		delete(metadata, "annotations")
	}
	if unstructured.SetNestedField(config, userID, "metadata", "annotations", creatorAnnotation) != nil {
		return body
	}
	stamped, _ := json.Marshal(config) // it has just come from JSON
	return stamped
}

func (r *Rancher) changesCreator(req *http.Request, sent Object) bool {
	creator, _ := annotation(sent, creatorAnnotation)
	if creator == nil {
		return false
	}
	current, err := r.engine.call(r.alive, http.MethodGet, req.URL.Path, nil)
	return err == nil && creator != text(current, "metadata", "annotations", creatorAnnotation)
}

func annotation(object Object, key string) (value any, present bool) {
	value, present, _ = unstructured.NestedFieldNoCopy(object, "metadata", "annotations", key)
	return value, present
}

func text(object Object, path ...string) string {
	value, _, _ := unstructured.NestedString(object, path...)
	return value
}
